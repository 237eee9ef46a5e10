//! From the singular vectors of the short side to the components, and to the scores of wide data.

use std::ops::Range;

use super::array::{Array, Origin};
use super::basis::extend;
use super::cut;
use super::operator::Operator;
use super::reflectors::Reflectors;
use super::source::Centered;
use super::spectrum::{SOUND, Spectrum};
use super::table::Table;
use crate::Result;
use crate::control::Job;
use crate::simd::vectorized;

/// Rows a task. Near-ties are settled task by task, so this may not depend on the threads.
const ROWS: usize = 512;

impl Spectrum {
    /// How many of the first `k` components the data reaches. The others score zero.
    pub fn scored(&self, k: usize) -> usize {
        k.min(self.values.len())
    }

    /// How many of the first `k` components have vectors on the long side that need no repair.
    pub fn sound(&self, k: usize) -> usize {
        self.values[..self.scored(k)].partition_point(|&value| value > SOUND * self.values[0])
    }

    /// Fills the row-major zeros of `coeff` with `k` components, and returns the sign that
    /// MATLAB's rule gave each singular vector. `wide` is Zᵀ, if this is its spectrum, and
    /// `roots` are those of the variable weights.
    pub fn write_coefficients(
        &self,
        job: &Job,
        wide: Option<&dyn Operator>,
        roots: Option<&[f64]>,
        k: usize,
        coeff: &mut [f64],
    ) -> Result<Vec<f64>> {
        if k == 0 {
            return Ok(Vec::new());
        }
        if let Some(a) = wide {
            // V = ZᵀU / S, whose columns lose their orthogonality as S shrinks.
            let scale = |value: &f64| if *value > 0.0 { value.sqrt().recip() } else { 0.0 };
            let scales: Vec<f64> = self.values[..self.scored(k)].iter().map(scale).collect();
            let u = self.vectors.columns(0..scales.len());
            a.apply(job, Centered { column_scale: Some(&scales), ..u.array().into() }, coeff)?;
            // Gram–Schmidt's time grows with the square of the columns that it has to invent.
            let end = if k > 2 * scales.len() { scales.len() } else { k };
            repair(job, coeff, k, self.sound(k)..end)?;
            complete(job, coeff, k, end)?;
        } else {
            copy_rows(job, self.vectors.columns(0..k).array(), coeff, k, 0)?;
        }
        orient(job, coeff, k, roots)
    }

    /// Writes US · `unit` to the row-major `score`, with the signs of the components.
    pub fn write_scores(
        &self,
        job: &Job,
        signs: &[f64],
        unit: f64,
        score: &mut [f64],
    ) -> Result<()> {
        let length = |(sign, value): (&f64, &f64)| sign * value.sqrt() * unit;
        let lengths: Vec<f64> = signs.iter().zip(&self.values).map(length).collect();
        let (u, k) = (self.vectors.columns(0..lengths.len()), signs.len());
        let scores = Centered { column_scale: Some(&lengths), ..u.array().into() };
        job.each(cut(0..u.rows(), ROWS).zip(score.chunks_mut(ROWS * k.max(1))), |(rows, out)| {
            scores.read([rows, 0..u.cols()], out, k);
            Ok(())
        })
    }
}

/// Makes the `columns` of `coeff` orthonormal to those before them.
fn repair(job: &Job, coeff: &mut [f64], k: usize, columns: Range<usize>) -> Result<()> {
    if columns.is_empty() {
        return Ok(());
    }
    let (p, first) = (coeff.len() / k, columns.start);
    let sound = Centered::from(Array::strided(coeff, (p, first), k)).transposed();
    let mut rest = Table::copy_of(job, Array::strided(&coeff[first..], (p, columns.len()), k))?;
    extend(job, rest.view_mut(), first, |mut rest| {
        let mut parts = Table::zeros(p, rest.cols())?;
        sound.apply_twice(job, rest.view(), parts.view_mut())?;
        (0..rest.cols()).try_for_each(|j| {
            rest.column_mut(j)
                .iter_mut()
                .zip(parts.column(j))
                .for_each(|(entry, part)| *entry -= part);
            job.check()
        })
    })?;
    copy_rows(job, rest.array(), coeff, k, first)
}

/// Fills the columns of `coeff` from `first` on with a basis for what the others leave.
fn complete(job: &Job, coeff: &mut [f64], k: usize, first: usize) -> Result<()> {
    if first == k {
        return Ok(());
    }
    let p = coeff.len() / k;
    let q = Reflectors::ending_in(job, Table::copy_of(job, Array::strided(coeff, (p, first), k))?)?;
    let mut rest = Table::zeros(p, k - first)?;
    for j in 0..rest.cols() {
        job.check()?;
        rest.column_mut(j)[j] = 1.0;
    }
    q.apply(job, rest.view_mut())?;
    copy_rows(job, rest.array(), coeff, k, first)
}

/// Copies `source` to the columns from `first` on of the row-major `out`.
fn copy_rows(job: &Job, source: Array, out: &mut [f64], width: usize, first: usize) -> Result<()> {
    job.each(cut(0..source.rows(), ROWS).zip(out.chunks_mut(ROWS * width)), |(rows, out)| {
        source.read([rows, 0..source.cols()], Origin::Zero, &mut out[first..], width);
        Ok(())
    })
}

/// Divides the rows of `coeff` by `roots`, then makes the largest entry of each column positive.
/// Returns the signs that this took.
fn orient(job: &Job, coeff: &mut [f64], k: usize, roots: Option<&[f64]>) -> Result<Vec<f64>> {
    /// Entries that rounding alone sets apart count as tied, and ties go to the first.
    const TIED: f64 = 1.0 + 1e-12;

    #[inline(always)]
    fn keep_largest(largest: &mut [f64], row: &[f64]) {
        for (largest, &entry) in largest.iter_mut().zip(row) {
            *largest = if entry.abs() > TIED * largest.abs() { entry } else { *largest };
        }
    }

    let candidates = job.map(coeff.chunks_mut(ROWS * k).enumerate(), |(index, part)| {
        let mut largest = vec![0.0; k];
        vectorized!(_ => for (i, row) in part.chunks_exact_mut(k).enumerate() {
            if let Some(roots) = roots {
                let root = roots[index * ROWS + i];
                row.iter_mut().for_each(|entry| *entry /= root);
            }
            keep_largest(&mut largest, row);
        });
        Ok(largest)
    })?;
    let mut largest = vec![0.0; k];
    for row in &candidates {
        keep_largest(&mut largest, row);
    }
    let signs: Vec<f64> = largest.into_iter().map(f64::signum).collect();
    job.each(coeff.chunks_mut(ROWS * k), |part| {
        vectorized!(_ => for row in part.chunks_exact_mut(k) {
            row.iter_mut().zip(&signs).for_each(|(entry, sign)| *entry *= sign);
        });
        Ok(())
    })?;
    Ok(signs)
}
