//! Data and model files. Python opens and decompresses what is read.

use std::path::PathBuf;

use margrave_core::control::Control;
use margrave_core::data::append;
use margrave_core::format::{self, Dataset, Input};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::arrays::{MatrixArg, SparseParts, Vector, sparse_parts};
use crate::call::{detached, raise};
use crate::callbacks::call_back;
use crate::model::Model;

/// A file's name, for messages, and an iterator of its bytes in chunks.
#[derive(FromPyObject)]
pub struct FileArg {
    name: PathBuf,
    chunks: Py<PyIterator>,
}

impl FileArg {
    /// Runs `task` without the GIL, which is taken only to fetch a chunk.
    pub fn read<T: Send>(
        &self,
        py: Python,
        task: impl FnOnce(Input, &Control) -> margrave_core::Result<T> + Send,
    ) -> PyResult<T> {
        let mut read_more = |buffer: &mut Vec<u8>| {
            call_back(|py| {
                let Some(chunk) = self.chunks.bind(py).clone().next().transpose()? else {
                    return Ok(false);
                };
                append(buffer, chunk.extract()?).map_err(raise)?;
                Ok(true)
            })
        };
        detached(py, None, |control| task(Input::new(&self.name, &mut read_more), control))
    }
}

/// A [`Dataset`] in NumPy arrays.
#[derive(IntoPyObject)]
pub struct DataArrays<'py> {
    y: Vector<'py>,
    x: SparseParts<'py>,
    zero_based: bool,
}

#[pyfunction]
pub fn parse_data(
    py: Python<'_>,
    file: FileArg,
    zero_based: Option<bool>,
) -> PyResult<DataArrays<'_>> {
    let Dataset { y, x, zero_based } =
        file.read(py, |input, control| format::parse_data(input, zero_based, control))?;
    Ok(DataArrays { y: y.into_pyarray(py), x: sparse_parts(py, x), zero_based })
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
pub fn parse_model(py: Python, file: FileArg) -> PyResult<Model> {
    file.read(py, format::parse_model).map(Model)
}

#[pyfunction]
pub fn write_file(py: Python, path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    detached(py, None, |control| format::write_file(&path, bytes, control))
}
