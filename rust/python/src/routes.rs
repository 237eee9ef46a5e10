//! A hook for tests: lower the solver's thresholds, and see which routes a call takes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, PoisonError};

use margrave_core::routes::{Probe, Thresholds};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

thread_local!(static PROBE: RefCell<Option<Arc<Probe>>> = const { RefCell::new(None) });

/// The probe of the calling thread, if a test has set one.
pub fn current() -> Option<Arc<Probe>> {
    PROBE.with_borrow(Clone::clone)
}

/// Runs `call` with the given thresholds. Returns its result and the routes that it took.
#[pyfunction]
fn trace_routes(
    call: Bound<PyAny>,
    thresholds: HashMap<String, usize>,
) -> PyResult<(Py<PyAny>, Vec<String>)> {
    let mut probe = Probe::default();
    let Thresholds {
        tiny,
        small,
        medium,
        working_set,
        round_steps,
        corrections,
        hessian_columns,
        sample_rows,
    } = &mut probe.thresholds;
    for (name, value) in thresholds {
        match &*name {
            "tiny" => *tiny = value,
            "small" => *small = value,
            "medium" => *medium = value,
            "working_set" => *working_set = value,
            "round_steps" => *round_steps = value,
            "corrections" => *corrections = value,
            "hessian_columns" => *hessian_columns = value,
            "sample_rows" => *sample_rows = value,
            _ => return Err(PyKeyError::new_err(name)),
        }
    }
    let probe = Arc::new(probe);
    let outer = PROBE.replace(Some(probe.clone()));
    let result = call.call0();
    PROBE.set(outer);
    let taken = probe.taken.lock().unwrap_or_else(PoisonError::into_inner);
    Ok((result?.unbind(), taken.iter().map(|route| format!("{route:?}")).collect()))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(trace_routes, module)?)
}
