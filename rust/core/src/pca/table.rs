//! An owned matrix whose allocation can fail without aborting.

use faer::{MatMut, MatRef};

use crate::Result;
use crate::data::Buffer;

/// The values in a cache line, which is also the widest vector.
pub const LINE: usize = 8;

/// A column-major matrix. Each column starts on a cache line and is padded with zeros.
pub struct Table {
    values: Buffer<f64>,
    rows: usize,
    cols: usize,
    stride: usize,
}

impl Table {
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        // With an odd number of lines, neighbouring columns do not compete for cache sets.
        let stride = (rows.div_ceil(LINE) | 1) * LINE;
        Ok(Self { values: Buffer::zeroed(stride.saturating_mul(cols))?, rows, cols, stride })
    }

    pub fn view(&self) -> MatRef<'_, f64> {
        let Self { values, rows, cols, stride } = self;
        MatRef::from_column_major_slice_with_stride(values, *rows, *cols, *stride)
    }

    pub fn view_mut(&mut self) -> MatMut<'_, f64> {
        let Self { values, rows, cols, stride } = self;
        MatMut::from_column_major_slice_with_stride_mut(values, *rows, *cols, *stride)
    }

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

    #[inline]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.stride..][..self.rows]
    }

    /// The columns, each with its padding.
    pub fn padded_columns(&mut self) -> impl Iterator<Item = &mut [f64]> {
        self.values.chunks_exact_mut(self.stride)
    }

    /// All values with their padding, and the distance between columns.
    pub fn storage(&mut self) -> (&mut [f64], usize) {
        (&mut self.values, self.stride)
    }
}
