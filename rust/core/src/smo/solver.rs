//! The outer loop: pick a part, solve it, update the gradient.

use super::progress::Progress;
use super::selection::{violators, working_set};
use super::variables::{Variables, Window, gap};
use super::{conjugate, pairwise};
use crate::Result;
use crate::data::numbers;
use crate::kernel::{Gram, Move};
use crate::simd::Real;

/// Up to this many variables are solved straight to the tolerance with a double precision
/// gradient. That takes LIBSVM's own steps, except where rounding breaks a tie differently.
const FAITHFUL: usize = 320;
/// A call's only problem can afford that for more variables, for the steps that LIBSVM takes
/// before it first shrinks.
const FAITHFUL_ALONE: (usize, u64) = (4096, 1000);
/// Up to this many variables, a step can afford to visit them all.
const SMALL: usize = 2048;
/// The variables that a larger problem solves together.
const WORKING_SET: usize = 1024;
/// A problem shrinks once no more than this fraction of its variables is in violation.
const SHRINK_FRACTION: f64 = 1.0 / 3.0;
/// A part is solved until its gap is this fraction of the whole problem's.
const PROGRESS: f64 = 0.1;
/// A small problem is all in view, so it pauses only to see whether it can shrink.
const SMALL_PROGRESS: f64 = 0.02;
/// Large problems aim a little below the tolerance, to leave room for rounding.
const AIM: f64 = 0.95;
/// Steps between checks for an interruption.
const STEPS_PER_ROUND: u64 = 100_000;
/// If this many exact gradients each reopen the gap, rounding exceeds the tolerance.
const MOST_CORRECTIONS: usize = 10;

#[derive(Clone, Copy)]
pub struct Stopping {
    pub tolerance: f64,
    pub shrinking: bool,
    /// Whether this is the only problem of its call.
    pub alone: bool,
}

/// A programme being solved on the matrix `gram`.
pub struct Solver<'g, 'a, T> {
    gram: &'g mut Gram<'a, T>,
    pub variables: Variables,
    pub iterations: u64,
    /// The linear term `p`. A shrunk problem needs only its gradient.
    linear: Vec<f64>,
    limit: u64,
    /// How far each gradient may be off, as of the last audit.
    doubt: Vec<f64>,
    /// For each row, the net change that entered the gradient through rounded kernel values.
    rounded: Vec<f64>,
    /// The total size of all changes, each of which added its own rounding to the gradient.
    travelled: f64,
    progress: Progress,
    /// Whether the last round of pairs used all its steps.
    stalled: bool,
}

impl<'g, 'a, T: Real> Solver<'g, 'a, T> {
    /// `start` is a feasible point whose `gradient` holds just the linear term.
    pub fn new(gram: &'g mut Gram<'a, T>, start: Variables, limit: Option<u64>) -> Result<Self> {
        // Far beyond what scaled data needs, yet a hopeless fit ends in seconds or minutes.
        let limit = limit.unwrap_or((1000 * start.len() as u64).max(10_000_000));
        let (linear, value) = (start.gradient.clone(), start.value.clone());
        let (doubt, progress) = (vec![0.0; value.len()], Progress::new(gram.engine.stake));
        let mut solver = Self { linear, doubt, progress, ..Self::resume(gram, start, limit) };
        solver.variables.value.fill(0.0);
        solver.assign(&numbers(value.len()), &value)?;
        Ok(solver)
    }

    fn resume(gram: &'g mut Gram<'a, T>, variables: Variables, limit: u64) -> Self {
        let rounded = vec![0.0; gram.size()];
        Self {
            gram,
            variables,
            iterations: 0,
            linear: Vec::new(),
            doubt: Vec::new(),
            limit,
            rounded,
            travelled: 0.0,
            progress: Progress::new(0.0),
            stalled: false,
        }
    }

