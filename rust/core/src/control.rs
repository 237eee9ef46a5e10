//! How a call runs: its threads, its progress, and what may end it early.
//!
//! The caller fills in a [`Control`], and [`Control::run`] gives the running code a [`Job`]. Work
//! is split so that every sum keeps its order. That is why no result depends on the thread count.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::error::ensure;
use crate::memory::collect;
use crate::routes::{Probe, Route, Thresholds};
use crate::{Error, Result, memory, threads};

/// For fewer multiply-adds than this, waking other threads takes longer than the work.
const WORTH_THREADS: f64 = 4e6;
const MAX_THREADS: usize = 1024;
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The results of many small tasks add up, so memory is checked after this many.
const TASKS_PER_MEMORY_CHECK: usize = 256;
/// Fractions of the work are stored as multiples of `1 / PARTS`, so that threads can add to them.
const PARTS: f64 = (1_u64 << 52) as f64;

/// Takes the fraction of the work that is done, and returns true to interrupt the call.
type Observer<'a> = &'a (dyn Fn(f64) -> bool + Sync);

#[derive(Clone, Copy, Default)]
pub struct Control<'a> {
    /// `None` uses every core that the process may use.
    pub threads: Option<NonZeroUsize>,
    /// Called about ten times a second, on the calling thread.
    pub observer: Option<Observer<'a>>,
    /// The time at which a solver must stop and return its current solution.
    pub deadline: Option<Instant>,
    /// Only for tests.
    pub probe: Option<&'a Probe>,
}

impl Control<'_> {
    /// Runs `task`, which will take about `work` multiply-adds.
    pub fn run<T: Send>(
        &self,
        work: f64,
        task: impl FnOnce(&Job) -> Result<T> + Send,
    ) -> Result<T> {
        let (mut task, mut result) = (Some(task), None);
        self.run_once(work, &mut |job| result = task.take().map(|task| task(job)))?;
        result.expect("the task has run")
    }

    /// The body of [`Control::run`]. It is not generic, so it is compiled only once.
    fn run_once(&self, work: f64, task: &mut (dyn FnMut(&Job) + Send)) -> Result<()> {
        let asked = self.threads.map(NonZeroUsize::get);
        ensure!(asked <= Some(MAX_THREADS), "threads must be at most {MAX_THREADS}");
        let mut pool = None;
        if work >= WORTH_THREADS {
            memory::check()?;
            let count = asked.unwrap_or_else(threads::default_count);
            // A user's kernel function may call margrave from a worker thread. If that worker then
            // waited for its own pool, no thread might be left to do the work.
            let is_nested = rayon::current_thread_index().is_some();
            pool = (count > 1 && !is_nested).then(|| threads::pool(count)).flatten();
        }
        let pool = pool.as_deref();
        let job = &Job {
            control: *self,
            pool,
            threads: pool.map_or(1, ThreadPool::current_num_threads),
            work,
            started: Instant::now(),
            begun: AtomicU64::new(0),
            done: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
            polled: Mutex::new(Instant::now()),
        };
        let Some(pool) = pool else {
            task(job);
            return Ok(());
        };
        // The channel closes when the task ends, even by a panic, which the scope then passes on.
        let (running, ended) = mpsc::channel::<()>();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                task(job);
                drop(running);
            });
            while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                job.poll();
            }
        });
        Ok(())
    }
}

