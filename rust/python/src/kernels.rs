//! Kernels beyond LIBSVM's flags: formulas, and Python functions.

use std::num::NonZeroUsize;
use std::sync::Arc;

use margrave_core::kernel::{self, Callback, Definition};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{MatrixArg, Table, table};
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

/// The bytes that the process can still allocate.
#[pyfunction]
fn available_memory() -> usize {
    margrave_core::memory::available()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(available_memory, module)?)?;
    module.add_class::<Kernel>()?;
    module.add_function(wrap_pyfunction!(kernel_matrix, module)?)
}
