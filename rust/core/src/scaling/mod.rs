//! Mapping each feature linearly onto an interval, as `svm-scale` does.
//!
//! Features go by their index in a data file, so that two files line up even if only one uses
//! index 0. Column `j` of a matrix is index `j` if it is `zero_based`, and else `j + 1`.

mod dense;
mod interval;
mod ranges;
mod sparse;

pub use interval::{Interval, Map};
pub use ranges::Scaling;
