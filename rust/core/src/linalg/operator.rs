//! What the singular value solvers need of a matrix A, and how a dense one provides it.

use std::ops::Range;

use super::affine::{Affine, BLOCK_ROWS};
use super::centered::Centered;
use super::cross_products::CrossProducts;
use super::mat::{Mat, MatMut, MatRef};
use super::split::cut;
use super::tile::{PANEL, Packed};
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Dense};

pub trait Operator: Sync {
    fn cols(&self) -> usize;

    /// Returns AᵀA, in the upper triangle.
    fn cross_products(&self, job: &Job) -> Result<Mat>;

    /// Returns (AV)ᵀAV, in the upper triangle. Its rounding error is small if AV is.
    fn cross_products_along(&self, job: &Job, v: MatRef) -> Result<Mat>;

    /// Writes AV to the leading columns of the row-major `out`.
    fn apply(&self, job: &Job, v: Centered, out: &mut [f64]) -> Result<()>;

    /// Writes AᵀAV to `out`.
    fn apply_normal(&self, job: &Job, v: MatRef, out: MatMut) -> Result<()>;
}

impl Operator for Centered<'_> {
    fn cols(&self) -> usize {
        Centered::cols(self)
    }

    fn cross_products(&self, job: &Job) -> Result<Mat> {
        Ok(CrossProducts::of(job, *self)?.products)
    }

    fn cross_products_along(&self, job: &Job, v: MatRef) -> Result<Mat> {
        let map = Affine::new(job, v.dense().into(), &[])?;
        let pack = |rows: Range<usize>, block: &mut Packed| {
            let mut mapper = map.mapper(job, self.cols())?;
            cut(rows.clone(), BLOCK_ROWS).try_for_each(|part| {
                let top = part.start - rows.start;
                mapper.map(*self, part, &mut |[rows, cols], tile| {
                    block.panel_mut(cols.start / PANEL)[top..][rows.clone()]
                        .copy_from_slice(&tile[..rows.len()]);
                })
            })
        };
        Ok(CrossProducts::of_blocks(job, (self.rows(), v.cols()), &pack)?.products)
    }

    fn apply(&self, job: &Job, v: Centered, out: &mut [f64]) -> Result<()> {
        Affine::new(job, v, &[])?.write(job, *self, out, |_, _| Ok(())).map(drop)
    }

    fn apply_normal(&self, job: &Job, v: MatRef, mut out: MatMut) -> Result<()> {
        let width = v.cols();
        let mut once = Buffer::zeroed(self.rows().saturating_mul(width))?;
        self.apply(job, v.dense().into(), &mut once)?;
        let mut twice = Buffer::zeroed(self.cols().saturating_mul(width))?;
        let once = Dense::strided(&once, (self.rows(), width), width);
        self.transposed().apply(job, once.into(), &mut twice)?;
        out.fill_from(job, Dense::strided(&twice, (self.cols(), width), width))
    }
}
