//! The variances of the components, and the rules that choose how many components to keep.

use std::f64::consts::{LN_2, PI, TAU};

use super::scales::ColumnScales;
use crate::Result;
use crate::control::Job;
use crate::pca::input::limits::require_in_range;

/// What turns a sum of squares of Z into a variance of the data.
#[derive(Clone, Copy)]
pub struct Units {
    /// The number by which the data was divided.
    pub unit: f64,
    /// The degrees of freedom, d.
    pub degrees: usize,
    /// The number of variables, p.
    pub cols: usize,
}

pub struct Variances {
    /// The squared singular values of Z, largest first.
    pub(crate) squares: Vec<f64>,
    /// The sum of the remaining ones, if only the first were computed.
    pub(crate) rest: Option<f64>,
    pub(crate) units: Units,
    pub(crate) scales: ColumnScales,
}

impl Variances {
    /// Cuts `squares` to the degrees of freedom, then cuts or pads them to `len`.
    pub(crate) fn new(squares: &[f64], len: usize, units: Units) -> Self {
        let mut squares = squares[..units.degrees.min(squares.len())].to_vec();
        squares.resize(len, 0.0);
        Self { squares, rest: None, units, scales: ColumnScales::default() }
    }

    /// Fails if the variance of the data overflows.
    pub(crate) fn checked(self) -> Result<Self> {
        require_in_range(self.variance(self.total()).is_finite()).map(|()| self)
    }

    pub(crate) fn total(&self) -> f64 {
        self.squares.iter().sum::<f64>() + self.rest.unwrap_or(0.0)
    }

    pub fn latent(&self) -> Vec<f64> {
        self.squares.iter().map(|&square| self.variance(square)).collect()
    }

    /// Each component's percentage of the variance.
    pub fn explained(&self) -> Vec<f64> {
        let total = self.total();
        let percent = |square| if total > 0.0 { 100.0 * (square / total) } else { 0.0 };
        self.squares.iter().map(percent).collect()
    }

    /// The standard deviations of the components that count in Hotelling's T². As in MATLAB, none
    /// does for one degree of freedom.
    pub(crate) fn tsquared_deviations(&self) -> Vec<f64> {
        if self.units.degrees > 1 { self.deviations() } else { Vec::new() }
    }

    /// The standard deviations of the components that are not null.
    ///
    /// A component is null if its variance is at most max(d, p) units in the last place of the
    /// largest. With badly scaled columns, the j-th component is compared with the j-th largest
    /// column instead.
    pub fn deviations(&self) -> Vec<f64> {
        let columns = self.scales.descending();
        let (Units { unit, degrees, cols }, largest) = (self.units, self.largest());
        let top = self.variance(largest);
        let spacing = if top.is_normal() { (top.next_up() - top) / top } else { f64::EPSILON };
        let is_real = |&(j, &square): &(usize, &f64)| {
            let scale = columns.get(j).map_or(largest, |column| column.min(largest));
            square > (degrees.max(cols) as f64 * spacing * scale).max(self.scales.null() * largest)
        };
        let real = self.squares.iter().enumerate().take_while(is_real);
        let deviations = real.map(|(_, square)| (square / degrees as f64).sqrt() * unit);
        deviations.take_while(|deviation| deviation.is_normal()).collect()
    }

    /// The scale against which a variance counts as rounding error: the variance of the first
    /// component or, if the columns are badly scaled, of the smallest column.
    pub fn least_scale(&self) -> f64 {
        let least = self.scales.descending().pop().unwrap_or(self.largest());
        self.variance(least.max(self.scales.null() / f64::EPSILON * self.largest()))
    }

    /// The variance that the first `count` components leave out.
    pub fn beyond(&self, count: usize) -> f64 {
        self.variance(self.rest.unwrap_or(0.0) + self.squares.iter().skip(count).sum::<f64>())
    }

