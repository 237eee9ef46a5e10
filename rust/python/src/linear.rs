//! The fit behind `LinearSVC` and `LinearSVR`.

use std::num::NonZeroUsize;

use margrave_core::svm::{LinearParams, Naming, Params, Samples, SvmType, train_linear};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{MatrixArg, table};
use crate::call::CallOptions;

#[pyclass(frozen, get_all, module = "margrave._core")]
pub struct LinearFit {
    coef: Py<PyArray2<f64>>,
    intercept: Py<PyArray1<f64>>,
    iterations: u64,
    converged: bool,
}

/// Without `class_weights`, this is a regression.
#[pyfunction]
#[allow(clippy::too_many_arguments, non_snake_case, reason = "they are scikit-learn's keywords")]
#[pyo3(signature = (
    x, y, weights, *, class_weights, C, epsilon, squared, intercept_scaling, tol, max_iter, threads,
    progress = None
))]
pub fn fit_linear(
    x: MatrixArg,
    y: PyReadonlyArray1<f64>,
    weights: Option<PyReadonlyArray1<f64>>,
    class_weights: Option<Vec<f64>>,
    C: f64,
    epsilon: f64,
    squared: bool,
    intercept_scaling: f64,
    tol: f64,
    max_iter: u64,
    threads: Option<NonZeroUsize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<LinearFit> {
    let params = Params {
        svm_type: if class_weights.is_some() { SvmType::CSvc } else { SvmType::EpsilonSvr },
        c: C,
        epsilon,
        tolerance: tol,
        max_iterations: Some(max_iter),
        naming: Naming::Keywords,
        ..Params::default()
    };
    let class_weights = class_weights.unwrap_or_default();
    let linear = &LinearParams { params, class_weights, squared, intercept_scaling };
    let (py, x) = (y.py(), &x.view()?);
    let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
    let samples = &Samples { x, y: y.as_slice()?, weights, zero_based: None };
    let call = CallOptions { threads, time_limit: None, progress };
    let model = call.detached(py, |control| train_linear(samples, linear, control))?;
    Ok(LinearFit {
        coef: table(py, model.weights, model.intercepts.len(), x.cols())?.unbind(),
        intercept: model.intercepts.into_pyarray(py).unbind(),
        iterations: model.iterations,
        converged: model.converged,
    })
}
