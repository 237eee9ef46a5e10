//! Centring sparse data without making it dense.
//!
//! The mean is subtracted inside each product, which loses digits if a column's offset is far
//! larger than its spread. That can happen only in a column with few zeros, so those are shifted
//! first.

use std::borrow::Cow;

use super::centered_csr::CenteredCsr;
use super::csr_passes::{ENTRIES_PER_CHECK, for_each_csr_row, stored};
use super::limits::{SAFE_MAGNITUDES, require_in_range, vector_from_fn};
use super::sample::{sample, sample_median};
use crate::Result;
use crate::control::Job;
use crate::data::{Csr, Matrix, copied, push, reserve, zeros};
use crate::simd::vectorized;

/// Z = (X − mean) / unit.
pub struct SparseInput<'a> {
    pub z: CenteredCsr<'a>,
    pub mean: Vec<f64>,
    pub unit: f64,
    /// The sum of squares of each column of Z.
    pub column_squares: Vec<f64>,
}

impl<'a> SparseInput<'a> {
    pub fn new(job: &Job, x: &'a Csr<'a>) -> Result<Self> {
        let (n, p) = (x.rows(), x.cols());
        let mut mean = zeros(p)?;
        let full = full_columns(x)?;
        full.iter().for_each(|&j| mean[j] = sample_median(n, |i| x.get(i, j)));
        let mut s = shifted(job, x, &full, &mean)?;

        let mut extent = 0.0;
        for values in s.values().chunks(ENTRIES_PER_CHECK) {
            job.check()?;
            // As bits, magnitudes keep their order, and NaN comes last.
            let largest =
                vectorized!(_ => values.iter().map(|v| v.abs().to_bits()).fold(0, u64::max));
            extent = f64::from_bits(largest.max(f64::to_bits(extent)));
        }
        if !extent.is_finite() {
            for_each_csr_row(job, x, |i| Matrix::Sparse(x.borrowed()).require_finite_row(i))?;
            require_in_range(false)?;
        }
        let unit = if extent == 0.0 || SAFE_MAGNITUDES.contains(&extent) { 1.0 } else { extent };
        if unit != 1.0 {
            let (starts, columns, mut values) = s.try_clone()?.into_parts();
            values.iter_mut().for_each(|value| *value /= unit);
            s = Cow::Owned(Csr::new(starts, columns, values, p)?);
        }

        let (mut right, mut column_squares) = (zeros::<f64>(p)?, zeros::<f64>(p)?);
        for_each_csr_row(job, &s, |i| {
            for (j, value) in stored(&s, i) {
                right[j] += value;
                column_squares[j] += value * value;
            }
            Ok(())
        })?;
        for j in 0..p {
            column_squares[j] -= right[j] * right[j] / n as f64;
            right[j] /= n as f64;
            mean[j] += right[j] * unit;
        }
        let z = CenteredCsr::new(s, vector_from_fn(job, n, |_| 1.0)?, right);
        Ok(Self { z, mean, unit, column_squares })
    }
}

/// The rows of `x` less `origin`.
pub fn centered_about<'a>(job: &Job, x: &'a Csr<'a>, origin: &[f64]) -> Result<CenteredCsr<'a>> {
    let (full, mut right) = (full_columns(x)?, copied(origin)?);
    full.iter().for_each(|&j| right[j] = 0.0);
    Ok(CenteredCsr::new(
        shifted(job, x, &full, origin)?,
        vector_from_fn(job, x.rows(), |_| 1.0)?,
        right,
    ))
}

/// The columns that nearly every row of a sample fills.
fn full_columns(x: &Csr) -> Result<Vec<usize>> {
    /// One row in this many may lack the column.
    const RARE: usize = 8;
    let (mut counts, mut full) = (zeros::<u8>(x.cols())?, Vec::new());
    let least = sample(x.rows()).len() - sample(x.rows()).len() / RARE;
    for (j, _) in sample(x.rows()).flat_map(|i| stored(x, i)) {
        counts[j] += 1;
        if usize::from(counts[j]) == least {
            push(&mut full, j)?;
        }
    }
    full.sort_unstable();
    Ok(full)
}

/// `x` with `origin` subtracted from the `full` columns.
fn shifted<'a>(
    job: &Job,
    x: &'a Csr<'a>,
    full: &[usize],
    origin: &[f64],
) -> Result<Cow<'a, Csr<'a>>> {
    if full.is_empty() {
        return Ok(Cow::Borrowed(x));
    }
    let (mut s, mut entries) = (Csr::empty(x.cols()), Vec::new());
    for_each_csr_row(job, x, |i| {
        entries.clear();
        reserve(&mut entries, x.row(i).0.len() + full.len())?;
        let mut stored = stored(x, i).map(|(j, value)| (j as u32, value)).peekable();
        for &j in full {
            entries.extend(std::iter::from_fn(|| stored.next_if(|entry| entry.0 < j as u32)));
            let value = stored.next_if(|entry| entry.0 == j as u32).map_or(0.0, |entry| entry.1);
            entries.extend((value != origin[j]).then_some((j as u32, value - origin[j])));
        }
        entries.extend(stored);
        s.push_row(&entries)
    })?;
    Ok(Cow::Owned(s))
}
