//! NumPy arrays as the core's matrices and back, without copying.

use margrave_core::data::{Csr, Dense, Matrix, Values};
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::call::raise;

#[derive(FromPyObject)]
pub enum DenseArg<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    U8(PyReadonlyArray2<'py, u8>),
}

impl DenseArg<'_> {
    pub fn view(&self) -> PyResult<Dense<'_>> {
        match self {
            Self::F64(array) => dense(array, Values::F64),
            Self::F32(array) => dense(array, Values::F32),
            Self::U8(array) => dense(array, Values::U8),
        }
    }
}

fn dense<'a, T: Element>(
    array: &'a PyReadonlyArray2<T>,
    values: fn(&'a [T]) -> Values<'a>,
) -> PyResult<Dense<'a>> {
    let (values, rows, cols) = (values(array.as_slice()?), array.shape()[0], array.shape()[1]);
    if array.is_c_contiguous() {
        Dense::new(values, rows, cols).map_err(raise)
    } else {
        Dense::new(values, cols, rows).map(Dense::transposed).map_err(raise)
    }
}

/// Row pointers, column indices, values and the number of columns.
#[derive(FromPyObject)]
pub struct SparseArg<'py>(
    PyReadonlyArray1<'py, usize>,
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, f64>,
    usize,
);

impl SparseArg<'_> {
    pub fn view(&self) -> PyResult<Csr<'_>> {
        Csr::new(self.0.as_slice()?, self.1.as_slice()?, self.2.as_slice()?, self.3).map_err(raise)
    }
}

#[derive(FromPyObject)]
pub enum MatrixArg<'py> {
    Dense(DenseArg<'py>),
    Sparse(SparseArg<'py>),
}

impl MatrixArg<'_> {
    pub fn view(&self) -> PyResult<Matrix<'_>> {
        match self {
            Self::Dense(x) => x.view().map(Matrix::Dense),
            Self::Sparse(x) => x.view().map(Matrix::Sparse),
        }
    }
}

pub type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub type Table<'py> = Bound<'py, PyArray2<f64>>;
/// The counterpart of [`SparseArg`].
pub type SparseParts<'py> = (Vector<'py, usize>, Vector<'py, u32>, Vector<'py>, usize);

/// Hands row-major `values` over to NumPy.
pub fn table(py: Python<'_>, values: Vec<f64>, rows: usize, cols: usize) -> PyResult<Table<'_>> {
    values.into_pyarray(py).reshape([rows, cols])
}

pub fn sparse_parts<'py>(py: Python<'py>, x: Csr) -> SparseParts<'py> {
    let cols = x.cols();
    let (starts, columns, values) = x.into_parts();
    (starts.into_pyarray(py), columns.into_pyarray(py), values.into_pyarray(py), cols)
}
