//! The variances of components, and how many components they call for.

use std::f64::consts::{LN_2, PI, TAU};

use crate::Result;
use crate::control::Job;
use crate::error::ensure;

pub struct Variances {
    /// The squared singular values of Z / `unit`, largest first.
    pub(super) squares: Vec<f64>,
    /// The sum of all squares, which may include some that were not computed.
    pub(super) total: f64,
    pub(super) unit: f64,
    pub(super) degrees: usize,
    pub(super) cols: usize,
}

impl Variances {
    /// From all `squares` that are not zero, brought to a length of `len`.
    pub(super) fn of_all(
        squares: &[f64],
        len: usize,
        degrees: usize,
        cols: usize,
        unit: f64,
    ) -> Self {
        let mut squares = squares[..degrees.min(squares.len())].to_vec();
        squares.resize(len, 0.0);
        Self { total: squares.iter().sum(), squares, unit, degrees, cols }
    }

    /// Fails if the variance of the data cannot be held.
    pub(super) fn checked(self) -> Result<Self> {
        require_in_range(self.variance(self.total).is_finite()).map(|()| self)
    }

    pub fn latent(&self) -> Vec<f64> {
        self.squares.iter().map(|&square| self.variance(square)).collect()
    }

    /// Each component's percentage of the variance.
    pub fn explained(&self) -> Vec<f64> {
        let percent = |square| if self.total > 0.0 { 100.0 * (square / self.total) } else { 0.0 };
        self.squares.iter().map(percent).collect()
    }

    /// The standard deviations of the components that are not null by MATLAB's rule: a variance
    /// above max(d, p) units in the last place of the largest.
    pub fn deviations(&self) -> Vec<f64> {
        let largest = self.squares.first().copied().unwrap_or(0.0);
        let top = self.variance(largest);
        let spacing = if top.is_normal() { (top.next_up() - top) / top } else { f64::EPSILON };
        let floor = self.degrees.max(self.cols) as f64 * spacing * largest;
        let deviation = |square: &f64| (square / self.degrees as f64).sqrt() * self.unit;
        let significant = self.squares.iter().take_while(|&&square| square > floor);
        significant.map(deviation).take_while(|deviation| deviation.is_normal()).collect()
    }

    /// The variance that the first `count` components leave out.
    pub fn beyond(&self, count: usize) -> f64 {
        let unknown = (self.total - self.squares.iter().sum::<f64>()).max(0.0);
        self.variance(unknown + self.squares.iter().skip(count).sum::<f64>())
    }

    /// The fewest components that hold more than `fraction` of the variance, or else all.
    pub(super) fn count_above(&self, fraction: f64) -> usize {
        let held = self.squares.iter().scan(0.0, |held, square| {
            *held += square;
            Some(*held)
        });
        let short = held.take_while(|&held| held <= fraction * self.total).count();
        self.squares.len().min(short + 1)
    }

    /// The count with the most evidence under probabilistic PCA, by the Laplace approximation of
    /// Minka, "Automatic choice of dimensionality for PCA" (2000). It needs all p variances.
    pub(super) fn likeliest_count(&self, job: &Job) -> Result<usize> {
        /// The least noise, as a share of the largest variance: any less is rounding error.
        const LEAST_NOISE: f64 = 1e-15;
        let (n, p) = ((self.degrees + 1) as f64, self.squares.len());
        let l: Vec<f64> = self.squares.iter().map(|square| square / self.squares[0]).collect();
        let log_gap = |small: f64, large: f64| (small.recip() - large.recip()).ln();

        let mut best = (f64::NEG_INFINITY, 1);
        // The terms of the evidence that a further component leaves as they are.
        let mut settled = 0.0;
        for k in 1..p.min(self.deviations().len() + 1) {
            job.check()?;
            let (own, earlier, later) = (l[k - 1], &l[..k - 1], &l[k..]);
            let rest = later.len() as f64;
            let prior = log_gamma_of_half(later.len() + 1) - (rest + 1.0) * PI.sqrt().ln() - LN_2;
            let curvature = later.iter().map(|other| (own - other).ln()).sum::<f64>()
                + earlier.iter().map(|&other| log_gap(own, other)).sum::<f64>();
            settled += prior + ((rest + 1.0) * (TAU / n).ln() - n * own.ln() - curvature) / 2.0;

            let noise = (later.iter().sum::<f64>() / rest).max(LEAST_NOISE);
            let against_noise: f64 = l[..k].iter().map(|&kept| log_gap(noise, kept)).sum();
            let evidence = settled - rest * (n * noise.ln() + against_noise) / 2.0;
            // The approximation has no value where two variances are equal.
            if evidence.is_finite() && evidence > best.0 {
                best = (evidence, k);
            }
        }
        Ok(best.1)
    }

    fn variance(&self, square: f64) -> f64 {
        square / self.degrees.max(1) as f64 * self.unit * self.unit
    }
}

pub(super) fn require_in_range(holds: bool) -> Result<()> {
    ensure!(holds, "the variance of X, with its weights, is beyond the range of float64");
    Ok(())
}

/// ln Γ(m / 2).
fn log_gamma_of_half(m: usize) -> f64 {
    let base = if m.is_multiple_of(2) { 0.0 } else { PI.ln() / 2.0 };
    (2 - m % 2..m).step_by(2).fold(base, |sum, i| sum + (i as f64 / 2.0).ln())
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
