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
    affordable().saturating_mul(2).min(system::physical().unwrap_or(usize::MAX))
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::read_to_string;

    use procfs::process::{MountInfo, MountInfos, Process, StatM};
    use procfs::{Current, FromRead, Meminfo, ProcessCGroups, page_size};
    use rustix::process::{Resource, getrlimit};

    /// The bytes left under `ulimit -v` and `ulimit -d`, if either is set.
    pub fn room() -> Option<usize> {
        let caps = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
        let StatM { size, data, .. } = caps.iter().any(Option::is_some).then(pages)??;
        let left = |(cap, used): (Option<u64>, u64)| Some(cap?.saturating_sub(used * page_size()));
        caps.into_iter().zip([size, data]).filter_map(left).min().map(|bytes| bytes as usize)
    }

    /// The resident bytes that no file backs, which the system cannot reclaim.
    pub fn resident() -> Option<usize> {
        pages().map(|pages| (pages.resident.saturating_sub(pages.shared) * page_size()) as usize)
    }

    /// The bytes that the machine can still give without swapping.
    pub fn physical() -> Option<usize> {
        Some(Meminfo::current().ok()?.mem_available? as usize)
    }

    /// The lowest memory limit among the process's control groups and their ancestors.
    pub fn group_limit() -> Option<usize> {
        let process = Process::myself().ok()?;
        lowest_limit(&process.cgroups().ok()?, &process.mountinfo().ok()?)
    }

    fn lowest_limit(groups: &ProcessCGroups, mounts: &MountInfos) -> Option<usize> {
        let limit_in = |mount: &MountInfo| {
            let (file, controller) = match mount.fs_type.as_str() {
                "cgroup2" => ("memory.max", None),
                "cgroup" => ("memory.limit_in_bytes", Some("memory")),
                _ => return None,
            };
            let own = groups.0.iter().find(|group| match controller {
                Some(name) => group.controllers.iter().any(|other| other == name),
                None => group.hierarchy == 0,
            })?;
            // A container mounts only its own part of the tree.
            let below = std::path::Path::new(&own.pathname).strip_prefix(&mount.root).ok()?;
            let read = |group| read_to_string(mount.mount_point.join(group).join(file)).ok();
            below.ancestors().filter_map(|group| read(group)?.trim().parse().ok()).min()
        };
        mounts.iter().filter_map(limit_in).min()
    }

    fn pages() -> Option<StatM> {
        StatM::from_file("/proc/self/statm").ok()
    }

    #[cfg(test)]
    mod tests {
        use std::fs::{create_dir_all, write};

        use super::*;

        #[test]
        fn the_limit_of_an_enclosing_group_is_found() {
            for (kind, file, line, none) in [
                ("cgroup2", "memory.max", "0:", "max"),
                ("cgroup", "memory.limit_in_bytes", "4:memory", "9223372036854771712"),
            ] {
                for root in ["/", "/slurm"] {
                    let folder = tempfile::tempdir().unwrap();
                    let job = folder.path().join(if root == "/" { "slurm/job" } else { "job" });
                    create_dir_all(job.join("step")).unwrap();
                    write(job.join(file), "4096\n").unwrap();
                    write(job.join("step").join(file), none).unwrap();
                    let place = folder.path().display();
                    let mount = format!("40 36 0:36 {root} {place} rw - {kind} {kind} rw");
                    let groups = format!("7:cpu:/other\n{line}:/slurm/job/step");
                    let found = lowest_limit(
                        &FromRead::from_read(groups.as_bytes()).unwrap(),
                        &FromRead::from_read(mount.as_bytes()).unwrap(),
                    );
                    assert_eq!(found, Some(4096), "{kind} mounted from {root}");
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub use {unknown as group_limit, unknown as resident, unknown as room};

    pub fn unknown() -> Option<usize> {
        None
    }

    pub fn physical() -> Option<usize> {
        let mut machine = sysinfo::System::new();
        machine.refresh_memory();
        Some(machine.available_memory() as usize).filter(|&bytes| bytes > 0)
    }
}
