//! The large outputs of a fit: coefficients, scores and Hotelling's T². All are row-major.

use super::affine::{Affine, BLOCK, work, write_strip};
use super::array::Array;
use super::fit::Fit;
use super::operator::Operator;
use super::options::Missing;
use super::project::Components;
use super::source::Centered;
use super::{LINE, fingerprint};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::Buffer;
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
        let deferred = self.deviations().len() > self.components;
        control.run(self.work(), |job| {
            let signs = self.write_coefficients(job, coeff)?;
            let fingerprint = if self.scores_are_known() {
                self.spectrum.write_scores(job, &signs, self.standard.unit, score)?;
                if deferred { fingerprint::of_matrix(job, self.x)? } else { 0 }
            } else {
                // The rows are in the cache just now, so their checksum is nearly free.
                let checksum = |rows, _: &[f64]| {
                    Ok(if deferred { fingerprint::of_block(self.x, rows) } else { 0 })
                };
                let (map, rows) = self.scoring(job, coeff)?;
                fingerprint::combine(map.write(job, rows, score, checksum)?)
            };
            self.mark_gaps(score);
            if deferred {
                return Ok(Distances::Deferred { fingerprint });
            }
            self.measure(job, score, tsquared)?;
            self.mark_gaps(tsquared);
            Ok(Distances::Written)
        })
    }

    /// Writes T² alone, for a fit of all components, without storing the scores of tall data.
    pub fn write_distances(&self, tsquared: &mut [f64], control: &Control) -> Result<()> {
        let (x, k, standard) = (self.x, self.components, &self.standard);
        if self.scores_are_known() {
            let mut score = Buffer::zeroed(x.rows() * k)?;
            return control.run(self.work(), |job| {
                self.spectrum.write_scores(job, &vec![1.0; k], standard.unit, &mut score)?;
                self.measure(job, &score, tsquared)
            });
        }
        let mut coeff = Buffer::zeroed(x.cols().saturating_mul(k))?;
        control.run(self.work(), |job| self.write_coefficients(job, &mut coeff))?;
        let components = Components {
            coeff: &coeff,
            count: k,
            mean: &standard.mean,
            root_weights: standard.root_weights.as_deref(),
            deviations: Some(&self.deviations()),
            missing: Missing::DropRows,
        };
        components.distances(x, None, tsquared, control)?;
        self.mark_gaps(tsquared);
        Ok(())
    }

    fn work(&self) -> f64 {
        work(self.x.rows(), self.x.cols(), self.components)
    }

    /// The scores of wide data are US, unless rows were weighted or coefficients repaired.
    fn scores_are_known(&self) -> bool {
        let (spectrum, k) = (&self.spectrum, self.components);
        self.wide && self.standard.keeps_rows() && spectrum.sound(k) == spectrum.scored(k)
    }

    fn write_coefficients(&self, job: &Job, coeff: &mut [f64]) -> Result<Vec<f64>> {
        let transposed = self.standard.apply(self.x).transposed();
        let (wide, roots) = (
            self.wide.then_some(&transposed as &dyn Operator),
            self.standard.root_weights.as_deref(),
        );
        self.spectrum.write_coefficients(job, wide, roots, self.components, coeff)
    }

    /// The map to the scores, and the rows that it takes. They are measured from the origin, whose
    /// zeros save work.
    fn scoring(&self, job: &Job, coeff: &[f64]) -> Result<(Affine, Centered<'_>)> {
        let (p, k, mean) = (self.x.cols(), self.components, &self.standard.mean);
        let (roots, origin) =
            (self.standard.root_weights.as_deref(), self.standard.origin.as_ref());
        let mut bias = vec![0.0; self.spectrum.scored(k)];
        let directions =
            Centered { row_scale: roots, ..Array::strided(coeff, (p, bias.len()), k).into() };
        if let Some(origin) = origin {
            let offset = Centered::new(Array::strided(origin, (1, p), p), mean);
            write_strip(job, offset, directions, &[], &mut bias)?;
        }
        let rows =
            Centered { column_scale: roots, ..Centered::new(self.x, origin.unwrap_or(mean)) };
        Ok((Affine::new(job, directions, &bias)?, rows))
    }

    /// Writes the squared length of each row of scores, in standard deviations.
    fn measure(&self, job: &Job, score: &[f64], tsquared: &mut [f64]) -> Result<()> {
        /// Rows a task.
        const ROWS: usize = 8 * BLOCK;
        let (k, whitening) = (self.components.max(1), self.deviations());
        let whitening: Vec<f64> = whitening.into_iter().map(f64::recip).collect();
        job.each(tsquared.chunks_mut(ROWS).zip(score.chunks(ROWS * k)), |(out, scores)| {
            vectorized!(_ => for (out, row) in out.iter_mut().zip(scores.chunks(k)) {
                let ((lines, rest), (factors, last)) = (row[..whitening.len()].as_chunks::<LINE>(), whitening.as_chunks::<LINE>());
                let mut sums = [0.0; LINE];
                for (line, factors) in lines.iter().zip(factors) {
                    sums = std::array::from_fn(|lane| sums[lane] + (line[lane] * factors[lane]).powi(2));
                }
                *out = rest.iter().zip(last).map(|(score, w)| (score * w).powi(2)).chain(sums).sum();
            });
            Ok(())
        })
    }

    /// Fills with NaN the rows of `out` that belong to rows of the data with NaN.
    fn mark_gaps(&self, out: &mut [f64]) {
        let width = out.len() / self.x.rows();
        self.standard.gaps.iter().for_each(|i| out[i * width..][..width].fill(f64::NAN));
    }

    /// The standard deviations of the components that count in T².
    fn deviations(&self) -> Vec<f64> {
        // MATLAB gives zeros for a single degree of freedom.
        if self.variances.degrees > 1 { self.variances.deviations() } else { Vec::new() }
    }
}
