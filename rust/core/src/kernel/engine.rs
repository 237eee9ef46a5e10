//! Kernel values in bulk: rows against blocks of columns, spread over threads.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::budget::{Budget, Lease};
use super::cache::RowCache;
use super::panel::Sink;
use super::source::Source;
use crate::Result;
use crate::control::Job;
use crate::simd::products::add_lines;
use crate::simd::{Real, WIDTH, vectorized};

/// Multiply-adds between two checks for an interruption, a few hundredths of a second.
const LONGEST_TASK: f64 = 1e9;

/// What all the problems of one call share.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub source: &'a dyn Source,
    pub budget: &'a Budget,
    pub job: &'a Job<'a>,
}

/// Points that serve as columns, packed once if the budget allows.
pub struct Block<'a, T> {
    ids: Vec<u32>,
    panels: Option<Lease<'a, u8>>,
    /// The block's kernel values with itself, if several problems need them.
    own: Option<Mutex<RowCache<'a, T>>>,
}

impl<'a, T: Real> Block<'a, T> {
    /// Makes the block remember its values with itself.
    pub fn shared(self, engine: Engine<'a>) -> Self {
        Self { own: Some(Mutex::new(RowCache::new(engine.budget, self.ids.len()))), ..self }
    }

    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    pub(super) fn own(&self) -> Option<MutexGuard<'_, RowCache<'a, T>>> {
        self.own.as_ref().map(|own| own.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<'a> Engine<'a> {
    /// A block for many sweeps.
    pub fn pack<T>(self, ids: Vec<u32>) -> Result<Block<'a, T>> {
        let panel_bytes = self.source.panel_bytes();
        let bytes = panel_bytes * ids.len().div_ceil(WIDTH);
        // Packing on the fly costs less than losing the cache would.
        if bytes == 0 || bytes > self.budget.left() / 2 || self.source.linear().is_some() {
            return Ok(Self::loose(ids));
        }
        let mut panels = self.budget.lend::<u8>(bytes)?;
        let span = self.span(ids.len(), 2.0 * bytes as f64);
        let pieces = ids.chunks(span).zip(panels.chunks_mut(span / WIDTH * panel_bytes));
        self.job.each(pieces, |(ids, panels)| {
            for (ids, panel) in ids.chunks(WIDTH).zip(panels.chunks_mut(panel_bytes)) {
                self.source.pack(ids, panel);
            }
            Ok(())
        })?;
        Ok(Block { ids, panels: Some(panels), own: None })
    }

    /// A block for a single sweep.
    pub fn loose<T>(ids: Vec<u32>) -> Block<'a, T> {
        Block { ids, panels: None, own: None }
    }

    /// Sets `out[r]` to the values of `rows[r]` with the block, rounded as `T` stores them.
    pub(super) fn fill<T: Real, U: Real>(
        self,
        rows: &[u32],
        block: &Block<T>,
        out: Vec<&mut [U]>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let span = self.span(block.ids.len(), self.work(rows, block));
        let mut strips: Vec<Vec<&mut [U]>> = Vec::new();
        strips.resize_with(block.ids.len().div_ceil(span), || Vec::with_capacity(rows.len()));
        for row in out {
            strips.iter_mut().zip(row.chunks_mut(span)).for_each(|(strip, part)| strip.push(part));
        }
        self.job.each(strips.into_iter().enumerate(), |(number, mut out)| {
            let columns = number * span..number * span + out[0].len();
            self.sweep(rows, block, columns, &mut |patch| {
                vectorized!(_ => for (line, out) in patch.lines.iter().zip(&mut out[patch.first_row..]) {
                    let out = &mut out[patch.first_column..][..patch.live];
                    for (place, &value) in out.iter_mut().zip(line) {
                        *place = U::round(T::round(value).into());
                    }
                });
            })
        })
    }

    /// Adds to `out` the weighted sum of the rows' values with the block, without rounding them.
    pub fn accumulate<T: Real>(
        self,
        rows: &[u32],
        weights: &[f64],
        block: &Block<T>,
        out: &mut [f64],
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        if let Some(points) = self.source.linear() {
            /// Each operand is read from memory and used once.
            const SLOWNESS: f64 = 8.0;
            let vector = points.combine(rows, weights);
            let span = self.span(out.len(), SLOWNESS * self.source.cost() * out.len() as f64);
            return self.job.each(
                block.ids.chunks(span).zip(out.chunks_mut(span)),
                |(ids, out)| {
                    points.project(ids, &vector, out);
                    Ok(())
                },
            );
        }
        let span = self.span(out.len(), self.work(rows, block));
        self.job.each(out.chunks_mut(span).enumerate(), |(number, out)| {
            let mut sum = [0.0; WIDTH];
            self.sweep(rows, block, number * span..number * span + out.len(), &mut |patch| {
                let terms =
                    weights[patch.first_row..][..patch.lines.len()].iter().copied().enumerate();
                vectorized!(simd => add_lines(simd, &terms, patch.lines, patch.live, &mut sum));
                if patch.first_row + patch.lines.len() == rows.len() {
                    let out = &mut out[patch.first_column..][..patch.live];
                    out.iter_mut().zip(sum).for_each(|(out, sum)| *out += sum);
                    sum = [0.0; WIDTH];
                }
            })
        })
    }

    fn sweep<T>(
        self,
        rows: &[u32],
        block: &Block<T>,
        columns: Range<usize>,
        sink: Sink,
    ) -> Result<()> {
        let skipped = columns.start / WIDTH * self.source.panel_bytes();
        let panels = block.panels.as_ref().map_or(&[][..], |panels| &panels[skipped..]);
        self.source.sweep(rows, &block.ids[columns], panels, sink)
    }

    fn work<T>(self, rows: &[u32], block: &Block<T>) -> f64 {
        self.source.cost() * (rows.len() * block.ids.len()) as f64
    }

    /// The columns that one task takes, a whole number of panels.
    pub(super) fn span(self, columns: usize, work: f64) -> usize {
        let pieces = self.job.pieces(work).max((work / LONGEST_TASK) as usize);
        columns.div_ceil(pieces).max(1).next_multiple_of(WIDTH)
    }
}
