//! Scalings and their range files.

use margrave_core::data::{Matrix, copied, zeros};
use margrave_core::format;
use margrave_core::scaling::{self, Interval, Map};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadwriteArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{
    DenseArg, MatrixArg, SparseArg, SparseParts, Table, Vector, sparse_parts, table,
};
use crate::call::{detached, raise};
use crate::files::FileArg;

/// The ends of an [`Interval`].
pub type Limits = (f64, f64);

pub fn target((lower, upper): Limits) -> margrave_core::Result<Interval> {
    Interval::target(lower, upper)
}

#[pyclass(frozen, module = "margrave._core")]
pub struct Scaling(pub scaling::Scaling);

#[derive(IntoPyObject)]
struct Restored {
    scaling: Scaling,
    /// How many of the data's features have no saved range, and the index of the first.
    dropped: usize,
    first_dropped: Option<u32>,
}

#[pymethods]
impl Scaling {
    /// Reads a range file.
    #[new]
    fn new(py: Python, file: FileArg) -> PyResult<Self> {
        file.read(py, format::parse_ranges).map(Self)
    }

    #[staticmethod]
    fn fit(
        py: Python,
        x: MatrixArg,
        zero_based: bool,
        features: Limits,
        labels: Option<(PyReadonlyArray1<f64>, Limits)>,
    ) -> PyResult<Self> {
        let to = target(features).map_err(raise)?;
        let x = x.view()?;
        let mut scaling = detached(py, None, |control| match &x {
            Matrix::Dense(x) => scaling::Scaling::fit_dense(*x, zero_based, to, control),
            Matrix::Sparse(x) => scaling::Scaling::fit_sparse(x, zero_based, to, control),
        })?;
        if let Some((y, to)) = labels {
            let y = y.as_slice()?;
            scaling.labels = Some(target(to).and_then(|to| Map::fit(y, to)).map_err(raise)?);
        }
        Ok(Self(scaling))
    }

    /// The range file.
    fn text<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let text = detached(py, None, |control| format::ranges_text(&self.0, control))?;
        // Unlike `PyBytes::new`, this raises MemoryError instead of panicking.
        PyBytes::new_with(py, text.len(), |bytes| {
            bytes.copy_from_slice(&text);
            Ok(())
        })
    }

    #[getter]
    fn limits(&self) -> Limits {
        (self.0.target().low, self.0.target().high)
    }

    /// A row of index, minimum and maximum for each feature that is kept.
    fn features<'py>(&self, py: Python<'py>) -> PyResult<Table<'py>> {
        let features = self.0.features();
        let mut values = zeros(3 * features.len()).map_err(raise)?;
        for (row, &(index, range)) in values.as_chunks_mut().0.iter_mut().zip(features) {
            *row = [index.into(), range.low, range.high];
        }
        table(py, values, features.len(), 3)
    }

    /// The scaling that `svm-scale -r` applies, where `own` was fitted on the data to scale.
    ///
    /// Labels are scaled by `own` unless this scaling has a range for them.
    fn restored(&self, py: Python, own: &Self) -> PyResult<Restored> {
        let (saved, own) = (&self.0, &own.0);
        let ends = |scaling: &scaling::Scaling| {
            Some((scaling.features().first()?.0, scaling.features().last()?.0))
        };
        if let (Some((0, last)), Some((1.., saved_last))) = (ends(own), ends(saved))
            && saved_last == last + 1
        {
            return Err(PyValueError::new_err(format!(
                "the data has indices 0 to {last}, but the ranges have 1 to {saved_last}, so their \
                 columns look shifted; in Python, fit the scaling with zero_based=True"
            )));
        }
        let (features, labels) = (saved.features().iter().copied(), saved.labels.or(own.labels));
        let scaling = detached(py, None, |control| {
            control.run(0.0, |job| scaling::Scaling::new(saved.target(), features, labels, job))
        })?;
        let (dropped, first_dropped) = (saved.lacks(own).count(), saved.lacks(own).next());
        Ok(Restored { scaling: Self(scaling), dropped, first_dropped })
    }

    fn dense(
        &self,
        x: DenseArg,
        zero_based: bool,
        mut out: PyReadwriteArray2<f64>,
    ) -> PyResult<()> {
        let (py, x, out) = (out.py(), x.view()?, out.as_slice_mut()?);
        detached(py, None, |control| self.0.dense(x, zero_based, out, control))
    }

    fn sparse<'py>(
        &self,
        py: Python<'py>,
        x: SparseArg,
        zero_based: bool,
    ) -> PyResult<SparseParts<'py>> {
        let x = x.view()?;
        Ok(sparse_parts(py, detached(py, None, |control| self.0.sparse(&x, zero_based, control))?))
    }

    fn labels<'py>(&self, y: PyReadonlyArray1<'py, f64>, inverse: bool) -> PyResult<Vector<'py>> {
        let map = self
            .0
            .labels
            .ok_or_else(|| PyValueError::new_err("this scaling has no range for y"))?;
        let map = if inverse { map.inverse() } else { map };
        let mut images = copied(y.as_slice()?).map_err(raise)?;
        for image in &mut images {
            *image = map.checked(*image).map_err(raise)?;
        }
        Ok(images.into_pyarray(y.py()))
    }
}
