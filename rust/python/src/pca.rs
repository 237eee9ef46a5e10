//! Principal component analysis.

use std::num::NonZeroUsize;

use margrave_core::pca::{
    self, Algorithm, Components, Distances, Fit, Missing, Options, VariableWeights, Variances,
};
use numpy::{PyArray1, PyArrayDyn, PyReadonlyArray1, PyReadwriteArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{DenseArg, MatrixArg};
use crate::call::detached;

type Output<'py> = Bound<'py, PyArrayDyn<f64>>;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pca_fit, module)?)?;
    module.add_function(wrap_pyfunction!(pca_components_for, module)?)?;
    module.add_function(wrap_pyfunction!(pca_tsquared, module)?)?;
    module.add_function(wrap_pyfunction!(pca_transform, module)?)?;
    module.add_function(wrap_pyfunction!(pca_reconstruct, module)?)
}

#[derive(FromPyObject)]
struct OptionsArg<'py> {
    centered: bool,
    economy: bool,
    algorithm: String,
    rows: String,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    variable_weights: Option<PyReadonlyArray1<'py, f64>>,
    standardize: bool,
    threads: Option<NonZeroUsize>,
}

impl OptionsArg<'_> {
    fn view(&self, components: Option<usize>) -> PyResult<Options<'_>> {
        let algorithms =
            [("auto", Algorithm::Auto), ("svd", Algorithm::Svd), ("eig", Algorithm::Eig)];
        let rows = [
            ("complete", Missing::DropRows),
            ("pairwise", Missing::Pairwise),
            ("all", Missing::Forbidden),
        ];
        Ok(Options {
            components,
            centered: self.centered,
            economy: self.economy,
            algorithm: choose("algorithm", &self.algorithm, algorithms)?,
            missing: choose("rows", &self.rows, rows)?,
            weights: self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?,
            variable_weights: match &self.variable_weights {
                Some(weights) => VariableWeights::Given(weights.as_slice()?),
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

/// The coefficients, the mean, the roots of the variable weights, the deviations if scores are
/// whitened, and whether NaN is an error.
#[derive(FromPyObject)]
struct ComponentsArg<'py>(
    DenseArg<'py>,
    PyReadonlyArray1<'py, f64>,
    PyReadonlyArray1<'py, f64>,
    Option<PyReadonlyArray1<'py, f64>>,
    bool,
);

impl ComponentsArg<'_> {
    fn view(&self) -> PyResult<Components<'_>> {
        Ok(Components {
            coeff: self.0.view()?,
            mean: self.1.as_slice()?,
            root_weights: self.2.as_slice()?,
            deviations: self.3.as_ref().map(|deviations| deviations.as_slice()).transpose()?,
            missing: if self.4 { Missing::Forbidden } else { Missing::DropRows },
        })
    }
}

/// NumPy allocates the large outputs: it asks for huge pages, and raises if memory runs out.
fn zeros<'py>(py: Python<'py>, shape: &[usize]) -> PyResult<PyReadwriteArrayDyn<'py, f64>> {
    py.import("numpy")?.call_method1("zeros", (shape,))?.extract()
}

fn finished(array: PyReadwriteArrayDyn<'_, f64>) -> Output<'_> {
    (**array).clone()
}

/// The arrays that every kind of result has, by name.
pub fn component_arrays<'py>(
    coeff: &Bound<'py, PyAny>,
    variances: &Variances,
    mean: &[f64],
    root_weights: &[f64],
) -> PyResult<Bound<'py, PyDict>> {
    let arrays = PyDict::new(coeff.py());
    arrays.set_item("coeff", coeff)?;
    for (name, values) in [
        ("latent", &variances.latent()[..]),
        ("explained", &variances.explained()),
        ("mu", mean),
        ("root_weights", root_weights),
        ("deviations", &variances.deviations()),
    ] {
        arrays.set_item(name, PyArray1::from_slice(coeff.py(), values))?;
    }
    Ok(arrays)
}

/// The arrays of a result by name and, if `tsquared` is not among them, a fingerprint of `x`.
#[pyfunction]
fn pca_fit<'py>(
    py: Python<'py>,
    x: DenseArg,
    components: Option<usize>,
    options: OptionsArg,
) -> PyResult<(Bound<'py, PyDict>, Option<u64>)> {
    let (x, threads, options) = (x.view()?, options.threads, options.view(components)?);
    let fit = detached(py, threads, |control| Fit::new(x, &options, control))?;
    let mut coeff = zeros(py, &[x.cols(), fit.components()])?;
    let mut score = zeros(py, &[x.rows(), fit.components()])?;
    let mut tsquared = zeros(py, &[x.rows()])?;
    let out = (coeff.as_slice_mut()?, score.as_slice_mut()?, tsquared.as_slice_mut()?);
    let distances = detached(py, threads, |control| fit.write(out.0, out.1, out.2, control))?;

    let arrays =
        component_arrays(&finished(coeff), &fit.variances(), fit.mean(), fit.root_weights())?;
    arrays.set_item("score", finished(score))?;
    match distances {
        Distances::Written => {
            arrays.set_item("tsquared", finished(tsquared)).map(|()| (arrays, None))
        }
        Distances::Deferred { fingerprint } => Ok((arrays, Some(fingerprint))),
    }
}

/// Hotelling's T² of each row, or `None` if `x` no longer has the fingerprint.
#[pyfunction]
fn pca_tsquared<'py>(
    py: Python<'py>,
    x: DenseArg,
    options: OptionsArg,
    fingerprint: u64,
) -> PyResult<Option<Output<'py>>> {
    let (x, threads, options) = (x.view()?, options.threads, options.view(None)?);
    if detached(py, threads, |control| pca::fingerprint(x, control))? != fingerprint {
        return Ok(None);
    }
    let options = Options { economy: true, ..options };
    let mut tsquared = zeros(py, &[x.rows()])?;
    let out = tsquared.as_slice_mut()?;
    detached(py, threads, |control| Fit::new(x, &options, control)?.write_distances(out, control))?;
    Ok(Some(finished(tsquared)))
}

#[pyfunction]
fn pca_transform<'py>(
    py: Python<'py>,
    x: MatrixArg,
    components: ComponentsArg,
    threads: Option<NonZeroUsize>,
) -> PyResult<Output<'py>> {
    let (x, components) = (x.view()?, components.view()?);
    let mut score = zeros(py, &[x.rows(), components.coeff.cols()])?;
    let out = score.as_slice_mut()?;
    detached(py, threads, |control| components.transform(&x, out, control))?;
    Ok(finished(score))
}

#[pyfunction]
fn pca_reconstruct<'py>(
    py: Python<'py>,
    score: DenseArg,
    components: ComponentsArg,
    threads: Option<NonZeroUsize>,
) -> PyResult<Output<'py>> {
    let (score, components) = (score.view()?, components.view()?);
    let mut x = zeros(py, &[score.rows(), components.coeff.rows()])?;
    let out = x.as_slice_mut()?;
    detached(py, threads, |control| components.reconstruct(score, out, control))?;
    Ok(finished(x))
}

#[pyfunction]
fn pca_components_for(explained: PyReadonlyArray1<f64>, percent: f64) -> PyResult<usize> {
    Ok(pca::components_for(explained.as_slice()?, percent))
}
