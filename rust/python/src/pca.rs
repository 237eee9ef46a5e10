//! MATLAB's `pca`, and applying its components to rows.

use std::num::NonZeroUsize;

use margrave_core::control::Control;
use margrave_core::pca::{
    self, Algorithm, Components, Fit, Missing, PcaOptions, VariableWeights, Variances,
};
use numpy::{
    Element, IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArrayDyn,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

use crate::arrays::{DenseArg, MatrixArg};
use crate::call::{detached, raise};

type OptionalVector<'py> = Option<PyReadonlyArray1<'py, f64>>;

fn optional_slice<'a>(vector: &'a OptionalVector) -> PyResult<Option<&'a [f64]>> {
    Ok(vector.as_ref().map(PyReadonlyArray1::as_slice).transpose()?)
}

#[derive(FromPyObject)]
pub struct PcaOptionsArg<'py> {
    num_components: Option<usize>,
    centered: bool,
    economy: bool,
    algorithm: String,
    rows: String,
    weights: OptionalVector<'py>,
    variable_weights: OptionalVector<'py>,
    standardize: bool,
    threads: Option<NonZeroUsize>,
}

impl PcaOptionsArg<'_> {
    fn view(&self) -> PyResult<PcaOptions<'_>> {
        let algorithms =
            [("auto", Algorithm::Auto), ("svd", Algorithm::Svd), ("eig", Algorithm::Eig)];
        let rows = [
            ("complete", Missing::DropRows),
            ("pairwise", Missing::Pairwise),
            ("all", Missing::Forbidden),
        ];
        Ok(PcaOptions {
            components: self.num_components,
            centered: self.centered,
            economy: self.economy,
            algorithm: choose("algorithm", &self.algorithm, algorithms)?,
            missing: choose("rows", &self.rows, rows)?,
            weights: optional_slice(&self.weights)?,
            variable_weights: match optional_slice(&self.variable_weights)? {
                Some(weights) => VariableWeights::Given(weights),
                None if self.standardize => VariableWeights::InverseVariance,
                None => VariableWeights::Equal,
            },
        })
    }
}

fn choose<T: Copy>(argument: &str, given: &str, choices: [(&str, T); 3]) -> PyResult<T> {
    let found = choices.iter().find(|(name, _)| *name == given);
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let [a, b, c] = choices.map(|(name, _)| name);
        PyValueError::new_err(format!("{argument} must be {a:?}, {b:?} or {c:?}, not {given:?}"))
    })
}

#[derive(FromPyObject)]
pub struct ProjectionArg<'py> {
    coeff: PyReadonlyArray2<'py, f64>,
    mean: PyReadonlyArray1<'py, f64>,
    root_weights: OptionalVector<'py>,
    deviations: OptionalVector<'py>,
    allow_nan: bool,
    threads: Option<NonZeroUsize>,
}

impl ProjectionArg<'_> {
    fn view(&self) -> PyResult<Components<'_>> {
        Ok(Components {
            coeff: self.coeff.as_slice()?,
            count: self.coeff.shape()[1],
            mean: self.mean.as_slice()?,
            root_weights: optional_slice(&self.root_weights)?,
            deviations: optional_slice(&self.deviations)?,
            missing: if self.allow_nan { Missing::DropRows } else { Missing::Forbidden },
        })
    }
}

/// NumPy allocates the large outputs: it asks for huge pages, and raises if memory runs out.
fn zeros<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
) -> PyResult<PyReadwriteArrayDyn<'py, T>> {
    static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    ZEROS.import(py, "numpy", "zeros")?.call1((shape, T::get_dtype(py)))?.extract()
}

/// An array of this shape, which `fill` writes without the GIL.
fn filled<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
    threads: Option<NonZeroUsize>,
    fill: impl FnOnce(&mut [T], &Control) -> margrave_core::Result<()> + Send,
) -> PyResult<Bound<'py, PyAny>> {
    let mut array = zeros(py, shape)?;
    let out = array.as_slice_mut()?;
    detached(py, threads, |control| fill(out, control))?;
    Ok(array.as_any().clone())
}

