//! Kernel values: how points are encoded, multiplied and cached.
//!
//! Each folder builds only on those before it:
//!
//! - `function`: what a kernel is;
//! - `encode`: the working copy of the data, and its products;
//! - `source`: where kernel values come from, behind a few small traits;
//! - `gram` and `predict`: the kernel matrix of a training problem, and that of new rows.
//!
//! All costs are estimates of time, counted in float64 multiply-adds. A `norm` is always a squared
//! Euclidean norm.

mod encode;
mod function;
mod gram;
mod predict;
mod source;
#[cfg(test)]
mod tests;

pub use encode::{Encoding, Layout};
pub use function::{Formula, Kernel, KernelType};
pub use predict::{Neighbour, kernel_matrix, nearest};
pub use source::{Callback, Definition};

pub(crate) use encode::{Encode, Encoder, Origin, Points};
pub(crate) use gram::{Block, Budget, Context, Gram, Move, tabulate};
pub(crate) use predict::StoredPoints;
pub(crate) use source::{Expansions, KernelSource, SourceBuilder, Sums, precomputed};
