//! Sequential minimal optimisation (SMO), for problems small enough that a step may visit every
//! variable.
//!
//! Pairs are chosen by the second-order rule of Fan, Chen and Lin, "Working Set Selection Using
//! Second Order Information for Training Support Vector Machines", JMLR 6 (2005).

use std::ops::Range;

use fearless_simd::Simd;

use super::stopping::Stopping;
use super::variables::Variables;
use crate::Result;
use crate::data::{Buffer, take};
use crate::kernel::Gram;
use crate::routes::Route;
use crate::simd::scans::{Group, LEAST_CURVATURE, Violation};
use crate::simd::{MOST_LANES, Real, vectorized};

/// When a kernel row is missing, this many are computed, because one pass serves them all.
const BATCH: usize = 12;
/// The steps between two checks of the time limit.
const STEPS_PER_CHECK: u64 = 128;
/// How far a step may go past the minimum along its pair, as a fraction of the way there.
const OVERSHOOT: f64 = 0.8;

/// Optimises `variables`, one for each row of `gram`. Returns their new values and the number of
/// steps. The gradient is kept in `T`.
///
/// A long run means that the steps zigzag through a narrow valley, so later steps overshoot more.
/// As in successive over-relaxation, that saves up to half of them.
pub fn over_relaxed<T: Real>(
    gram: &mut Gram<T>,
    variables: &Variables,
    stopping: Stopping,
) -> Result<(Vec<f64>, u64)> {
    gram.context.job.record(Route::OverRelaxedSteps);
    solve::<T, T>(gram, variables, stopping, OVERSHOOT)
}

/// Like [`over_relaxed`], but with LIBSVM's steps: no overshoot, and a float64 gradient. Only ties
/// can be broken differently.
pub fn like_libsvm<T: Real>(
    gram: &mut Gram<T>,
    variables: &Variables,
    stopping: Stopping,
) -> Result<(Vec<f64>, u64)> {
    gram.context.job.record(Route::LibsvmSteps);
    solve::<T, f64>(gram, variables, stopping, 0.0)
}

fn solve<T: Real, U: Real>(
    gram: &mut Gram<T>,
    variables: &Variables,
    stopping: Stopping,
    overshoot: f64,
) -> Result<(Vec<f64>, u64)> {
    let mut scratch = Buffer::<U>::zeroed(Group::<U>::ARRAYS * (variables.len() + 3 * MOST_LANES))?;
    let mut state = State { overshoot, ..State::new(gram, variables, &mut scratch) };
    while !stopping.is_due(state.steps, gram.context.job) {
        let pause = stopping.max_steps.min(state.steps + STEPS_PER_CHECK);
        if let Some(mut wanted) =
            vectorized!(simd => state.run(simd, gram, stopping.tolerance, pause))
        {
            vectorized!(simd => state.add_likely_rows(simd, &mut wanted));
            let loaded = gram.load(&wanted)?;
            wanted[..loaded].iter().for_each(|&v| state.mark_loaded(v as usize));
        } else if state.steps < pause {
            break;
        }
    }
    Ok((state.value, state.steps))
}

struct State<'a, U> {
    variables: &'a Variables,
    value: Vec<f64>,
    groups: Vec<Group<'a, U>>,
    /// The variables of each group.
    members: Vec<Range<usize>>,
    violations: [Violation; 2],
    steps: u64,
    overshoot: f64,
}

impl<'a, U: Real> State<'a, U> {
    fn new<T: Real>(
        gram: &mut Gram<T>,
        variables: &'a Variables,
        mut scratch: &'a mut [U],
    ) -> Self {
        let members: Vec<_> = variables.groups().filter(|group| !group.is_empty()).collect();
        let groups = members.iter().map(|members| {
            let first = members.start / MOST_LANES * MOST_LANES;
            let len = members.end.next_multiple_of(MOST_LANES) - first;
            let mut group = Group::barred(first, take(&mut scratch, Group::<U>::ARRAYS * len));
            // Only differences of gradients matter. Centring them keeps their digits in float32.
            let centre =
                if U::ROUNDING > 0.0 { variables.range(members.clone()).middle() } else { 0.0 };
            for (v, diagonal) in members.clone().zip(&gram.diagonal()[members.clone()]) {
                group.gradient[v - first] = U::round(variables.gradient[v] - centre);
                group.diagonal[v - first] = U::round((*diagonal).into());
            }
            for v in members.clone() {
                group.set_barriers(
                    v,
                    variables.value[v] < variables.upper[v],
                    variables.value[v] > variables.lower[v],
                );
                group.set_loaded(v, gram.row(v).is_some());
            }
            group
        });
        let groups: Vec<_> = groups.collect();
        let mut state = Self {
            variables,
            value: variables.value.clone(),
            groups,
            members,
            violations: Default::default(),
            steps: 0,
            overshoot: 0.0,
        };
        let zeros = vec![T::round(0.0); variables.len().next_multiple_of(MOST_LANES)];
        vectorized!(simd => state.update(simd, [0.0; 2], &zeros, &zeros));
        state
    }

