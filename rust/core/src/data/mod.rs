//! Matrices with one sample a row, borrowed from the caller where possible.

mod buffer;
mod dense;
mod sparse;

pub use buffer::{Buffer, zeros};
pub use dense::{Dense, Values};
pub use sparse::Csr;

use crate::Result;
use crate::error::ensure;

#[derive(Clone, Debug)]
pub enum Matrix<'a> {
    Dense(Dense<'a>),
    Sparse(Csr<'a>),
}

impl Matrix<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Dense(x) => x.rows(),
            Self::Sparse(x) => x.rows(),
        }
    }

    pub fn cols(&self) -> usize {
        match self {
            Self::Dense(x) => x.cols(),
            Self::Sparse(x) => x.cols(),
        }
    }

    /// The number of values held in memory.
    pub fn stored(&self) -> usize {
        match self {
            Self::Dense(x) => x.rows() * x.cols(),
            Self::Sparse(x) => x.values().len(),
        }
    }

    /// Calls `visit` with the column and value of each nonzero of row `i`, left to right.
    #[inline]
    pub fn for_each_nonzero(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        let nonzero = |column, value| {
            if value != 0.0 {
                visit(column, value);
            }
        };
        match self {
            Self::Dense(x) => x.for_each_in_row(i, nonzero),
            Self::Sparse(x) => x.for_each_in_row(i, nonzero),
        }
    }

    /// Fails with the position of the first NaN or infinity in row `i`.
    pub fn require_finite_row(&self, i: usize) -> Result<()> {
        let mut first = None;
        self.for_each_nonzero(i, |column, value| {
            if !value.is_finite() {
                first.get_or_insert((column, value));
            }
        });
        let (column, value) = first.unwrap_or_default();
        ensure!(first.is_none(), "X holds {value} at row {i}, column {column} (counting from 0)");
        Ok(())
    }
}
