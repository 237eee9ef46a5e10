//! The leading eigenpairs of AᵀA by block Lanczos with thick restarts, from products with A alone.
//!
//! The search goes in rounds. A round converges the values within [`RELIABLE`] of its largest, and
//! locks their vectors. Later rounds work orthogonally to those, so small values keep their digits.

use super::mat::{Mat, MatRef};
use super::operator::Operator;
use super::products::{product, subtract_product, transposed_product};
use super::random::Uniform;
use super::spectrum::{RELIABLE, Spectrum, polish};
use crate::Result;
use crate::control::Job;
use crate::error::invalid;
use crate::linalg::eigen::problem::Eigenproblem;
use crate::linalg::qr::gram_schmidt::orthonormalize;
use crate::simd::LANES;

/// The blocks that the basis holds beyond twice the wanted vectors. More blocks would save
/// products, but keeping them orthogonal would cost as much.
const BLOCKS: usize = 14;
/// The residual that rounding leaves in a Ritz vector, as a fraction of the largest value.
const ROUNDING: f64 = 64.0 * f64::EPSILON;
/// The rounding error of the product AᵀAx, as a fraction of |A| |Ax|.
const IMAGE_ROUNDING: f64 = 2e-13;
/// A convergence test on m vectors takes as long as a Lanczos step on a matrix of order m times
/// this. Tests are spaced so that they take less time than the steps between them.
const TEST_COST: usize = 128;
const MOST_RESTARTS: usize = 1000;

/// A request for the first `count` eigenpairs of AᵀA.
#[derive(Clone, Copy)]
pub struct Lanczos<'a> {
    pub a: &'a dyn Operator,
    /// Both triangles of AᵀA, if that is quicker to multiply by than A.
    pub products: Option<MatRef<'a>>,
    pub count: usize,
    /// The residual allowed beyond rounding error, as a fraction of the eigenvalue.
    pub tolerance: f64,
    /// Eigenvalues below this fraction of the largest count as zero.
    pub null: f64,
}

impl Lanczos<'_> {
    /// Vectors multiplied at a time. This many take little longer than one.
    pub const BLOCK: usize = LANES;

    /// The most vectors that the search for `count` holds. A needs twice as many columns.
    pub fn basis_size(count: usize) -> usize {
        2 * count + BLOCKS * Self::BLOCK
    }

    pub fn solve(self, job: &Job) -> Result<Spectrum> {
        let found = Search::run(job, self, Self::BLOCK)?;
        if self.may_lack_copies(&found.values) {
            Search::run(job, self, self.count)
        } else {
            Ok(found)
        }
    }

    /// A block finds only as many copies of a repeated eigenvalue as it has vectors.
    fn may_lack_copies(&self, values: &[f64]) -> bool {
        /// Values this close, as a fraction of their size, may be copies.
        const CLOSE: f64 = 1e-6;
        values.windows(Self::BLOCK).any(|run| {
            let (first, last) = (run[0], values[values.len() - 1]);
            values.len() > Self::BLOCK
                && first - run[Self::BLOCK - 1] < CLOSE * first
                && first - last > self.allowed_residual(first, values[0])
        })
    }

    /// The residual at which the Ritz `value` has converged. `top` is the round's largest value.
    fn allowed_residual(&self, value: f64, top: f64) -> f64 {
        self.tolerance * value + ROUNDING * top + IMAGE_ROUNDING * top.sqrt() * value.sqrt()
    }
}

struct Search<'a, 'job> {
    job: &'a Job<'job>,
    request: Lanczos<'a>,
    width: usize,
    /// The vectors of `values`, and then the Krylov basis for the next ones.
    basis: Mat,
    values: Vec<f64>,
}

impl<'a, 'job> Search<'a, 'job> {
    fn run(job: &'a Job<'job>, request: Lanczos<'a>, width: usize) -> Result<Spectrum> {
        let (order, count) = (request.a.cols(), request.count);
        let basis = Mat::zeros(order, order.min(2 * count + BLOCKS * width))?;
        let mut search = Self { job, request, width, basis, values: Vec::new() };
        // AᵀA holds the rounding error of the largest values, so later rounds multiply by A.
        while search.values.len() < count {
            search.round(count - search.values.len())?;
            search.request.products = None;
        }
        let vectors = Mat::copy_of(job, search.basis.columns(0..count).dense())?;
        Ok(Spectrum { values: search.values, vectors })
    }

