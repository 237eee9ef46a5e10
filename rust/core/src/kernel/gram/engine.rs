//! Kernel values in bulk: rows against blocks of columns, spread over threads.

use std::ops::Range;

use super::block::Block;
use super::budget::Budget;
use crate::control::Job;
use crate::kernel::encode::patch::{Patch, Patches};
use crate::kernel::encode::points::Points;
use crate::kernel::source::sums::WeightedSum;
use crate::kernel::source::traits::Source;
use crate::simd::{Real, WIDTH, vectorized};
use crate::{Result, memory};

/// Multiply-adds between two checks for an interruption, a few hundredths of a second.
const LONGEST_TASK: f64 = 1e9;

/// From this cost of a value, in multiply-adds, even a row unlikely to return is worth storing.
pub const ALWAYS_KEEP_COST: f64 = 80.0;

/// What all the problems of one call share.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub source: &'a dyn Source,
    pub budget: &'a Budget,
    pub job: &'a Job<'a>,
    /// The part of the job's work that solving one problem counts for.
    pub stake: f64,
}

impl<'a> Engine<'a> {
    fn pack<T>(self, block: &Block<'a, T>) -> Result<()> {
        /// Packing a byte, in multiply-adds.
        const COST: f64 = 8.0;
        let (ids, panel_bytes) = (&block.ids, self.source.panel_bytes());
        let bytes = panel_bytes * ids.len().div_ceil(WIDTH);
        if block.panels.get().is_some() || bytes == 0 {
            return Ok(());
        }
        let mut panels = if self.source.is_dense() && bytes <= memory::affordable() {
            // These grow only as the data does, and save more than any cache.
            self.budget.lend_free::<u8>(bytes)?
        } else if bytes <= self.budget.left() / 2 {
            self.budget.lend::<u8>(bytes)?
        } else {
            return Ok(());
        };
        let span = self.span(ids.len(), COST * bytes as f64);
        let pieces = ids.chunks(span).zip(panels.chunks_mut(span / WIDTH * panel_bytes));
        self.job.each(pieces, |(ids, panels)| {
            for (ids, panel) in ids.chunks(WIDTH).zip(panels.chunks_mut(panel_bytes)) {
                self.source.pack(ids, panel);
            }
            Ok(())
        })?;
        // Another thread may have been quicker; waiting for it could deadlock the pool.
        let _ = block.panels.set(panels);
        Ok(())
    }

    /// Sets `out[r]` to the values of `rows[r]` with the block, rounded as `T` stores them.
    pub(in crate::kernel) fn fill<T: Real>(
        self,
        rows: &[u32],
        block: &Block<'a, T>,
        out: Vec<&mut [T]>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.pack(block)?;
        let span = self.span(block.ids.len(), self.work(rows, block));
        let mut strips: Vec<Vec<&mut [T]>> = Vec::new();
        strips.resize_with(block.ids.len().div_ceil(span), || Vec::with_capacity(rows.len()));
        for row in out {
            strips.iter_mut().zip(row.chunks_mut(span)).for_each(|(strip, part)| strip.push(part));
        }
        self.job.each(strips.into_iter().enumerate(), |(number, mut out)| {
            let columns = number * span..number * span + out[0].len();
            self.sweep(rows, block, columns, &mut |patch| match patch {
                Patches::Single(patch) => store(patch, &mut out),
                Patches::Double(patch) => store(patch, &mut out),
            })
        })
    }

    /// Adds to `out` the weighted sum of the rows' values with the block, storing none of them.
    pub fn accumulate<T: Real>(
        self,
        rows: &[u32],
        weights: &[f64],
        block: &Block<'a, T>,
        out: &mut [f64],
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.pack(block)?;
        let span = self.span(out.len(), self.work(rows, block));
        self.job.each(out.chunks_mut(span).enumerate(), |(number, out)| {
            let columns = number * span..number * span + out.len();
            let mut sum = WeightedSum::new(weights, out);
            self.sweep(rows, block, columns, &mut |patch| match patch {
                Patches::Single(patch) => sum.add(patch),
                Patches::Double(patch) => sum.add(patch),
            })
        })
    }

    /// [`Engine::accumulate`] for the linear kernel of `points`, through their weighted sum.
    pub(in crate::kernel) fn project(
        self,
        points: &Points<f64>,
        rows: &[u32],
        weights: &[f64],
        columns: &[u32],
        out: &mut [f64],
    ) -> Result<()> {
        /// Each operand is read from memory and used once.
        const SLOWNESS: f64 = 8.0;
        if rows.is_empty() {
            return Ok(());
        }
        let vector = points.combine(rows, weights);
        let span = self.span(out.len(), SLOWNESS * points.cost() * out.len() as f64);
        self.job.each(columns.chunks(span).zip(out.chunks_mut(span)), |(ids, out)| {
            points.project(ids, &vector, out);
            Ok(())
        })
    }

    fn sweep<T>(
        self,
        rows: &[u32],
        block: &Block<T>,
        columns: Range<usize>,
        sink: &mut dyn FnMut(Patches),
    ) -> Result<()> {
        let skipped = columns.start / WIDTH * self.source.panel_bytes();
        let panels = block.panels.get().map_or(&[][..], |panels| &panels[skipped..]);
        self.source.sweep(rows, &block.ids[columns], panels, sink)
    }

    /// The cost of each value that a row adds to a sum. A linear kernel adds rows for free.
    pub(in crate::kernel) fn row_cost(self) -> f64 {
        if self.source.linear().is_some() { 0.0 } else { self.source.cost() }
    }

    fn work<T>(self, rows: &[u32], block: &Block<T>) -> f64 {
        self.source.cost() * (rows.len() * block.ids.len()) as f64
    }

    /// The columns that one task takes, a whole number of panels.
    pub(in crate::kernel) fn span(self, columns: usize, work: f64) -> usize {
        let pieces = self.job.pieces(work).max((work / LONGEST_TASK) as usize);
        columns.div_ceil(pieces).max(1).next_multiple_of(WIDTH)
    }
}

fn store<P: Real, T: Real>(patch: Patch<P>, out: &mut [&mut [T]]) {
    vectorized!(_ => for (line, out) in patch.lines.iter().zip(&mut out[patch.first_row..]) {
        let (out, line) = (&mut out[patch.first_column..][..patch.live], line.map(|value| T::round(value.into())));
        // A copy of known length is a few instructions; one of any length is a call.
        match <&mut [T; WIDTH]>::try_from(&mut *out) {
            Ok(whole) => *whole = line,
            Err(_) => out.copy_from_slice(&line[..patch.live]),
        }
    });
}
