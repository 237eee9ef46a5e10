//! Matrices with one sample a row, borrowed from the caller where possible.

mod buffer;
mod dense;
mod sparse;

pub use buffer::{Buffer, copied, reserve, zeros};
pub use dense::{Dense, Values};
pub use sparse::Csr;

use crate::Result;
use crate::control::Job;
use crate::error::ensure;
use crate::simd::vectorized;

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

    #[inline]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        match self {
            Self::Dense(x) => x.get(i, j),
            Self::Sparse(x) => x.get(i, j),
        }
    }

    /// Sets the start of `out` to the values of row `i` in the given columns.
    pub fn gather(&self, i: usize, columns: &[u32], out: &mut [f64]) {
        match self {
            Self::Dense(x) => x.gather(i, columns, out),
            Self::Sparse(x) => {
                out.iter_mut().zip(columns).for_each(|(out, &j)| *out = x.get(i, j as usize));
            }
        }
    }

    /// Calls `visit` with the column and value of each stored entry of row `i`, left to right.
    #[inline(always)]
    pub fn for_each_in_row(&self, i: usize, visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(x) => x.for_each_in_row(i, visit),
            Self::Sparse(x) => x.for_each_in_row(i, visit),
        }
    }

    /// Calls `visit` with the column and value of each nonzero of row `i`, left to right.
    #[inline]
    pub fn for_each_nonzero(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        self.for_each_in_row(i, |column, value| {
            if value != 0.0 {
                visit(column, value);
            }
        });
    }

    /// The nonzeros of the given rows.
    pub fn select(&self, rows: &[u32], job: &Job) -> Result<Csr<'static>> {
        /// Visiting one value, in multiply-adds.
        const COST: usize = 30;
        let work = COST * rows.len() * (self.stored() / self.rows().max(1));
        let span = rows.len().div_ceil(job.pieces(work as f64)).max(1);
        let counts = job.map(rows.chunks(span), |rows| {
            Ok(rows.iter().map(|&i| self.count_nonzeros(i as usize)).collect::<Vec<_>>())
        })?;
        let mut starts = vec![0];
        counts.iter().flatten().for_each(|count| starts.push(starts[starts.len() - 1] + count));
        let (mut columns, mut values) = (zeros(starts[rows.len()])?, zeros(starts[rows.len()])?);
        let (mut column_rest, mut value_rest) = (&mut columns[..], &mut values[..]);
        let pieces = rows.chunks(span).zip(&counts).map(|(rows, counts)| {
            let count = counts.iter().sum();
            (rows, take(&mut column_rest, count), take(&mut value_rest, count))
        });
        job.each(pieces, |(rows, columns, values)| {
            let mut next = 0;
            for &i in rows {
                // A zero is overwritten by the next value, which spares a branch.
                self.for_each_in_row(i as usize, |column, value| {
                    if next < values.len() {
                        (columns[next], values[next]) = (column as u32, value);
                    }
                    next += usize::from(value != 0.0);
                });
            }
            Ok(())
        })?;
        Csr::new(starts, columns, values, self.cols())
    }

    fn count_nonzeros(&self, i: usize) -> usize {
        let mut count = 0;
        vectorized!(_ => self.for_each_in_row(i, |_, value| count += usize::from(value != 0.0)));
        count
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

/// The row numbers from 0 up to `count`.
pub(crate) fn numbers(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

/// Splits the first `count` elements off `slice`.
#[allow(clippy::mut_mut, reason = "the slice itself advances")]
pub(crate) fn take<'a, T>(slice: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    let (first, rest) = std::mem::take(slice).split_at_mut(count);
    *slice = rest;
    first
}

/// Checks that `values` has an entry for each row of X, and that each obeys the rule.
pub(crate) fn check_vector(
    name: &str,
    values: &[f64],
    rows: usize,
    rule: &str,
    obeys: fn(f64) -> bool,
) -> Result<()> {
    ensure!(values.len() == rows, "{name} has {} values, but X has {rows} rows", values.len());
    let bad = values.iter().position(|&value| !obeys(value));
    let row = bad.unwrap_or_default();
    ensure!(
        bad.is_none(),
        "{name} must be {rule}, but holds {} at row {row} (counting from 0)",
        values[row]
    );
    Ok(())
}
