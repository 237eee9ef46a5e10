//! Rows of kernel values, and weighted sums of rows, computed in parallel over the columns.

use std::ops::Range;
use std::sync::OnceLock;

use super::budget::{Budget, Lease};
use crate::control::Job;
use crate::kernel::encode::{AnyPatch, AnySink, Patch, Points};
use crate::kernel::source::{KernelSource, WeightedSum, columns_per_task};
use crate::simd::{Real, WIDTH, vectorized};
use crate::{Result, memory};

/// If a value costs this much, a row is worth caching even if it is unlikely to be used again.
pub const ALWAYS_CACHE_COST: f64 = 80.0;

/// The points that are the columns of a kernel matrix.
pub struct Columns<'a> {
    pub ids: Vec<u32>,
    /// Packed on first use, if the budget allows.
    panels: OnceLock<Lease<'a, u8>>,
}

impl Columns<'_> {
    pub fn new(ids: Vec<u32>) -> Self {
        Self { ids, panels: OnceLock::new() }
    }
}

/// The kernel, the memory budget and the threads that all problems of one call share.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub source: &'a KernelSource<'a>,
    pub budget: &'a Budget,
    pub job: &'a Job<'a>,
    /// The work that solving one problem counts for, in the job's progress.
    pub problem_work: f64,
}

impl<'a> Context<'a> {
    fn pack(self, Columns { ids, panels: packed }: &Columns<'a>) -> Result<()> {
        /// The time to pack one byte.
        const COST: f64 = 8.0;
        let (Some(packing), None) = (&self.source.packing, packed.get()) else { return Ok(()) };
        let bytes_for = |columns: usize| packing.panel_bytes() * columns.div_ceil(WIDTH);
        let bytes = bytes_for(ids.len());
        let mut panels = if self.source.hints.has_compact_panels && bytes <= memory::affordable() {
            // These are no larger than a copy of the data, so the cache need not pay for them.
            self.budget.lend_free::<u8>(bytes)?
        } else if bytes <= self.budget.left() / 2 {
            self.budget.lend::<u8>(bytes)?
        } else {
            return Ok(());
        };
        let span = columns_per_task(self.job, ids.len(), COST * bytes as f64);
        self.job.each(
            ids.chunks(span).zip(panels.chunks_mut(bytes_for(span))),
            |(ids, panels)| {
                packing.pack(ids, panels);
                Ok(())
            },
        )?;
        // Another thread may have been quicker. Waiting for it instead could deadlock the pool.
        let _ = packed.set(panels);
        Ok(())
    }

    /// Sets `out[r]` to the values of `rows[r]` with `columns`, rounded to `T`.
    pub(super) fn fill<T: Real>(
        self,
        rows: &[u32],
        columns: &Columns<'a>,
        out: Vec<&mut [T]>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.pack(columns)?;
        let span = self.span(rows, columns);
        let mut strips: Vec<Vec<&mut [T]>> = Vec::new();
        strips.resize_with(columns.ids.len().div_ceil(span), || Vec::with_capacity(rows.len()));
        for row in out {
            strips.iter_mut().zip(row.chunks_mut(span)).for_each(|(strip, part)| strip.push(part));
        }
        self.job.each(strips.into_iter().enumerate(), |(number, mut out)| {
            let part = number * span..number * span + out[0].len();
            self.sweep(rows, columns, part, &mut |patch| match patch {
                AnyPatch::Float32(patch) => store(patch, &mut out),
                AnyPatch::Float64(patch) => store(patch, &mut out),
            })
        })
    }

    /// Adds to `out` the weighted sum of the values of `rows` with `columns`, storing none of them.
    pub(super) fn accumulate(
        self,
        rows: &[u32],
        weights: &[f64],
        columns: &Columns<'a>,
        out: &mut [f64],
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.pack(columns)?;
        let span = self.span(rows, columns);
        self.job.each(out.chunks_mut(span).enumerate(), |(number, out)| {
            let part = number * span..number * span + out.len();
            let mut sum = WeightedSum::new(weights, out);
            self.sweep(rows, columns, part, &mut |patch| match patch {
                AnyPatch::Float32(patch) => sum.add(patch),
                AnyPatch::Float64(patch) => sum.add(patch),
            })
        })
    }

    /// [`Context::accumulate`] for the linear kernel of `points`, through a weight vector.
    pub(super) fn project(
        self,
        points: &Points<f64>,
        rows: &[u32],
        weights: &[f64],
        columns: &[u32],
        out: &mut [f64],
    ) -> Result<()> {
        /// How much slower these products are than a panel's, where several rows share each load.
        const SLOWNESS: f64 = 8.0;
        if rows.is_empty() {
            return Ok(());
        }
        let vector = points.combine(rows, weights);
        let span =
            columns_per_task(self.job, out.len(), SLOWNESS * points.cost() * out.len() as f64);
        self.job.each(columns.chunks(span).zip(out.chunks_mut(span)), |(ids, out)| {
            points.project(ids, &vector, out);
            Ok(())
        })
    }

    fn sweep(
        self,
        rows: &[u32],
        columns: &Columns,
        part: Range<usize>,
        sink: AnySink,
    ) -> Result<()> {
        let packed = columns.panels.get().zip(self.source.packing.as_ref());
        let panels = packed.map_or(&[][..], |(panels, packing)| {
            &panels[part.start / WIDTH * packing.panel_bytes()..]
        });
        self.source.values.sweep(rows, &columns.ids[part], panels, sink)
    }

    /// The time to add one value to a weighted sum of rows. A linear kernel computes no values.
    pub(super) fn row_cost(self) -> f64 {
        if self.source.linear.is_some() { 0.0 } else { self.source.hints.cost }
    }

    /// The number of columns that one task takes in a sweep of `rows`.
    fn span(self, rows: &[u32], columns: &Columns) -> usize {
        let work = self.source.hints.cost * (rows.len() * columns.ids.len()) as f64;
        columns_per_task(self.job, columns.ids.len(), work)
    }
}

fn store<P: Real, T: Real>(patch: Patch<P>, out: &mut [&mut [T]]) {
    vectorized!(_ => for (line, out) in patch.lines.iter().zip(&mut out[patch.first_row..]) {
        let out = &mut out[patch.first_column..][..patch.live];
        let round = |(out, &value): (&mut T, &P)| *out = T::round(value.into());
        // A loop of known length is unrolled.
        match <&mut [T; WIDTH]>::try_from(&mut *out) {
            Ok(whole) => whole.iter_mut().zip(line).for_each(round),
            Err(_) => out.iter_mut().zip(line).for_each(round),
        }
    });
}
