//! Writing a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// Text goes to a temporary file, which replaces the target on [`Output::finish`].
pub struct Output<'a> {
    path: &'a Path,
    sink: Sink,
}

enum Sink {
    Temporary {
        file: File,
        name: TempPath,
        target: PathBuf,
    },
    /// Pipes and devices are written directly.
    Stream(Box<dyn Write + Send>),
}

impl<'a> Output<'a> {
    pub fn create(path: &'a Path) -> Result<Self> {
        Self::open(path).map_err(|source| Error::Io { path: path.into(), source })
    }

    /// Without a path, text goes to standard output.
    pub fn create_or_print(path: Option<&'a Path>) -> Result<Self> {
        let sink = Sink::Stream(Box::new(io::stdout()));
        path.map_or(Ok(Self { path: Path::new("standard output"), sink }), Self::create)
    }

    fn open(path: &'a Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if let Some(metadata) = &existing {
            // This also refuses a file that may not be written, which a rename would not.
            let file = File::options().write(true).open(path)?;
            if !metadata.is_file() {
                return Ok(Self { path, sink: Sink::Stream(Box::new(file)) });
            }
        }
        // A symbolic link stays one, and its target is replaced.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        let temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        let (file, name) = temporary.into_parts();
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(Self { path, sink: Sink::Temporary { file, name, target } })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.sink {
            Sink::Temporary { file, .. } => file.write_all(bytes),
            Sink::Stream(stream) => stream.write_all(bytes),
        };
        written.map_err(|source| Error::Io { path: self.path.into(), source })
    }

    pub fn finish(self) -> Result<()> {
        let finished = match self.sink {
            Sink::Temporary { file, name, target } => {
                let synced = file.sync_data();
                drop(file);
                synced.and_then(|()| Ok(name.persist(target)?))
            }
            Sink::Stream(mut stream) => stream.flush(),
        };
        finished.map_err(|source| Error::Io { path: self.path.into(), source })
    }
}

pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut out = Output::create(path)?;
    out.write(bytes)?;
    out.finish()
}
