//! A kernel matrix that the user supplies.
//!
//! In LIBSVM's form, column 0 of a training row holds its serial number. Column `s` of any row
//! holds its kernel value with the training row whose serial number is `s`.

use super::lookup::{LOOKUP_COST, Lookup};
use super::training::KernelSource;
use super::traits::Hints;
use crate::Result;
use crate::control::Job;
use crate::data::{Matrix, numbers};
use crate::error::ensure;
use crate::simd::vectorized;

/// The source for a training matrix in LIBSVM's form.
pub fn numbered<'a>(x: &'a Matrix, job: &Job) -> Result<KernelSource<'a>> {
    let (rows, cols) = (x.rows(), x.cols());
    let expected = format!(
        "a precomputed kernel for {rows} rows has shape ({rows}, {}): \
         the serial numbers 1 to {rows}, then the kernel matrix",
        rows + 1
    );
    ensure!(cols > rows, "X has shape ({rows}, {cols}), but {expected}");
    let serial = |i| {
        let serial = x.get(i, 0);
        ensure!(
            serial.fract() == 0.0 && (1.0..cols as f64).contains(&serial),
            "row {i} of X starts with {serial}, but {expected}"
        );
        Ok(serial as u32)
    };
    source(x, (0..rows).map(serial).collect::<Result<_>>()?, 1, job)
}

/// The source for a square matrix without serial numbers, as scikit-learn has it.
pub fn square<'a>(x: &'a Matrix, job: &Job) -> Result<KernelSource<'a>> {
    let (rows, cols) = (x.rows(), x.cols());
    ensure!(rows == cols, "a precomputed kernel must be square, not ({rows}, {cols})");
    source(x, numbers(rows), 0, job)
}

/// The values between the support vectors with these `serials` and the given new `rows` of `x`.
pub fn new_rows<'a>(serials: &'a [f64], x: &'a Matrix, rows: &[u32]) -> Result<Lookup<'a>> {
    rows.iter().try_for_each(|&i| largest_value(x, i as usize, 1).map(drop))?;
    Ok(Lookup::new(rows.to_vec(), move |vector, rows, out| {
        let column = serials[vector as usize] as usize;
        out.iter_mut().zip(rows).for_each(|(out, &i)| *out = x.get(i as usize, column));
    }))
}

/// Column `columns[i]` of `x` holds the kernel values with row `i`. Columns before `first` hold no
/// kernel values.
fn source<'a>(
    x: &'a Matrix,
    columns: Vec<u32>,
    first: usize,
    job: &Job,
) -> Result<KernelSource<'a>> {
    let bound =
        job.map(0..x.rows(), |i| largest_value(x, i, first))?.into_iter().fold(0.0, f64::max);
    let diagonal = columns.iter().enumerate().map(|(i, &j)| x.get(i, j as usize)).collect();
    let values = Lookup::new(columns, |i, columns, out| x.gather(i as usize, columns, out));
    let hints = Hints { cost: LOOKUP_COST, is_stored: true, ..Hints::default() };
    Ok(KernelSource::supplied(values, diagonal, bound, hints))
}

/// The largest absolute value in row `i` from column `first` on. Fails if one is not finite.
fn largest_value(x: &Matrix, i: usize, first: usize) -> Result<f64> {
    // Absolute values sort as their bits do, with infinity and NaN on top.
    let mut bits = 0;
    vectorized!(_ => x.for_each_in_row(i, |column, value| {
        bits = bits.max(if column < first { 0 } else { value.abs().to_bits() });
    }));
    let largest = f64::from_bits(bits);
    if !largest.is_finite() {
        x.require_finite_row(i)?;
    }
    Ok(largest)
}