    /// If the columns are badly scaled, recomputes `rest` column by column from the row-major
    /// `coeff`. As a difference of totals, it would be lost in the rounding error of the largest
    /// column.
    pub(crate) fn correct_rest(&mut self, coeff: &[f64]) {
        /// Less than this fraction of a column's sum of squares is rounding error.
        const ROUNDING: f64 = 1e-12;
        let of_column = |(row, column): (&[f64], &f64)| {
            let held: f64 = row.iter().zip(&self.squares).map(|(v, square)| v * v * square).sum();
            if column - held > ROUNDING * column { column - held } else { 0.0 }
        };
        if self.rest.is_some() && self.scales.are_bad() && !coeff.is_empty() {
            let columns = coeff.chunks(self.squares.len()).zip(&self.scales.squares);
            self.rest = Some(columns.map(of_column).sum());
        }
    }

    /// The fewest components that hold more than `fraction` of the variance, or else all.
    pub(crate) fn count_above(&self, fraction: f64) -> usize {
        let held = self.squares.iter().scan(0.0, |held, square| {
            *held += square;
            Some(*held)
        });
        let goal = fraction * self.total();
        let short = held.take_while(|&held| held <= goal).count();
        self.squares.len().min(short + 1)
    }

    /// The count with the most evidence under probabilistic PCA, by the Laplace approximation of
    /// Minka, "Automatic choice of dimensionality for PCA" (2000). It needs all p variances.
    pub(crate) fn likeliest_count(&self, job: &Job) -> Result<usize> {
        /// The least noise, as a fraction of [`Variances::least_scale`]: any less is rounding error.
        const LEAST_NOISE: f64 = 1e-15;
        let scale = self.least_scale() / self.variance(self.largest());
        let least_noise = LEAST_NOISE * if scale.is_nan() { 1.0 } else { scale };
        let (n, p) = ((self.units.degrees + 1) as f64, self.squares.len());
        let l: Vec<f64> = self.squares.iter().map(|square| square / self.squares[0]).collect();
        let log_gap = |small: f64, large: f64| (small.recip() - large.recip()).ln();

        let mut best = (f64::NEG_INFINITY, 1);
        // The terms of the evidence that stay the same for all larger counts.
        let mut common = 0.0;
        for k in 1..p.min(self.deviations().len() + 1) {
            job.check()?;
            let (own, earlier, later) = (l[k - 1], &l[..k - 1], &l[k..]);
            let rest = later.len() as f64;
            let prior = log_gamma_of_half(later.len() + 1) - (rest + 1.0) * PI.sqrt().ln() - LN_2;
            let curvature = later.iter().map(|other| (own - other).ln()).sum::<f64>()
                + earlier.iter().map(|&other| log_gap(own, other)).sum::<f64>();
            common += prior + ((rest + 1.0) * (TAU / n).ln() - n * own.ln() - curvature) / 2.0;

            let noise = (later.iter().sum::<f64>() / rest).max(least_noise);
            let against_noise: f64 = l[..k].iter().map(|&kept| log_gap(noise, kept)).sum();
            let evidence = common - rest * (n * noise.ln() + against_noise) / 2.0;
            // The approximation has no value where two variances are equal.
            if evidence.is_finite() && evidence > best.0 {
                best = (evidence, k);
            }
        }
        Ok(best.1)
    }

    fn largest(&self) -> f64 {
        self.squares.first().copied().unwrap_or(0.0)
    }

    fn variance(&self, square: f64) -> f64 {
        square / self.units.degrees.max(1) as f64 * self.units.unit * self.units.unit
    }
}

/// ln Γ(m / 2).
fn log_gamma_of_half(m: usize) -> f64 {
    let base = if m.is_multiple_of(2) { 0.0 } else { PI.ln() / 2.0 };
    (2 - m % 2..m).step_by(2).fold(base, |sum, i| sum + (i as f64 / 2.0).ln())
}
