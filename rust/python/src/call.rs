//! Calling the core: without the GIL, open to Ctrl-C, and with errors as Python's exceptions.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use margrave_core::Error;
use margrave_core::control::Control;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

pub fn detached<T: Send>(
    py: Python,
    threads: Option<NonZeroUsize>,
    task: impl FnOnce(&Control) -> margrave_core::Result<T> + Send,
) -> PyResult<T> {
    let signalled = OnceLock::new();
    let interrupt = || {
        #[allow(clippy::redundant_closure_for_method_calls, reason = "it must take any lifetime")]
        let raised = Python::attach(|py| py.check_signals()).err();
        raised.is_some_and(|error| signalled.set(error).is_ok())
    };
    let result = py.detach(|| task(&Control { threads, interrupt: Some(&interrupt) }));
    signalled.into_inner().map_or_else(|| result.map_err(raise), Err)
}

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Invalid(_) | Error::Format { .. } => PyValueError::new_err(message),
        // Given a number, OSError picks its subclass. Windows numbers its errors otherwise.
        Error::Io { path, source } => match source.raw_os_error().filter(|_| cfg!(unix)) {
            Some(number) => {
                PyOSError::new_err((number, source.kind().to_string(), path.into_os_string()))
            }
            None => std::io::Error::new(source.kind(), message).into(),
        },
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Threads(_) => PyOSError::new_err(message),
        Error::Foreign(error) => {
            error.downcast().map_or_else(|_| PyValueError::new_err(message), |error| *error)
        }
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}
