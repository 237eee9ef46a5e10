//! The leading eigenvectors of AᵀA by block Lanczos with thick restarts, from products alone.

use super::LINE;
use super::algebra::{overlaps, product, subtract_product};
use super::basis::{Noise, orthonormalize};
use super::eigen::Eigenproblem;
use super::operator::Operator;
use super::spectrum::{NULL, SOUND, Spectrum, squares};
use super::table::{Table, View};
use crate::Result;
use crate::control::Job;
use crate::error::invalid;

/// Vectors multiplied at a time. A line of them takes little longer than one.
pub const WIDTH: usize = LINE;
/// The blocks that a basis holds beyond twice the wanted vectors. More would save products, and
/// cost as much in keeping them orthogonal.
const BLOCKS: usize = 14;
/// The residual that rounding leaves in a Ritz vector, as a share of the largest value...
const ROUNDING: f64 = 64.0 * f64::EPSILON;
/// ...and in its image AᵀAx, as a share of |A| |Ax|.
const IMAGE_ROUNDING: f64 = 2e-13;
/// A look at the Ritz values of m vectors takes as long as a block of order m times this. Looks
/// are spaced so that they take less than the blocks between them.
const LOOK: usize = 128;
const MOST_RESTARTS: usize = 1000;

/// The most vectors that the search for `count` holds. The order must be at least twice that.
pub fn room(count: usize) -> usize {
    2 * count + BLOCKS * WIDTH
}

/// A request for the leading values of AᵀA.
#[derive(Clone, Copy)]
pub struct Leading<'a> {
    pub a: &'a dyn Operator,
    /// The whole of AᵀA, if that is quicker to multiply by.
    pub products: Option<View<'a>>,
    pub order: usize,
    pub count: usize,
    /// The residual allowed beyond rounding, as a share of the value.
    pub tolerance: f64,
}

impl Leading<'_> {
    /// The residual allowed for a `value`, if `top` is the largest.
    fn allowed(&self, value: f64, top: f64) -> f64 {
        self.tolerance * value + ROUNDING * top + IMAGE_ROUNDING * top.sqrt() * value.sqrt()
    }
}

impl Spectrum {
    pub fn leading(job: &Job, request: Leading) -> Result<Self> {
        let found = Search::run(job, request, WIDTH)?;
        if found.may_lack_copies(request) {
            Search::run(job, request, request.count)
        } else {
            Ok(found)
        }
    }

    /// A block finds only as many copies of a repeated value as it has vectors.
    fn may_lack_copies(&self, request: Leading) -> bool {
        /// Values this close, as a share of their size, may pass for copies.
        const CLOSE: f64 = 1e-6;
        let values = &self.values;
        values.len() > WIDTH
            && values.windows(WIDTH).any(|run| {
                let (first, last) = (run[0], values[values.len() - 1]);
                first - run[WIDTH - 1] < CLOSE * first
                    && first - last > request.allowed(first, values[0])
            })
    }
}

struct Search<'a, 'job> {
    job: &'a Job<'job>,
    request: Leading<'a>,
    width: usize,
    /// The vectors of `values`, and then the Krylov basis for the next ones.
    basis: Table,
    values: Vec<f64>,
}

impl<'a, 'job> Search<'a, 'job> {
    fn run(job: &'a Job<'job>, request: Leading<'a>, width: usize) -> Result<Spectrum> {
        let Leading { order, count, .. } = request;
        let basis = Table::zeros(order, order.min(2 * count + BLOCKS * width))?;
        let mut search = Self { job, request, width, basis, values: Vec::new() };
        // Converged vectors leave the problem, and take their rounding error with them. That
        // holds only for products with the data itself.
        while search.values.len() < count {
            search.round(count - search.values.len())?;
            search.request.products = None;
        }
        let vectors = Table::copy_of(job, search.basis.columns(0..count).array())?;
        Ok(Spectrum { values: search.values, vectors })
    }

