//! Centred sparse data, as a sparse matrix less one of rank one.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fearless_simd::{f64x8, prelude::*};

use super::affine::store;
use super::algebra::overlaps;
use super::array::Array;
use super::compressed::{
    CHECKED, crowded_columns, for_each_row, require_finite_row, rows_checked, shifted, stored,
    transposed,
};
use super::operator::Operator;
use super::source::{Centered, Source};
use super::standard::sample_median;
use super::table::{Table, View, ViewMut};
use super::variances::require_in_range;
use super::{LINE, Line, SAFE, cut, shares, vector};
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Csr, copied, zeros};
use crate::simd::vectors::dot;
use crate::simd::{Real, vectorized};

/// A multiply-add with a scattered operand, in those of a dense product.
pub const SCATTERED: f64 = 10.0;

/// The matrix S − left · rightᵀ.
pub struct Shifted<'a> {
    s: Cow<'a, Csr<'a>>,
    left: Vec<f64>,
    right: Vec<f64>,
    /// Kept between products, as fresh memory is slow.
    scratch: Mutex<Buffer<[Line; 1]>>,
}

/// Z = (X − mean) / unit.
pub struct SparseStandard<'a> {
    pub z: Shifted<'a>,
    pub mean: Vec<f64>,
    pub unit: f64,
    /// The sum of squares of Z.
    pub total: f64,
}

impl<'a> SparseStandard<'a> {
    pub fn of(job: &Job, x: &'a Csr<'a>) -> Result<Self> {
        let (n, p) = (x.rows(), x.cols());
        let mut mean = zeros(p)?;
        let crowded = crowded_columns(x)?;
        crowded.iter().for_each(|&j| mean[j] = sample_median(n, |i| x.get(i, j)));
        let mut s = shifted(job, x, &crowded, &mean)?;

        let mut extent = 0.0;
        for values in s.values().chunks(CHECKED) {
            job.check()?;
            // As bits, magnitudes keep their order, and NaN comes last.
            let largest =
                vectorized!(_ => values.iter().map(|v| v.abs().to_bits()).fold(0, u64::max));
            extent = f64::from_bits(largest.max(f64::to_bits(extent)));
        }
        if !extent.is_finite() {
            for_each_row(job, x, |i| require_finite_row(x, i))?;
            require_in_range(false)?;
        }
        let unit = if extent == 0.0 || SAFE.contains(&extent) { 1.0 } else { extent };
        if unit != 1.0 {
            let (starts, columns, mut values) = s.try_clone()?.into_parts();
            values.iter_mut().for_each(|value| *value /= unit);
            s = Cow::Owned(Csr::new(starts, columns, values, p)?);
        }

        let (mut right, mut total) = (zeros::<f64>(p)?, 0.0);
        for (columns, values) in s.columns().chunks(CHECKED).zip(s.values().chunks(CHECKED)) {
            job.check()?;
            columns.iter().zip(values).for_each(|(&j, value)| right[j as usize] += value);
            total += vectorized!(_ => dot(values, values));
        }
        for (right, mean) in right.iter_mut().zip(&mut mean) {
            total -= *right * *right / n as f64;
            *right /= n as f64;
            *mean += *right * unit;
        }
        Ok(Self { z: Shifted::new(s, vector(job, n, |_| 1.0)?, right), mean, unit, total })
    }
}

impl<'a> Shifted<'a> {
    fn new(s: Cow<'a, Csr<'a>>, left: Vec<f64>, right: Vec<f64>) -> Self {
        Self { s, left, right, scratch: Mutex::default() }
    }

    /// The rows of `x` less `origin`.
    pub fn about(job: &Job, x: &'a Csr<'a>, origin: &[f64]) -> Result<Self> {
        let (crowded, mut right) = (crowded_columns(x)?, copied(origin)?);
        crowded.iter().for_each(|&j| right[j] = 0.0);
        Ok(Self::new(shifted(job, x, &crowded, origin)?, vector(job, x.rows(), |_| 1.0)?, right))
    }

