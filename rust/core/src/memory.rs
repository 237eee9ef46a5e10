//! Room for ordinary allocations, which abort the process if they fail.
//!
//! Large arrays are allocated fallibly, in `data`. For the many small ones, running code holds a
//! [`Reservation`], and gives up with an error while that much is still free. Small allocations
//! fail only under a cap such as `ulimit -v`; without one, nothing is measured.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

/// Bytes that are not worth a look at the caps.
const NEGLIGIBLE: usize = 64 << 10;

/// The bytes of all reservations, which are counted only under a cap.
static RESERVED: AtomicUsize = AtomicUsize::new(0);

/// A promise that [`require`] will keep so many bytes free.
#[must_use]
pub struct Reservation(usize);

impl Reservation {
    pub fn new(bytes: usize) -> Result<Self> {
        let Some(room) = (bytes > NEGLIGIBLE).then(system::room).flatten() else {
            return Ok(Self(0));
        };
        fit(bytes, room)?;
        RESERVED.fetch_add(bytes, Ordering::Relaxed);
        Ok(Self(bytes))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED.fetch_sub(self.0, Ordering::Relaxed);
    }
}

/// Fails unless `bytes` more would leave all reservations whole.
#[inline]
pub fn require(bytes: usize) -> Result<()> {
    if bytes > NEGLIGIBLE { keep_free(bytes) } else { Ok(()) }
}

/// Fails if ordinary allocations have eaten into the reservations.
#[inline]
pub fn check() -> Result<()> {
    keep_free(0)
}

#[inline]
fn keep_free(bytes: usize) -> Result<()> {
    if RESERVED.load(Ordering::Relaxed) == 0 {
        return Ok(());
    }
    system::room().map_or(Ok(()), |room| fit(bytes, room))
}

/// The bytes that a cache may fill: half of what the process's cap and its container leave.
pub fn affordable() -> usize {
    static CONTAINER: LazyLock<Option<usize>> = LazyLock::new(system::container_limit);
    let capped = system::room().map(|room| room.saturating_sub(RESERVED.load(Ordering::Relaxed)));
    let contained = CONTAINER.and_then(|limit| Some(limit.saturating_sub(system::resident()?)));
    capped.into_iter().chain(contained).min().map_or(usize::MAX, |room| room / 2)
}

fn fit(bytes: usize, room: usize) -> Result<()> {
    let bytes = bytes.saturating_add(RESERVED.load(Ordering::Relaxed));
    if bytes <= room { Ok(()) } else { Err(Error::OutOfMemory { bytes }) }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::read_to_string;

    use rustix::process::{Resource, getrlimit};

    /// The bytes left under the caps on address space and on data, if there are any.
    pub fn room() -> Option<usize> {
        let caps = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
        let [size, _, _, _, _, data] = caps.iter().any(Option::is_some).then(usage)??;
        let left = |(cap, used): (Option<u64>, usize)| Some((cap? as usize).saturating_sub(used));
        caps.into_iter().zip([size, data]).filter_map(left).min()
    }

    /// The bytes in memory that no file backs.
    pub fn resident() -> Option<usize> {
        usage().map(|[_, resident, shared, ..]| resident.saturating_sub(shared))
    }

    pub fn container_limit() -> Option<usize> {
        /// Version 1 of control groups writes a huge number for "no limit".
        const UNLIMITED: usize = usize::MAX / 4;
        ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
            .iter()
            .find_map(|path| read_to_string(path).ok()?.trim().parse().ok())
            .filter(|&limit| limit < UNLIMITED)
    }

    /// The first fields of `statm`, in bytes.
    fn usage() -> Option<[usize; 6]> {
        let text = read_to_string("/proc/self/statm").ok()?;
        let pages = text.split(' ').map_while(|field| field.parse::<usize>().ok());
        pages
            .map(|pages| pages * rustix::param::page_size())
            .collect::<Vec<_>>()
            .first_chunk()
            .copied()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub use {unknown as container_limit, unknown as resident, unknown as room};

    pub fn unknown() -> Option<usize> {
        None
    }
}
