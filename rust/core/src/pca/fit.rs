//! MATLAB's `pca` of dense data: variances, coefficients, scores and Hotelling's T².

use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Buffer, Dense};
use crate::linalg::{Affine, Centered, Eigenproblem, map_few_rows, product_cost};
use crate::pca::input::dense::DenseInput;
use crate::pca::input::limits::require_memory;
use crate::pca::input::options::{Algorithm, Missing, PcaOptions};
use crate::pca::input::pairwise::pairwise_products;
use crate::pca::output::components::{Components, sum_of_squares};
use crate::pca::output::fingerprint::{combine_hashes, hash_matrix, hash_rows};
use crate::pca::solve::direct::{Provenance, solve_direct};
use crate::pca::solve::goal::{Count, DataMatrix, Factorization, Goal};
use crate::pca::solve::solver::SvdSolver;
use crate::pca::solve::variances::{Units, Variances};
use crate::simd::vectorized;

/// A finished decomposition. Its large outputs are written afterwards, in row-major order, to
/// memory that the caller provides.
pub struct Fit<'a> {
    x: Dense<'a>,
    input: DenseInput,
    is_wide: bool,
    found: Factorization,
}

impl<'a> Fit<'a> {
    pub fn new(x: Dense<'a>, options: &PcaOptions, control: &Control) -> Result<Self> {
        let (n, p) = (x.rows(), x.cols());
        options.check((n, p))?;
        let most = options.components.unwrap_or(p).min(if options.economy { n } else { p });
        require_memory(Eigenproblem::memory(n.min(p)).max(p as f64 * most as f64))?;
        control.run(product_cost(n, p, n.min(p)), |job| {
            let (input, products) = DenseInput::new(job, x, options, n >= p)?;
            let goal = |degrees: usize, algorithm| {
                let variances = if options.economy { degrees.min(p) } else { p };
                let count = Count::Exactly(variances.min(options.components.unwrap_or(p)));
                Goal {
                    count,
                    algorithm,
                    variances,
                    units: Units { unit: input.unit, degrees, cols: p },
                }
            };
            let z = input.z(x);
            let is_pairwise = options.missing == Missing::Pairwise && !input.incomplete.is_empty();
            let is_wide = z.rows() < p && !is_pairwise;
            let found = if is_pairwise {
                let (products, degrees) = pairwise_products(job, z, options.centered)?;
                solve_direct(job, products, Provenance::Pairwise, goal(degrees, Algorithm::Eig))?
            } else {
                let a = &if is_wide { z.transposed() } else { z };
                let data = DataMatrix { a, is_wide, column_squares: &|| z.column_squares(job) };
                let goal = goal(z.rows() - usize::from(options.centered), options.algorithm);
                SvdSolver::Direct.solve(job, data, products, goal, 0.0)?
            };
            Ok(Self { x, input, is_wide, found })
        })
    }

    /// The number of columns of `coeff` and `score`.
    pub fn count(&self) -> usize {
        self.found.count
    }

    /// The variances, the mean, and the square roots of the variable weights if there are any.
    pub fn into_parts(self) -> (Variances, Vec<f64>, Option<Vec<f64>>) {
        (self.found.variances, self.input.mean, self.input.root_weights)
    }

    /// Fills arrays of zeros: `coeff` has a row for each variable, the others for each sample.
    ///
    /// T² needs the scores of all components that are not null. If fewer were asked for, `tsquared`
    /// is not written and the data's [`fingerprint`](super::fingerprint) is returned. While the
    /// data still matches it, [`Fit::write_tsquared`] on a fit of all components gives T².
    pub fn write(
        &self,
        coeff: &mut [f64],
        score: &mut [f64],
        tsquared: &mut [f64],
        control: &Control,
    ) -> Result<Option<u64>> {
        let defers = self.found.variances.tsquared_deviations().len() > self.count();
        control.run(self.cost(), |job| {
            let signs = self.write_coefficients(job, coeff)?;
            let fingerprint = if self.has_scores() {
                self.found.write_wide_scores(job, &signs, score)?;
                if defers { hash_matrix(job, self.x)? } else { 0 }
            } else {
                // The rows are in the cache just now, so hashing them is nearly free.
                let hash = |rows, _: &[f64]| Ok(if defers { hash_rows(self.x, rows) } else { 0 });
                let (map, rows) = self.scoring(job, coeff)?;
                combine_hashes(map.write(job, rows, score, hash)?)
            };
            self.mark_incomplete(score);
            if !defers {
                self.tsquared_of_scores(job, score, tsquared)?;
                self.mark_incomplete(tsquared);
            }
            Ok(defers.then_some(fingerprint))
        })
    }

