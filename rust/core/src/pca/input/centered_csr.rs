//! Products with centred sparse data, held as a sparse matrix minus a rank-one matrix.
//!
//! The dense factor is packed a row at a time, so each stored entry multiplies one whole vector.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fearless_simd::{f64x8, prelude::*};

use super::csr_passes::{rows_per_check, stored, transpose};
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Csr, Dense, copied};
use crate::linalg::{Centered, Mat, MatMut, MatRef, Operator, cut, row_ranges, transposed_product};
use crate::simd::vectors::store_rounded;
use crate::simd::{LANES, Lanes, Real, vectorized};

/// The time of a multiply-add in a sparse product, relative to one in a dense product.
pub const SPARSE_COST: f64 = 10.0;

/// The matrix S − left · rightᵀ.
pub struct CenteredCsr<'a> {
    s: Cow<'a, Csr<'a>>,
    left: Vec<f64>,
    right: Vec<f64>,
    /// Kept between products, since fresh pages are slow to touch.
    scratch: Mutex<Buffer<[Lanes; 1]>>,
}

impl<'a> CenteredCsr<'a> {
    pub fn new(s: Cow<'a, Csr<'a>>, left: Vec<f64>, right: Vec<f64>) -> Self {
        Self { s, left, right, scratch: Mutex::default() }
    }

    pub fn transposed(&self, job: &Job) -> Result<Self> {
        Ok(Self::new(
            Cow::Owned(transpose(job, &self.s)?),
            copied(&self.right)?,
            copied(&self.left)?,
        ))
    }

    /// The time of [`Operator::cross_products`], in multiply-adds.
    pub fn cross_products_cost(&self) -> f64 {
        (0..self.s.rows()).map(|i| 2.0 * SPARSE_COST * (self.s.row(i).0.len() as f64).powi(2)).sum()
    }

    /// Writes AV to the leading columns of the row-major `out`.
    pub fn write<T: Real>(&self, job: &Job, v: Centered, out: &mut [T]) -> Result<()> {
        // Two vectors of columns at a time, so that more rows of V stay in the cache.
        cut(0..v.cols(), 2 * LANES).try_for_each(|columns| match columns.len() {
            ..=LANES => self.write_columns::<T, 1>(job, v, columns, out),
            _ => self.write_columns::<T, 2>(job, v, columns, out),
        })
    }

    fn write_columns<T: Real, const VECTORS: usize>(
        &self,
        job: &Job,
        v: Centered,
        columns: Range<usize>,
        out: &mut [T],
    ) -> Result<()> {
        let (n, mut packed) = (self.s.rows(), Buffer::<[Lanes; VECTORS]>::zeroed(v.rows())?);
        let shift = self.pack(job, v, columns.clone(), &mut packed)?;
        let (packed, width, span) = (&*packed, out.len() / n.max(1), rows_per_check(&self.s));
        job.each(cut(0..n, span).zip(out.chunks_mut(span * width.max(1))), |(rows, out)| {
            vectorized!(simd => for (i, out) in rows.zip(out.chunks_exact_mut(width)) {
                let mut image = [[0.0; LANES]; VECTORS];
                let sums = self.image(simd, i, packed, &shift);
                image.iter_mut().zip(sums).for_each(|(line, sum)| sum.store_slice(line));
                store_rounded(image.as_flattened(), &mut out[columns.clone()]);
            });
            Ok(())
        })
    }

