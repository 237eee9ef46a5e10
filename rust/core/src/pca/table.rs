//! Stored matrices, whose allocation can fail without aborting.

use std::ops::{Deref, DerefMut, Range};

use super::array::{Array, Origin};
use super::{LINE, cut};
use crate::Result;
use crate::control::Job;
use crate::data::Buffer;

/// Rows copied between two checks.
const COPIED: usize = 1 << 14;

/// A column-major matrix. Each column starts on a cache line and is padded with zeros.
#[derive(Clone, Copy)]
pub struct Table<Values = Buffer<f64>> {
    values: Values,
    rows: usize,
    cols: usize,
    stride: usize,
}

pub type View<'a> = Table<&'a [f64]>;
pub type ViewMut<'a> = Table<&'a mut [f64]>;

impl Table {
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        // With an odd number of lines, neighbouring columns do not compete for cache sets.
        let stride = (rows.div_ceil(LINE) | 1) * LINE;
        Ok(Self { values: Buffer::zeroed(stride.saturating_mul(cols))?, rows, cols, stride })
    }

    pub fn copy_of(job: &Job, source: Array) -> Result<Self> {
        let mut table = Self::zeros(source.rows(), source.cols())?;
        table.fill_from(job, source).map(|()| table)
    }
}

impl<Values: Deref<Target = [f64]>> Table<Values> {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    #[inline]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.stride..][..self.rows]
    }

    /// Column `j`, up to the end of its last line.
    #[inline]
    pub fn padded_column(&self, j: usize) -> &[f64] {
        &self.values[j * self.stride..][..self.rows.next_multiple_of(LINE)]
    }

    pub fn columns(&self, range: Range<usize>) -> View<'_> {
        let values = &self.values[range.start * self.stride..range.end * self.stride];
        Table { values, rows: self.rows, cols: range.len(), stride: self.stride }
    }

    pub fn view(&self) -> View<'_> {
        self.columns(0..self.cols)
    }

    pub fn array(&self) -> Array<'_> {
        Array::strided(&self.values, (self.cols, self.rows), self.stride).transposed()
    }

    /// The first `rows` rows, which must be whole lines or all.
    pub fn top(self, rows: usize) -> Self {
        debug_assert!(rows == self.rows || rows.is_multiple_of(LINE));
        Self { rows, ..self }
    }
}

impl<Values: DerefMut<Target = [f64]>> Table<Values> {
    #[inline]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.stride..][..self.rows]
    }

    pub fn columns_mut(&mut self, range: Range<usize>) -> ViewMut<'_> {
        self.split(range).1
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        self.columns_mut(0..self.cols)
    }

    /// The columns before `range`, and those in it.
    pub fn split(&mut self, range: Range<usize>) -> (View<'_>, ViewMut<'_>) {
        let (rows, stride) = (self.rows, self.stride);
        let (before, own) = self.values[..range.end * stride].split_at_mut(range.start * stride);
        (
            Table { values: before, rows, cols: range.start, stride },
            Table { values: own, rows, cols: range.len(), stride },
        )
    }

    /// The columns in groups of `width`, each with the number of its first.
    pub fn groups(&mut self, width: usize) -> impl Iterator<Item = (usize, ViewMut<'_>)> {
        let (rows, stride) = (self.rows, self.stride);
        self.values.chunks_mut(width * stride).enumerate().map(move |(index, values)| {
            (index * width, Table { cols: values.len() / stride, values, rows, stride })
        })
    }

    /// The rows in bands of `height`, each with the number of its first. A band has a piece of
    /// every column, and the last includes the padding.
    pub fn bands(&mut self, height: usize) -> Vec<(usize, Vec<&mut [f64]>)> {
        let padded = self.rows.next_multiple_of(LINE);
        let band = |top| (top, Vec::with_capacity(self.cols));
        let mut bands: Vec<_> = (0..padded).step_by(height).map(band).collect();
        for column in self.values.chunks_exact_mut(self.stride) {
            let pieces = column[..padded].chunks_mut(height);
            bands.iter_mut().zip(pieces).for_each(|((_, band), piece)| band.push(piece));
        }
        bands
    }

    /// Copies `source` to the top left corner.
    pub fn fill_from(&mut self, job: &Job, source: Array) -> Result<()> {
        job.each(self.columns_mut(0..source.cols()).groups(LINE), |(first, group)| {
            for rows in cut(0..source.rows(), COPIED) {
                job.check()?;
                let out = &mut group.values[rows.start..];
                source.transposed().read(
                    [first..first + group.cols, rows],
                    Origin::Zero,
                    out,
                    group.stride,
                );
            }
            Ok(())
        })
    }

    /// Copies the upper triangle of a square table to the lower.
    pub fn mirror(&mut self, job: &Job) -> Result<()> {
        for own in cut(0..self.cols, LINE) {
            job.check()?;
            let stride = self.stride;
            let (before, rest) = self.values.split_at_mut(own.start * stride);
            let above = Array::strided(rest, (own.len(), own.start), stride).transposed();
            let out = before.get_mut(own.start..).unwrap_or_default();
            above.read([0..own.start, 0..own.len()], Origin::Zero, out, stride);
            for j in own.clone() {
                (own.start..j).for_each(|i| self.column_mut(i)[j] = self.column(j)[i]);
            }
        }
        Ok(())
    }

    /// All values with their padding, and the distance between columns.
    pub fn storage(&mut self) -> (&mut [f64], usize) {
        (&mut self.values, self.stride)
    }
}
