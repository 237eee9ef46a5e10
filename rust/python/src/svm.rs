//! Options, training and scoring.

use std::num::NonZeroUsize;

use margrave_core::control::Control;
use margrave_core::kernel::Definition;
use margrave_core::selection::{self, Folds, Validation};
use margrave_core::svm::{self, Params, Samples, Trained};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{MatrixArg, Vector};
use crate::call::{Wishes, raise};
use crate::kernels::Kernel;
use crate::model::{Model, ReportFields, report_fields};
use crate::programs::ScoreFields;

/// `y`, `X`, the sample weights, and whether `X` came from a zero-based file.
#[derive(FromPyObject)]
pub struct SamplesArg<'py>(
    PyReadonlyArray1<'py, f64>,
    MatrixArg<'py>,
    Option<PyReadonlyArray1<'py, f64>>,
    Option<bool>,
);

impl SamplesArg<'_> {
    fn run<T: Send>(
        &self,
        wishes: &Wishes,
        task: impl FnOnce(&Samples, &Control) -> margrave_core::Result<T> + Send,
    ) -> PyResult<T> {
        let Self(y, x, weights, zero_based) = self;
        let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let samples = Samples { x: &x.view()?, y: y.as_slice()?, weights, zero_based: *zero_based };
        wishes.detached(y.py(), |control| task(&samples, control))
    }
}

/// Parsed training options.
#[pyclass(frozen, module = "margrave._core")]
pub struct Trainer(pub svm::TrainOptions);

impl Trainer {
    pub fn wishes(&self, threads: Option<NonZeroUsize>, progress: Option<Py<PyAny>>) -> Wishes {
        // A Python function need not be thread-safe, and Ctrl-C reaches it only on this thread.
        let calls_python = matches!(self.0.params.custom_kernel, Some(Definition::External(_)));
        let threads = if calls_python { Some(NonZeroUsize::MIN) } else { threads };
        Wishes { threads, time_limit: self.0.time_limit, progress }
    }
}

#[pymethods]
impl Trainer {
    #[new]
    #[allow(clippy::too_many_arguments, reason = "they are keywords")]
    #[pyo3(signature = (
        options, *, class_weights = Vec::new(), balanced = false, seed = 1,
        automatic_gamma = None, sorted_classes = false, max_iterations = None, kernel = None,
        time_limit = None
    ))]
    fn new(
        options: &str,
        class_weights: Vec<(f64, f64)>,
        balanced: bool,
        seed: u32,
        automatic_gamma: Option<f64>,
        sorted_classes: bool,
        max_iterations: Option<u64>,
        kernel: Option<PyRef<Kernel>>,
        time_limit: Option<f64>,
    ) -> PyResult<Self> {
        let mut options = svm::TrainOptions::parse(options).map_err(raise)?;
        options.params.class_weights.given.extend(class_weights);
        options.params.class_weights.balanced = balanced;
        options.params =
            Params { automatic_gamma, seed, sorted_classes, max_iterations, ..options.params };
        if let Some(kernel) = kernel {
            options.params = options.params.with_kernel(kernel.0.clone());
        }
        options.time_limit = time_limit.or(options.time_limit);
        options.check().map_err(raise)?;
        Ok(Self(options))
    }

    #[getter]
    fn folds(&self) -> Option<usize> {
        self.0.folds
    }

    #[getter]
    fn time_limit(&self) -> Option<f64> {
        self.0.time_limit
    }

    #[getter]
    fn quiet(&self) -> bool {
        self.0.quiet
    }

    #[getter]
    fn is_regression(&self) -> bool {
        self.0.params.svm_type.is_regression()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings.clone()
    }

    /// The model and any warnings.
    #[pyo3(signature = (samples, threads, progress = None))]
    fn train(
        &self,
        samples: SamplesArg,
        threads: Option<NonZeroUsize>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<(Model, Vec<String>)> {
        let Trained { result, warnings } = samples
            .run(&self.wishes(threads, progress), |samples, control| {
                svm::train(samples, &self.0.params, control)
            })?;
        Ok((Model(result), warnings))
    }

    /// The score, the report of every fit and any warnings.
    #[pyo3(signature = (samples, folds, threads, progress = None))]
    fn cross_validate(
        &self,
        samples: SamplesArg,
        folds: usize,
        threads: Option<NonZeroUsize>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<(ScoreFields, Vec<ReportFields>, Vec<String>)> {
        let Trained { result, warnings } = samples
            .run(&self.wishes(threads, progress), |samples, control| {
                selection::cross_validate(samples, &self.0.params, folds, control)
            })?;
        Ok((result.score.into(), report_fields(&result.reports), warnings))
    }
}

#[derive(FromPyObject)]
pub enum FoldsArg<'py> {
    Given(PyReadonlyArray1<'py, f64>),
    Count(usize),
}

/// A setting's out-of-fold predictions, their score and whether its fits converged, or why it failed.
#[derive(IntoPyObject)]
pub enum TrialFields<'py> {
    Done((Vector<'py>, ScoreFields, bool)),
    Failed(String),
}

/// A trial for each trainer, and any warnings.
#[pyfunction]
#[pyo3(signature = (trainers, samples, folds, threads, progress = None))]
pub fn search<'py>(
    py: Python<'py>,
    trainers: Vec<PyRef<Trainer>>,
    samples: SamplesArg,
    folds: FoldsArg,
    threads: Option<NonZeroUsize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Vec<TrialFields<'py>>, Vec<String>)> {
    let settings: Vec<&Params> = trainers.iter().map(|trainer| &trainer.0.params).collect();
    let wishes = trainers.first().map(|first| first.wishes(threads, progress)).unwrap_or_default();
    let folds = match &folds {
        FoldsArg::Given(numbers) => Folds::Given(numbers.as_slice()?),
        FoldsArg::Count(count) => Folds::Count(*count),
    };
    let Trained { result, warnings } = samples
        .run(&wishes, |samples, control| selection::search(samples, &settings, folds, control))?;
    let done = |Validation { predictions, score, reports, .. }| {
        TrialFields::Done((predictions.into_pyarray(py), score.into(), reports.is_empty()))
    };
    Ok((
        result.into_iter().map(|trial| trial.map_or_else(TrialFields::Failed, done)).collect(),
        warnings,
    ))
}

/// Whether probabilities and quiet are asked for, and any warnings.
#[pyfunction]
pub fn predict_options(options: &str) -> PyResult<(bool, bool, Vec<String>)> {
    let options = svm::PredictOptions::parse(options).map_err(raise)?;
    Ok((options.probability, options.quiet, options.warnings))
}

#[pyfunction]
pub fn score(
    truth: PyReadonlyArray1<f64>,
    predicted: PyReadonlyArray1<f64>,
) -> PyResult<ScoreFields> {
    svm::Score::new(truth.as_slice()?, predicted.as_slice()?).map(Into::into).map_err(raise)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Trainer>()?;
    module.add_function(wrap_pyfunction!(search, module)?)?;
    module.add_function(wrap_pyfunction!(predict_options, module)?)?;
    module.add_function(wrap_pyfunction!(score, module)?)
}
