//! The main loop, a decomposition method: choose some variables, solve their subproblem with the
//! others fixed, and update the gradient.

use super::error_bound::ErrorBound;
use super::progress::Progress;
use super::stopping::Stopping;
use super::variables::{GradientRange, Variables, gap};
use super::working_set::{violators, working_set};
use super::{active_set, pairwise};
use crate::Result;
use crate::data::numbers;
use crate::kernel::{Gram, Move};
use crate::routes::{Route, Thresholds};
use crate::simd::Real;

/// Shrinking starts once the KKT violators are at most this fraction of the variables.
const SHRINK_FRACTION: f64 = 1.0 / 3.0;
/// A subproblem is solved until its gap is this fraction of the whole problem's.
const REDUCTION: f64 = 0.1;
/// The same for a small problem. It is solved whole, and pauses only to see if it can shrink.
const SMALL_REDUCTION: f64 = 0.02;
/// SMO has stalled if it uses all the steps of a round, and this fraction of the gap remains.
const STALLED: f64 = 0.5;

/// What solves a subproblem.
#[derive(Clone, Copy, PartialEq)]
pub enum Subsolver {
    /// The main loop itself, run recursively on a shrunk problem.
    Nested,
    /// [`pairwise::over_relaxed`], with this limit on its steps.
    OverRelaxed(u64),
    /// [`pairwise::like_libsvm`], with this limit on its steps.
    Libsvm(u64),
    ActiveSet,
}

/// The state of the loop for the kernel matrix `gram`.
pub struct Decomposition<'g, 'a, T> {
    pub gram: &'g mut Gram<'a, T>,
    pub variables: Variables,
    pub steps: u64,
    pub progress: Progress,
    pub error_bound: ErrorBound,
    /// Whether steps or time have run out. It stays set even if time is freed by another problem.
    pub was_stopped: bool,
    shrinking: bool,
    thresholds: Thresholds,
    /// How many variables moved in the last round. About as many will move in the next.
    moved: usize,
    /// The variables that moved in the last round and ended free.
    last_free: Vec<u32>,
}

impl<'g, 'a, T: Real> Decomposition<'g, 'a, T> {
    pub fn new(gram: &'g mut Gram<'a, T>, variables: Variables, shrinking: bool) -> Self {
        Self {
            steps: 0,
            progress: Progress::default(),
            error_bound: ErrorBound::new(gram, false),
            was_stopped: false,
            shrinking,
            thresholds: gram.context.job.thresholds(),
            moved: 0,
            last_free: Vec::new(),
            gram,
            variables,
        }
    }

    /// Runs rounds until the gap is below the tolerance, or steps or time run out.
    pub fn run(&mut self, stopping: Stopping) -> Result<()> {
        let job = self.gram.context.job;
        // The gap before the last round, if that round used all the SMO steps that it was given.
        let mut gap_before = f64::INFINITY;
        loop {
            job.check()?;
            let ranges = self.variables.ranges();
            let gap = gap(&ranges);
            if gap < stopping.tolerance || self.must_stop(stopping) {
                return Ok(());
            }
            self.progress.update(gap, stopping.tolerance, job);

            let (members, subsolver) = self.choose(&ranges, gap > STALLED * gap_before)?;
            let tolerance = stopping.tolerance.max(gap * self.reduction(members.len(), subsolver));
            let steps =
                self.solve_subproblem(&members, subsolver, Stopping { tolerance, ..stopping })?;
            if self.moved == 0 {
                // The steps have become smaller than the rounding of the variables.
                return Ok(());
            }
            gap_before =
                if subsolver == Subsolver::OverRelaxed(steps) { gap } else { f64::INFINITY };
        }
    }

    pub fn must_stop(&mut self, stopping: Stopping) -> bool {
        self.was_stopped |= stopping.is_due(self.steps, self.gram.context.job);
        self.was_stopped
    }

    /// The variables to solve next, and what solves them.
    fn choose(&mut self, ranges: &[GradientRange], stalled: bool) -> Result<(Vec<u32>, Subsolver)> {
        let Self { gram, variables, last_free, thresholds, .. } = self;
        let count = variables.len();
        if self.shrinking && count > thresholds.tiny {
            let most = (SHRINK_FRACTION * count as f64) as usize;
            if let Some(members) = violators(variables, ranges, most) {
                return Ok((members, Subsolver::Nested));
            }
        }
        let members = if count <= thresholds.small {
            numbers(count)
        } else {
            gram.context.job.record(Route::WorkingSet);
            working_set(variables, ranges, last_free, thresholds.working_set, |v| {
                gram.distances(v % gram.size() as u32)
            })?
        };
        let steps = smo_budget(variables, &members).min(thresholds.round_steps) as u64;
        Ok((members, if stalled { Subsolver::ActiveSet } else { Subsolver::OverRelaxed(steps) }))
    }

