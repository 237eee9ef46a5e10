//! What training and prediction ask of a kernel. Only [`KernelValues`] is required of every kernel.

use super::expansions::Expansions;
use crate::Result;
use crate::control::Job;
use crate::kernel::encode::{AnyPatch, AnySink, Sink};
use crate::simd::{Line, WIDTH};

/// A matrix of kernel values. In training, its rows and its columns are the same points. In
/// prediction, the rows are the support vectors and the columns are the new points.
pub trait KernelValues: Send + Sync {
    /// Hands `sink` the values between `rows` and `columns`, one panel of columns after another.
    /// `panels` is empty, or holds what [`Packing::pack`] wrote for these columns.
    fn sweep(&self, rows: &[u32], columns: &[u32], panels: &[u8], sink: AnySink) -> Result<()>;

    /// [`KernelValues::sweep`], for values that the caller knows to be float64.
    fn sweep_f64(&self, rows: &[u32], columns: &[u32], panels: &[u8], sink: Sink) -> Result<()> {
        self.sweep(rows, columns, panels, &mut |patch| match patch {
            AnyPatch::Float64(patch) => sink(patch),
            AnyPatch::Float32(_) => unreachable!("only a solver's values are float32"),
        })
    }
}

/// Prepares columns once, so that many sweeps need not transpose them again.
pub trait Packing: Send + Sync {
    fn panel_bytes(&self) -> usize;

    /// Writes a panel for every [`WIDTH`] of `columns`.
    fn pack(&self, columns: &[u32], panels: &mut [u8]);
}

/// How far values that were computed in float32 may be from the true ones.
pub trait ErrorBounds: Send + Sync {
    /// A bound on the error of any value in `row`.
    fn error(&self, row: u32) -> f64;

    /// If errors are relative, a bound on the mean error of any values in `row`, given their
    /// `mean`. The bound also holds for a weighted mean.
    fn mean_error(&self, row: u32, mean: f64) -> Option<f64>;
}

/// Evaluates kernel expansions in float64, whatever the precision of the solver's values.
pub trait ExactSums: Send + Sync {
    /// Adds to `sums`, which has a line for each expansion and each panel of columns.
    fn add(&self, query: Query, sums: &mut [Line]) -> Result<()>;
}

/// Kernel expansions, and the columns at which to evaluate them.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub expansions: &'a Expansions,
    /// The points that the terms of the expansions refer to, from number `first_row` on.
    pub rows: &'a [u32],
    pub first_row: usize,
    pub columns: &'a [u32],
    pub job: &'a Job<'a>,
}

impl Query<'_> {
    /// Answers the query in parallel, from float64 `values` that take `cost` each.
    pub fn answer(self, values: &dyn KernelValues, cost: f64, sums: &mut [Line]) -> Result<()> {
        let Self { expansions, rows, first_row, columns, job } = self;
        let work = cost * rows.len() as f64 * columns.len() as f64;
        let span = columns_per_task(job, columns.len(), work);
        let tasks = columns.chunks(span).zip(sums.chunks_mut(expansions.lines_for(span)));
        job.each(tasks, |(columns, sums)| {
            values
                .sweep_f64(rows, columns, &[], &mut |patch| expansions.add(first_row, patch, sums))
        })
    }
}

/// What the cache and the solver need to know about the speed of a kernel.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    /// The time of one kernel value.
    pub cost: f64,
    /// Whether the values are in memory already.
    pub is_stored: bool,
    /// Whether each sweep has a high fixed cost, such as rebuilding its panels.
    pub prefers_large_sweeps: bool,
    /// Whether packed panels are not much larger than their points.
    pub has_compact_panels: bool,
}

/// The number of columns for one task, in whole panels. `work` is the cost of all `columns`.
pub fn columns_per_task(job: &Job, columns: usize, work: f64) -> usize {
    /// The work between two checks for an interruption: a few hundredths of a second.
    const LONGEST_TASK: f64 = 1e9;
    let tasks = job.pieces(work).max((work / LONGEST_TASK) as usize);
    columns.div_ceil(tasks).max(1).next_multiple_of(WIDTH)
}
