//! Fitting the probability model of one decision function.

use super::baseline::match_a_constant;
use super::formulation::{Problem, Solution};
use super::model::Report;
use super::params::SvmType;
use super::probability::{Sigmoid, density_marks, laplace_scale};
use super::samples::largest;
use super::shuffle::Shuffler;
use crate::Result;

pub const FOLDS: usize = 5;

pub enum Calibration {
    Sigmoid { sigmoid: Sigmoid, is_fitted: bool },
    Laplace(f64),
    Marks(Vec<f64>),
}

/// Fits the probability model of `solution`. `counts` are the rows' sample weights. If a fold does
/// not converge, the solution's report records that.
pub fn calibrate(
    problem: &Problem,
    solution: &mut Solution,
    counts: &[f64],
    solve: &mut impl FnMut(&Problem) -> Result<Solution>,
    shuffler: Shuffler,
) -> Result<Option<Calibration>> {
    if problem.params.svm_type == SvmType::OneClass {
        return Ok(density_marks(&solution.decisions, counts).map(Calibration::Marks));
    }
    let decisions = held_out_decisions(problem, solve, shuffler, &mut solution.report)?;
    if problem.params.svm_type.is_classifier() {
        let size = largest(&solution.decisions).max(1.0);
        let (sigmoid, is_fitted) = Sigmoid::fit(&decisions, problem.targets, counts, size);
        return Ok(Some(Calibration::Sigmoid { sigmoid, is_fitted }));
    }
    let residuals: Vec<f64> = problem.targets.iter().zip(decisions).map(|(y, f)| y - f).collect();
    Ok(Some(Calibration::Laplace(laplace_scale(&residuals, counts))))
}

/// Each row's decision value from a fit that left it out. The folds differ only in their weights,
/// so they share every kernel value.
fn held_out_decisions(
    problem: &Problem,
    solve: &mut impl FnMut(&Problem) -> Result<Solution>,
    mut shuffler: Shuffler,
    report: &mut Report,
) -> Result<Vec<f64>> {
    let mut order: Vec<usize> = (0..problem.targets.len()).collect();
    shuffler.shuffle(&mut order);
    let mut decisions = vec![0.0; order.len()];
    for held_out in (0..FOLDS).map(|fold| Shuffler::fold(&order, fold, FOLDS)) {
        let mut rest = problem.clone();
        held_out.iter().for_each(|&row| rest.weights[row] = 0.0);
        let mut targets =
            rest.targets.iter().zip(&rest.weights).filter(|row| *row.1 > 0.0).map(|row| *row.0);
        let Some(first) = targets.next().filter(|_| !held_out.is_empty()) else { continue };
        if problem.params.svm_type.is_classifier() && targets.all(|target| target == first) {
            // As in LIBSVM, a fold that trains on only one class predicts that class.
            held_out.iter().for_each(|&row| decisions[row] = first);
            continue;
        }
        let mut fit = solve(&rest)?;
        match_a_constant(&rest, &mut fit);
        held_out.iter().for_each(|&row| decisions[row] = fit.decisions[row]);
        if !fit.report.converged {
            (report.converged, report.gap) = (false, report.gap.max(fit.report.gap));
        }
    }
    Ok(decisions)
}
