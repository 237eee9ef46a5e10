//! The main loop: choose a part, solve it, update the gradient.

use super::drift::Drift;
use super::progress::Progress;
use super::selection::{violators, working_set};
use super::time_limit::TimeLimit;
use super::variables::{Variables, Window, gap};
use super::{conjugate, pairwise};
use crate::Result;
use crate::data::numbers;
use crate::kernel::{Gram, Move};
use crate::simd::Real;

/// Up to this many variables, a step of SMO costs less than any way of avoiding it.
pub const TINY: usize = 320;
/// Up to this many variables, a step can afford to visit them all.
const SMALL: usize = 2048;
/// The variables that a larger problem solves together.
const WORKING_SET: usize = 1024;
/// A problem shrinks once no more than this fraction of its variables is in violation.
const SHRINK_FRACTION: f64 = 1.0 / 3.0;
/// A part is solved until its gap is this fraction of the whole problem's.
const REDUCTION: f64 = 0.1;
/// A small problem is all in view, so it pauses only to see whether it can shrink.
const SMALL_REDUCTION: f64 = 0.02;
/// Pairs have stalled if all the steps of a round leave more than this fraction of the gap.
const HEADWAY: f64 = 0.5;
/// The most steps in a round, and so between checks for an interruption.
pub const STEPS_PER_ROUND: u64 = 100_000;

/// How a part is solved.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// By this same loop.
    Descent,
    /// By at most so many over-relaxed steps of SMO, with a gradient as precise as the kernel.
    Pairs(u64),
    /// By at most so many of LIBSVM's own steps, but for ties that rounding breaks differently.
    Faithful(u64),
    ActiveSet,
}

/// Variables on their way to the optimum for the matrix `gram`.
pub struct Descent<'g, 'a, T> {
    pub gram: &'g mut Gram<'a, T>,
    pub variables: Variables,
    pub steps: u64,
    pub shrinking: bool,
    pub progress: Progress,
    pub drift: Drift,
    pub limit: u64,
    pub time: &'g TimeLimit,
    /// Once the time is up it stays so, even if another problem then releases more.
    pub timed_out: bool,
    /// The rows that moved in the last round, which foretells the next.
    moved: usize,
    /// The variables that moved in the last round and ended between their bounds.
    settled: Vec<u32>,
}

impl<'g, 'a, T: Real> Descent<'g, 'a, T> {
    /// A descent of at most `limit` steps, which reports no progress.
    pub fn new(
        gram: &'g mut Gram<'a, T>,
        variables: Variables,
        limit: u64,
        time: &'g TimeLimit,
    ) -> Self {
        Self {
            time,
            timed_out: false,
            steps: 0,
            shrinking: true,
            progress: Progress::new(0.0),
            limit,
            moved: 0,
            settled: Vec::new(),
            drift: Drift::new(gram, false),
            gram,
            variables,
        }
    }

    /// Runs rounds until the gap is below `tolerance`, or steps or time run out.
    pub fn run(&mut self, tolerance: f64) -> Result<()> {
        let job = self.gram.context.job;
        // The gap before the last round, if that took all the steps of pairs that a round may.
        let mut exhausted = f64::INFINITY;
        loop {
            job.check()?;
            let windows = self.variables.windows();
            let gap = gap(&windows);
            if gap < tolerance || self.must_stop() {
                return Ok(());
            }
            self.progress.note(gap / tolerance, job);

            let stalled = gap > HEADWAY * exhausted;
            let (members, method) = self.choose(&windows, stalled)?;
            let aim = tolerance.max(gap * self.reduction(members.len(), method));
            let (values, steps) = self.solve_part(&members, method, aim)?;
            self.assign(&members, &values)?;
            if self.moved == 0 {
                // The steps have become too small for the variables to register.
                return Ok(());
            }
            exhausted = if method == Method::Pairs(steps) { gap } else { f64::INFINITY };
        }
    }

    pub fn must_stop(&mut self) -> bool {
        self.timed_out |= self.time.is_up(self.steps);
        self.steps >= self.limit || self.timed_out
    }

    /// The variables to solve next, and how.
    fn choose(&mut self, windows: &[Window], stalled: bool) -> Result<(Vec<u32>, Method)> {
        let Self { gram, variables, settled, .. } = self;
        let count = variables.len();
        if self.shrinking && count > TINY {
            let most = (SHRINK_FRACTION * count as f64) as usize;
            if let Some(members) = violators(variables, windows, most) {
                return Ok((members, Method::Descent));
            }
        }
        let members = if count <= SMALL {
            numbers(count)
        } else {
            working_set(variables, windows, settled, WORKING_SET, |v| {
                gram.distances(v % gram.size() as u32)
            })?
        };
        let method =
            if stalled { Method::ActiveSet } else { Method::Pairs(patience(variables, &members)) };
        Ok((members, method))
    }

