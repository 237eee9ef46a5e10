//! Arithmetic with one training row, which reads as `(x - origin, constant)`.
//!
//! Vectors of weights are padded with zeros to a multiple of [`LANES`].

use fearless_simd::{f64x8, mask64x8, prelude::*};

use crate::data::Csr;
use crate::simd::LANES;
use crate::simd::vectors::dot;

pub trait RowArithmetic: Copy {
    fn dot(self, row: u32, weights: &[f64]) -> f64;
    /// Adds `factor` times the row to `sum`.
    fn add(self, row: u32, factor: f64, sum: &mut [f64]);
    /// The row's squared norm, without the constant.
    fn squared_norm(self, row: u32) -> f64;
    /// Calls `visit` with the column and value of each stored entry, left to right.
    fn for_each(self, row: u32, visit: impl FnMut(usize, f64));
}

#[derive(Clone, Copy)]
pub struct DenseReader<'a, S: Simd, T> {
    simd: S,
    values: &'a [T],
    cols: usize,
    /// What is added to each whole vector of a row, and to the last one.
    shift: &'a [[f64; LANES]],
    last_shift: f64x8<S>,
    /// The lanes of the last vector that hold columns.
    last_columns: mask64x8<S>,
}

impl<'a, S: Simd, T: Copy + Into<f64>> DenseReader<'a, S, T> {
    /// `shift` is `(-origin, constant)`, padded.
    #[inline(always)]
    pub fn new(simd: S, values: &'a [T], cols: usize, shift: &'a [f64]) -> Self {
        let (shift, last) = shift.split_at(cols / LANES * LANES);
        Self {
            simd,
            values,
            cols,
            shift: shift.as_chunks().0,
            last_shift: f64x8::from_slice(simd, last),
            last_columns: mask64x8::from_bitmask(simd, (1 << (cols % LANES)) - 1),
        }
    }

    #[inline(always)]
    fn widen(self, values: &[T; LANES]) -> f64x8<S> {
        f64x8::from_fn(self.simd, |lane| values[lane].into())
    }

    /// A dot product in which lane `j % LANES` adds up the terms of columns `j` in order, without
    /// fusing. A sparse row can then give the same bits. The shift must be zero.
    #[inline(always)]
    pub fn dot_by_lanes(self, row: u32, weights: &[f64]) -> f64 {
        let (simd, weights) = (self.simd, weights.as_chunks().0);
        let mut sums = f64x8::splat(simd, 0.0);
        for ((values, _), weights) in self.whole(row).zip(weights) {
            sums += self.widen(values) * f64x8::load_array_ref(simd, weights);
        }
        (sums + self.last(row) * f64x8::load_array_ref(simd, &weights[self.shift.len()]))
            .reduce_sum()
    }

    /// The vectors that hold only columns.
    #[inline(always)]
    fn whole(self, row: u32) -> impl Iterator<Item = (&'a [T; LANES], &'a [f64; LANES])> {
        let values = &self.values[row as usize * self.cols..][..self.shift.len() * LANES];
        values.as_chunks().0.iter().zip(self.shift)
    }

    /// The vector of the remaining columns and the constant.
    #[inline(always)]
    fn last(self, row: u32) -> f64x8<S> {
        // Reading on into the next row, and then masking, is faster than reading lane by lane.
        let rest = &self.values[row as usize * self.cols + self.shift.len() * LANES..];
        let values = match rest.first_chunk() {
            Some(values) => self.widen(values),
            None => f64x8::load_array(self.simd, padded(rest)),
        };
        self.last_columns.select(values, f64x8::splat(self.simd, 0.0)) + self.last_shift
    }
}

/// Up to [`LANES`] values, followed by zeros.
#[cold]
pub fn padded<T: Copy + Into<f64>>(values: &[T]) -> [f64; LANES] {
    std::array::from_fn(|lane| values.get(lane).map_or(0.0, |&value| value.into()))
}

