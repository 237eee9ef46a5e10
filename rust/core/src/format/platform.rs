//! What replacing a file needs from the operating system.

use std::fs::File;
use std::io;
use std::path::Path;

/// Gives `new` the owner and group of `old`. Fails if `old` has something that a new file would
/// lose: a second name, or on Linux an access list or other extended attribute.
#[cfg_attr(not(unix), allow(unused_variables, clippy::unnecessary_wraps))]
pub fn copy_identity(old: &File, new: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let metadata = old.metadata()?;
        if metadata.nlink() > 1 || has_attributes(old) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        fchown(new, Some(metadata.uid()), Some(metadata.gid()))?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, flistxattr, linkat, open};

    use super::{File, Path, io};

    pub fn create_nameless(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = open(folder, flags, Mode::from_raw_mode(0o666))?.into();
        // Without /proc, the file could never be given a name.
        std::fs::metadata(alias(&file)).map(|_| file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    /// The system's own security labels do not count, since every file gets them.
    pub fn has_attributes(file: &File) -> bool {
        let mut names = vec![0; 64 << 10];
        let len = flistxattr(file, &mut names).unwrap_or(0);
        names[..len].split_inclusive(|&byte| byte == 0).any(|name| !name.starts_with(b"security."))
    }

    fn alias(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    use super::{File, Path, io};

    pub fn create_nameless(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    #[cfg(unix)]
    pub fn has_attributes(_: &File) -> bool {
        false
    }
}
