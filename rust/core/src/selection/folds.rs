//! Dividing rows into folds.

use std::collections::BTreeMap;

use crate::Result;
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
    pub shuffler: Option<Shuffler>,
}

impl Folds<'_> {
    /// The folds that hold any rows.
    pub(super) fn draw(self, task: &Task, warnings: &mut Vec<String>) -> Result<Vec<Fold>> {
        let (params, count) = (&task.params, task.rows.len());
        let mut shuffler = Shuffler::new(params.seed);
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
                shuffled(task, folds.min(count), &mut shuffler)?
            }
            Self::Given(numbers) => {
                check_vector("folds", numbers, task.y.len(), "whole numbers", |n| {
                    n.fract() == 0.0
                })?;
                let mut parts = BTreeMap::<i64, Vec<u32>>::new();
                task.rows.iter().for_each(|&row| {
                    parts.entry(numbers[row as usize] as i64).or_default().push(row);
                });
                ensure!(parts.len() >= 2, "folds must name at least two folds");
                parts.into_values().collect()
            }
        };
        ensure!(
            parts.iter().all(|part| part.len() < count),
            "no class has enough rows for cross-validation (-v)"
        );

        let mut folds: Vec<_> =
            parts.into_iter().map(|held_out| Fold { held_out, shuffler: None }).collect();
        if params.probability && params.svm_type.is_classifier() {
            // Each fold shuffles each of its pairs, going on from where the last fold stopped.
            for fold in 0..folds.len() {
                let rest = training_rows(&folds, fold);
                let draws = (task.classes(&rest)?.labels.len() - 1) * rest.len();
                folds[fold].shuffler = Some(shuffler.split_off(draws));
            }
        }
        folds.retain(|fold| !fold.held_out.is_empty());
        Ok(folds)
    }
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

/// A classifier's folds take an equal share of each class.
fn shuffled(task: &Task, folds: usize, shuffler: &mut Shuffler) -> Result<Vec<Vec<u32>>> {
    let mut strata = if task.params.svm_type.is_classifier() && folds < task.rows.len() {
        Classes::group(task.y, &task.rows)?.members
    } else {
        vec![task.rows.clone()]
    };
    strata.iter_mut().for_each(|rows| shuffler.shuffle(rows));
    let fold = |f| strata.iter().flat_map(|rows| Shuffler::fold(rows, f, folds)).copied().collect();
    Ok((0..folds).map(fold).collect())
}