    /// The fraction of the gap to which a part of `size` variables is solved.
    fn reduction(&self, size: usize, method: Method) -> f64 {
        let count = self.variables.len();
        let usual = if count <= SMALL { SMALL_REDUCTION } else { REDUCTION };
        match method {
            // The smaller the part, the more the others' update costs beside solving it further.
            Method::Descent => usual.min((size as f64 / count as f64).powi(2)),
            Method::Pairs(_) => usual,
            Method::Faithful(_) | Method::ActiveSet => 0.0,
        }
    }

    /// The values of `members` once their own gap is below `tolerance`, and the steps to there.
    pub fn solve_part(
        &mut self,
        members: &[u32],
        method: Method,
        tolerance: f64,
    ) -> Result<(Vec<f64>, u64)> {
        let (variables, limit) = (self.variables.subset(members), self.limit - self.steps);
        let size = self.gram.size();
        let (values, steps) = if members.len() == self.variables.len() && members.len() == size {
            // The problem's own cache keeps its rows from round to round.
            solve(self.gram, variables, method, tolerance, limit, self.time, None)?
        } else {
            let gram = &mut self.gram.subset(self.rows_of(members));
            let moving = (self.variables.len() > SMALL && self.moved > 0).then_some(self.moved);
            solve(gram, variables, method, tolerance, limit, self.time, moving)?
        };
        self.steps += steps;
        Ok((values, steps))
    }

    /// Gives `members` new values and brings the gradient up to date.
    pub fn assign(&mut self, members: &[u32], values: &[f64]) -> Result<()> {
        let (variables, size) = (&mut self.variables, self.gram.size());
        let mut moves = Vec::new();
        self.settled.clear();
        for (v, &value) in members.iter().map(|&v| v as usize).zip(values) {
            let delta = value - std::mem::replace(&mut variables.value[v], value);
            if delta != 0.0 {
                let returns = variables.is_free(v);
                moves.push(Move { row: (v % size) as u32, delta, returns });
                self.settled.extend(returns.then_some(v as u32));
            }
        }
        self.moved = moves.len();
        if variables.len() > size {
            merge_twins(&mut moves);
        }
        let change = self.drift.change(self.gram, moves)?;
        for gradient in variables.gradient.chunks_exact_mut(size) {
            gradient.iter_mut().zip(&change).for_each(|(gradient, change)| *gradient += change);
        }
        Ok(())
    }

    pub fn rows_of(&self, members: &[u32]) -> Vec<u32> {
        members.iter().map(|&v| v % self.gram.size() as u32).collect()
    }
}

/// Solves a part, which has a variable for each row of `gram`. About `moving` of them will move.
fn solve<T: Real>(
    gram: &mut Gram<T>,
    variables: Variables,
    method: Method,
    tolerance: f64,
    limit: u64,
    time: &TimeLimit,
    moving: Option<usize>,
) -> Result<(Vec<f64>, u64)> {
    if matches!(method, Method::Pairs(_) | Method::Faithful(_)) {
        let free = (0..variables.len() as u32).filter(|&v| variables.is_free(v as usize));
        gram.prefetch(&free.collect::<Vec<_>>(), moving)?;
    }
    match method {
        Method::Descent => {
            let mut part = Descent::new(gram, variables, limit, time);
            part.run(tolerance)?;
            Ok((part.variables.value, part.steps))
        }
        Method::Pairs(most) => {
            pairwise::relaxed(gram, &variables, tolerance, limit.min(most), time)
        }
        Method::Faithful(most) => {
            pairwise::faithful(gram, &variables, tolerance, limit.min(most), time)
        }
        Method::ActiveSet => conjugate::solve(gram, &variables, tolerance, limit, time),
    }
}

/// The steps that pairs get on `members`: about the time of the active-set method, which grows
/// with the square of the free variables.
fn patience(variables: &Variables, members: &[u32]) -> u64 {
    /// A part that pairs suit takes a few steps for each variable.
    const PER_VARIABLE: usize = 16;
    const PER_SQUARE: usize = 4;
    let free = members.iter().filter(|&&v| variables.is_free(v as usize)).count();
    STEPS_PER_ROUND.min((PER_VARIABLE * members.len() + PER_SQUARE * free * free) as u64)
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
