//! The state of a programme, and what the optimality conditions say about it.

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

/// The range of gradients within which a group's violations lie.
#[derive(Clone, Copy)]
pub struct Window<T = f64> {
    /// The lowest gradient of a variable that can rise.
    pub low: T,
    /// The highest gradient of a variable that can fall.
    pub high: T,
}

impl Window {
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

    /// Calls `visit` for each vector of variables in `range`, with the first one's number.
    #[inline(always)]
    pub(super) fn scan<S: Simd>(
        &self,
        simd: S,
        range: Range<usize>,
        mut visit: impl FnMut(usize, Window<S::f64s>),
    ) {
        let lanes = S::f64s::LEN;
        let arrays =
            [&self.value, &self.lower, &self.upper, &self.gradient].map(|all| &all[range.clone()]);
        let len = arrays[0].len();
        for first in (0..len.div_ceil(lanes)).map(|step| step * lanes) {
            let mut loaded = [S::f64s::splat(simd, 0.0); 4];
            for (vector, array) in loaded.iter_mut().zip(arrays) {
                *vector = match array.get(first..first + lanes) {
                    Some(whole) => S::f64s::from_slice(simd, whole),
                    // Zeros make variables that cannot move.
                    None => S::f64s::from_fn(simd, |lane| {
                        array.get(first + lane).copied().unwrap_or(0.0)
                    }),
                };
            }
            let [value, lower, upper, gradient] = loaded;
            let low = value.simd_lt(upper).select(gradient, S::f64s::splat(simd, f64::INFINITY));
            let high =
                value.simd_gt(lower).select(gradient, S::f64s::splat(simd, f64::NEG_INFINITY));
            visit(range.start + first, Window { low, high });
        }
    }

    pub(super) fn windows(&self) -> Vec<Window> {
        self.groups().map(|group| self.window(group)).collect()
    }

    pub(super) fn window(&self, group: Range<usize>) -> Window {
        vectorized!(simd => self.window_with(simd, group))
    }

    #[inline(always)]
    fn window_with<S: Simd>(&self, simd: S, group: Range<usize>) -> Window {
        let mut low = S::f64s::splat(simd, f64::INFINITY);
        let mut high = -low;
        self.scan(
            simd,
            group,
            #[inline(always)]
            |_, own| (low, high) = (low.min(own.low), high.max(own.high)),
        );
        Window { low: low.reduce_min(), high: high.reduce_max() }
    }

    /// Given how far each gradient may be off: a bound on the gap, and the variables whose
    /// doubt leaves open whether they violate.
    pub(super) fn audit(&self, doubt: &[f64]) -> (f64, Vec<u32>) {
        /// Corrections move the window a little; this saves a second pass for those it then reaches.
        const MARGIN: f64 = 1.1;
        let (mut bound, mut doubtful) = (0.0_f64, Vec::new());
        for (group, window) in self.groups().zip(self.windows()) {
            let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
            let (floor, ceiling) =
                (window.low.min(window.middle()), window.high.max(window.middle()));
            for v in group {
                let (gradient, doubt) = (self.gradient[v], doubt[v]);
                let (rises, falls) = (self.value[v] < self.upper[v], self.value[v] > self.lower[v]);
                low = if rises { low.min(gradient - doubt) } else { low };
                high = if falls { high.max(gradient + doubt) } else { high };
                let unsure = (rises && gradient - MARGIN * doubt < ceiling)
                    || (falls && gradient + MARGIN * doubt > floor);
                if unsure && doubt > 0.0 {
                    doubtful.push(v as u32);
                }
            }
            bound = bound.max(high - low);
        }
        (bound, doubtful)
    }

    /// For each group, the gradient that its free variables have at the optimum: the
    /// multiplier of its sum. Without free variables, the middle of the values that would do.
    pub fn multipliers(&self) -> Vec<f64> {
        let multiplier = |group: Range<usize>| {
            let free = group.clone().filter(|&v| self.is_free(v));
            let (count, sum) = free.fold((0, 0.0), |(n, sum), v| (n + 1, sum + self.gradient[v]));
            if count == 0 { self.window(group).middle() } else { sum / f64::from(count) }
        };
        self.groups().map(multiplier).collect()
    }
}

pub(super) fn gap(windows: &[Window]) -> f64 {
    windows.iter().map(|window| window.high - window.low).fold(0.0, f64::max)
}
