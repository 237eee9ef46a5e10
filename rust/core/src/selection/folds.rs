//! Dividing rows into folds.

use crate::Result;
use crate::control::Job;
use crate::data::check_vector;
use crate::error::ensure;
use crate::svm::{Classes, Shuffler, TrainingSet};

#[derive(Clone, Copy)]
pub enum Folds<'a> {
    /// The number of folds. They are drawn as LIBSVM draws them.
    Count(usize),
    /// A whole number for each row; rows with the same number share a fold.
    Given(&'a [f64]),
}

pub struct Fold {
    pub held_out: Vec<u32>,
    /// The source of the shuffles for this fold's probability fits.
    pub shuffler: Option<Box<Shuffler>>,
}

impl Folds<'_> {
    /// Some of the folds may be empty.
    pub(super) fn draw(
        self,
        set: &TrainingSet,
        shuffler: &mut Shuffler,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Fold>> {
        let count = set.rows.len();
        let groups = match self {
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
                shuffled(set, folds.min(count), shuffler)?
            }
            Self::Given(numbers) => {
                check_vector("folds", numbers, set.y.len(), "whole numbers", |n| n.fract() == 0.0)?;
                let groups = numbered(set, numbers);
                ensure!(groups.len() >= 2, "folds must name at least two folds");
                groups
            }
        };
        ensure!(
            groups.iter().all(|group| group.len() < count),
            "no class has enough rows for cross-validation (-v)"
        );
        Ok(groups.into_iter().map(|held_out| Fold { held_out, shuffler: None }).collect())
    }
}

/// LIBSVM's probability fits draw from one random stream, fold after fold. Each fold gets a copy of
/// the stream in the state that it would have there, so that the folds can run in parallel.
pub(super) fn assign_shufflers(
    folds: &mut [Fold],
    set: &TrainingSet,
    mut shuffler: Shuffler,
    job: &Job,
) -> Result<()> {
    for fold in 0..folds.len() {
        let rest = training_rows(folds, fold);
        folds[fold].shuffler = Some(Box::new(shuffler.clone()));
        for _ in 1..set.classes(&rest)?.labels.len() {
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

fn numbered(set: &TrainingSet, numbers: &[f64]) -> Vec<Vec<u32>> {
    // Adding zero turns -0 into 0.
    let order =
        |&a: &u32, &b: &u32| (numbers[a as usize] + 0.0).total_cmp(&(numbers[b as usize] + 0.0));
    let mut rows = set.rows.clone();
    rows.sort_by(order);
    rows.chunk_by(|a, b| order(a, b).is_eq()).map(<[u32]>::to_vec).collect()
}

/// A classifier's folds take an equal share of each class.
fn shuffled(set: &TrainingSet, folds: usize, shuffler: &mut Shuffler) -> Result<Vec<Vec<u32>>> {
    let mut strata = if set.params.svm_type.is_classifier() && folds < set.rows.len() {
        Classes::group(set.y, &set.rows, set.params.naming)?.members
    } else {
        vec![set.rows.clone()]
    };
    let mut groups = vec![Vec::new(); folds];
    for rows in &mut strata {
        shuffler.shuffle(rows);
        // This gives the slices of `Shuffler::fold` without looping over the empty folds.
        for (place, &row) in (1..).zip(&*rows) {
            groups[(place * folds - 1) / rows.len()].push(row);
        }
    }
    Ok(groups)
}
