//! The training parameters, as Python sets and reads them by keyword.

use margrave_core::kernel::KernelType;
use margrave_core::svm::{Naming, SvmType, TrainOptions};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyAttributeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::raise;
use crate::kernels::Kernel;

/// Everything that describes a fit. It is checked when it is made, and never changes.
#[pyclass(frozen, module = "margrave._core")]
pub struct Parameters(pub TrainOptions);

/// Makes `get` and `set` from each keyword and the field that holds its value.
macro_rules! keywords {
    ($($keyword:literal => $($field:ident).+,)+) => {
        fn get(&self, py: Python, keyword: &str) -> PyResult<Py<PyAny>> {
            match keyword {
                $($keyword => (&self.0.$($field).+).into_py_any(py),)+
                _ => Err(PyAttributeError::new_err(keyword.to_owned())),
            }
        }

        fn set(&mut self, keyword: &str, value: &Bound<PyAny>) -> PyResult<()> {
            match keyword {
                $($keyword => self.0.$($field).+ = value.extract()?,)+
                _ => return Err(PyTypeError::new_err(format!("{keyword} is not a parameter"))),
            }
            Ok(())
        }
    };
}

impl Parameters {
    keywords! {
        "degree" => params.kernel.degree,
        "gamma" => params.kernel.gamma,
        "automatic_gamma" => params.automatic_gamma,
        "coef0" => params.kernel.coef0,
        "C" => params.c,
        "nu" => params.nu,
        "epsilon" => params.epsilon,
        "tol" => params.tolerance,
        "cache_size" => params.memory,
        "shrinking" => params.shrinking,
        "probability" => params.probability,
        "class_weights" => params.class_weights.given,
        "balanced" => params.class_weights.balanced,
        "sorted_classes" => params.sorted_classes,
        "seed" => params.seed,
        "max_iter" => params.max_iterations,
        "time_limit" => time_limit,
        "folds" => folds,
        "quiet" => quiet,
        "flags" => flags,
        "warnings" => warnings,
    }
}

#[pymethods]
impl Parameters {
    #[new]
    #[pyo3(signature = (**values))]
    fn new(values: Option<&Bound<PyDict>>) -> PyResult<Self> {
        Self(TrainOptions::default()).replace(values)
    }

    #[staticmethod]
    fn from_flags(text: &str) -> PyResult<Self> {
        TrainOptions::parse(text).map(Self).map_err(raise)
    }

    /// A copy with some other values.
    #[pyo3(signature = (**values))]
    fn replace(&self, values: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut copy = Self(self.0.clone());
        for (keyword, value) in values.into_iter().flatten() {
            let params = &mut copy.0.params;
            match keyword.extract()? {
                "svm_type" => params.svm_type = named(&value, &SvmType::ALL, SvmType::name)?,
                "kernel_type" => {
                    params.kernel.kind = named(&value, &KernelType::ALL, KernelType::name)?;
                }
                "kernel" => {
                    *params = params.clone().with_kernel(value.cast::<Kernel>()?.get().0.clone());
                }
                other => copy.set(other, &value)?,
            }
        }
        copy.0.check().map_err(raise)?;
        Ok(copy)
    }

    fn __getattr__(&self, py: Python, keyword: &str) -> PyResult<Py<PyAny>> {
        let params = &self.0.params;
        match keyword {
            "svm_type" => params.svm_type.name().into_py_any(py),
            "kernel_type" => params.kernel.kind.name().into_py_any(py),
            "is_regression" => params.svm_type.is_regression().into_py_any(py),
            "names_flags" => (params.naming == Naming::Flags).into_py_any(py),
            other => self.get(py, other),
        }
    }
}

/// The one of `choices` that has the given name.
fn named<T: Copy>(given: &Bound<PyAny>, choices: &[T], name: fn(T) -> &'static str) -> PyResult<T> {
    let given: &str = given.extract()?;
    let found = choices.iter().copied().find(|&choice| name(choice) == given);
    found.ok_or_else(|| PyValueError::new_err(format!("{given:?} is not a type of SVM or kernel")))
}
