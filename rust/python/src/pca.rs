//! Principal component analysis.

use std::num::NonZeroUsize;

use margrave_core::control::Control;
use margrave_core::data::Values;
use margrave_core::pca::{
    self, Algorithm, Array, Components, Data, Distances, Fit, Missing, Options, VariableWeights,
    Variances,
};
use numpy::{
    Element, IntoPyArray, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArrayDyn,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

use crate::arrays::{DenseArg, MatrixArg};
use crate::call::{detached, raise};

type Output<'py, T = f64> = Bound<'py, PyArrayDyn<T>>;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pca_fit, module)?)?;
    module.add_function(wrap_pyfunction!(pca_components_for, module)?)?;
    module.add_function(wrap_pyfunction!(pca_tsquared, module)?)?;
    module.add_function(wrap_pyfunction!(pca_distances, module)?)?;
    module.add_function(wrap_pyfunction!(pca_transform, module)?)?;
    module.add_function(wrap_pyfunction!(pca_reconstruct, module)?)
}

/// A view of an array in C or Fortran order.
fn array<'a>(x: &'a DenseArg) -> PyResult<Array<'a>> {
    fn view<'a, T: Element>(
        x: &'a PyReadonlyArray2<T>,
        values: fn(&'a [T]) -> Values<'a>,
    ) -> PyResult<Array<'a>> {
        let (values, n, p) = (values(x.as_slice()?), x.shape()[0], x.shape()[1]);
        if x.is_c_contiguous() {
            Array::row_major(values, n, p).map_err(raise)
        } else {
            Array::row_major(values, p, n).map(Array::transposed).map_err(raise)
        }
    }
    match x {
        DenseArg::F64(x) => view(x, Values::F64),
        DenseArg::F32(x) => view(x, Values::F32),
        DenseArg::U8(x) => view(x, Values::U8),
    }
}

pub fn data<'a>(x: &'a MatrixArg) -> PyResult<Data<'a>> {
    match x {
        MatrixArg::Dense(x) => array(x).map(Data::Dense),
        MatrixArg::Sparse(x) => x.view().map(Data::Sparse),
    }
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

/// The coefficients in C order, the mean, the roots of the variable weights, the deviations if scores are
/// whitened, and whether NaN is an error.
#[derive(FromPyObject)]
struct ComponentsArg<'py>(
    PyReadonlyArray2<'py, f64>,
    PyReadonlyArray1<'py, f64>,
    Option<PyReadonlyArray1<'py, f64>>,
    Option<PyReadonlyArray1<'py, f64>>,
    bool,
);

impl ComponentsArg<'_> {
    fn view(&self) -> PyResult<Components<'_>> {
        Ok(Components {
            coeff: self.0.as_slice()?,
            count: self.0.shape()[1],
            mean: self.1.as_slice()?,
            root_weights: self.2.as_ref().map(|roots| roots.as_slice()).transpose()?,
            deviations: self.3.as_ref().map(|deviations| deviations.as_slice()).transpose()?,
            missing: if self.4 { Missing::Forbidden } else { Missing::DropRows },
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

fn finished<T: Element>(array: PyReadwriteArrayDyn<'_, T>) -> Output<'_, T> {
    (**array).clone()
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
    Ok(finished(array).into_any())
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

/// The arrays of a result by name and, if `tsquared` is not among them, a fingerprint of `x`.
#[pyfunction]
fn pca_fit<'py>(
    py: Python<'py>,
    x: DenseArg,
    components: Option<usize>,
    options: OptionsArg,
) -> PyResult<(Bound<'py, PyDict>, Option<u64>)> {
    let (x, threads, options) = (array(&x)?, options.threads, options.view(components)?);
    let fit = detached(py, threads, |control| Fit::new(x, &options, control))?;
    let mut coeff = zeros(py, &[x.cols(), fit.components])?;
    let mut score = zeros(py, &[x.rows(), fit.components])?;
    let mut tsquared = zeros(py, &[x.rows()])?;
    let out = (coeff.as_slice_mut()?, score.as_slice_mut()?, tsquared.as_slice_mut()?);
    let distances = detached(py, threads, |control| fit.write(out.0, out.1, out.2, control))?;

    let (variances, mean, root_weights) = fit.into_parts();
    let arrays = component_arrays(&finished(coeff), &variances, mean, root_weights)?;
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
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (x, threads, options) = (array(&x)?, options.threads, options.view(None)?);
    if detached(py, threads, |control| pca::fingerprint(x, control))? != fingerprint {
        return Ok(None);
    }
    let options = Options { economy: true, ..options };
    filled(py, &[x.rows()], threads, |out, control| {
        Fit::new(x, &options, control)?.write_distances(out, control)
    })
    .map(Some)
}

/// The scores, as float32 if `single`.
#[pyfunction]
fn pca_transform<'py>(
    py: Python<'py>,
    x: MatrixArg,
    components: ComponentsArg,
    single: bool,
    threads: Option<NonZeroUsize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (x, components) = (data(&x)?, components.view()?);
    let shape = &[x.shape().0, components.count];
    if single {
        filled::<f32>(py, shape, threads, |out, control| components.transform(&x, out, control))
    } else {
        filled::<f64>(py, shape, threads, |out, control| components.transform(&x, out, control))
    }
}

/// The rows that have these scores, as float32 if `single`.
#[pyfunction]
fn pca_reconstruct<'py>(
    py: Python<'py>,
    score: DenseArg,
    components: ComponentsArg,
    single: bool,
    threads: Option<NonZeroUsize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (score, components) = (array(&score)?, components.view()?);
    let shape = &[score.rows(), components.mean.len()];
    if single {
        filled::<f32>(py, shape, threads, |out, control| {
            components.reconstruct(score, out, control)
        })
    } else {
        filled::<f64>(py, shape, threads, |out, control| {
            components.reconstruct(score, out, control)
        })
    }
}

/// Each row's squared Mahalanobis distance, with the deviation `noise` across the components.
#[pyfunction]
fn pca_distances<'py>(
    py: Python<'py>,
    x: DenseArg,
    components: ComponentsArg,
    noise: Option<f64>,
) -> PyResult<Bound<'py, PyAny>> {
    let (x, components) = (array(&x)?, components.view()?);
    filled(py, &[x.rows()], None, |out, control| components.distances(x, noise, out, control))
}

#[pyfunction]
fn pca_components_for(explained: PyReadonlyArray1<f64>, percent: f64) -> PyResult<usize> {
    Ok(pca::components_for(explained.as_slice()?, percent))
}
