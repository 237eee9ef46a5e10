//! Training: from samples to a model.

use super::classes::{Classes, column_for, pairs};
use super::params::Params;
use super::plan::{Plan, libsvm_trial};
use super::predict::Model;
use super::rounding::{SWAMPED, shift_rho};
use super::samples::{Samples, TrainingSet};
use super::shuffle::Shuffler;
use super::trainer::{DecisionFunction, Trainer, model_header, support};
use super::warnings;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Csr, Matrix, zeros};
use crate::error::ensure;
use crate::kernel::{Budget, KernelType};

/// A result, and the warnings that arose on the way to it.
pub struct Trained<T> {
    pub result: T,
    pub warnings: Vec<String>,
}

pub fn train(samples: &Samples, params: &Params, control: &Control) -> Result<Trained<Model>> {
    let set = TrainingSet::new(samples, params)?;
    set.check_nu(params.nu)?;
    let classes = set.classes(&set.rows)?;
    control.run(set.work(), |job| {
        if let Some(steps) = libsvm_trial(&set, job) {
            let limit = params.max_iterations.unwrap_or(u64::MAX);
            let brief = &Params { max_iterations: Some(steps.min(limit)), ..params.clone() };
            let trained = fit(&Plan::for_smo(&set, job)?, &classes, brief, job)?;
            let has_converged = trained.result.reports.iter().all(|report| report.converged);
            if has_converged || limit <= steps {
                return Ok(trained);
            }
        }
        fit(&Plan::new(&set, job)?, &classes, params, job)
    })
}

fn fit(plan: &Plan, classes: &Classes, params: &Params, job: &Job) -> Result<Trained<Model>> {
    let budget = Budget::new(params.memory);
    let trainer = Trainer::new(plan, &budget, job);
    let shuffler = params.probability.then(|| Shuffler::new(params.seed));
    let functions = trainer.fit(classes, &[params], shuffler.as_ref())?.remove(0);
    let result = assemble(plan, classes, &functions, job)?;
    let mut warnings = warnings::about_model(plan.set, &result, trainer.context)?;
    warnings.extend(warnings::about_functions(classes, params, &functions).into_iter().flatten());
    Ok(Trained { result, warnings })
}

/// Gathers the rows that any function uses, and lays out their coefficients.
fn assemble(
    plan: &Plan,
    classes: &Classes,
    functions: &[DecisionFunction],
    job: &Job,
) -> Result<Model> {
    let TrainingSet { x, y, params, zero_based, .. } = plan.set;
    ensure!(!functions.iter().any(|function| function.is_swamped), "{SWAMPED}");
    warnings::require_margins(classes, functions, params.naming)?;
    let mut model = model_header(params, classes, functions);
    let (rows, places) = support(classes, functions.iter(), x.rows());
    let columns = classes.members.len() - 1;
    model.coefficients = zeros(rows.len() * columns)?;
    for ((i, j), function) in pairs(columns + 1).zip(functions) {
        for &(row, coefficient) in &function.terms {
            let is_second = classes.labels.get(j) == Some(&y[row as usize]);
            let column = if is_second { column_for(j, i) } else { column_for(i, j) };
            model.coefficients[places[row as usize] as usize * columns + column] = coefficient;
        }
    }
    let mut rest = rows.iter().peekable();
    let size = |&label: &f64| {
        std::iter::from_fn(|| rest.next_if(|&&row| y[row as usize] == label)).count()
    };
    model.class_sizes = classes.labels.iter().map(size).collect();
    let width;
    (model.vectors, width) = support_vectors(x, &rows, params, job)?;
    (model.rows, model.width, model.zero_based) = (rows, Some(width), *zero_based);
    if !plan.origin().is_empty() {
        shift_rho(&mut model, plan.origin(), plan.set)?;
    }
    Model::new(model)
}

/// The given rows as the model stores them, and the number of columns that prediction expects.
fn support_vectors(
    x: &Matrix,
    rows: &[u32],
    params: &Params,
    job: &Job,
) -> Result<(Csr<'static>, usize)> {
    if params.kernel.kind != KernelType::Precomputed {
        return Ok((x.select(rows, job)?, x.cols()));
    }
    // If X has no column of serial numbers, the rows are numbered in order.
    let numbered = params.custom_kernel.is_none();
    let mut serials = Csr::empty(1);
    for row in rows.iter().map(|&row| row as usize) {
        serials.push_row(&[(0, if numbered { x.get(row, 0) } else { (row + 1) as f64 })])?;
    }
    Ok((serials, if numbered { x.cols() } else { 1 + x.rows() }))
}
