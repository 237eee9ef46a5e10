//! Calling the core: without the GIL, open to Ctrl-C, and with errors as Python's exceptions.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use margrave_core::Error;
use margrave_core::control::Control;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::callbacks::{attached, call_back};
use crate::routes;

/// The threads, time limit and progress function of one call.
#[derive(Default)]
pub struct CallOptions {
    pub threads: Option<NonZeroUsize>,
    /// In seconds.
    pub time_limit: Option<f64>,
    /// Called with the fraction that is done. An exception that it raises ends the call.
    pub progress: Option<Py<PyAny>>,
}

pub fn detached<T: Send>(
    py: Python,
    threads: Option<NonZeroUsize>,
    task: impl FnOnce(&Control) -> margrave_core::Result<T> + Send,
) -> PyResult<T> {
    CallOptions { threads, ..CallOptions::default() }.detached(py, task)
}

impl CallOptions {
    pub fn detached<T: Send>(
        &self,
        py: Python,
        task: impl FnOnce(&Control) -> margrave_core::Result<T> + Send,
    ) -> PyResult<T> {
        let raised = OnceLock::new();
        let observer = |done: f64| {
            let outcome = match &self.progress {
                Some(report) => call_back(|py| report.call1(py, (done,)).map(drop)),
                None => attached(|_| Ok(())),
            };
            outcome.is_err_and(|error| raised.set(error).is_ok())
        };
        let limit = self.time_limit.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let probe = routes::current();
        let control = Control {
            threads: self.threads,
            observer: Some(&observer),
            deadline,
            probe: probe.as_deref(),
        };
        let result = py.detach(|| task(&control));
        raised.into_inner().map_or(result, Err).map_err(raise)
    }
}

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Invalid(_) | Error::Format { .. } | Error::TooCoarse => {
            PyValueError::new_err(message)
        }
        Error::Parameter { name, .. } => Python::attach(|py| {
            let error = PyValueError::new_err(message);
            error.value(py).setattr("parameter", name).err().unwrap_or(error)
        }),
        // OSError picks its subclass from an errno. Windows' error codes are not errnos.
        Error::Io { path, source } => match source.raw_os_error().filter(|_| cfg!(unix)) {
            Some(number) => {
                let cause = source.to_string().replace(&format!(" (os error {number})"), "");
                PyOSError::new_err((number, cause, path.into_os_string()))
            }
            None => std::io::Error::new(source.kind(), message).into(),
        },
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Foreign(error) => {
            error.downcast().map_or_else(|_| PyValueError::new_err(message), |error| *error)
        }
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}
