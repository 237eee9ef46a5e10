//! A time limit that all the problems of one call share: its pairs of classes, folds and settings.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// This fraction of the time is divided evenly among the problems. The rest goes to whichever
/// needs it first, so a call that needs no more than the rest is never cut short.
const RESERVED: f64 = 0.5;
/// Every problem takes this many steps, however late it starts. They cost little, and already
/// give a rough boundary.
const LEAST_STEPS: u64 = 16;

#[derive(Default)]
pub struct TimeLimit {
    /// When the call started, and how long it may take.
    span: Option<(Instant, Duration)>,
    /// The work of the whole call, and of the problems that have begun.
    work: f64,
    begun: AtomicU64,
}

impl TimeLimit {
    pub fn new(deadline: Option<Instant>, work: f64) -> Self {
        let now = Instant::now();
        let span = deadline.map(|deadline| (now, deadline.saturating_duration_since(now)));
        Self { span, work, begun: AtomicU64::new(0) }
    }

    /// Releases the time that was reserved for a problem of so much `work`.
    pub fn begin(&self, work: f64) {
        let add = |bits| Some((f64::from_bits(bits) + work).to_bits());
        let _ = self.begun.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
    }

    /// Whether a problem that has taken `steps` must leave the remaining time to the others.
    pub fn is_up(&self, steps: u64) -> bool {
        let Some((start, length)) = self.span else { return false };
        let begun = f64::from_bits(self.begun.load(Ordering::Relaxed));
        let waiting = (1.0 - begun / self.work).max(0.0);
        steps >= LEAST_STEPS && start.elapsed() >= length.mul_f64(1.0 - RESERVED * waiting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_kept_for_the_problems_that_have_not_begun() {
        let start = Instant::now().checked_sub(Duration::from_secs(70)).unwrap();
        let span = Some((start, Duration::from_secs(100)));
        let time = TimeLimit { span, work: 4.0, ..TimeLimit::default() };
        // The first of four problems must end after 62.5 seconds, and the second after 75.
        time.begin(1.0);
        assert!(time.is_up(LEAST_STEPS) && !time.is_up(LEAST_STEPS - 1));
        time.begin(1.0);
        assert!(!time.is_up(LEAST_STEPS));
    }
}
