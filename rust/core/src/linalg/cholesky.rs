//! Cholesky factors of symmetric matrices, which are given by their upper triangles.

use super::mat::{Mat, MatRef};
use super::products::{product, transposed_product};
use super::split::cut;
use super::tile::PANEL;
use crate::Result;
use crate::control::Job;
use crate::simd::vectorized;
use crate::simd::vectors::dot;

/// The upper triangular R with RᵀR = A, for a positive definite A.
pub struct Cholesky(Mat);

impl Cholesky {
    /// Returns `None` if `a` is not positive definite to working precision.
    pub fn new(job: &Job, mut a: Mat) -> Result<Option<Self>> {
        /// Rows of R that are found together, after one product with all the rows above them.
        const BLOCK: usize = PANEL;
        let n = a.rows();
        for rows in cut(0..n, BLOCK) {
            let above = |columns| a.columns(columns).row_range(0..rows.start);
            let known = transposed_product(job, above(rows.clone()), above(rows.start..n))?;
            let mut diagonal_block = [[0.0; BLOCK]; BLOCK];
            for j in 0..n - rows.start {
                let column = &mut a.column_mut(rows.start + j)[rows.clone()];
                for (i, (own, known)) in diagonal_block.iter_mut().zip(known.column(j)).enumerate()
                {
                    if i == j {
                        let pivot = column[i] - known - dot(&column[..i], &column[..i]);
                        if pivot.is_nan() || pivot <= 0.0 {
                            return Ok(None);
                        }
                        column[i] = pivot.sqrt();
                        own[..=i].copy_from_slice(&column[..=i]);
                        break;
                    }
                    column[i] = (column[i] - known - dot(&own[..i], &column[..i])) / own[i];
                }
            }
        }
        Ok(Some(Self(a)))
    }

    /// Replaces `x` with A⁻¹x.
    pub fn solve(&self, x: &mut [f64]) {
        vectorized!(_ => {
            for j in 0..x.len() {
                let column = self.0.column(j);
                x[j] = (x[j] - dot(&column[..j], &x[..j])) / column[j];
            }
            for j in (0..x.len()).rev() {
                let column = self.0.column(j);
                let solved = x[j] / column[j];
                x[..j].iter_mut().zip(column).for_each(|(x, r)| *x -= solved * r);
                x[j] = solved;
            }
        });
    }
}

/// An L with LLᵀ = A, for a positive semidefinite A, found by taking the largest pivot each time.
///
/// The error in each entry of LLᵀ is small beside the diagonal entries of its own row and column.
/// So L keeps the small eigenvalues of a matrix whose rows differ greatly in scale.
pub struct PivotedCholesky {
    factor: Mat,
    /// The rows that were pivots, in order. The others depend on them, to working precision.
    pub pivots: Vec<usize>,
    /// What the earlier pivots left of each diagonal entry.
    pub residuals: Vec<f64>,
}

impl PivotedCholesky {
    pub fn new(job: &Job, a: MatRef) -> Result<Self> {
        let (n, diagonal) = (a.rows(), a.diagonal());
        let rounding = n.max(64) as f64 * f64::EPSILON;
        let (mut factor, mut residuals) = (Mat::zeros(n, n)?, diagonal.clone());
        let (mut pivots, mut others) = (Vec::new(), Vec::from_iter(0..n));
        loop {
            job.check()?;
            let independent = others.iter().filter(|&&i| residuals[i] > rounding * diagonal[i]);
            let Some(&j) = independent.max_by(|&&i, &&j| residuals[i].total_cmp(&residuals[j]))
            else {
                return Ok(Self { factor, pivots, residuals });
            };
            others.retain(|&i| i != j);
            let (earlier, mut next) = factor.split(pivots.len()..pivots.len() + 1);
            let row = Mat::copy_of(job, earlier.row_range(j..j + 1).dense().transposed())?;
            let (known, column) = (product(job, earlier, row.view())?, next.column_mut(0));
            column[j] = residuals[j].sqrt();
            for &i in &others {
                column[i] = (a.column(i.max(j))[i.min(j)] - known.column(0)[i]) / column[j];
                residuals[i] -= column[i] * column[i];
            }
            pivots.push(j);
        }
    }

    /// L, with a column for each pivot.
    pub fn factor(&self) -> MatRef<'_> {
        self.factor.columns(0..self.pivots.len())
    }
}
