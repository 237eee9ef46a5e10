//! The Q of a QR decomposition, by Gram–Schmidt with reorthogonalisation.
//!
//! The columns are halved recursively, so that most of the work is in matrix products.

use crate::Result;
use crate::control::Job;
use crate::error::invalid;
use crate::linalg::mat::{MatMut, MatRef};
use crate::linalg::products::{subtract_product, transposed_product};
use crate::linalg::random::Uniform;
use crate::linalg::tile::STRIP;
use crate::simd::vectorized;
use crate::simd::vectors::dot;

/// A column that keeps this fraction of its length in a pass is orthogonal to working precision.
/// Otherwise the pass is repeated, because normalising a short column magnifies its errors.
const KEPT: f64 = 0.9;
/// A column that keeps less than this on a repeated pass is linearly dependent. The threshold is
/// far above ε, because the earlier columns may be orthogonal to only ten digits.
const VANISHED: f64 = 1e-8;
/// A column needs up to three passes, and each may undo the work on the later columns.
const MOST_PASSES: usize = 64;

/// Makes each column of `q` from `first` on a unit vector orthogonal to those before it, which
/// are orthonormal. A dependent column, such as one of zeros, is replaced by a random one.
pub fn orthonormalize(job: &Job, mut q: MatMut, first: usize) -> Result<()> {
    let (earlier, fresh) = q.split(first..q.cols());
    orthonormalize_against(job, fresh, first, |fresh| remove(job, earlier, fresh))
}

/// [`orthonormalize`] for the `fresh` columns, which follow `count` others that are stored
/// elsewhere. `remove` subtracts the projection on those.
pub fn orthonormalize_against(
    job: &Job,
    mut fresh: MatMut,
    count: usize,
    remove: impl Fn(MatMut) -> Result<()>,
) -> Result<()> {
    let mut process = GramSchmidt { job, noise: Uniform::seeded(!(count as u64)) };
    for j in 0..fresh.cols() {
        job.check()?;
        process.normalize(fresh.column_mut(j), 0.0);
    }
    if count == 0 { process.within(fresh, 0.0) } else { process.against(fresh, 0.0, &remove) }
        .map(drop)
}

/// Subtracts from `columns` their projection on the orthonormal `basis`.
fn remove(job: &Job, basis: MatRef, mut columns: MatMut) -> Result<()> {
    // So few columns would leave most of a tile empty.
    if basis.cols() + columns.cols() <= STRIP {
        vectorized!(_ => for j in 0..columns.cols() {
            for i in 0..basis.cols() {
                subtract_along(basis.column(i), columns.column_mut(j));
            }
        });
        return job.check();
    }
    let parts = transposed_product(job, basis, columns.view())?;
    subtract_product(job, columns, basis, parts)
}

/// Each method returns the shortest length that a column had before it was normalised. A column no
/// longer than `floor` is replaced by a random one.
struct GramSchmidt<'a, 'job> {
    job: &'a Job<'job>,
    noise: Uniform,
}

impl GramSchmidt<'_, '_> {
    fn within(&mut self, mut q: MatMut, floor: f64) -> Result<f64> {
        match q.cols() {
            0 => Ok(1.0),
            1 => Ok(self.normalize(q.column_mut(0), floor)),
            cols => {
                let (job, kept) = (self.job, self.within(q.columns_mut(0..cols / 2), floor)?);
                let (done, rest) = q.split(cols / 2..cols);
                Ok(kept.min(self.against(rest, floor, &|rest| remove(job, done, rest))?))
            }
        }
    }

    fn against(
        &mut self,
        mut q: MatMut,
        floor: f64,
        remove: &dyn Fn(MatMut) -> Result<()>,
    ) -> Result<f64> {
        let mut least = f64::INFINITY;
        for pass in 0..MOST_PASSES {
            remove(q.view_mut())?;
            let kept = self.within(q.view_mut(), if pass == 0 { floor } else { VANISHED })?;
            least = least.min(kept);
            if kept > KEPT {
                return Ok(least);
            }
        }
        Err(invalid!("the singular vectors of X could not be made orthogonal"))
    }

    fn normalize(&mut self, column: &mut [f64], floor: f64) -> f64 {
        let square = vectorized!(_ => dot(column, column));
        if !square.is_normal() || square <= floor * floor {
            column.fill_with(|| self.noise.draw());
            self.normalize(column, 0.0);
            return 0.0;
        }
        let scale = square.sqrt().recip();
        vectorized!(_ => for value in &mut *column {
            *value *= scale;
        });
        square.sqrt()
    }
}

/// Subtracts (uᵀx)u from `x`.
#[inline(always)]
pub fn subtract_along(u: &[f64], x: &mut [f64]) {
    let part = dot(u, x);
    x.iter_mut().zip(u).for_each(|(entry, u)| *entry -= part * u);
}
