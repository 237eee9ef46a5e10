//! The variables of a programme, and their KKT conditions.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::simd::vectorized;

/// Variable `v` belongs to row `v % n` of an `n` by `n` kernel matrix, so that the two
/// variables of a regression row share their kernel values.
#[derive(Clone, Default)]
pub struct Variables {
    pub value: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub gradient: Vec<f64>,
    /// Where the second group starts, if there are two.
    pub split: Option<usize>,
}

/// The gradients of a group's most violating pair. Its KKT gap is `high - low`.
#[derive(Clone, Copy)]
pub struct GradientRange<T = f64> {
    /// The lowest gradient of a variable that can rise.
    pub low: T,
    /// The highest gradient of a variable that can fall.
    pub high: T,
}

impl GradientRange {
    /// The midpoint, or the one end that is finite.
    pub(super) fn middle(self) -> f64 {
        match (self.low.is_finite(), self.high.is_finite()) {
            (true, true) => self.low.midpoint(self.high),
            (true, false) => self.low,
            (false, true) => self.high,
            (false, false) => 0.0,
        }
    }
}

impl Variables {
    pub fn len(&self) -> usize {
        self.value.len()
    }

    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let first = 0..self.split.unwrap_or(self.len());
        std::iter::once(first).chain(self.split.map(|split| split..self.len()))
    }

    pub fn is_free(&self, v: usize) -> bool {
        self.lower[v] < self.value[v] && self.value[v] < self.upper[v]
    }

    /// Some of the variables, given in ascending order, as a programme of their own.
    pub(super) fn subset(&self, members: &[u32]) -> Self {
        let pick = |all: &[f64]| members.iter().map(|&v| all[v as usize]).collect();
        Self {
            value: pick(&self.value),
            lower: pick(&self.lower),
            upper: pick(&self.upper),
            gradient: pick(&self.gradient),
            split: self.split.map(|split| members.partition_point(|&v| (v as usize) < split)),
        }
    }

    /// Calls `visit` for each SIMD vector of `members`, with the index of its first variable and
    /// each lane's [`GradientRange`]. An end is infinite if the variable cannot move that way.
    #[inline(always)]
    pub(super) fn scan<S: Simd>(
        &self,
        simd: S,
        members: Range<usize>,
        mut visit: impl FnMut(usize, GradientRange<S::f64s>),
    ) {
        let lanes = S::f64s::LEN;
        let arrays = [&self.value, &self.lower, &self.upper, &self.gradient]
            .map(|all| &all[members.clone()]);
        let len = arrays[0].len();
        for first in (0..len.div_ceil(lanes)).map(|step| step * lanes) {
            let mut loaded = [S::f64s::splat(simd, 0.0); 4];
            for (vector, array) in loaded.iter_mut().zip(arrays) {
                *vector = match array.get(first..first + lanes) {
                    Some(whole) => S::f64s::from_slice(simd, whole),
                    // The padding has both bounds at zero, so it cannot move.
                    None => S::f64s::from_fn(simd, |lane| {
                        array.get(first + lane).copied().unwrap_or(0.0)
                    }),
                };
            }
            let [value, lower, upper, gradient] = loaded;
            let low = value.simd_lt(upper).select(gradient, S::f64s::splat(simd, f64::INFINITY));
            let high =
                value.simd_gt(lower).select(gradient, S::f64s::splat(simd, f64::NEG_INFINITY));
            visit(members.start + first, GradientRange { low, high });
        }
    }

    pub(super) fn ranges(&self) -> Vec<GradientRange> {
        self.groups().map(|group| self.range(group)).collect()
    }

    pub fn range(&self, group: Range<usize>) -> GradientRange {
        vectorized!(simd => self.range_with(simd, group))
    }

    #[inline(always)]
    fn range_with<S: Simd>(&self, simd: S, group: Range<usize>) -> GradientRange {
        let mut low = S::f64s::splat(simd, f64::INFINITY);
        let mut high = -low;
        self.scan(
            simd,
            group,
            #[inline(always)]
            |_, own| (low, high) = (low.min(own.low), high.max(own.high)),
        );
        GradientRange { low: low.reduce_min(), high: high.reduce_max() }
    }

    /// Given a bound on each gradient's error, returns a bound on the gap. Also lists the variables
    /// whose errors leave it uncertain whether they violate.
    pub(super) fn gap_bound(&self, errors: &[f64]) -> (f64, Vec<u32>) {
        /// Exact gradients move the range a little. Listing near misses too saves a second pass.
        const MARGIN: f64 = 1.1;
        let (mut bound, mut uncertain) = (0.0_f64, Vec::new());
        for (group, range) in self.groups().zip(self.ranges()) {
            let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
            let (floor, ceiling) = (range.low.min(range.middle()), range.high.max(range.middle()));
            for v in group {
                let (gradient, error) = (self.gradient[v], errors[v]);
                let (rises, falls) = (self.value[v] < self.upper[v], self.value[v] > self.lower[v]);
                low = if rises { low.min(gradient - error) } else { low };
                high = if falls { high.max(gradient + error) } else { high };
                let may_violate = (rises && gradient - MARGIN * error < ceiling)
                    || (falls && gradient + MARGIN * error > floor);
                if may_violate && error > 0.0 {
                    uncertain.push(v as u32);
                }
            }
            bound = bound.max(high - low);
        }
        (bound, uncertain)
    }

    /// The Lagrange multiplier of each group's sum, which is the gradient of its free variables.
    /// Without free variables it is not unique, and the middle of its range is taken.
    pub(super) fn multipliers(&self) -> Vec<f64> {
        let multiplier = |group: Range<usize>| {
            let free = group.clone().filter(|&v| self.is_free(v));
            let (count, sum) = free.fold((0, 0.0), |(n, sum), v| (n + 1, sum + self.gradient[v]));
            if count == 0 { self.range(group).middle() } else { sum / f64::from(count) }
        };
        self.groups().map(multiplier).collect()
    }
}

/// The KKT gap of all groups together.
pub(super) fn gap(ranges: &[GradientRange]) -> f64 {
    ranges.iter().map(|range| range.high - range.low).fold(0.0, f64::max)
}
