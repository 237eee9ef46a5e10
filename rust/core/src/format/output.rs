//! Writing a file so that a failure leaves the old one whole.
//!
//! Text goes to a draft, which is renamed over the target once it is complete. Sometimes a rename
//! is impossible (a read-only folder, a bind mount) or would differ from a plain write (a hard
//! link, another owner). The complete draft is then copied into the target instead.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, SpooledTempFile, TempPath};

use super::lines::{LineWriter, write_lines};
use super::{PIECE_BYTES, platform};
use crate::control::Control;
use crate::{Error, Result};

/// The most bytes written between two flushes to disk. A flush cannot be interrupted, and this much
/// takes about a quarter of a second on a hard disk.
const UNSYNCED_BYTES: u64 = 32 << 20;
/// A draft that cannot lie beside its target stays in memory up to this size. A larger one moves
/// to the system's temporary folder.
const IN_MEMORY_BYTES: usize = 256 << 20;

/// A file that is being written. The target changes only on [`OutputFile::finish`].
pub struct OutputFile<'a> {
    path: &'a Path,
    destination: Destination,
}

enum Destination {
    Rename(Draft),
    Copy(SpooledTempFile),
    /// Pipes and devices are written directly.
    Stream(Box<dyn Write + Send>),
}

impl<'a> OutputFile<'a> {
    pub fn create(path: &'a Path) -> Result<Self> {
        Ok(Self { path, destination: with_path(path, Destination::open(path))? })
    }

    /// Without a path, text goes to standard output.
    pub fn create_or_print(path: Option<&'a Path>) -> Result<Self> {
        let destination = Destination::Stream(Box::new(io::stdout()));
        path.map_or(Ok(Self { path: Path::new("standard output"), destination }), Self::create)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        with_path(self.path, self.destination.write(bytes))
    }

    /// Formats lines into this file. See [`write_lines`].
    pub fn write_lines(
        &mut self,
        count: usize,
        numbers: usize,
        control: &Control,
        fill: impl Fn(usize, &mut LineWriter) -> Result<()> + Sync,
    ) -> Result<()> {
        write_lines(|text| self.write(text), count, numbers, control, fill)
    }

    pub fn finish(self) -> Result<()> {
        let finished = match self.destination {
            Destination::Rename(draft) => draft.replace_target(),
            Destination::Copy(draft) => overwrite(self.path, draft),
            Destination::Stream(mut stream) => stream.flush(),
        };
        with_path(self.path, finished)
    }
}

pub fn write_file(path: &Path, bytes: &[u8], control: &Control) -> Result<()> {
    let mut out = OutputFile::create(path)?;
    control.run(0.0, |job| {
        bytes.chunks(PIECE_BYTES).try_for_each(|piece| job.check().and_then(|()| out.write(piece)))
    })?;
    out.finish()
}

fn with_path<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    result.map_err(|source| Error::Io { path: path.into(), source })
}

impl Destination {
    fn open(path: &Path) -> io::Result<Self> {
        // Reopening standard output would erase what the program has already printed.
        if ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].map(Path::new).contains(&path) {
            return Ok(Self::Stream(Box::new(io::stdout())));
        }
        // This also refuses a file that may not be written, which a rename would not.
        let old = match File::options().write(true).open(path) {
            Ok(file) if !file.metadata()?.is_file() => return Ok(Self::Stream(Box::new(file))),
            Ok(file) => Some(file),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        Ok(match (Draft::beside(follow_links(path), old.as_ref()), old) {
            (Ok(draft), _) => Self::Rename(draft),
            (Err(_), Some(_)) => Self::Copy(SpooledTempFile::new(IN_MEMORY_BYTES)),
            (Err(_), None) => Self::Stream(Box::new(File::create(path)?)),
        })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Rename(draft) => match draft.write(bytes) {
                Err(error) if draft.may_fit_in_place(&error) => {
                    let mut moved = SpooledTempFile::new(IN_MEMORY_BYTES);
                    draft.file.rewind()?;
                    io::copy(&mut (&draft.file).take(draft.len).chain(bytes), &mut moved)?;
                    *self = Self::Copy(moved);
                    Ok(())
                }
                written => written,
            },
            Self::Copy(draft) => draft.write_all(bytes),
            Self::Stream(stream) => stream.write_all(bytes),
        }
    }
}

