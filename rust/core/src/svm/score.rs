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

/// Running sums for a [`Score`], for predictions that arrive in batches.
#[derive(Default)]
pub struct Tally {
    count: usize,
    right: f64,
    total: f64,
    squared_error: f64,
    /// The first truth and prediction. They are subtracted from the rest, to avoid cancellation.
    origin: Option<(f64, f64)>,
    /// Sums of the shifted truths `t` and predictions `p`, and of their products.
    t: f64,
    p: f64,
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

    /// Adds a truth `t` and its prediction `p` with a positive `weight`.
    #[inline]
    pub fn add_row(&mut self, t: f64, p: f64, weight: f64) {
        self.count += 1;
        self.total += weight;
        self.right += if t == p { weight } else { 0.0 };
        self.squared_error += weight * (t - p) * (t - p);
        let origin = *self.origin.get_or_insert((t, p));
        let (t, p) = (t - origin.0, p - origin.1);
        self.t += weight * t;
        self.p += weight * p;
        self.tt += weight * t * t;
        self.pp += weight * p * p;
        self.tp += weight * t * p;
    }

    pub fn score(&self) -> Score {
        let Self { count, right, total, squared_error, t, p, tt, pp, tp, .. } = *self;
        let (tt, pp, tp) = (tt - t / total * t, pp - p / total * p, tp - t / total * p);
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
