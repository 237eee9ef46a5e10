//! Kernel values: how points are encoded, multiplied and remembered.
//!
//! A `Space` surveys a matrix and picks its encoding, and `Points` hold the encoded rows. A
//! `Source` turns them into kernel values a patch at a time, and an `Engine` spreads that over
//! threads. A `Gram` is the kernel matrix of one problem, with its cache; a `Basis` is the
//! matrix between a model and new rows.

mod basis;
mod block;
mod budget;
mod cache;
mod choice;
mod computed;
mod engine;
mod external;
mod formula;
mod function;
mod gram;
mod lattice;
mod lookup;
mod matrix;
mod nearest;
mod packer;
mod panel;
mod patch;
mod points;
mod precomputed;
mod sharp;
mod source;
mod space;
mod sums;
mod table;

pub use choice::Definition;
pub use external::Callback;
pub use formula::Formula;
pub use function::{Kernel, KernelType};
pub use matrix::kernel_matrix;
pub use nearest::{Neighbour, nearest};

pub(crate) use basis::Basis;
pub(crate) use block::Block;
pub(crate) use budget::Budget;
pub(crate) use choice::{Liberties, Origin, SINGLE_RANGE, source};
pub(crate) use engine::Engine;
pub(crate) use gram::{Gram, Move};
pub(crate) use sums::Functions;
pub(crate) use table::tabulate;
