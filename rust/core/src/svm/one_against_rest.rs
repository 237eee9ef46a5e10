//! The problems of scikit-learn's `LinearSVC` and `LinearSVR`, whose models are weight vectors.
//!
//! They differ from LIBSVM's in three ways: the loss may be squared, the intercept is penalised
//! like a weight, and each class is set against all the others.

use super::linear::loss;
use super::params::Params;
use super::samples::{Samples, TrainingSet};
use crate::Result;
use crate::control::Control;
use crate::data::zeros;
use crate::error::ensure;
use crate::linear::{Bias, LinearProblem, LinearRows, ModelForm, solve};
use crate::smo::Stopping;

pub struct LinearParams {
    /// C-SVC or epsilon-SVR, without class weights. Its kernel is not used.
    pub params: Params,
    /// One for each class. The labels are the classes' numbers, counted from 0.
    pub class_weights: Vec<f64>,
    pub squared: bool,
    /// The value of a constant extra feature, whose weight gives the intercept. 0 means none.
    pub intercept_scaling: f64,
}

pub struct LinearModel {
    /// A row for each function.
    pub weights: Vec<f64>,
    pub intercepts: Vec<f64>,
    /// The most steps that a function took.
    pub iterations: u64,
    pub converged: bool,
}

/// Two classes get one function, which is positive for the second.
pub fn train_linear(
    samples: &Samples,
    linear: &LinearParams,
    control: &Control,
) -> Result<LinearModel> {
    /// The passes over the data that a typical function takes.
    const PASSES: usize = 30;
    let LinearParams { ref params, ref class_weights, squared, intercept_scaling } = *linear;
    let set = &TrainingSet::new(samples, params)?;
    linear.check(set)?;
    let positives = match class_weights.len() {
        count @ 3.. if params.svm_type.is_classifier() => 0..count,
        _ => 1..2,
    };
    let (cols, work) = (set.x.cols().max(1), (PASSES * set.x.stored()) as f64);
    let mut weights = zeros(positives.len().saturating_mul(cols))?;
    let Params { tolerance, max_iterations, .. } = *params;
    let stopping = Stopping { tolerance, max_steps: max_iterations.unwrap_or(u64::MAX) };

    let fits = control.run(work * positives.len() as f64, |job| {
        let data = &LinearRows::new(set.x, Bias::Penalised(intercept_scaling), job)?;
        job.map(positives.zip(weights.chunks_exact_mut(cols)), |(positive, out)| {
            let term = |&row: &u32| linear.target_and_cost(set, row as usize, positive);
            let (targets, costs) = &set.rows.iter().map(term).unzip::<_, _, Vec<_>, Vec<_>>();
            let (rows, loss) = (&set.rows, loss(params));
            let problem =
                &LinearProblem { rows, targets, costs, loss, squared, form: ModelForm::Weights };
            let solution = solve(data, problem, None, stopping, (job, work))?;
            params.require_finite(solution.dual.objective)?;
            Ok((data.read_weights(&solution, out), solution.dual.steps, solution.converged))
        })
    })?;
    weights.truncate(fits.len() * set.x.cols());
    Ok(LinearModel {
        weights,
        intercepts: fits.iter().map(|fit| fit.0).collect(),
        iterations: fits.iter().map(|fit| fit.1).max().unwrap_or(0),
        converged: fits.iter().all(|fit| fit.2),
    })
}

impl LinearParams {
    fn check(&self, set: &TrainingSet) -> Result<()> {
        let scaling = self.intercept_scaling;
        ensure!(
            (0.0..=1e70).contains(&scaling),
            "intercept_scaling must be 0 to 1e70, but is {scaling}"
        );
        for weight in &self.class_weights {
            ensure!(
                weight.is_finite() && *weight >= 0.0,
                "class_weight must be finite and not negative, but holds {weight}"
            );
        }
        let classes = 0.0..self.class_weights.len() as f64;
        ensure!(
            self.params.svm_type.is_regression()
                || set.y.iter().all(|label| classes.contains(label)),
            "y must hold the numbers of the {} classes",
            classes.end
        );
        Ok(())
    }

    fn target_and_cost(&self, set: &TrainingSet, row: usize, positive: usize) -> (f64, f64) {
        let (label, cost) = (set.y[row], self.params.c * set.weights[row]);
        if self.params.svm_type.is_regression() {
            return (label, cost.min(f64::MAX));
        }
        // As in LIBLINEAR, with more than two classes only the positive one gets its class weight.
        let is_positive = label as usize == positive;
        let is_weighted = is_positive || self.class_weights.len() == 2;
        let weight = if is_weighted { self.class_weights[label as usize] } else { 1.0 };
        (if is_positive { 1.0 } else { -1.0 }, (cost * weight).min(f64::MAX))
    }
}
