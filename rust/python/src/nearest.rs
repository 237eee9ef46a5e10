//! The search for nearest rows.

use std::num::NonZeroUsize;

use margrave_core::kernel;
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{DenseArg, Vector};
use crate::call::detached;

/// For each row of `new`, the number of the nearest row of `known`, and its distance.
#[pyfunction]
pub fn nearest_rows<'py>(
    py: Python<'py>,
    known: DenseArg,
    new: DenseArg,
    threads: Option<NonZeroUsize>,
) -> PyResult<(Vector<'py, isize>, Vector<'py>)> {
    let (known, new) = (known.view()?, new.view()?);
    let found = detached(py, threads, |control| kernel::nearest(known, new, control))?;
    Ok((
        PyArray1::from_iter(py, found.iter().map(|neighbour| neighbour.row as isize)),
        PyArray1::from_iter(py, found.iter().map(|neighbour| neighbour.distance)),
    ))
}
