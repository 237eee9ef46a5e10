//! What a fit reports, and how predictions score.

use margrave_core::svm;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::call::raise;

/// How the fit of one decision function ended.
#[pyclass(frozen, get_all, module = "margrave._core")]
#[derive(Clone)]
pub struct Report {
    iterations: u64,
    objective: f64,
    gap: f64,
    converged: bool,
    support: usize,
    bounded: usize,
    equivalent: Option<f64>,
}

pub fn reports(all: &[svm::Report]) -> Vec<Report> {
    let report = |report: &svm::Report| {
        let svm::Report { iterations, objective, gap, converged, support, bounded, equivalent } =
            *report;
        Report { iterations, objective, gap, converged, support, bounded, equivalent }
    };
    all.iter().map(report).collect()
}

#[pyclass(frozen, get_all, module = "margrave._core")]
#[derive(Clone)]
pub struct Score {
    /// The weight of the rows that are predicted exactly, and of all rows.
    right: f64,
    total: f64,
    percent: f64,
    mean_squared_error: f64,
    squared_correlation: f64,
}

impl From<svm::Score> for Score {
    fn from(score: svm::Score) -> Self {
        let svm::Score { right, total, mean_squared_error, squared_correlation, .. } = score;
        Self {
            right,
            total,
            percent: 100.0 * right / total,
            mean_squared_error,
            squared_correlation,
        }
    }
}

#[pymethods]
impl Score {
    #[new]
    fn new(truth: PyReadonlyArray1<f64>, predicted: PyReadonlyArray1<f64>) -> PyResult<Self> {
        svm::Score::new(truth.as_slice()?, predicted.as_slice()?).map(Self::from).map_err(raise)
    }
}
