//! Compressed sparse rows.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{copied, extend, push, zeros};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::simd::vectorized;
use crate::simd::vectors::Compensated;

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
        if !are_in_order(&starts, &columns, cols) {
            let is_bad = |span: &[usize]| !are_in_order(&[], &columns[span[0]..span[1]], cols);
            let i = starts.windows(2).position(is_bad).unwrap_or_default();
            return Err(invalid!(
                "row {i} of the sparse matrix has column indices out of order or out of range"
            ));
        }
        Ok(Self { starts, columns, values, cols })
    }

    /// A matrix with no rows yet, which grows as wide as its entries need.
    pub(crate) fn empty(cols: usize) -> Self {
        Self { starts: vec![0].into(), columns: Vec::new().into(), values: Vec::new().into(), cols }
    }

    /// Adds a row, whose columns must ascend.
    pub(crate) fn push_row(&mut self, entries: &[(u32, f64)]) -> Result<()> {
        extend(self.columns.to_mut(), entries.iter().map(|entry| entry.0))?;
        extend(self.values.to_mut(), entries.iter().map(|entry| entry.1))?;
        push(self.starts.to_mut(), self.values.len())?;
        self.cols = entries.last().map_or(self.cols, |last| self.cols.max(last.0 as usize + 1));
        Ok(())
    }

    /// A row for each list of `(row, weight)`: the weighted sum of those rows. The terms of a
    /// weight vector cancel almost entirely, so they are added with compensation.
    pub fn combinations(
        &self,
        lists: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
    ) -> Result<Csr<'static>> {
        let mut sums = Csr::empty(self.cols);
        // A dense accumulator is used only if it is no longer than the list of entries.
        let mut dense =
            zeros::<Compensated>(if self.cols <= self.values.len() { self.cols } else { 0 })?;
        for terms in lists {
            let mut sparse = BTreeMap::<_, Compensated>::new();
            for (i, weight) in terms {
                self.for_each_in_row(i, |j, value| match dense.get_mut(j) {
                    Some(sum) => sum.add(weight * value),
                    None => sparse.entry(j as u32).or_default().add(weight * value),
                });
            }
            let entries = (0..).zip(dense.iter_mut().map(std::mem::take)).chain(sparse);
            let entries = entries.map(|(j, sum)| (j, sum.total()));
            sums.push_row(&entries.filter(|entry| entry.1 != 0.0).collect::<Vec<_>>())?;
        }
        Ok(sums)
    }

    /// Drops the unused columns. Also returns the original number of each remaining column.
    pub(crate) fn compacted(mut self) -> Result<(Self, Vec<u32>)> {
        let mut used = copied(&self.columns)?;
        used.sort_unstable();
        used.dedup();
        let mut columns = copied(&self.columns)?;
        columns.iter_mut().for_each(|j| *j = used.partition_point(|other| other < j) as u32);
        (self.columns, self.cols) = (columns.into(), used.len());
        Ok((self, used))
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

    pub fn try_clone(&self) -> Result<Csr<'static>> {
        Ok(Csr {
            starts: copied(&self.starts)?.into(),
            columns: copied(&self.columns)?.into(),
            values: copied(&self.values)?.into(),
            cols: self.cols,
        })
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

    pub fn starts(&self) -> &[usize] {
        &self.starts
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
    pub fn get(&self, i: usize, j: usize) -> f64 {
        let (columns, values) = self.row(i);
        // A precomputed kernel has full rows, which need no search.
        if columns.get(j) == Some(&(j as u32)) {
            return values[j];
        }
        columns.binary_search(&(j as u32)).map_or(0.0, |k| values[k])
    }

    #[inline]
    pub(super) fn for_each_in_row(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        let (columns, values) = self.row(i);
        for (&column, &value) in columns.iter().zip(values) {
            visit(column as usize, value);
        }
    }
}

/// Whether `columns` lie below `cols`, and fail to ascend only at the `starts` of rows. One scan of
/// them all is vectorised, which a scan of each short row would not be.
fn are_in_order(starts: &[usize], columns: &[u32], cols: usize) -> bool {
    let later = columns.get(1..).unwrap_or_default();
    let (falls, highest) = vectorized!(_ => (
        columns.iter().zip(later).filter(|(a, b)| a >= b).count(),
        columns.iter().fold(0, |most, &j| most.max(j)),
    ));
    let falls_at = |span: &&[usize]| {
        span[0] < span[1]
            && later.get(span[1] - 1).is_some_and(|&next| columns[span[1] - 1] >= next)
    };
    falls == starts.windows(2).filter(falls_at).count()
        && (columns.is_empty() || (highest as usize) < cols)
}