    /// Takes steps up to `limit` or `tolerance`. If it needs rows that `gram` does not hold, it
    /// stops and returns them.
    #[inline(always)]
    fn run<S: Simd, T: Real>(
        &mut self,
        simd: S,
        gram: &Gram<T>,
        tolerance: f64,
        limit: u64,
    ) -> Option<Vec<u32>> {
        while self.steps < limit && self.violations.iter().any(|worst| worst.gap >= tolerance) {
            let (mut pair, mut best_gain) = (None, 0.0);
            for (g, worst) in
                self.violations.iter().enumerate().filter(|(_, worst)| worst.gap > 0.0)
            {
                let Some(row) = gram.row(worst.riser) else { return Some(self.risers().collect()) };
                let (faller, gain) = self.groups[g].partner(simd, worst.riser, row);
                if gain > 0.0 && gain >= best_gain {
                    (pair, best_gain) = (Some((g, worst.riser, row, faller)), gain);
                }
            }
            let (g, i, up, j) = pair?;
            let Some(down) = gram.row(j) else {
                return Some(self.risers().chain([j as u32]).collect());
            };
            let changes = self.exchange(g, i, j, up[j].into());
            self.update(simd, changes, up, down);
            self.steps += 1;
        }
        None
    }

    /// Raises `i` and lowers `j` of group `g` by the best amount, and returns their changes.
    #[inline(always)]
    fn exchange(&mut self, g: usize, i: usize, j: usize, k_ij: f64) -> [f64; 2] {
        let (group, value) = (&mut self.groups[g], &mut self.value);
        let Variables { lower, upper, .. } = self.variables;
        let (slope, curvature) = group.parabola(i, j, k_ij);
        let ramp = self.steps as f64 / (self.steps as f64 + value.len() as f64);
        let unbounded = (1.0 + self.overshoot * ramp) * slope
            / if curvature > 0.0 { curvature } else { LEAST_CURVATURE };
        let (room_up, room_down) = (upper[i] - value[i], value[j] - lower[j]);
        let step = unbounded.min(room_up).min(room_down);
        // A variable left a rounding error short of its bound would count as free.
        let reach = step + 4.0 * f64::EPSILON * step.max(value[i].abs()).max(value[j].abs());
        let (old, sum) = ([value[i], value[j]], value[i] + value[j]);
        (value[i], value[j]) = match (room_up <= reach, room_down <= reach) {
            (true, true) => (upper[i], lower[j]),
            (true, false) => (upper[i], sum - upper[i]),
            (false, true) => (sum - lower[j], lower[j]),
            (false, false) => (value[i] + step, value[j] - step),
        };
        for v in [i, j] {
            group.set_barriers(v, value[v] < upper[v], value[v] > lower[v]);
        }
        [value[i] - old[0], value[j] - old[1]]
    }

    #[inline(always)]
    fn update<S: Simd, T: Real>(&mut self, simd: S, changes: [f64; 2], up: &[T], down: &[T]) {
        for (group, worst) in self.groups.iter_mut().zip(&mut self.violations) {
            *worst = group.update(simd, changes, up, down);
        }
    }

    fn risers(&self) -> impl Iterator<Item = u32> {
        self.violations.iter().filter(|worst| worst.gap > 0.0).map(|worst| worst.riser as u32)
    }

    /// Fills `wanted` up to a batch with the worst violators whose rows are not cached. A wrong
    /// guess wastes time but changes no step.
    #[inline(always)]
    fn add_likely_rows<S: Simd>(&self, simd: S, wanted: &mut Vec<u32>) {
        let mut likely = Vec::with_capacity(4 * MOST_LANES);
        for (group, worst) in self.groups.iter().zip(&self.violations) {
            group.absent_violators(simd, worst, &mut likely);
        }
        likely.retain(|row| !wanted.contains(&row.1));
        likely.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        wanted.extend(likely.iter().take(BATCH - wanted.len()).map(|row| row.1));
    }

    fn mark_loaded(&mut self, v: usize) {
        let g = usize::from(!self.members[0].contains(&v));
        self.groups[g].set_loaded(v, true);
    }
}
