//! Fitting decision functions: one for each pair of classes and each setting of the parameters.

use std::sync::Arc;

use super::baseline::match_a_constant;
use super::calibration::{Calibration, FOLDS, calibrate};
use super::classes::{Classes, pairs};
use super::duplicates::Distinct;
use super::formulation::{Margin, Problem, Solution};
use super::linear::LinearSolver;
use super::model::{ModelParts, Report};
use super::params::{Params, SvmType};
use super::plan::{Data, KernelData, Plan};
use super::rounding::is_swamped;
use super::samples::TrainingSet;
use super::shuffle::Shuffler;
use crate::control::Job;
use crate::data::{numbers, reserve};
use crate::kernel::{Block, Budget, Context, Definition, Gram};
use crate::linear::LinearRows;
use crate::memory::collect;
use crate::routes::Route;
use crate::simd::Real;
use crate::{Error, Result};

/// Fits functions to subsets of the rows of a [`Plan`].
#[derive(Clone, Copy)]
pub struct Trainer<'a> {
    pub plan: &'a Plan<'a>,
    pub job: &'a Job<'a>,
    /// The kernel and its cache budget. `None` for the linear solver.
    pub context: Option<Context<'a>>,
}

pub struct DecisionFunction {
    /// The training rows that have a nonzero coefficient, with that coefficient.
    pub terms: Vec<(u32, f64)>,
    /// Whether rounding errors are too large a part of its values.
    pub is_swamped: bool,
    pub margin: Margin,
    pub calibration: Option<Calibration>,
    rho: f64,
    report: Report,
}

/// One pair's function for each setting, once the pair is solved.
type PairFunctions = Option<Vec<DecisionFunction>>;

impl<'a> Trainer<'a> {
    pub fn new(plan: &'a Plan<'a>, budget: &'a Budget, job: &'a Job) -> Self {
        let context = match &plan.data {
            Data::Kernel(KernelData { source, .. }) => {
                Some(Context { source, budget, job, problem_work: 0.0 })
            }
            Data::Linear(_) => None,
        };
        Self { plan, job, context }
    }

    /// For each of `settings`, the function of each pair of classes. The settings may differ from
    /// the plan's in C, nu and epsilon. With a shuffler, the functions get probabilities too.
    pub fn fit(
        &self,
        classes: &Classes,
        settings: &[&Params],
        shuffler: Option<&Shuffler>,
    ) -> Result<Vec<Vec<DecisionFunction>>> {
        let mut by_pair: Vec<PairFunctions> =
            collect(pairs(classes.members.len()).map(|_| Ok(None)))?;
        let has_folds = shuffler.is_some() && self.plan.set.params.svm_type != SvmType::OneClass;
        let problems = by_pair.len() * if has_folds { 1 + FOLDS } else { 1 };
        let problem_work = self.plan.set.work() / problems as f64;
        let fit = PairFitter { set: self.plan.set, job: self.job, classes, settings, shuffler };
        match (&self.plan.data, self.context) {
            (Data::Linear(rows), _) => fit.by_linear_solver(&mut by_pair, rows, problem_work)?,
            (Data::Kernel(data), context) => {
                let context = Context { problem_work, ..context.expect("a kernel has a context") };
                if data.has_float32_cache {
                    fit.by_smo::<f32>(&mut by_pair, &data.originals, context)?;
                }
                if by_pair.iter().any(Option::is_none) {
                    let float64 = data.float64_source(fit.set, fit.job)?;
                    let source = float64.as_ref().unwrap_or(context.source);
                    fit.by_smo::<f64>(
                        &mut by_pair,
                        &data.originals,
                        Context { source, ..context },
                    )?;
                }
            }
        }
        let mut by_setting: Vec<Vec<_>> = settings.iter().map(|_| Vec::new()).collect();
        by_setting.iter_mut().try_for_each(|all| reserve(all, by_pair.len()))?;
        for functions in by_pair.into_iter().flatten() {
            by_setting.iter_mut().zip(functions).for_each(|(all, function)| all.push(function));
        }
        Ok(by_setting)
    }
}

/// Solves a problem on one pair's rows with each of some settings.
type Solve<'a> = dyn FnMut(&Problem, &[&Params]) -> Result<Vec<Solution>> + 'a;

/// One call of [`Trainer::fit`].
struct PairFitter<'a> {
    set: &'a TrainingSet<'a>,
    job: &'a Job<'a>,
    classes: &'a Classes,
    settings: &'a [&'a Params],
    shuffler: Option<&'a Shuffler>,
}

/// The rows of two classes, and the shuffler for their probabilities.
struct PairTask<'a> {
    classes: (usize, usize),
    rows: &'a [u32],
    shuffler: Option<&'a Shuffler>,
}

