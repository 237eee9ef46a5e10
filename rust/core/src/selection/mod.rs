//! Judging parameters on rows that the model has not seen.

mod cross_validation;

pub use cross_validation::{Validation, cross_validate};
