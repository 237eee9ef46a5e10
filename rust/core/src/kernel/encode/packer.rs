//! Temporary panels, for points that are swept once or whose panels would take too much memory.

use std::sync::Mutex;

use super::encoder::Layout;
use super::panel::{Panel, transpose};
use super::points::{Encode, Points};
use crate::Result;
use crate::data::{Buffer, zeros};
use crate::simd::Line;

/// A pool of scratch buffers for temporary panels. The buffers are reused, because those for wide
/// data are expensive to allocate.
pub struct Packers<W>(Mutex<Vec<Packer<W>>>);

struct Packer<W> {
    lines: Buffer<Line<W>>,
    slots: Vec<u32>,
}

impl<W: Encode> Packers<W> {
    pub fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Builds the panel of the points `ids`, and calls `task` with it.
    pub fn with_panel(
        &self,
        points: &Points<W>,
        ids: &[u32],
        task: impl FnOnce(&Panel<W>),
    ) -> Result<()> {
        // In a forked child the lock may be held for ever, so never wait for it.
        let taken = self.0.try_lock().ok().and_then(|mut idle| idle.pop());
        let mut packer = taken.unwrap_or(Packer { lines: Buffer::default(), slots: Vec::new() });
        if points.layout == Layout::Wide {
            packer.with_wide(points, ids, task)?;
        } else {
            if packer.lines.len() != points.depth {
                packer.lines = Buffer::zeroed(points.depth)?;
            }
            transpose(points, ids, &mut packer.lines);
            let norms = &points.norms(ids);
            task(&Panel { points, ids, norms, lines: &packer.lines, slots: &[] });
        }
        if let Ok(mut idle) = self.0.try_lock() {
            idle.push(packer);
        }
        Ok(())
    }
}

impl<W: Encode> Packer<W> {
    /// Gives a line only to the positions that the points use. Zeroes the buffers afterwards.
    fn with_wide(
        &mut self,
        points: &Points<W>,
        ids: &[u32],
        task: impl FnOnce(&Panel<W>),
    ) -> Result<()> {
        let Self { lines, slots } = self;
        let rows = || ids.iter().map(|&id| points.row(id));
        let most = 1 + rows().map(|row| row.words.len()).sum::<usize>().min(points.depth);
        if lines.len() < most {
            *lines = Buffer::zeroed(most.next_power_of_two())?;
        }
        if slots.is_empty() {
            *slots = zeros(points.depth)?;
        }
        let (lines, mut used) = (&mut **lines, 0);
        for (lane, row) in rows().enumerate() {
            for (&k, &word) in row.positions.iter().zip(row.words) {
                let slot = &mut slots[k as usize];
                used += u32::from(*slot == 0);
                *slot = if *slot == 0 { used } else { *slot };
                lines[*slot as usize][lane] = word;
            }
        }
        task(&Panel { points, ids, norms: &points.norms(ids), lines, slots });
        for (lane, row) in rows().enumerate() {
            row.positions
                .iter()
                .for_each(|&k| lines[slots[k as usize] as usize][lane] = W::zeroed());
        }
        rows().flat_map(|row| row.positions).for_each(|&k| slots[k as usize] = 0);
        Ok(())
    }
}
