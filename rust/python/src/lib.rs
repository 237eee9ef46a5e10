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
mod options;
mod parameters;
mod pca;
mod pixels;
mod programs;
mod results;
mod routes;
mod scaling;
mod svm;

use pyo3::pymodule;

/// Never imported. It exports `PyInit_margrave_threads`, by which threadpoolctl knows this library.
#[pymodule]
mod margrave_threads {}

#[pymodule]
mod _core {
    use margrave_core::{memory, simd, threads};
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        axes::{moments_axes, moments_merge, moments_of, pca_axes},
        files::{parse_data, parse_model, write_data, write_file},
        kernels::{Kernel, kernel_matrix, nearest_rows},
        linear::{LinearFit, fit_linear},
        model::Model,
        options::{Flags, train_arguments},
        pca::{pca_distances, pca_fit, pca_reconstruct, pca_transform, pca_tsquared},
        pixels::weigh_colours,
        programs::{Dataset, check_file, predict_file, write_subset},
        scaling::Scaling,
    };

    /// The bytes that the process can still allocate.
    #[pyfunction]
    fn available_memory() -> usize {
        memory::available()
    }

    #[pyfunction]
    fn default_threads() -> usize {
        threads::default_count()
    }

    #[pyfunction]
    fn set_thread_limit(limit: std::num::NonZeroUsize) {
        threads::set_limit(limit);
    }

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        // A mistyped MARGRAVE_SIMD should fail at import, not slow everything down unseen.
        module.add("INSTRUCTION_SET", simd::instruction_set().map_err(crate::call::raise)?)?;
        module.add("AVAILABLE_INSTRUCTION_SETS", simd::available())?;
        crate::callbacks::register(module)?;
        crate::routes::register(module)?;
        crate::svm::register(module)
    }
}
