//! Judging parameters on rows that the model has not seen.

mod folds;
mod search;

pub use folds::Folds;
pub use search::{Trial, Validation, cross_validate, search};