/// A call in progress. Running code uses it to start tasks, report progress and check for Ctrl-C.
pub struct Job<'a> {
    control: Control<'a>,
    pool: Option<&'a ThreadPool>,
    threads: usize,
    work: f64,
    started: Instant,
    /// The work of the problems that have begun, and the work that is done, in [`PARTS`].
    begun: AtomicU64,
    done: AtomicU64,
    stopped: AtomicBool,
    /// When the observer was last called. Only a job without a pool uses this.
    polled: Mutex<Instant>,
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
        if self.pool.is_none() {
            let mut polled = self.polled.lock().unwrap_or_else(PoisonError::into_inner);
            if polled.elapsed() > POLL_INTERVAL {
                self.poll();
                *polled = Instant::now();
            }
        }
        if self.stopped.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Notes that a problem of `work` multiply-adds has begun, which frees the time reserved for
    /// it.
    pub fn begin(&self, work: f64) {
        self.begun.fetch_add((work / self.work * PARTS) as u64, Ordering::Relaxed);
    }

    /// Whether running solvers must stop. That happens before the deadline if the remaining time is
    /// reserved for problems that have not begun.
    pub fn is_out_of_time(&self) -> bool {
        /// The fraction of the time limit that is reserved evenly for the problems. The rest goes
        /// to whichever needs it first, so a call that needs only that much is never cut short.
        const RESERVED: f64 = 0.5;
        let Some(deadline) = self.control.deadline else { return false };
        let waiting = (1.0 - self.begun.load(Ordering::Relaxed) as f64 / PARTS).max(0.0);
        self.started.elapsed() >= (deadline - self.started).mul_f64(1.0 - RESERVED * waiting)
    }

    pub fn thresholds(&self) -> Thresholds {
        self.control.probe.map(|probe| probe.thresholds).unwrap_or_default()
    }

    /// Notes that the call has taken `route`, if a test is watching.
    pub fn record(&self, route: Route) {
        if let Some(probe) = self.control.probe {
            probe.taken.lock().unwrap_or_else(PoisonError::into_inner).push(route);
        }
    }

    /// Reports that `work` more multiply-adds are done, of those given to [`Control::run`].
    pub fn advance(&self, work: f64) {
        self.done.fetch_add((work / self.work * PARTS) as u64, Ordering::Relaxed);
    }

    /// Applies `task` to each item, in parallel, and returns the results in order.
    /// If several tasks fail, it returns the error of the earliest item.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let run = |number: usize, item| {
            self.check()?;
            if (number + 1).is_multiple_of(TASKS_PER_MEMORY_CHECK) {
                memory::check()?;
            }
            task(item)
        };
        let items = items.into_iter();
        if self.threads == 1 {
            return collect(items.enumerate().map(|(number, item)| run(number, item)));
        }
        let slots = collect(items.map(|item| Ok(Mutex::new((Some(item), None)))))?;
        // Once memory has run out, the remaining tasks must not allocate more.
        let out_of_memory = AtomicBool::new(false);
        in_parallel(slots.len(), &|number| {
            let (item, result) = &mut *slots[number].lock().unwrap_or_else(PoisonError::into_inner);
            if !out_of_memory.load(Ordering::Relaxed) {
                *result = item.take().map(|item| run(number, item));
            }
            if let Some(Err(Error::OutOfMemory { .. })) = result {
                out_of_memory.store(true, Ordering::Relaxed);
            }
        });
        collect(slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1))
    }

    /// [`Job::map`] for tasks without a result.
    pub fn each<I: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<()> + Sync,
    ) -> Result<()> {
        self.map(items, task).map(drop)
    }

    /// Tells the observer the progress, and notes whether it asks to stop.
    fn poll(&self) {
        let done = (self.done.load(Ordering::Relaxed) as f64 / PARTS).min(1.0);
        let wants_stop = || self.control.observer.is_some_and(|observer| observer(done));
        if !self.stopped.load(Ordering::Relaxed) && wants_stop() {
            self.stopped.store(true, Ordering::Relaxed);
        }
    }
}

/// Runs `task` for each number below `count`.
///
/// It is not generic, because a copy of rayon's machinery for each caller takes minutes to compile.
fn in_parallel(count: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_max_len(1).for_each(task);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_kept_for_the_problems_that_have_not_begun() {
        let (now, seconds) = (Instant::now(), Duration::from_secs);
        let job = Job {
            control: Control { deadline: Some(now + seconds(3)), ..Control::default() },
            pool: None,
            threads: 1,
            work: 10.0,
            started: now.checked_sub(seconds(7)).unwrap(),
            begun: AtomicU64::new(0),
            done: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
            polled: Mutex::new(now),
        };
        // Of ten seconds, the first tenth of the work may take 5.5, and nine tenths 9.5.
        job.begin(1.0);
        assert!(job.is_out_of_time());
        job.begin(8.0);
        assert!(!job.is_out_of_time());
    }
}
