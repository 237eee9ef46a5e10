//! The products AW and AᵀB of stored matrices.
//!
//! W or B usually has only a few columns, so A is read in place rather than packed. One task sums
//! each entry, in an order that depends only on the shapes.

use std::array;

use super::mat::{Mat, MatMut, MatRef};
use super::split::cut;
use super::tile::{PANEL, STRIP, add_tile};
use crate::Result;
use crate::control::Job;
use crate::simd::{LANES, vectorized};

/// The most rows of A that are taken at a time.
const HEIGHT: usize = 1024;
/// The entries of A that are taken at a time: they stay in the second-level cache.
const CACHED: usize = 32 * HEIGHT;

/// Returns AW.
pub fn product(job: &Job, a: MatRef, w: MatRef) -> Result<Mat> {
    let mut out = Mat::zeros(a.rows(), w.cols())?;
    add_product(job, out.view_mut(), a, w).map(|()| out)
}

/// Returns AᵀB. It is computed as (BᵀA)ᵀ if B is narrower, so only the narrow factor is copied.
pub fn transposed_product(job: &Job, a: MatRef, b: MatRef) -> Result<Mat> {
    if a.cols() > b.cols() {
        return Mat::copy_of(job, transposed_product(job, b, a)?.dense().transposed());
    }
    let mut out = Mat::zeros(a.cols(), b.cols())?;
    let depth = (CACHED / a.cols().max(LANES)).max(HEIGHT).next_multiple_of(LANES);
    let mut transposed = Mat::zeros(a.cols(), depth.min(a.rows()))?;
    for rows in cut(0..a.rows(), depth) {
        transposed.fill_from(job, a.row_range(rows.clone()).dense().transposed())?;
        add_product(job, out.view_mut(), transposed.columns(0..rows.len()), b.row_range(rows))?;
    }
    Ok(out)
}

/// Subtracts AW from `out`.
pub fn subtract_product(job: &Job, out: MatMut, a: MatRef, mut w: Mat) -> Result<()> {
    w.storage().0.iter_mut().for_each(|entry| *entry = -*entry);
    add_product(job, out, a, w.view())
}

fn add_product(job: &Job, mut out: MatMut, a: MatRef, w: MatRef) -> Result<()> {
    // These products run at peak speed, so a task needs twice the usual work to be worth a thread.
    let pieces = job.pieces(a.rows() as f64 * a.cols() as f64 * w.cols() as f64 / 2.0);
    let height = a.rows().div_ceil(if a.rows() > w.cols() { pieces } else { 1 });
    let height = height.clamp(1, HEIGHT).next_multiple_of(PANEL);
    let groups = pieces.div_ceil(a.rows().div_ceil(height).max(1));
    let width = w.cols().div_ceil(groups).max(1).next_multiple_of(STRIP);
    let depth = CACHED / a.rows().clamp(1, HEIGHT);
    job.each(out.blocks(height, width), |([top, first], mut block)| {
        for terms in cut(0..a.cols(), depth) {
            job.check()?;
            let (entries, stride) = a.storage_from(top, terms.start);
            vectorized!(simd => for (strip, out) in block.chunks_mut(STRIP).enumerate() {
                // A strip that sticks out of W repeats the last column.
                let column = |r: usize| first + strip * STRIP + r.min(out.len() - 1);
                let len = terms.len();
                let weights: [_; STRIP] = array::from_fn(|r| &w.column(column(r))[terms.start..][..len]);
                for rows in cut(0..out[0].len(), PANEL) {
                    let right = |t: usize| &entries[t * stride + rows.start..];
                    add_tile(simd, 0..len, |t, r| weights[r][t], right, rows.clone(), out);
                }
            });
        }
        Ok(())
    })
}
