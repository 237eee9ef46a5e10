//! Command lines. Each function returns the options and then the words that follow them.

use std::ffi::OsString;

use margrave_core::svm::{
    CheckOptions, Options, PredictOptions, ScaleOptions, SubsetOptions, TrainOptions,
};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::raise;
use crate::scaling::{Limits, limits};
use crate::svm::Trainer;

type Words = Vec<OsString>;
type Warnings = Vec<String>;
/// The limits of features and labels, the range files to save and restore, and any warnings.
type ScaleFields = (Limits, Option<Limits>, Option<OsString>, Option<OsString>, Warnings);

fn read<T: Options, U>(arguments: &Words, fields: impl FnOnce(T) -> U) -> PyResult<(U, Words)> {
    let (options, rest) = T::from_arguments(arguments).map_err(raise)?;
    Ok((fields(options), rest.to_vec()))
}

#[pyfunction]
fn train_arguments(arguments: Words) -> PyResult<(Trainer, Words)> {
    read(&arguments, Trainer)
}

#[pyfunction]
fn predict_arguments(arguments: Words) -> PyResult<((bool, bool, Warnings), Words)> {
    read(&arguments, |o: PredictOptions| (o.probability, o.quiet, o.warnings))
}

#[pyfunction]
fn scale_arguments(arguments: Words) -> PyResult<(ScaleFields, Words)> {
    read(&arguments, |o: ScaleOptions| {
        (limits(o.features), o.labels.map(limits), o.save, o.restore, o.warnings)
    })
}

/// Whether to draw uniformly, the seed, and any warnings.
type SubsetFields = (bool, Option<u32>, Warnings);

#[pyfunction]
fn subset_arguments(arguments: Words) -> PyResult<(SubsetFields, Words)> {
    read(&arguments, |o: SubsetOptions| (o.uniform, o.seed, o.warnings))
}

#[pyfunction]
fn check_arguments(arguments: Words) -> PyResult<(bool, Words)> {
    read(&arguments, |o: CheckOptions| o.strict)
}

/// A trainer's settings, under the names of LIBSVM's `svm_parameter`.
#[pyfunction]
fn settings<'py>(trainer: &Bound<'py, Trainer>) -> PyResult<Bound<'py, PyDict>> {
    let (TrainOptions { params, .. }, all) = (&trainer.get().0, PyDict::new(trainer.py()));
    for (name, value) in [
        ("svm_type", params.svm_type as u32),
        ("kernel_type", params.kernel.kind as u32),
        ("degree", params.kernel.degree),
        ("shrinking", params.shrinking.into()),
        ("probability", params.probability.into()),
    ] {
        all.set_item(name, value)?;
    }
    for (name, value) in [
        ("gamma", params.kernel.gamma),
        ("coef0", params.kernel.coef0),
        ("cache_size", params.memory),
        ("eps", params.tolerance),
        ("C", params.c),
        ("nu", params.nu),
        ("p", params.epsilon),
    ] {
        all.set_item(name, value)?;
    }
    let (labels, weights): (Vec<i64>, Vec<f64>) =
        params.class_weights.given.iter().map(|&(label, weight)| (label as i64, weight)).unzip();
    all.set_item("nr_weight", weights.len())?;
    all.set_item("weight_label", labels)?;
    all.set_item("weight", weights)?;
    Ok(all)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(train_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(predict_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(scale_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(subset_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(check_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(settings, module)?)
}
