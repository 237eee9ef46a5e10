//! The principal components alone, from a matrix or from moments.

use std::num::NonZeroUsize;

use margrave_core::pca::{Axes, Count, Method, Randomized, Summary};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{MatrixArg, Vector, table};
use crate::call::detached;
use crate::pca::{component_arrays, data};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pca_axes, module)?)?;
    module.add_function(wrap_pyfunction!(moments_of, module)?)?;
    module.add_function(wrap_pyfunction!(moments_merge, module)?)?;
    module.add_function(wrap_pyfunction!(moments_axes, module)?)
}

#[derive(FromPyObject)]
enum CountArg {
    Exactly(usize),
    Above(f64),
}

/// `None` asks for the likeliest count.
fn count(given: Option<CountArg>) -> Count {
    match given {
        Some(CountArg::Exactly(count)) => Count::Exactly(count),
        Some(CountArg::Above(fraction)) => Count::Above(fraction),
        None => Count::Likeliest,
    }
}

/// The arrays by name, and the variance that the components leave out.
type AxesFields<'py> = (Bound<'py, PyDict>, f64);

fn axes_fields(py: Python<'_>, axes: Axes) -> PyResult<AxesFields<'_>> {
    let Axes { mean, coeff, variances, scores } = axes;
    let (p, k) = (mean.len(), coeff.len() / mean.len());
    let arrays = component_arrays(table(py, coeff, p, k)?.as_any(), &variances, mean, None)?;
    if let Some(scores) = scores.filter(|_| k > 0) {
        let rows = scores.len() / k;
        arrays.set_item("score", table(py, scores, rows, k)?)?;
    }
    Ok((arrays, variances.beyond(k)))
}

/// The count of rows, their mean and their packed cross products.
#[derive(FromPyObject)]
struct SummaryArg<'py>(usize, PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, f64>);

impl SummaryArg<'_> {
    fn view(&self) -> PyResult<Summary<'_>> {
        let (mean, products) = (self.1.as_slice()?.into(), self.2.as_slice()?.into());
        Ok(Summary { count: self.0, mean, products })
    }
}

type SummaryFields<'py> = (usize, Vector<'py>, Vector<'py>);

fn summary_fields<'py>(py: Python<'py>, summary: Summary) -> SummaryFields<'py> {
    let Summary { count, mean, products } = summary;
    (count, mean.into_owned().into_pyarray(py), products.into_owned().into_pyarray(py))
}

/// `randomized` is the seed, the oversamples and the iterations. Without it, only `leading`
/// allows the variances beyond the components to be left out.
#[pyfunction]
#[pyo3(signature = (x, components, randomized, threads, leading = false))]
fn pca_axes<'py>(
    py: Python<'py>,
    x: MatrixArg,
    components: Option<CountArg>,
    randomized: Option<(u64, usize, usize)>,
    threads: Option<NonZeroUsize>,
    leading: bool,
) -> PyResult<AxesFields<'py>> {
    let (x, count) = (data(&x)?, count(components));
    let method = match randomized {
        Some((seed, oversamples, iterations)) => {
            Method::Randomized(Randomized { seed, oversamples, iterations })
        }
        None if leading => Method::Leading,
        None => Method::Whole,
    };
    axes_fields(py, detached(py, threads, |control| Axes::new(&x, count, method, control))?)
}

#[pyfunction]
fn moments_of<'py>(
    py: Python<'py>,
    x: MatrixArg,
    threads: Option<NonZeroUsize>,
) -> PyResult<SummaryFields<'py>> {
    let x = data(&x)?;
    Ok(summary_fields(py, detached(py, threads, |control| Summary::of(&x, control))?))
}

#[pyfunction]
fn moments_merge<'py>(
    py: Python<'py>,
    a: SummaryArg,
    b: SummaryArg,
) -> PyResult<SummaryFields<'py>> {
    let (a, b) = (a.view()?, b.view()?);
    Ok(summary_fields(py, detached(py, None, |control| a.merged(&b, control))?))
}

#[pyfunction]
fn moments_axes<'py>(
    py: Python<'py>,
    summary: SummaryArg,
    components: Option<CountArg>,
    threads: Option<NonZeroUsize>,
) -> PyResult<AxesFields<'py>> {
    let (summary, count) = (summary.view()?, count(components));
    axes_fields(py, detached(py, threads, |control| summary.axes(count, control))?)
}