    /// Moves on to the programme `wider`, whose box and sums are `ratio` times this one's,
    /// starting from the best multiple of this solution. That costs no kernel value.
    pub fn widen(&mut self, wider: Variables, ratio: f64) {
        let Self { variables: old, linear, .. } = self;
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
        }
        self.doubt.iter_mut().for_each(|doubt| *doubt *= scale);
        (self.variables, self.iterations) = (new, 0);
        self.progress = Progress::new(self.gram.engine.stake);
    }

    /// Closes the gap to the tolerance if it can, and returns the gap that remains.
    ///
    /// The tolerance holds for the true kernel: wherever the rounding of stored values could
    /// hide a violation, the gradient is computed afresh.
    pub fn solve(&mut self, stopping: Stopping) -> Result<f64> {
        let (count, (most, steps)) = (self.variables.len(), FAITHFUL_ALONE);
        let mut aim = Stopping { tolerance: AIM * stopping.tolerance, ..stopping };
        if (count <= FAITHFUL || (stopping.alone && count <= most)) && !self.must_stop() {
            let all = numbers(count);
            let steps = if count <= FAITHFUL { STEPS_PER_ROUND } else { steps };
            let values =
                self.solve_by(pairwise::solve::<T, f64>, &all, stopping.tolerance, steps)?;
            self.assign(&all, &values)?;
            if gap(&self.variables.windows()) < stopping.tolerance {
                aim = stopping;
            }
        }
        let mut remaining = f64::INFINITY;
        for _ in 0..MOST_CORRECTIONS {
            self.descend(aim)?;
            remaining = self.certify(stopping.tolerance)?;
            if remaining < stopping.tolerance || self.must_stop() {
                break;
            }
            aim.tolerance *= AIM;
        }
        self.progress.finish(self.gram.engine.job);
        Ok(remaining)
    }

    fn must_stop(&self) -> bool {
        self.iterations >= self.limit || self.gram.engine.job.is_out_of_time()
    }

    /// Computes afresh the gradients whose rounding could matter, until the gap is sure to be
    /// on one side of `tolerance`. Returns the gap, or a bound on it that is below `tolerance`.
    fn certify(&mut self, tolerance: f64) -> Result<f64> {
        let travelled =
            std::mem::take(&mut self.travelled) * f64::EPSILON * self.gram.engine.source.bound();
        let error = travelled + self.gram.error(self.rounded.iter_mut().map(std::mem::take));
        self.doubt.iter_mut().for_each(|doubt| *doubt += error);
        loop {
            let (bound, doubtful) = self.variables.audit(&self.doubt);
            if bound < tolerance || doubtful.is_empty() || self.gram.engine.job.is_out_of_time() {
                return Ok(bound);
            }
            let products =
                self.gram.exact_products(&self.rows_of(&doubtful), &self.coefficients())?;
            for (v, product) in doubtful.into_iter().map(|v| v as usize).zip(products) {
                (self.variables.gradient[v], self.doubt[v]) = (product + self.linear[v], 0.0);
            }
        }
    }

    /// Runs rounds until the gap is closed.
    fn descend(&mut self, stopping: Stopping) -> Result<()> {
        loop {
            self.gram.engine.job.check()?;
            let windows = self.variables.windows();
            let gap = gap(&windows);
            if gap < stopping.tolerance || self.must_stop() {
                return Ok(());
            }
            self.progress.note(gap / stopping.tolerance, self.gram.engine.job);
            let progress = if self.variables.len() <= SMALL { SMALL_PROGRESS } else { PROGRESS };
            let aim = Stopping { tolerance: stopping.tolerance.max(progress * gap), ..stopping };
            let (members, values) = if let Some(members) = self.shrunk(&windows, stopping) {
                let values = self.solve_by_descent(&members, aim)?;
                (members, values)
            } else {
                let members = self.working_set(&windows)?;
                let values = if self.stalled {
                    self.solve_by(conjugate::solve, &members, stopping.tolerance, u64::MAX)?
                } else {
                    self.solve_by(
                        pairwise::solve::<T, T>,
                        &members,
                        aim.tolerance,
                        STEPS_PER_ROUND,
                    )?
                };
                (members, values)
            };
            if !self.assign(&members, &values)? {
                // The steps have become too small for the variables to register.
                return Ok(());
            }
        }
    }

    /// The variables that can still move, if they are few enough to be a problem of their own.
    fn shrunk(&self, windows: &[Window], stopping: Stopping) -> Option<Vec<u32>> {
        let count = self.variables.len();
        let most = (SHRINK_FRACTION * count as f64) as usize;
        (stopping.shrinking && count > FAITHFUL)
            .then(|| violators(&self.variables, windows, most))?
    }

    fn working_set(&mut self, windows: &[Window]) -> Result<Vec<u32>> {
        let (count, gram) = (self.variables.len(), &mut *self.gram);
        if count <= SMALL {
            return Ok(numbers(count));
        }
        working_set(&self.variables, windows, WORKING_SET, |v| {
            gram.distances(v % gram.size() as u32)
        })
    }

    /// The values of `members` at the optimum of their own problem.
    fn solve_by_descent(&mut self, members: &[u32], stopping: Stopping) -> Result<Vec<f64>> {
        let mut gram = self.gram.subset(self.rows_of(members));
        let mut part =
            Solver::resume(&mut gram, self.variables.subset(members), self.limit - self.iterations);
        part.descend(stopping)?;
        self.iterations += part.iterations;
        Ok(part.variables.value)
    }

    /// The same by at most `limit` steps of the method `solve`.
    fn solve_by(
        &mut self,
        solve: impl FnOnce(&mut Gram<T>, &Variables, f64, u64) -> Result<(Vec<f64>, u64)>,
        members: &[u32],
        tolerance: f64,
        limit: u64,
    ) -> Result<Vec<f64>> {
        let limit = limit.min(self.limit - self.iterations);
        let (values, steps) =
            if members.len() == self.variables.len() && members.len() == self.gram.size() {
                solve(self.gram, &self.variables, tolerance, limit)?
            } else {
                let mut gram = self.gram.subset(self.rows_of(members));
                solve(&mut gram, &self.variables.subset(members), tolerance, limit)?
            };
        self.iterations += steps;
        self.stalled = steps == STEPS_PER_ROUND;
        Ok(values)
    }

    /// Gives `members` new values and brings the gradient up to date. Returns whether any moved.
    fn assign(&mut self, members: &[u32], values: &[f64]) -> Result<bool> {
        let (variables, size) = (&mut self.variables, self.gram.size());
        let mut moves = Vec::new();
        for (v, &value) in members.iter().map(|&v| v as usize).zip(values) {
            let delta = value - std::mem::replace(&mut variables.value[v], value);
            if delta != 0.0 {
                moves.push(Move { row: (v % size) as u32, delta, returns: variables.is_free(v) });
                self.travelled += delta.abs();
            }
        }
        let moved = !moves.is_empty();
        if variables.len() > size {
            merge_twins(&mut moves);
        }
        let mut change = vec![0.0; size];
        self.gram.add(&moves, &mut change, |step| self.rounded[step.row as usize] += step.delta)?;
        for gradient in variables.gradient.chunks_exact_mut(size) {
            gradient.iter_mut().zip(&change).for_each(|(gradient, change)| *gradient += change);
        }
        Ok(moved)
    }

    /// The sum of each row's variables.
    pub fn coefficients(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.gram.size()];
        for values in self.variables.value.chunks_exact(sums.len()) {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        sums
    }

    /// `Kb`, for every row.
    pub fn products(&self) -> Vec<f64> {
        let terms = self.variables.gradient.iter().zip(&self.linear).take(self.gram.size());
        terms.map(|(gradient, linear)| gradient - linear).collect()
    }

    pub fn objective(&self) -> f64 {
        let terms = self.variables.value.iter().zip(&self.variables.gradient).zip(&self.linear);
        terms.map(|((value, gradient), linear)| value * (gradient + linear)).sum::<f64>() / 2.0
    }

    fn rows_of(&self, members: &[u32]) -> Vec<u32> {
        members.iter().map(|&v| v % self.gram.size() as u32).collect()
    }
}

/// Joins the moves of variables that share a row.
fn merge_twins(moves: &mut Vec<Move>) {
    moves.sort_by_key(|step| step.row);
    moves.dedup_by(|twin, first| {
        let same = twin.row == first.row;
        if same {
            first.delta += twin.delta;
            first.returns |= twin.returns;
        }
        same
    });
    moves.retain(|step| step.delta != 0.0);
}
