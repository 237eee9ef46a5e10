//! Writing a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use super::PIECE_BYTES;
use crate::control::Control;
use crate::{Error, Result};

/// The most that waits in the system's cache. Flushing cannot be interrupted, and takes about a
/// quarter of a second for this much on a hard disk.
const UNSYNCED_BYTES: usize = 32 << 20;

/// Text goes to a temporary file, which replaces the target on [`Output::finish`].
pub struct Output<'a> {
    path: &'a Path,
    sink: Sink,
}

enum Sink {
    Temporary(Temporary),
    /// Pipes and devices are written directly.
    Stream(Box<dyn Write + Send>),
}

impl<'a> Output<'a> {
    pub fn create(path: &'a Path) -> Result<Self> {
        Ok(Self { path, sink: named(path, Self::open(path))? })
    }

    /// Without a path, text goes to standard output.
    pub fn create_or_print(path: Option<&'a Path>) -> Result<Self> {
        let sink = Sink::Stream(Box::new(io::stdout()));
        path.map_or(Ok(Self { path: Path::new("standard output"), sink }), Self::create)
    }

    fn open(path: &Path) -> io::Result<Sink> {
        // Replacing it would unlink the file to which the shell has redirected it.
        if ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].map(Path::new).contains(&path) {
            return Ok(Sink::Stream(Box::new(io::stdout())));
        }
        let existing = fs::metadata(path).ok();
        if let Some(metadata) = &existing {
            // This also refuses a file that may not be written, which a rename would not.
            let file = File::options().write(true).open(path)?;
            if !metadata.is_file() {
                return Ok(Sink::Stream(Box::new(file)));
            }
        }
        let temporary = Temporary::beside(target_of(path)?, existing.is_some())?;
        if let Some(metadata) = existing {
            temporary.file.set_permissions(metadata.permissions())?;
        }
        Ok(Sink::Temporary(temporary))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.sink {
            Sink::Temporary(temporary) => temporary.write(bytes),
            Sink::Stream(stream) => stream.write_all(bytes),
        };
        named(self.path, written)
    }

    pub fn finish(self) -> Result<()> {
        let finished = match self.sink {
            Sink::Temporary(temporary) => temporary.replace_target(),
            Sink::Stream(mut stream) => stream.flush(),
        };
        named(self.path, finished)
    }
}

pub fn write_file(path: &Path, bytes: &[u8], control: &Control) -> Result<()> {
    let mut out = Output::create(path)?;
    control.run(0.0, |job| {
        bytes.chunks(PIECE_BYTES).try_for_each(|piece| job.check().and_then(|()| out.write(piece)))
    })?;
    out.finish()
}

fn named<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    result.map_err(|source| Error::Io { path: path.into(), source })
}

struct Temporary {
    file: File,
    /// Where the system allows it, the file has no name until it is whole, so that even a killed
    /// process leaves nothing behind.
    name: Option<TempPath>,
    target: PathBuf,
    /// The bytes that are not yet on the disk, if we are to wait for it.
    unsynced: Option<usize>,
}

impl Temporary {
    fn beside(target: PathBuf, replaces: bool) -> io::Result<Self> {
        let folder = folder_of(&target);
        let (file, name) = if let Ok(file) = nameless::create(folder) {
            (file, None)
        } else {
            let (file, name) =
                Builder::new().make_in(folder, |name| File::create_new(name))?.into_parts();
            (file, Some(name))
        };
        // A crash must not cost an earlier file, and a network file system, which has no nameless
        // files, tells of a full disk only when it is flushed.
        let unsynced = (replaces || name.is_some()).then_some(0);
        Ok(Self { file, name, target, unsynced })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.unsynced = self.unsynced.map(|unsynced| unsynced + bytes.len());
        if self.unsynced >= Some(UNSYNCED_BYTES) {
            self.file.sync_data()?;
            self.unsynced = Some(0);
        }
        Ok(())
    }

    fn replace_target(self) -> io::Result<()> {
        if self.unsynced.is_some() {
            self.file.sync_data()?;
        }
        let link = |name: &Path| nameless::link(&self.file, name);
        let name = match self.name {
            Some(name) => name,
            None => Builder::new().make_in(folder_of(&self.target), link)?.into_temp_path(),
        };
        drop(self.file);
        Ok(name.persist(self.target)?)
    }
}

/// A symbolic link stays one, and what it leads to is replaced or made.
fn target_of(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), fs::read_link(path)) {
        (Err(error), Ok(next)) if error.kind() == io::ErrorKind::NotFound => {
            target_of(&folder_of(path).join(next))
        }
        (Err(_), Err(_)) => std::path::absolute(path),
        (found, _) => found,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, fs, io};

    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = open(folder, flags, Mode::from_raw_mode(0o666))?.into();
        // Without /proc, the file could never be given a name.
        fs::metadata(alias(&file)).map(|_| file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn alias(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