    /// The fraction of the gap to which a subproblem of `size` variables is solved.
    fn reduction(&self, size: usize, subsolver: Subsolver) -> f64 {
        let count = self.variables.len();
        let usual = if count <= self.thresholds.small { SMALL_REDUCTION } else { REDUCTION };
        match subsolver {
            // A smaller subproblem is solved further, because its steps cost little beside the
            // update of all the other gradients.
            Subsolver::Nested => usual.min((size as f64 / count as f64).powi(2)),
            Subsolver::OverRelaxed(_) => usual,
            Subsolver::Libsvm(_) | Subsolver::ActiveSet => 0.0,
        }
    }

    /// Optimises `members` until their own gap is below the tolerance. Returns the steps taken.
    pub fn solve_subproblem(
        &mut self,
        members: &[u32],
        subsolver: Subsolver,
        mut stopping: Stopping,
    ) -> Result<u64> {
        let (variables, count) = (self.variables.subset(members), self.variables.len());
        stopping.max_steps -= self.steps;
        let (values, steps) = if members.len() == count && count == self.gram.size() {
            // The problem's own cache keeps its rows from round to round.
            subsolver.solve(self.gram, variables, stopping, None)?
        } else {
            let gram = &mut self.gram.subset(self.rows_of(members));
            let moving = (count > self.thresholds.small && self.moved > 0).then_some(self.moved);
            subsolver.solve(gram, variables, stopping, moving)?
        };
        self.steps += steps;
        self.assign(members, &values)?;
        Ok(steps)
    }

    /// Gives `members` new values and brings the gradient up to date.
    pub fn assign(&mut self, members: &[u32], values: &[f64]) -> Result<()> {
        let (variables, size) = (&mut self.variables, self.gram.size());
        let mut moves = Vec::new();
        self.last_free.clear();
        for (v, &value) in members.iter().map(|&v| v as usize).zip(values) {
            let delta = value - std::mem::replace(&mut variables.value[v], value);
            if delta != 0.0 {
                let may_move_again = variables.is_free(v);
                moves.push(Move { row: (v % size) as u32, delta, may_move_again });
                self.last_free.extend(may_move_again.then_some(v as u32));
            }
        }
        self.moved = moves.len();
        if variables.len() > size {
            merge_by_row(&mut moves);
        }
        let change = self.error_bound.gradient_change(self.gram, moves)?;
        for gradient in variables.gradient.chunks_exact_mut(size) {
            gradient.iter_mut().zip(&change).for_each(|(gradient, change)| *gradient += change);
        }
        Ok(())
    }

    pub fn rows_of(&self, members: &[u32]) -> Vec<u32> {
        members.iter().map(|&v| v % self.gram.size() as u32).collect()
    }
}

impl Subsolver {
    /// The new values of `variables`, one for each row of `gram`, and the steps taken. `moving`
    /// estimates how many of them will move.
    fn solve<T: Real>(
        self,
        gram: &mut Gram<T>,
        variables: Variables,
        mut stopping: Stopping,
        moving: Option<usize>,
    ) -> Result<(Vec<f64>, u64)> {
        if let Self::OverRelaxed(most) | Self::Libsvm(most) = self {
            stopping.max_steps = stopping.max_steps.min(most);
            let free = (0..variables.len() as u32).filter(|&v| variables.is_free(v as usize));
            gram.prefetch(&free.collect::<Vec<_>>(), moving)?;
        }
        match self {
            Self::Nested => {
                gram.context.job.record(Route::Shrinking);
                let mut nested = Decomposition::new(gram, variables, true);
                nested.run(stopping)?;
                Ok((nested.variables.value, nested.steps))
            }
            Self::OverRelaxed(_) => pairwise::over_relaxed(gram, &variables, stopping),
            Self::Libsvm(_) => pairwise::like_libsvm(gram, &variables, stopping),
            Self::ActiveSet => active_set::solve(gram, &variables, stopping),
        }
    }
}

/// How many steps SMO gets on `members`. They take about as long as the active-set method would,
/// whose time grows with the square of the number of free variables.
fn smo_budget(variables: &Variables, members: &[u32]) -> usize {
    /// A well-conditioned subproblem takes a few steps for each variable.
    const PER_VARIABLE: usize = 16;
    const PER_SQUARE: usize = 4;
    let free = members.iter().filter(|&&v| variables.is_free(v as usize)).count();
    PER_VARIABLE * members.len() + PER_SQUARE * free * free
}

/// Adds up the moves of the two variables of each regression row.
fn merge_by_row(moves: &mut Vec<Move>) {
    moves.sort_by_key(|step| step.row);
    moves.dedup_by(|second, first| {
        let same = second.row == first.row;
        if same {
            first.delta += second.delta;
            first.may_move_again |= second.may_move_again;
        }
        same
    });
    moves.retain(|step| step.delta != 0.0);
}
