//! Running the linear solver on a [`Problem`] of C-SVC or epsilon-SVR.

use super::formulation::{Problem, Solution};
use super::params::Params;
use crate::Result;
use crate::control::Job;
use crate::linear::{self, LinearRows, Loss, ModelForm};
use crate::smo::Stopping;

/// Solves problems on the same training rows, each starting from the solution of the last.
pub struct LinearSolver<'a> {
    pub data: &'a LinearRows<'a>,
    pub rows: &'a [u32],
    pub job: &'a Job<'a>,
    /// How much of the job's work each problem counts for.
    pub work: f64,
    pub last: Option<linear::LinearSolution>,
}

impl LinearSolver<'_> {
    pub fn solve(&mut self, problem: &Problem) -> Result<Solution> {
        let Params { tolerance, max_iterations, .. } = *problem.params;
        let own = &linear::LinearProblem {
            rows: self.rows,
            targets: problem.targets,
            costs: &problem.bounds(),
            loss: loss(problem.params),
            squared: false,
            form: ModelForm::Coefficients,
        };
        let stopping = Stopping { tolerance, max_steps: max_iterations.unwrap_or(u64::MAX) };
        let similar = self.last.take().filter(|last| last.converged);
        let found =
            linear::solve(self.data, own, similar.as_ref(), stopping, (self.job, self.work))?;
        problem.params.require_finite(found.dual.objective)?;
        Ok(problem.solution_from(&self.last.insert(found).dual, tolerance, 1.0))
    }
}

pub fn loss(params: &Params) -> Loss {
    if params.svm_type.is_regression() {
        Loss::EpsilonInsensitive(params.epsilon)
    } else {
        Loss::Hinge
    }
}
