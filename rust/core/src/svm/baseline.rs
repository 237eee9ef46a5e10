//! Keeps an unfinished fit from being worse on its training rows than a constant.
//!
//! The solver works on the dual problem. Until it nears the optimum, the intercept and the length
//! of the weight vector can be far off, even if the direction is already useful.

use super::formulation::{Problem, Solution};
use super::params::SvmType;
use crate::simd::vectors::dot;

/// Shifts and scales `solution` if it is unfinished and worse than a constant.
pub fn match_a_constant(
    Problem { params, targets, weights, .. }: &Problem,
    solution: &mut Solution,
) {
    let Solution { coefficients, rho, decisions, is_unfinished: true, .. } = solution else {
        return;
    };
    let (factor, shift) = match params.svm_type {
        SvmType::OneClass => return,
        SvmType::CSvc | SvmType::NuSvc => (1.0, best_shift(decisions, targets, weights)),
        SvmType::EpsilonSvr | SvmType::NuSvr => best_line(decisions, targets, weights),
    };
    coefficients.iter_mut().for_each(|b| *b *= factor);
    decisions.iter_mut().for_each(|value| *value = factor * *value + shift);
    *rho = factor * *rho - shift;
}

/// The shift of the decision values that minimises the weighted errors. It is 0 if the classifier
/// already beats a constant.
fn best_shift(decisions: &[f64], labels: &[f64], weights: &[f64]) -> f64 {
    let mut rows: Vec<usize> = (0..labels.len()).filter(|&row| weights[row] > 0.0).collect();
    rows.sort_by(|&a, &b| decisions[a].total_cmp(&decisions[b]));
    // A threshold's score is the weight that it gets right less the weight that it gets wrong.
    let mut score = dot(labels, weights);
    let signed = |&row: &usize| labels[row] * weights[row];
    let vote = |row: &usize| if decisions[*row] > 0.0 { signed(row) } else { -signed(row) };
    if rows.iter().map(vote).sum::<f64>() > score.abs() {
        return 0.0;
    }
    let mut best = (score, decisions[rows[0]] - 1.0);
    for (place, row) in rows.iter().enumerate() {
        score -= 2.0 * signed(row);
        let value = decisions[*row];
        let next = rows.get(place + 1).map_or(value + 2.0, |&next| decisions[next]);
        if score > best.0 && next > value {
            best = (score, value.midpoint(next));
        }
    }
    -best.1
}

/// The factor and shift of the predictions that minimise the squared error, or (1, 0) if the fit is
/// already as good as the mean. The factor lies in 0 to 1, so the coefficients stay feasible.
fn best_line(predictions: &[f64], targets: &[f64], weights: &[f64]) -> (f64, f64) {
    let total: f64 = weights.iter().sum();
    let mean = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        let rows = predictions.iter().zip(targets).zip(weights);
        rows.map(|((&f, &y), weight)| weight / total * term(f, y)).sum()
    };
    let (mean_f, mean_y) = (mean(&|f, _| f), mean(&|_, y| y));
    if mean(&|f, y| (f - y).powi(2)) <= mean(&|_, y| (y - mean_y).powi(2)) {
        return (1.0, 0.0);
    }
    let slope = mean(&|f, y| (f - mean_f) * (y - mean_y)) / mean(&|f, _| (f - mean_f).powi(2));
    let factor = if slope > 0.0 { slope.min(1.0) } else { 0.0 };
    (factor, mean_y - factor * mean_f)
}
