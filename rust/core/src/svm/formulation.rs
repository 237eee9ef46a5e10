//! The five SVM formulations, each written as the quadratic programme that `smo` solves.
//!
//! A variable is `y α`, so no label enters the kernel matrix. The formulations are those of
//! Chang and Lin, "LIBSVM: A Library for Support Vector Machines", ACM TIST 2 (2011).

use super::duplicates::{distribute, merge, merge_bounds};
use super::model::Report;
use super::params::{Params, SvmType};
use crate::smo::{DualSolution, Variables};

/// The training problem of one decision function. A classifier's positive rows come first.
#[derive(Clone)]
pub struct Problem<'a> {
    pub params: &'a Params,
    /// +1 or -1 for a classifier, or the values to regress on.
    pub targets: &'a [f64],
    /// A row of weight 0 takes no part, but still gets its decision value.
    pub weights: Vec<f64>,
    /// Each row's place in the kernel matrix, which it shares with its duplicates.
    pub places: &'a [u32],
    /// Whether this is the only problem of its call.
    pub is_only: bool,
}

/// Whether a nu-SVC found a margin. Its solution is divided by the margin, so it needs one.
#[derive(Clone, Copy, PartialEq)]
pub enum Margin {
    /// A margin was found, the fit stopped early, or this is not a nu-SVC.
    Ordinary,
    /// The margin cannot be distinguished from zero.
    Thin,
    /// The two classes have the same mean in feature space, so no nu gives a margin.
    Impossible,
}

pub struct Solution {
    pub coefficients: Vec<f64>,
    pub rho: f64,
    /// The decision value of each row.
    pub decisions: Vec<f64>,
    pub margin: Margin,
    /// Whether the fit ended so early that it may be worse than a constant.
    pub is_unfinished: bool,
    pub report: Report,
}

impl<'a> Problem<'a> {
    /// The same rows with other parameters.
    pub fn with(&self, params: &'a Params) -> Self {
        Self { params, ..self.clone() }
    }

    /// A feasible point, with the linear term in place of the gradient.
    pub fn start(&self) -> Variables {
        let Params { svm_type, nu, epsilon, .. } = *self.params;
        let bounds = merge_bounds(self.places, &self.bounds());
        let targets = merge(self.places, self.targets, |first, _| first);
        let positives = targets.partition_point(|&target| target > 0.0);
        let mut start = Variables::default();
        // Appends variables that range from 0 to `sign * bound`, filled in order up to `sum`.
        let mut append =
            |sign: f64, bounds: &[f64], mut sum: f64, linear: &dyn Fn(usize) -> f64| {
                for (row, &bound) in bounds.iter().enumerate() {
                    let size = bound.min(sum);
                    sum -= size;
                    start.value.push(sign * size);
                    start.lower.push((sign * bound).min(0.0));
                    start.upper.push((sign * bound).max(0.0));
                    start.gradient.push(linear(row));
                }
            };
        let split = match svm_type {
            SvmType::CSvc => {
                append(1.0, &bounds[..positives], 0.0, &|_| -1.0);
                append(-1.0, &bounds[positives..], 0.0, &|_| 1.0);
                None
            }
            SvmType::NuSvc => {
                // A fold may have too few rows of one class for a nu that suits the whole set.
                let (plus, minus) = bounds.split_at(positives);
                let sum =
                    (nu * self.total_weight() / 2.0).min(plus.iter().sum()).min(minus.iter().sum());
                append(1.0, plus, sum, &|_| 0.0);
                append(-1.0, minus, sum, &|_| 0.0);
                Some(positives)
            }
            SvmType::OneClass => {
                append(1.0, &bounds, nu * self.total_weight(), &|_| 0.0);
                None
            }
            SvmType::EpsilonSvr => {
                append(1.0, &bounds, 0.0, &|row| epsilon - targets[row]);
                append(-1.0, &bounds, 0.0, &|row| -epsilon - targets[row]);
                None
            }
            SvmType::NuSvr => {
                let sum = self.params.c * nu * self.total_weight() / 2.0;
                append(1.0, &bounds, sum, &|row| -targets[row]);
                append(-1.0, &bounds, sum, &|row| -targets[row]);
                Some(bounds.len())
            }
        };
        Variables { split, ..start }
    }

    /// The decision function of `dual`, divided by `scale`. That is 1, or a nu-SVC's margin.
    pub fn solution_from(&self, dual: &DualSolution, tolerance: f64, scale: f64) -> Solution {
        let DualSolution { multipliers, products, gap, .. } = dual;
        let rho = multipliers.iter().sum::<f64>() / multipliers.len() as f64 / scale;
        let (bounds, converged) = (self.bounds(), *gap < tolerance);
        let unscaled = distribute(self.places, &bounds, &dual.coefficients);
        let at_bound = |(b, bound): (&f64, &f64)| *b != 0.0 && b.abs() >= *bound;
        let equivalent = match self.params.svm_type {
            SvmType::CSvc | SvmType::EpsilonSvr => {
                let nu = unscaled.iter().map(|b| b.abs()).sum::<f64>() / bounds.iter().sum::<f64>();
                bounds.iter().all(|&bound| bound == bounds[0]).then_some(nu)
            }
            SvmType::NuSvc => Some(scale.recip()),
            SvmType::NuSvr => Some(-dual.margin()),
            SvmType::OneClass => None,
        };
        let report = Report {
            iterations: dual.steps,
            objective: dual.objective / scale / scale,
            gap: *gap,
            converged,
            support: unscaled.iter().filter(|&&b| b / scale != 0.0).count(),
            bounded: unscaled.iter().zip(&bounds).filter(|&pair| at_bound(pair)).count(),
            equivalent,
        };
        Solution {
            coefficients: unscaled.iter().map(|b| b / scale).collect(),
            rho,
            decisions: self
                .places
                .iter()
                .map(|&row| products[row as usize] / scale - rho)
                .collect(),
            margin: Margin::Ordinary,
            is_unfinished: !converged,
            report,
        }
    }

    /// The bound on the absolute value of each row's coefficient.
    pub fn bounds(&self) -> Vec<f64> {
        let c = if self.params.svm_type.has_c() { self.params.c } else { 1.0 };
        self.weights.iter().map(|weight| (c * weight).min(f64::MAX)).collect()
    }

    pub fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }
}