    /// Finds up to `wanted` more eigenvalues: those that are at least [`RELIABLE`] times the first.
    ///
    /// With Q the Krylov basis, `h` is the upper triangle of QᵀAᵀAQ. The newest block starts at
    /// column `m` of Q. Its product with AᵀA is orthogonal to the columns before `coupled`.
    fn round(&mut self, wanted: usize) -> Result<()> {
        let (job, width, locked) = (self.job, self.width, self.values.len());
        let capacity = self.basis.cols() - locked;
        Uniform::seeded(locked as u64).fill(job, self.basis.columns_mut(locked..locked + width))?;
        // The second pass removes the rounding error of the first, which A could magnify.
        for _ in 0..2 {
            orthonormalize(job, self.basis.columns_mut(0..locked + width), locked)?;
        }

        let mut h = Mat::zeros(capacity, capacity)?;
        let (mut coupled, mut m, mut next_test, mut restarts) = (0, 0, wanted + width, 0);
        while restarts < MOST_RESTARTS {
            let parts = self.extend(locked + coupled, locked + m)?;
            for j in 0..width {
                h.column_mut(m + j)[coupled..m + width].copy_from_slice(parts.column(j));
            }
            let is_full = m + 3 * width > capacity;
            if is_full || m >= next_test {
                let kept = if is_full { wanted + (m - wanted) / 3 } else { wanted };
                let ritz = Ritz::of(job, &h, m, width, kept)?;
                if let Some(count) = self.converged(&ritz, wanted) {
                    self.values.extend(&ritz.values[..count]);
                    self.rotate(locked, ritz.vectors.columns(0..count))?;
                    let (a, null) = (self.request.a, self.request.null);
                    return polish(job, a, self.basis.columns_mut(0..locked + count), locked, null);
                }
                let len = if is_full { kept } else { m };
                next_test = len + (TEST_COST * len * width / self.basis.rows()).min(len / 3);
                if is_full {
                    h = self.restart(&ritz, locked, m)?;
                    (coupled, m, restarts) = (0, kept, restarts + 1);
                    continue;
                }
            }
            (coupled, m) = (m, m + width);
        }
        Err(invalid!("only {locked} of the {} singular vectors of X converged", locked + wanted))
    }

    /// Multiplies the block at `newest` by AᵀA, and adds the result to the basis. Returns its
    /// components along the columns from `coupled` on.
    fn extend(&mut self, coupled: usize, newest: usize) -> Result<Mat> {
        let (job, end) = (self.job, newest + self.width);
        let (basis, mut image) = self.basis.split(end..end + self.width);
        let block = basis.columns(newest..end);
        match self.request.products {
            Some(products) => {
                image.fill_from(job, transposed_product(job, products, block)?.dense())?;
            }
            None => self.request.a.apply_normal(job, block, image.view_mut())?,
        }
        let local = basis.columns(coupled..end);
        let parts = transposed_product(job, local, image.view())?;
        subtract_product(job, image.view_mut(), local, Mat::copy_of(job, parts.dense())?)?;
        // The large components are gone, so one pass over the whole basis removes the rounding
        // errors.
        orthonormalize(job, image, 0)?;
        orthonormalize(job, self.basis.columns_mut(0..end + self.width), end)?;
        Ok(parts)
    }

    /// How many values this round yields, or `None` if they have not converged yet.
    fn converged(&self, ritz: &Ritz, wanted: usize) -> Option<usize> {
        let top = ritz.values[0];
        if top <= self.request.null * self.values.first().unwrap_or(&top) {
            return Some(wanted);
        }
        // Far smaller values are lost in the rounding of the large ones, and wait for the next round.
        let count = ritz.values[..wanted].partition_point(|&value| value > RELIABLE * top);
        let has_converged = |j: usize| {
            let residual = ritz.couplings.column(j).iter().map(|part| part * part).sum::<f64>();
            residual.sqrt() <= self.request.allowed_residual(ritz.values[j], top)
        };
        (0..count).all(has_converged).then_some(count)
    }

    /// Replaces the first `m` columns of the Krylov basis with the Ritz vectors, moves the next
    /// block up to them, and returns the new `h`.
    fn restart(&mut self, ritz: &Ritz, locked: usize, m: usize) -> Result<Mat> {
        let (kept, capacity) = (ritz.vectors.cols(), self.basis.cols() - locked);
        self.rotate(locked, ritz.vectors.view())?;
        let (storage, stride) = self.basis.storage();
        let block = (locked + m) * stride..(locked + m + self.width) * stride;
        storage.copy_within(block, (locked + kept) * stride);
        let mut h = Mat::zeros(capacity, capacity)?;
        (0..kept).for_each(|j| h.column_mut(j)[j] = ritz.values[j]);
        Ok(h)
    }

    /// Replaces the leading columns of the Krylov basis with combinations of it.
    fn rotate(&mut self, locked: usize, weights: MatRef) -> Result<()> {
        let mut basis = self.basis.columns_mut(locked..locked + weights.rows());
        let rotated = product(self.job, basis.view(), weights)?;
        basis.fill_from(self.job, rotated.dense())
    }
}

/// The best approximations to the eigenpairs within the Krylov basis.
struct Ritz {
    values: Vec<f64>,
    /// In terms of the basis.
    vectors: Mat,
    /// The components of their products with AᵀA along the next block. These are the residuals.
    couplings: Mat,
}

impl Ritz {
    /// The first `count` Ritz pairs of the leading `m` columns. The next `width` give the
    /// residuals.
    fn of(job: &Job, h: &Mat, m: usize, width: usize, count: usize) -> Result<Self> {
        let corner = |columns| h.columns(columns).row_range(0..m);
        let problem = Eigenproblem::new(job, corner(0..m))?;
        let (mut values, vectors) = (problem.values(), problem.vectors(job, count, 0.0)?);
        values.resize(m, 0.0);
        let couplings = transposed_product(job, corner(m..m + width), vectors.view())?;
        Ok(Self { values, vectors, couplings })
    }
}
