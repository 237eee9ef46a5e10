//! From a feasible point to a solution whose gap is certified in double precision.

use super::descent::{Descent, Method, STEPS_PER_ROUND, TINY};
use super::drift::Drift;
use super::progress::Progress;
use super::time_limit::TimeLimit;
use super::variables::{Variables, gap};
use crate::data::numbers;
use crate::kernel::Gram;
use crate::simd::Real;
use crate::{Error, Result};

/// A tiny problem takes LIBSVM's own steps to the end. A call's only problem can afford them for
/// up to this many variables, and for as many steps as LIBSVM takes before it first shrinks.
const FAITHFUL_ALONE: (usize, u64) = (4096, 1000);
/// Large problems aim a little below the tolerance, to leave room for rounding.
const AIM: f64 = 0.95;
/// If this many exact gradients each reopen the gap, rounding exceeds the tolerance.
const MOST_CORRECTIONS: usize = 10;

#[derive(Clone, Copy)]
pub struct Stopping {
    pub tolerance: f64,
    /// The limit on all the steps that the problem has taken.
    pub max_steps: u64,
    pub shrinking: bool,
    /// Whether this is the only problem of its call.
    pub alone: bool,
}

/// A programme being solved.
pub struct Solver<'g, 'a, T> {
    descent: Descent<'g, 'a, T>,
    /// The linear term `p`.
    linear: Vec<f64>,
    /// How far each gradient may be off, as of the last audit.
    doubt: Vec<f64>,
    /// How many of the steps were LIBSVM's own.
    libsvm_steps: u64,
}

impl<'g, 'a, T: Real> Solver<'g, 'a, T> {
    /// `start` is a feasible point whose `gradient` holds just the linear term.
    pub fn new(
        gram: &'g mut Gram<'a, T>,
        mut start: Variables,
        time: &'g TimeLimit,
    ) -> Result<Self> {
        let count = start.len();
        time.begin(gram.context.problem_work);
        let linear = start.gradient.clone();
        let values = std::mem::replace(&mut start.value, vec![0.0; count]);
        let mut descent = Descent::new(gram, start, 0, time);
        descent.progress = Progress::new(descent.gram.context.problem_work);
        descent.drift = Drift::new(descent.gram, true);
        descent.assign(&numbers(count), &values)?;
        Ok(Self { descent, linear, doubt: vec![0.0; count], libsvm_steps: 0 })
    }

    /// Moves on to the programme `wider`, whose box and sums are `ratio` times this one's,
    /// starting from the best multiple of this solution. That costs no kernel value.
    pub fn widen(&mut self, wider: Variables, ratio: f64) {
        let Self { descent, linear, doubt, .. } = self;
        let old = &descent.variables;
        let is_bounded = |v: usize| old.value[v] != 0.0 && !old.is_free(v);
        let scale = if wider.value.iter().any(|&value| value != 0.0) {
            ratio // The sums leave no choice.
        } else if (0..old.len()).any(is_bounded) {
            let terms = old.value.iter().zip(&old.gradient).zip(&*linear);
            let (slope, curvature) =
                terms.fold((0.0, 0.0), |(s, c), ((b, g), p)| (s - b * p, c + b * (g - p)));
            if curvature > 0.0 { (slope / curvature).clamp(1.0, ratio) } else { ratio }
        } else {
            1.0
        };
        let mut new = wider;
        for (v, p) in linear.iter().enumerate() {
            // Rounding must not free a variable that keeps pace with its bound.
            let value =
                old.value[v] * if scale == ratio && is_bounded(v) { f64::INFINITY } else { scale };
            new.value[v] = value.clamp(new.lower[v], new.upper[v]);
            new.gradient[v] = (old.gradient[v] - p) * scale + p;
            // Scaling magnifies the gradient's own rounding too.
            doubt[v] = (doubt[v] + f64::EPSILON * old.gradient[v].abs().max(p.abs())) * scale;
        }
        (descent.variables, descent.steps, descent.timed_out) = (new, 0, false);
        descent.time.begin(descent.gram.context.problem_work);
        self.libsvm_steps = 0;
        descent.progress = Progress::new(descent.gram.context.problem_work);
    }

