//! Cross-validation of many settings at once.
//!
//! Neighbouring settings with the same kernel share its values, across all their folds, and each
//! fit starts from the one with the next smaller C. A single `-v` run is a search of one setting.

use super::folds::{Fold, Folds, training_rows};
use crate::control::{Control, Job};
use crate::error::invalid;
use crate::kernel::{Budget, Engine, Functions, tabulate};
use crate::simd::WIDTH;
use crate::svm::{Judge, Output, Params, Report, Samples, Score, Task, Trained, Trainer, support};
use crate::{Error, Result};

/// Data up to this many values may be encoded for several kernels at once.
const SMALL_DATA: usize = 1 << 20;
/// Up to this many rows, even a single setting repays computing all kernel values.
const SMALL_TABLE: usize = 4096;
/// Decision values held at a time for one fold.
const MOST_DECISIONS: usize = 1 << 20;

/// How one setting fared.
pub struct Validation {
    /// Each row's prediction by the model that did not see it; NaN for a row without weight.
    pub predictions: Vec<f64>,
    /// Pooled over all rows, not averaged over folds.
    pub score: Score,
    /// Of the fits that did not converge.
    pub reports: Vec<Report>,
}

/// A setting's result, or why it has none.
pub type Trial<T = Validation> = std::result::Result<T, String>;

pub fn cross_validate(
    samples: &Samples,
    params: &Params,
    folds: usize,
    control: &Control,
) -> Result<Trained<Validation>> {
    let Trained { mut result, warnings } =
        search(samples, &[params], Folds::Count(folds), control)?;
    Ok(Trained { result: result.remove(0).map_err(Error::Invalid)?, warnings })
}

/// Cross-validates each of `settings`, which may differ only in their kernel, C, nu and epsilon.
pub fn search(
    samples: &Samples,
    settings: &[&Params],
    folds: Folds,
    control: &Control,
) -> Result<Trained<Vec<Trial>>> {
    let task = Task::new(
        samples,
        settings.first().ok_or_else(|| invalid!("there is nothing to search"))?,
    )?;
    let mut warnings = task.warnings.clone();
    let folds = folds.draw(&task, &mut warnings)?;
    let budget = Budget::new(task.params.memory);

    let by_kernel =
        settings.chunk_by(|a, b| (a.kernel, &a.custom_kernel) == (b.kernel, &b.custom_kernel));
    let result = control.run(task.work() * (settings.len() * folds.len()) as f64, |job| {
        let run = |settings| search_kernel(samples, settings, &folds, &budget, job);
        if samples.x.stored() <= SMALL_DATA {
            job.map(by_kernel, run)
        } else {
            by_kernel.map(run).collect()
        }
    })?;
    Ok(Trained { result: result.into_iter().flatten().collect(), warnings })
}

