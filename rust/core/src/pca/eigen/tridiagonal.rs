//! Eigenvalues and eigenvectors of a symmetric tridiagonal matrix of norm one or more.
//!
//! Bisection finds each value and a twisted factorisation each vector, independently of the
//! others, so the work is parallel and only the wanted vectors are paid for.

use faer::diag::DiagRef;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::{Par, Spec};
use fearless_simd::prelude::*;

use crate::Result;
use crate::control::Job;
use crate::error::invalid;
use crate::pca::basis::orthonormalize;
use crate::pca::product::cut;
use crate::pca::table::{LINE, Table};
use crate::pca::with_scratch;
use crate::simd::vectorized;

/// Values bisected together: enough independent divisions to hide their latency.
const BATCH: usize = 4 * LINE;
/// Stands in for a zero that would be divided by, or would be divided by zero.
const TINY: f64 = 1e-100;
/// Vectors whose values are this far apart, relative to the largest, overlap by less than a
/// hundredth, which orthogonalising removes without harm to their residuals.
const SEPARATED: f64 = 1e-12;
/// Values below this share of the largest are rounding error, and any basis suits them.
const NOISE: f64 = 64.0 * f64::EPSILON;

pub struct Tridiagonal {
    pub diagonal: Vec<f64>,
    /// The entry above each diagonal entry; zero for the first.
    pub above: Vec<f64>,
}

impl Tridiagonal {
    /// All eigenvalues, largest first, each to within rounding of the largest.
    pub fn values(&self, job: &Job) -> Result<Vec<f64>> {
        let n = self.diagonal.len();
        let below = |i: usize| self.above.get(i + 1).map_or(0.0, |e| e.abs());
        let gershgorin = |i: usize| self.diagonal[i].abs() + self.above[i].abs() + below(i);
        let bound = (0..n).map(gershgorin).fold(0.0, f64::max);
        let squares: Vec<f64> = self.above.iter().map(|e| (e * e).max(TINY)).collect();
        let batches = job.map(cut(0..n, BATCH), |ranks| {
            Ok(vectorized!(simd => bisect(simd, &self.diagonal, &squares, bound, ranks.start)))
        })?;
        Ok(batches.as_flattened()[..n].to_vec())
    }

    /// The eigenvectors of the first `count` of `values`.
    pub fn vectors(&self, job: &Job, values: &[f64], count: usize) -> Result<Table> {
        let close = |pair: &[f64]| pair[0] - pair[1] < SEPARATED * values[0];
        let separated = values.windows(2).take(count).position(close).unwrap_or(count);
        if separated < count && values[separated] > NOISE * values[0] {
            return self.clustered_vectors(count);
        }
        let mut vectors = Table::zeros(values.len(), count)?;
        let (storage, stride) = vectors.storage();
        let tasks = storage.chunks_mut(BATCH * stride).zip(values[..separated].chunks(BATCH));
        job.each(tasks, |(columns, values)| {
            let mut ratios = vec![[0.0; 2]; self.diagonal.len()];
            for (column, &value) in columns.chunks_exact_mut(stride).zip(values) {
                self.twist(value, &mut ratios, column);
            }
            Ok(())
        })?;
        orthonormalize(job, vectors.view_mut(), 0)?;
        Ok(vectors)
    }

