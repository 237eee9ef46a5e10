//! The linear solver's problem and solution, and its limits on steps and time.

use std::borrow::Cow;

use crate::control::Job;
use crate::smo::{DualSolution, Progress, Stopping};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bias {
    /// The bias is not regularised, as in LIBSVM. The coefficients then add up to zero.
    Free,
    /// The bias is the weight of one more column, which holds this constant, as in LIBLINEAR.
    /// A constant of 0 means no bias.
    Penalised(f64),
}

impl Bias {
    /// What each row holds in the column of the bias.
    pub(super) fn constant(self) -> f64 {
        if let Self::Penalised(constant) = self { constant } else { 1.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// `max(0, 1 - y f)`, for targets `y` of +1 and -1.
    Hinge,
    /// `max(0, |y - f| - ε)`.
    EpsilonInsensitive(f64),
}

#[derive(Clone, Copy)]
pub struct LinearProblem<'a> {
    /// Row numbers in the training matrix.
    pub rows: &'a [u32],
    pub targets: &'a [f64],
    /// C times each row's weight. A row of cost 0 takes no part.
    pub costs: &'a [f64],
    pub loss: Loss,
    /// Whether the loss is squared.
    pub squared: bool,
    pub form: ModelForm,
}

/// Whether the model is made from the dual coefficients or from the primal weights.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModelForm {
    /// The KKT gap is measured at `w = Σ β x`, and few coefficients are left free.
    Coefficients,
    /// The KKT gap is measured at the primal weights, which are more accurate on unscaled data.
    Weights,
}

pub struct LinearSolution {
    /// For [`super::LinearRows::read_weights`].
    pub(super) weights: Vec<f64>,
    /// Its objective has LIBSVM's sign, so at the optimum it is minus the primal objective.
    pub dual: DualSolution,
    pub converged: bool,
}

/// The loss as a sum of one-sided terms `|cost| max(0, sign(cost) (target - f))`, or of their
/// squares. Each has one dual variable, with the sign of its cost.
///
/// Term `v` belongs to row `v % n` of `n`. A regression has one for each side of its tube.
pub(super) struct LossTerms<'a> {
    pub rows: Cow<'a, [u32]>,
    pub targets: Cow<'a, [f64]>,
    pub costs: Vec<f64>,
    pub squared: bool,
    pub form: ModelForm,
}

impl<'a> LossTerms<'a> {
    pub fn new(problem: &LinearProblem<'a>) -> Self {
        let LinearProblem { rows, targets, costs, loss, squared, form } = *problem;
        let (targets, costs) = match loss {
            Loss::Hinge => {
                (targets.into(), costs.iter().zip(targets).map(|(c, y)| c * y).collect())
            }
            Loss::EpsilonInsensitive(epsilon) => {
                let shifted = |by: f64| targets.iter().map(move |y| y + by);
                let both = costs.iter().copied().chain(costs.iter().map(|cost| -cost));
                (shifted(-epsilon).chain(shifted(epsilon)).collect(), both.collect())
            }
        };
        Self { rows: rows.into(), targets, costs, squared, form }
    }

    pub fn len(&self) -> usize {
        self.costs.len()
    }

    /// The row of the training matrix to which term `v` belongs.
    #[inline]
    pub fn row(&self, v: usize) -> u32 {
        self.rows[if v < self.rows.len() { v } else { v - self.rows.len() }]
    }

    /// The weighted mean of the targets, and their scale: the margin, or their mean deviation.
    pub fn centre_and_scale(&self) -> (f64, f64) {
        let total: f64 = self.costs.iter().map(|cost| cost.abs()).sum();
        let mean = |of: &dyn Fn(f64) -> f64| -> f64 {
            self.costs.iter().zip(&*self.targets).map(|(c, &y)| c.abs() / total * of(y)).sum()
        };
        let centre = mean(&|y| y);
        (centre, if self.len() == self.rows.len() { 1.0 } else { mean(&|y| (y - centre).abs()) })
    }
}

/// The steps and the time that one fit may take, and its progress.
pub(super) struct StepBudget<'a> {
    pub job: &'a Job<'a>,
    pub stopping: Stopping,
    pub steps: u64,
    is_late: bool,
    progress: Progress,
}

impl<'a> StepBudget<'a> {
    pub fn new(stopping: Stopping, work: f64, job: &'a Job<'a>) -> Self {
        Self { job, stopping, steps: 0, is_late: false, progress: Progress::begin(work, job) }
    }

    /// Counts a step. `gap` estimates the KKT gap after it, for the progress report.
    pub fn count_step(&mut self, gap: f64) {
        self.steps += 1;
        self.is_late |= self.job.is_out_of_time();
        self.progress.update(gap, self.stopping.tolerance, self.job);
    }

    /// Allows no more steps, because the numbers have overflowed.
    pub fn give_up(&mut self) {
        self.stopping.max_steps = self.steps;
    }

    pub fn has_steps(&self) -> bool {
        self.steps < self.stopping.max_steps
    }

    pub fn is_spent(&self) -> bool {
        self.is_late || !self.has_steps()
    }
}

impl Drop for StepBudget<'_> {
    fn drop(&mut self) {
        self.progress.finish(self.job);
    }
}

/// A low-discrepancy sequence in -½ to ½: any run of indices covers that range evenly.
#[inline(always)]
pub(super) fn low_discrepancy(index: usize) -> f64 {
    /// 2³² divided by the golden ratio.
    const GOLDEN: u32 = 0x9e37_79b9;
    f64::from((index as u32).wrapping_mul(GOLDEN) as i32) / (1_u64 << 32) as f64
}
