//! Kernel values between the rows of one training matrix.

use super::panel::{Packers, Panel, Patch, PatchBuffer, WeightedSum, transpose};
use super::points::{Encode, Points};
use super::precomputed::Precomputed;
use super::space::{Layout, Space};
use super::{Kernel, KernelType};
use crate::Result;
use crate::control::Job;
use crate::data::Matrix;
use crate::simd::{Line, Real, WIDTH};

/// A patch in whichever precision it was computed.
#[derive(Clone, Copy)]
pub enum Patches<'a> {
    Single(Patch<'a, f32>),
    Double(Patch<'a, f64>),
}

/// Points are named by their row number in the matrix.
pub trait Source: Send + Sync {
    /// The time of one kernel value, in multiply-adds.
    fn cost(&self) -> f64;

    /// No kernel value exceeds this in size.
    fn bound(&self) -> f64;

    /// The kernel value of each point with itself.
    fn diagonal(&self, ids: &[u32]) -> Vec<f64>;

    /// The size of a stored panel, or 0 if panels are not worth storing.
    fn panel_bytes(&self) -> usize {
        0
    }

    /// Stores the panel of up to [`WIDTH`] points.
    fn pack(&self, _ids: &[u32], _panel: &mut [u8]) {}

    /// Hands `sink` the values between `rows` and `columns`, panel after panel. `panels` holds
    /// the stored panels of the columns, or nothing.
    fn sweep(
        &self,
        rows: &[u32],
        columns: &[u32],
        panels: &[u8],
        sink: &mut dyn FnMut(Patches),
    ) -> Result<()>;

    /// Whether sweeps compute in single precision.
    fn is_single(&self) -> bool {
        false
    }

    /// If so, a bound on the error of any value with this point.
    fn error(&self, _id: u32) -> f64 {
        0.0
    }

    /// For each of `columns`, the weighted sum of its values with `rows` in double precision.
    fn exact_sums(
        &self,
        rows: &[u32],
        weights: &[f64],
        columns: &[u32],
        job: &Job,
    ) -> Result<Vec<f64>>;

    /// Whether each sweep has to rebuild its panels, so that few large sweeps are best.
    fn is_wide(&self) -> bool {
        false
    }

    /// The points, if the kernel is their plain dot product.
    fn linear(&self) -> Option<&Points<f64>> {
        None
    }
}

/// What a [`Source`] may do for speed.
#[derive(Clone, Copy)]
pub struct Liberties {
    /// Whether the points may be moved together, which changes a linear kernel's values.
    pub centre: bool,
    /// The typical error of a value that can be tolerated until it is corrected.
    pub error: f64,
}

/// The fastest source for `x`, and the point from which it measures a linear kernel.
pub fn source<'a>(
    kernel: Kernel,
    x: &'a Matrix,
    liberties: Liberties,
    job: &Job,
) -> Result<(Box<dyn Source + 'a>, Vec<(usize, f64)>)> {
    if kernel.kind == KernelType::Precomputed {
        return Ok((Box::new(Precomputed::new(x, job)?), Vec::new()));
    }
    let linear = kernel.kind == KernelType::Linear;
    let space = Space::survey(x, kernel.kind == KernelType::Rbf || (linear && liberties.centre));
    let all: Vec<u32> = (0..x.rows() as u32).collect();
    if linear {
        // A weighted sum of points, which the linear kernel lives on, needs double precision.
        let (points, origin) = (Points::real(&space, x, &all, job)?, space.origin_entries());
        return Ok((Computed::<_, f64>::boxed(kernel, x, space, points), origin));
    }

    let single =
        f32::ROUNDING * kernel.error(space.typical_norm, space.typical_norm, 0.0) < liberties.error;
    let source = match Points::<i32>::encode(&space, x, &all, job)? {
        Some(points) if single && suits_single(kernel, &points) => {
            Computed::<_, f32>::boxed(kernel, x, space, points)
        }
        Some(points) => Computed::<_, f64>::boxed(kernel, x, space, points),
        None => {
            let points = if single { Points::<f32>::encode(&space, x, &all, job)? } else { None };
            if let Some(points) = points.filter(|points| suits_single(kernel, points)) {
                Computed::<_, f32>::boxed(kernel, x, space, points)
            } else {
                let points = Points::real(&space, x, &all, job)?;
                Computed::<_, f64>::boxed(kernel, x, space, points)
            }
        }
    };
    Ok((source, Vec::new()))
}

/// Whether single precision has the range for these points, and the digits for the farthest.
fn suits_single<W: Encode>(kernel: Kernel, points: &Points<W>) -> bool {
    const WORST_ERROR: f64 = 1e-2;
    let (kernel, norm) = (kernel.in_units_of(points.unit), points.largest_norm);
    [norm, kernel.gamma, kernel.bound(norm)].iter().all(|value| SINGLE_RANGE.contains(value))
        && f32::ROUNDING * kernel.error(norm, norm, 0.0) < WORST_ERROR * kernel.bound(norm)
}

/// Sizes that single precision can hold even when they are squared.
pub const SINGLE_RANGE: std::ops::Range<f64> = 1e-12..1e12;

/// A kernel function on points held as `W`, computed in `P`.
struct Computed<'a, W, P> {
    kernel: Kernel,
    x: &'a Matrix<'a>,
    space: Space,
    points: Points<W>,
    packers: Packers<W>,
    precision: std::marker::PhantomData<P>,
}

trait Precision: Real {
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
    fn boxed(
        kernel: Kernel,
        x: &'a Matrix,
        space: Space,
        points: Points<W>,
    ) -> Box<dyn Source + 'a> {
        Box::new(Self {
            kernel,
            x,
            space,
            points,
            packers: Packers::new(),
            precision: std::marker::PhantomData,
        })
    }

    /// [`Source::exact_sums`] with `encode` making double precision copies of a few points at a time.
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
                let left: Vec<_> = (0..rows.len() as u32).map(|i| left.row(i)).collect();
                job.each(places.chunks(WIDTH).zip(sums.chunks_mut(WIDTH)), |(ids, sums)| {
                    let (mut sum, mut buffer) =
                        (WeightedSum::new(weights, sums), PatchBuffer::<f64>::new());
                    packers.with_panel(&right, ids, |panel| {
                        panel.sweep(&self.kernel, &left, 0, &mut buffer, &mut |patch| {
                            sum.add(patch)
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
        if self.is_wide() {
            0
        } else {
            size_of::<Line>() + self.points.depth * size_of::<Line<W>>()
        }
    }

    fn pack(&self, ids: &[u32], panel: &mut [u8]) {
        let (norms, lines) = panel.split_at_mut(size_of::<Line>());
        *bytemuck::from_bytes_mut(norms) = self.points.norms(ids);
        transpose(&self.points, ids, bytemuck::cast_slice_mut(lines));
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
                    sink(P::tag(patch))
                })
            };
            if panels.is_empty() {
                packers.with_panel(points, ids, sweep)?;
            } else {
                let stored = &panels[number * self.panel_bytes()..][..self.panel_bytes()];
                let (norms, lines) = stored.split_at(size_of::<Line>());
                let (norms, lines) = (bytemuck::from_bytes(norms), bytemuck::cast_slice(lines));
                sweep(&Panel { points, ids, norms, lines, slots: &[] });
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