    /// Closes the gap to the tolerance if it can, and returns the gap that remains.
    ///
    /// The tolerance holds for the true kernel: wherever the rounding of stored values could
    /// hide a violation, the gradient is computed afresh.
    pub fn solve(&mut self, stopping: Stopping) -> Result<f64> {
        let Stopping { tolerance, max_steps, shrinking, alone } = stopping;
        (self.descent.shrinking, self.descent.limit) = (shrinking, max_steps);
        let mut aim = tolerance;
        if !self.follow_libsvm(tolerance, alone)? {
            aim *= AIM;
            self.descent.run(aim)?;
            // A few more steps cost less than settling a small doubt.
            let allowance = 2.0 * self.accrue_doubt() / AIM;
            if allowance < tolerance / 2.0 {
                aim = aim.min(tolerance - allowance);
            }
        }
        let mut remaining = f64::INFINITY;
        for correction in 1..=MOST_CORRECTIONS {
            self.descent.run(aim)?;
            remaining = self.certify(tolerance)?;
            if remaining < tolerance || self.descent.must_stop() {
                break;
            } else if correction == MOST_CORRECTIONS && T::ROUNDING > 0.0 {
                return Err(Error::TooCoarse);
            }
            aim *= AIM;
        }
        self.descent.progress.finish(self.descent.gram.context.job);
        Ok(remaining)
    }

    /// Takes LIBSVM's steps as far as that is cheap, so that small problems agree with it to many
    /// digits. Returns whether they closed the gap.
    fn follow_libsvm(&mut self, tolerance: f64, alone: bool) -> Result<bool> {
        let (descent, (most, steps)) = (&mut self.descent, FAITHFUL_ALONE);
        let count = descent.variables.len();
        if count > if alone { most } else { TINY } || descent.must_stop() {
            return Ok(false);
        }
        let method = Method::Faithful(if count <= TINY { STEPS_PER_ROUND } else { steps });
        let all = numbers(count);
        let (values, steps) = descent.solve_part(&all, method, tolerance)?;
        self.libsvm_steps += steps;
        descent.assign(&all, &values)?;
        Ok(gap(&descent.variables.windows()) < tolerance)
    }

    /// Adds the rounding of the latest steps to the doubt, and returns the largest.
    fn accrue_doubt(&mut self) -> f64 {
        let errors = self.descent.drift.take(self.descent.gram);
        self.doubt.iter_mut().zip(errors.iter().cycle()).for_each(|(doubt, error)| *doubt += error);
        self.doubt.iter().copied().fold(0.0, f64::max)
    }

    /// Computes afresh the gradients whose rounding could matter, until the gap is sure to be
    /// on one side of `tolerance`. Returns the gap, or a bound on it that is below `tolerance`.
    fn certify(&mut self, tolerance: f64) -> Result<f64> {
        self.accrue_doubt();
        loop {
            let (bound, doubtful) = self.variables().audit(&self.doubt);
            let gram = &self.descent.gram;
            if bound < tolerance || doubtful.is_empty() || self.descent.timed_out {
                return Ok(bound);
            }
            // Variables that share a row share its product.
            let mut rows = self.descent.rows_of(&doubtful);
            rows.sort_unstable();
            rows.dedup();
            let (products, size) = (gram.exact_products(&rows, &self.coefficients())?, gram.size());
            for (row, product) in rows.into_iter().zip(products) {
                for v in (row as usize..self.doubt.len()).step_by(size) {
                    self.descent.variables.gradient[v] = product + self.linear[v];
                    self.doubt[v] = 0.0;
                }
            }
        }
    }

    pub fn variables(&self) -> &Variables {
        &self.descent.variables
    }

    pub fn steps(&self) -> u64 {
        self.descent.steps
    }

    pub fn took_only_libsvm_steps(&self) -> bool {
        self.libsvm_steps == self.descent.steps
    }

    /// The sum of each row's variables.
    pub fn coefficients(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.descent.gram.size()];
        for values in self.variables().value.chunks_exact(sums.len()) {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        sums
    }

    /// `Kb`, for every row.
    pub fn products(&self) -> Vec<f64> {
        let terms =
            self.variables().gradient.iter().zip(&self.linear).take(self.descent.gram.size());
        terms.map(|(gradient, linear)| gradient - linear).collect()
    }

    pub fn objective(&self) -> f64 {
        let terms = self.variables().value.iter().zip(&self.variables().gradient).zip(&self.linear);
        terms.map(|((value, gradient), linear)| value * (gradient + linear)).sum::<f64>() / 2.0
    }
}
