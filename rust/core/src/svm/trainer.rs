//! Fitting decision functions: one for each pair of classes and each setting asked for.

use std::sync::Arc;

use super::classes::{Classes, pairs};
use super::copies::{Distinct, originals};
use super::formulation::{Margin, Problem, Solution};
use super::model::{ModelParts, Report};
use super::naming::Parameter;
use super::params::{Params, SvmType};
use super::probability::{FOLDS, Sigmoid, density_marks, held_out_decisions, laplace_scale};
use super::rounding::is_swamped;
use super::samples::{Task, largest};
use super::shuffle::Shuffler;
use crate::control::Job;
use crate::data::reserve;
use crate::error::ensure;
use crate::kernel::{
    Block, Budget, Context, Definition, Gram, KernelType, Liberties, Origin, SINGLE_RANGE, source,
};
use crate::simd::Real;
use crate::smo::{TINY, TimeLimit};
use crate::{Error, Result};

/// Kernel values, squared, must stay far from overflow.
const LARGEST_KERNEL_VALUE: f64 = 1e150;

/// In smaller problems, correcting the support vectors' gradients in the end costs as much as
/// computing in single precision saved.
const SINGLE_FROM: usize = 4096;

/// Fits functions to subsets of one task's rows, which it encodes only once.
#[derive(Clone, Copy)]
pub struct Trainer<'a> {
    pub task: &'a Task<'a>,
    pub context: Context<'a>,
    pub time: &'a TimeLimit,
    pub origin: &'a Origin,
    /// See [`originals`].
    pub originals: &'a [u32],
    /// See [`Task::tolerable_error`].
    pub tolerable_error: f64,
}

/// One fitted decision function.
pub struct Function {
    /// The training rows with a nonzero coefficient.
    pub terms: Vec<(u32, f64)>,
    /// Whether rounding has left too little of the function.
    pub is_swamped: bool,
    rho: f64,
    report: Report,
    pub margin: Margin,
    pub calibration: Calibration,
}

pub enum Calibration {
    None,
    /// With whether it was fitted, and does not just follow the prior.
    Sigmoid(Sigmoid, bool),
    Laplace(f64),
    Marks(Vec<f64>),
}

