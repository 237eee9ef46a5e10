//! Orthogonal matrices as products of Householder reflections I − uuᵀ.

use super::algebra::{overlaps, subtract_product};
use super::table::{Table, ViewMut};
use super::{LINE, TINY, cut};
use crate::Result;
use crate::control::Job;
use crate::simd::vectorized;
use crate::simd::vectors::dot;

/// Q, the product of the reflections from the last column of `vectors` to the first.
pub struct Reflectors {
    pub vectors: Table,
    /// Column j is zero from row `first` + j on.
    pub first: usize,
}

/// Replaces `x` with the u that reflects it onto its last axis, and returns where it lands.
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
    /// The Q whose last columns are the orthonormal `basis`, but for their signs.
    pub fn ending_in(job: &Job, mut basis: Table) -> Result<Self> {
        let first = basis.rows() - basis.cols() + 1;
        let mut u = vec![0.0; basis.rows()];
        for j in (0..basis.cols()).rev() {
            let (own, beyond) = basis.column_mut(j).split_at_mut(first + j);
            beyond.fill(0.0);
            vectorized!(_ => reflect(own));
            own.clone_into(&mut u);
            let width = j.div_ceil(job.pieces((LINE * j * u.len()) as f64)).max(1);
            job.each(basis.columns_mut(0..j).groups(width), |(_, mut group)| {
                vectorized!(_ => for j in 0..group.cols() {
                    let column = &mut group.column_mut(j)[..u.len()];
                    let part = dot(&u, column);
                    column.iter_mut().zip(&u).for_each(|(entry, u)| *entry -= part * u);
                });
                Ok(())
            })?;
        }
        Ok(Self { vectors: basis, first })
    }

    /// Multiplies `vectors` by Q.
    ///
    /// Reflections by the columns of U, in order, take UW from Z, where (I + L)W = UᵀZ and L is
    /// the part of UᵀU below the diagonal.
    pub fn apply(&self, job: &Job, mut vectors: ViewMut) -> Result<()> {
        /// Reflections applied at once, and vectors a task: enough for products to run well.
        const BLOCK: usize = 32;
        const GROUP: usize = 48;

        if vectors.cols() == 0 {
            return Ok(());
        }
        let blocks = job.map(cut(0..self.vectors.cols(), BLOCK), |steps| {
            let rows = (self.first + steps.end).next_multiple_of(LINE).min(self.vectors.rows());
            let u = self.vectors.columns(steps).top(rows);
            let (overlaps, mut lower) = (overlaps(job, u, u)?, vec![[0.0; BLOCK]; u.cols()]);
            for (j, column) in lower.iter_mut().enumerate() {
                column[j + 1..u.cols()].copy_from_slice(&overlaps.column(j)[j + 1..]);
            }
            Ok((u, lower))
        })?;
        job.each(vectors.groups(GROUP), |(_, mut group)| {
            for &(u, ref lower) in &blocks {
                let z = group.view_mut().top(u.rows());
                let mut w = overlaps(job, u, z.view())?;
                vectorized!(_ => for j in 0..w.cols() {
                    let mut column = [0.0; BLOCK];
                    column[..u.cols()].copy_from_slice(w.column(j));
                    for (i, below) in lower.iter().enumerate() {
                        let own = column[i];
                        column.iter_mut().zip(below).for_each(|(entry, l)| *entry -= own * l);
                    }
                    w.column_mut(j).copy_from_slice(&column[..u.cols()]);
                });
                subtract_product(job, z, u, w)?;
            }
            Ok(())
        })
    }
}
