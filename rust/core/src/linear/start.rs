//! The starting point of Newton's method, and an estimate of its distance from the optimum.

use super::problem::{Bias, LinearSolution, LossTerms};
use super::rows::LinearRows;

pub struct Start {
    pub weights: Vec<f64>,
    /// A guess at how far the decision values are from the optimal ones, if there is one.
    pub error: Option<f64>,
    /// The width over which the first stage rounds off the hinges.
    pub delta: f64,
    /// The fraction of its cost that a variable on the margin is likely to have.
    pub share: f64,
}

impl Start {
    /// Starts from a constant decision function.
    pub fn cold(rows: &LinearRows, terms: &LossTerms) -> Self {
        /// The first δ, as a multiple of the margin or of the targets' mean deviation.
        const WIDE: f64 = 4.0;
        /// δ starts large enough that a typical row adds at most this to the Hessian. With a
        /// stiffer Hessian, each early step would find only one more support vector.
        const STIFFEST: f64 = 100.0;
        let (mut weights, (centre, scale)) = (vec![0.0; rows.width], terms.centre_and_scale());
        weights[rows.cols] = if rows.bias == Bias::Free { centre } else { 0.0 };
        let cost = terms.costs.iter().map(|cost| cost.abs()).sum::<f64>() / terms.len() as f64;
        let delta = (WIDE * scale).max(cost * rows.squared_norm / STIFFEST);
        Self { weights, error: None, delta, share: 0.0 }
    }

    /// Starts from the solution of a similar problem.
    pub fn near(similar: &LinearSolution, terms: &LossTerms) -> Self {
        /// The likely error, as a fraction of the margin or of the targets' mean deviation.
        const ERROR: f64 = 0.2;
        let error = ERROR * terms.centre_and_scale().1;
        // Variables far below their bounds use only that fraction of a bend, so δ is widened.
        let pairs =
            similar.dual.coefficients.iter().zip(&terms.costs).filter(|pair| *pair.1 != 0.0);
        let used = pairs.map(|(value, cost)| (value / cost).abs()).fold(0.0, f64::max);
        let delta = if used > 0.0 { error / used.min(1.0) } else { error };
        Self { weights: similar.weights.clone(), error: Some(error), delta, share: 0.0 }
    }
}
