//! The thread pool, and how many threads a call uses by default.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::memory;

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The number of cores that affinity and the control group allow, or the limit if that is lower.
pub fn default_count() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    cores.min(LIMIT.load(Ordering::Relaxed))
}

/// Limits [`default_count`] for the whole process.
pub fn set_limit(limit: NonZeroUsize) {
    LIMIT.store(limit.get(), Ordering::Relaxed);
}

struct Latest {
    pool: Arc<ThreadPool>,
    /// The number of threads that was asked for, which the pool may fall short of.
    count: usize,
    /// The id of the process that started the pool.
    owner: u32,
}

/// A pool of up to `count` threads, or `None` if the system cannot give more than one.
///
/// Only the latest pool is kept for reuse. An earlier one ends when its last call returns.
pub(crate) fn pool(count: usize) -> Option<Arc<ThreadPool>> {
    static LATEST: Mutex<Option<Latest>> = Mutex::new(None);
    // Never wait for this lock: after a fork, the thread that holds it may no longer exist.
    let Ok(mut latest) = LATEST.try_lock() else { return start(count) };
    let owner = std::process::id();
    // A forked child inherits the pool without its threads, so it can neither use nor stop it.
    std::mem::forget(latest.take_if(|latest| latest.owner != owner));
    if latest.as_ref().is_none_or(|latest| latest.count != count) {
        *latest = Some(Latest { pool: start(count)?, count, owner });
    }
    latest.as_ref().map(|latest| Arc::clone(&latest.pool))
}

/// Under `ulimit`, the threads may take half of the address space that is left.
fn start(count: usize) -> Option<Arc<ThreadPool>> {
    /// A thread's stack, and the heap that glibc's `malloc` reserves for each thread.
    const ADDRESS_SPACE: usize = (2 + 64) << 20;
    let count = memory::under_ulimit().map_or(count, |room| count.min(room / 2 / ADDRESS_SPACE));
    let builder = ThreadPoolBuilder::new().thread_name(|i| format!("margrave-{i}"));
    (count > 1).then(|| builder.num_threads(count).build().ok().map(Arc::new))?
}
