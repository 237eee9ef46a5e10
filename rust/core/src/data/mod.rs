//! Matrices with one sample a row, borrowed from the caller where possible.

mod buffer;
mod dense;
mod matrix;
mod slices;
mod sparse;

#[cfg(test)]
mod tests;

pub use buffer::{Buffer, copied, zeros};
pub use dense::{Dense, Values};
pub(crate) use dense::{Offset, with_slice};
pub use matrix::Matrix;
pub(crate) use slices::{check_vector, numbers, take};
pub use sparse::Csr;

pub use crate::memory::{append, extend, push, reserve};
