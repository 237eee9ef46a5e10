//! The principal components alone, from a matrix or from moments.

use std::num::NonZeroUsize;

use margrave_core::pca::{Axes, Count, Moments, Randomized, Shortcuts};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{MatrixArg, Vector, table};
use crate::call::detached;
use crate::pca::component_arrays;

#[derive(FromPyObject)]
pub enum CountArg {
    Exactly(usize),
    Above(f64),
}

/// `None` asks for the number of components that Minka's method finds most likely.
fn count(given: Option<CountArg>) -> Count {
    match given {
        Some(CountArg::Exactly(count)) => Count::Exactly(count),
        Some(CountArg::Above(fraction)) => Count::Above(fraction),
        None => Count::Likeliest,
    }
}

#[derive(FromPyObject)]
pub struct RandomizedArg {
    seed: u64,
    oversamples: usize,
    iterations: usize,
}

#[derive(IntoPyObject)]
pub struct AxesFields<'py> {
    arrays: Bound<'py, PyDict>,
    score: Option<Bound<'py, PyAny>>,
    left_out: f64,
    least_scale: f64,
    solver: &'static str,
}

fn axes_fields(py: Python<'_>, axes: Axes) -> PyResult<AxesFields<'_>> {
    let Axes { mean, coeff, variances, scores, solver } = axes;
    let k = coeff.len() / mean.len();
    let matrix = |values: Vec<f64>, rows| table(py, values, rows, k).map(Bound::into_any);
    let score = scores.filter(|_| k > 0).map(|scores| (scores.len() / k, scores));
    Ok(AxesFields {
        arrays: component_arrays(&matrix(coeff, mean.len())?, &variances, mean, None)?,
        score: score.map(|(rows, scores)| matrix(scores, rows)).transpose()?,
        left_out: variances.beyond(k),
        least_scale: variances.least_scale(),
        solver: solver.name(),
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct MomentsArg<'py> {
    count: usize,
    mean: PyReadonlyArray1<'py, f64>,
    products: PyReadonlyArray1<'py, f64>,
}

impl MomentsArg<'_> {
    fn view(&self) -> PyResult<Moments<'_>> {
        let (mean, products) = (self.mean.as_slice()?.into(), self.products.as_slice()?.into());
        Ok(Moments { count: self.count, mean, products })
    }
}

#[derive(IntoPyObject)]
pub struct MomentsFields<'py> {
    count: usize,
    mean: Vector<'py>,
    products: Vector<'py>,
}

fn moments_fields<'py>(py: Python<'py>, moments: Moments) -> MomentsFields<'py> {
    let [mean, products] =
        [moments.mean, moments.products].map(|v| v.into_owned().into_pyarray(py));
    MomentsFields { count: moments.count, mean, products }
}

#[pyfunction]
#[pyo3(signature = (x, components, *, truncated = false, randomized = None, threads = None))]
pub fn pca_axes<'py>(
    py: Python<'py>,
    x: MatrixArg,
    components: Option<CountArg>,
    truncated: bool,
    randomized: Option<RandomizedArg>,
    threads: Option<NonZeroUsize>,
) -> PyResult<AxesFields<'py>> {
    let randomized = randomized.map(|RandomizedArg { seed, oversamples, iterations }| Randomized {
        seed,
        oversamples,
        iterations,
    });
    let (x, count, shortcuts) = (x.view()?, count(components), Shortcuts { truncated, randomized });
    axes_fields(py, detached(py, threads, |control| Axes::new(&x, count, shortcuts, control))?)
}

#[pyfunction]
pub fn moments_of<'py>(
    py: Python<'py>,
    x: MatrixArg,
    threads: Option<NonZeroUsize>,
) -> PyResult<MomentsFields<'py>> {
    let x = x.view()?;
    Ok(moments_fields(py, detached(py, threads, |control| Moments::of(&x, control))?))
}

#[pyfunction]
pub fn moments_merge<'py>(
    py: Python<'py>,
    a: MomentsArg,
    b: MomentsArg,
) -> PyResult<MomentsFields<'py>> {
    let (a, b) = (a.view()?, b.view()?);
    Ok(moments_fields(py, detached(py, None, |control| a.merged(&b, control))?))
}

#[pyfunction]
pub fn moments_axes<'py>(
    py: Python<'py>,
    moments: MomentsArg,
    components: Option<CountArg>,
    threads: Option<NonZeroUsize>,
) -> PyResult<AxesFields<'py>> {
    let (moments, count) = (moments.view()?, count(components));
    axes_fields(py, detached(py, threads, |control| moments.axes(count, control))?)
}
