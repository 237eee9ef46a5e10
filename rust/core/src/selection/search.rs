//! Cross-validation of many settings at once.
//!
//! Consecutive settings with the same kernel share its values across all folds. Each fit is
//! warm-started from the one with the next smaller C. A single `-v` run is a search of one setting.

use super::folds::{Fold, Folds, assign_shufflers, training_rows};
use crate::control::{Control, Job};
use crate::data::{reserve, zeros};
use crate::error::{ensure, invalid};
use crate::kernel::{Budget, Context, tabulate};
use crate::memory::Headroom;
use crate::routes::Route;
use crate::simd::WIDTH;
use crate::svm::{
    DecisionRule, Evaluator, Output, Params, Plan, Report, SWAMPED, Samples, Score, Shuffler,
    Tally, Trained, Trainer, TrainingSet, about_functions, about_kernel, about_symmetry,
    model_header, require_margins,
};
use crate::{Error, Result};

/// Data up to this many values may be encoded for several kernels at once.
const SMALL_DATA: usize = 1 << 20;

/// The cross-validation of one setting.
pub struct Validation {
    /// Each row's prediction by the model that did not see it; NaN for a row without weight.
    pub predictions: Vec<f64>,
    /// Pooled over all rows by their sample weights, not averaged over folds.
    pub score: Score,
    /// The reports of the fits that did not converge.
    pub reports: Vec<Report>,
    /// Warnings about this setting alone. A search drops them, since most grids hold poor settings.
    pub warnings: Vec<String>,
}

/// A setting's result, or why it has none.
pub type Trial<T = Validation> = std::result::Result<T, String>;

pub fn cross_validate(
    samples: &Samples,
    params: &Params,
    folds: usize,
    control: &Control,
) -> Result<Trained<Validation>> {
    let Trained { mut result, mut warnings } =
        search(samples, &[params], Folds::Count(folds), control)?;
    let mut result = result.remove(0).map_err(Error::Invalid)?;
    warnings.append(&mut result.warnings);
    Ok(Trained { result, warnings })
}

/// Cross-validates each of `settings`, which may differ only in their kernel, C, nu and epsilon.
pub fn search(
    samples: &Samples,
    settings: &[&Params],
    folds: Folds,
    control: &Control,
) -> Result<Trained<Vec<Trial>>> {
    let first = settings.first().ok_or_else(|| invalid!("there is nothing to search"))?;
    let set = TrainingSet::new(samples, first)?;
    let (mut shuffler, mut warnings) = (Shuffler::new(first.seed), set.warnings.clone());
    let mut folds = folds.draw(&set, &mut shuffler, &mut warnings)?;
    let budget = Budget::new(first.memory);

    let by_kernel =
        settings.chunk_by(|a, b| (a.kernel, &a.custom_kernel) == (b.kernel, &b.custom_kernel));
    let fits = settings.len() * folds.iter().filter(|fold| !fold.held_out.is_empty()).count();
    let result = control.run(set.work() * fits as f64, |job| {
        if first.probability && first.svm_type.is_classifier() {
            assign_shufflers(&mut folds, &set, shuffler, job)?;
        }
        folds.retain(|fold| !fold.held_out.is_empty());
        let run = |settings| search_kernel(samples, settings, &folds, &budget, job);
        if samples.x.stored() <= SMALL_DATA {
            job.map(by_kernel, run)
        } else {
            by_kernel.map(run).collect()
        }
    })?;
    warnings.extend(result.iter().find_map(|kernel| kernel.1.clone()));
    Ok(Trained { result: result.into_iter().flat_map(|kernel| kernel.0).collect(), warnings })
}

/// The trials of settings that share a kernel, and a warning if it is not symmetric.
fn search_kernel(
    samples: &Samples,
    settings: &[&Params],
    folds: &[Fold],
    budget: &Budget,
    job: &Job,
) -> Result<(Vec<Trial>, Option<String>)> {
    // The largest C needs the most precision, so the plan is made for it.
    let c = settings.iter().map(|params| params.c).fold(0.0, f64::max);
    let set = TrainingSet::new(samples, &Params { c, ..settings[0].clone() })?;
    let feasible: Vec<&Params> =
        settings.iter().copied().filter(|params| set.check_nu(params.nu).is_ok()).collect();

    let (mut trials, warning) = match trial(validate(&set, &feasible, folds, budget, job))? {
        Ok((trials, warning)) => (Ok(trials.into_iter()), warning),
        Err(cause) => (Err(cause), None),
    };
    let result = |params: &&Params| {
        set.check_nu(params.nu).map_err(|cause| cause.to_string())?;
        let trials = trials.as_mut().map_err(|cause| cause.clone())?;
        trials.next().expect("each feasible setting has a trial")
    };
    Ok((settings.iter().map(result).collect(), warning))
}

