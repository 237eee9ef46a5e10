//! The caller's data, read in place in row-major or column-major order.

use std::array;
use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::LINE;
use crate::Result;
use crate::data::{Csr, Dense, Values};
use crate::simd::vectorized;

pub enum Data<'a> {
    Dense(Array<'a>),
    Sparse(Csr<'a>),
}

impl Data<'_> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(x) => x.shape,
            Self::Sparse(x) => (x.rows(), x.cols()),
        }
    }
}

/// A dense matrix whose rows or whose columns are contiguous.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    values: Values<'a>,
    shape: (usize, usize),
    /// The distances to the next row and to the next column.
    steps: (usize, usize),
}

/// What is subtracted from the entries as they are read.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Zero,
    OfRows(&'a [f64]),
    OfColumns(&'a [f64]),
}

impl<'a> Array<'a> {
    pub fn row_major(values: Values<'a>, rows: usize, cols: usize) -> Result<Self> {
        Dense::new(values, rows, cols)?;
        Ok(Self { values, shape: (rows, cols), steps: (cols, 1) })
    }

    /// The leading columns of rows that start `stride` apart.
    pub(super) fn strided(values: &'a [f64], shape: (usize, usize), stride: usize) -> Self {
        Self { values: Values::F64(values), shape, steps: (stride, 1) }
    }

    pub fn transposed(self) -> Self {
        Self { shape: (self.shape.1, self.shape.0), steps: (self.steps.1, self.steps.0), ..self }
    }

    pub(super) fn top(self, rows: usize) -> Self {
        Self { shape: (rows, self.shape.1), ..self }
    }

    pub fn rows(&self) -> usize {
        self.shape.0
    }

    pub fn cols(&self) -> usize {
        self.shape.1
    }

    pub(super) fn values(&self) -> Values<'a> {
        self.values
    }

    pub(super) fn has_contiguous_rows(&self) -> bool {
        self.steps.1 == 1
    }

    #[inline]
    pub(super) fn get(&self, i: usize, j: usize) -> f64 {
        let at = i * self.steps.0 + j * self.steps.1;
        match self.values {
            Values::F64(all) => all[at],
            Values::F32(all) => all[at].into(),
            Values::U8(all) => all[at].into(),
        }
    }

    /// Writes a block, less `origin`, to rows of `out` that start `stride` apart.
    pub(super) fn read(
        &self,
        block: [Range<usize>; 2],
        origin: Origin,
        out: &mut [f64],
        stride: usize,
    ) {
        match self.values {
            Values::F64(all) => self.copy(all, block, origin, out, stride),
            Values::F32(all) => self.copy(all, block, origin, out, stride),
            Values::U8(all) => self.copy(all, block, origin, out, stride),
        }
    }

    fn copy<T: Copy + Into<f64>>(
        &self,
        all: &[T],
        [rows, cols]: [Range<usize>; 2],
        origin: Origin,
        out: &mut [f64],
        stride: usize,
    ) {
        let ((down, across), (height, width)) = (self.steps, (rows.len(), cols.len()));
        if height == 0 || width == 0 {
            return;
        }
        let all = &all[rows.start * down + cols.start * across..];
        let (of_rows, of_columns) = match origin {
            Origin::Zero => (&[][..], None),
            Origin::OfRows(origin) => (&origin[rows], None),
            Origin::OfColumns(origin) => (&[][..], Some(&origin[cols])),
        };
        let of_row = |i: usize| of_rows.get(i).copied().unwrap_or(0.0);
        if width < LINE {
            for j in 0..width {
                for i in 0..height {
                    let origin = of_columns.map_or_else(|| of_row(i), |origin| origin[j]);
                    out[i * stride + j] = all[i * down + j * across].into() - origin;
                }
            }
            return;
        }

        // Reading waits on memory, and the leaner the loops, the further ahead they reach.
        let last = width - LINE;
        vectorized!(simd => if across == 1 {
            for i in 0..height {
                let (row, out) = (&all[i * down..][..width], &mut out[i * stride..][..width]);
                if let Some(origin) = of_columns {
                    let lines = row.as_chunks::<LINE>().0.iter().zip(origin.as_chunks::<LINE>().0);
                    for (out, (line, origin)) in out.as_chunks_mut::<LINE>().0.iter_mut().zip(lines) {
                        (widen(simd, line) - widen(simd, origin)).store_slice(out);
                    }
                    (widen(simd, &row[last..]) - widen(simd, &origin[last..])).store_slice(&mut out[last..]);
                } else {
                    let origin = of_row(i);
                    for (out, line) in out.as_chunks_mut::<LINE>().0.iter_mut().zip(row.as_chunks::<LINE>().0) {
                        (widen(simd, line) - origin).store_slice(out);
                    }
                    (widen(simd, &row[last..]) - origin).store_slice(&mut out[last..]);
                }
            }
        } else {
            for j in lines(width) {
                let columns: [_; LINE] = array::from_fn(|lane| &all[(j + lane) * across..][..height]);
                let origin = widen(simd, of_columns.map_or(&[0.0; LINE][..], |origin| &origin[j..]));
                for i in 0..height {
                    let line: [T; LINE] = array::from_fn(|lane| columns[lane][i]);
                    (widen(simd, &line) - origin - of_row(i)).store_slice(&mut out[i * stride + j..][..LINE]);
                }
            }
        });
    }
}

/// The starts of the lines that cover `len` values, which must fill one. The last line overlaps
/// the one before, which spares a loop over single values.
#[inline(always)]
pub(super) fn lines(len: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(LINE)).map(move |line| (line * LINE).min(len - LINE))
}

/// The first line of `values`.
#[inline(always)]
fn widen<S: Simd, T: Copy + Into<f64>>(simd: S, values: &[T]) -> f64x8<S> {
    let line = &values[..LINE];
    f64x8::from_slice(simd, &array::from_fn::<f64, LINE, _>(|lane| line[lane].into()))
}
