//! Training, cross-validation and searches.

use std::num::NonZeroUsize;

use margrave_core::control::Control;
use margrave_core::kernel::{Definition, KernelType};
use margrave_core::selection::{self, Folds};
use margrave_core::svm::{self, Params, Samples, SvmType, Trained};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::arrays::MatrixArg;
use crate::call::CallOptions;
use crate::model::Model;
use crate::parameters::Parameters;
use crate::programs::Dataset;
use crate::results::{Report, Score, reports};

/// What to train on. `File` is tried first, because testing for an array would import NumPy.
#[derive(FromPyObject)]
enum DataArg<'py> {
    File(PyRef<'py, Dataset>),
    Arrays {
        y: PyReadonlyArray1<'py, f64>,
        x: MatrixArg<'py>,
        weights: Option<PyReadonlyArray1<'py, f64>>,
        zero_based: Option<bool>,
    },
}

impl DataArg<'_> {
    /// Runs `task` without the GIL, under the time limit of `parameters`.
    fn run<T: Send>(
        &self,
        py: Python,
        Parameters(options): &Parameters,
        mut call: CallOptions,
        task: impl FnOnce(&Samples, &Params, &Control) -> margrave_core::Result<T> + Send,
    ) -> PyResult<T> {
        let mut params = options.params.clone();
        call.time_limit = options.time_limit;
        if matches!(params.custom_kernel, Some(Definition::External(_))) {
            // A Python function need not be thread-safe, and Ctrl-C reaches it only on this thread.
            call.threads = Some(NonZeroUsize::MIN);
        }
        let samples = match self {
            Self::File(file) => {
                let data = &file.0;
                params.automatic_gamma.get_or_insert(1.0 / data.highest_index().max(1) as f64);
                let zero_based = Some(data.zero_based);
                Samples { x: &data.matrix(), y: &data.y, weights: None, zero_based }
            }
            Self::Arrays { y, x, weights, zero_based } => {
                let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
                Samples { x: &x.view()?, y: y.as_slice()?, weights, zero_based: *zero_based }
            }
        };
        call.detached(py, |control| task(&samples, &params, control))
    }
}

#[pyclass(frozen, get_all, module = "margrave._core")]
struct Fit {
    model: Py<Model>,
    warnings: Vec<String>,
}

#[pyfunction]
fn train(
    py: Python,
    data: DataArg,
    parameters: &Parameters,
    threads: Option<NonZeroUsize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Fit> {
    let call = CallOptions { threads, progress, time_limit: None };
    let Trained { result, warnings } = data.run(py, parameters, call, svm::train)?;
    Ok(Fit { model: Py::new(py, Model(result))?, warnings })
}

/// How one setting fared in cross-validation.
#[pyclass(frozen, get_all, module = "margrave._core")]
struct Validation {
    score: Score,
    /// A report for each fit that did not converge.
    reports: Vec<Report>,
    warnings: Vec<String>,
    /// Each row's cross-validated prediction. Only a search returns them.
    predictions: Option<Py<PyArray1<f64>>>,
}

#[pyfunction]
fn cross_validate(
    py: Python,
    data: DataArg,
    parameters: &Parameters,
    threads: Option<NonZeroUsize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Validation> {
    let call = CallOptions { threads, progress, time_limit: None };
    let folds = parameters.0.folds.unwrap_or_default();
    let Trained { result, warnings } =
        data.run(py, parameters, call, |samples, params, control| {
            selection::cross_validate(samples, params, folds, control)
        })?;
    let (score, reports) = (result.score.into(), reports(&result.reports));
    Ok(Validation { score, reports, warnings, predictions: None })
}

#[derive(FromPyObject)]
enum FoldsArg<'py> {
    Given(PyReadonlyArray1<'py, f64>),
    Count(usize),
}

#[pyclass(frozen, get_all, module = "margrave._core")]
struct Search {
    /// For each setting, its `Validation` or the reason why it failed.
    trials: Vec<Py<PyAny>>,
    warnings: Vec<String>,
}

/// Cross-validates each of `settings`, of which there is at least one.
#[pyfunction]
fn search(
    py: Python,
    data: DataArg,
    settings: Vec<PyRef<Parameters>>,
    folds: FoldsArg,
    threads: Option<NonZeroUsize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Search> {
    let call = CallOptions { threads, progress, time_limit: None };
    let all: Vec<&Params> = settings.iter().map(|setting| &setting.0.params).collect();
    let folds = match &folds {
        FoldsArg::Given(numbers) => Folds::Given(numbers.as_slice()?),
        FoldsArg::Count(count) => Folds::Count(*count),
    };
    let Trained { result, warnings } =
        data.run(py, &settings[0], call, |samples, _, control| {
            selection::search(samples, &all, folds, control)
        })?;
    let trial = |trial: selection::Trial| match trial {
        Ok(selection::Validation { predictions, score, reports: short, warnings }) => {
            let predictions = Some(predictions.into_pyarray(py).unbind());
            Validation { score: score.into(), reports: reports(&short), warnings, predictions }
                .into_py_any(py)
        }
        Err(cause) => cause.into_py_any(py),
    };
    Ok(Search { trials: result.into_iter().map(trial).collect::<PyResult<_>>()?, warnings })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("SVM_TYPES", SvmType::ALL.map(SvmType::name))?;
    module.add("KERNEL_TYPES", KernelType::ALL.map(KernelType::name))?;
    module.add_class::<Parameters>()?;
    module.add_class::<Score>()?;
    module.add_function(wrap_pyfunction!(train, module)?)?;
    module.add_function(wrap_pyfunction!(cross_validate, module)?)?;
    module.add_function(wrap_pyfunction!(search, module)?)
}
