//! A pass over dense data that finds its NaN, and each column's weighted mean and range.

use std::ops::Range;

use super::limits::vector_from_fn;
use super::options::Missing;
use crate::Result;
use crate::control::Job;
use crate::data::{Dense, Matrix, Offset, append, copied, push, zeros};
use crate::error::{ensure, invalid};
use crate::linalg::{cut, row_ranges};
use crate::simd::{LANES, vectorized};

/// The fewest rows for which a task keeps its own column totals.
const TASK_ROWS: usize = 128;

/// Each column's weighted mean and range over its entries that are not NaN.
pub struct Survey {
    pub mean: Vec<f64>,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    /// The rows that hold NaN.
    pub incomplete: Vec<usize>,
}

impl Survey {
    pub fn of(
        job: &Job,
        x: Dense,
        missing: Missing,
        weight: impl Fn(usize) -> f64 + Sync,
    ) -> Result<Self> {
        // Each column is summed as differences from its first value, so a large offset costs no digits.
        let mut origin = vector_from_fn(job, x.cols(), |j| x.get(0, j))?;
        for (j, entry) in origin.iter_mut().enumerate().filter(|(_, entry)| entry.is_nan()) {
            job.check()?;
            *entry = (0..x.rows()).map(|i| x.get(i, j)).find(|v| !v.is_nan()).unwrap_or(0.0);
        }

        let mut parts = job.map(row_ranges(x.rows(), TASK_ROWS), |rows| {
            let mut totals =
                [zeros(x.cols())?, zeros(x.cols())?, copied(&origin)?, copied(&origin)?];
            let mut incomplete = Vec::new();
            for_each_row(job, x, rows, |i, row| {
                let [sum, mass, low, high] = &mut totals;
                if !vectorized!(_ => add_to_totals(row, weight(i), &origin, sum, mass, low, high)) {
                    Matrix::Dense(x).check_row("X", i, |value| missing.allows(value))?;
                    push(&mut incomplete, i)?;
                }
                Ok(())
            })?;
            Ok((totals, incomplete))
        })?;

        let ([mut mean, mut mass, mut low, mut high], mut incomplete) = parts.remove(0);
        for ([own_sum, own_mass, own_low, own_high], own_incomplete) in parts {
            job.check()?;
            for j in 0..x.cols() {
                (mean[j], mass[j]) = (mean[j] + own_sum[j], mass[j] + own_mass[j]);
                (low[j], high[j]) = (low[j].min(own_low[j]), high[j].max(own_high[j]));
            }
            append(&mut incomplete, &own_incomplete)?;
        }
        let has_rows = incomplete.len() < x.rows() || missing == Missing::Pairwise;
        ensure!(has_rows, "every row of X holds NaN; rows=\"pairwise\" can use such rows");
        if let Some(j) = mass.iter().position(|&mass| mass == 0.0) {
            return Err(invalid!("column {j} of X (counting from 0) holds only NaN"));
        }
        (0..x.cols()).for_each(|j| mean[j] = origin[j] + mean[j] / mass[j]);
        Ok(Self { mean, low, high, incomplete })
    }
}

fn for_each_row(
    job: &Job,
    x: Dense,
    rows: Range<usize>,
    mut visit: impl FnMut(usize, &[f64]) -> Result<()>,
) -> Result<()> {
    /// Values copied at a time: a small part of the second-level cache.
    const VALUES: usize = 1 << 14;
    let least = if x.has_contiguous_rows() { 1 } else { LANES };
    let height = (VALUES / x.cols()).next_multiple_of(least).max(least).min(rows.len());
    let mut block = zeros(height * x.cols())?;
    for rows in cut(rows, height) {
        job.check()?;
        x.read([rows.clone(), 0..x.cols()], Offset::Zero, &mut block, x.cols());
        rows.zip(block.chunks_exact(x.cols())).try_for_each(|(i, row)| visit(i, row))?;
    }
    Ok(())
}

/// Adds a row to the column totals and tells whether it is finite.
#[inline(always)]
fn add_to_totals(
    row: &[f64],
    weight: f64,
    origin: &[f64],
    sum: &mut [f64],
    mass: &mut [f64],
    low: &mut [f64],
    high: &mut [f64],
) -> bool {
    let p = row.len();
    let (origin, sum, mass) = (&origin[..p], &mut sum[..p], &mut mass[..p]);
    let (low, high) = (&mut low[..p], &mut high[..p]);
    let mut finite = true;
    for j in 0..p {
        let value = row[j];
        finite &= value.is_finite();
        let term = weight * (value - origin[j]);
        sum[j] += if value.is_nan() { 0.0 } else { term };
        mass[j] += if value.is_nan() { 0.0 } else { weight };
        low[j] = if value < low[j] { value } else { low[j] };
        high[j] = if value > high[j] { value } else { high[j] };
    }
    finite
}

/// One over each column's standard deviation, unbiased for weights that measure reliability.
/// `reach` is each column's largest distance from its mean, which keeps the squares in range.
pub fn inverse_deviations(
    job: &Job,
    x: Dense,
    mean: &[f64],
    reach: &[f64],
    weight: impl Fn(usize) -> f64 + Sync,
) -> Result<Vec<f64>> {
    /// `pairs` sums wᵢwⱼ over i < j. It equals ((Σw)² − Σw²) / 2, but does not cancel when one
    /// weight dwarfs the rest.
    #[derive(Clone, Copy, Default)]
    struct Totals {
        squares: f64,
        mass: f64,
        pairs: f64,
    }
    impl Totals {
        fn add(&mut self, other: Self) {
            self.squares += other.squares;
            self.pairs += other.pairs + self.mass * other.mass;
            self.mass += other.mass;
        }
    }

    let parts = job.map(row_ranges(x.rows(), TASK_ROWS), |rows| {
        let mut totals = vector_from_fn(job, x.cols(), |_| Totals::default())?;
        for_each_row(job, x, rows, |i, row| {
            let mass = weight(i);
            for (j, value) in row.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                let squares = mass * ((value - mean[j]) / reach[j]).powi(2);
                totals[j].add(Totals { squares, mass, pairs: 0.0 });
            }
            Ok(())
        })?;
        Ok(totals)
    })?;
    let inverses = vector_from_fn(job, x.cols(), |j| {
        let mut all = Totals::default();
        for part in &parts {
            all.add(part[j]);
        }
        (2.0 * all.pairs / all.mass / all.squares).sqrt() / reach[j]
    })?;
    for (j, inverse) in inverses.iter().enumerate() {
        ensure!(
            inverse.is_normal(),
            "variable_weights=\"variance\" needs a positive, finite variance, which column {j} \
             of X (counting from 0) lacks"
        );
    }
    Ok(inverses)
}