impl Trainer<'_> {
    /// Lends `body` a trainer for `task`.
    pub fn with<R>(
        task: &Task,
        budget: &Budget,
        job: &Job,
        time: &TimeLimit,
        body: impl Fn(Trainer) -> Result<R>,
    ) -> Result<R> {
        match Self::tolerating(task.tolerable_error(), task, budget, job, time, &body) {
            Err(Error::TooCoarse) => Self::tolerating(0.0, task, budget, job, time, &body),
            result => result,
        }
    }

    fn tolerating<R>(
        tolerable_error: f64,
        task: &Task,
        budget: &Budget,
        job: &Job,
        time: &TimeLimit,
        body: &impl Fn(Trainer) -> Result<R>,
    ) -> Result<R> {
        let Task { x, params, .. } = task;
        // Only coefficients that sum to zero make a linear kernel blind to a shift.
        let centre = params.svm_type != SvmType::OneClass;
        // A linear kernel is corrected through its weight vector, at next to no cost.
        let is_linear = params.kernel.kind == KernelType::Linear && task.largest_problem > TINY;
        let size = if is_linear { task.rows.len() } else { task.largest_problem };
        let error = if size > SINGLE_FROM { tolerable_error } else { 0.0 };
        let (source, origin) = source(&params.definition(), x, Liberties { centre, error }, job)?;
        ensure!(
            source.bound() <= LARGEST_KERNEL_VALUE,
            "kernel values reach {:.0e}, too large to train on; scale X, or lower {} or {}",
            source.bound(),
            params.naming.of(Parameter::GAMMA),
            params.naming.of(Parameter::DEGREE)
        );
        let context = Context { source: &source, budget, job, problem_work: 0.0 };
        let originals = &originals(task, job)?;
        body(Trainer { task, context, time, origin: &origin, originals, tolerable_error })
    }

    /// For each of `settings`, which may differ from the task's in C, nu and epsilon, the
    /// function of each pair of classes. With a shuffler they get probabilities too.
    pub fn fit(
        &self,
        classes: &Classes,
        settings: &[&Params],
        shuffler: Option<Shuffler>,
    ) -> Result<Vec<Vec<Function>>> {
        /// Storing in single precision saves less than computing in it, so less is risked for it.
        const CAUTION: f64 = 10.0;
        let (source, bound) = (self.context.source, self.context.source.bound());
        let rounds_well =
            SINGLE_RANGE.contains(&bound) && CAUTION * f32::ROUNDING * bound < self.tolerable_error;
        let by_pair = if source.is_single() || rounds_well {
            self.fit_pairs::<f32>(classes, settings, shuffler)?
        } else {
            self.fit_pairs::<f64>(classes, settings, shuffler)?
        };
        let mut by_setting: Vec<Vec<Function>> = settings.iter().map(|_| Vec::new()).collect();
        by_setting.iter_mut().try_for_each(|all| reserve(all, by_pair.len()))?;
        for functions in by_pair {
            by_setting.iter_mut().zip(functions).for_each(|(all, function)| all.push(function));
        }
        Ok(by_setting)
    }

    fn fit_pairs<T: Real>(
        &self,
        classes: &Classes,
        settings: &[&Params],
        mut shuffler: Option<Shuffler>,
    ) -> Result<Vec<Vec<Function>>> {
        let count = classes.members.len();
        let functions = count * (count - 1) / 2;
        let holds_out = shuffler.is_some() && self.task.params.svm_type != SvmType::OneClass;
        let problems = functions * if holds_out { 1 + FOLDS } else { 1 };
        let context = Context { problem_work: self.task.work() / problems as f64, ..self.context };
        let block = |rows: Vec<u32>| {
            if count > 2 { Block::shared(rows, context) } else { Block::<T>::new(rows) }
        };
        let distinct = Distinct::by_class(&classes.members, self.originals);
        let blocks: Vec<_> = distinct.iter().map(|own| Arc::new(block(own.rows.clone()))).collect();
        // Shuffles are drawn in the order of the pairs, whichever thread then fits them.
        let plans = pairs(count).map(|(i, j)| {
            let size = classes.members[i].len() + classes.members[j].len();
            (i, j, shuffler.as_mut().map(|shuffler| Box::new(shuffler.split_off(size))))
        });
        context.job.map(plans, |(i, j, shuffler)| {
            let mut gram = Gram::new(context, vec![blocks[i].clone(), blocks[j].clone()]);
            self.fit_pair(
                [&classes.members[i], &classes.members[j]],
                &distinct[i].places_with(&distinct[j]),
                settings,
                &mut gram,
                shuffler.as_deref(),
            )
        })
    }

    fn fit_pair<T: Real>(
        &self,
        [plus, minus]: [&[u32]; 2],
        places: &[u32],
        settings: &[&Params],
        gram: &mut Gram<T>,
        shuffler: Option<&Shuffler>,
    ) -> Result<Vec<Function>> {
        let Task { y, params, weights, .. } = self.task;
        let rows = [plus, minus].concat();
        let target =
            |(k, &row): (usize, &u32)| match (params.svm_type.is_classifier(), k < plus.len()) {
                (true, true) => 1.0,
                (true, false) => -1.0,
                (false, _) => y[row as usize],
            };
        let targets: Vec<f64> = rows.iter().enumerate().map(target).collect();
        let alone = settings.len() == 1 && rows.len() == self.task.rows.len();
        let problem = Problem {
            alone,
            time: self.time,
            params,
            targets: &targets,
            places,
            weights: rows.iter().map(|&row| weights[row as usize]).collect(),
        };

        let mut functions = Vec::new();
        for (mut solution, params) in problem.solve_each(settings, gram)?.into_iter().zip(settings)
        {
            let is_swamped = is_swamped(&solution, &rows, self.task, self.context);
            problem.match_a_constant(&mut solution);
            let calibration = match shuffler {
                Some(shuffler) => self.calibrate(
                    &Problem { params, ..problem.clone() },
                    &mut solution,
                    &rows,
                    gram,
                    shuffler.clone(),
                )?,
                None => Calibration::None,
            };
            let Solution { coefficients, rho, report, margin, .. } = solution;
            let terms =
                rows.iter().copied().zip(coefficients).filter(|term| term.1 != 0.0).collect();
            functions.push(Function { terms, is_swamped, rho, report, margin, calibration });
        }
        Ok(functions)
    }

    fn calibrate<T: Real>(
        &self,
        problem: &Problem,
        solution: &mut Solution,
        rows: &[u32],
        gram: &mut Gram<T>,
        shuffler: Shuffler,
    ) -> Result<Calibration> {
        let counts: Vec<f64> =
            rows.iter().map(|&row| self.task.sample_weight(row as usize)).collect();
        let svm_type = problem.params.svm_type;
        if svm_type == SvmType::OneClass {
            return Ok(density_marks(&solution.decisions, &counts)
                .map_or(Calibration::None, Calibration::Marks));
        }
        let decisions = held_out_decisions(problem, gram, shuffler, &mut solution.report)?;
        if svm_type.is_classifier() {
            let size = largest(&solution.decisions).max(1.0);
            let (sigmoid, is_fitted) = Sigmoid::fit(&decisions, problem.targets, &counts, size);
            return Ok(Calibration::Sigmoid(sigmoid, is_fitted));
        }
        let residuals: Vec<f64> =
            problem.targets.iter().zip(decisions).map(|(y, f)| y - f).collect();
        Ok(Calibration::Laplace(laplace_scale(&residuals, &counts)))
    }

    /// The model that `functions` make, still without its support vectors.
    pub fn outline(
        &self,
        classes: &Classes,
        params: &Params,
        functions: &[Function],
    ) -> ModelParts {
        let mut model = ModelParts::new(params.svm_type, self.task.params.kernel);
        if let Some(Definition::Formula(formula)) = &params.custom_kernel {
            model.formula = Some(formula.clone());
        }
        model.labels.clone_from(&classes.labels);
        for function in functions {
            model.rho.push(function.rho);
            model.reports.push(function.report);
            match &function.calibration {
                Calibration::None => {}
                Calibration::Sigmoid(Sigmoid { a, b }, _) => {
                    model.prob_a.push(*a);
                    model.prob_b.push(*b);
                }
                Calibration::Laplace(scale) => model.prob_a.push(*scale),
                Calibration::Marks(marks) => model.density_marks.clone_from(marks),
            }
        }
        model
    }
}

/// The rows that any of `functions` uses, class by class, and each training row's place among them.
pub fn support<'f>(
    classes: &Classes,
    functions: impl Iterator<Item = &'f Function>,
    rows: usize,
) -> (Vec<u32>, Vec<u32>) {
    let mut places = vec![0; rows];
    functions.flat_map(|function| &function.terms).for_each(|term| places[term.0 as usize] = 1);
    let used: Vec<u32> = classes
        .members
        .iter()
        .flatten()
        .copied()
        .filter(|&row| places[row as usize] == 1)
        .collect();
    (0..).zip(&used).for_each(|(place, &row)| places[row as usize] = place);
    (used, places)
}
