//! How well predictions match the truth.

use crate::Result;
use crate::error::ensure;

/// LIBSVM reports all three measures for every type of model.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub right: usize,
    pub count: usize,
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

impl From<Score> for (usize, usize, f64, f64) {
    fn from(score: Score) -> Self {
        (score.right, score.count, score.mean_squared_error, score.squared_correlation)
    }
}

/// A [`Score`] in the making, for predictions that arrive a few at a time (Welford's method).
#[derive(Default)]
pub struct Tally {
    right: usize,
    count: usize,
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
        for (&t, &p) in truth.iter().zip(predicted) {
            self.count += 1;
            self.right += usize::from(t == p);
            self.squared_error += (t - p) * (t - p);
            let origin = *self.origin.get_or_insert((t, p));
            let (t, p) = (t - origin.0 - self.means.0, p - origin.1 - self.means.1);
            let share = 1.0 / self.count as f64;
            self.means = (self.means.0 + share * t, self.means.1 + share * p);
            self.tt += (1.0 - share) * t * t;
            self.pp += (1.0 - share) * p * p;
            self.tp += (1.0 - share) * t * p;
        }
        Ok(())
    }

    pub fn score(&self) -> Score {
        let Self { right, count, squared_error, tt, pp, tp, .. } = *self;
        let mean_squared_error = squared_error / count as f64;
        Score { right, count, mean_squared_error, squared_correlation: (tp / tt) * (tp / pp) }
    }
}