    /// Writes T² alone, for a fit of all components, without storing the scores of tall data.
    pub fn write_tsquared(&self, tsquared: &mut [f64], control: &Control) -> Result<()> {
        let (x, k) = (self.x, self.count());
        if self.has_scores() {
            let mut score = Buffer::zeroed(x.rows() * k)?;
            return control.run(self.cost(), |job| {
                self.found.write_wide_scores(job, &vec![1.0; k], &mut score)?;
                self.tsquared_of_scores(job, &score, tsquared)
            });
        }
        let mut coeff = Buffer::zeroed(x.cols().saturating_mul(k))?;
        control.run(self.cost(), |job| self.write_coefficients(job, &mut coeff))?;
        let components = Components {
            coeff: &coeff,
            count: k,
            mean: &self.input.mean,
            root_weights: self.input.root_weights.as_deref(),
            deviations: Some(&self.found.variances.tsquared_deviations()),
            missing: Missing::DropRows,
        };
        components.distances(x, None, tsquared, control)?;
        self.mark_incomplete(tsquared);
        Ok(())
    }

    fn cost(&self) -> f64 {
        product_cost(self.x.rows(), self.x.cols(), self.count())
    }

    /// Whether the scores are US, and so need no pass over the data.
    fn has_scores(&self) -> bool {
        self.is_wide && self.input.keeps_rows() && self.found.is_reliable()
    }

    fn write_coefficients(&self, job: &Job, coeff: &mut [f64]) -> Result<Vec<f64>> {
        let (a, roots) = (self.input.z(self.x).transposed(), self.input.root_weights.as_deref());
        self.found.write_coefficients(job, self.is_wide.then_some(&a), roots, coeff)
    }

    /// The affine map to the scores, and the centred rows that it takes. If the input has an
    /// origin, that is subtracted instead of the mean, because it leaves zeros that the product
    /// skips.
    fn scoring(&self, job: &Job, coeff: &[f64]) -> Result<(Affine, Centered<'_>)> {
        let (p, k, mean) = (self.x.cols(), self.count(), &self.input.mean);
        let (roots, origin) = (self.input.root_weights.as_deref(), self.input.origin.as_ref());
        let mut bias = vec![0.0; self.found.scored()];
        let directions =
            Centered { row_scale: roots, ..Dense::strided(coeff, (p, bias.len()), k).into() };
        if let Some(origin) = origin {
            let offset = Centered::new(Dense::strided(origin, (1, p), p), mean);
            map_few_rows(job, offset, directions, &[], &mut bias)?;
        }
        let rows =
            Centered { column_scale: roots, ..Centered::new(self.x, origin.unwrap_or(mean)) };
        Ok((Affine::new(job, directions, &bias)?, rows))
    }

    /// Writes the squared length of each row of scores, in standard deviations.
    fn tsquared_of_scores(&self, job: &Job, score: &[f64], tsquared: &mut [f64]) -> Result<()> {
        const TASK_ROWS: usize = 512;
        let (k, deviations) = (self.count().max(1), self.found.variances.tsquared_deviations());
        let whitening: Vec<f64> = deviations.into_iter().map(f64::recip).collect();
        job.each(tsquared.chunks_mut(TASK_ROWS).zip(score.chunks(TASK_ROWS * k)), |(out, scores)| {
            vectorized!(_ => for (out, row) in out.iter_mut().zip(scores.chunks(k)) {
                *out = sum_of_squares(&row[..whitening.len()], &whitening, |score, scale| score * scale);
            });
            Ok(())
        })
    }

    /// Fills with NaN the rows of `out` that belong to rows of the data with NaN.
    fn mark_incomplete(&self, out: &mut [f64]) {
        let width = out.len() / self.x.rows();
        self.input.incomplete.iter().for_each(|i| out[i * width..][..width].fill(f64::NAN));
    }
}
