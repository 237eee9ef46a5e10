//! Scalings and their range files.

use std::path::PathBuf;

use margrave_core::format::{self, Text};
use margrave_core::scaling::{self, Interval, Map};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{MatrixArg, SparseParts, Table, Vector, sparse_parts, table};
use crate::call::{detached, raise};

/// The ends of an [`Interval`].
pub type Limits = (f64, f64);

pub fn limits(interval: Interval) -> Limits {
    (interval.low, interval.high)
}

pub fn target((lower, upper): Limits) -> margrave_core::Result<Interval> {
    Interval::target(lower, upper)
}

#[pyclass(frozen, module = "margrave._core")]
pub struct Scaling(pub scaling::Scaling);

#[pymethods]
impl Scaling {
    /// Reads a range file.
    #[new]
    fn new(path: PathBuf, bytes: &[u8]) -> PyResult<Self> {
        format::parse_ranges(Text::new(&path, bytes)).map(Self).map_err(raise)
    }

    #[staticmethod]
    #[pyo3(signature = (x, zero_based, features, labels))]
    fn fit(
        py: Python,
        x: MatrixArg,
        zero_based: bool,
        features: Limits,
        labels: Option<(PyReadonlyArray1<f64>, Limits)>,
    ) -> PyResult<Self> {
        let x = x.view()?;
        let mut scaling = detached(py, None, |control| {
            scaling::Scaling::fit(&x, zero_based, target(features)?, control)
        })?;
        if let Some((y, to)) = labels {
            let y = y.as_slice()?;
            scaling.labels = Some(target(to).and_then(|to| Map::fit(y, to)).map_err(raise)?);
        }
        Ok(Self(scaling))
    }

    /// The range file.
    fn text(&self) -> Vec<u8> {
        format::ranges_text(&self.0)
    }

    #[getter]
    fn limits(&self) -> Limits {
        limits(self.0.target())
    }

    /// The index and range of each feature that is kept.
    #[getter]
    fn features(&self) -> Vec<(u32, Limits)> {
        self.0.features().iter().map(|&(index, range)| (index, limits(range))).collect()
    }

    /// What to apply to data whose own scaling is `own`, and the features which that drops.
    /// Labels follow `own` unless this scaling has a range for them.
    fn restored(&self, own: &Self) -> (Self, Vec<u32>) {
        let mut scaling = self.0.clone();
        scaling.labels = scaling.labels.or(own.0.labels);
        (Self(scaling), self.0.lacks(&own.0))
    }

    fn dense<'py>(&self, py: Python<'py>, x: MatrixArg, zero_based: bool) -> PyResult<Table<'py>> {
        let x = x.view()?;
        let values = detached(py, None, |control| self.0.dense(&x, zero_based, control))?;
        table(py, values, x.rows(), x.cols())
    }

    /// The scaled matrix, and whether its column 0 is index 0.
    fn sparse<'py>(
        &self,
        py: Python<'py>,
        x: MatrixArg,
        zero_based: bool,
    ) -> PyResult<(SparseParts<'py>, bool)> {
        let x = x.view()?;
        let (x, zero_based) = detached(py, None, |control| self.0.sparse(&x, zero_based, control))?;
        Ok((sparse_parts(py, x), zero_based))
    }

    fn labels<'py>(&self, y: PyReadonlyArray1<'py, f64>, inverse: bool) -> PyResult<Vector<'py>> {
        let map = self
            .0
            .labels
            .ok_or_else(|| PyValueError::new_err("this scaling has no range for y"))?;
        let map = if inverse { map.inverse() } else { map };
        let images: Result<Vec<_>, _> = y.as_slice()?.iter().map(|&y| map.checked(y)).collect();
        Ok(images.map_err(raise)?.into_pyarray(y.py()))
    }
}
