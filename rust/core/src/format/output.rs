//! Writing a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// Text goes to a temporary file, which replaces the target on [`Output::finish`].
pub struct Output<'a> {
    path: &'a Path,
    file: File,
    /// The temporary file and its target. Pipes and devices are written directly.
    rename: Option<(TempPath, PathBuf)>,
}

impl<'a> Output<'a> {
    pub fn create(path: &'a Path) -> Result<Self> {
        Self::open(path).map_err(|source| Error::Io { path: path.into(), source })
    }

    fn open(path: &'a Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if let Some(metadata) = &existing {
            // This also refuses a file that may not be written, which a rename would not.
            let file = File::options().write(true).open(path)?;
            if !metadata.is_file() {
                return Ok(Self { path, file, rename: None });
            }
        }
        // A symbolic link stays one, and its target is replaced.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        let temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        let (file, temporary) = temporary.into_parts();
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(Self { path, file, rename: Some((temporary, target)) })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|source| Error::Io { path: self.path.into(), source })
    }

    pub fn finish(self) -> Result<()> {
        let Self { path, file, rename } = self;
        let Some((temporary, target)) = rename else { return Ok(()) };
        let synced = file.sync_data();
        drop(file);
        let renamed = synced.and_then(|()| Ok(temporary.persist(target)?));
        renamed.map_err(|source| Error::Io { path: path.into(), source })
    }
}