    /// Eliminates T − value·I from both ends. The row where the two meet with the smallest pivot
    /// holds a large entry of the eigenvector, and the multipliers give the others from it.
    fn twist(&self, value: f64, ratios: &mut [[f64; 2]], vector: &mut [f64]) {
        let (d, e) = (&self.diagonal, &self.above);
        let n = d.len();
        let guarded = |pivot: f64| if pivot.abs() < TINY { TINY } else { pivot };
        let (mut down, mut up) = (d[0] - value, d[n - 1] - value);
        for (i, j) in (1..n).zip((0..n - 1).rev()) {
            ratios[i][0] = e[i] / guarded(down);
            ratios[j][1] = e[j + 1] / guarded(up);
            down = d[i] - value - e[i] * ratios[i][0];
            up = d[j] - value - e[j + 1] * ratios[j][1];
        }
        let pivot = |i: usize| {
            let below = e.get(i + 1).map_or(0.0, |e| e * ratios[i][1]);
            (d[i] - value - e[i] * ratios[i][0] - below).abs()
        };
        let meeting = (0..n).map(|i| (pivot(i), i)).min_by(|a, b| a.0.total_cmp(&b.0));
        let meeting = meeting.map_or(0, |(_, i)| i);

        // Entries decay fast in a graded matrix, and subnormal numbers would slow all products.
        let flushed = |entry: f64| if entry.abs() < TINY * TINY { 0.0 } else { entry };
        vector[meeting] = 1.0;
        for i in (0..meeting).rev() {
            vector[i] = flushed(-ratios[i + 1][0] * vector[i + 1]);
        }
        for i in meeting + 1..n {
            vector[i] = flushed(-ratios[i - 1][1] * vector[i - 1]);
        }
        for entry in vector.iter_mut().filter(|entry| entry.abs() < TINY) {
            *entry = 0.0;
        }
    }

    /// Divide and conquer, which finds all vectors on one thread but minds no repeated value.
    fn clustered_vectors(&self, count: usize) -> Result<Table> {
        let n = self.diagonal.len();
        let (mut values, mut all) = (Table::zeros(n, 1)?, Table::zeros(n, n)?);
        let with_vectors = ComputeEigenvectors::Yes;
        let needed =
            evd::self_adjoint_evd_scratch::<f64>(n, with_vectors, Par::Seq, Spec::default());
        let solved = with_scratch(needed, |scratch| {
            evd::tridiagonal_self_adjoint_evd(
                DiagRef::from_slice(&self.diagonal),
                DiagRef::from_slice(&self.above[1..]),
                values.view_mut().col_mut(0).as_diagonal_mut(),
                Some(all.view_mut()),
                Par::Seq,
                scratch,
                Spec::default(),
            )
        })?;
        solved.map_err(|_| invalid!("the eigenvectors for X did not converge"))?;
        let mut vectors = Table::zeros(n, count)?;
        vectors.view_mut().copy_from(all.view().reverse_cols().subcols(0, count));
        Ok(vectors)
    }
}

/// The [`BATCH`] eigenvalues that follow the `first` largest, all within ±`bound`.
///
/// By Sylvester's law, T − x·I has as many positive pivots as T has eigenvalues above x.
#[inline(always)]
fn bisect<S: Simd>(
    simd: S,
    diagonal: &[f64],
    squares: &[f64],
    bound: f64,
    first: usize,
) -> [f64; BATCH] {
    const CHAINS: usize = 4;
    let lanes = S::f64s::LEN;
    let (zero, one) = (S::f64s::splat(simd, 0.0), S::f64s::splat(simd, 1.0));
    let ranks: [f64; BATCH] = std::array::from_fn(|i| (first + i) as f64);
    let mut values = [0.0; BATCH];
    for (values, ranks) in values.chunks_mut(CHAINS * lanes).zip(ranks.chunks(CHAINS * lanes)) {
        let mut x = [zero; CHAINS];
        let mut step = bound;
        for _ in 0..=f64::MANTISSA_DIGITS {
            let (mut pivots, mut larger) = ([one; CHAINS], [zero; CHAINS]);
            for (&d, &square) in diagonal.iter().zip(squares) {
                let (d, square) = (S::f64s::splat(simd, d), S::f64s::splat(simd, square));
                for c in 0..CHAINS {
                    // A zero pivot makes the next infinite and the one after right again.
                    pivots[c] = d - x[c] - square / pivots[c];
                    larger[c] += pivots[c].simd_ge(zero).select(one, zero);
                }
            }
            step /= 2.0;
            for c in 0..CHAINS {
                let rank = S::f64s::from_slice(simd, &ranks[c * lanes..][..lanes]);
                x[c] = larger[c].simd_gt(rank).select(x[c] + step, x[c] - step);
            }
        }
        for (x, values) in x.iter().zip(values.chunks_mut(lanes)) {
            x.store_slice(values);
        }
    }
    values
}
