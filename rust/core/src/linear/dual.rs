//! The dual variables, and the certificate that they solve the problem.
//!
//! They are the same [`Variables`] as the kernel solver's, and are judged by the same gap.

use super::problem::{Bias, Budget, Goal, Solution, Terms};
use super::rows::Rows;
use crate::Result;
use crate::control::Job;
use crate::simd::vectors::Compensated;
use crate::smo::{DualSolution, Variables};

pub struct Dual<'a> {
    pub rows: &'a Rows<'a>,
    pub terms: &'a Terms<'a>,
    pub job: &'a Job<'a>,
    pub variables: Variables,
    /// `Σ β x`, which is the weight vector at the optimum. A method that moves the variables keeps
    /// it up to date, and [`Dual::rebuild`] clears it of rounding.
    pub sum: Vec<f64>,
}

impl<'a> Dual<'a> {
    /// All variables start at zero.
    pub fn new(rows: &'a Rows<'a>, terms: &'a Terms<'a>, job: &'a Job<'a>) -> Self {
        // Only a finite factor leaves a cost of 0 at 0.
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

    /// Sets each gradient to its decision value less its target. That is all there is to it, unless
    /// the loss is squared.
    pub fn measure(&mut self, weights: &[f64]) -> Result<()> {
        let (terms, gradients) = (self.terms, &mut self.variables.gradient);
        let (first, second) = gradients.split_at_mut(terms.rows.len());
        self.rows.products(&terms.rows, weights, first, self.job)?;
        second.copy_from_slice(&first[..second.len()]);
        gradients.iter_mut().zip(&*terms.targets).for_each(|(f, target)| *f -= target);
        Ok(())
    }

    /// Computes the sum afresh.
    pub fn rebuild(&mut self) -> Result<()> {
        let (first, second) = self.variables.value.split_at(self.terms.rows.len());
        let both: Vec<f64> = first.iter().zip(second).map(|(a, b)| a + b).collect();
        let coefficients = if second.is_empty() { first } else { &both };
        self.sum = self.rows.combination(&self.terms.rows, coefficients, self.job)?;
        Ok(())
    }

    /// Makes the variables feasible, and measures their gap from scratch. `own` are the weights
    /// that the method arrived at.
    pub fn certify(&mut self, own: &[f64], budget: &Budget) -> Result<Solution> {
        let (terms, bias, is_free) = (self.terms, self.rows.cols, self.rows.bias == Bias::Free);
        let Variables { value, lower, upper, .. } = &mut self.variables;
        for (value, (lower, upper)) in value.iter_mut().zip(lower.iter().zip(&*upper)) {
            *value = value.max(*lower).min(*upper);
        }
        if is_free {
            self.balance();
        }
        self.rebuild()?;
        let mut weights = if terms.goal == Goal::Weights { own } else { &self.sum }.to_vec();
        if is_free {
            weights[bias] = 0.0;
        }
        self.measure(&weights)?;
        if terms.squared {
            let Variables { value, gradient, .. } = &mut self.variables;
            for v in (0..value.len()).filter(|&v| value[v] != 0.0) {
                gradient[v] += value[v] / (2.0 * terms.costs[v].abs());
            }
        }

        let linear: Vec<f64> = terms.targets.iter().map(|target| -target).collect();
        let mut dual = DualSolution::new(&self.variables, &linear, terms.rows.len(), budget.steps);
        // This is the one part of the duality gap that the gradients do not show.
        let distance: f64 = weights.iter().zip(&self.sum).map(|(w, sum)| (w - sum).powi(2)).sum();
        if is_free {
            if budget.is_spent() && dual.gap >= budget.stopping.tolerance {
                // Far from the optimum, the free variables say little about the bias.
                dual.multipliers[0] = -own[bias];
            }
            weights[bias] = -dual.multipliers[0];
        } else {
            // Without the constraint on their sum, the gradients must meet at zero.
            let range = self.variables.range(0..terms.len());
            dual.gap = 2.0 * range.high.max(-range.low).max(0.0);
        }
        let tolerance = budget.stopping.tolerance;
        let agrees = terms.goal == Goal::Coefficients
            || distance <= tolerance.max(1e-6).powi(2) * dual.objective.abs();
        let converged = agrees && dual.gap < tolerance && dual.objective.is_finite();
        Ok(Solution { weights, dual, converged })
    }

    /// Makes the variables add up to zero. The free ones give way, each in proportion to its
    /// distance from its bounds. If a fit was cut short and they cannot, the heavier side shrinks.
    fn balance(&mut self) {
        /// A share of the sum of their sizes.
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
