//! The large outputs of a fit: coefficients, scores and Hotelling's T². All are row-major.

use std::ops::Range;

use faer::MatMut;

use super::basis::orthonormalize;
use super::fingerprint;
use super::fit::Fit;
use super::product::cut;
use super::project::{Affine, BLOCK, work};
use super::source::{Centered, Transposed};
use super::spectrum::SOUND;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::zeros;
use crate::simd::vectorized;

/// What became of T², which takes every component that is not null.
pub enum Distances {
    Written,
    /// Too few were asked for. [`Fit::write_distances`] on a fit of all components gives it, as
    /// long as the data still has this [`fingerprint`](super::fingerprint()).
    Deferred {
        fingerprint: u64,
    },
}

impl Fit<'_> {
    /// Fills arrays of zeros: `coeff` has a row for each variable, the others for each sample.
    pub fn write(
        &self,
        coeff: &mut [f64],
        score: &mut [f64],
        tsquared: &mut [f64],
        control: &Control,
    ) -> Result<Distances> {
        let k = self.components();
        let distance = self.distance();
        let deferred = distance.whitening.len() > k;
        control.run(self.work(), |job| {
            let signs = self.write_coefficients(job, coeff)?;
            let fingerprint = if self.scores_are_known() {
                self.copy_scores(&signs, score);
                if deferred { fingerprint::of_matrix(job, self.x)? } else { 0 }
            } else {
                // The rows are in the cache just now, so their checksum is nearly free.
                let checksum = |rows, _: &mut [f64]| {
                    Ok(if deferred { fingerprint::of_block(self.x, rows) } else { 0 })
                };
                let rows = Centered::new(self.x, &self.origin);
                fingerprint::combine(self.scoring(coeff)?.write(job, &rows, score, checksum)?)
            };
            self.mark_gaps(score);
            if deferred {
                return Ok(Distances::Deferred { fingerprint });
            }
            let blocks = tsquared.chunks_mut(BLOCK).zip(score.chunks(BLOCK * k.max(1)));
            job.each(blocks, |(out, scores)| {
                out.iter_mut().zip(scores.chunks(k)).for_each(|(out, row)| *out = distance.of(row));
                Ok(())
            })?;
            self.mark_gaps(tsquared);
            Ok(Distances::Written)
        })
    }

    /// Writes T² alone, for a fit of all components, without storing the scores.
    pub fn write_distances(&self, tsquared: &mut [f64], control: &Control) -> Result<()> {
        let distance = self.distance();
        control.run(self.work(), |job| {
            if self.scores_are_known() {
                let mut score = zeros(self.x.rows() * self.components())?;
                self.copy_scores(&vec![1.0; self.components()], &mut score);
                let rows = score.chunks(self.components().max(1));
                tsquared.iter_mut().zip(rows).for_each(|(out, row)| *out = distance.of(row));
                return Ok(());
            }
            let mut coeff = zeros(self.x.cols().saturating_mul(self.components()))?;
            self.write_coefficients(job, &mut coeff)?;
            let rows = Centered::new(self.x, &self.origin);
            self.scoring(&coeff)?.summarize(job, &rows, tsquared, |row| distance.of(row))
        })?;
        self.mark_gaps(tsquared);
        Ok(())
    }

    fn work(&self) -> f64 {
        work(self.x.rows(), self.x.cols(), self.components())
    }

    /// The leading components that the data reaches. The others score zero.
    fn scored(&self) -> usize {
        self.components().min(self.spectrum.values.len())
    }

    /// The leading components whose vectors on the long side need no repair.
    fn sound(&self) -> usize {
        let values = &self.spectrum.values[..self.scored()];
        values.partition_point(|&value| value > SOUND * values[0])
    }

    /// The scores of wide data are US, unless rows were weighted or coefficients repaired.
    pub(super) fn scores_are_known(&self) -> bool {
        self.wide && self.standard.keeps_rows() && self.sound() == self.scored()
    }

    /// Writes `coeff` and returns the sign that MATLAB's rule gave each singular vector.
    pub(super) fn write_coefficients(&self, job: &Job, coeff: &mut [f64]) -> Result<Vec<f64>> {
        let (p, k) = (self.x.cols(), self.components());
        if k == 0 {
            return Ok(Vec::new());
        }
        let (values, vectors) = (&self.spectrum.values, self.spectrum.vectors.view());
        if self.wide {
            // V = ZᵀU / S, whose columns lose their orthogonality as S shrinks.
            let scale = |j: usize| if values[j] > 0.0 { values[j].sqrt().recip() } else { 0.0 };
            let scales: Vec<f64> = (0..self.scored()).map(scale).collect();
            let shape = (vectors.nrows(), scales.len());
            let map = Affine::new(shape, |i, j| vectors[(i, j)] * scales[j], |_| 0.0)?;
            map.write(job, &Transposed(self.standard.apply(self.x)), coeff, |_, _| Ok(()))?;
            orthonormalize(job, MatMut::from_row_major_slice_mut(coeff, p, k), self.sound())?;
        } else {
            MatMut::from_row_major_slice_mut(coeff, p, k).copy_from(vectors.subcols(0, k));
        }
        orient(job, coeff, self.root_weights())
    }

    /// The map from a row, less the origin, to its scores.
    fn scoring(&self, coeff: &[f64]) -> Result<Affine> {
        let (k, roots) = (self.components(), self.root_weights());
        let direction = |i: usize, j: usize| coeff[i * k + j] * roots[i] * roots[i];
        let mut bias = vec![0.0; self.scored()];
        for (i, (origin, mean)) in self.origin.iter().zip(self.mean()).enumerate() {
            for (j, bias) in bias.iter_mut().enumerate() {
                *bias += (origin - mean) * direction(i, j);
            }
        }
        Affine::new((self.x.cols(), self.scored()), direction, |j| bias[j])
    }

    pub(super) fn copy_scores(&self, signs: &[f64], score: &mut [f64]) {
        for (j, value) in self.spectrum.values[..self.scored()].iter().enumerate() {
            let length = signs[j] * value.sqrt() * self.standard.unit;
            let places = score[j..].iter_mut().step_by(self.components());
            places.zip(self.spectrum.vectors.column(j)).for_each(|(place, u)| *place = u * length);
        }
    }

    /// Fills with NaN the rows of `out` that belong to rows of the data with NaN.
    fn mark_gaps(&self, out: &mut [f64]) {
        let Some(kept) = &self.standard.kept else { return };
        let width = out.len() / self.x.rows();
        for i in (0..self.x.rows()).filter(|i| kept.binary_search(i).is_err()) {
            out[i * width..][..width].fill(f64::NAN);
        }
    }

    fn distance(&self) -> Distance {
        // MATLAB gives zeros for a single degree of freedom.
        let deviations =
            if self.counts.degrees > 1 { self.variances().deviations() } else { Vec::new() };
        Distance { whitening: deviations.into_iter().map(f64::recip).collect() }
    }
}

