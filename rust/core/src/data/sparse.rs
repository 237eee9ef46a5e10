//! Compressed sparse rows.

use std::borrow::Cow;

use crate::Result;
use crate::error::ensure;

/// Each row's columns ascend strictly and lie below `cols`.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr<'a> {
    starts: Cow<'a, [usize]>,
    columns: Cow<'a, [u32]>,
    values: Cow<'a, [f64]>,
    cols: usize,
}

impl<'a> Csr<'a> {
    /// LIBSVM's indices are 32-bit signed integers, and may start at 0.
    pub const MAX_COLS: usize = 1 << 31;

    pub fn new(
        starts: impl Into<Cow<'a, [usize]>>,
        columns: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [f64]>>,
        cols: usize,
    ) -> Result<Self> {
        let (starts, columns, values) = (starts.into(), columns.into(), values.into());
        ensure!(cols <= Self::MAX_COLS, "X has {cols} columns; the limit is {}", Self::MAX_COLS);
        ensure!(
            starts.first() == Some(&0)
                && starts.is_sorted()
                && starts.last() == Some(&values.len())
                && columns.len() == values.len(),
            "the row pointers of the sparse matrix do not match its entries"
        );
        for (i, span) in starts.windows(2).enumerate() {
            let row = &columns[span[0]..span[1]];
            ensure!(
                row.is_sorted_by(|a, b| a < b) && row.last().is_none_or(|&j| (j as usize) < cols),
                "row {i} of the sparse matrix has column indices out of order or out of range"
            );
        }
        Ok(Self { starts, columns, values, cols })
    }

    /// A matrix with no rows yet, which grows as wide as its entries need.
    pub(crate) fn empty(cols: usize) -> Self {
        Self { starts: vec![0].into(), columns: Vec::new().into(), values: Vec::new().into(), cols }
    }

    /// Adds a row, whose columns must ascend.
    pub(crate) fn push_row(&mut self, entries: &[(u32, f64)]) {
        self.columns.to_mut().extend(entries.iter().map(|entry| entry.0));
        self.values.to_mut().extend(entries.iter().map(|entry| entry.1));
        self.starts.to_mut().push(self.values.len());
        self.cols = entries.last().map_or(self.cols, |last| self.cols.max(last.0 as usize + 1));
    }

    /// A view of the same entries.
    pub fn borrowed(&self) -> Csr<'_> {
        Csr {
            starts: Cow::Borrowed(&self.starts),
            columns: Cow::Borrowed(&self.columns),
            values: Cow::Borrowed(&self.values),
            cols: self.cols,
        }
    }

    pub fn into_parts(self) -> (Vec<usize>, Vec<u32>, Vec<f64>) {
        (self.starts.into_owned(), self.columns.into_owned(), self.values.into_owned())
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    #[inline]
    pub fn row(&self, i: usize) -> (&[u32], &[f64]) {
        let span = self.starts[i]..self.starts[i + 1];
        (&self.columns[span.clone()], &self.values[span])
    }

    #[inline]
    pub(super) fn for_each_in_row(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        let (columns, values) = self.row(i);
        for (&column, &value) in columns.iter().zip(values) {
            visit(column as usize, value);
        }
    }
}
