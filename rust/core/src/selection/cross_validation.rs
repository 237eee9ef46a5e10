//! Cross-validation, with the folds that LIBSVM draws.

use crate::Result;
use crate::control::Control;
use crate::error::ensure;
use crate::svm::{
    Classes, Output, Params, Report, Samples, Score, Shuffler, Task, Trained, Trainer,
};

pub struct Validation {
    /// Pooled over all rows, not averaged over folds.
    pub score: Score,
    /// Of every function that every fold fitted.
    pub reports: Vec<Report>,
}

pub fn cross_validate(
    samples: &Samples,
    params: &Params,
    folds: usize,
    control: &Control,
) -> Result<Trained<Validation>> {
    let task = Task::new(samples, params)?;
    let (mut warnings, count) = (task.warnings.clone(), task.rows.len());
    ensure!(
        folds >= 2 && count >= 2,
        "cross-validation (-v) needs at least two folds and two rows"
    );
    if folds > count {
        warnings.push(format!("-v {folds} exceeds the {count} rows, so each row is its own fold"));
    }
    let mut shuffler = Shuffler::new(params.seed);
    let folds = draw_folds(&task, folds.min(count), &mut shuffler)?;

    let outcomes = Trainer::run(&task, control, |trainer| {
        let run = |fold: usize, shuffler: Option<&mut Shuffler>| {
            let output = if shuffler.is_some() { Output::Probabilities } else { Output::Nothing };
            let rest: Vec<u32> =
                folds[..fold].iter().chain(&folds[fold + 1..]).flatten().copied().collect();
            ensure!(!rest.is_empty(), "no class has enough rows for cross-validation (-v)");
            let model = trainer.fit(&rest, shuffler)?;
            let labels = model.predict_rows(task.x, &folds[fold], output, trainer.job())?.labels;
            Ok((labels, model.reports.clone()))
        };
        if params.probability && params.svm_type.is_classifier() {
            // Each fold draws its shuffles where the last one stopped.
            (0..folds.len()).map(|fold| run(fold, Some(&mut shuffler))).collect()
        } else {
            trainer.job().map(0..folds.len(), |fold| run(fold, None))
        }
    })?;

    let truth: Vec<f64> = folds.iter().flatten().map(|&row| task.y[row as usize]).collect();
    let (predicted, reports): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
    let score = Score::new(&truth, &predicted.concat())?;
    Ok(Trained { result: Validation { score, reports: reports.concat() }, warnings })
}

/// The rows of each fold. A classifier's folds take an equal share of each class.
fn draw_folds(task: &Task, folds: usize, shuffler: &mut Shuffler) -> Result<Vec<Vec<u32>>> {
    let mut strata = if task.params.svm_type.is_classifier() && folds < task.rows.len() {
        Classes::group(task.y, &task.rows)?.members
    } else {
        vec![task.rows.clone()]
    };
    strata.iter_mut().for_each(|rows| shuffler.shuffle(rows));
    let fold = |f| strata.iter().flat_map(|rows| Shuffler::fold(rows, f, folds)).copied().collect();
    Ok((0..folds).map(fold).collect())
}