    pub fn transposed(&self, job: &Job) -> Result<Self> {
        Ok(Self::new(
            Cow::Owned(transposed(job, &self.s)?),
            copied(&self.right)?,
            copied(&self.left)?,
        ))
    }

    /// The time of [`Operator::products`], in multiply-adds.
    pub fn products_cost(&self) -> f64 {
        (0..self.s.rows()).map(|i| 2.0 * SCATTERED * (self.s.row(i).0.len() as f64).powi(2)).sum()
    }

    /// Writes AV to the leading columns of the row-major `out`.
    pub fn write<T: Real>(&self, job: &Job, v: Centered, out: &mut [T]) -> Result<()> {
        // Two lines at a time, so that more rows of V stay in the cache.
        cut(0..v.cols(), 2 * LINE).try_for_each(|columns| match columns.len() {
            ..=LINE => self.write_lines::<T, 1>(job, v, columns, out),
            _ => self.write_lines::<T, 2>(job, v, columns, out),
        })
    }

    fn write_lines<T: Real, const LINES: usize>(
        &self,
        job: &Job,
        v: Centered,
        columns: Range<usize>,
        out: &mut [T],
    ) -> Result<()> {
        let (n, mut packed) = (self.s.rows(), Buffer::<[Line; LINES]>::zeroed(v.rows())?);
        let shift = self.pack(job, v, columns.clone(), &mut packed)?;
        let (packed, width, span) = (&*packed, out.len() / n.max(1), rows_checked(&self.s));
        job.each(cut(0..n, span).zip(out.chunks_mut(span * width.max(1))), |(rows, out)| {
            vectorized!(simd => for (i, out) in rows.zip(out.chunks_exact_mut(width)) {
                let mut image = [[0.0; LINE]; LINES];
                let sums = self.image(simd, i, packed, &shift);
                image.iter_mut().zip(sums).for_each(|(line, sum)| sum.store_slice(line));
                store(image.as_flattened(), &mut out[columns.clone()]);
            });
            Ok(())
        })
    }

    /// Copies `columns` of V to `packed`, a row at a time, and returns −rightᵀV for them.
    fn pack<const LINES: usize>(
        &self,
        job: &Job,
        v: Centered,
        columns: Range<usize>,
        packed: &mut [[Line; LINES]],
    ) -> Result<[Line; LINES]> {
        /// Rows that repay a task, and stay in the cache meanwhile.
        const ROWS: usize = 4096;
        let shifts =
            job.map(cut(0..v.rows(), ROWS).zip(packed.chunks_mut(ROWS)), |(rows, part)| {
                v.read(
                    [rows.clone(), columns.clone()],
                    part.as_flattened_mut().as_flattened_mut(),
                    LINES * LINE,
                );
                Ok(vectorized!(_ => {
                    let mut shift = [[0.0; LINE]; LINES];
                    for (row, right) in part.iter().zip(&self.right[rows]) {
                        add_multiple(&mut shift, -right, row);
                    }
                    shift
                }))
            })?;
        let mut shift = [[0.0; LINE]; LINES];
        shifts.iter().for_each(|own| add_multiple(&mut shift, 1.0, own));
        Ok(shift)
    }

    /// Row `i` of AV.
    #[inline(always)]
    fn image<S: Simd, const LINES: usize>(
        &self,
        simd: S,
        i: usize,
        packed: &[[Line; LINES]],
        shift: &[Line; LINES],
    ) -> [f64x8<S>; LINES] {
        let mut sums = [f64x8::splat(simd, 0.0); LINES];
        for (sum, shift) in sums.iter_mut().zip(shift) {
            *sum = f64x8::from_slice(simd, shift) * self.left[i];
        }
        for (j, value) in stored(&self.s, i) {
            for (sum, line) in sums.iter_mut().zip(&packed[j]) {
                // An addition has less latency than a fused multiply-add.
                *sum += f64x8::from_slice(simd, line) * value;
            }
        }
        sums
    }
}

