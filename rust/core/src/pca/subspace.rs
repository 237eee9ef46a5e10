//! The leading right singular vectors of a matrix A, from products with A and Aᵀ alone.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::basis::{Noise, groups, orthonormalize_finely, remove};
use super::eigen::Eigenproblem;
use super::product::cut;
use super::project::Affine;
use super::source::Source;
use super::spectrum::{NULL, SOUND};
use super::table::Table;
use crate::Result;
use crate::control::Job;
use crate::data::zeros;
use crate::error::invalid;

pub trait Operator: Source + Sized {
    /// Writes AV to the row-major `out`.
    fn multiply(&self, job: &Job, v: MatRef<f64>, out: &mut [f64]) -> Result<()> {
        let map = Affine::new(v.shape(), |i, j| v[(i, j)], |_| 0.0)?;
        map.write(job, self, out, |_, _| Ok(())).map(drop)
    }

    /// AV, row-major.
    fn times(&self, job: &Job, v: MatRef<f64>) -> Result<Vec<f64>> {
        let mut out = zeros(self.rows().saturating_mul(v.ncols()))?;
        self.multiply(job, v, &mut out).map(|()| out)
    }
}

/// The randomized range finder of Halko, Martinsson and Tropp, "Finding structure with
/// randomness" (2011).
#[derive(Clone, Copy, Debug)]
pub struct Randomized {
    pub seed: u64,
    /// Directions carried along beyond those that are wanted.
    pub oversamples: usize,
    /// Multiplications by AᵀA.
    pub iterations: usize,
}

/// A and Aᵀ.
pub struct Pair<'a, A, T>(pub &'a A, pub &'a T);

impl<A: Operator, T: Operator> Pair<'_, A, T> {
    /// An orthonormal basis that nearly holds the first `count` vectors.
    pub fn approximate(&self, job: &Job, count: usize, method: Randomized) -> Result<Table> {
        let width = self.0.cols().min(count + method.oversamples);
        let [mut basis, mut images] = self.start(job, width, width, method.seed)?;
        for _ in 0..method.iterations {
            self.apply(job, basis.view(), images.view_mut())?;
            orthonormalize_finely(job, images.view_mut(), 0)?;
            (basis, images) = (images, basis);
        }
        Ok(basis)
    }

    /// The first `count` vectors, by block Lanczos with thick restarts.
    ///
    /// A block is as wide as the vectors still wanted, so no copy of a repeated value is missed.
    /// Converged vectors leave the problem, and take their rounding error with them.
    pub fn converge(&self, job: &Job, count: usize) -> Result<Table> {
        /// A block's spare vectors, and the blocks that a restart keeps and that it adds.
        const SPARE: usize = 4;
        const KEPT: usize = 2;
        const ADDED: usize = 4;
        const MOST_RESTARTS: usize = 1000;

        let order = self.0.cols();
        let room = order.min((KEPT + ADDED) * (count + SPARE));
        let (mut locked, mut filled, mut largest) = (0, order.min(count + SPARE), 0.0);
        let [mut basis, mut images] = self.start(job, filled, room, 1)?;
        let extend = |basis: &Table, images: &mut Table, locked: usize, first, end| {
            // Narrow products keep the long side's share of the memory small.
            cut(first..end, GROUP).try_for_each(|columns| {
                let image = images.view_mut().get_mut(.., columns.clone());
                self.apply(job, basis.view().get(.., columns), image)
            })?;
            let fresh = groups(images.view_mut().get_mut(.., first..end), GROUP);
            job.each(fresh, |group| remove(basis.view().get(.., ..locked), group))
        };

        extend(&basis, &mut images, 0, 0, filled)?;
        for _ in 0..MOST_RESTARTS {
            let block = count + SPARE - locked;
            let (mut newest, end) = (locked, room.min(filled + ADDED * block));
            while filled < end {
                let width = block.min(end - filled);
                let next = images.view().subcols(newest, width);
                basis.view_mut().subcols_mut(filled, width).copy_from(next);
                orthonormalize_finely(
                    job,
                    basis.view_mut().subcols_mut(0, filled + width),
                    filled,
                )?;
                extend(&basis, &mut images, locked, filled, filled + width)?;
                (newest, filled) = (filled, filled + width);
            }

            let kept = (KEPT * block).min(filled - locked);
            let (active, active_images) =
                (basis.view().get(.., locked..filled), images.view().get(.., locked..filled));
            let ritz = ritz_vectors(job, active, active_images, kept)?;
            basis.view_mut().subcols_mut(locked, kept).copy_from(ritz.view());
            filled = locked + kept;
            extend(&basis, &mut images, locked, locked, filled)?;

            let wanted = locked..count;
            let (x, gx) = (basis.view().get(.., wanted.clone()), images.view().get(.., wanted));
            locked += converged(x, gx, &mut largest);
            if locked == count {
                let mut vectors = Table::zeros(order, count)?;
                vectors.view_mut().copy_from(basis.view().subcols(0, count));
                return Ok(vectors);
            }
        }
        Err(invalid!("only {locked} of the {count} components of the sparse X converged"))
    }

    /// A random orthonormal basis of `width` vectors and a table for their images, with `room`.
    fn start(&self, job: &Job, width: usize, room: usize, seed: u64) -> Result<[Table; 2]> {
        let (mut basis, mut noise) = (Table::zeros(self.0.cols(), room)?, Noise::seeded(seed));
        (0..width).for_each(|j| basis.column_mut(j).fill_with(|| noise.next()));
        orthonormalize_finely(job, basis.view_mut().subcols_mut(0, width), 0)?;
        Ok([basis, Table::zeros(self.0.cols(), room)?])
    }

    /// Writes AᵀAV to `out`.
    fn apply(&self, job: &Job, v: MatRef<f64>, mut out: MatMut<f64>) -> Result<()> {
        let long = self.0.times(job, v)?;
        let short =
            self.1.times(job, MatRef::from_row_major_slice(&long, self.0.rows(), v.ncols()))?;
        out.copy_from(MatRef::from_row_major_slice(&short, v.nrows(), v.ncols()));
        Ok(())
    }
}

