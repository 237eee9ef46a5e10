//! A [`Source`] that applies a kernel function to dot products.

use std::marker::PhantomData;

use super::panel::{Packers, Panel, Patch, PatchBuffer, WeightedSum};
use super::points::{Encode, Points};
use super::source::{Patches, Source};
use super::space::{Layout, Space};
use super::{Kernel, KernelType};
use crate::Result;
use crate::control::Job;
use crate::data::Matrix;
use crate::simd::{Real, WIDTH};

/// A kernel function on points held as `W`, computed in `P`.
pub struct Computed<'a, W, P> {
    kernel: Kernel,
    x: &'a Matrix<'a>,
    space: Space,
    points: Points<W>,
    packers: Packers<W>,
    precision: PhantomData<P>,
}

pub trait Precision: Real {
    fn tag(patch: Patch<Self>) -> Patches;
}

impl Precision for f32 {
    fn tag(patch: Patch<Self>) -> Patches {
        Patches::Single(patch)
    }
}

impl Precision for f64 {
    fn tag(patch: Patch<Self>) -> Patches {
        Patches::Double(patch)
    }
}

impl<'a, W: Encode, P: Precision> Computed<'a, W, P> {
    pub fn boxed(
        kernel: Kernel,
        x: &'a Matrix,
        space: Space,
        points: Points<W>,
    ) -> Box<dyn Source + 'a> {
        Box::new(Self { kernel, x, space, points, packers: Packers::new(), precision: PhantomData })
    }

    /// [`Source::exact_sums`] from copies in `V`, which are made of a few points at a time.
    fn sums_with<V: Encode>(
        &self,
        rows: &[u32],
        weights: &[f64],
        columns: &[u32],
        job: &Job,
    ) -> Result<Vec<f64>> {
        /// Rows whose copy stays in the processor's cache.
        const BATCH: usize = 1024;
        let encode = |ids: &[u32]| {
            Ok::<_, crate::Error>(
                Points::<V>::encode(&self.space, self.x, ids, job)?
                    .expect("all rows have been encoded before"),
            )
        };
        let (mut sums, packers) = (vec![0.0; columns.len()], Packers::new());
        for (columns, sums) in columns.chunks(16 * BATCH).zip(sums.chunks_mut(16 * BATCH)) {
            let (right, places) = (encode(columns)?, (0..columns.len() as u32).collect::<Vec<_>>());
            for (rows, weights) in rows.chunks(BATCH).zip(weights.chunks(BATCH)) {
                let left = encode(rows)?;
                let left = left.rows();
                job.each(places.chunks(WIDTH).zip(sums.chunks_mut(WIDTH)), |(ids, sums)| {
                    let (mut sum, mut buffer) =
                        (WeightedSum::new(weights, sums), PatchBuffer::<f64>::new());
                    packers.with_panel(&right, ids, |panel| {
                        panel.sweep(&self.kernel, &left, 0, &mut buffer, &mut |patch| {
                            sum.add(patch);
                        });
                    })
                })?;
            }
        }
        Ok(sums)
    }
}

impl<W: Encode, P: Precision> Source for Computed<'_, W, P> {
    fn is_single(&self) -> bool {
        P::ROUNDING > 0.0
    }

    fn error(&self, id: u32) -> f64 {
        let Self { kernel, points, .. } = self;
        P::ROUNDING
            * kernel.in_units_of(points.unit).error(
                points.norm(id),
                points.largest_norm,
                points.dot_error(id),
            )
    }

    fn exact_sums(
        &self,
        rows: &[u32],
        weights: &[f64],
        columns: &[u32],
        job: &Job,
    ) -> Result<Vec<f64>> {
        if let Some(points) = self.linear() {
            let mut sums = vec![0.0; columns.len()];
            points.project(columns, &points.combine(rows, weights), &mut sums);
            Ok(sums)
        } else if W::FEATURES > 1 {
            self.sums_with::<i32>(rows, weights, columns, job)
        } else {
            self.sums_with::<f64>(rows, weights, columns, job)
        }
    }

    fn cost(&self) -> f64 {
        self.points.cost() + self.kernel.cost() * size_of::<P>() as f64 / 8.0
    }

    fn bound(&self) -> f64 {
        self.kernel.in_units_of(self.points.unit).bound(self.points.largest_norm)
    }

    fn diagonal(&self, ids: &[u32]) -> Vec<f64> {
        let kernel = self.kernel.in_units_of(self.points.unit);
        ids.iter().map(|&id| kernel.with_itself(self.points.norm(id))).collect()
    }

    fn panel_bytes(&self) -> usize {
        Panel::stored_bytes(&self.points)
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

    fn is_wide(&self) -> bool {
        self.points.layout == Layout::Wide
    }

    fn linear(&self) -> Option<&Points<f64>> {
        let points: &dyn std::any::Any = &self.points;
        points.downcast_ref().filter(|_| self.kernel.kind == KernelType::Linear)
    }
}
