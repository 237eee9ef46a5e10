//! A borrowed dense matrix in C or Fortran order, in the types that images and tables come in.

use std::array;
use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::Result;
use crate::error::ensure;
use crate::simd::vectors::{for_each_bit, gather};
use crate::simd::{LANES, vector_starts, vectorized};

#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    F64(&'a [f64]),
    F32(&'a [f32]),
    U8(&'a [u8]),
}

/// Evaluates `$body` with `$slice` bound to the values, whatever their type.
macro_rules! with_slice {
    ($values:expr, $slice:ident => $body:expr) => {
        match $values {
            $crate::data::Values::F64($slice) => $body,
            $crate::data::Values::F32($slice) => $body,
            $crate::data::Values::U8($slice) => $body,
        }
    };
}
pub(crate) use with_slice;

#[derive(Clone, Copy, Debug)]
pub struct Dense<'a> {
    values: Values<'a>,
    rows: usize,
    cols: usize,
    /// The distances to the next row and to the next column. One of them is 1.
    steps: (usize, usize),
}

/// What [`Dense::read`] subtracts from the entries.
#[derive(Clone, Copy)]
pub(crate) enum Offset<'a> {
    Zero,
    OfRows(&'a [f64]),
    OfColumns(&'a [f64]),
}

impl<'a> Dense<'a> {
    /// A matrix in C order. One in Fortran order is the transpose of one in C order.
    pub fn new(values: Values<'a>, rows: usize, cols: usize) -> Result<Self> {
        let len = with_slice!(values, all => all.len());
        ensure!(rows.checked_mul(cols) == Some(len), "{len} values are not {rows} x {cols}");
        Ok(Self { values, rows, cols, steps: (cols, 1) })
    }

    /// The leading columns of rows that start `stride` apart.
    pub(crate) fn strided(values: &'a [f64], (rows, cols): (usize, usize), stride: usize) -> Self {
        Self { values: Values::F64(values), rows, cols, steps: (stride, 1) }
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.cols, cols: self.rows, steps: (self.steps.1, self.steps.0), ..self }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The values in the order in which they lie in memory.
    pub fn values(&self) -> Values<'a> {
        self.values
    }

    #[inline]
    pub fn has_contiguous_rows(&self) -> bool {
        self.steps.1 == 1
    }

    #[inline]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        with_slice!(self.values, all => widen(all[i * self.steps.0 + j * self.steps.1]))
    }

    /// Copies row `i` into `out`, which has one place for each column.
    #[inline(always)]
    pub fn read_row(&self, i: usize, out: &mut [f64]) {
        if !self.has_contiguous_rows() {
            return self.read([i..i + 1, 0..self.cols], Offset::Zero, out, self.cols);
        }
        with_slice!(self.values, all => {
            for (place, &value) in out.iter_mut().zip(self.row(all, i)) {
                *place = widen(value);
            }
        });
    }

    /// Sets the start of `out` to the values of row `i` in the given columns.
    pub(super) fn gather(&self, i: usize, columns: &[u32], out: &mut [f64]) {
        if !self.has_contiguous_rows() {
            return out
                .iter_mut()
                .zip(columns)
                .for_each(|(out, &j)| *out = self.get(i, j as usize));
        }
        with_slice!(self.values, all => gather(self.row(all, i), columns, out));
    }

    #[inline(always)]
    pub(super) fn for_each_in_row(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        if !self.has_contiguous_rows() {
            return (0..self.cols).for_each(|j| visit(j, self.get(i, j)));
        }
        with_slice!(self.values, all => for (j, &value) in self.row(all, i).iter().enumerate() {
            visit(j, widen(value));
        });
    }

    /// The rows must be contiguous. A bit mask of the nonzeros avoids a branch for each value.
    #[inline(always)]
    pub(super) fn for_each_nonzero(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        with_slice!(self.values, all => for (block, values) in self.row(all, i).chunks(64).enumerate() {
            let mut mask = 0;
            for (k, &value) in values.iter().enumerate() {
                mask |= u64::from(widen(value) != 0.0) << k;
            }
            for_each_bit(mask, |k| visit(64 * block + k, widen(values[k])));
        });
    }

    #[inline(always)]
    fn row<T>(&self, all: &'a [T], i: usize) -> &'a [T] {
        &all[i * self.steps.0..][..self.cols]
    }

    /// Writes a block of rows and columns, less `offset`, to rows of `out` that are `stride` apart.
    pub(crate) fn read(
        &self,
        block: [Range<usize>; 2],
        offset: Offset,
        out: &mut [f64],
        stride: usize,
    ) {
        with_slice!(self.values, all => self.copy(all, block, offset, out, stride));
    }

    fn copy<T: Copy + Into<f64>>(
        &self,
        all: &[T],
        [rows, cols]: [Range<usize>; 2],
        offset: Offset,
        out: &mut [f64],
        stride: usize,
    ) {
        let ((down, across), (height, width)) = (self.steps, (rows.len(), cols.len()));
        if height == 0 || width == 0 {
            return;
        }
        let all = &all[rows.start * down + cols.start * across..];
        let (of_rows, of_columns) = match offset {
            Offset::Zero => (&[][..], None),
            Offset::OfRows(offset) => (&offset[rows], None),
            Offset::OfColumns(offset) => (&[][..], Some(&offset[cols])),
        };
        let of_row = |i: usize| of_rows.get(i).copied().unwrap_or(0.0);
        if width < LANES {
            for j in 0..width {
                for i in 0..height {
                    let offset = of_columns.map_or_else(|| of_row(i), |offset| offset[j]);
                    out[i * stride + j] = all[i * down + j * across].into() - offset;
                }
            }
            return;
        }

        // These loops are limited by memory. Fewer instructions let the processor read further
        // ahead.
        let last = width - LANES;
        vectorized!(simd => if across == 1 {
            for i in 0..height {
                let (row, out) = (&all[i * down..][..width], &mut out[i * stride..][..width]);
                if let Some(offset) = of_columns {
                    let vectors = row.as_chunks::<LANES>().0.iter().zip(offset.as_chunks::<LANES>().0);
                    for (out, (vector, offset)) in out.as_chunks_mut::<LANES>().0.iter_mut().zip(vectors) {
                        (load_wide(simd, vector) - load_wide(simd, offset)).store_slice(out);
                    }
                    (load_wide(simd, &row[last..]) - load_wide(simd, &offset[last..])).store_slice(&mut out[last..]);
                } else {
                    let offset = of_row(i);
                    for (out, vector) in out.as_chunks_mut::<LANES>().0.iter_mut().zip(row.as_chunks::<LANES>().0) {
                        (load_wide(simd, vector) - offset).store_slice(out);
                    }
                    (load_wide(simd, &row[last..]) - offset).store_slice(&mut out[last..]);
                }
            }
        } else {
            for j in vector_starts(width) {
                let columns: [_; LANES] = array::from_fn(|lane| &all[(j + lane) * across..][..height]);
                let offset = load_wide(simd, of_columns.map_or(&[0.0; LANES][..], |offset| &offset[j..]));
                for i in 0..height {
                    let vector: [T; LANES] = array::from_fn(|lane| columns[lane][i]);
                    (load_wide(simd, &vector) - offset - of_row(i)).store_slice(&mut out[i * stride + j..][..LANES]);
                }
            }
        });
    }
}

#[inline(always)]
fn widen(value: impl Into<f64>) -> f64 {
    value.into()
}

/// The first [`LANES`] of `values`, as a vector of `f64`.
#[inline(always)]
fn load_wide<S: Simd, T: Copy + Into<f64>>(simd: S, values: &[T]) -> f64x8<S> {
    let values = &values[..LANES];
    f64x8::from_slice(simd, &array::from_fn::<f64, LANES, _>(|lane| values[lane].into()))
}
