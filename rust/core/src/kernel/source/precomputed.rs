//! Kernel values that the user supplies, in LIBSVM's form: column 0 of a training row holds its
//! serial number, and column `s` of any row its kernel value with the row whose serial is `s`.

use super::lookup::{self, LOOKUP_COST};
use super::sums::{Functions, Sums};
use super::traits::Source;
use crate::Result;
use crate::control::Job;
use crate::data::{Matrix, numbers};
use crate::error::ensure;
use crate::kernel::encode::patch::Patches;
use crate::simd::vectorized;

pub struct Precomputed<'a> {
    x: &'a Matrix<'a>,
    /// The column that holds the values with each row.
    columns: Vec<u32>,
    bound: f64,
}

impl<'a> Precomputed<'a> {
    pub fn numbered(x: &'a Matrix, job: &Job) -> Result<Self> {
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
        Self::new(x, (0..rows).map(serial).collect::<Result<_>>()?, 1, job)
    }

    /// Just the kernel matrix, as scikit-learn has it.
    pub fn square(x: &'a Matrix, job: &Job) -> Result<Self> {
        let (rows, cols) = (x.rows(), x.cols());
        ensure!(rows == cols, "a precomputed kernel must be square, not ({rows}, {cols})");
        Self::new(x, numbers(rows), 0, job)
    }

    fn new(x: &'a Matrix, columns: Vec<u32>, first: usize, job: &Job) -> Result<Self> {
        let largest = job.map(0..x.rows(), |i| largest_value(x, i, first))?;
        Ok(Self { x, columns, bound: largest.into_iter().fold(0.0, f64::max) })
    }

    fn columns_of(&self, ids: &[u32]) -> Vec<u32> {
        ids.iter().map(|&id| self.columns[id as usize]).collect()
    }

    fn reader(&self) -> impl Fn(u32, &[u32], &mut [f64]) {
        |i, columns, out| self.x.gather(i as usize, columns, out)
    }
}

/// The largest size in row `i` from column `first` on, where all values must be finite.
pub fn largest_value(x: &Matrix, i: usize, first: usize) -> Result<f64> {
    // Sizes order as their bits do, with infinity and NaN on top.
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

impl Source for Precomputed<'_> {
    fn cost(&self) -> f64 {
        LOOKUP_COST
    }

    fn bound(&self) -> f64 {
        self.bound
    }

    fn diagonal(&self, ids: &[u32]) -> Vec<f64> {
        ids.iter().map(|&i| self.x.get(i as usize, self.columns[i as usize] as usize)).collect()
    }

    fn sweep(
        &self,
        rows: &[u32],
        columns: &[u32],
        _: &[u8],
        sink: &mut dyn FnMut(Patches),
    ) -> Result<()> {
        lookup::sweep(rows, &self.columns_of(columns), self.reader(), &mut |patch| {
            sink(Patches::Double(patch));
        });
        Ok(())
    }

    fn exact_sums(
        &self,
        rows: &[u32],
        functions: &Functions,
        columns: &[u32],
        job: &Job,
    ) -> Result<Sums> {
        lookup::sums(rows, functions, &self.columns_of(columns), self.reader(), job)
    }

    fn is_stored(&self) -> bool {
        true
    }
}
