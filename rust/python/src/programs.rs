//! The work of the programs. Data stays in Rust from file to file, so NumPy is never imported.

use std::path::PathBuf;

use margrave_core::format;
use margrave_core::scaling::{self, Map};
use pyo3::prelude::*;

use crate::call::detached;
use crate::callbacks::call_back;
use crate::files::FileArg;
use crate::model::Model;
use crate::results::Score;
use crate::scaling::{Limits, Scaling, target};

/// A parsed data file.
#[pyclass(frozen, module = "margrave._core")]
pub struct Dataset(pub format::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    fn new(py: Python, file: FileArg) -> PyResult<Self> {
        file.read(py, |input, control| format::parse_data(input, None, control)).map(Self)
    }

    /// The number of `index:value` pairs.
    #[getter]
    fn stored(&self) -> usize {
        self.0.x.values().len()
    }

    /// The scaling that takes the features, and perhaps the labels, to the given limits.
    fn scaling(&self, py: Python, features: Limits, labels: Option<Limits>) -> PyResult<Scaling> {
        let data = &self.0;
        detached(py, None, |control| {
            let mut scaling =
                scaling::Scaling::fit_sparse(&data.x, data.zero_based, target(features)?, control)?;
            let known = || data.y.iter().copied().filter(|y| !y.is_nan()).collect::<Vec<_>>();
            scaling.labels = labels.map(|to| Map::fit(&known(), target(to)?)).transpose()?;
            Ok(Scaling(scaling))
        })
    }

    /// Returns the number of `index:value` pairs written.
    fn write_scaled(
        &self,
        py: Python,
        path: Option<PathBuf>,
        scaling: &Scaling,
    ) -> PyResult<usize> {
        detached(py, None, |control| {
            format::write_scaled(path.as_deref(), &self.0, &scaling.0, control)
        })
    }
}

#[pyfunction]
pub fn predict_file(
    py: Python,
    model: &Model,
    probability: bool,
    file: FileArg,
    output: Option<PathBuf>,
) -> PyResult<Score> {
    file.read(py, |input, control| {
        format::write_predictions(input, &model.0, probability, output.as_deref(), control)
    })
    .map(Score::from)
}

/// Calls `report` with the number and fault of each bad line, and returns their count.
#[pyfunction]
pub fn check_file(py: Python, file: FileArg, strict: bool, report: Py<PyAny>) -> PyResult<usize> {
    let report = |line, fault| call_back(|py| report.call1(py, (line, fault)).map(drop));
    file.read(py, |input, control| format::check_data(input, strict, report, control))
}

#[pyfunction]
pub fn write_subset(
    py: Python,
    file: FileArg,
    count: usize,
    stratified: bool,
    seed: u32,
    subset: Option<PathBuf>,
    rest: Option<PathBuf>,
) -> PyResult<()> {
    let outputs = [subset.as_deref(), rest.as_deref()];
    file.read(py, |input, control| {
        format::write_subset(input, count, stratified, seed, outputs, control)
    })
}