fn search_kernel(
    samples: &Samples,
    settings: &[&Params],
    folds: &[Fold],
    budget: &Budget,
    job: &Job,
) -> Result<Vec<Trial>> {
    // The largest C asks the most of the arithmetic.
    let c = settings.iter().map(|params| params.c).fold(0.0, f64::max);
    let task = Task::new(samples, &Params { c, ..settings[0].clone() })?;
    let feasible: Vec<&Params> =
        settings.iter().copied().filter(|params| task.check_nu(params.nu).is_ok()).collect();
    let order: Vec<u32> = folds.iter().flat_map(|fold| &fold.held_out).copied().collect();

    let by_fold = trial(Trainer::with(&task, budget, job, |trainer| {
        let wanted = order.len() <= SMALL_TABLE
            || (feasible.len() > 1 && trainer.engine.source.linear().is_none());
        let table = if wanted { tabulate(trainer.engine, &order)? } else { None };
        let source = table.as_deref().unwrap_or(trainer.engine.source);
        let trainer = Trainer { engine: Engine { source, ..trainer.engine }, ..trainer };
        job.map(0..folds.len(), |fold| run_fold(trainer, &feasible, folds, fold))
    }))?;

    let truth: Vec<f64> = order.iter().map(|&row| task.y[row as usize]).collect();
    let mut by_fold =
        by_fold.map(|folds| folds.into_iter().map(Vec::into_iter).collect::<Vec<_>>());
    let pool = |params: &&Params| {
        task.check_nu(params.nu)?;
        let folds = by_fold.as_mut().map_err(|cause| invalid!("{cause}"))?;
        let outcomes: Vec<_> = folds.iter_mut().filter_map(Iterator::next).collect();
        let outcomes: Vec<Outcome> =
            outcomes.into_iter().collect::<Trial<_>>().map_err(Error::Invalid)?;
        let labels: Vec<f64> =
            outcomes.iter().flat_map(|outcome| &outcome.labels).copied().collect();
        let mut predictions = vec![f64::NAN; task.y.len()];
        order.iter().zip(&labels).for_each(|(&row, &label)| predictions[row as usize] = label);
        let reports = outcomes.into_iter().flat_map(|outcome| outcome.reports).collect();
        Ok(Validation { predictions, score: Score::new(&truth, &labels)?, reports })
    };
    settings.iter().map(pool).map(trial).collect()
}

/// What one setting gave on one fold.
struct Outcome {
    labels: Vec<f64>,
    reports: Vec<Report>,
}

fn run_fold(
    trainer: Trainer,
    settings: &[&Params],
    folds: &[Fold],
    fold: usize,
) -> Result<Vec<Trial<Outcome>>> {
    let (Trainer { task, engine, .. }, Fold { held_out, shuffler }) = (trainer, &folds[fold]);
    let classes = task.classes(&training_rows(folds, fold))?;
    let fitted = trainer.fit(&classes, settings, shuffler.clone())?;
    let outline = |(params, functions): (&&Params, &Vec<_>)| {
        trial(trainer.outline(&classes, params, functions))
    };
    let models = settings.iter().zip(&fitted).map(outline).collect::<Result<Vec<_>>>()?;

    // One sweep over all their support vectors serves every setting.
    let (rows, places) = support(&classes, fitted.iter().flatten(), task.y.len());
    let placed = |&(row, weight): &(u32, f64)| (places[row as usize] as usize, weight);
    let functions = Functions::new(
        rows.len(),
        fitted.iter().flatten().map(|function| function.terms.iter().map(placed)),
    );
    let output = if shuffler.is_some() { Output::Probabilities } else { Output::Nothing };
    let mut labels = vec![Vec::with_capacity(held_out.len()); settings.len()];
    for columns in
        held_out.chunks((MOST_DECISIONS / functions.count().max(1)).max(1).next_multiple_of(WIDTH))
    {
        let sums = engine.source.exact_sums(&rows, &functions, columns, engine.job)?;
        for (setting, (model, labels)) in models.iter().zip(&mut labels).enumerate() {
            let Ok(model) = model else { continue };
            let mut judge = Judge::new(model, output);
            let mut probabilities = vec![0.0; judge.columns()];
            for (lines, lane) in (0..columns.len()).map(|column| sums.at(column)) {
                judge.read(&lines[setting * model.rho.len()..][..model.rho.len()], lane);
                labels.push(judge.label(&mut probabilities));
            }
        }
    }
    let outcomes = models.into_iter().zip(labels).map(|(model, labels)| {
        Ok(Outcome {
            labels,
            reports: model?.reports.into_iter().filter(|report| !report.converged).collect(),
        })
    });
    Ok(outcomes.collect())
}

/// Sets apart the errors that spoil one setting from those that end the search.
fn trial<T>(result: Result<T>) -> Result<Trial<T>> {
    match result {
        Err(Error::Invalid(cause)) => Ok(Err(cause)),
        other => other.map(Ok),
    }
}
