//! The thread pool, and how many threads a call uses by default.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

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

/// A pool of `count` threads, or `None` if the system refuses to start them.
///
/// Only the latest pool is kept for reuse. An earlier one ends when its last call returns.
pub(crate) fn pool(count: usize) -> Option<Arc<ThreadPool>> {
    /// The latest pool, and the id of the process that started it.
    static LATEST: Mutex<Option<(Arc<ThreadPool>, u32)>> = Mutex::new(None);
    let start = || {
        let builder = ThreadPoolBuilder::new().thread_name(|i| format!("margrave-{i}"));
        builder.num_threads(count).build().ok().map(Arc::new)
    };
    // Never wait for this lock: after a fork, the thread that holds it may no longer exist.
    let Ok(mut latest) = LATEST.try_lock() else { return start() };
    let process = std::process::id();
    // A forked child inherits the pool without its threads, so it can neither use nor stop it.
    std::mem::forget(latest.take_if(|(_, owner)| *owner != process));
    if latest.as_ref().is_none_or(|(pool, _)| pool.current_num_threads() != count) {
        *latest = Some((start()?, process));
    }
    latest.as_ref().map(|(pool, _)| Arc::clone(pool))
}
