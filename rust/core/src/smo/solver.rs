//! The outer loop: pick a part, solve it, update the gradient.

use super::tile::Tile;
use super::variables::{Variables, gap};
use crate::Result;
use crate::kernel::{Gram, Move};
use crate::simd::Real;

pub fn knob(name: &str, default: f64) -> f64 {
    static ALL: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?)))
            .collect()
    });
    ALL.iter().find(|k| k.0 == name).map_or(default, |k| k.1)
}

/// Up to this many variables are one tile, solved straight to the tolerance with a double
/// precision gradient. That takes the same steps as LIBSVM, and so gives the same digits.
const ONE_TILE: usize = 320;
/// A tile is solved until its gap is this fraction of the whole problem's.
const TILE_PROGRESS: f64 = 0.1;
/// The same for a shrunk problem.
const SHRUNK_PROGRESS: f64 = 0.1;
/// A problem shrinks once no more than this fraction of its variables is in violation.
const SHRINK_FRACTION: f64 = 1.0 / 3.0;
/// Large problems aim a little below the tolerance, to leave room for rounding.
const AIM: f64 = 0.95;
/// Steps on one tile between checks for an interruption.
const STEPS_PER_ROUND: u64 = 100_000;
/// If this many exact gradients each reopen the gap, rounding exceeds the tolerance.
const MOST_CORRECTIONS: usize = 10;

#[derive(Clone, Copy)]
pub struct Stopping {
    pub tolerance: f64,
    pub shrinking: bool,
}

/// A programme being solved on the matrix `gram`.
pub struct Solver<'g, 'a, T> {
    gram: &'g mut Gram<'a, T>,
    pub variables: Variables,
    pub iterations: u64,
    /// The linear term `p`. A shrunk problem needs only its gradient.
    linear: Vec<f64>,
    limit: u64,
    /// For each row, the net change that entered the gradient through rounded kernel values.
    rounded: Vec<f64>,
    /// The total size of all changes, each of which added its own rounding to the gradient.
    travelled: f64,
}

impl<'g, 'a, T: Real> Solver<'g, 'a, T> {
    /// `start` is a feasible point whose `gradient` holds just the linear term.
    pub fn new(gram: &'g mut Gram<'a, T>, start: Variables) -> Result<Self> {
        if start.len() <= ONE_TILE || gram.prefers_whole() {
            gram.keep_whole()?;
        }
        let limit = (1000 * start.len() as u64).max(10_000_000);
        let (linear, value) = (start.gradient.clone(), start.value.clone());
        let mut solver = Self { linear, ..Self::resume(gram, start, limit) };
        solver.variables.value.fill(0.0);
        solver.assign(&(0..value.len() as u32).collect::<Vec<_>>(), &value)?;
        Ok(solver)
    }

    fn resume(gram: &'g mut Gram<'a, T>, variables: Variables, limit: u64) -> Self {
        let rounded = vec![0.0; gram.size()];
        Self { gram, variables, iterations: 0, linear: Vec::new(), limit, rounded, travelled: 0.0 }
    }

    /// Closes the gap to the tolerance if it can, and returns the gap that remains.
    ///
    /// The tolerance holds for the true kernel: wherever the rounding of stored values could
    /// hide a violation, the gradient is computed afresh.
    pub fn solve(&mut self, stopping: Stopping) -> Result<f64> {
        let mut aim = stopping;
        if self.variables.len() > ONE_TILE {
            aim.tolerance *= AIM;
        }
        let mut remaining = f64::INFINITY;
        for _ in 0..MOST_CORRECTIONS {
            if self.variables.len() <= ONE_TILE {
                self.descend::<f64>(aim, 0.0)?;
            } else {
                self.descend::<T>(aim, knob("TP", TILE_PROGRESS))?;
            }
            let windows = self.variables.windows();
            let doubt = 2.0 * self.gradient_error();
            if gap(&windows) + doubt < stopping.tolerance {
                return Ok(gap(&windows));
            }
            self.correct(
                &self.variables.suspects(&windows, doubt, usize::MAX).unwrap_or_default(),
            )?;
            remaining = gap(&self.variables.windows());
            if remaining < stopping.tolerance || self.iterations >= self.limit {
                break;
            }
            aim.tolerance *= AIM;
        }
        Ok(remaining)
    }

    /// Runs rounds until the gap is closed. Each tile, held in `U`, is solved to `progress`
    /// times the gap.
    fn descend<U: Real>(&mut self, stopping: Stopping, progress: f64) -> Result<()> {
        let size = self.tile_size();
        let mut tile = Tile::<U>::new();
        let mut working_set = Vec::new();
        loop {
            self.gram.engine.job.check()?;
            let windows = self.variables.windows();
            let gap = gap(&windows);
            let steps_left = self.limit - self.iterations;
            if gap < stopping.tolerance || steps_left == 0 {
                return Ok(());
            }
            let tolerance = |progress: f64| stopping.tolerance.max(progress * gap);

            let count = self.variables.len();
            let shrunk = (stopping.shrinking && count > size && !self.gram.prefers_whole())
                .then(|| {
                    self.variables.suspects(
                        &windows,
                        0.0,
                        (knob("SF", SHRINK_FRACTION) * count as f64) as usize,
                    )
                })
                .flatten();
            let (members, part) = if let Some(members) =
                shrunk.filter(|members| members.len() > size)
            {
                let mut gram = self.gram.subset(&self.rows_of(&members))?;
                let mut inner =
                    Solver::resume(&mut gram, self.variables.subset(&members), steps_left);
                inner.descend::<U>(
                    Stopping { tolerance: tolerance(knob("SP", SHRUNK_PROGRESS)), ..stopping },
                    progress,
                )?;
                self.iterations += inner.iterations;
                (members, inner.variables)
            } else {
                working_set = if count <= size {
                    (0..count as u32).collect()
                } else {
                    self.variables.working_set(&windows, &working_set, size)
                };
                let mut members = working_set.clone();
                members.sort_unstable();
                let (rows, mut part) = (self.rows_of(&members), self.variables.subset(&members));
                let steps = steps_left.min(STEPS_PER_ROUND);
                self.iterations +=
                    tile.solve(self.gram, &rows, &mut part, tolerance(progress), steps)?;
                (members, part)
            };
            if !self.assign(&members, &part.value)? {
                // The steps have become too small for the variables to register.
                return Ok(());
            }
        }
    }

    /// The number of variables in a working set.
    fn tile_size(&self) -> usize {
        let count = self.variables.len();
        if count <= ONE_TILE {
            return count;
        }
        let q = knob("Q", 0.0);
        if q > 0.0 {
            return q as usize;
        }
        ((count as f64).sqrt() * knob("QS", 3.0)).clamp(64.0, knob("QM", 1024.0)) as usize / 32 * 32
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

    /// A bound on how far rounding has led any gradient astray.
    fn gradient_error(&self) -> f64 {
        let rounded: f64 = self.rounded.iter().map(|delta| delta.abs()).sum();
        self.gram.engine.source.bound() * (T::ROUNDING * rounded + f64::EPSILON * self.travelled)
    }

    /// Computes the gradients of `members` afresh.
    fn correct(&mut self, members: &[u32]) -> Result<()> {
        let products = self.gram.exact_products(&self.rows_of(members), &self.coefficients())?;
        for (v, product) in members.iter().map(|&v| v as usize).zip(products) {
            self.variables.gradient[v] = product + self.linear[v];
        }
        Ok(())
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
