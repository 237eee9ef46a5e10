//! Everything that can go wrong.

use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument breaks a rule; the text names the argument, its value and the rule.
    #[error("{0}")]
    Invalid(String),
    /// A training parameter breaks a rule. `name` is its keyword in Python.
    #[error("{message}")]
    Parameter { name: &'static str, message: String },
    /// A file's text is not in the expected format. Lines count from 1.
    #[error("{}, line {line}: {cause}", path.display())]
    Format { path: PathBuf, line: usize, cause: String },
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    #[error("could not allocate {} MB", .bytes.div_ceil(1 << 20))]
    OutOfMemory { bytes: usize },
    /// An error raised by the caller's kernel function, which is passed back unchanged.
    #[error("{0}")]
    Foreign(Box<dyn std::error::Error + Send + Sync>),
    /// Asks the trainer to start again in double precision, and so never reaches the caller.
    #[error("single precision is too coarse")]
    TooCoarse,
    #[error("interrupted")]
    Interrupted,
}

/// Builds an [`Error::Invalid`] from a format string.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Error::Invalid(format!($($message)+)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)+));
        }
    }};
}

pub(crate) use {ensure, invalid};
