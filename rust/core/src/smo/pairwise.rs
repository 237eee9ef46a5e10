//! Sequential minimal optimisation, for problems small enough that a step may visit every
//! variable.
//!
//! Pairs are chosen by the second-order rule of Fan, Chen and Lin, "Working Set Selection Using
//! Second Order Information for Training Support Vector Machines", JMLR 6 (2005).

use std::ops::Range;

use fearless_simd::Simd;

use super::time_limit::TimeLimit;
use super::variables::Variables;
use crate::Result;
use crate::data::{Buffer, take};
use crate::kernel::Gram;
use crate::simd::scans::{Group, LEAST_CURVATURE, Violation};
use crate::simd::{MOST_LANES, Real, vectorized};

/// Rows computed together when one is missing. Each pass over the points serves them all.
const BATCH: usize = 12;
/// Steps between two looks at the clock.
const STEPS_PER_CHECK: u64 = 128;

/// How far a step may go past the minimum along its pair, as a fraction of the way there.
const OVERSHOOT: f64 = 0.8;

/// Closes the gap of `variables`, one for each row of `gram`, to `tolerance`, or takes `limit`
/// steps. Returns their new values and the number of steps.
///
/// The longer it takes, the narrower the valley that the steps zigzag through, and the more they
/// overshoot. As in successive over-relaxation, that saves up to half of them.
pub fn relaxed<T: Real>(
    gram: &mut Gram<T>,
    variables: &Variables,
    tolerance: f64,
    limit: u64,
    time: &TimeLimit,
) -> Result<(Vec<f64>, u64)> {
    solve::<T, T>(gram, variables, tolerance, limit, time, OVERSHOOT)
}

/// Like [`relaxed`], with exact steps and a gradient in double precision.
pub fn faithful<T: Real>(
    gram: &mut Gram<T>,
    variables: &Variables,
    tolerance: f64,
    limit: u64,
    time: &TimeLimit,
) -> Result<(Vec<f64>, u64)> {
    solve::<T, f64>(gram, variables, tolerance, limit, time, 0.0)
}

fn solve<T: Real, U: Real>(
    gram: &mut Gram<T>,
    variables: &Variables,
    tolerance: f64,
    limit: u64,
    time: &TimeLimit,
    overshoot: f64,
) -> Result<(Vec<f64>, u64)> {
    let mut scratch = Buffer::<U>::zeroed(Group::<U>::ARRAYS * (variables.len() + 3 * MOST_LANES))?;
    let mut state = State { overshoot, ..State::new(gram, variables, &mut scratch) };
    while state.steps < limit && !time.is_up(state.steps) {
        let pause = limit.min(state.steps + STEPS_PER_CHECK);
        match vectorized!(simd => state.run(simd, gram, tolerance, pause)) {
            Some(mut wanted) => {
                vectorized!(simd => state.add_likely_rows(simd, &mut wanted));
                let loaded = gram.load(&wanted)?;
                wanted[..loaded].iter().for_each(|&v| state.mark_loaded(v as usize));
            }
            None if state.steps < pause => break,
            None => {}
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
            // Only differences matter, and single precision needs its digits for them.
            let centre =
                if U::ROUNDING > 0.0 { variables.window(members.clone()).middle() } else { 0.0 };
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

    /// Takes steps until it is done, or until it needs rows that `gram` does not hold.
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
    fn exchange(&mut self, g: usize, i: usize, j: usize, between: f64) -> [f64; 2] {
        let (group, value) = (&mut self.groups[g], &mut self.value);
        let Variables { lower, upper, .. } = self.variables;
        let (slope, curvature) = group.parabola(i, j, between);
        let lateness = self.steps as f64 / (self.steps as f64 + value.len() as f64);
        let unbounded = (1.0 + self.overshoot * lateness) * slope
            / if curvature > 0.0 { curvature } else { LEAST_CURVATURE };
        let (headroom, legroom) = (upper[i] - value[i], value[j] - lower[j]);
        let step = unbounded.min(headroom).min(legroom);
        // A variable left a rounding error short of its bound would pass for a free one.
        let reach = step + 4.0 * f64::EPSILON * step.max(value[i].abs()).max(value[j].abs());
        let (old, sum) = ([value[i], value[j]], value[i] + value[j]);
        (value[i], value[j]) = match (headroom <= reach, legroom <= reach) {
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

    /// Fills `wanted` up to a batch with the absent rows that violate most. A wrong guess wastes
    /// time but changes no step.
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
