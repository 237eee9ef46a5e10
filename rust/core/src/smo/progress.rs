//! One problem's share of a call's progress and time limit.

use crate::control::Job;

/// The KKT gap falls by a roughly steady factor, so its logarithm measures progress.
#[derive(Default)]
pub struct Progress {
    /// How much of the job's work this problem counts for, and how much of that is reported.
    work: f64,
    reported: f64,
    /// The largest value of `ln(gap / tolerance)` so far.
    widest: f64,
}

impl Progress {
    pub fn begin(work: f64, job: &Job) -> Self {
        job.begin(work);
        Self { work, ..Self::default() }
    }

    pub fn update(&mut self, gap: f64, tolerance: f64, job: &Job) {
        let left = (gap / tolerance).ln();
        self.widest = self.widest.max(left);
        self.report(self.work * (1.0 - left / self.widest), job);
    }

    pub fn finish(&mut self, job: &Job) {
        self.report(self.work, job);
    }

    fn report(&mut self, done: f64, job: &Job) {
        if done > self.reported {
            job.advance(done - std::mem::replace(&mut self.reported, done));
        }
    }
}