    /// Finds those of the next `wanted` values that are [`SOUND`] beside the first of them.
    ///
    /// With Q the Krylov basis, `h` is the upper triangle of QᵀAᵀAQ. The newest block starts at
    /// column `m` of it, and only the columns from `coupled` on have a part in its image.
    fn round(&mut self, wanted: usize) -> Result<()> {
        let (job, width, locked) = (self.job, self.width, self.values.len());
        let room = self.basis.cols() - locked;
        Noise::seeded(locked as u64).fill(job, self.basis.columns_mut(locked..locked + width))?;
        orthonormalize(job, self.basis.columns_mut(0..locked + width), locked)?;

        let mut h = Table::zeros(room, room)?;
        let (mut coupled, mut m, mut next_look, mut restarts) = (0, 0, wanted + width, 0);
        while restarts < MOST_RESTARTS {
            let parts = self.extend(locked + coupled, locked + m)?;
            for j in 0..width {
                h.column_mut(m + j)[coupled..m + width].copy_from_slice(parts.column(j));
            }
            let is_full = m + 3 * width > room;
            if is_full || m >= next_look {
                let kept = if is_full { wanted + (m - wanted) / 3 } else { wanted };
                let ritz = Ritz::of(job, &h, m, width, kept)?;
                if let Some(count) = self.converged(&ritz, wanted) {
                    self.values.extend(&ritz.values[..count]);
                    return self.rotate(locked, ritz.vectors.columns(0..count));
                }
                let len = if is_full { kept } else { m };
                next_look = len + (LOOK * len * width / self.basis.rows()).min(len / 3);
                if is_full {
                    h = self.restart(&ritz, locked, m)?;
                    (coupled, m, restarts) = (0, kept, restarts + 1);
                    continue;
                }
            }
            (coupled, m) = (m, m + width);
        }
        Err(invalid!("only {locked} of the {} components of X converged", locked + wanted))
    }

    /// Adds the image of the block at `newest` to the basis. Returns its parts along the columns
    /// from `coupled` on.
    fn extend(&mut self, coupled: usize, newest: usize) -> Result<Table> {
        let (job, end) = (self.job, newest + self.width);
        let (basis, mut image) = self.basis.split(end..end + self.width);
        let block = basis.columns(newest..end);
        match self.request.products {
            Some(products) => image.fill_from(job, overlaps(job, products, block)?.array())?,
            None => self.request.a.apply_twice(job, block, image.view_mut())?,
        }
        let local = basis.columns(coupled..end);
        let parts = overlaps(job, local, image.view())?;
        subtract_product(job, image.view_mut(), local, Table::copy_of(job, parts.array())?)?;
        // With that done, one pass over the whole basis is enough for the rounding errors.
        orthonormalize(job, image, 0)?;
        orthonormalize(job, self.basis.columns_mut(0..end + self.width), end)?;
        Ok(parts)
    }

    /// How many values this round yields, if they need no more work.
    fn converged(&self, ritz: &Ritz, wanted: usize) -> Option<usize> {
        let top = ritz.values[0];
        if top <= NULL * self.values.first().unwrap_or(&top) {
            return Some(wanted);
        }
        // The order of far smaller values is in doubt until the large ones have left.
        let count = ritz.values[..wanted].partition_point(|&value| value > SOUND * top);
        let is_settled = |j: usize| {
            let residual = ritz.couplings.column(j).iter().map(|part| part * part).sum::<f64>();
            residual.sqrt() <= self.request.allowed(ritz.values[j], top)
        };
        (0..count).all(is_settled).then_some(count)
    }

    /// Replaces the first `m` columns of the Krylov basis with the Ritz vectors, moves the next
    /// block up to them, and returns the new `h`.
    fn restart(&mut self, ritz: &Ritz, locked: usize, m: usize) -> Result<Table> {
        let (kept, room) = (ritz.vectors.cols(), self.basis.cols() - locked);
        self.rotate(locked, ritz.vectors.view())?;
        let (storage, stride) = self.basis.storage();
        let block = (locked + m) * stride..(locked + m + self.width) * stride;
        storage.copy_within(block, (locked + kept) * stride);
        let mut h = Table::zeros(room, room)?;
        (0..kept).for_each(|j| h.column_mut(j)[j] = ritz.values[j]);
        Ok(h)
    }

    /// Replaces the leading columns of the Krylov basis with combinations of it.
    fn rotate(&mut self, locked: usize, weights: View) -> Result<()> {
        let mut basis = self.basis.columns_mut(locked..locked + weights.rows());
        let rotated = product(self.job, basis.view(), weights)?;
        basis.fill_from(self.job, rotated.array())
    }
}

/// The best approximations within the Krylov basis.
struct Ritz {
    values: Vec<f64>,
    /// In terms of the basis.
    vectors: Table,
    /// The parts of their images along the next block, which are their residuals.
    couplings: Table,
}

impl Ritz {
    /// The first `count` within `m` columns, after which `h` has a block of `width`.
    fn of(job: &Job, h: &Table, m: usize, width: usize, count: usize) -> Result<Self> {
        let corner = |columns| Table::copy_of(job, h.columns(columns).array().top(m));
        let problem = Eigenproblem::new(job, corner(0..m)?.view())?;
        let (mut values, vectors) = (squares(&problem), problem.vectors(job, count, 0.0)?);
        values.resize(m, 0.0);
        let couplings = overlaps(job, corner(m..m + width)?.view(), vectors.view())?;
        Ok(Self { values, vectors, couplings })
    }
}
