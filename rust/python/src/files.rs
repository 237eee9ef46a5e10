//! Data and model files. Python reads the bytes, and `path` only names them in messages.

use std::path::PathBuf;

use margrave_core::format::{self, Dataset, Text};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{MatrixArg, SparseParts, Vector, sparse_parts};
use crate::call::detached;
use crate::model::Model;

/// The labels, the matrix, and whether its column 0 is index 0.
#[pyfunction]
#[pyo3(signature = (path, bytes, zero_based))]
pub fn parse_data<'py>(
    py: Python<'py>,
    path: PathBuf,
    bytes: &[u8],
    zero_based: Option<bool>,
) -> PyResult<(Vector<'py>, SparseParts<'py>, bool)> {
    let Dataset { y, x, zero_based } = detached(py, None, |control| {
        format::parse_data(Text::new(&path, bytes), zero_based, control)
    })?;
    Ok((y.into_pyarray(py), sparse_parts(py, x), zero_based))
}

#[pyfunction]
pub fn write_data(
    py: Python,
    path: PathBuf,
    y: PyReadonlyArray1<f64>,
    x: MatrixArg,
    zero_based: bool,
) -> PyResult<()> {
    let (y, x) = (y.as_slice()?, x.view()?);
    detached(py, None, |control| format::write_data(&path, y, &x, zero_based, control))
}

#[pyfunction]
pub fn parse_model(py: Python, path: PathBuf, bytes: &[u8]) -> PyResult<Model> {
    detached(py, None, |control| format::parse_model(&path, bytes, control)).map(Model)
}

#[pyfunction]
pub fn write_file(py: Python, path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    detached(py, None, |_| format::write_file(&path, bytes))
}
