//! How much memory the process may still use.
//!
//! Rust aborts the process when an ordinary allocation fails, which happens under a limit such as
//! `ulimit -v`. So large buffers are allocated fallibly, in `data`, and are refused if they would
//! leave too little for the ordinary allocations. Caches are sized to the memory that is left.

use std::sync::atomic::{AtomicUsize, Ordering};

use once_cell::race::OnceBox;

use crate::{Error, Result};

/// Smaller requests are not worth a system call. They come out of the headroom.
const NEGLIGIBLE: usize = 256 << 10;

/// The bytes that large buffers and caches leave free for ordinary allocations.
static HEADROOM: AtomicUsize = AtomicUsize::new(32 << 20);

/// Enlarges the headroom while it lives, for a solver's vectors of one number for each row.
#[must_use]
pub struct Headroom(usize);

impl Headroom {
    pub fn for_rows(rows: usize) -> Result<Self> {
        /// Regression needs the most: about twenty vectors, each with two numbers for a row.
        const BYTES_PER_ROW: usize = 320;
        let bytes = rows.saturating_mul(BYTES_PER_ROW);
        require(bytes)?;
        HEADROOM.fetch_add(bytes, Ordering::Relaxed);
        Ok(Self(bytes))
    }
}

impl Drop for Headroom {
    fn drop(&mut self) {
        HEADROOM.fetch_sub(self.0, Ordering::Relaxed);
    }
}

/// Fails if allocating `bytes` would use up some of the headroom.
#[inline]
pub fn require(bytes: usize) -> Result<()> {
    if bytes > NEGLIGIBLE { require_beside_headroom(bytes) } else { Ok(()) }
}

/// Fails if ordinary allocations have used up some of the headroom.
pub fn check() -> Result<()> {
    require_beside_headroom(0)
}

fn require_beside_headroom(bytes: usize) -> Result<()> {
    let bytes = bytes.saturating_add(HEADROOM.load(Ordering::Relaxed));
    let fits = system::room().is_none_or(|room| bytes <= room);
    if fits { Ok(()) } else { Err(Error::OutOfMemory { bytes }) }
}

/// Makes room in `vector` for `more` further elements.
#[inline]
pub fn reserve<T>(vector: &mut Vec<T>, more: usize) -> Result<()> {
    if more > vector.capacity() - vector.len() {
        // A vector that grows at least doubles its capacity.
        require(more.max(vector.capacity()).saturating_mul(size_of::<T>()))?;
        vector.try_reserve(more).map_err(|_| out_of_memory::<T>(more))?;
    }
    Ok(())
}

/// [`Vec::push`], but it fails if memory has run out.
#[inline]
pub fn push<T>(vector: &mut Vec<T>, value: T) -> Result<()> {
    reserve(vector, 1).map(|()| vector.push(value))
}

/// [`Vec::extend_from_slice`], but it fails if memory has run out.
pub fn append<T: Copy>(vector: &mut Vec<T>, values: &[T]) -> Result<()> {
    reserve(vector, values.len()).map(|()| vector.extend_from_slice(values))
}

/// [`Vec::extend`], but it fails if memory has run out.
pub fn extend<T>(vector: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    reserve(vector, items.len()).map(|()| vector.extend(items))
}

/// Collects `items` up to the first error, and fails if they do not fit in memory.
pub fn collect<T>(items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, items.size_hint().0)?;
    for item in items {
        push(&mut all, item?)?;
    }
    Ok(all)
}

/// The bytes that `ulimit` leaves beside the headroom, if it sets a limit.
pub(crate) fn under_ulimit() -> Option<usize> {
    system::room().map(|room| room.saturating_sub(HEADROOM.load(Ordering::Relaxed)))
}

pub(crate) fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// The bytes that a cache may fill: half of what `ulimit` and the control group leave.
pub fn affordable() -> usize {
    /// Unlike a `OnceLock`, this cannot be left locked by a fork.
    static GROUP_LIMIT: OnceBox<Option<usize>> = OnceBox::new();
    let limit = GROUP_LIMIT.get_or_init(|| Box::new(system::group_limit()));
    let capped = under_ulimit();
    let contained = limit.and_then(|limit| Some(limit.saturating_sub(system::resident()?)));
    capped.into_iter().chain(contained).min().map_or(usize::MAX, |room| room / 2)
}

/// The bytes that the process can fill without passing a limit or making the machine swap.
pub fn available() -> usize {
    let physical = sysinfo::System::new().map_or(u64::MAX, |mut machine| {
        machine.refresh_memory();
        machine.available_memory()
    });
    affordable().saturating_mul(2).min(physical as usize)
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::read_to_string;

    use rustix::process::{Resource, getrlimit};
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

    /// The bytes left under `ulimit -v` and `ulimit -d`, if either is set.
    pub fn room() -> Option<usize> {
        let caps = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
        let [size, _, _, _, _, data] = caps.iter().any(Option::is_some).then(usage)??;
        let left = |(cap, used): (Option<u64>, usize)| Some((cap? as usize).saturating_sub(used));
        caps.into_iter().zip([size, data]).filter_map(left).min()
    }

    /// The resident bytes that no file backs, which the system cannot reclaim.
    pub fn resident() -> Option<usize> {
        usage().map(|[_, resident, shared, ..]| resident.saturating_sub(shared))
    }

    /// The lowest memory limit among the process's control group and that group's ancestors.
    pub fn group_limit() -> Option<usize> {
        let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
        let details = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, details);
        Some(system.process(own)?.cgroup_limits()?.total_memory as usize)
    }

    /// The first fields of `statm`, in bytes.
    fn usage() -> Option<[usize; 6]> {
        let text = read_to_string("/proc/self/statm").ok()?;
        let pages = text.split(' ').map_while(|field| field.parse::<usize>().ok());
        let bytes: Vec<_> = pages.map(|pages| pages * rustix::param::page_size()).collect();
        bytes.first_chunk().copied()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub use {unknown as group_limit, unknown as resident, unknown as room};

    pub fn unknown() -> Option<usize> {
        None
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::read_to_string;
    use std::path::Path;

    /// Reads the limits on this process by hand, where control groups are usually mounted.
    #[test]
    fn no_limit_of_a_nested_group_is_missed() {
        let mut machine = sysinfo::System::new().unwrap();
        machine.refresh_memory();
        let found = super::system::group_limit().unwrap_or(machine.total_memory() as usize);
        for line in read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
            let (file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "memory", group] => ("memory.limit_in_bytes", format!("/memory{group}")),
                [_, "", group] => ("memory.max", group.to_owned()),
                _ => continue,
            };
            for folder in Path::new(&format!("/sys/fs/cgroup{group}")).ancestors() {
                let text = read_to_string(folder.join(file)).unwrap_or_default();
                let limit = text.trim().parse().unwrap_or(usize::MAX);
                assert!(found <= limit, "{found} exceeds the limit of {}", folder.display());
            }
        }
    }
}
