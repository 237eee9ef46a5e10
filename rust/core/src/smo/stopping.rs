//! When a solver stops.

use crate::control::Job;

#[derive(Clone, Copy)]
pub struct Stopping {
    /// The KKT gap must fall below this.
    pub tolerance: f64,
    pub max_steps: u64,
}

impl Stopping {
    /// Whether a solver that has taken `steps` must stop, whatever its gap.
    pub fn is_due(self, steps: u64, job: &Job) -> bool {
        /// Every problem takes this many steps, however late it starts. They cost little, and
        /// already give a rough boundary.
        const LEAST_STEPS: u64 = 16;
        steps >= self.max_steps || (steps >= LEAST_STEPS && job.is_out_of_time())
    }
}
