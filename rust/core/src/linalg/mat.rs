//! A stored column-major matrix, and views of it.

use std::ops::{Deref, DerefMut, Range};

use super::split::cut;
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Dense, Offset};
use crate::simd::LANES;

/// Rows copied between two checks for an interrupt.
const CHECK_INTERVAL: usize = 1 << 14;

/// A column-major matrix. Each column starts on a cache line and is padded with zeros.
#[derive(Clone, Copy)]
pub struct Mat<Storage = Buffer<f64>> {
    values: Storage,
    rows: usize,
    cols: usize,
    stride: usize,
}

pub type MatRef<'a> = Mat<&'a [f64]>;
pub type MatMut<'a> = Mat<&'a mut [f64]>;

impl Mat {
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        // With an odd number of cache lines each, neighbouring columns do not compete for cache sets.
        let stride = (rows.div_ceil(LANES) | 1) * LANES;
        Ok(Self { values: Buffer::zeroed(stride.saturating_mul(cols))?, rows, cols, stride })
    }

    pub fn copy_of(job: &Job, source: Dense) -> Result<Self> {
        let mut copy = Self::zeros(source.rows(), source.cols())?;
        copy.fill_from(job, source).map(|()| copy)
    }
}

impl<Storage: Deref<Target = [f64]>> Mat<Storage> {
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

    pub fn diagonal(&self) -> Vec<f64> {
        (0..self.cols).map(|j| self.column(j)[j]).collect()
    }

    /// The values from entry (`i`, `j`) on, and the distance between columns.
    #[inline]
    pub fn storage_from(&self, i: usize, j: usize) -> (&[f64], usize) {
        (&self.values[j * self.stride + i..], self.stride)
    }

    pub fn columns(&self, range: Range<usize>) -> MatRef<'_> {
        let values = &self.values[range.start * self.stride..];
        Mat { values, rows: self.rows, cols: range.len(), stride: self.stride }
    }

    pub fn view(&self) -> MatRef<'_> {
        self.columns(0..self.cols)
    }

    pub fn dense(&self) -> Dense<'_> {
        Dense::strided(&self.values, (self.cols, self.rows), self.stride).transposed()
    }
}

impl MatRef<'_> {
    /// Some of the rows. As the left factor of a product, the view must start at row 0, and end at
    /// the last row or at a multiple of [`LANES`].
    pub fn row_range(self, rows: Range<usize>) -> Self {
        Self { values: self.values.get(rows.start..).unwrap_or_default(), rows: rows.len(), ..self }
    }
}

impl<Storage: DerefMut<Target = [f64]>> Mat<Storage> {
    #[inline]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.stride..][..self.rows]
    }

    pub fn columns_mut(&mut self, range: Range<usize>) -> MatMut<'_> {
        self.split(range).1
    }

    pub fn view_mut(&mut self) -> MatMut<'_> {
        self.columns_mut(0..self.cols)
    }

    /// The first `rows` rows, which must be all of them or a multiple of [`LANES`].
    pub fn top(self, rows: usize) -> Self {
        debug_assert!(rows == self.rows || rows.is_multiple_of(LANES));
        Self { rows, ..self }
    }

    /// The columns before `range`, and those in it.
    pub fn split(&mut self, range: Range<usize>) -> (MatRef<'_>, MatMut<'_>) {
        let (rows, stride) = (self.rows, self.stride);
        let (before, own) = self.values[..range.end * stride].split_at_mut(range.start * stride);
        (
            Mat { values: before, rows, cols: range.start, stride },
            Mat { values: own, rows, cols: range.len(), stride },
        )
    }

    /// The columns in groups of `width`, each with the number of its first.
    pub fn groups(&mut self, width: usize) -> impl Iterator<Item = (usize, MatMut<'_>)> {
        let (rows, stride) = (self.rows, self.stride);
        self.values.chunks_mut(width * stride).enumerate().map(move |(index, values)| {
            (index * width, Mat { cols: values.len() / stride, values, rows, stride })
        })
    }

    /// Cuts the matrix, with its padding, into blocks. Each is the position of its top left corner
    /// and a piece of each of its columns.
    pub fn blocks(&mut self, height: usize, width: usize) -> Vec<([usize; 2], Vec<&mut [f64]>)> {
        let (padded, mut blocks) = (self.rows.next_multiple_of(LANES), Vec::new());
        for (group, columns) in self.values.chunks_mut(width * self.stride).enumerate() {
            let start = blocks.len();
            let block = |top| ([top, group * width], Vec::with_capacity(width));
            blocks.extend((0..padded).step_by(height).map(block));
            for column in columns.chunks_exact_mut(self.stride) {
                let pieces = blocks[start..].iter_mut().zip(column[..padded].chunks_mut(height));
                pieces.for_each(|((_, block), piece)| block.push(piece));
            }
        }
        blocks
    }

    /// Copies `source` to the top left corner.
    pub fn fill_from(&mut self, job: &Job, source: Dense) -> Result<()> {
        let pieces = job.pieces((LANES * source.rows() * source.cols()) as f64);
        let width = source.cols().div_ceil(pieces).clamp(1, CHECK_INTERVAL).next_multiple_of(LANES);
        job.each(self.columns_mut(0..source.cols()).groups(width), |(first, group)| {
            for rows in cut(0..source.rows(), CHECK_INTERVAL) {
                job.check()?;
                for own in cut(0..group.cols, 4 * LANES) {
                    let out = &mut group.values[own.start * group.stride + rows.start..];
                    let block = [first + own.start..first + own.end, rows.clone()];
                    source.transposed().read(block, Offset::Zero, out, group.stride);
                }
            }
            Ok(())
        })
    }

    /// Copies the upper triangle of a square matrix to the lower.
    pub fn mirror(&mut self, job: &Job) -> Result<()> {
        for own in cut(0..self.cols, LANES) {
            job.check()?;
            let stride = self.stride;
            let (before, rest) = self.values.split_at_mut(own.start * stride);
            let above = Dense::strided(rest, (own.len(), own.start), stride).transposed();
            let out = before.get_mut(own.start..).unwrap_or_default();
            above.read([0..own.start, 0..own.len()], Offset::Zero, out, stride);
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
