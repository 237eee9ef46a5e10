//! The singular values and right singular vectors of a matrix A, from the eigenproblem of AᵀA.
//!
//! Each eigenvalue of AᵀA is uncertain by ε times the largest, which swamps the small ones. To
//! refine those, A is projected on their vectors and that smaller problem is solved. The large
//! values are absent from it, and so is their rounding error.

use super::mat::{Mat, MatMut, MatRef};
use super::operator::Operator;
use super::products::{product, subtract_product, transposed_product};
use super::qr::gram_schmidt::orthonormalize;
use crate::Result;
use crate::control::Job;
use crate::linalg::eigen::problem::Eigenproblem;

// These three are fractions of the largest eigenvalue.

/// An eigenvalue above this has half its digits right.
pub const HALF_DIGITS: f64 = 1e-8;
/// An eigenvalue above this has ten digits right, and its vector is good enough to build on.
pub const RELIABLE: f64 = 1e-6;
/// An eigenvalue below this counts as zero, or *null*. The errors of the reliable vectors add about
/// this much to any eigenvalue: ε² / [`RELIABLE`].
pub const NULL: f64 = 1e-24;

pub struct Spectrum {
    /// The squared singular values, largest first. Those of columns of zeros may be absent.
    pub values: Vec<f64>,
    /// At least as many vectors as were asked for.
    pub vectors: Mat,
}

/// How accurate the leading values must be.
#[derive(Clone, Copy)]
pub struct Resolution {
    /// This many values must have half their digits right, unless they are null.
    pub half_digits: usize,
    /// This many singular values must be right to the rounding of the largest, as from an SVD.
    pub singular: usize,
    /// The fraction of the largest value below which a value is null. It may be below [`NULL`] only
    /// if the small values come from small columns of A, and not from cancellation.
    pub null: f64,
}

impl Resolution {
    /// Asks for no refinement.
    pub const ANY: Self = Self { half_digits: 0, singular: 0, null: NULL };

    /// Whether `values`, straight from the eigenproblem, are accurate enough.
    pub fn is_met(self, values: &[f64]) -> bool {
        self.refine_below(values, 0).is_none()
    }

    /// The value below which another refinement is needed, if any is. The `values` from `first`
    /// on come from the latest eigenproblem.
    fn refine_below(self, values: &[f64], first: usize) -> Option<f64> {
        /// The error allowed in a singular value, in units of ε times the largest. It puts the
        /// limits near 1e-3, 1e-9 and 1e-21, so A is read three more times at most.
        const SLACK: f64 = 32.0;
        let (&largest, &top) = (values.first()?, values.get(first)?);
        let falls_below = |count: usize, limit: f64| {
            values.iter().take(count).skip(first).any(|&value| value < limit)
        };
        // An error of ε·top in a value is one of ε·top/σ in its root σ.
        let limit = top * (top / largest) / (SLACK * SLACK);
        let singular = limit > f64::EPSILON.powi(2) * largest && falls_below(self.singular, limit);
        let digits = top > self.null * largest && falls_below(self.half_digits, HALF_DIGITS * top);
        let limits = [singular.then_some(limit), digits.then_some(RELIABLE * top)];
        limits.into_iter().flatten().reduce(f64::max)
    }
}

impl Spectrum {
    /// All values and `count` vectors, without refinement.
    pub fn new(job: &Job, problem: &Eigenproblem, count: usize) -> Result<Self> {
        Ok(Self { values: problem.values(), vectors: problem.vectors(job, count, 0.0)? })
    }

    /// Like [`Spectrum::new`], but refined on `a` to the given resolution. `problem` is that of
    /// AᵀA or, if an orthonormal `basis` B is given, of (AB)ᵀAB.
    pub fn refined(
        job: &Job,
        a: &dyn Operator,
        problem: Eigenproblem,
        basis: Option<MatRef>,
        count: usize,
        resolution: Resolution,
    ) -> Result<Self> {
        let mut values = problem.values();
        let mut limit = resolution.refine_below(&values, 0);
        let needed = if limit.is_some() { count.max(values.len()) } else { count };
        let mut vectors = problem.vectors(job, needed, limit.unwrap_or(0.0))?;
        drop(problem);
        if let Some(basis) = basis {
            vectors = product(job, basis, vectors.view())?;
        }
        let mut end = values.len();
        while let Some(below) = limit {
            let first = values.partition_point(|&value| value >= below);
            remove_leakage(job, a, &values[..first], vectors.columns_mut(0..end), resolution.null)?;
            let small = vectors.columns(first..end);
            let problem = Eigenproblem::new(job, a.cross_products_along(job, small)?.view())?;
            let refined = problem.values();
            for i in first..end {
                // Rounding can leave the neighbours on either side of the limit out of order.
                values[i] = refined.get(i - first).map_or(0.0, |value| value.min(values[i - 1]));
            }
            end = first + refined.len();
            limit = resolution.refine_below(&values[..end], first);
            let needed = if limit.is_some() { small.cols() } else { count.saturating_sub(first) };
            let rotation = problem.vectors(job, needed.min(small.cols()), limit.unwrap_or(0.0))?;
            let rotated = product(job, small, rotation.view())?;
            vectors.columns_mut(first..vectors.cols()).fill_from(job, rotated.dense())?;
        }
        Ok(Self { values, vectors })
    }
}

/// If `null` is below [`NULL`], takes one step of the power method on the `vectors` from `first`
/// on. That makes even their tiny entries accurate, which such small eigenvalues require.
pub fn polish(
    job: &Job,
    a: &dyn Operator,
    mut vectors: MatMut,
    first: usize,
    null: f64,
) -> Result<()> {
    if null >= NULL {
        return Ok(());
    }
    let own = vectors.columns_mut(first..vectors.cols());
    a.apply_normal(job, Mat::copy_of(job, own.dense())?.view(), own)?;
    orthonormalize(job, vectors, first)
}

/// Removes from the later `vectors`, W, their components along the first ones, V, whose eigenvalues
/// are `large`. Those components are only rounding error, but A magnifies them to [`NULL`].
///
/// AᵀA magnifies them too, which lets them be measured: they are Λ⁻¹VᵀAᵀAW. Each correction gains
/// ten digits in the vectors, and so twenty in the values.
fn remove_leakage(
    job: &Job,
    a: &dyn Operator,
    large: &[f64],
    mut vectors: MatMut,
    null: f64,
) -> Result<()> {
    let (v, mut w) = vectors.split(large.len()..vectors.cols());
    let mut leakage = NULL;
    while leakage > null {
        let mut images = Mat::zeros(w.rows(), w.cols())?;
        a.apply_normal(job, w.view(), images.view_mut())?;
        let mut parts = transposed_product(job, v, images.view())?;
        for j in 0..parts.cols() {
            parts.column_mut(j).iter_mut().zip(large).for_each(|(part, value)| *part /= value);
        }
        subtract_product(job, w.view_mut(), v, parts)?;
        leakage *= 1e-20;
    }
    Ok(())
}
