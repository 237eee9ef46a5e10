//! Centred sparse data, as a sparse matrix less one of rank one.

use std::borrow::Cow;
use std::ops::Range;

use faer::MatRef;

use super::product::{PANEL, Panels, cut};
use super::source::Source;
use super::subspace::Operator;
use super::survey::require_in_range;
use super::table::{LINE, Table};
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Csr, Matrix, reserve, zeros};
use crate::simd::vectorized;

/// A multiply-add with a scattered operand, in those of a dense product.
pub const SCATTERED: f64 = 10.0;

/// The matrix S − left · rightᵀ.
pub struct Shifted<'a> {
    s: Cow<'a, Csr<'a>>,
    left: Vec<f64>,
    right: Vec<f64>,
}

impl<'a> Shifted<'a> {
    /// The rows of `x` less their mean, the mean, and the sum of squares about it.
    pub fn centered(x: &'a Csr<'a>) -> Result<(Self, Vec<f64>, f64)> {
        let (n, counts) = (x.rows(), column_counts(x)?);
        let entries = || x.columns().iter().map(|&j| j as usize).zip(x.values());
        let absent = |j: usize| (n - counts[j]) as f64;
        let mut mean = zeros::<f64>(x.cols())?;
        // The second round recovers the digits that a large offset took from the first.
        for _ in 0..2 {
            let mut sums = zeros::<f64>(x.cols())?;
            entries().for_each(|(j, value)| sums[j] += value - mean[j]);
            for (j, mean) in mean.iter_mut().enumerate() {
                *mean += (sums[j] - absent(j) * *mean) / n as f64;
            }
        }
        let z = Self::about(x, &mean)?;
        let total = entries().map(|(j, value)| (value - mean[j]).powi(2)).sum::<f64>()
            + mean.iter().enumerate().map(|(j, mean)| absent(j) * mean * mean).sum::<f64>();
        require_in_range(total == 0.0 || (1e-280..1e280).contains(&total))?;
        Ok((z, mean, total))
    }

    /// The rows of `x`, which must be finite, less `origin`.
    ///
    /// An offset that dwarfs a column's spread would cancel in the products. Only a column that
    /// is mostly filled can have one, so those are filled and shifted now.
    pub fn about(x: &'a Csr<'a>, origin: &[f64]) -> Result<Self> {
        if !x.values().iter().all(|value| value.is_finite()) {
            let x = Matrix::Sparse(x.borrowed());
            (0..x.rows()).try_for_each(|i| x.require_finite_row(i))?;
        }
        let counts = column_counts(x)?;
        let crowded: Vec<usize> = (0..x.cols()).filter(|&j| 2 * counts[j] > x.rows()).collect();
        let (left, mut right) = (vec![1.0; x.rows()], origin.to_vec());
        if crowded.is_empty() {
            return Ok(Self { s: Cow::Borrowed(x), left, right });
        }

        let (mut s, mut entries) = (Csr::empty(x.cols()), Vec::new());
        for i in 0..x.rows() {
            let (columns, values) = x.row(i);
            let mut stored = columns.iter().copied().zip(values.iter().copied()).peekable();
            entries.clear();
            for &j in &crowded {
                entries.extend(std::iter::from_fn(|| stored.next_if(|entry| entry.0 < j as u32)));
                let value = stored.next_if(|entry| entry.0 == j as u32).map_or(0.0, |e| e.1);
                entries.push((j as u32, value - origin[j]));
            }
            entries.extend(stored);
            s.push_row(&entries)?;
        }
        crowded.iter().for_each(|&j| right[j] = 0.0);
        Ok(Self { s: Cow::Owned(s), left, right })
    }

    pub fn transposed(&self) -> Result<Self> {
        let (s, mut starts) = (&*self.s, Vec::new());
        reserve(&mut starts, s.cols() + 1)?;
        starts.push(0);
        column_counts(s)?.iter().for_each(|count| starts.push(starts[starts.len() - 1] + count));
        let mut next = starts.clone();
        let (mut rows, mut values) = (zeros(s.values().len())?, zeros(s.values().len())?);
        for i in 0..s.rows() {
            for (j, value) in self.stored(i) {
                (rows[next[j]], values[next[j]]) = (i as u32, value);
                next[j] += 1;
            }
        }
        let s = Cow::Owned(Csr::new(starts, rows, values, s.rows())?);
        Ok(Self { s, left: self.right.clone(), right: self.left.clone() })
    }