/// [`search_kernel`] for settings that are all feasible.
fn validate(
    set: &TrainingSet,
    settings: &[&Params],
    folds: &[Fold],
    budget: &Budget,
    job: &Job,
) -> Result<(Vec<Trial>, Option<String>)> {
    let plan = &Plan::new(set, job)?;
    let trainer = Trainer::new(plan, budget, job);
    let order: Vec<u32> = folds.iter().flat_map(|fold| &fold.held_out).copied().collect();
    let tabulated = trainer.context.filter(|_| plan.wants_table(settings.len(), job));
    let table = tabulated.map(|context| tabulate(context, &order)).transpose()?.flatten();
    let table = table.as_ref().inspect(|_| job.record(Route::KernelTable));
    let context = trainer.context.map(|own| Context { source: table.unwrap_or(own.source), ..own });
    let by_fold = job.map(0..folds.len(), |fold| {
        let _headroom = Headroom::for_rows(set.rows.len())?;
        run_fold(Trainer { context, ..trainer }, settings, folds, fold)
    })?;

    let warning = about_kernel(set, context)?;
    let trials = (0..settings.len()).map(|setting| {
        job.check()?;
        let outcomes: Vec<_> = by_fold.iter().map(|outcomes| &outcomes[setting]).collect();
        trial(pool(set, folds, &outcomes, warning.clone()))
    });
    Ok((trials.collect::<Result<_>>()?, about_symmetry(set, context)?))
}

/// What one setting gave on one fold.
struct Outcome {
    labels: Vec<f64>,
    /// The reports of the fits that did not converge.
    reports: Vec<Report>,
    /// The error that `train` would have given for these rows.
    no_margin: Option<String>,
    is_swamped: bool,
    warnings: [Option<String>; 2],
}

fn run_fold(
    trainer: Trainer,
    settings: &[&Params],
    folds: &[Fold],
    fold: usize,
) -> Result<Vec<Outcome>> {
    let (Trainer { plan: Plan { set, .. }, job, .. }, Fold { held_out, shuffler }) =
        (trainer, &folds[fold]);
    let classes = set.classes(&training_rows(folds, fold))?;
    let fitted = trainer.fit(&classes, settings, shuffler.as_deref())?;
    let (mut models, mut outcomes) = (Vec::new(), Vec::new());
    reserve(&mut models, settings.len())?;
    reserve(&mut outcomes, settings.len())?;
    for (params, functions) in settings.iter().zip(&fitted) {
        job.check()?;
        let mut model = model_header(&set.params, &classes, functions);
        let reports = std::mem::take(&mut model.reports);
        outcomes.push(Outcome {
            labels: zeros(held_out.len())?,
            reports: reports.iter().copied().filter(|report| !report.converged).collect(),
            no_margin: trial(require_margins(&classes, functions, params.naming))?.err(),
            warnings: about_functions(&classes, params, functions),
            is_swamped: functions.iter().any(|function| function.is_swamped),
        });
        models.push(model);
    }

    let functions = Evaluator::new(trainer, &classes, fitted.iter().flatten().collect());
    let output = if shuffler.is_some() { Output::Probabilities } else { Output::Nothing };
    let span = functions.batch_rows();
    for (number, columns) in held_out.chunks(span).enumerate() {
        let sums = functions.sums(columns)?;
        for (setting, (model, outcome)) in models.iter().zip(&mut outcomes).enumerate() {
            let own = setting * model.rho.len()..(setting + 1) * model.rho.len();
            let mut rule = DecisionRule::new(model, output);
            let mut probabilities = vec![0.0; rule.columns()];
            for column in 0..columns.len() {
                if column % WIDTH == 0 || own.len() > WIDTH {
                    job.check()?;
                }
                let (lines, lane) = sums.at(column);
                rule.read(lines[own.clone()].iter().map(|line| line[lane]));
                outcome.labels[number * span + column] = rule.label(&mut probabilities);
            }
        }
    }
    Ok(outcomes)
}

/// Joins one setting's outcomes, one for each fold.
fn pool(
    set: &TrainingSet,
    folds: &[Fold],
    outcomes: &[&Outcome],
    warning: Option<String>,
) -> Result<Validation> {
    ensure!(!outcomes.iter().any(|outcome| outcome.is_swamped), "{SWAMPED}");
    let mut warnings = Vec::from_iter(warning);
    if let Some(cause) = &outcomes[0].no_margin {
        ensure!(outcomes.iter().any(|other| other.no_margin.is_none()), "in every fold, {cause}");
    }
    for kind in 0..2 {
        let found: Vec<_> =
            outcomes.iter().filter_map(|fold| fold.warnings[kind].as_ref()).collect();
        let count = |first| format!("in {} of {} folds, {first}", found.len(), folds.len());
        warnings.extend(found.first().map(count));
    }

    let (mut predictions, mut tally) = (zeros(set.y.len())?, Tally::default());
    predictions.fill(f64::NAN);
    for (fold, outcome) in folds.iter().zip(outcomes) {
        for (row, &label) in fold.held_out.iter().map(|&row| row as usize).zip(&outcome.labels) {
            predictions[row] = label;
            tally.add_row(set.y[row], label, set.sample_weight(row));
        }
    }
    let reports = outcomes.iter().flat_map(|outcome| &outcome.reports).copied().collect();
    Ok(Validation { predictions, score: tally.score(), reports, warnings })
}

/// An invalid setting fails only its own trial. Any other error ends the search.
fn trial<T>(result: Result<T>) -> Result<Trial<T>> {
    match result {
        Err(Error::Invalid(cause)) => Ok(Err(cause)),
        other => other.map(Ok),
    }
}
