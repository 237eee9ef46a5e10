//! Eigenvectors of a symmetric tridiagonal matrix by the implicit QR algorithm, which also works
//! for repeated eigenvalues.
//!
//! The rotations are recorded. Their product is the matrix of eigenvectors, so applying them in
//! reverse to an axis gives one vector, independently of the others.

use std::ops::Range;

use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Dense, reserve};
use crate::error::ensure;
use crate::linalg::mat::Mat;
use crate::linalg::qr::householder::TINY;
use crate::simd::{LANES, vectorized};

/// Vectors rotated together: enough to hide the latency of a rotation.
const BATCH: usize = 4 * LANES;
/// The limit on QR sweeps for each eigenvalue. With Wilkinson's shift, about two are needed.
const MOST_SWEEPS: usize = 30;

pub struct Rotations {
    /// The first row of each sweep, and the cosine and sine for each row and the next.
    sweeps: Vec<(usize, Vec<[f64; 2]>)>,
    /// The rows in which the values ended up, largest value first.
    rows: Vec<usize>,
}

impl Rotations {
    /// `above` has an entry for each row, and `norm` is the largest value.
    pub fn diagonalizing(job: &Job, diagonal: &[f64], above: &[f64], norm: f64) -> Result<Self> {
        let (mut d, mut e) = (diagonal.to_vec(), above.to_vec());
        let (mut sweeps, mut end) = (Vec::new(), d.len());
        while end > 1 {
            let is_split = |&i: &usize| e[i].abs() <= f64::EPSILON / 2.0 * norm;
            let start = (0..end).rfind(is_split).unwrap_or(0);
            e[start] = 0.0;
            if start + 1 == end {
                end = start;
                continue;
            }
            job.check()?;
            ensure!(
                sweeps.len() < MOST_SWEEPS * d.len(),
                "the eigenvectors for X did not converge"
            );
            sweeps.push((start, sweep(&mut d, &mut e, start..end)?));
        }
        let mut rows: Vec<usize> = (0..d.len()).collect();
        rows.sort_by(|&i, &j| d[j].total_cmp(&d[i]));
        Ok(Self { sweeps, rows })
    }

    /// The eigenvectors of the `count` largest values.
    pub fn vectors(&self, job: &Job, count: usize) -> Result<Mat> {
        /// Sweeps between two checks for an interrupt.
        const CHECK_INTERVAL: usize = 256;
        let n = self.rows.len();
        let mut vectors = Mat::zeros(n, count)?;
        job.each(vectors.groups(BATCH), |(first, mut group)| {
            let mut x = Buffer::<[f64; BATCH]>::zeroed(n)?;
            // From zeros, the entries would decay into subnormal numbers, which are slow.
            x.fill([TINY; BATCH]);
            (0..group.cols()).for_each(|j| x[self.rows[first + j]][j] = 1.0);
            for sweeps in self.sweeps.rchunks(CHECK_INTERVAL) {
                job.check()?;
                vectorized!(_ => for (start, rotations) in sweeps.iter().rev() {
                    let x = &mut x[*start..=start + rotations.len()];
                    let mut lower = x[rotations.len()];
                    for (k, &[c, s]) in rotations.iter().enumerate().rev() {
                        let upper = x[k];
                        x[k + 1] = std::array::from_fn(|j| s * upper[j] + c * lower[j]);
                        lower = std::array::from_fn(|j| c * upper[j] - s * lower[j]);
                    }
                    x[0] = lower;
                });
            }
            group.fill_from(job, Dense::strided(x.as_flattened(), (n, group.cols()), BATCH))
        })?;
        Ok(vectors)
    }
}

/// One shifted QR step on the `rows` of an unreduced block: a rotation of the first two makes a
/// bulge, which the others chase down and out.
fn sweep(d: &mut [f64], e: &mut [f64], rows: Range<usize>) -> Result<Vec<[f64; 2]>> {
    let (first, last) = (rows.start, rows.end - 1);
    let half_gap = (d[last - 1] - d[last]) / 2.0;
    let shift =
        d[last] - e[last] * e[last] / (half_gap + half_gap.hypot(e[last]).copysign(half_gap));

    let mut rotations = Vec::new();
    reserve(&mut rotations, last - first)?;
    let (mut x, mut bulge) = (d[first] - shift, e[first + 1]);
    for k in first..last {
        let length = (x * x + bulge * bulge).sqrt();
        let (c, s) = if length > TINY { (x / length, bulge / length) } else { (1.0, 0.0) };
        if k > first {
            e[k] = length;
        }
        let moved = s * (d[k + 1] - d[k]) + 2.0 * c * e[k + 1];
        (d[k], d[k + 1]) = (d[k] + s * moved, d[k + 1] - s * moved);
        x = c * moved - e[k + 1];
        if k + 1 < last {
            (bulge, e[k + 2]) = (s * e[k + 2], c * e[k + 2]);
        }
        rotations.push([c, s]);
    }
    e[last] = x;
    Ok(rotations)
}
