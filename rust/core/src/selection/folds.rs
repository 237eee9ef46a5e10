//! Dividing rows into folds.

use crate::Result;
use crate::control::Job;
use crate::data::check_vector;
use crate::error::ensure;
use crate::svm::{Classes, Shuffler, Task};

#[derive(Clone, Copy)]
pub enum Folds<'a> {
    /// So many folds, drawn as LIBSVM draws them.
    Count(usize),
    /// A whole number for each row; rows with the same number share a fold.
    Given(&'a [f64]),
}

pub struct Fold {
    pub held_out: Vec<u32>,
    /// Where this fold's probability fits take their shuffles.
    pub shuffler: Option<Box<Shuffler>>,
}

impl Folds<'_> {
    /// Some of the folds may be empty.
    pub(super) fn draw(
        self,
        task: &Task,
        shuffler: &mut Shuffler,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Fold>> {
        let count = task.rows.len();
        let parts = match self {
            Self::Count(folds) => {
                ensure!(
                    folds >= 2 && count >= 2,
                    "cross-validation (-v) needs at least two folds and two rows"
                );
                if folds > count {
                    warnings.push(format!(
                        "-v {folds} exceeds the {count} rows, so each row is its own fold"
                    ));
                }
                shuffled(task, folds.min(count), shuffler)?
            }
            Self::Given(numbers) => {
                check_vector("folds", numbers, task.y.len(), "whole numbers", |n| {
                    n.fract() == 0.0
                })?;
                let parts = numbered(task, numbers);
                ensure!(parts.len() >= 2, "folds must name at least two folds");
                parts
            }
        };
        ensure!(
            parts.iter().all(|part| part.len() < count),
            "no class has enough rows for cross-validation (-v)"
        );
        Ok(parts.into_iter().map(|held_out| Fold { held_out, shuffler: None }).collect())
    }
}

/// Each fold shuffles each of its pairs, going on from where the last fold stopped.
pub(super) fn deal_shufflers(
    folds: &mut [Fold],
    task: &Task,
    mut shuffler: Shuffler,
    job: &Job,
) -> Result<()> {
    for fold in 0..folds.len() {
        let rest = training_rows(folds, fold);
        folds[fold].shuffler = Some(Box::new(shuffler.clone()));
        for _ in 1..task.classes(&rest)?.labels.len() {
            job.check()?;
            shuffler.skip(rest.len());
        }
    }
    Ok(())
}

/// The rows of all folds but one, in LIBSVM's order.
pub(super) fn training_rows(folds: &[Fold], fold: usize) -> Vec<u32> {
    folds[..fold]
        .iter()
        .chain(&folds[fold + 1..])
        .flat_map(|other| &other.held_out)
        .copied()
        .collect()
}

fn numbered(task: &Task, numbers: &[f64]) -> Vec<Vec<u32>> {
    // Adding zero turns -0 into 0.
    let order =
        |&a: &u32, &b: &u32| (numbers[a as usize] + 0.0).total_cmp(&(numbers[b as usize] + 0.0));
    let mut rows = task.rows.clone();
    rows.sort_by(order);
    rows.chunk_by(|a, b| order(a, b).is_eq()).map(<[u32]>::to_vec).collect()
}

/// A classifier's folds take an equal share of each class.
fn shuffled(task: &Task, folds: usize, shuffler: &mut Shuffler) -> Result<Vec<Vec<u32>>> {
    let mut strata = if task.params.svm_type.is_classifier() && folds < task.rows.len() {
        Classes::group(task.y, &task.rows, task.params.naming)?.members
    } else {
        vec![task.rows.clone()]
    };
    let mut parts = vec![Vec::new(); folds];
    for rows in &mut strata {
        shuffler.shuffle(rows);
        // The slices of `Shuffler::fold`, without a visit to each empty one.
        for (place, &row) in (1..).zip(&*rows) {
            parts[(place * folds - 1) / rows.len()].push(row);
        }
    }
    Ok(parts)
}