    /// AᵀA, in the upper triangle, for this matrix A.
    pub fn products(&self, job: &Job, transposed: &Self) -> Result<Table> {
        let (p, left, right) = (self.s.cols(), &self.left, &self.right);
        let mut products = Table::zeros(p, p)?;
        // With u = Sᵀl − ½(lᵀl)r, the product is SᵀS − urᵀ − ruᵀ.
        let half = left.iter().map(|l| l * l).sum::<f64>() / 2.0;
        let along_left = |j| transposed.stored(j).map(|(i, value)| value * left[i]).sum::<f64>();
        let u: Vec<f64> = (0..p).map(|j| along_left(j) - half * right[j]).collect();
        job.each(products.padded_columns().enumerate(), |(j, column)| {
            for (i, own) in transposed.stored(j) {
                let entries = self.stored(i).take_while(|&(k, _)| k <= j);
                entries.for_each(|(k, value)| column[k] += own * value);
            }
            (0..=j).for_each(|k| column[k] -= u[k] * right[j] + right[k] * u[j]);
            Ok(())
        })?;
        Ok(products)
    }

    /// The time of [`Shifted::products`], in multiply-adds.
    pub fn products_cost(&self) -> f64 {
        (0..self.s.rows()).map(|i| 2.0 * SCATTERED * (self.s.row(i).0.len() as f64).powi(2)).sum()
    }

    #[inline(always)]
    fn stored(&self, i: usize) -> impl Iterator<Item = (usize, f64)> {
        let (columns, values) = self.s.row(i);
        columns.iter().zip(values).map(|(&j, &value)| (j as usize, value))
    }
}

fn column_counts(x: &Csr) -> Result<Vec<usize>> {
    let mut counts = zeros(x.cols())?;
    x.columns().iter().for_each(|&j| counts[j as usize] += 1);
    Ok(counts)
}

impl Source for Shifted<'_> {
    fn rows(&self) -> usize {
        self.s.rows()
    }

    fn cols(&self) -> usize {
        self.s.cols()
    }

    fn read(&self, rows: Range<usize>, block: &mut Panels) -> Result<()> {
        block.set_rows(rows.len());
        for (at, i) in rows.enumerate() {
            for (panel, right) in block.panels_mut().zip(self.right.chunks(PANEL)) {
                panel[at].iter_mut().zip(right).for_each(|(place, r)| *place = -self.left[i] * r);
            }
            self.stored(i)
                .for_each(|(j, value)| block.panel_mut(j / PANEL)[at][j % PANEL] += value);
        }
        Ok(())
    }
}

impl Operator for Shifted<'_> {
    fn multiply(&self, job: &Job, v: MatRef<f64>, out: &mut [f64]) -> Result<()> {
        /// Columns of V taken at a time, so that more of its rows stay in the cache.
        const GROUP: usize = 2 * LINE;
        let (n, width) = (self.s.rows(), v.ncols());
        let work = SCATTERED * (GROUP * (self.s.values().len() + n)) as f64;
        let span = n.div_ceil(job.pieces(work)).max(1);
        let mut packed = Buffer::<[f64; GROUP]>::zeroed(v.nrows())?;
        for columns in cut(0..width, GROUP) {
            let mut shift = [0.0; GROUP];
            for (j, (row, right)) in packed.iter_mut().zip(&self.right).enumerate() {
                row.iter_mut().zip(columns.clone()).for_each(|(place, c)| *place = v[(j, c)]);
                shift.iter_mut().zip(&*row).for_each(|(shift, entry)| *shift -= right * entry);
            }
            let packed = &*packed;
            job.each(cut(0..n, span).zip(out.chunks_mut(span * width)), |(rows, out)| {
                vectorized!(_ => for (i, out) in rows.zip(out.chunks_exact_mut(width)) {
                    let mut sums = shift.map(|shift| self.left[i] * shift);
                    for (j, value) in self.stored(i) {
                        sums.iter_mut().zip(&packed[j]).for_each(|(sum, v)| *sum += value * v);
                    }
                    out[columns.clone()].copy_from_slice(&sums[..columns.len()]);
                });
                Ok(())
            })?;
        }
        Ok(())
    }
}
