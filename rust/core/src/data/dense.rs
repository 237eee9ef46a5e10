//! Row-major matrices, read in place in the types that images and tables come in.

use crate::Result;
use crate::error::ensure;
use crate::simd::vectors::gather;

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
            Values::F64($slice) => $body,
            Values::F32($slice) => $body,
            Values::U8($slice) => $body,
        }
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Dense<'a> {
    values: Values<'a>,
    rows: usize,
    cols: usize,
}

impl<'a> Dense<'a> {
    pub fn new(values: Values<'a>, rows: usize, cols: usize) -> Result<Self> {
        let len = with_slice!(values, all => all.len());
        ensure!(rows.checked_mul(cols) == Some(len), "{len} values are not {rows} x {cols}");
        Ok(Self { values, rows, cols })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    pub fn values(&self) -> Values<'a> {
        self.values
    }

    #[inline]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        with_slice!(self.values, all => widen(all[i * self.cols + j]))
    }

    /// Copies row `i` into `out`, which has one place for each column.
    #[inline(always)]
    pub fn read_row(&self, i: usize, out: &mut [f64]) {
        with_slice!(self.values, all => {
            for (place, &value) in out.iter_mut().zip(&all[i * self.cols..][..self.cols]) {
                *place = widen(value);
            }
        });
    }

    /// Sets the start of `out` to the values of row `i` in the given columns.
    pub(super) fn gather(&self, i: usize, columns: &[u32], out: &mut [f64]) {
        with_slice!(self.values, all => gather(&all[i * self.cols..][..self.cols], columns, out));
    }

    #[inline(always)]
    pub(super) fn for_each_in_row(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        with_slice!(self.values, all => {
            for (column, &value) in all[i * self.cols..][..self.cols].iter().enumerate() {
                visit(column, widen(value));
            }
        });
    }
}

#[inline(always)]
fn widen(value: impl Into<f64>) -> f64 {
    value.into()
}
