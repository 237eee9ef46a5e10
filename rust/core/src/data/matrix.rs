//! A matrix that is either dense or sparse.

use super::buffer::zeros;
use super::dense::Dense;
use super::slices::take;
use super::sparse::Csr;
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
    #[inline(always)]
    pub fn for_each_nonzero(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(x) if x.has_contiguous_rows() => x.for_each_nonzero(i, visit),
            _ => self.for_each_in_row(i, |column, value| {
                if value != 0.0 {
                    visit(column, value);
                }
            }),
        }
    }

    /// The nonzeros of the given rows.
    pub fn select(&self, rows: &[u32], job: &Job) -> Result<Csr<'static>> {
        /// The time to visit one value, in multiply-adds.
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
            let mut entries = columns.iter_mut().zip(values);
            vectorized!(_ => for &i in rows {
                self.for_each_nonzero(i as usize, |column, value| {
                    entries.next().into_iter().for_each(|out| (*out.0, *out.1) = (column as u32, value));
                });
            });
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
        self.check_row("X", i, f64::is_finite)
    }

    /// Fails with the position of the first value in row `i` that is not `allowed`.
    pub(crate) fn check_row(
        &self,
        name: &str,
        i: usize,
        allowed: impl Fn(f64) -> bool,
    ) -> Result<()> {
        let mut first = None;
        self.for_each_in_row(i, |j, value| {
            if !allowed(value) {
                first.get_or_insert((j, value));
            }
        });
        let (j, value) = first.unwrap_or_default();
        ensure!(first.is_none(), "{name} holds {value} at row {i}, column {j} (counting from 0)");
        Ok(())
    }
}
