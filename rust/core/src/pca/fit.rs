//! From the data to its variances and the singular vectors of its short side.

use super::moments::{Moments, Scatter};
use super::options::{Algorithm, Missing, Options};
use super::project::work;
use super::source::{Source, Transposed};
use super::spectrum::Spectrum;
use super::survey::{Standard, require_in_range};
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
        options.check(x)?;
        let work = work(x.rows(), x.cols(), x.rows().min(x.cols()));
        let fit = control.run(work, |job| Self::decompose(job, x, options))?;
        require_in_range(fit.latent().iter().all(|variance| variance.is_finite()))?;
        Ok(fit)
    }

    fn decompose(job: &Job, x: Dense<'a>, options: &Options) -> Result<Self> {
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
    pub fn latent(&self) -> Vec<f64> {
        let unit = self.standard.unit;
        self.each_variance(|value| value / self.counts.degrees as f64 * unit * unit)
    }

    /// Each component's percentage of the variance.
    pub fn explained(&self) -> Vec<f64> {
        let total: f64 = self.spectrum.values.iter().sum();
        self.each_variance(|value| if total > 0.0 { 100.0 * (value / total) } else { 0.0 })
    }

    /// The standard deviations of the components that are not null by MATLAB's rule: a variance
    /// above max(d, p) units in the last place of the largest.
    pub fn deviations(&self) -> Vec<f64> {
        let (values, degrees) = (&self.spectrum.values, self.counts.degrees);
        let spacing = match self.latent().first() {
            Some(&top) if top.is_normal() => (top.next_up() - top) / top,
            _ => f64::EPSILON,
        };
        let floor = degrees.max(self.x.cols()) as f64 * spacing * values.first().unwrap_or(&0.0);
        let deviation = |value: &f64| (value / degrees as f64).sqrt() * self.standard.unit;
        let significant = values.iter().take_while(|&&value| value > floor);
        significant.map(deviation).take_while(|deviation| deviation.is_normal()).collect()
    }

    fn each_variance(&self, convert: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut all: Vec<f64> = self.spectrum.values.iter().copied().map(convert).collect();
        all.resize(self.counts.variances, 0.0);
        all
    }
}

/// The fewest components whose percentages of the variance reach `percent`.
pub fn components_for(explained: &[f64], percent: f64) -> usize {
    // Without slack for rounding, 100% would take the null components too, or never be reached.
    let slack = 1.0 - f64::EPSILON * explained.len() as f64;
    let goal = slack * percent.min(explained.iter().sum());
    let mut held = 0.0;
    let needed = |share: &&f64| {
        let short = held < goal;
        held += **share;
        short
    };
    explained.iter().take_while(needed).count()
}
