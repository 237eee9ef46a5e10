//! The state of a programme, and what the optimality conditions say about it.

use std::ops::Range;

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
pub struct Window {
    /// The lowest gradient of a variable that can rise.
    pub low: f64,
    /// The highest gradient of a variable that can fall.
    pub high: f64,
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

    /// For each variable in `range`: its gradient if it can rise, else infinity, and its
    /// gradient if it can fall, else minus infinity.
    #[inline(always)]
    pub(super) fn slopes(&self, range: Range<usize>) -> impl Iterator<Item = Window> {
        let boxes = self.lower[range.clone()].iter().zip(&self.upper[range.clone()]);
        let states = self.value[range.clone()].iter().zip(&self.gradient[range]);
        states.zip(boxes).map(|((value, &gradient), (lower, upper))| Window {
            low: if value < upper { gradient } else { f64::INFINITY },
            high: if value > lower { gradient } else { f64::NEG_INFINITY },
        })
    }

    pub(super) fn windows(&self) -> Vec<Window> {
        self.groups().map(|group| self.window(group)).collect()
    }

    pub(super) fn window(&self, group: Range<usize>) -> Window {
        // Integers, unlike reals, may be reduced in any order, which lets the loop vectorise.
        let (mut low, mut high) = (ordered(f64::INFINITY), ordered(f64::NEG_INFINITY));
        vectorized!(_ => for slope in self.slopes(group) {
            low = low.min(ordered(slope.low));
            high = high.max(ordered(slope.high));
        });
        Window { low: unordered(low), high: unordered(high) }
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

/// An integer that orders as `value` does.
#[inline(always)]
fn ordered(value: f64) -> i64 {
    flip_negatives(value.to_bits() as i64)
}

fn unordered(key: i64) -> f64 {
    f64::from_bits(flip_negatives(key) as u64)
}

#[inline(always)]
fn flip_negatives(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}
