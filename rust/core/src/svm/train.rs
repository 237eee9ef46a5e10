//! Training: from checked samples, through one problem for each pair of classes, to a model.

use std::sync::Arc;

use super::classes::{Classes, column_for, pairs};
use super::formulation::Problem;
use super::model::{Model, ModelParts, Report};
use super::params::{Params, SvmType};
use super::probability::{Sigmoid, density_marks, held_out_decisions, laplace_scale};
use super::samples::{Samples, Task};
use super::shuffle::Shuffler;
use super::warnings;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Csr, Matrix, zeros};
use crate::error::ensure;
use crate::kernel::{
    Block, Budget, Engine, Gram, KernelType, Liberties, Origin, SINGLE_RANGE, source,
};
use crate::simd::Real;

/// Kernel values, squared, must stay far from overflow.
const LARGEST_KERNEL_VALUE: f64 = 1e150;

/// In smaller problems, correcting the support vectors' gradients in the end costs as much as
/// computing in single precision saved.
const SINGLE_FROM: usize = 4096;

/// A result, and what the user should know about how it came to be.
pub struct Trained<T> {
    pub result: T,
    pub warnings: Vec<String>,
}

pub fn train(samples: &Samples, params: &Params, control: &Control) -> Result<Trained<Model>> {
    let task = Task::new(samples, params)?;
    let mut shuffler = Shuffler::new(params.seed);
    Trainer::run(&task, control, |trainer| {
        let result = trainer.fit(&task.rows, params.probability.then_some(&mut shuffler))?;
        let warnings = warnings::about_model(&task, &result, trainer.engine)?;
        Ok(Trained { result, warnings })
    })
}

/// Fits models to subsets of one task's rows, which it encodes only once.
pub struct Trainer<'a> {
    task: &'a Task<'a>,
    engine: Engine<'a>,
    origin: Origin,
}

/// One fitted decision function.
struct Function {
    /// The nonzero coefficients, by position in the function's rows.
    terms: Vec<(usize, f64)>,
    rho: f64,
    report: Report,
    calibration: Calibration,
}

enum Calibration {
    None,
    Sigmoid(Sigmoid),
    Laplace(f64),
    Marks(Vec<f64>),
}

