//! Calling back into Python from the core.
//!
//! Before Python 3.14, an exiting interpreter ends each daemon thread by unwinding its stack, and
//! that aborts the process if the stack has Rust frames. So an exit handler waits for the callbacks
//! that are running, and lets no new one start.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use margrave_core::{Error, Result};
use pyo3::exceptions::PySystemExit;
use pyo3::prelude::*;

/// How long the exit handler waits. A callback that takes longer is probably blocked on its input.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

static RUNNING: AtomicUsize = AtomicUsize::new(0);
/// The thread that runs the interpreter's exit handlers, once it has begun to.
static EXITING: OnceLock<ThreadId> = OnceLock::new();

/// Runs Python code for the core. An exception that it raises ends the core's call.
pub fn call_back<T>(call: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
    attached(|py| {
        if EXITING.get().is_some_and(|&exiting| exiting != thread::current().id()) {
            return Err(PySystemExit::new_err(()));
        }
        RUNNING.fetch_add(1, Ordering::Relaxed);
        let outcome = call(py);
        RUNNING.fetch_sub(1, Ordering::Relaxed);
        outcome
    })
}

/// Takes the GIL, checks for Ctrl-C, and runs `call`, which must not run Python code.
pub fn attached<T>(call: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
    let outcome = Python::try_attach(|py| py.check_signals().and_then(|()| call(py)));
    outcome.ok_or(Error::Interrupted)?.map_err(|error| Error::Foreign(Box::new(error)))
}

#[pyfunction]
fn finish_callbacks(py: Python) -> PyResult<()> {
    EXITING.get_or_init(|| thread::current().id());
    let start = Instant::now();
    while RUNNING.load(Ordering::Relaxed) > 0 && start.elapsed() < LONGEST_WAIT {
        py.detach(|| thread::sleep(Duration::from_millis(5)));
        py.check_signals()?;
    }
    Ok(())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let handler = wrap_pyfunction!(finish_callbacks, module)?;
    module.py().import("atexit")?.call_method1("register", (handler,)).map(drop)
}
