//! Which variables to work on next.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::variables::{GradientRange, Variables};
use crate::Result;
use crate::simd::vectors::for_each_bit;
use crate::simd::{MOST_LANES, load, vectorized};

/// The worst violators fill 1/8 of a working set, however far apart their rows are.
const WORST_SHARE: usize = 8;
/// The variables that the last working set left free may fill at most 1/5 of the next.
const LAST_FREE_SHARE: usize = 5;
/// A neighbour that is within this fraction of the gap of violating is also taken.
const NEAR_MISS: f64 = 0.05;

/// The variables that are part of some violating pair, in ascending order; `None` if there are
/// more than `most`.
pub fn violators(variables: &Variables, ranges: &[GradientRange], most: usize) -> Option<Vec<u32>> {
    let mut masks = Vec::with_capacity(variables.len() / 2);
    for (group, range) in variables.groups().zip(ranges) {
        vectorized!(simd => variables.scan(simd, group, #[inline(always)] |first, own| {
            let mask = own.low.simd_lt(range.high) | own.high.simd_gt(range.low);
            masks.push((first as u32, mask.to_bitmask() as u32));
        }));
    }
    let count = masks.iter().map(|mask| mask.1.count_ones() as usize).sum();
    (count <= most).then(|| {
        let mut found = Vec::with_capacity(count);
        for (first, bits) in masks {
            for_each_bit(bits.into(), |bit| found.push(first + bit as u32));
        }
        found
    })
}

/// About `size` variables to solve together, in ascending order: the worst violators, and the
/// violators nearest to the very worst.
///
/// Neighbouring rows interact most strongly, so later rounds would undo much of the progress on a
/// scattered set. Solving one neighbourhood at a time needs up to three times fewer moves.
/// `distances(v)` gives each row's distance from the row of variable `v`.
///
/// `last_free` are the variables that the last set left free. If they are few, they stay in the set
/// even though they do not violate. Otherwise two working sets could undo each other for ever.
pub fn working_set(
    variables: &Variables,
    ranges: &[GradientRange],
    last_free: &[u32],
    size: usize,
    distances: impl FnOnce(u32) -> Result<Vec<f64>>,
) -> Result<Vec<u32>> {
    let mut set = WorkingSetBuilder {
        variables,
        taken: vec![false; variables.len()],
        members: Vec::with_capacity(size),
    };
    for (group, range) in variables.groups().zip(ranges) {
        for key in [Key::Rising(range.high), Key::Falling(range.low)] {
            set.take(group.clone(), key, size / WORST_SHARE / (2 * ranges.len()));
        }
    }
    let violation = |&v: &u32| {
        let range = ranges[usize::from(variables.split.is_some_and(|split| v as usize >= split))];
        (variables.gradient[v as usize] - range.middle()).abs()
    };
    let worst = set.members.iter().copied().max_by(|a, b| violation(a).total_cmp(&violation(b)));
    if last_free.len() <= size / LAST_FREE_SHARE {
        last_free.iter().for_each(|&v| set.add(v));
    }
    if let Some(worst) = worst {
        let mut distances = distances(worst)?;
        if distances.len() < variables.len() {
            distances.extend_from_within(..);
        }
        distances.extend([0.0; MOST_LANES]);
        let count = (size - set.members.len()) / ranges.len();
        for (group, range) in variables.groups().zip(ranges) {
            let (middle, slack) = (range.middle(), NEAR_MISS * (range.high - range.low).max(0.0));
            let within = GradientRange { low: middle + slack, high: middle - slack };
            set.take(group, Key::Near(&distances, within), count);
        }
    }
    set.members.sort_unstable();
    Ok(set.members)
}

/// Which variables are candidates for a working set, and in what order.
#[derive(Clone, Copy)]
enum Key<'a> {
    /// Lowest gradient first, among those that can rise and lie below this one.
    Rising(f64),
    /// Highest gradient first, among those that can fall and lie above this one.
    Falling(f64),
    /// Nearest first, among those that can rise from below `low` or fall from above `high`.
    Near(&'a [f64], GradientRange),
}

struct WorkingSetBuilder<'a> {
    variables: &'a Variables,
    taken: Vec<bool>,
    members: Vec<u32>,
}

impl WorkingSetBuilder<'_> {
    /// Adds the first `count` variables in the order of `key` that are not yet taken.
    fn take(&mut self, group: Range<usize>, key: Key, count: usize) {
        let mut best: Vec<(f64, u32)> = Vec::with_capacity(2 * count + MOST_LANES);
        let prune = |best: &mut Vec<(f64, u32)>| {
            let first_out = best.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0)).1.0;
            best.truncate(count);
            first_out
        };
        // Only a key below the ceiling can still be among the best. Most vectors have none.
        let mut ceiling = f64::INFINITY;
        vectorized!(simd => self.variables.scan(simd, group, #[inline(always)] |first, own| {
            let (keys, eligible) = key.of(simd, first, own);
            for_each_bit((eligible & keys.simd_lt(ceiling)).to_bitmask(), |lane| {
                if !self.taken[first + lane] {
                    best.push((keys[lane], (first + lane) as u32));
                }
            });
            if best.len() > 2 * count {
                ceiling = prune(&mut best);
            }
        }));
        if best.len() > count {
            prune(&mut best);
        }
        best.into_iter().for_each(|(_, v)| self.add(v));
    }

    fn add(&mut self, v: u32) {
        if !std::mem::replace(&mut self.taken[v as usize], true) {
            self.members.push(v);
        }
    }
}

impl Key<'_> {
    /// The keys of a vector of variables, and which of them are candidates.
    #[inline(always)]
    fn of<S: Simd>(
        self,
        simd: S,
        first: usize,
        own: GradientRange<S::f64s>,
    ) -> (S::f64s, S::mask64s) {
        match self {
            Self::Rising(limit) => (own.low, own.low.simd_lt(limit)),
            Self::Falling(limit) => (-own.high, own.high.simd_gt(limit)),
            Self::Near(distances, within) => (
                load::<S, f64>(simd, &distances[first..]),
                own.low.simd_lt(within.low) | own.high.simd_gt(within.high),
            ),
        }
    }
}
