//! Orthogonal matrices as products of Householder reflections I − uuᵀ.

use super::gram_schmidt::subtract_along;
use crate::Result;
use crate::control::Job;
use crate::linalg::mat::{Mat, MatMut};
use crate::linalg::products::{product, subtract_product};
use crate::linalg::split::cut;
use crate::linalg::tile::PANEL;
use crate::simd::vectors::dot;
use crate::simd::{LANES, vectorized};

/// In a matrix of norm one or more this counts as zero, yet it is safe to square and divide by.
pub const TINY: f64 = 1e-100;

/// Q, the product of the reflections from the last column of `vectors` to the first.
pub struct Reflectors {
    pub vectors: Mat,
    /// Column j is zero from row `first` + j on.
    pub first: usize,
}

/// Replaces `x` with the u that reflects it onto its last axis, and returns its image there.
#[inline(always)]
pub fn reflect(x: &mut [f64]) -> f64 {
    let squared = dot(x, x);
    let Some(last) = x.last_mut().filter(|_| squared > TINY) else {
        x.fill(0.0);
        return 0.0;
    };
    let length = squared.sqrt().copysign(*last);
    *last += length;
    let scale = (length * *last).sqrt().recip();
    for entry in x {
        *entry *= scale;
    }
    -length
}

impl Reflectors {
    /// The Q whose last columns are the orthonormal `basis`, up to their signs.
    pub fn ending_in(job: &Job, mut basis: Mat) -> Result<Self> {
        let first = basis.rows() - basis.cols() + 1;
        let mut u = vec![0.0; basis.rows()];
        for j in (0..basis.cols()).rev() {
            let (own, beyond) = basis.column_mut(j).split_at_mut(first + j);
            beyond.fill(0.0);
            vectorized!(_ => reflect(own));
            own.clone_into(&mut u);
            let width = j.div_ceil(job.pieces((LANES * j * u.len()) as f64)).max(1);
            job.each(basis.columns_mut(0..j).groups(width), |(_, mut group)| {
                vectorized!(_ => for j in 0..group.cols() {
                    subtract_along(&u, &mut group.column_mut(j)[..u.len()]);
                });
                Ok(())
            })?;
        }
        Ok(Self { vectors: basis, first })
    }

    /// Multiplies `vectors` by Q.
    ///
    /// Reflecting Z by each column of U in turn gives Z − UW, where (I + L)W = UᵀZ and L is the part
    /// of UᵀU below the diagonal. So a block of reflections takes two products.
    pub fn apply(&self, job: &Job, mut vectors: MatMut) -> Result<()> {
        /// The reflections applied at once, and the vectors in one task: enough for fast products.
        const BLOCK: usize = 2 * PANEL;
        const GROUP: usize = 48;

        for steps in cut(0..self.vectors.cols(), BLOCK) {
            let rows = (self.first + steps.end).next_multiple_of(LANES).min(self.vectors.rows());
            let u = self.vectors.columns(steps).row_range(0..rows);
            let transposed = Mat::copy_of(job, u.dense().transposed())?;
            let overlaps = product(job, transposed.view(), u)?;
            let mut lower = vec![[0.0; BLOCK]; u.cols()];
            for (j, column) in lower.iter_mut().enumerate() {
                column[j + 1..u.cols()].copy_from_slice(&overlaps.column(j)[j + 1..]);
            }
            job.each(vectors.groups(GROUP), |(_, group)| {
                let z = group.top(rows);
                let mut w = product(job, transposed.view(), z.view())?;
                vectorized!(_ => for j in 0..w.cols() {
                    let mut column = [0.0; BLOCK];
                    column[..u.cols()].copy_from_slice(w.column(j));
                    for (i, below) in lower.iter().enumerate() {
                        let own = column[i];
                        column.iter_mut().zip(below).for_each(|(entry, l)| *entry -= own * l);
                    }
                    w.column_mut(j).copy_from_slice(&column[..u.cols()]);
                });
                subtract_product(job, z, u, w)
            })?;
        }
        Ok(())
    }
}
