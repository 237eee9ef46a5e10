//! Scaling sparse rows. An absent value counts as 0, which scaling may make nonzero.

use super::interval::Interval;
use super::ranges::{SPAN_VALUES, Scaling, VALUE_COST, collect, require_finite_image};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Csr, Matrix, reserve, take, zeros};
use crate::error::ensure;
use crate::simd::vectorized;

/// The entries of a row whose ranges are looked up together, so that the cache's misses overlap.
const RUN: usize = 32;

impl Scaling {
    /// Finds the range of each feature.
    pub fn fit_sparse(x: &Csr, zero_based: bool, to: Interval, control: &Control) -> Result<Self> {
        ensure!(x.rows() > 0, "X has no rows");
        control.run(0.0, |job| {
            let mut seen = ColumnRanges::new(x, job)?;
            for (columns, values) in
                x.columns().chunks(SPAN_VALUES).zip(x.values().chunks(SPAN_VALUES))
            {
                job.check()?;
                if !seen.add(columns, values) {
                    (0..x.rows()).try_for_each(|i| require_finite_row(x, i))?;
                }
            }
            let ranges = seen.columns().map(|(j, (range, count))| {
                let range = if count < x.rows() { range.including(0.0) } else { range };
                (j + u32::from(!zero_based), range)
            });
            Self::new(to, ranges, None, job)
        })
    }

    /// Scales every row. Column 0 of the result is index 0 if `x` or this scaling has that index.
    pub fn sparse(&self, x: &Csr, zero_based: bool, control: &Control) -> Result<Csr<'static>> {
        let first = u32::from(!zero_based && self.range(0).is_none());
        let highest = self.features.last().map_or(0, |feature| feature.0 as usize);
        let cols = (x.cols() + usize::from(!zero_based)).max(highest + 1) - first as usize;

        // Each piece gets room for the most that its rows can become.
        let span = (SPAN_VALUES / self.row_size(x).max(1)).max(1);
        let room = |i: usize| (self.filled.len() + x.row(i).0.len()).min(self.features.len());
        let pieces = (0..x.rows()).step_by(span).map(|start| start..x.rows().min(start + span));
        let rooms: Vec<usize> = pieces.clone().map(|rows| rows.map(room).sum()).collect();
        let most = rooms.iter().sum();
        let (mut starts, mut columns, mut values) =
            (zeros(x.rows() + 1)?, zeros(most)?, zeros(most)?);
        let (mut column_rest, mut value_rest) = (&mut columns[..], &mut values[..]);
        let places = rooms.iter().map(|&n| (take(&mut column_rest, n), take(&mut value_rest, n)));
        let pieces = pieces.zip(starts[1..].chunks_mut(span)).zip(places);
        control.run(VALUE_COST * most as f64, |job| {
            job.each(pieces, |((rows, ends), (columns, values))| {
                let mut count = 0;
                for (i, end) in rows.zip(ends) {
                    self.scale_row(x, zero_based, i, |index, value| {
                        (columns[count], values[count]) = (index - first, value);
                        count += 1;
                    })?;
                    *end = count;
                }
                Ok(())
            })
        })?;

        // Close the gaps between the pieces.
        let (mut from, mut to) = (0, 0);
        for (ends, room) in starts[1..].chunks_mut(span).zip(rooms) {
            let count = ends[ends.len() - 1];
            if from != to {
                columns.copy_within(from..from + count, to);
                values.copy_within(from..from + count, to);
            }
            ends.iter_mut().for_each(|end| *end += to);
            (from, to) = (from + room, to + count);
        }
        columns.truncate(to);
        values.truncate(to);
        Csr::new(starts, columns, values, cols)
    }

    /// A bound on the mean number of nonzeros in a scaled row of `x`.
    pub(crate) fn row_size(&self, x: &Csr) -> usize {
        (self.filled.len() + x.values().len().div_ceil(x.rows().max(1))).min(self.features.len())
    }

    /// Calls `visit` with the index and value of each nonzero of the scaled row `i`, in order.
    #[inline]
    pub(crate) fn scale_row(
        &self,
        x: &Csr,
        zero_based: bool,
        i: usize,
        mut visit: impl FnMut(u32, f64),
    ) -> Result<()> {
        let mut emit = |(index, image): (u32, f64)| {
            if require_finite_image(image, index as usize, i)? != 0.0 {
                visit(index, image);
            }
            Ok(())
        };
        let ((columns, values), mut filled) = (x.row(i), &self.filled[..]);
        let (mut ranges, mut images) = ([Interval::ZERO; RUN], [0.0; RUN]);
        for (columns, values) in columns.chunks(RUN).zip(values.chunks(RUN)) {
            let indices = columns.iter().map(|column| column + u32::from(!zero_based));
            for (range, index) in ranges.iter_mut().zip(indices.clone()) {
                *range = self.range(index).unwrap_or(Interval::ZERO);
            }
            let items = images.iter_mut().zip(values).zip(ranges.iter().copied());
            if !vectorized!(_ => self.target.fill_unchecked(items)) {
                require_finite_row(x, i)?;
                for ((image, &value), &from) in images.iter_mut().zip(values).zip(&ranges) {
                    *image = self.target.image(value, from);
                }
            }
            for (index, &image) in indices.zip(&images) {
                while let [absent, rest @ ..] = filled
                    && absent.0 <= index
                {
                    if absent.0 < index {
                        emit(*absent)?;
                    }
                    filled = rest;
                }
                emit((index, image))?;
            }
        }
        filled.iter().copied().try_for_each(emit)
    }
}

/// The range and the number of entries of each column. The table `near` has no more columns than
/// the matrix has entries. Entries of later columns go to `far`, and are sorted at the end.
struct ColumnRanges {
    near: Vec<(Interval, usize)>,
    far: Vec<(u32, f64)>,
}

impl ColumnRanges {
    fn new(x: &Csr, job: &Job) -> Result<Self> {
        let (stored, mut far) = (x.values().len(), Vec::new());
        let near = collect(std::iter::repeat_n((Interval::EMPTY, 0), x.cols().min(stored)), job)?;
        reserve(&mut far, if near.len() < x.cols() { stored } else { 0 })?;
        Ok(Self { near, far })
    }

    /// Tells whether all the values are finite.
    fn add(&mut self, columns: &[u32], values: &[f64]) -> bool {
        let mut finite = true;
        for (&j, &value) in columns.iter().zip(values) {
            match self.near.get_mut(j as usize) {
                Some((range, count)) => (*range, *count) = (range.including(value), *count + 1),
                None => self.far.push((j, value)),
            }
            finite &= value.is_finite();
        }
        finite
    }

    fn columns(&mut self) -> impl Iterator<Item = (u32, (Interval, usize))> {
        self.far.sort_unstable_by_key(|entry| entry.0);
        let far = self.far.chunk_by(|a, b| a.0 == b.0).map(|entries| {
            let values = entries.iter().map(|entry| entry.1);
            (entries[0].0, (values.fold(Interval::EMPTY, Interval::including), entries.len()))
        });
        (0..).zip(self.near.iter().copied()).chain(far)
    }
}

fn require_finite_row(x: &Csr, i: usize) -> Result<()> {
    Matrix::Sparse(x.borrowed()).require_finite_row(i)
}
