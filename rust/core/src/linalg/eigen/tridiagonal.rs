//! Eigenvalues and eigenvectors of a symmetric tridiagonal matrix of norm one or more.
//!
//! Bisection finds each value and a twisted factorisation each vector, independently of the
//! others, so the work is parallel and only the wanted vectors are paid for. That fails for
//! repeated values, whose vectors come from [`Rotations`] instead.

use fearless_simd::{f64x8, prelude::*};

use super::rotations::Rotations;
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Dense};
use crate::linalg::mat::Mat;
use crate::linalg::qr::gram_schmidt::orthonormalize;
use crate::linalg::qr::householder::TINY;
use crate::linalg::split::cut;
use crate::simd::{LANES, Lanes, vectorized};

/// Values bisected together: enough independent divisions to hide their latency.
const BATCH: usize = 4 * LANES;
/// Eigenvalues this far apart, relative to the largest, give vectors that overlap by less than
/// 0.01. Orthogonalising removes that overlap without harming their residuals.
const SEPARATED: f64 = 1e-12;
/// Values below this fraction of the largest are rounding error, so any basis will do for them.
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

    /// The eigenvectors of the first `count` of `values`. Below `floor`, any basis will do.
    pub fn vectors(&self, job: &Job, values: &[f64], count: usize, floor: f64) -> Result<Mat> {
        let close = |pair: &[f64]| pair[0] - pair[1] < SEPARATED * values[0];
        let separated = values.windows(2).take(count).position(close).unwrap_or(count);
        if separated < count && values[separated] > floor.max(NOISE * values[0]) {
            return Rotations::diagonalizing(job, &self.diagonal, &self.above, values[0])?
                .vectors(job, count);
        }
        let mut vectors = Mat::zeros(values.len(), count)?;
        job.each(vectors.columns_mut(0..separated).groups(BATCH), |(first, mut batch)| {
            let n = values.len();
            let mut scratch = Buffer::zeroed(3 * n)?;
            let (ratios, found) = scratch.split_at_mut(2 * n);
            for (at, mut group) in batch.groups(LANES) {
                let own =
                    std::array::from_fn(|lane| values[first + at + lane.min(group.cols() - 1)]);
                vectorized!(simd => self.twist(simd, own, ratios.as_chunks_mut().0, found));
                group.fill_from(
                    job,
                    Dense::strided(found.as_flattened(), (n, group.cols()), LANES),
                )?;
            }
            Ok(())
        })?;
        orthonormalize(job, vectors.view_mut(), 0)?;
        Ok(vectors)
    }

    /// Eliminates T − value·I from both ends. The row where the two meet with the smallest pivot
    /// holds a large entry of the eigenvector, and the multipliers give the others from it.
    /// Each lane has its own value.
    #[inline(always)]
    fn twist<S: Simd>(
        &self,
        simd: S,
        values: Lanes,
        ratios: &mut [[Lanes; 2]],
        vectors: &mut [Lanes],
    ) {
        let (d, e, n) = (&self.diagonal, &self.above, self.diagonal.len());
        let (zero, tiny) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, TINY));
        let minus_value = -f64x8::from_slice(simd, &values);
        let (mut down, mut up) = (minus_value + d[0], minus_value + d[n - 1]);
        for (i, j) in (1..n).zip((0..n - 1).rev()) {
            let above = f64x8::splat(simd, e[i]) / unless_tiny(down, tiny);
            let below = f64x8::splat(simd, e[j + 1]) / unless_tiny(up, tiny);
            above.store_slice(&mut ratios[i][0]);
            below.store_slice(&mut ratios[j][1]);
            (down, up) = (minus_value + d[i] - above * e[i], minus_value + d[j] - below * e[j + 1]);
        }

        let (mut least, mut meeting) = (f64x8::splat(simd, f64::INFINITY), zero);
        for (i, [above, below]) in ratios.iter().enumerate() {
            let above = f64x8::from_slice(simd, above) * e[i];
            let below = f64x8::from_slice(simd, below) * e.get(i + 1).copied().unwrap_or(0.0);
            let pivot = (minus_value + d[i] - above - below).abs();
            meeting = pivot.simd_lt(least).select(zero + i as f64, meeting);
            least = pivot.simd_lt(least).select(pivot, least);
        }

        // Entries decay fast in a graded matrix, and subnormal numbers would slow all products.
        let mut next = zero;
        for i in (0..n).rev() {
            let entry = meeting.simd_eq(i as f64).select(zero + 1.0, next);
            unless_tiny(entry, zero).store_slice(&mut vectors[i]);
            next = -f64x8::from_slice(simd, &ratios[i][0]) * entry;
            next = next.abs().simd_lt(TINY * TINY).select(zero, next);
        }
        next = zero;
        for i in 0..n {
            let entry =
                meeting.simd_lt(i as f64).select(next, f64x8::from_slice(simd, &vectors[i]));
            unless_tiny(entry, zero).store_slice(&mut vectors[i]);
            next = -f64x8::from_slice(simd, &ratios[i][1]) * entry;
            next = next.abs().simd_lt(TINY * TINY).select(zero, next);
        }
    }
}

#[inline(always)]
fn unless_tiny<S: Simd>(values: f64x8<S>, otherwise: f64x8<S>) -> f64x8<S> {
    values.abs().simd_lt(TINY).select(otherwise, values)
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
                    // A zero pivot needs no guard: the next is infinite, and the count stays right.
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