/// The arrays that every kind of result has, by name.
pub fn component_arrays<'py>(
    coeff: &Bound<'py, PyAny>,
    variances: &Variances,
    mean: Vec<f64>,
    root_weights: Option<Vec<f64>>,
) -> PyResult<Bound<'py, PyDict>> {
    let ones = || {
        let mut ones = margrave_core::data::zeros(mean.len())?;
        ones.fill(1.0);
        Ok(ones)
    };
    let root_weights = root_weights.map_or_else(ones, Ok).map_err(raise)?;
    let arrays = PyDict::new(coeff.py());
    arrays.set_item("coeff", coeff)?;
    for (name, values) in [
        ("latent", variances.latent()),
        ("explained", variances.explained()),
        ("mu", mean),
        ("root_weights", root_weights),
        ("deviations", variances.deviations()),
    ] {
        arrays.set_item(name, values.into_pyarray(coeff.py()))?;
    }
    Ok(arrays)
}

#[derive(IntoPyObject)]
pub struct FitFields<'py> {
    arrays: Bound<'py, PyDict>,
    /// A hash of the data, if `tsquared` is left for later. It shows whether the data has changed.
    fingerprint: Option<u64>,
}

#[pyfunction]
pub fn pca_fit<'py>(
    py: Python<'py>,
    x: DenseArg,
    options: PcaOptionsArg,
) -> PyResult<FitFields<'py>> {
    let (x, threads, options) = (x.view()?, options.threads, options.view()?);
    let fit = detached(py, threads, |control| Fit::new(x, &options, control))?;
    let mut coeff = zeros(py, &[x.cols(), fit.count()])?;
    let mut score = zeros(py, &[x.rows(), fit.count()])?;
    let mut tsquared = zeros(py, &[x.rows()])?;
    let out = (coeff.as_slice_mut()?, score.as_slice_mut()?, tsquared.as_slice_mut()?);
    let fingerprint = detached(py, threads, |control| fit.write(out.0, out.1, out.2, control))?;

    let (variances, mean, root_weights) = fit.into_parts();
    let arrays = component_arrays(coeff.as_any(), &variances, mean, root_weights)?;
    arrays.set_item("score", score.as_any())?;
    if fingerprint.is_none() {
        arrays.set_item("tsquared", tsquared.as_any())?;
    }
    Ok(FitFields { arrays, fingerprint })
}

/// Hotelling's T² of each row, or `None` if `x` no longer has the fingerprint.
#[pyfunction]
pub fn pca_tsquared<'py>(
    py: Python<'py>,
    x: DenseArg,
    options: PcaOptionsArg,
    fingerprint: u64,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (x, threads) = (x.view()?, options.threads);
    if detached(py, threads, |control| pca::fingerprint(x, control))? != fingerprint {
        return Ok(None);
    }
    let options = PcaOptions { components: None, economy: true, ..options.view()? };
    filled(py, &[x.rows()], threads, |out, control| {
        Fit::new(x, &options, control)?.write_tsquared(out, control)
    })
    .map(Some)
}

#[pyfunction]
pub fn pca_transform<'py>(
    py: Python<'py>,
    x: MatrixArg,
    projection: ProjectionArg,
    float32: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (x, threads, axes) = (x.view()?, projection.threads, projection.view()?);
    let shape = &[x.rows(), axes.count];
    if float32 {
        filled::<f32>(py, shape, threads, |out, control| axes.transform(&x, out, control))
    } else {
        filled::<f64>(py, shape, threads, |out, control| axes.transform(&x, out, control))
    }
}

#[pyfunction]
pub fn pca_reconstruct<'py>(
    py: Python<'py>,
    score: DenseArg,
    projection: ProjectionArg,
    float32: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (score, threads, axes) = (score.view()?, projection.threads, projection.view()?);
    let shape = &[score.rows(), axes.mean.len()];
    if float32 {
        filled::<f32>(py, shape, threads, |out, control| axes.reconstruct(score, out, control))
    } else {
        filled::<f64>(py, shape, threads, |out, control| axes.reconstruct(score, out, control))
    }
}

/// Each row's squared Mahalanobis distance. `noise` is the standard deviation in the directions
/// that the components leave out.
#[pyfunction]
pub fn pca_distances<'py>(
    py: Python<'py>,
    x: DenseArg,
    projection: ProjectionArg,
    noise: Option<f64>,
) -> PyResult<Bound<'py, PyAny>> {
    let (x, threads, axes) = (x.view()?, projection.threads, projection.view()?);
    filled(py, &[x.rows()], threads, |out, control| axes.distances(x, noise, out, control))
}
