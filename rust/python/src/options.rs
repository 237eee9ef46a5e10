//! Command lines. Each function returns the options and then the words that follow them.

use std::ffi::OsString;

use margrave_core::svm::{CheckOptions, Options, PredictOptions, ScaleOptions, SubsetOptions};
use pyo3::prelude::*;

use crate::call::raise;
use crate::parameters::Parameters;
use crate::scaling::{Limits, limits};

type Words = Vec<OsString>;
type Warnings = Vec<String>;
/// The limits of features and labels, the range files to save and restore, and any warnings.
type ScaleFields = (Limits, Option<Limits>, Option<OsString>, Option<OsString>, Warnings);

fn read<T: Options, U>(arguments: &Words, fields: impl FnOnce(T) -> U) -> PyResult<(U, Words)> {
    let (options, rest) = T::from_arguments(arguments).map_err(raise)?;
    Ok((fields(options), rest.to_vec()))
}

#[pyfunction]
fn train_arguments(arguments: Words) -> PyResult<(Parameters, Words)> {
    read(&arguments, Parameters)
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

/// Whether probabilities and quiet are asked for, and any warnings.
#[pyfunction]
fn predict_options(options: &str) -> PyResult<(bool, bool, Vec<String>)> {
    let options = PredictOptions::parse(options).map_err(raise)?;
    Ok((options.probability, options.quiet, options.warnings))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(train_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(predict_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(scale_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(subset_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(check_arguments, module)?)?;
    module.add_function(wrap_pyfunction!(predict_options, module)?)
}
