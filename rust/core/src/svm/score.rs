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
        let count = predicted.len();
        ensure!(truth.len() == count, "y has {} values, but X has {count} rows", truth.len());
        // Measured from the first value, a constant side is exactly zero.
        let centred = |values: &[f64]| {
            let first = values.first().copied().unwrap_or_default();
            let mean = values.iter().map(|value| value - first).sum::<f64>() / count as f64;
            move |value: f64| value - first - mean
        };
        let (centre_truth, centre_predicted) = (centred(truth), centred(predicted));
        let (mut right, mut error, mut tt, mut pp, mut tp) = (0, 0.0, 0.0, 0.0, 0.0);
        for (&t, &p) in truth.iter().zip(predicted) {
            right += usize::from(t == p);
            error += (t - p) * (t - p);
            let (t, p) = (centre_truth(t), centre_predicted(p));
            (tt, pp, tp) = (tt + t * t, pp + p * p, tp + t * p);
        }
        let mean_squared_error = error / count as f64;
        Ok(Self { right, count, mean_squared_error, squared_correlation: (tp / tt) * (tp / pp) })
    }
}
