//! Cross-validation, of one setting of the parameters or of a whole grid.

mod folds;
mod search;

pub use folds::Folds;
pub use search::{Trial, Validation, cross_validate, search};
