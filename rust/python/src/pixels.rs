//! Grey levels.

use margrave_core::pixels::{self, Level};
use numpy::{Element, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::call::detached;

/// The RGB values of some pixels, and an array of the same type for their grey levels.
#[derive(FromPyObject)]
pub enum Pixels<'py> {
    U8(PyReadonlyArray1<'py, u8>, PyReadwriteArray1<'py, u8>),
    U16(PyReadonlyArray1<'py, u16>, PyReadwriteArray1<'py, u16>),
    F32(PyReadonlyArray1<'py, f32>, PyReadwriteArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>, PyReadwriteArray1<'py, f64>),
}

#[pyfunction]
pub fn weigh_colours(pixels: Pixels) -> PyResult<()> {
    match pixels {
        Pixels::U8(colours, greys) => weigh(colours, greys),
        Pixels::U16(colours, greys) => weigh(colours, greys),
        Pixels::F32(colours, greys) => weigh(colours, greys),
        Pixels::F64(colours, greys) => weigh(colours, greys),
    }
}

fn weigh<T: Level + Element>(
    colours: PyReadonlyArray1<T>,
    mut greys: PyReadwriteArray1<T>,
) -> PyResult<()> {
    let (py, colours, greys) = (colours.py(), colours.as_slice()?, greys.as_slice_mut()?);
    detached(py, None, |control| pixels::weigh_colours(colours, greys, control))
}
