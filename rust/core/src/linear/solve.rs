//! The order in which the methods are tried.

use super::coordinate;
use super::dual::Dual;
use super::problem::{LinearProblem, LinearSolution, LossTerms, StepBudget};
use super::rows::LinearRows;
use super::sample::{self, Sampled};
use super::stages::Stages;
use super::start::Start;
use crate::Result;
use crate::control::Job;
use crate::routes::Route;
use crate::smo::Stopping;

/// Solves `problem`, warm-started from the solution of a `similar` one on the same rows, if given.
/// `work` is its share of the job's progress.
///
/// A step is one Newton step, or as much coordinate descent as visits every row once.
pub fn solve(
    rows: &LinearRows,
    problem: &LinearProblem,
    similar: Option<&LinearSolution>,
    stopping: Stopping,
    (job, work): (&Job, f64),
) -> Result<LinearSolution> {
    let terms = &LossTerms::new(problem);
    let budget = &mut StepBudget::new(stopping, work, job);
    let mut dual = Dual::new(rows, terms, job);
    let mut near = similar.map(|similar| Start::near(similar, terms));
    if similar.is_some() {
        job.record(Route::WarmStart);
    }
    if let Some(passes) = coordinate::affordable_passes(rows, problem.rows.len(), job) {
        let solution = coordinate::descend(&mut dual, similar, passes, budget)?;
        if solution.converged || budget.is_spent() {
            return Ok(solution);
        }
        near = Some(Start::near(&solution, terms));
    }
    match sample::solve(rows, terms, near, budget)? {
        Sampled::Start(start) => Stages::new(dual, start, stopping.tolerance)?.solve(budget),
        Sampled::CutShort { weights, values } => {
            dual.variables.value = values;
            dual.certify(&weights, budget)
        }
    }
}
