//! Cholesky factors of symmetric matrices.

use fearless_simd::{f64x8, prelude::*};

use super::mat::{Mat, MatRef};
use super::products::product;
use super::split::cut;
use super::symmetric::{RANK, Triangle};
use super::tile::STRIP;
use crate::Result;
use crate::control::Job;
use crate::simd::vectorized;
use crate::simd::vectors::dot;

/// The lower triangular L with LLᵀ = A, for a positive definite A.
pub struct Cholesky(Mat);

impl Cholesky {
    /// Reads the lower triangle of `a`. Returns `None` if that is not positive definite to working
    /// precision.
    pub fn new(job: &Job, mut a: Mat) -> Result<Option<Self>> {
        let order = a.rows();
        let (values, stride) = a.storage();
        let triangle = Triangle { order, stride };
        for block in cut(0..order, RANK) {
            job.check()?;
            let (own, later) = values[block.start * stride..].split_at_mut(block.len() * stride);
            for strip in cut(block.clone(), STRIP) {
                let (known, rest) = own.split_at_mut((strip.start - block.start) * stride);
                let columns = &mut rest[..strip.len() * stride];
                triangle.subtract_products(job, (strip.start, columns), known, known)?;
                if !vectorized!(simd => factor_strip(simd, triangle, strip.start, columns)) {
                    return Ok(None);
                }
            }
            triangle.subtract_products(job, (block.end, later), own, own)?;
        }
        Ok(Some(Self(a)))
    }

    /// Replaces `x` with A⁻¹x.
    pub fn solve(&self, x: &mut [f64]) {
        vectorized!(_ => {
            for j in 0..x.len() {
                let column = self.0.column(j);
                let solved = x[j] / column[j];
                x[j] = solved;
                x[j + 1..].iter_mut().zip(&column[j + 1..]).for_each(|(x, l)| *x -= solved * l);
            }
            for j in (0..x.len()).rev() {
                let column = self.0.column(j);
                x[j] = (x[j] - dot(&column[j + 1..], &x[j + 1..])) / column[j];
            }
        });
    }

    /// The memory, for the next matrix.
    pub fn into_inner(self) -> Mat {
        self.0
    }
}

/// Factors a strip of `columns`, from column `first` on, which the earlier ones have already
/// updated. Returns whether all pivots were positive.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the indices number registers")]
fn factor_strip<S: Simd>(simd: S, triangle: Triangle, first: usize, columns: &mut [f64]) -> bool {
    let (mut corner, mut inverses) = ([[0.0; STRIP]; STRIP], [0.0; STRIP]);
    for (j, column) in columns.chunks_exact_mut(triangle.stride).enumerate() {
        let place = &mut column[first..first + STRIP];
        let mut values = f64x8::from_slice(simd, place);
        for earlier in &corner[..j] {
            values = f64x8::load_array_ref(simd, earlier).mul_add(-earlier[j], values);
        }
        let pivot = values.to_array()[j];
        if pivot.is_nan() || pivot <= 0.0 {
            return false;
        }
        inverses[j] = pivot.sqrt().recip();
        corner[j] = (values * inverses[j]).to_array();
        place.copy_from_slice(&corner[j]);
    }
    for top in (first + STRIP..triangle.order).step_by(STRIP) {
        let mut solved = [f64x8::splat(simd, 0.0); STRIP];
        for j in 0..STRIP {
            let place = &mut columns[j * triangle.stride + top..][..STRIP];
            let mut values = f64x8::from_slice(simd, place);
            for k in 0..j {
                values = solved[k].mul_add(-corner[k][j], values);
            }
            solved[j] = values * inverses[j];
            solved[j].store_slice(place);
        }
    }
    true
}

/// An L with LLᵀ = A, for the upper triangle of a positive semidefinite A. It is found by taking
/// the largest pivot each time.
///
/// The error in each entry of LLᵀ is small beside the diagonal entries of its own row and column.
/// So L keeps the small eigenvalues of a matrix whose rows differ greatly in scale.
pub struct PivotedCholesky {
    factor: Mat,
    /// The rows that were pivots, in order. The others depend on them, to working precision.
    pub pivots: Vec<usize>,
    /// Each diagonal entry after the earlier pivots have been eliminated.
    pub residuals: Vec<f64>,
}

impl PivotedCholesky {
    pub fn new(job: &Job, a: MatRef) -> Result<Self> {
        let (n, diagonal) = (a.rows(), a.diagonal());
        let rounding = n.max(64) as f64 * f64::EPSILON;
        let (mut factor, mut residuals) = (Mat::zeros(n, n)?, diagonal.clone());
        let (mut pivots, mut others) = (Vec::new(), (0..n).collect::<Vec<_>>());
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
