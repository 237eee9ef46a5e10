//! How far a solver has come. The gap closes by a steady factor, so its logarithm is the measure.

use crate::control::Job;

pub struct Progress {
    /// The part of the job's work that this problem counts for, and how much of it is reported.
    work: f64,
    reported: f64,
    /// The logarithm of the widest gap so far, in tolerances.
    widest: f64,
}

impl Progress {
    pub fn new(work: f64) -> Self {
        Self { work, reported: 0.0, widest: 0.0 }
    }

    /// Reports that the gap stands at so many tolerances.
    pub fn note(&mut self, tolerances: f64, job: &Job) {
        let left = tolerances.ln();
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
