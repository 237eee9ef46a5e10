//! Kernel values that a formula computes from encoded points.

use std::marker::PhantomData;
use std::sync::Arc;

use super::training::KernelSource;
use super::traits::{ErrorBounds, ExactSums, Hints, KernelValues, Packing, Query};
use crate::Result;
use crate::data::{Matrix, numbers};
use crate::kernel::encode::{
    AnySink, Encode, Encoder, Layout, PATCH_ROWS, Packers, Panel, PatchBuffer, Points,
};
use crate::kernel::function::Formula;
use crate::simd::{Line, Real, WIDTH};

/// The kernel matrix between two sets of points. They are held as `W`, and it is computed in `P`.
#[derive(Clone)]
pub struct Computed<W, P = f64> {
    /// Rescaled to the units of the points.
    formula: Formula,
    rows: Points<W>,
    columns: Points<W>,
    packers: Arc<Packers<W>>,
    precision: PhantomData<P>,
}

impl<W: Encode, P: Real> Computed<W, P> {
    /// The matrix of `points` with themselves.
    pub fn new(formula: &Formula, points: Points<W>) -> Self {
        let (formula, packers) = (formula.in_units_of(points.unit), Arc::new(Packers::new()));
        Self { formula, rows: points.clone(), columns: points, packers, precision: PhantomData }
    }

    /// The matrix for other `rows`, which come from the same encoder.
    pub fn with_rows(&self, rows: Points<W>) -> Self {
        Self { rows, ..self.clone() }
    }

    /// The matrix for other `columns`, which come from the same encoder.
    pub fn with_columns(&self, columns: Points<W>) -> Self {
        Self { columns, ..self.clone() }
    }

    /// The time of one kernel value.
    pub fn cost(&self) -> f64 {
        self.rows.cost() + self.formula.cost() * size_of::<P>() as f64 / 8.0
    }

    /// The kernel value of each row with itself.
    pub fn diagonal(&self) -> Arc<[f64]> {
        (0..self.rows.count).map(|id| self.formula.with_itself(self.rows.norm(id))).collect()
    }
}

impl<W: Encode, P: Real> KernelValues for Computed<W, P> {
    fn sweep(&self, rows: &[u32], columns: &[u32], panels: &[u8], sink: AnySink) -> Result<()> {
        let rows: Vec<_> = rows.iter().map(|&id| self.rows.row(id)).collect();
        let mut buffer = PatchBuffer::<P>::new();
        for (number, ids) in columns.chunks(WIDTH).enumerate() {
            let mut sweep = |panel: &Panel<W>| {
                panel.sweep(&self.formula, &rows, number * WIDTH, &mut buffer, sink);
            };
            if panels.is_empty() {
                self.packers.with_panel(&self.columns, ids, sweep)?;
            } else {
                sweep(&Panel::stored(&self.columns, ids, &panels[number * self.panel_bytes()..]));
            }
        }
        Ok(())
    }
}

impl<W: Encode, P: Real> Packing for Computed<W, P> {
    fn panel_bytes(&self) -> usize {
        Panel::stored_bytes(&self.columns)
    }

    fn pack(&self, columns: &[u32], panels: &mut [u8]) {
        for (ids, panel) in columns.chunks(WIDTH).zip(panels.chunks_mut(self.panel_bytes())) {
            Panel::store(&self.columns, ids, panel);
        }
    }
}

impl<W: Encode, P: Real> ErrorBounds for Computed<W, P> {
    fn error(&self, row: u32) -> f64 {
        let Self { formula, rows, columns, .. } = self;
        P::ROUNDING * formula.error(rows.norm(row), columns.largest_norm, rows.dot_error(row))
    }

    fn mean_error(&self, row: u32, mean: f64) -> Option<f64> {
        let Self { formula: Formula::Plain(kernel), rows, .. } = self else { return None };
        Some(P::ROUNDING * kernel.mean_error(rows.norm(row), rows.dot_error(row), mean)?)
    }
}

