//! Threads and cancellation.
//!
//! A caller describes its wishes in a [`Control`]; running code holds a [`Job`]. Work is split
//! so that sums keep their order, and so no result depends on the number of threads.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::ensure;
use crate::{Error, Result};

/// Multiply-adds below which waking other threads takes longer than the work.
const WORTH_THREADS: f64 = 4e6;
const MAX_THREADS: usize = 1024;
const POLL_INTERVAL: Duration = Duration::from_millis(100);

type Interrupt<'a> = &'a (dyn Fn() -> bool + Sync);

#[derive(Clone, Copy, Default)]
pub struct Control<'a> {
    /// `None` uses every core that the process may use.
    pub threads: Option<NonZeroUsize>,
    /// Asked now and then, on the calling thread, whether to give up.
    pub interrupt: Option<Interrupt<'a>>,
}

impl Control<'_> {
    /// Runs `task`, which will take about `work` multiply-adds.
    pub fn run<T: Send>(
        &self,
        work: f64,
        task: impl FnOnce(&Job) -> Result<T> + Send,
    ) -> Result<T> {
        let asked = self.threads.map(NonZeroUsize::get);
        ensure!(asked <= Some(MAX_THREADS), "threads must be at most {MAX_THREADS}");
        let threads = if work < WORTH_THREADS { 1 } else { asked.unwrap_or_else(default_threads) };
        let stopped = AtomicBool::new(false);
        if threads == 1 {
            let watch = self.interrupt.map(|interrupt| (interrupt, Mutex::new(Instant::now())));
            return task(&Job { threads, pool: None, stopped, watch });
        }

        let pool = pool(threads)?;
        let job = &Job { threads, pool: Some(pool), stopped, watch: None };
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(task(job))));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(result) => return result,
                    // The task panicked, and the scope is about to pass that on.
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
                    Err(RecvTimeoutError::Timeout) => job.stop_if(self.interrupt),
                }
            }
        })
    }
}

/// A running call's access to its threads.
pub struct Job<'a> {
    threads: usize,
    pool: Option<&'a ThreadPool>,
    stopped: AtomicBool,
    /// A job on the calling thread has to poll for itself; this holds the time it last did.
    watch: Option<(Interrupt<'a>, Mutex<Instant>)>,
}

impl Job<'_> {
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Whether other threads are likely to be waiting for work from this one.
    pub fn has_idle_threads(&self) -> bool {
        self.pool.and_then(ThreadPool::current_thread_has_pending_tasks) == Some(false)
    }

    /// How many pieces to cut `work` multiply-adds into. The answer depends on the thread
    /// count, so use it only where the cuts cannot change a result.
    pub fn pieces(&self, work: f64) -> usize {
        const PIECE: f64 = WORTH_THREADS / 8.0;
        if self.threads == 1 { 1 } else { ((work / PIECE) as usize).clamp(1, 8 * self.threads) }
    }

    /// Fails once the caller has asked to stop. Long loops call this regularly.
    pub fn check(&self) -> Result<()> {
        if let Some((interrupt, polled)) = &self.watch {
            let mut polled = polled.lock().unwrap_or_else(PoisonError::into_inner);
            if polled.elapsed() > POLL_INTERVAL {
                self.stop_if(Some(*interrupt));
                *polled = Instant::now();
            }
        }
        if self.stopped.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Applies `task` to each item, in parallel, and returns the results in order.
    /// Of several errors, the earliest item's is returned.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let checked = |item| self.check().and_then(|()| task(item));
        if self.threads == 1 {
            return items.into_iter().map(checked).collect();
        }
        let items: Vec<I> = items.into_iter().collect();
        let results: Vec<_> = items.into_par_iter().with_max_len(1).map(checked).collect();
        results.into_iter().collect()
    }

    /// [`Job::map`] for tasks without a result.
    pub fn each<I: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<()> + Sync,
    ) -> Result<()> {
        self.map(items, task).map(drop)
    }

    fn stop_if(&self, interrupt: Option<Interrupt>) {
        if !self.stopped.load(Ordering::Relaxed) && interrupt.is_some_and(|asked| asked()) {
            self.stopped.store(true, Ordering::Relaxed);
        }
    }
}

/// The cores allowed by affinity and container limits, capped by `OMP_NUM_THREADS`, through
/// which joblib and cluster schedulers tell their workers how many to use.
fn default_threads() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let cap = std::env::var("OMP_NUM_THREADS").ok().and_then(|text| text.parse().ok());
    cap.map_or(cores, |cap: NonZeroUsize| cores.min(cap.get()))
}

/// Pools are private and keyed by process: a forked child inherits a pool without its threads.
fn pool(threads: usize) -> Result<&'static ThreadPool> {
    static POOLS: Mutex<Vec<((u32, usize), &ThreadPool)>> = Mutex::new(Vec::new());
    let key = (std::process::id(), threads);
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&(_, pool)) = pools.iter().find(|(known, _)| *known == key) {
        return Ok(pool);
    }
    let builder = ThreadPoolBuilder::new().thread_name(|i| format!("margrave-{i}"));
    let pool = Box::leak(Box::new(builder.num_threads(threads).build()?));
    pools.push((key, pool));
    Ok(pool)
}
