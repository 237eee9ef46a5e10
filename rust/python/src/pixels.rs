//! Grey levels.

use margrave_core::pixels::{self, PixelValue};
use numpy::{Element, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::call::detached;

/// The red, green and blue of each pixel in turn.
#[derive(FromPyObject)]
pub enum Colours<'py> {
    U8(PyReadonlyArray1<'py, u8>),
    U16(PyReadonlyArray1<'py, u16>),
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
}

/// Fills `greys`, an array of the same type as `colours`.
#[pyfunction]
pub fn weigh_colours(colours: Colours, greys: &Bound<PyAny>) -> PyResult<()> {
    match colours {
        Colours::U8(colours) => weigh(colours, greys),
        Colours::U16(colours) => weigh(colours, greys),
        Colours::F32(colours) => weigh(colours, greys),
        Colours::F64(colours) => weigh(colours, greys),
    }
}

fn weigh<T: PixelValue + Element>(
    colours: PyReadonlyArray1<T>,
    greys: &Bound<PyAny>,
) -> PyResult<()> {
    let mut greys: PyReadwriteArray1<T> = greys.extract()?;
    let (py, colours, greys) = (colours.py(), colours.as_slice()?, greys.as_slice_mut()?);
    detached(py, None, |control| pixels::weigh_colours(colours, greys, control))
}
