//! Which variables to work on next.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::variables::{Variables, Window};
use crate::Result;
use crate::simd::vectors::for_each_bit;
use crate::simd::{MOST_LANES, load, vectorized};

/// The share of a working set that goes to the worst violators, wherever they are.
const WORST_SHARE: usize = 8;
/// The most that goes to the variables that the last set settled.
const SETTLED_SHARE: usize = 5;
/// A neighbour may fall this far short of violating, as a fraction of the gap.
const NEAR_MISS: f64 = 0.05;

/// The variables that are part of some violating pair, in ascending order; `None` if there are
/// more than `most`.
pub fn violators(variables: &Variables, windows: &[Window], most: usize) -> Option<Vec<u32>> {
    let mut masks = Vec::with_capacity(variables.len() / 2);
    for (group, window) in variables.groups().zip(windows) {
        vectorized!(simd => variables.scan(simd, group, #[inline(always)] |first, own| {
            let mask = own.low.simd_lt(window.high) | own.high.simd_gt(window.low);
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
/// Neighbours pull on each other hardest, so a set of scattered violators is undone by the next
/// set. Taking a neighbourhood at a time needs up to three times fewer moves. `distances` gives
/// each row's distance from a variable's.
///
/// If the last set `settled` only a few variables, they stay. They violate nothing now, but two
/// sets without them could undo each other for ever.
pub fn working_set(
    variables: &Variables,
    windows: &[Window],
    settled: &[u32],
    size: usize,
    distances: impl FnOnce(u32) -> Result<Vec<f64>>,
) -> Result<Vec<u32>> {
    let mut set =
        Set { variables, taken: vec![false; variables.len()], members: Vec::with_capacity(size) };
    for (group, window) in variables.groups().zip(windows) {
        for key in [Key::Rising(window.high), Key::Falling(window.low)] {
            set.take(group.clone(), key, size / WORST_SHARE / (2 * windows.len()));
        }
    }
    let urgency = |&v: &u32| {
        let window = windows[usize::from(variables.split.is_some_and(|split| v as usize >= split))];
        (variables.gradient[v as usize] - window.middle()).abs()
    };
    let worst = set.members.iter().copied().max_by(|a, b| urgency(a).total_cmp(&urgency(b)));
    if settled.len() <= size / SETTLED_SHARE {
        settled.iter().for_each(|&v| set.add(v));
    }
    if let Some(worst) = worst {
        let mut distances = distances(worst)?;
        if distances.len() < variables.len() {
            distances.extend_from_within(..);
        }
        distances.extend([0.0; MOST_LANES]);
        let count = (size - set.members.len()) / windows.len();
        for (group, window) in variables.groups().zip(windows) {
            let (middle, slack) =
                (window.middle(), NEAR_MISS * (window.high - window.low).max(0.0));
            let within = Window { low: middle + slack, high: middle - slack };
            set.take(group, Key::Near(&distances, within), count);
        }
    }
    set.members.sort_unstable();
    Ok(set.members)
}

/// An order on variables, in which some have no place.
#[derive(Clone, Copy)]
enum Key<'a> {
    /// Lowest gradient first, among those that can rise and lie below this one.
    Rising(f64),
    /// Highest gradient first, among those that can fall and lie above this one.
    Falling(f64),
    /// Nearest first, among those that can rise from below `low` or fall from above `high`.
    Near(&'a [f64], Window),
}

struct Set<'a> {
    variables: &'a Variables,
    taken: Vec<bool>,
    members: Vec<u32>,
}

impl Set<'_> {
    /// Adds the first `count` variables in the order of `key` that are not yet taken.
    fn take(&mut self, group: Range<usize>, key: Key, count: usize) {
        let mut best: Vec<(f64, u32)> = Vec::with_capacity(2 * count + MOST_LANES);
        let prune = |best: &mut Vec<(f64, u32)>| {
            let first_out = best.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0)).1.0;
            best.truncate(count);
            first_out
        };
        // The ceiling drops as candidates gather, so most vectors cost one comparison.
        let mut ceiling = f64::INFINITY;
        vectorized!(simd => self.variables.scan(simd, group, #[inline(always)] |first, own| {
            let (keys, placed) = key.of(simd, first, own);
            for_each_bit((placed & keys.simd_lt(ceiling)).to_bitmask(), |lane| {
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
    /// The keys of a vector of variables, and which of them have a place.
    #[inline(always)]
    fn of<S: Simd>(self, simd: S, first: usize, own: Window<S::f64s>) -> (S::f64s, S::mask64s) {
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
