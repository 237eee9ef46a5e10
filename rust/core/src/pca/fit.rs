//! From the data to its variances and the singular vectors of its short side.

use super::moments::{Moments, Scatter};
use super::options::{Algorithm, Missing, Options};
use super::project::work;
use super::source::{Source, Transposed};
use super::spectrum::Spectrum;
use super::survey::{Standard, require_in_range};
use super::variances::Variances;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::Dense;

/// A decomposition. Its large outputs are written later, to memory that the caller provides.
pub struct Fit<'a> {
    pub(super) x: Dense<'a>,
    pub(super) standard: Standard,
    /// The point from which rows are measured for their scores.
    pub(super) origin: Vec<f64>,
    pub(super) spectrum: Spectrum,
    /// Whether the spectrum is that of the transpose.
    pub(super) wide: bool,
    pub(super) counts: Counts,
}

#[derive(Clone, Copy)]
pub(super) struct Counts {
    /// The complete rows, less one for the mean.
    pub degrees: usize,
    /// The length of `latent`.
    pub variances: usize,
    /// The columns of `coeff` and `score`.
    pub components: usize,
}

impl Counts {
    fn new(rows: usize, cols: usize, options: &Options) -> Self {
        let degrees = rows - usize::from(options.centered);
        let variances = if options.economy { degrees.min(cols) } else { cols };
        Self { degrees, variances, components: variances.min(options.components.unwrap_or(cols)) }
    }
}

impl<'a> Fit<'a> {
    pub fn new(x: Dense<'a>, options: &Options, control: &Control) -> Result<Self> {
        options.check((x.rows(), x.cols()))?;
        let work = work(x.rows(), x.cols(), x.rows().min(x.cols()));
        let fit = control.run(work, |job| Self::decompose(job, x, options))?;
        require_in_range(fit.variances().latent().iter().all(|variance| variance.is_finite()))?;
        Ok(fit)
    }

    pub(super) fn decompose(job: &Job, x: Dense<'a>, options: &Options) -> Result<Self> {
        let Options { algorithm, centered, missing, .. } = *options;
        let plain = centered && options.is_unweighted() && algorithm != Algorithm::Svd;
        let scatter =
            if plain && x.rows() >= x.cols() { Scatter::in_one_pass(job, x)? } else { None };
        let (standard, origin, products) = if let Some(scatter) = scatter {
            (Standard::plain(scatter.mean), scatter.origin, Some(scatter.products))
        } else {
            let standard = Standard::survey(job, x, options)?;
            let origin = standard.mean.clone();
            (standard, origin, None)
        };

        let z = standard.apply(x);
        let counts = Counts::new(z.rows(), z.cols(), options);
        let pairwise = missing == Missing::Pairwise && z.kept.is_some();
        let wide = z.rows() < z.cols() && !pairwise;
        let a: &dyn Source = if wide { &Transposed(z) } else { &z };
        let wanted = counts.components.min(if wide { counts.degrees } else { z.cols() });
        let products = || products.map_or_else(|| Moments::of(job, a).map(|m| m.products), Ok);
        let mut spectrum = match algorithm {
            _ if pairwise => Spectrum::pairwise(job, z, counts.degrees, centered.into(), wanted),
            Algorithm::Auto => Spectrum::refined(job, a, &products()?, wanted),
            Algorithm::Eig => Spectrum::by_eig(job, &products()?, wanted),
            Algorithm::Svd => Spectrum::by_svd(job, a),
        }?;
        spectrum.values.truncate(counts.degrees);
        Ok(Self { x, standard, origin, spectrum, wide, counts })
    }

    /// The number of columns of `coeff` and `score`.
    pub fn components(&self) -> usize {
        self.counts.components
    }

    pub fn mean(&self) -> &[f64] {
        &self.standard.mean
    }

    /// The square roots of the variable weights.
    pub fn root_weights(&self) -> &[f64] {
        &self.standard.root_weights
    }

    /// The variance of each component, whether its vector was asked for or not.
    pub fn variances(&self) -> Variances {
        let Counts { degrees, variances, .. } = self.counts;
        let all = Variances::of_all(&self.spectrum.values, variances, degrees, self.x.cols());
        Variances { unit: self.standard.unit, ..all }
    }
}