impl<S: Simd, T: Copy + Into<f64>> RowArithmetic for DenseReader<'_, S, T> {
    #[inline(always)]
    fn dot(self, row: u32, weights: &[f64]) -> f64 {
        let (simd, weights) = (self.simd, weights.as_chunks().0);
        let last = self.last(row) * f64x8::load_array_ref(simd, &weights[self.shift.len()]);
        // Alternating between two sums hides half the latency of the additions.
        let mut sums = (f64x8::splat(simd, 0.0), last);
        for ((values, shift), weights) in self.whole(row).zip(weights) {
            let x = self.widen(values) + f64x8::load_array_ref(simd, shift);
            sums = (sums.1, x.mul_add(f64x8::load_array_ref(simd, weights), sums.0));
        }
        (sums.0 + sums.1).reduce_sum()
    }

    #[inline(always)]
    fn add(self, row: u32, factor: f64, sum: &mut [f64]) {
        let (simd, sum) = (self.simd, sum.as_chunks_mut().0);
        for ((values, shift), sum) in self.whole(row).zip(&mut *sum) {
            let x = self.widen(values) + f64x8::load_array_ref(simd, shift);
            x.mul_add(factor, f64x8::load_array_ref(simd, sum)).store_array(sum);
        }
        let sum = &mut sum[self.shift.len()];
        self.last(row).mul_add(factor, f64x8::load_array_ref(simd, sum)).store_array(sum);
    }

    #[inline(always)]
    fn squared_norm(self, row: u32) -> f64 {
        let last = self.last_columns.select(self.last(row), f64x8::splat(self.simd, 0.0));
        let mut sum = last * last;
        for (values, shift) in self.whole(row) {
            let x = self.widen(values) + f64x8::load_array_ref(self.simd, shift);
            sum = x.mul_add(x, sum);
        }
        sum.reduce_sum()
    }

    #[inline(always)]
    fn for_each(self, row: u32, mut visit: impl FnMut(usize, f64)) {
        let values = &self.values[row as usize * self.cols..][..self.cols];
        for (j, (&value, shift)) in values.iter().zip(self.shift.as_flattened()).enumerate() {
            visit(j, value.into() + shift);
        }
        for (lane, value) in self.last(row).to_array().into_iter().enumerate() {
            visit(self.shift.len() * LANES + lane, value);
        }
    }
}

/// Reads sparse rows, from which the origin has already been subtracted.
#[derive(Clone, Copy)]
pub struct SparseReader<'a> {
    starts: &'a [usize],
    columns: &'a [u32],
    values: &'a [f64],
    cols: usize,
    constant: f64,
}

impl<'a> SparseReader<'a> {
    pub fn new(x: &'a Csr, constant: f64) -> Self {
        let (starts, columns, values) = (x.starts(), x.columns(), x.values());
        Self { starts, columns, values, cols: x.cols(), constant }
    }

    /// The place and the value of the constant.
    pub fn constant(self) -> (usize, f64) {
        (self.cols, self.constant)
    }

    #[inline(always)]
    pub fn row(self, row: u32) -> (&'a [u32], &'a [f64]) {
        let span = self.starts[row as usize]..self.starts[row as usize + 1];
        (&self.columns[span.clone()], &self.values[span])
    }
}

impl RowArithmetic for SparseReader<'_> {
    #[inline(always)]
    fn dot(self, row: u32, weights: &[f64]) -> f64 {
        let (columns, values) = self.row(row);
        let ((columns, last_columns), (values, last_values)) =
            (columns.as_chunks::<2>(), values.as_chunks::<2>());
        let (mut even, mut odd) = (self.constant * weights[self.cols], 0.0);
        for (columns, values) in columns.iter().zip(values) {
            even += values[0] * weights[columns[0] as usize];
            odd += values[1] * weights[columns[1] as usize];
        }
        if let ([column], [value]) = (last_columns, last_values) {
            odd += value * weights[*column as usize];
        }
        even + odd
    }

    #[inline(always)]
    fn add(self, row: u32, factor: f64, sum: &mut [f64]) {
        self.for_each(row, |column, value| sum[column] += factor * value);
    }

    #[inline(always)]
    fn squared_norm(self, row: u32) -> f64 {
        dot(self.row(row).1, self.row(row).1)
    }

    #[inline(always)]
    fn for_each(self, row: u32, mut visit: impl FnMut(usize, f64)) {
        let (columns, values) = self.row(row);
        for (&column, &value) in columns.iter().zip(values) {
            visit(column as usize, value);
        }
        visit(self.cols, self.constant);
    }
}