impl PairFitter<'_> {
    /// Solves the pairs that are still unsolved, with a cache of `T`.
    fn by_smo<T: Real>(
        &self,
        by_pair: &mut [PairFunctions],
        originals: &[u32],
        context: Context,
    ) -> Result<()> {
        let members = &self.classes.members;
        let block = |rows: Vec<u32>| {
            if members.len() > 2 { Block::shared(rows, context) } else { Block::<T>::new(rows) }
        };
        let distinct = Distinct::by_class(members, originals);
        let blocks: Vec<_> = distinct.iter().map(|own| Arc::new(block(own.rows.clone()))).collect();
        self.each_pair(by_pair, &|task @ &PairTask { classes: (i, j), .. }| {
            let gram = &mut Gram::new(context, vec![blocks[i].clone(), blocks[j].clone()]);
            let places = &distinct[i].places_with(&distinct[j]);
            self.fit_pair(task, places, Some(context), &mut |problem, settings| {
                problem.solve_each(settings, gram)
            })
        })
    }

    fn by_linear_solver(
        &self,
        by_pair: &mut [PairFunctions],
        data: &LinearRows,
        work: f64,
    ) -> Result<()> {
        self.each_pair(by_pair, &|task @ &PairTask { rows, .. }| {
            let mut solver = LinearSolver { data, rows, job: self.job, work, last: None };
            self.fit_pair(task, &numbers(rows.len()), None, &mut |problem, settings| {
                settings.iter().map(|params| solver.solve(&problem.with(params))).collect()
            })
        })
    }

    /// Fits the unsolved pairs in parallel. A pair for which float32 is too coarse stays unsolved.
    fn each_pair(
        &self,
        by_pair: &mut [PairFunctions],
        fit: &(dyn Fn(&PairTask) -> Result<Vec<DecisionFunction>> + Sync),
    ) -> Result<()> {
        // Shuffles are drawn in the order of the pairs, whichever thread then fits them.
        let (members, mut shuffler) = (&self.classes.members, self.shuffler.cloned());
        let tasks = by_pair.iter_mut().zip(pairs(members.len())).map(|(pair, (i, j))| {
            let size = members[i].len() + members[j].len();
            (pair, i, j, shuffler.as_mut().map(|shuffler| Box::new(shuffler.split_off(size))))
        });
        self.job.each(tasks.filter(|task| task.0.is_none()), |(pair, i, j, shuffler)| {
            let rows = &[&members[i][..], &members[j]].concat();
            match fit(&PairTask { classes: (i, j), rows, shuffler: shuffler.as_deref() }) {
                Err(Error::TooCoarse) => self.job.record(Route::Float64Retry),
                functions => *pair = Some(functions?),
            }
            Ok(())
        })
    }

    fn fit_pair(
        &self,
        &PairTask { classes: (plus, _), rows, shuffler }: &PairTask,
        places: &[u32],
        context: Option<Context>,
        solve: &mut Solve,
    ) -> Result<Vec<DecisionFunction>> {
        let Self { set: set @ TrainingSet { y, params, weights, .. }, settings, .. } = *self;
        let of_rows = |value: &dyn Fn(usize) -> f64| -> Vec<f64> {
            rows.iter().map(|&row| value(row as usize)).collect()
        };
        let targets = &if params.svm_type.is_classifier() {
            let positives = self.classes.members[plus].len();
            (0..rows.len()).map(|k| if k < positives { 1.0 } else { -1.0 }).collect()
        } else {
            of_rows(&|row| y[row])
        };
        let is_only = settings.len() == 1 && rows.len() == set.rows.len();
        let problem =
            Problem { params, targets, weights: of_rows(&|row| weights[row]), places, is_only };

        let solutions = solve(&problem, settings)?;
        let solve_fold = &mut |fold: &Problem| Ok(solve(fold, &[fold.params])?.remove(0));
        let finish = |(mut solution, params): (Solution, &&Params)| {
            let is_swamped =
                context.is_some_and(|context| is_swamped(&solution, rows, set, context));
            match_a_constant(&problem, &mut solution);
            let mut calibration = None;
            if let Some(shuffler) = shuffler.cloned() {
                let counts = &of_rows(&|row| set.sample_weight(row));
                calibration =
                    calibrate(&problem.with(params), &mut solution, counts, solve_fold, shuffler)?;
            }
            let Solution { coefficients, rho, report, margin, .. } = solution;
            let terms =
                rows.iter().copied().zip(coefficients).filter(|term| term.1 != 0.0).collect();
            Ok(DecisionFunction { terms, is_swamped, margin, calibration, rho, report })
        };
        solutions.into_iter().zip(settings).map(finish).collect()
    }
}

/// The model that `functions` make, without its support vectors and their coefficients.
pub fn model_header(
    params: &Params,
    classes: &Classes,
    functions: &[DecisionFunction],
) -> ModelParts {
    let mut model = ModelParts::new(params.svm_type, params.kernel);
    if let Some(Definition::Formula(formula)) = &params.custom_kernel {
        model.formula = Some(formula.clone());
    }
    model.labels.clone_from(&classes.labels);
    for function in functions {
        model.rho.push(function.rho);
        model.reports.push(function.report);
        match &function.calibration {
            None => {}
            Some(Calibration::Sigmoid { sigmoid, .. }) => {
                model.prob_a.push(sigmoid.a);
                model.prob_b.push(sigmoid.b);
            }
            Some(Calibration::Laplace(scale)) => model.prob_a.push(*scale),
            Some(Calibration::Marks(marks)) => model.density_marks.clone_from(marks),
        }
    }
    model
}

/// The support vectors of all `functions`, class by class, and each training row's place among them.
pub fn support<'f>(
    classes: &Classes,
    functions: impl Iterator<Item = &'f DecisionFunction>,
    rows: usize,
) -> (Vec<u32>, Vec<u32>) {
    let mut places = vec![0; rows];
    functions.flat_map(|function| &function.terms).for_each(|term| places[term.0 as usize] = 1);
    let all = classes.members.iter().flatten().copied();
    let used: Vec<u32> = all.filter(|&row| places[row as usize] == 1).collect();
    (0..).zip(&used).for_each(|(place, &row)| places[row as usize] = place);
    (used, places)
}
