//! The solution of the dual problem, derived from the variables and gradient of either solver.

use super::variables::{Variables, gap};

pub struct DualSolution {
    /// The sum of each row's variables.
    pub coefficients: Vec<f64>,
    /// `Kb`, for each row.
    pub products: Vec<f64>,
    /// The Lagrange multiplier of each group's sum.
    pub multipliers: Vec<f64>,
    pub objective: f64,
    /// The KKT gap, or a bound on it.
    pub gap: f64,
    pub steps: u64,
}

impl DualSolution {
    /// Evaluates feasible `variables` whose gradient is `Kb + linear`. `rows` is the size of `K`.
    pub fn new(variables: &Variables, linear: &[f64], rows: usize, steps: u64) -> Self {
        let Variables { value, gradient, .. } = variables;
        let mut coefficients = vec![0.0; rows];
        for values in value.chunks_exact(rows) {
            coefficients.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        let terms = || gradient.iter().zip(linear);
        Self {
            coefficients,
            products: terms().take(rows).map(|(g, p)| g - p).collect(),
            multipliers: variables.multipliers(),
            objective: terms().zip(value).map(|((g, p), b)| b * (g + p)).sum::<f64>() / 2.0,
            gap: gap(&variables.ranges()),
            steps,
        }
    }

    /// Half the difference between the multipliers of two groups. That is nu-SVC's margin, and
    /// minus nu-SVR's epsilon.
    pub fn margin(&self) -> f64 {
        (self.multipliers[0] - self.multipliers[self.multipliers.len() - 1]) / 2.0
    }
}
