//! Kernels beyond LIBSVM's flags: formulas, Python functions, and distances.

use std::num::NonZeroUsize;
use std::sync::Arc;

use margrave_core::kernel::{self, Callback, Definition};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{DenseArg, MatrixArg, Table, Vector, table};
use crate::call::{detached, raise};
use crate::callbacks::call_back;

#[pyclass(frozen, module = "margrave._core")]
pub struct Kernel(pub Definition);

#[pymethods]
impl Kernel {
    #[staticmethod]
    fn formula(text: &str) -> PyResult<Self> {
        Ok(Self(Definition::Formula(text.parse().map_err(raise)?)))
    }

    /// `X` is the square kernel matrix, without serial numbers.
    #[staticmethod]
    fn square() -> Self {
        Self(Definition::Square)
    }

    /// `block(rows, columns)` gives the kernel matrix of two arrays of row numbers, flattened.
    #[staticmethod]
    fn function(block: Py<PyAny>) -> Self {
        let call = move |rows: &[u32], columns: &[u32]| {
            call_back(|py| {
                let numbers = (PyArray1::from_slice(py, rows), PyArray1::from_slice(py, columns));
                Ok(block.bind(py).call1(numbers)?.extract::<PyReadonlyArray1<f64>>()?.to_vec()?)
            })
        };
        Self(Definition::External(Callback(Arc::new(call))))
    }
}

#[pyfunction]
pub fn kernel_matrix<'py>(
    py: Python<'py>,
    formula: &str,
    a: MatrixArg,
    b: MatrixArg,
    threads: Option<NonZeroUsize>,
) -> PyResult<Table<'py>> {
    let (formula, a, b) = (formula.parse().map_err(raise)?, a.view()?, b.view()?);
    let values = detached(py, threads, |control| kernel::kernel_matrix(&formula, &a, &b, control))?;
    table(py, values, a.rows(), b.rows())
}

/// For each new row, the number of the nearest known row, and its distance.
#[derive(IntoPyObject)]
pub struct Neighbours<'py> {
    rows: Vector<'py, isize>,
    distances: Vector<'py>,
}

#[pyfunction]
pub fn nearest_rows<'py>(
    py: Python<'py>,
    known: DenseArg,
    new: DenseArg,
    threads: Option<NonZeroUsize>,
) -> PyResult<Neighbours<'py>> {
    let (known, new) = (known.view()?, new.view()?);
    let found = detached(py, threads, |control| kernel::nearest(known, new, control))?;
    Ok(Neighbours {
        rows: PyArray1::from_iter(py, found.iter().map(|neighbour| neighbour.row as isize)),
        distances: PyArray1::from_iter(py, found.iter().map(|neighbour| neighbour.distance)),
    })
}
