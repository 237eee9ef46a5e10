//! The model and its fields.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use margrave_core::data::copied;
use margrave_core::format;
use margrave_core::kernel::{Kernel, KernelType};
use margrave_core::svm::{self, ModelParts, Output, Report, SvmType};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{MatrixArg, SparseArg, SparseParts, Table, Vector, sparse_parts, table};
use crate::call::{detached, raise};
use crate::results;

#[pyclass(frozen, module = "margrave._core")]
pub struct Model(pub svm::Model);

/// A [`Report`] as pickles store it.
type StoredReport = (u64, f64, f64, bool, usize, usize, Option<f64>);

/// The dictionary that [`Model::state`] returns.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct State<'py> {
    parameters: (usize, usize, u32, f64, f64),
    #[pyo3(default)]
    formula: Option<String>,
    labels: PyReadonlyArray1<'py, f64>,
    class_sizes: PyReadonlyArray1<'py, usize>,
    vectors: SparseArg<'py>,
    coefficients: PyReadonlyArray1<'py, f64>,
    rho: PyReadonlyArray1<'py, f64>,
    prob_a: PyReadonlyArray1<'py, f64>,
    prob_b: PyReadonlyArray1<'py, f64>,
    density_marks: PyReadonlyArray1<'py, f64>,
    zero_based: Option<bool>,
    width: Option<usize>,
    rows: PyReadonlyArray1<'py, u32>,
    reports: Vec<StoredReport>,
}

#[derive(IntoPyObject)]
struct Prediction<'py> {
    labels: Vector<'py>,
    values: Table<'py>,
}

#[pymethods]
impl Model {
    #[new]
    fn new(state: State) -> PyResult<Self> {
        let (svm_type, kind, degree, gamma, coef0) = state.parameters;
        let (&svm_type, &kind) = (SvmType::ALL.get(svm_type).zip(KernelType::ALL.get(kind)))
            .ok_or_else(|| PyValueError::new_err("unknown SVM type or kernel type"))?;
        let report = |(iterations, objective, gap, converged, support, bounded, equivalent)| {
            Report { iterations, objective, gap, converged, support, bounded, equivalent }
        };
        let parts = ModelParts {
            svm_type,
            kernel: Kernel { kind, degree, gamma, coef0 },
            formula: state.formula.map(|text| text.parse()).transpose().map_err(raise)?,
            labels: state.labels.as_array().to_vec(),
            class_sizes: state.class_sizes.as_array().to_vec(),
            vectors: state.vectors.view()?.try_clone().map_err(raise)?,
            coefficients: copied(state.coefficients.as_slice()?).map_err(raise)?,
            rho: state.rho.as_array().to_vec(),
            prob_a: state.prob_a.as_array().to_vec(),
            prob_b: state.prob_b.as_array().to_vec(),
            density_marks: state.density_marks.as_array().to_vec(),
            zero_based: state.zero_based,
            width: state.width,
            rows: state.rows.as_array().to_vec(),
            reports: state.reports.into_iter().map(report).collect(),
        };
        svm::Model::new(parts).map(Self).map_err(raise)
    }