impl Trainer<'_> {
    pub fn run<R: Send>(
        task: &Task,
        control: &Control,
        body: impl FnOnce(&Trainer) -> Result<R> + Send,
    ) -> Result<R> {
        let Task { x, params, .. } = task;
        control.run(task.work(), |job| {
            // Only coefficients that sum to zero make a linear kernel blind to a shift.
            let centre = params.svm_type != SvmType::OneClass;
            let error =
                if task.largest_problem > SINGLE_FROM { task.tolerable_error() } else { 0.0 };
            let (source, origin) = source(params.kernel, x, Liberties { centre, error }, job)?;
            ensure!(
                source.bound() <= LARGEST_KERNEL_VALUE,
                "kernel values reach {:.0e}, too large to train on; scale X, or lower gamma (-g) \
                 or the degree (-d)",
                source.bound()
            );
            let budget = Budget::new(params.memory);
            body(&Trainer {
                task,
                engine: Engine { source: &*source, budget: &budget, job },
                origin,
            })
        })
    }

    pub fn job(&self) -> &Job<'_> {
        self.engine.job
    }

    /// Fits a model to `rows`; with a shuffler, a model of probabilities too.
    pub fn fit(&self, rows: &[u32], shuffler: Option<&mut Shuffler>) -> Result<Model> {
        let Task { y, params, .. } = self.task;
        let classes = if params.svm_type.is_classifier() {
            let classes = Classes::group(y, rows)?;
            if params.sorted_classes { classes.sorted() } else { classes }
        } else {
            Classes { labels: Vec::new(), members: vec![rows.to_vec(), Vec::new()] }
        };
        let (source, bound) = (self.engine.source, self.engine.source.bound());
        let rounds_well = SINGLE_RANGE.contains(&bound)
            && f32::ROUNDING * bound < self.task.tolerable_error() / 10.0;
        let functions = if source.is_single() || rounds_well {
            self.fit_functions::<f32>(&classes, shuffler)?
        } else {
            self.fit_functions::<f64>(&classes, shuffler)?
        };
        self.assemble(classes, functions)
    }

    fn fit_functions<T: Real>(
        &self,
        classes: &Classes,
        mut shuffler: Option<&mut Shuffler>,
    ) -> Result<Vec<Function>> {
        let (engine, count) = (self.engine, classes.members.len());
        let block = |rows: &Vec<u32>| {
            if count > 2 {
                Block::shared(rows.clone(), engine)
            } else {
                Block::<T>::new(rows.clone())
            }
        };
        let blocks: Vec<_> = classes.members.iter().map(block).map(Arc::new).collect();
        // Shuffles are drawn in the order of the pairs, whichever thread then fits them.
        let plans = pairs(count).map(|(i, j)| {
            let size = classes.members[i].len() + classes.members[j].len();
            (i, j, shuffler.as_mut().map(|shuffler| Box::new(shuffler.split_off(size))))
        });
        engine.job.map(plans, |(i, j, shuffler)| {
            let mut gram = Gram::new(engine, vec![blocks[i].clone(), blocks[j].clone()]);
            self.fit_function(classes, (i, j), &mut gram, shuffler.map(|boxed| *boxed))
        })
    }

    fn fit_function<T: Real>(
        &self,
        classes: &Classes,
        (i, j): (usize, usize),
        gram: &mut Gram<T>,
        shuffler: Option<Shuffler>,
    ) -> Result<Function> {
        let Task { y, params, .. } = self.task;
        let rows = || classes.members[i].iter().chain(&classes.members[j]).map(|&row| row as usize);
        let sign = |row: usize| if y[row] == classes.labels[i] { 1.0 } else { -1.0 };
        let classifier = params.svm_type.is_classifier();
        let targets: Vec<f64> =
            rows().map(|row| if classifier { sign(row) } else { y[row] }).collect();
        let weights = rows().map(|row| self.task.weights[row]).collect();
        let problem = Problem { params, targets: &targets, weights };

        let solution = problem.solve(gram)?;
        ensure!(
            solution.has_margin,
            "nu-SVC finds no margin between classes {} and {}: they overlap more than nu = {} \
             allows; raise nu (-n) or use C-SVC (-s 0)",
            classes.labels[i],
            classes.labels[j],
            params.nu
        );
        let counts = || rows().map(|row| self.task.sample_weight(row)).collect::<Vec<_>>();
        let calibration = match shuffler {
            None => Calibration::None,
            Some(_) if params.svm_type == SvmType::OneClass => {
                density_marks(&solution.decisions, &counts())
                    .map_or(Calibration::None, Calibration::Marks)
            }
            Some(shuffler) => {
                let decisions = held_out_decisions(&problem, gram, shuffler)?;
                if classifier {
                    Calibration::Sigmoid(Sigmoid::fit(&decisions, &targets, &counts()))
                } else {
                    let residuals: Vec<f64> =
                        targets.iter().zip(decisions).map(|(y, f)| y - f).collect();
                    Calibration::Laplace(laplace_scale(&residuals, &counts()))
                }
            }
        };
        let terms =
            solution.coefficients.into_iter().enumerate().filter(|term| term.1 != 0.0).collect();
        Ok(Function { terms, rho: solution.rho, report: solution.report, calibration })
    }

    /// Gathers the rows that any function uses, and lays out their coefficients.
    fn assemble(&self, classes: Classes, functions: Vec<Function>) -> Result<Model> {
        let Task { x, params, zero_based, .. } = self.task;
        let (members, count) = (&classes.members, classes.members.len());
        // Calls `visit` with each term's class, place in the class, column and coefficient.
        let for_each_term = |visit: &mut dyn FnMut(usize, usize, usize, f64)| {
            for ((i, j), function) in pairs(count).zip(&functions) {
                for &(position, coefficient) in &function.terms {
                    match position.checked_sub(members[i].len()) {
                        None => visit(i, position, column_for(i, j), coefficient),
                        Some(position) => visit(j, position, column_for(j, i), coefficient),
                    }
                }
            }
        };

        let mut model = ModelParts::new(params.svm_type, params.kernel);
        let mut vector_of: Vec<Vec<Option<usize>>> =
            members.iter().map(|rows| vec![None; rows.len()]).collect();
        for_each_term(&mut |class, position, _, _| vector_of[class][position] = Some(0));
        for (rows, vectors) in members.iter().zip(&mut vector_of) {
            let before = model.rows.len();
            for (&row, vector) in rows.iter().zip(vectors).filter(|entry| entry.1.is_some()) {
                *vector = Some(model.rows.len());
                model.rows.push(row);
            }
            model
                .class_sizes
                .extend(params.svm_type.is_classifier().then_some(model.rows.len() - before));
        }
        model.coefficients = zeros(model.rows.len() * (count - 1))?;
        for_each_term(&mut |class, position, column, coefficient| {
            let vector = vector_of[class][position].unwrap_or_default();
            model.coefficients[vector * (count - 1) + column] = coefficient;
        });
        model.vectors = support_vectors(x, &model.rows, params.kernel.kind, self.job())?;
        (model.labels, model.width, model.zero_based) =
            (classes.labels, Some(x.cols()), *zero_based);

        for function in functions {
            model.rho.push(function.rho);
            model.reports.push(function.report);
            match function.calibration {
                Calibration::None => {}
                Calibration::Sigmoid(Sigmoid { a, b }) => {
                    model.prob_a.push(a);
                    model.prob_b.push(b);
                }
                Calibration::Laplace(scale) => model.prob_a.push(scale),
                Calibration::Marks(marks) => model.density_marks = marks,
            }
        }
        if !self.origin.is_empty() {
            shift_rho(&mut model, &self.origin);
        }
        Model::new(model)
    }
}

fn support_vectors(
    x: &Matrix,
    rows: &[u32],
    kernel: KernelType,
    job: &Job,
) -> Result<Csr<'static>> {
    if kernel != KernelType::Precomputed {
        return x.select(rows, job);
    }
    let mut serials = Csr::empty(1);
    rows.iter().for_each(|&row| serials.push_row(&[(0, x.get(row as usize, 0))]));
    Ok(serials)
}

/// Refers a linear model that was trained about `origin` to the true origin.
fn shift_rho(model: &mut ModelParts, origin: &Origin) {
    let mut columns = Csr::empty(origin.len());
    for i in 0..model.vectors.rows() {
        let entries = (0..).zip(origin).map(|(k, &(column, _))| (k, model.vectors.get(i, column)));
        columns.push_row(&entries.collect::<Vec<_>>());
    }
    // These weights are summed as prediction sums them, so their rounding cancels there.
    let weights = columns.combinations(model.functions());
    for (function, rho) in model.rho.iter_mut().enumerate() {
        let terms =
            origin.iter().enumerate().map(|(k, (_, value))| weights.get(function, k) * value);
        *rho += terms.sum::<f64>();
    }
}
