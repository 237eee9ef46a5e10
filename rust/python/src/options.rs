//! Command lines and strings of options.

use std::collections::BTreeMap;
use std::ffi::OsString;

use margrave_core::svm::TrainOptions;
use margrave_core::svm::flags::{FlagReader, split};
use pyo3::prelude::*;

use crate::call::raise;
use crate::parameters::Parameters;

/// The options of any program but `svm-train`.
#[pyclass(frozen, get_all, module = "margrave._core")]
pub struct Flags {
    /// The value of each flag that was given.
    given: BTreeMap<String, Value>,
    files: Vec<OsString>,
    warnings: Vec<String>,
}

#[derive(FromPyObject)]
enum Words {
    /// Options alone, as `svmpredict` takes them.
    Text(String),
    /// Options, and then file names.
    CommandLine(Vec<OsString>),
}

#[derive(Clone, IntoPyObject)]
enum Value {
    Switch(bool),
    Integer(usize),
    Real(f64),
    Pair(f64, f64),
    Text(OsString),
}

#[pymethods]
impl Flags {
    /// `kinds` names the kind of value that each known flag takes.
    #[new]
    fn new(words: Words, kinds: BTreeMap<String, String>) -> PyResult<Self> {
        match words {
            Words::Text(text) => read(FlagReader::new(&split(&text), false), &kinds),
            Words::CommandLine(words) => read(FlagReader::new(&words, true), &kinds),
        }
        .map_err(raise)
    }
}

fn read(mut words: FlagReader, kinds: &BTreeMap<String, String>) -> margrave_core::Result<Flags> {
    let mut given = BTreeMap::new();
    while let Some(flag) = words.flag() {
        let value = match kinds.get(flag).map(String::as_str) {
            Some("nothing") => Value::Switch(true),
            Some("0 or 1") => Value::Switch(words.switch()?),
            Some("integer") => Value::Integer(words.integer(0, u32::MAX as usize)?),
            Some("number") => Value::Real(words.real()?),
            Some("two numbers") => Value::Pair(words.real()?, words.real()?),
            Some("text") => Value::Text(words.value()?.clone()),
            _ => return Err(words.unknown(&kinds.keys().cloned().collect::<Vec<_>>().join(" "))),
        };
        given.insert(flag.to_owned(), value);
    }
    Ok(Flags { given, files: words.files()?.to_vec(), warnings: words.warnings })
}

/// A command line of `svm-train`.
#[derive(IntoPyObject)]
pub struct TrainArguments {
    parameters: Parameters,
    files: Vec<OsString>,
}

#[pyfunction]
pub fn train_arguments(arguments: Vec<OsString>) -> PyResult<TrainArguments> {
    let mut words = FlagReader::new(&arguments, true);
    let parameters = Parameters(TrainOptions::read(&mut words).map_err(raise)?);
    Ok(TrainArguments { parameters, files: words.files().map_err(raise)?.to_vec() })
}
