//! Kernel values: how points are encoded, multiplied and remembered.
//!
//! A `Space` surveys a matrix and picks its encoding, and `Points` hold the encoded rows. A
//! `Source` turns them into kernel values a patch at a time, and an `Engine` spreads that over
//! threads. A `Gram` is the kernel matrix of one problem, with its cache; a `Basis` is the
//! matrix between a model and new rows.

mod choice;
mod encode;
mod function;
mod gram;
mod predict;
mod source;

pub use choice::Definition;
pub use function::formula::Formula;
pub use function::standard::{Kernel, KernelType};
pub use predict::matrix::kernel_matrix;
pub use predict::nearest::{Neighbour, nearest};
pub use source::external::Callback;

pub(crate) use choice::{Liberties, Origin, SINGLE_RANGE, source};
pub(crate) use gram::block::Block;
pub(crate) use gram::budget::Budget;
pub(crate) use gram::engine::Engine;
pub(crate) use gram::problem::{Gram, Move};
pub(crate) use gram::table::tabulate;
pub(crate) use predict::basis::Basis;
pub(crate) use source::sums::Functions;