impl Operator for Shifted<'_> {
    fn products(&self, job: &Job) -> Result<Table> {
        let (p, left, right) = (self.s.cols(), &self.left, &self.right);
        let (mut products, st) = (Table::zeros(p, p)?, transposed(job, &self.s)?);
        // With u = Sᵀl − ½(lᵀl)r, the product is SᵀS − urᵀ − ruᵀ.
        let half = left.iter().map(|l| l * l).sum::<f64>() / 2.0;
        let u = job.map(0..p, |j| {
            Ok(stored(&st, j).map(|(i, value)| value * left[i]).sum::<f64>() - half * right[j])
        })?;
        job.each(products.groups(1), |(j, mut column)| {
            let column = column.column_mut(0);
            for (i, own) in stored(&st, j) {
                let entries = stored(&self.s, i).take_while(|&(k, _)| k <= j);
                entries.for_each(|(k, value)| column[k] += own * value);
            }
            (0..=j).for_each(|k| column[k] -= u[k] * right[j] + right[k] * u[j]);
            Ok(())
        })?;
        Ok(products)
    }

    fn products_along(&self, job: &Job, v: View) -> Result<Table> {
        let mut images = Table::zeros(v.rows(), v.cols())?;
        self.apply_twice(job, v, images.view_mut())?;
        overlaps(job, v, images.view())
    }

    /// Each row's image is added back along the row at once, so the long side is never stored.
    fn apply_twice(&self, job: &Job, v: View, mut out: ViewMut) -> Result<()> {
        /// The entries for each column that repay a share its own sums.
        const ENTRIES: usize = 32;
        let (n, p) = (self.s.rows(), self.s.cols());
        let least = (ENTRIES * p) as f64 / self.s.values().len() as f64 * n as f64;
        let shares = shares(n, (least as usize).min(n / 2));
        let mut scratch = self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        if scratch.is_empty() {
            *scratch = Buffer::zeroed((shares.len() + 1) * p)?;
        }
        let (packed, sums) = scratch.split_at_mut(p);

        for columns in cut(0..v.cols(), LINE) {
            let shift = self.pack(job, v.array().into(), columns.clone(), packed)?;
            let packed = &*packed;
            let along_left = job.map(shares.iter().zip(sums.chunks_mut(p)), |(rows, sums)| {
                sums.fill([[0.0; LINE]]);
                let mut along_left = [0.0; LINE];
                for rows in cut(rows.clone(), rows_checked(&self.s)) {
                    job.check()?;
                    vectorized!(simd => {
                        let mut total = f64x8::from_slice(simd, &along_left);
                        for i in rows {
                            let [image] = self.image(simd, i, packed, &shift);
                            total += image * self.left[i];
                            for (j, value) in stored(&self.s, i) {
                                let [sum] = &mut sums[j];
                                (f64x8::from_slice(simd, sum) + image * value).store_slice(sum);
                            }
                        }
                        total.store_slice(&mut along_left);
                    });
                }
                Ok([along_left])
            })?;

            let (first, others) = sums.split_at_mut(p);
            let mut total = [[0.0; LINE]];
            along_left.iter().for_each(|own| add_multiple(&mut total, 1.0, own));
            vectorized!(_ => {
                for own in others.chunks_exact(p) {
                    first.iter_mut().zip(own).for_each(|(sum, own)| add_multiple(sum, 1.0, own));
                }
                first.iter_mut().zip(&self.right).for_each(|(sum, right)| add_multiple(sum, -right, &total));
            });
            let images =
                Array::strided(first.as_flattened().as_flattened(), (p, columns.len()), LINE);
            out.columns_mut(columns).fill_from(job, images)?;
        }
        Ok(())
    }

    fn apply(&self, job: &Job, v: Centered, out: &mut [f64]) -> Result<()> {
        self.write(job, v, out)
    }
}

#[inline(always)]
fn add_multiple<const LINES: usize>(sums: &mut [Line; LINES], factor: f64, terms: &[Line; LINES]) {
    for (sums, terms) in sums.iter_mut().zip(terms) {
        *sums = std::array::from_fn(|lane| sums[lane] + factor * terms[lane]);
    }
}
