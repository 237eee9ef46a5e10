//! What the solvers ask of a matrix A, and the answers of a dense one.

use std::ops::Range;

use super::affine::{Affine, BLOCK};
use super::array::Array;
use super::cut;
use super::moments::Moments;
use super::source::{Centered, Source};
use super::table::{Table, View, ViewMut};
use super::tiles::{PANEL, Panels};
use crate::Result;
use crate::control::Job;
use crate::data::Buffer;

pub trait Operator: Sync {
    /// AᵀA, in the upper triangle.
    fn products(&self, job: &Job) -> Result<Table>;

    /// The same for AV, whose rounding error shrinks with it.
    fn products_along(&self, job: &Job, v: View) -> Result<Table>;

    /// Writes AᵀAV to `out`.
    fn apply_twice(&self, job: &Job, v: View, out: ViewMut) -> Result<()>;

    /// Writes AV to the leading columns of the row-major `out`.
    fn apply(&self, job: &Job, v: Centered, out: &mut [f64]) -> Result<()>;
}

impl Operator for Centered<'_> {
    fn products(&self, job: &Job) -> Result<Table> {
        Ok(Moments::of(job, self)?.products)
    }

    fn products_along(&self, job: &Job, v: View) -> Result<Table> {
        let map = Affine::new(job, v.array().into(), &[])?;
        Ok(Moments::of(job, &Rotated { a: *self, map, cols: v.cols() })?.products)
    }

    fn apply_twice(&self, job: &Job, v: View, mut out: ViewMut) -> Result<()> {
        let width = v.cols();
        let mut once = Buffer::zeroed(self.rows().saturating_mul(width))?;
        self.apply(job, v.array().into(), &mut once)?;
        let mut twice = Buffer::zeroed(self.cols().saturating_mul(width))?;
        let once = Array::strided(&once, (self.rows(), width), width);
        self.transposed().apply(job, once.into(), &mut twice)?;
        out.fill_from(job, Array::strided(&twice, (self.cols(), width), width))
    }

    fn apply(&self, job: &Job, v: Centered, out: &mut [f64]) -> Result<()> {
        Affine::new(job, v, &[])?.write(job, *self, out, |_, _| Ok(())).map(drop)
    }
}

/// AV.
struct Rotated<'a> {
    a: Centered<'a>,
    map: Affine,
    cols: usize,
}

impl Source for Rotated<'_> {
    fn rows(&self) -> usize {
        self.a.rows()
    }

    fn cols(&self) -> usize {
        self.cols
    }

    fn pack(&self, job: &Job, rows: Range<usize>, block: &mut Panels) -> Result<()> {
        let mut mapper = self.map.mapper(job, self.a.cols())?;
        for part in cut(rows.clone(), BLOCK) {
            let top = part.start - rows.start;
            mapper.map(self.a, part, &mut |[rows, cols], tile| {
                block.panel_mut(cols.start / PANEL)[top..][rows.clone()]
                    .copy_from_slice(&tile[..rows.len()]);
            })?;
        }
        Ok(())
    }
}
