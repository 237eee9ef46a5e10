//! The dual variables, and the final check that they solve the problem.
//!
//! They are the same [`Variables`] as the kernel solver's, and are judged by the same gap.

use super::problem::{Bias, LinearSolution, LossTerms, ModelForm, StepBudget};
use super::rows::LinearRows;
use crate::Result;
use crate::control::Job;
use crate::simd::vectors::Compensated;
use crate::smo::{DualSolution, Variables};

pub struct Dual<'a> {
    pub rows: &'a LinearRows<'a>,
    pub terms: &'a LossTerms<'a>,
    pub job: &'a Job<'a>,
    pub variables: Variables,
    /// `Σ β x`, which is the weight vector at the optimum. Whatever moves the variables must update
    /// it. [`Dual::rebuild`] removes the accumulated rounding error.
    pub sum: Vec<f64>,
}

impl<'a> Dual<'a> {
    /// All variables start at zero.
    pub fn new(rows: &'a LinearRows<'a>, terms: &'a LossTerms<'a>, job: &'a Job<'a>) -> Self {
        // A squared loss has no bound. Infinity would turn a cost of 0 into NaN, so `MAX` is used.
        let reach = if terms.squared { f64::MAX } else { 1.0 };
        let variables = Variables {
            value: vec![0.0; terms.len()],
            lower: terms.costs.iter().map(|cost| (cost * reach).min(0.0)).collect(),
            upper: terms.costs.iter().map(|cost| (cost * reach).max(0.0)).collect(),
            gradient: vec![0.0; terms.len()],
            split: None,
        };
        Self { rows, terms, job, variables, sum: vec![0.0; rows.width] }
    }

    /// Sets each gradient to its decision value minus its target. A squared loss has one more term,
    /// which the caller adds.
    pub fn compute_gradients(&mut self, weights: &[f64]) -> Result<()> {
        let (terms, gradients) = (self.terms, &mut self.variables.gradient);
        let (first, second) = gradients.split_at_mut(terms.rows.len());
        self.rows.products(&terms.rows, weights, first, self.job)?;
        second.copy_from_slice(&first[..second.len()]);
        gradients.iter_mut().zip(&*terms.targets).for_each(|(f, target)| *f -= target);
        Ok(())
    }

    /// Recomputes `Σ β x` from the variables.
    pub fn rebuild(&mut self) -> Result<()> {
        let (first, second) = self.variables.value.split_at(self.terms.rows.len());
        let both: Vec<f64> = first.iter().zip(second).map(|(a, b)| a + b).collect();
        let coefficients = if second.is_empty() { first } else { &both };
        self.sum = self.rows.combination(&self.terms.rows, coefficients, self.job)?;
        Ok(())
    }

    /// Makes the variables feasible, and recomputes their KKT gap from scratch. `own` are the
    /// solver's primal weights.
    pub fn certify(&mut self, own: &[f64], budget: &StepBudget) -> Result<LinearSolution> {
        let (terms, bias, is_free) = (self.terms, self.rows.cols, self.rows.bias == Bias::Free);
        let Variables { value, lower, upper, .. } = &mut self.variables;
        for (value, (lower, upper)) in value.iter_mut().zip(lower.iter().zip(&*upper)) {
            *value = value.max(*lower).min(*upper);
        }
        if is_free {
            self.balance();
        }
        self.rebuild()?;
        let mut weights = if terms.form == ModelForm::Weights { own } else { &self.sum }.to_vec();
        if is_free {
            weights[bias] = 0.0;
        }
        self.compute_gradients(&weights)?;
        if terms.squared {
            let Variables { value, gradient, .. } = &mut self.variables;
            for v in (0..value.len()).filter(|&v| value[v] != 0.0) {
                gradient[v] += value[v] / (2.0 * terms.costs[v].abs());
            }
        }

        let linear: Vec<f64> = terms.targets.iter().map(|target| -target).collect();
        let mut dual = DualSolution::new(&self.variables, &linear, terms.rows.len(), budget.steps);
        // The distance between `w` and `Σ β x` adds to the duality gap, but not to the KKT gap.
        let distance: f64 = weights.iter().zip(&self.sum).map(|(w, sum)| (w - sum).powi(2)).sum();
        if is_free {
            if budget.is_spent() && dual.gap >= budget.stopping.tolerance {
                // Far from the optimum, the free variables say little about the bias.
                dual.multipliers[0] = -own[bias];
            }
            weights[bias] = -dual.multipliers[0];
        } else {
            // Without an equality constraint, the KKT conditions compare each gradient with zero.
            let range = self.variables.range(0..terms.len());
            dual.gap = 2.0 * range.high.max(-range.low).max(0.0);
        }
        let tolerance = budget.stopping.tolerance;
        let agrees = terms.form == ModelForm::Coefficients
            || distance <= tolerance.max(1e-6).powi(2) * dual.objective.abs();
        let converged = agrees && dual.gap < tolerance && dual.objective.is_finite();
        Ok(LinearSolution { weights, dual, converged })
    }

    /// Makes the variables sum to zero by moving the free ones, each in proportion to its distance
    /// from its bounds. If an unfinished fit has too little room for that, all variables with the
    /// sign of the excess are scaled down.
    fn balance(&mut self) {
        /// The rounding error of the sum, relative to the sum of the absolute values.
        const ROUNDING: f64 = 1e-13;
        let Variables { value, lower, upper, .. } = &mut self.variables;
        let room = |v: usize, value: f64| (value - lower[v]).min(upper[v] - value);
        let (mut excess, mut size, mut rooms) = (Compensated::default(), 0.0, 0.0);
        for (v, &value) in value.iter().enumerate() {
            excess.add(value);
            size += value.abs();
            rooms += room(v, value);
        }
        let excess = excess.total();
        if rooms.max(excess.abs()) <= ROUNDING * size {
            // Only rounding keeps any variable from its bound.
            for (v, value) in value.iter_mut().enumerate() {
                *value = if *value - lower[v] < upper[v] - *value { lower[v] } else { upper[v] };
            }
        } else if excess.abs() < rooms {
            let share = excess / rooms;
            value.iter_mut().enumerate().for_each(|(v, value)| *value -= share * room(v, *value));
        } else {
            let factor = (size - excess.abs()).max(0.0) / (size + excess.abs());
            let heavier = value.iter_mut().filter(|value| (**value > 0.0) == (excess > 0.0));
            heavier.for_each(|value| *value *= factor);
        }
    }
}