/// What the source of a formula is made from, whichever encoding and precision it gets.
pub struct SourceBuilder<'a> {
    pub formula: Formula,
    pub x: &'a Matrix<'a>,
    pub encoder: Encoder,
    /// The points in float64, if the kernel is linear.
    pub linear: Option<Points<f64>>,
}

impl<'a> SourceBuilder<'a> {
    /// The source that computes in `P` from `points`, which are all the rows of `x`.
    pub fn source<W: Encode, P: Real>(self, points: Points<W>) -> KernelSource<'a> {
        /// At this density a panel is four times the size of its sparse points and their positions.
        const COMPACT_DENSITY: f64 = 1.0 / 8.0;
        let values = Arc::new(Computed::<W, P>::new(&self.formula, points));
        let Computed { formula, rows: points, .. } = &*values;
        let is_wide = points.layout == Layout::Wide;
        KernelSource {
            packing: (!is_wide).then(|| values.clone() as _),
            errors: (P::ROUNDING > 0.0).then(|| values.clone() as _),
            linear: self.linear.clone(),
            format: Some((W::ENCODING, points.layout)),
            hints: Hints {
                cost: values.cost(),
                is_stored: false,
                prefers_large_sweeps: is_wide,
                has_compact_panels: points.density() >= COMPACT_DENSITY,
            },
            diagonal: values.diagonal(),
            bound: formula.bound(points.largest_norm),
            exact: match self.linear {
                Some(points) => Arc::new(points),
                None => Arc::new(Reencoded(self, PhantomData::<W::Exact>)),
            },
            values,
        }
    }
}

/// Encodes the training rows again as `W`, a block at a time, so that no second copy is kept.
struct Reencoded<'a, W>(SourceBuilder<'a>, PhantomData<W>);

impl<W: Encode> ExactSums for Reencoded<'_, W> {
    fn add(&self, query: Query, sums: &mut [Line]) -> Result<()> {
        /// A block of rows stays in the processor's cache.
        const ROWS: usize = 40 * PATCH_ROWS;
        /// Enough columns to make encoding the rows a small part of the work.
        const COLUMNS: usize = 128 * WIDTH;
        let SourceBuilder { formula, x, encoder, .. } = &self.0;
        let encode = |ids: &[u32]| -> Result<Points<W>> {
            Ok(Points::encode(encoder, x, ids, query.job)?.expect("all rows were encoded before"))
        };
        let sums = sums.chunks_mut(query.expansions.lines_for(COLUMNS));
        for (columns, sums) in query.columns.chunks(COLUMNS).zip(sums) {
            let values = Computed::<W>::new(formula, encode(columns)?);
            let columns = &numbers(columns.len());
            for (block, rows) in query.rows.chunks(ROWS).enumerate() {
                let (values, rows) = (values.with_rows(encode(rows)?), &numbers(rows.len()));
                let query = Query { rows, first_row: block * ROWS, columns, ..query };
                query.answer(&values, values.cost(), sums)?;
            }
        }
        Ok(())
    }
}

/// A linear kernel evaluates each expansion through its weight vector.
impl ExactSums for Points<f64> {
    fn add(&self, query: Query, sums: &mut [Line]) -> Result<()> {
        let Query { expansions, rows, columns, job, .. } = query;
        for (expansion, terms) in expansions.lists().into_iter().enumerate() {
            job.check()?;
            let (ids, weights): (Vec<u32>, Vec<f64>) =
                terms.into_iter().map(|(row, weight)| (rows[row], weight)).unzip();
            let vector = self.combine(&ids, &weights);
            for (columns, sums) in columns.chunks(WIDTH).zip(sums.chunks_mut(expansions.count())) {
                self.project(columns, &vector, &mut sums[expansion]);
            }
        }
        Ok(())
    }
}
