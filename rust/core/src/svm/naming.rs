//! How a message names a parameter: as the caller gave it, by flag or by keyword.

use std::fmt::Display;

use crate::{Error, Result};

/// A parameter that a message may name.
#[derive(Clone, Copy)]
pub struct Parameter {
    /// Its name in Python, which is scikit-learn's.
    pub keyword: &'static str,
    /// Its name in messages to callers who use LIBSVM's flags.
    title: &'static str,
}

impl Parameter {
    pub const C: Self = Self { keyword: "C", title: "C (-c)" };
    pub const CACHE_SIZE: Self = Self { keyword: "cache_size", title: "the cache size (-m)" };
    pub const COEF0: Self = Self { keyword: "coef0", title: "coef0 (-r)" };
    pub const DEGREE: Self = Self { keyword: "degree", title: "the degree (-d)" };
    pub const EPSILON: Self = Self { keyword: "epsilon", title: "epsilon (-p)" };
    pub const GAMMA: Self = Self { keyword: "gamma", title: "gamma (-g)" };
    pub const NU: Self = Self { keyword: "nu", title: "nu (-n)" };
    pub const TIME_LIMIT: Self = Self { keyword: "time_limit", title: "the time limit" };
    pub const TOLERANCE: Self = Self { keyword: "tol", title: "the tolerance (-e)" };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    Flags,
    Keywords,
}

impl Naming {
    pub fn of(self, parameter: Parameter) -> &'static str {
        self.choose(parameter.title, parameter.keyword)
    }

    /// Whichever of two phrases suits the caller.
    pub fn choose<T>(self, with_flags: T, with_keywords: T) -> T {
        if self == Self::Flags { with_flags } else { with_keywords }
    }

    /// Fails unless `obeys` is true. The message reads "PARAMETER must RULE, but is VALUE".
    pub fn require(self, parameter: Parameter, value: f64, rule: &str, obeys: bool) -> Result<()> {
        if obeys {
            return Ok(());
        }
        Err(self.error(parameter, format_args!("must {rule}, but is {value}")))
    }

    pub fn error(self, parameter: Parameter, fault: impl Display) -> Error {
        let message = format!("{} {fault}", self.of(parameter));
        Error::Parameter { name: parameter.keyword, message }
    }
}
