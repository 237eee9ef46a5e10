//! `margrave._core`: converts arrays and errors, releases the GIL and calls the core.

#![allow(clippy::needless_pass_by_value, reason = "PyO3 hands over arguments by value")]

mod arrays;
mod axes;
mod call;
mod callbacks;
mod files;
mod kernels;
mod linear;
mod model;
mod nearest;
mod options;
mod parameters;
mod pca;
mod pixels;
mod programs;
mod results;
mod routes;
mod scaling;
mod svm;

use pyo3::prelude::*;

/// The names of the instruction set in use and of all that the processor has.
#[pyfunction]
fn instruction_sets() -> PyResult<(&'static str, Vec<&'static str>)> {
    use margrave_core::simd::{available, instruction_set};
    Ok((instruction_set().map_err(call::raise)?, available()))
}

#[pyfunction]
fn default_threads() -> usize {
    margrave_core::threads::default_count()
}

#[pyfunction]
fn set_thread_limit(limit: std::num::NonZeroUsize) {
    margrave_core::threads::set_limit(limit);
}

/// Never imported. It exports `PyInit_margrave_threads`, by which threadpoolctl knows this library.
#[pymodule]
mod margrave_threads {}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    // A mistyped MARGRAVE_SIMD should fail at import, not slow everything down unseen.
    instruction_sets()?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(instruction_sets, module)?)?;
    module.add_function(wrap_pyfunction!(default_threads, module)?)?;
    module.add_function(wrap_pyfunction!(set_thread_limit, module)?)?;
    module.add_function(wrap_pyfunction!(nearest::nearest_rows, module)?)?;
    module.add_function(wrap_pyfunction!(pixels::weigh_colours, module)?)?;
    module.add_function(wrap_pyfunction!(files::parse_data, module)?)?;
    module.add_function(wrap_pyfunction!(files::parse_model, module)?)?;
    module.add_function(wrap_pyfunction!(files::write_data, module)?)?;
    module.add_function(wrap_pyfunction!(files::write_file, module)?)?;
    module.add_function(wrap_pyfunction!(linear::fit_linear, module)?)?;
    module.add_class::<linear::LinearFit>()?;
    module.add_class::<model::Model>()?;
    module.add_class::<scaling::Scaling>()?;
    axes::register(module)?;
    callbacks::register(module)?;
    kernels::register(module)?;
    options::register(module)?;
    pca::register(module)?;
    programs::register(module)?;
    routes::register(module)?;
    svm::register(module)?;
    Ok(())
}