    /// Copies `columns` of V to `packed`, a row at a time, and returns −rightᵀV for them.
    fn pack<const VECTORS: usize>(
        &self,
        job: &Job,
        v: Centered,
        columns: Range<usize>,
        packed: &mut [[Lanes; VECTORS]],
    ) -> Result<[Lanes; VECTORS]> {
        /// Rows that one task packs. They stay in the cache meanwhile.
        const ROWS: usize = 4096;
        let shifts =
            job.map(cut(0..v.rows(), ROWS).zip(packed.chunks_mut(ROWS)), |(rows, part)| {
                v.read(
                    [rows.clone(), columns.clone()],
                    part.as_flattened_mut().as_flattened_mut(),
                    VECTORS * LANES,
                );
                Ok(vectorized!(_ => {
                    let mut shift = [[0.0; LANES]; VECTORS];
                    for (row, right) in part.iter().zip(&self.right[rows]) {
                        add_multiple(&mut shift, -right, row);
                    }
                    shift
                }))
            })?;
        let mut shift = [[0.0; LANES]; VECTORS];
        shifts.iter().for_each(|own| add_multiple(&mut shift, 1.0, own));
        Ok(shift)
    }

    /// Row `i` of AV.
    #[inline(always)]
    fn image<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        i: usize,
        packed: &[[Lanes; VECTORS]],
        shift: &[Lanes; VECTORS],
    ) -> [f64x8<S>; VECTORS] {
        let mut sums = [f64x8::splat(simd, 0.0); VECTORS];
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

impl Operator for CenteredCsr<'_> {
    fn cols(&self) -> usize {
        self.s.cols()
    }

    fn cross_products(&self, job: &Job) -> Result<Mat> {
        let (p, left, right) = (self.s.cols(), &self.left, &self.right);
        let (mut products, st) = (Mat::zeros(p, p)?, transpose(job, &self.s)?);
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

    fn cross_products_along(&self, job: &Job, v: MatRef) -> Result<Mat> {
        let mut images = Mat::zeros(v.rows(), v.cols())?;
        self.apply_normal(job, v, images.view_mut())?;
        transposed_product(job, v, images.view())
    }

    /// Each row of AV is multiplied by its row of A at once, so AV is never stored.
    fn apply_normal(&self, job: &Job, v: MatRef, mut out: MatMut) -> Result<()> {
        /// Each range of rows has its own sums, so it should hold this many entries per column.
        const ENTRIES: usize = 32;
        let (n, p) = (self.s.rows(), self.s.cols());
        let least = (ENTRIES * p) as f64 / self.s.values().len() as f64 * n as f64;
        let ranges = row_ranges(n, (least as usize).min(n / 2));
        let mut scratch = self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        if scratch.is_empty() {
            *scratch = Buffer::zeroed((ranges.len() + 1) * p)?;
        }
        let (packed, sums) = scratch.split_at_mut(p);

        for columns in cut(0..v.cols(), LANES) {
            let shift = self.pack(job, v.dense().into(), columns.clone(), packed)?;
            let packed = &*packed;
            let along_left = job.map(ranges.iter().zip(sums.chunks_mut(p)), |(rows, sums)| {
                sums.fill([[0.0; LANES]]);
                let mut along_left = [0.0; LANES];
                for rows in cut(rows.clone(), rows_per_check(&self.s)) {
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
            let mut total = [[0.0; LANES]];
            along_left.iter().for_each(|own| add_multiple(&mut total, 1.0, own));
            vectorized!(_ => {
                for own in others.chunks_exact(p) {
                    first.iter_mut().zip(own).for_each(|(sum, own)| add_multiple(sum, 1.0, own));
                }
                first.iter_mut().zip(&self.right).for_each(|(sum, right)| add_multiple(sum, -right, &total));
            });
            let images =
                Dense::strided(first.as_flattened().as_flattened(), (p, columns.len()), LANES);
            out.columns_mut(columns).fill_from(job, images)?;
        }
        Ok(())
    }

    fn apply(&self, job: &Job, v: Centered, out: &mut [f64]) -> Result<()> {
        self.write(job, v, out)
    }
}

#[inline(always)]
fn add_multiple<const VECTORS: usize>(
    sums: &mut [Lanes; VECTORS],
    factor: f64,
    terms: &[Lanes; VECTORS],
) {
    for (sums, terms) in sums.iter_mut().zip(terms) {
        *sums = std::array::from_fn(|lane| sums[lane] + factor * terms[lane]);
    }
}
