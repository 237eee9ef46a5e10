//! A [`Source`] that applies a kernel function to dot products.

use std::marker::PhantomData;

use super::sums::{Functions, Sums};
use super::traits::Source;
use crate::Result;
use crate::control::Job;
use crate::data::{Matrix, numbers};
use crate::kernel::encode::packer::Packers;
use crate::kernel::encode::panel::Panel;
use crate::kernel::encode::patch::{PATCH_ROWS, Patch, PatchBuffer, Patches, Precision};
use crate::kernel::encode::points::{Encode, Points};
use crate::kernel::encode::space::{Layout, Space};
use crate::kernel::function::formula::Formula;
use crate::simd::WIDTH;

/// A kernel function on points held as `W`, computed in `P`.
struct Computed<'a, W, P> {
    /// In the points' units.
    kernel: Formula,
    x: &'a Matrix<'a>,
    space: Space,
    points: Points<W>,
    weighable: Option<Points<f64>>,
    packers: Packers<W>,
    precision: PhantomData<P>,
}

/// What a source is made of, whichever way it holds its points.
pub struct Parts<'k, 'a> {
    pub kernel: &'k Formula,
    pub x: &'a Matrix<'a>,
    pub space: Space,
    /// If the kernel is linear, the points in double precision.
    pub weighable: Option<Points<f64>>,
}

impl<'a> Parts<'_, 'a> {
    pub fn computed<W: Encode, P: Precision>(self, points: Points<W>) -> Box<dyn Source + 'a> {
        let Self { kernel, x, space, weighable } = self;
        let (kernel, packers) = (kernel.in_units_of(points.unit), Packers::new());
        let precision = PhantomData::<P>;
        Box::new(Computed { kernel, x, space, points, weighable, packers, precision })
    }
}

impl<W: Encode, P: Precision> Computed<'_, W, P> {
    /// [`Source::exact_sums`] from copies in `V`, which are made of a few points at a time.
    fn sums_with<V: Encode>(
        &self,
        rows: &[u32],
        functions: &Functions,
        columns: &[u32],
        job: &Job,
    ) -> Result<Sums> {
        /// Rows whose copy stays in the processor's cache, and columns that repay making it.
        const BLOCK: (usize, usize) = (40 * PATCH_ROWS, 128 * WIDTH);
        let encode = |ids: &[u32]| -> Result<Points<V>> {
            Ok(Points::encode(&self.space, self.x, ids, job)?
                .expect("all rows were encoded before"))
        };
        let (mut sums, packers) = (Sums::zeroed(functions, columns.len())?, Packers::new());
        let mut panels: Vec<_> = sums.panels().collect();
        for (columns, panels) in columns.chunks(BLOCK.1).zip(panels.chunks_mut(BLOCK.1 / WIDTH)) {
            let (right, places) = (encode(columns)?, numbers(columns.len()));
            for (block, rows) in rows.chunks(BLOCK.0).enumerate() {
                let left = encode(rows)?;
                let left = left.rows();
                job.each(places.chunks(WIDTH).zip(&mut *panels), |(ids, sums)| {
                    let mut add = |patch: Patch| {
                        functions.add(
                            Patch { first_row: block * BLOCK.0 + patch.first_row, ..patch },
                            sums,
                        );
                    };
                    packers.with_panel(&right, ids, |panel| {
                        panel.sweep(&self.kernel, &left, 0, &mut PatchBuffer::new(), &mut add);
                    })
                })?;
            }
        }
        drop(panels);
        Ok(sums)
    }
}

/// [`Source::exact_sums`] for a linear kernel, through each function's weight vector.
fn linear_sums(
    points: &Points<f64>,
    rows: &[u32],
    functions: &Functions,
    columns: &[u32],
    job: &Job,
) -> Result<Sums> {
    let mut sums = Sums::zeroed(functions, columns.len())?;
    for (function, terms) in functions.lists().into_iter().enumerate() {
        job.check()?;
        let (ids, weights): (Vec<u32>, Vec<f64>) =
            terms.into_iter().map(|(row, weight)| (rows[row], weight)).unzip();
        let vector = points.combine(&ids, &weights);
        for (columns, sums) in columns.chunks(WIDTH).zip(sums.panels()) {
            points.project(columns, &vector, &mut sums[function]);
        }
    }
    Ok(sums)
}

impl<W: Encode, P: Precision> Source for Computed<'_, W, P> {
    fn is_symmetric(&self) -> bool {
        true
    }

    fn is_single(&self) -> bool {
        P::ROUNDING > 0.0
    }

    fn error(&self, id: u32) -> f64 {
        let Self { kernel, points, .. } = self;
        P::ROUNDING * kernel.error(points.norm(id), points.largest_norm, points.dot_error(id))
    }

    fn mean_error(&self, id: u32, mean: f64) -> Option<f64> {
        let (Formula::Plain(kernel), true) = (&self.kernel, self.is_single()) else { return None };
        Some(
            P::ROUNDING
                * kernel.mean_error(self.points.norm(id), self.points.dot_error(id), mean)?,
        )
    }

    fn exact_sums(
        &self,
        rows: &[u32],
        functions: &Functions,
        columns: &[u32],
        job: &Job,
    ) -> Result<Sums> {
        match self.linear() {
            Some(points) => linear_sums(points, rows, functions, columns, job),
            None if W::FEATURES > 1 => self.sums_with::<i32>(rows, functions, columns, job),
            None => self.sums_with::<f64>(rows, functions, columns, job),
        }
    }

    fn cost(&self) -> f64 {
        self.points.cost() + self.kernel.cost() * size_of::<P>() as f64 / 8.0
    }

    fn bound(&self) -> f64 {
        self.kernel.bound(self.points.largest_norm)
    }

    fn diagonal(&self, ids: &[u32]) -> Vec<f64> {
        ids.iter().map(|&id| self.kernel.with_itself(self.points.norm(id))).collect()
    }

    fn panel_bytes(&self) -> usize {
        Panel::stored_bytes(&self.points)
    }

    fn is_dense(&self) -> bool {
        /// Sparse points spend a word on each position, so these panels are four times their size.
        const LEAST_DENSITY: f64 = 1.0 / 8.0;
        self.points.density() >= LEAST_DENSITY
    }

    fn pack(&self, ids: &[u32], panel: &mut [u8]) {
        Panel::store(&self.points, ids, panel);
    }

    fn sweep(
        &self,
        rows: &[u32],
        columns: &[u32],
        panels: &[u8],
        sink: &mut dyn FnMut(Patches),
    ) -> Result<()> {
        let Self { kernel, points, packers, .. } = self;
        let rows: Vec<_> = rows.iter().map(|&id| points.row(id)).collect();
        let mut buffer = PatchBuffer::<P>::new();
        for (number, ids) in columns.chunks(WIDTH).enumerate() {
            let mut sweep = |panel: &Panel<W>| {
                panel.sweep(kernel, &rows, number * WIDTH, &mut buffer, &mut |patch| {
                    sink(P::tag(patch));
                });
            };
            if panels.is_empty() {
                packers.with_panel(points, ids, sweep)?;
            } else {
                sweep(&Panel::stored(points, ids, &panels[number * self.panel_bytes()..]));
            }
        }
        Ok(())
    }

    fn prefers_large_sweeps(&self) -> bool {
        self.points.layout == Layout::Wide
    }

    fn linear(&self) -> Option<&Points<f64>> {
        self.weighable.as_ref()
    }
}
