//! Thread pools, and how many threads to use.

use std::num::NonZeroUsize;

use once_cell::race::OnceBox;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// The cores allowed by affinity and container limits, capped by `OMP_NUM_THREADS`, through
/// which joblib and cluster schedulers tell their workers how many to use.
pub fn default_count() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    // The variable may list a count for each level of nesting.
    let cap = std::env::var("OMP_NUM_THREADS").ok();
    let cap = cap.and_then(|text| text.split(',').next()?.trim().parse().ok());
    cap.map_or(cores, |cap: NonZeroUsize| cores.min(cap.get()))
}

/// A list without locks, since a fork could leave one held for good.
struct Pools {
    /// The process and the number of threads. A forked child inherits a pool without its threads.
    key: (u32, usize),
    pool: ThreadPool,
    next: OnceBox<Self>,
}

/// This process's private pool of `count` threads, unless the system refuses to start them.
pub(crate) fn pool(count: usize) -> Option<&'static ThreadPool> {
    static FIRST: OnceBox<Pools> = OnceBox::new();
    let key = (std::process::id(), count);
    let start = || -> Result<_, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new().thread_name(|i| format!("margrave-{i}"));
        Ok(Box::new(Pools { key, pool: builder.num_threads(count).build()?, next: OnceBox::new() }))
    };
    let mut pools = FIRST.get_or_try_init(start).ok()?;
    while pools.key != key {
        pools = pools.next.get_or_try_init(start).ok()?;
    }
    Some(&pools.pool)
}
