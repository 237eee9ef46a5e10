//! Runs the main loop from a feasible point, and verifies the final KKT gap in float64.

use super::decomposition::{Decomposition, Subsolver};
use super::error_bound::ErrorBound;
use super::progress::Progress;
use super::solution::DualSolution;
use super::stopping::Stopping;
use super::variables::{Variables, gap};
use crate::data::numbers;
use crate::kernel::Gram;
use crate::routes::Route;
use crate::simd::Real;
use crate::{Error, Result};

/// The solver aims at this fraction of the tolerance, to leave room for rounding errors.
const AIM: f64 = 0.95;

#[derive(Clone, Copy)]
pub struct Method {
    /// How many of LIBSVM's own steps come first. If they converge, the model matches LIBSVM's to
    /// many digits.
    pub libsvm_steps: u64,
    pub shrinking: bool,
}

pub struct Solver<'g, 'a, T> {
    state: Decomposition<'g, 'a, T>,
    method: Method,
    /// The linear term `p`.
    linear: Vec<f64>,
    /// A bound on each gradient's error, apart from what `state.error_bound` still holds.
    errors: Vec<f64>,
    libsvm_steps_taken: u64,
}

impl<'g, 'a, T: Real> Solver<'g, 'a, T> {
    /// `start` is a feasible point whose `gradient` holds just the linear term.
    pub fn new(gram: &'g mut Gram<'a, T>, mut start: Variables, method: Method) -> Result<Self> {
        let (count, linear) = (start.len(), start.gradient.clone());
        let values = std::mem::replace(&mut start.value, vec![0.0; count]);
        let mut state = Decomposition::new(gram, start, method.shrinking);
        state.progress = Progress::begin(state.gram.context.problem_work, state.gram.context.job);
        state.error_bound = ErrorBound::new(state.gram, true);
        state.assign(&numbers(count), &values)?;
        Ok(Self { state, method, linear, errors: vec![0.0; count], libsvm_steps_taken: 0 })
    }

    /// Moves on to the programme `next`, whose bounds and sums are `ratio` times this one's. It
    /// starts from the best multiple of the present solution, which needs no kernel values.
    pub fn warm_start(&mut self, mut next: Variables, ratio: f64) {
        let Self { state, linear, errors, .. } = self;
        let old = &state.variables;
        state.gram.context.job.record(Route::WarmStart);
        let is_bounded = |v: usize| old.value[v] != 0.0 && !old.is_free(v);
        let scale = if next.value.iter().any(|&value| value != 0.0) {
            ratio // Only this multiple has the right sums.
        } else if (0..old.len()).any(is_bounded) {
            let terms = old.value.iter().zip(&old.gradient).zip(&*linear);
            let (slope, curvature) =
                terms.fold((0.0, 0.0), |(s, c), ((b, g), p)| (s - b * p, c + b * (g - p)));
            if curvature > 0.0 { (slope / curvature).clamp(1.0, ratio) } else { ratio }
        } else {
            1.0
        };
        for (v, p) in linear.iter().enumerate() {
            // A variable that grows with its bound must land exactly on it, despite rounding.
            let factor = if scale == ratio && is_bounded(v) { f64::INFINITY } else { scale };
            next.value[v] = (old.value[v] * factor).clamp(next.lower[v], next.upper[v]);
            next.gradient[v] = (old.gradient[v] - p) * scale + p;
            // Scaling also magnifies the rounding error of the stored gradient.
            errors[v] = (errors[v] + f64::EPSILON * old.gradient[v].abs().max(p.abs())) * scale;
        }
        (state.variables, state.steps, self.libsvm_steps_taken) = (next, 0, 0);
        state.progress = Progress::begin(state.gram.context.problem_work, state.gram.context.job);
    }

    /// Brings the KKT gap below the tolerance if it can. A later call goes on from there, and its
    /// `max_steps` include the steps of this one.
    ///
    /// The tolerance holds for the exact kernel. If float32 values cannot reach it, the result is
    /// [`Error::TooCoarse`].
    pub fn solve(&mut self, stopping: Stopping) -> Result<DualSolution> {
        let (tolerance, job) = (stopping.tolerance, self.state.gram.context.job);
        let mut aim = stopping;
        self.state.was_stopped = false;
        if !self.follow_libsvm(stopping)? {
            aim.tolerance *= AIM;
            self.state.run(aim)?;
            // If the error bound is small, a few more steps cost less than exact gradients.
            let allowance = 2.0 * self.update_errors() / AIM;
            if allowance < tolerance / 2.0 {
                aim.tolerance = aim.tolerance.min(tolerance - allowance);
            }
        }
        let (mut gap, corrections) = (f64::INFINITY, job.thresholds().corrections);
        for correction in 1..=corrections {
            self.state.run(aim)?;
            gap = self.certify(tolerance)?;
            if gap < tolerance || self.state.must_stop(stopping) {
                break;
            } else if correction == corrections && T::ROUNDING > 0.0 {
                return Err(Error::TooCoarse);
            }
            aim.tolerance *= AIM;
        }
        self.state.progress.finish(job);
        Ok(DualSolution { gap, ..self.solution() })
    }

    pub fn took_only_libsvm_steps(&self) -> bool {
        self.libsvm_steps_taken == self.state.steps
    }

    /// Returns whether LIBSVM's steps were enough to reach the tolerance.
    fn follow_libsvm(&mut self, stopping: Stopping) -> Result<bool> {
        let (state, most) = (&mut self.state, self.method.libsvm_steps);
        if most == 0 || state.must_stop(stopping) {
            return Ok(false);
        }
        let all = numbers(state.variables.len());
        self.libsvm_steps_taken +=
            state.solve_subproblem(&all, Subsolver::Libsvm(most), stopping)?;
        Ok(gap(&state.variables.ranges()) < stopping.tolerance)
    }

    /// Adds the errors of the latest steps to `errors`, and returns the largest.
    fn update_errors(&mut self) -> f64 {
        let latest = self.state.error_bound.take(self.state.gram);
        self.errors.iter_mut().zip(latest.iter().cycle()).for_each(|(error, new)| *error += new);
        self.errors.iter().copied().fold(0.0, f64::max)
    }

    /// Recomputes in float64 the gradients whose errors could matter, until it is certain whether
    /// the gap is below `tolerance`. Returns an upper bound on the gap.
    fn certify(&mut self, tolerance: f64) -> Result<f64> {
        self.update_errors();
        loop {
            let (bound, uncertain) = self.state.variables.gap_bound(&self.errors);
            let (gram, job) = (&self.state.gram, self.state.gram.context.job);
            let is_late = self.state.was_stopped && job.is_out_of_time();
            if bound < tolerance || uncertain.is_empty() || is_late {
                return Ok(bound);
            }
            job.record(Route::ExactGradients);
            // The two variables of a regression row share one product.
            let mut rows = self.state.rows_of(&uncertain);
            rows.sort_unstable();
            rows.dedup();
            let products = gram.exact_products(&rows, &self.solution().coefficients)?;
            for (row, product) in rows.into_iter().zip(products) {
                for v in (row as usize..self.errors.len()).step_by(gram.size()) {
                    self.state.variables.gradient[v] = product + self.linear[v];
                    self.errors[v] = 0.0;
                }
            }
        }
    }

    fn solution(&self) -> DualSolution {
        let Decomposition { variables, gram, steps, .. } = &self.state;
        DualSolution::new(variables, &self.linear, gram.size(), *steps)
    }
}