/// A temporary file in the target's folder.
struct Draft {
    file: File,
    /// Where the system allows it, the file has no name until it is whole, so that even a killed
    /// process leaves nothing behind.
    name: Option<TempPath>,
    target: PathBuf,
    replaces: bool,
    len: u64,
}

impl Draft {
    /// Fails if the draft cannot be made, or cannot stand in for the `old` file.
    fn beside(target: PathBuf, old: Option<&File>) -> io::Result<Self> {
        let folder = folder_of(&target);
        let (file, name) = if let Ok(file) = platform::create_nameless(folder) {
            (file, None)
        } else {
            let (file, name) =
                Builder::new().make_in(folder, |name| File::create_new(name))?.into_parts();
            (file, Some(name))
        };
        if let Some(old) = old {
            platform::copy_identity(old, &file)?;
            file.set_permissions(old.metadata()?.permissions())?;
        }
        Ok(Self { file, name, target, replaces: old.is_some(), len: 0 })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        let len = self.len + bytes.len() as u64;
        if len / UNSYNCED_BYTES > self.len / UNSYNCED_BYTES {
            self.sync()?;
        }
        self.len = len;
        Ok(())
    }

    /// Whether to overwrite the target in place after `error`, since a full disk may still have
    /// room for one copy. Only a local disk is sure to have kept the earlier writes, and a nameless
    /// file shows that the disk is local.
    fn may_fit_in_place(&self, error: &io::Error) -> bool {
        let full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        full && self.replaces && self.name.is_none()
    }

    /// Flushes the draft if it replaces a file, which a crash must not destroy. Also flushes on
    /// what may be a network file system, which reports a full disk only then.
    fn sync(&self) -> io::Result<()> {
        if self.replaces || self.name.is_some() { sync(&self.file) } else { Ok(()) }
    }

    fn replace_target(self) -> io::Result<()> {
        self.sync()?;
        let link = |name: &Path| platform::link(&self.file, name);
        let name = match self.name {
            Some(name) => Ok(name),
            None => Builder::new().make_in(folder_of(&self.target), link).map(|n| n.into_parts().1),
        };
        let renamed = name.and_then(|name| Ok(name.persist(&self.target)?));
        renamed.or_else(|_| overwrite(&self.target, self.file))
    }
}

/// Copies a complete draft into the file at `path`, as a plain write would.
fn overwrite(path: &Path, mut draft: impl Read + Seek) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    let (old_len, len) = (file.metadata()?.len(), draft.stream_position()?);
    // Growing the file first detects a full disk or a size limit while the old content is intact.
    let start = file.seek(SeekFrom::Start(old_len.min(len.saturating_sub(1))))?;
    if let Err(error) = io::copy(&mut io::repeat(0).take(len - start), &mut file) {
        return file.set_len(old_len).and(Err(error));
    }
    // If the process is killed now, the file is cut short, but is no mixture of old and new.
    file.set_len(0)?;
    file.rewind()?;
    draft.rewind()?;
    io::copy(&mut draft, &mut file)?;
    sync(&file)
}

/// Waits for the disk, if the file system can.
fn sync(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| match error.kind() {
        ErrorKind::InvalidInput | ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}

/// Resolves symbolic links, so that the rename replaces the file and not the link. Links in
/// `/proc`, such as `/dev/fd/3`, are not followed: they stand for open files, which a rename cannot
/// reach.
fn follow_links(path: &Path) -> PathBuf {
    let folder = folder_of(path);
    match fs::read_link(path) {
        Ok(next) if !fs::canonicalize(folder).is_ok_and(|folder| folder.starts_with("/proc")) => {
            follow_links(&folder.join(next))
        }
        _ => path.into(),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
