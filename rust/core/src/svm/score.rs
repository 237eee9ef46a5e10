//! How well predictions match the truth.

use crate::Result;
use crate::error::ensure;

/// LIBSVM reports all three measures for every type of model.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub count: usize,
    /// The weight of the rows that are predicted exactly, and of all rows.
    pub right: f64,
    pub total: f64,
    pub mean_squared_error: f64,
    /// Pearson's r², which is NaN if either side is constant.
    pub squared_correlation: f64,
}

impl Score {
    pub fn new(truth: &[f64], predicted: &[f64]) -> Result<Self> {
        let mut tally = Tally::default();
        tally.add(truth, predicted)?;
        Ok(tally.score())
    }
}

impl From<Score> for (f64, f64, f64, f64) {
    fn from(score: Score) -> Self {
        (score.right, score.total, score.mean_squared_error, score.squared_correlation)
    }
}

/// A [`Score`] in the making, for predictions that arrive a few at a time (Welford's method).
#[derive(Default)]
pub struct Tally {
    count: usize,
    right: f64,
    total: f64,
    squared_error: f64,
    /// The first truth and prediction. Measured from them, a large offset costs no digits.
    origin: Option<(f64, f64)>,
    means: (f64, f64),
    /// Sums of products of the centred truth and prediction.
    tt: f64,
    pp: f64,
    tp: f64,
}

impl Tally {
    pub fn add(&mut self, truth: &[f64], predicted: &[f64]) -> Result<()> {
        let rows = predicted.len();
        ensure!(truth.len() == rows, "y has {} values, but X has {rows} rows", truth.len());
        truth.iter().zip(predicted).for_each(|(&t, &p)| self.add_row(t, p, 1.0));
        Ok(())
    }

    /// Counts a truth and its prediction `weight` times, which is more than 0.
    pub fn add_row(&mut self, t: f64, p: f64, weight: f64) {
        let earlier = self.total;
        self.count += 1;
        self.total += weight;
        self.right += if t == p { weight } else { 0.0 };
        self.squared_error += weight * (t - p) * (t - p);
        let origin = *self.origin.get_or_insert((t, p));
        let (t, p) = (t - origin.0 - self.means.0, p - origin.1 - self.means.1);
        let share = weight / self.total;
        self.means = (self.means.0 + share * t, self.means.1 + share * p);
        self.tt += earlier * share * t * t;
        self.pp += earlier * share * p * p;
        self.tp += earlier * share * t * p;
    }

    pub fn score(&self) -> Score {
        let Self { count, right, total, squared_error, tt, pp, tp, .. } = *self;
        let mean_squared_error = squared_error / total;
        Score {
            count,
            right,
            total,
            mean_squared_error,
            squared_correlation: (tp / tt) * (tp / pp),
        }
    }
}