    /// A copy of everything that the model holds.
    fn state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (model, state) = (&self.0, PyDict::new(py));
        state.set_item("parameters", self.parameters())?;
        for (name, values) in [
            ("labels", &model.labels),
            ("coefficients", &model.coefficients),
            ("rho", &model.rho),
            ("prob_a", &model.prob_a),
            ("prob_b", &model.prob_b),
            ("density_marks", &model.density_marks),
        ] {
            state.set_item(name, copied(values).map_err(raise)?.into_pyarray(py))?;
        }
        state.set_item("class_sizes", PyArray1::from_slice(py, &model.class_sizes))?;
        state.set_item("vectors", sparse_parts(py, model.vectors.try_clone().map_err(raise)?))?;
        state.set_item("formula", self.formula())?;
        state.set_item("zero_based", model.zero_based)?;
        state.set_item("width", model.width)?;
        state.set_item("rows", PyArray1::from_slice(py, &model.rows))?;
        let stored = |r: &Report| -> StoredReport {
            (r.iterations, r.objective, r.gap, r.converged, r.support, r.bounded, r.equivalent)
        };
        state.set_item("reports", model.reports.iter().map(stored).collect::<Vec<_>>())?;
        Ok(state)
    }

    /// The field `Parameters` of MATLAB's struct: `-s`, `-t`, the degree, gamma and coef0.
    #[getter]
    fn parameters(&self) -> (usize, usize, u32, f64, f64) {
        let Kernel { kind, degree, gamma, coef0 } = self.0.kernel;
        (self.0.svm_type as usize, kind as usize, degree, gamma, coef0)
    }

    #[getter]
    fn svm_type(&self) -> &'static str {
        self.0.svm_type.name()
    }

    #[getter]
    fn kernel_type(&self) -> &'static str {
        self.0.kernel.kind.name()
    }

    #[getter]
    fn is_classifier(&self) -> bool {
        self.0.svm_type.is_classifier()
    }

    #[getter]
    fn is_regression(&self) -> bool {
        self.0.svm_type.is_regression()
    }

    #[getter]
    fn formula(&self) -> Option<String> {
        self.0.formula.as_ref().map(ToString::to_string)
    }

    #[getter]
    fn class_count(&self) -> usize {
        self.0.class_count()
    }

    #[getter]
    fn vector_count(&self) -> usize {
        self.0.vectors.rows()
    }

    /// The number of columns in the support vectors.
    #[getter]
    fn width(&self) -> usize {
        self.0.vectors.cols()
    }

    #[getter]
    fn has_probabilities(&self) -> bool {
        self.0.has_probabilities()
    }

    #[getter]
    fn rho(&self) -> Vec<f64> {
        self.0.rho.clone()
    }

    #[getter]
    fn prob_a(&self) -> Vec<f64> {
        self.0.prob_a.clone()
    }

    #[getter]
    fn reports(&self) -> Vec<results::Report> {
        results::reports(&self.0.reports)
    }

    /// Whether the first column of the features is index 0 in a file.
    #[getter]
    fn zero_based(&self) -> bool {
        self.0.zero_based == Some(true) && self.0.kernel.kind != KernelType::Precomputed
    }

    #[pyo3(signature = (zero_based, *, keep_indices))]
    fn renumbered(&self, zero_based: bool, keep_indices: bool) -> PyResult<Self> {
        self.0.renumbered(zero_based, keep_indices).map(Self).map_err(raise)
    }

    fn weight_vectors<'py>(&self, py: Python<'py>) -> PyResult<SparseParts<'py>> {
        Ok(sparse_parts(py, detached(py, None, |_| self.0.weight_vectors())?))
    }

    /// The labels, and the values that `output` names: "decisions", "probabilities" or none.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: MatrixArg,
        zero_based: Option<bool>,
        output: Option<&str>,
        threads: Option<NonZeroUsize>,
    ) -> PyResult<Prediction<'py>> {
        let output = match output {
            None => Output::Nothing,
            Some("probabilities") => Output::Probabilities,
            Some(_) => Output::Decisions,
        };
        let x = x.view()?;
        let result =
            detached(py, threads, |control| self.0.predict(&x, zero_based, output, control))?;
        let values = table(py, result.values, x.rows(), result.columns)?;
        Ok(Prediction { labels: result.labels.into_pyarray(py), values })
    }

    /// The warning to give on saving, if LIBSVM would predict wrongly from the file.
    fn rounding_warning(&self, py: Python) -> PyResult<Option<String>> {
        detached(py, None, |control| format::rounding_warning(&self.0, control))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, None, |control| format::write_model(&path, &self.0, control))
    }
}
