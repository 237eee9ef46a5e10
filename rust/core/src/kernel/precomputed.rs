//! Kernel values that the user supplies, in LIBSVM's form: column 0 of a training row holds its
//! serial number, and column `s` of any row its kernel value with the row whose serial is `s`.

use super::lookup::{self, LOOKUP_COST};
use super::patch::{Functions, Patches, Sums};
use super::source::Source;
use crate::Result;
use crate::control::Job;
use crate::data::Matrix;
use crate::error::ensure;

pub struct Precomputed<'a> {
    x: &'a Matrix<'a>,
    serials: Vec<u32>,
    bound: f64,
}

impl<'a> Precomputed<'a> {
    pub fn new(x: &'a Matrix, job: &Job) -> Result<Self> {
        let (rows, cols) = (x.rows(), x.cols());
        let expected = format!(
            "a precomputed kernel for {rows} rows has shape ({rows}, {}): \
             the serial numbers 1 to {rows}, then the kernel matrix",
            rows + 1
        );
        ensure!(cols > rows, "X has shape ({rows}, {cols}), but {expected}");
        let checked = job.map(0..rows, |i| {
            let serial = x.get(i, 0);
            ensure!(
                serial.fract() == 0.0 && (1.0..cols as f64).contains(&serial),
                "row {i} of X starts with {serial}, but {expected}"
            );
            Ok((serial as u32, largest_value(x, i)?))
        })?;
        let bound = checked.iter().map(|row| row.1).fold(0.0, f64::max);
        Ok(Self { x, serials: checked.iter().map(|row| row.0).collect(), bound })
    }

    fn row(&self, i: u32) -> impl Fn(u32) -> f64 {
        move |j| self.x.get(i as usize, self.serials[j as usize] as usize)
    }
}

/// The size of the largest kernel value in row `i`, all of which must be finite.
pub fn largest_value(x: &Matrix, i: usize) -> Result<f64> {
    // Sizes order as their bits do, with infinity and NaN on top.
    let mut bits = 0;
    x.for_each_nonzero(i, |column, value| {
        bits = bits.max(if column == 0 { 0 } else { value.abs().to_bits() });
    });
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
        ids.iter().map(|&i| self.row(i)(i)).collect()
    }

    fn sweep(
        &self,
        rows: &[u32],
        columns: &[u32],
        _: &[u8],
        sink: &mut dyn FnMut(Patches),
    ) -> Result<()> {
        lookup::sweep(rows, columns, |i| self.row(i), &mut |patch| sink(Patches::Double(patch)));
        Ok(())
    }

    fn exact_sums(
        &self,
        rows: &[u32],
        functions: &Functions,
        columns: &[u32],
        job: &Job,
    ) -> Result<Sums> {
        lookup::sums(rows, functions, columns, |i| self.row(i), job)
    }

    fn is_stored(&self) -> bool {
        true
    }
}