/// The squared length of a row of scores, in standard deviations.
struct Distance {
    whitening: Vec<f64>,
}

impl Distance {
    fn of(&self, scores: &[f64]) -> f64 {
        let terms = scores.iter().zip(&self.whitening).map(|(score, w)| (score * w).powi(2));
        terms.fold(0.0, |sum, term| sum + term)
    }
}

/// Divides the rows of `coeff` by `roots`, then makes the largest entry of each column positive.
/// Returns the signs that this took.
pub(super) fn orient(job: &Job, coeff: &mut [f64], roots: &[f64]) -> Result<Vec<f64>> {
    /// Entries that rounding alone sets apart count as tied, and ties go to the first.
    const TIED: f64 = 1.0 + 1e-12;
    /// Rows a task. Near-ties are settled task by task, so this may not depend on the threads.
    const ROWS: usize = 512;

    #[inline(always)]
    fn keep_largest(largest: &mut [f64], row: &[f64]) {
        for (largest, &entry) in largest.iter_mut().zip(row) {
            *largest = if entry.abs() > TIED * largest.abs() { entry } else { *largest };
        }
    }

    let k = coeff.len() / roots.len();
    let parts = cut(0..roots.len(), ROWS).zip(coeff.chunks_mut(ROWS * k));
    let candidates = job.map(parts, |(rows, part): (Range<usize>, _)| {
        let mut largest = vec![0.0; k];
        vectorized!(_ => for (row, &root) in part.chunks_exact_mut(k).zip(&roots[rows]) {
            if root != 1.0 {
                for entry in &mut *row {
                    *entry /= root;
                }
            }
            keep_largest(&mut largest, row);
        });
        Ok(largest)
    })?;
    let mut largest = vec![0.0; k];
    for row in &candidates {
        keep_largest(&mut largest, row);
    }
    let signs: Vec<f64> = largest.into_iter().map(f64::signum).collect();
    job.each(coeff.chunks_mut(ROWS * k), |part| {
        vectorized!(_ => for row in part.chunks_exact_mut(k) {
            row.iter_mut().zip(&signs).for_each(|(entry, sign)| *entry *= sign);
        });
        Ok(())
    })?;
    Ok(signs)
}