/// Columns a task: enough for a matrix product to run well.
const GROUP: usize = 32;

/// The `count` best approximations to eigenvectors within an orthonormal `basis`.
fn ritz_vectors(job: &Job, basis: MatRef<f64>, images: MatRef<f64>, count: usize) -> Result<Table> {
    let mut projected = Table::zeros(basis.ncols(), basis.ncols())?;
    let parts = groups(projected.view_mut(), GROUP).into_iter().zip(cut(0..basis.ncols(), GROUP));
    job.each(parts, |(part, columns)| {
        let (upper, left) = (part.subrows_mut(0, columns.end), basis.subcols(0, columns.end));
        matmul(upper, Accum::Replace, left.transpose(), images.get(.., columns), 1.0, Par::Seq);
        Ok(())
    })?;
    let rotation = Eigenproblem::new(job, &projected)?.vectors(job, count)?;
    let mut vectors = Table::zeros(basis.nrows(), count)?;
    let parts = groups(vectors.view_mut(), GROUP).into_iter().zip(cut(0..count, GROUP));
    job.each(parts, |(part, columns)| {
        matmul(part, Accum::Replace, basis, rotation.view().get(.., columns), 1.0, Par::Seq);
        Ok(())
    })?;
    Ok(vectors)
}

/// How many of the Ritz `vectors`, from the first on, need no more work. `largest` follows the
/// largest value seen.
fn converged(vectors: MatRef<f64>, images: MatRef<f64>, largest: &mut f64) -> usize {
    /// The residual allowed, as a share of the value. The value's error is about its square.
    const TOLERANCE: f64 = 1e-10;
    /// The rounding error of AᵀAx, as a share of |A| |Ax|.
    const ROUNDING: f64 = 1e-13;
    let value = |j: usize| vectors.col(j).transpose() * images.col(j);
    let top: f64 = value(0);
    *largest = largest.max(top);
    if top <= NULL * *largest {
        return vectors.ncols();
    }
    let settled = |&j: &usize| {
        let value = value(j);
        let allowed = TOLERANCE * value + ROUNDING * largest.sqrt() * value.sqrt();
        // The order of far smaller values is in doubt until the large ones have left.
        value > SOUND * top && (images.col(j) - vectors.col(j) * value).norm_l2() <= allowed
    };
    (0..vectors.ncols()).take_while(settled).count()
}
