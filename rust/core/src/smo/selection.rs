//! Which variables to work on next.

use std::ops::Range;

use super::variables::{Variables, Window};
use crate::simd::vectorized;
use crate::simd::vectors::for_each_bit;

impl Variables {
    /// The variables that are part of some violating pair, or within `slack` of being so, in
    /// ascending order; `None` if there are more than `most`.
    pub(super) fn suspects(&self, windows: &[Window], slack: f64, most: usize) -> Option<Vec<u32>> {
        let mut found = Vec::new();
        for (group, window) in self.groups().zip(windows) {
            let (low, high) = (window.low - slack, window.high + slack);
            vectorized!(_ => for block in blocks(group) {
                let bits = self.test(block.clone(), |slope| (slope.low < high) | (slope.high > low));
                for_each_bit(bits, |bit| found.push((block.start + bit) as u32));
                if found.len() > most {
                    break;
                }
            });
        }
        (found.len() <= most).then_some(found)
    }

    /// About `size` variables: those of the `previous` set that are still free, up to half of
    /// it, and then the worst violators from each side. Newcomers are first, so that the
    /// longest-serving are the first to leave.
    pub(super) fn working_set(
        &self,
        windows: &[Window],
        previous: &[u32],
        size: usize,
    ) -> Vec<u32> {
        let free = previous.iter().copied().filter(|&v| self.is_free(v as usize));
        let staying: Vec<u32> = free.take(size / 2).collect();
        let mut taken = vec![false; self.len()];
        staying.iter().for_each(|&v| taken[v as usize] = true);

        let quota = (size - staying.len()) / (2 * windows.len());
        let mut set = Vec::with_capacity(size);
        for (group, window) in self.groups().zip(windows) {
            let risers =
                self.lowest(group.clone(), |slope| slope.low, window.high, quota, &mut taken);
            let fallers = self.lowest(group, |slope| -slope.high, -window.low, quota, &mut taken);
            let longest = risers.len().max(fallers.len());
            set.extend(
                (0..longest).flat_map(|rank| [risers.get(rank), fallers.get(rank)]).flatten(),
            );
        }
        set.extend(staying);
        set
    }

    /// Takes the `count` untaken variables with the lowest keys under `ceiling`.
    fn lowest(
        &self,
        group: Range<usize>,
        key: impl Fn(Window) -> f64 + Copy,
        mut ceiling: f64,
        count: usize,
        taken: &mut [bool],
    ) -> Vec<u32> {
        let mut best: Vec<(f64, u32)> = Vec::with_capacity(2 * count + 64);
        let prune = |best: &mut Vec<(f64, u32)>| {
            let first_out = best.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0)).1.0;
            best.truncate(count);
            first_out
        };
        // The ceiling drops as candidates gather, so most blocks cost one vector comparison.
        vectorized!(_ => for block in blocks(group) {
            for_each_bit(self.test(block.clone(), |slope| key(slope) < ceiling), |bit| {
                let v = block.start + bit;
                if !taken[v] {
                    let gradient = self.gradient[v];
                    best.push((key(Window { low: gradient, high: gradient }), v as u32));
                }
            });
            if best.len() > 2 * count {
                ceiling = prune(&mut best);
            }
        });
        if best.len() > count {
            prune(&mut best);
        }
        best.iter().for_each(|&(_, v)| taken[v as usize] = true);
        best.into_iter().map(|(_, v)| v).collect()
    }

    /// A bit for each variable of a block that passes the test.
    #[inline(always)]
    fn test(&self, block: Range<usize>, passes: impl Fn(Window) -> bool) -> u64 {
        let mut bits = 0;
        for (bit, slope) in self.slopes(block).enumerate() {
            bits |= u64::from(passes(slope)) << bit;
        }
        bits
    }
}

/// `range` in pieces of at most 64.
#[inline(always)]
fn blocks(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(64).map(move |start| start..end.min(start + 64))
}
