//! A kernel as the caller describes it.

use super::external::Callback;
use crate::kernel::function::Formula;

/// Where kernel values come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Formula(Formula),
    External(Callback),
    /// The data is the square kernel matrix itself, without a column of serial numbers.
    Square,
}
