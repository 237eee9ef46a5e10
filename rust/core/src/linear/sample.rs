//! Starting weights from a sample of the rows.
//!
//! Far from the optimum most rows are in the band, and each Newton step is expensive. A sample
//! gives almost the same steps, and it starts in turn from a smaller sample.

use super::dual::Dual;
use super::problem::{LossTerms, ModelForm, StepBudget, low_discrepancy};
use super::rows::LinearRows;
use super::stages::Stages;
use super::start::Start;
use crate::Result;
use crate::routes::Route;

/// A sample holds between one in three and one in eight of the rows.
const DENSEST: usize = 3;
const THINNEST: usize = 8;
/// It has at least this many rows for each column.
const ROWS_PER_COLUMN: usize = 16;

pub enum Sampled {
    Start(Start),
    /// Steps or time ran out. The variables are those of a sample, scaled down to their bounds.
    CutShort {
        weights: Vec<f64>,
        values: Vec<f64>,
    },
}

/// The best start for `terms`. Without enough rows for a sample, that is `near` if it is given.
pub fn solve(
    rows: &LinearRows,
    terms: &LossTerms,
    near: Option<Start>,
    budget: &mut StepBudget,
) -> Result<Sampled> {
    let (job, count) = (budget.job, terms.rows.len());
    let least = ROWS_PER_COLUMN * rows.cols + job.thresholds().sample_rows.max(1);
    let stride = (count / least).min(THINNEST);
    // One row of every `stride`, with its cost multiplied to stand for them all.
    let pick = |k: usize| k * stride + ((low_discrepancy(k) + 0.5) * stride as f64) as usize;
    let picks = || (0..if stride < DENSEST { 0 } else { count / stride }).map(pick);
    let picked = || (0..terms.len()).step_by(count).flat_map(|side| picks().map(move |k| side + k));
    if picked().all(|v| terms.costs[v] == 0.0) {
        return Ok(Sampled::Start(near.unwrap_or_else(|| Start::cold(rows, terms))));
    }
    job.record(Route::RowSample);
    let sample = &LossTerms {
        rows: picks().map(|k| terms.rows[k]).collect(),
        targets: picked().map(|v| terms.targets[v]).collect(),
        costs: picked().map(|v| terms.costs[v] * stride as f64).collect(),
        ..*terms
    };
    let (mut weights, own) = match solve(rows, sample, near, budget)? {
        Sampled::CutShort { weights, values } => (weights, values),
        Sampled::Start(first) => {
            let dual = Dual::new(rows, sample, job);
            let mut stages = Stages::new(dual, first, budget.stopping.tolerance)?;
            let start = stages.solve_sample(budget)?;
            if !budget.is_spent() {
                return Ok(Sampled::Start(start));
            }
            stages.cut_short(budget)?
        }
    };
    let mut values = vec![0.0; terms.len()];
    picked().zip(own).for_each(|(v, value)| values[v] = value / stride as f64);
    if terms.form == ModelForm::Coefficients {
        weights.iter_mut().for_each(|weight| *weight /= stride as f64);
    }
    Ok(Sampled::CutShort { weights, values })
}
