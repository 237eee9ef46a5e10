//! From the singular vectors of A to the coefficients, and to the scores of wide data.

use std::ops::Range;

use crate::Result;
use crate::control::Job;
use crate::data::{Dense, Offset};
use crate::linalg::{
    Centered, Mat, Operator, RELIABLE, Reflectors, Spectrum, cut, orthonormalize_against,
};
use crate::pca::solve::goal::Factorization;
use crate::simd::vectorized;

/// Rows per task. Near-ties for the sign are broken task by task, so this must be fixed.
const ROWS: usize = 512;

impl Factorization {
    /// How many of the components have singular values. The others score zero.
    pub fn scored(&self) -> usize {
        self.count.min(self.spectrum.values.len())
    }

    /// How many of the components are large enough for ZᵀU / S to be orthonormal.
    fn reliable(&self) -> usize {
        let values = &self.spectrum.values;
        values[..self.scored()].partition_point(|&value| value > RELIABLE * values[0])
    }

    /// Whether the coefficients of wide data need no correction, so that its scores are US.
    pub fn is_reliable(&self) -> bool {
        self.reliable() == self.scored()
    }

    /// Fills the row-major zeros of `coeff`, and returns the sign that MATLAB's rule gave each
    /// singular vector. `wide` is Zᵀ, if that was decomposed rather than Z. `roots` are the square
    /// roots of the variable weights.
    pub fn write_coefficients(
        &self,
        job: &Job,
        wide: Option<&dyn Operator>,
        roots: Option<&[f64]>,
        coeff: &mut [f64],
    ) -> Result<Vec<f64>> {
        let (Spectrum { values, vectors }, k) = (&self.spectrum, self.count);
        if k == 0 {
            return Ok(Vec::new());
        }
        if let Some(a) = wide {
            // V = ZᵀU / S, whose columns lose their orthogonality as S shrinks.
            let scale = |value: &f64| if *value > 0.0 { value.sqrt().recip() } else { 0.0 };
            let scales: Vec<f64> = values[..self.scored()].iter().map(scale).collect();
            let u = vectors.columns(0..scales.len());
            a.apply(job, Centered { column_scale: Some(&scales), ..u.dense().into() }, coeff)?;
            // Components without a singular value only complete the basis. Gram–Schmidt finds a few
            // of them faster, and Householder reflections many.
            let end = if k > 2 * scales.len() { scales.len() } else { k };
            reorthogonalize(job, coeff, k, self.reliable()..end)?;
            complete_basis(job, coeff, k, end)?;
        } else {
            copy_rows(job, vectors.columns(0..k).dense(), coeff, k, 0)?;
        }
        fix_signs(job, coeff, k, roots)
    }

    /// Writes US, the scores of wide data, to the row-major `score`.
    pub fn write_wide_scores(&self, job: &Job, signs: &[f64], score: &mut [f64]) -> Result<()> {
        let length = |(sign, value): (&f64, &f64)| sign * value.sqrt() * self.variances.units.unit;
        let lengths: Vec<f64> = signs.iter().zip(&self.spectrum.values).map(length).collect();
        let (u, k) = (self.spectrum.vectors.columns(0..lengths.len()), signs.len());
        let scores = Centered { column_scale: Some(&lengths), ..u.dense().into() };
        job.each(cut(0..u.rows(), ROWS).zip(score.chunks_mut(ROWS * k.max(1))), |(rows, out)| {
            scores.read([rows, 0..u.cols()], out, k);
            Ok(())
        })
    }
}

/// Makes the `columns` of `coeff` orthonormal to those before them.
fn reorthogonalize(job: &Job, coeff: &mut [f64], k: usize, columns: Range<usize>) -> Result<()> {
    if columns.is_empty() {
        return Ok(());
    }
    let (p, first) = (coeff.len() / k, columns.start);
    let reliable = Centered::from(Dense::strided(coeff, (p, first), k)).transposed();
    let mut rest = Mat::copy_of(job, Dense::strided(&coeff[first..], (p, columns.len()), k))?;
    orthonormalize_against(job, rest.view_mut(), first, |mut rest| {
        let mut parts = Mat::zeros(p, rest.cols())?;
        reliable.apply_normal(job, rest.view(), parts.view_mut())?;
        (0..rest.cols()).try_for_each(|j| {
            rest.column_mut(j)
                .iter_mut()
                .zip(parts.column(j))
                .for_each(|(entry, part)| *entry -= part);
            job.check()
        })
    })?;
    copy_rows(job, rest.dense(), coeff, k, first)
}

/// Fills the columns of `coeff` from `first` on with a basis orthogonal to the earlier ones.
fn complete_basis(job: &Job, coeff: &mut [f64], k: usize, first: usize) -> Result<()> {
    if first == k {
        return Ok(());
    }
    let p = coeff.len() / k;
    let q = Reflectors::ending_in(job, Mat::copy_of(job, Dense::strided(coeff, (p, first), k))?)?;
    let mut rest = Mat::zeros(p, k - first)?;
    for j in 0..rest.cols() {
        job.check()?;
        rest.column_mut(j)[j] = 1.0;
    }
    q.apply(job, rest.view_mut())?;
    copy_rows(job, rest.dense(), coeff, k, first)
}

/// Copies `source` to the columns from `first` on of the row-major `out`.
fn copy_rows(job: &Job, source: Dense, out: &mut [f64], width: usize, first: usize) -> Result<()> {
    job.each(cut(0..source.rows(), ROWS).zip(out.chunks_mut(ROWS * width)), |(rows, out)| {
        source.read([rows, 0..source.cols()], Offset::Zero, &mut out[first..], width);
        Ok(())
    })
}

/// Divides the rows of `coeff` by `roots`, then makes the largest entry of each column positive.
/// Returns the sign by which each column was multiplied.
fn fix_signs(job: &Job, coeff: &mut [f64], k: usize, roots: Option<&[f64]>) -> Result<Vec<f64>> {
    /// Entries that differ only by rounding count as tied, and the first of them wins.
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
