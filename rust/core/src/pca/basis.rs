//! Orthonormal bases by recursive Gram–Schmidt, whose work lies in matrix products.

use super::MIXER;
use super::algebra::{overlaps, subtract_product};
use super::table::{View, ViewMut};
use crate::Result;
use crate::control::Job;
use crate::error::invalid;
use crate::simd::vectorized;
use crate::simd::vectors::dot;

/// A column that keeps this share of its length is orthogonal to rounding. Others go again: below
/// 1/√2, each would magnify the errors of those before it.
const KEPT: f64 = 0.9;
/// A column that keeps less than this share on a later pass has no direction of its own. The
/// columns before it may be orthogonal to only ten digits, and then leave that much of it.
const VANISHED: f64 = 1e-8;
/// A pass or three settle a column, and each may undo the work on the later ones.
const MOST_PASSES: usize = 64;

/// Makes each column of `q` from `first` on a unit vector orthogonal to those before it, which
/// are orthonormal. Columns with no direction of their own, such as zeros, complete the basis.
pub fn orthonormalize(job: &Job, mut q: ViewMut, first: usize) -> Result<()> {
    let (earlier, fresh) = q.split(first..q.cols());
    extend(job, fresh, first, |fresh| remove(job, earlier, fresh))
}

/// [`orthonormalize`] for the `fresh` columns, after `count` others whose parts `remove` takes
/// out.
pub fn extend(
    job: &Job,
    mut fresh: ViewMut,
    count: usize,
    remove: impl Fn(ViewMut) -> Result<()>,
) -> Result<()> {
    let mut process = Process { job, noise: Noise::seeded(!(count as u64)) };
    for j in 0..fresh.cols() {
        job.check()?;
        process.normalize(fresh.column_mut(j), 0.0);
    }
    if count == 0 { process.within(fresh, 0.0) } else { process.against(fresh, 0.0, &remove) }
        .map(drop)
}

/// Takes from `columns` their parts along the orthonormal `basis`.
pub fn remove(job: &Job, basis: View, columns: ViewMut) -> Result<()> {
    let parts = overlaps(job, basis, columns.view())?;
    subtract_product(job, columns, basis, parts)
}

/// The steps return the least length that a column had before it was scaled back to one.
/// One no longer than `floor` is replaced.
struct Process<'a, 'job> {
    job: &'a Job<'job>,
    noise: Noise,
}

impl Process<'_, '_> {
    fn within(&mut self, mut q: ViewMut, floor: f64) -> Result<f64> {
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
        mut q: ViewMut,
        floor: f64,
        remove: &dyn Fn(ViewMut) -> Result<()>,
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
        Err(invalid!("the components of X could not be made orthogonal"))
    }

    fn normalize(&mut self, column: &mut [f64], floor: f64) -> f64 {
        let square = vectorized!(_ => dot(column, column));
        if !square.is_normal() || square <= floor * floor {
            column.fill_with(|| self.noise.next());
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

/// A repeatable sequence in [−½, ½), from Knuth's linear congruential generator.
pub struct Noise(u64);

impl Noise {
    /// Seeds are spread out, since neighbouring states give related sequences.
    pub fn seeded(seed: u64) -> Self {
        Self(seed.wrapping_mul(MIXER).rotate_left(32))
    }

    pub fn fill(&mut self, job: &Job, mut table: ViewMut) -> Result<()> {
        (0..table.cols()).try_for_each(|j| {
            table.column_mut(j).fill_with(|| self.next());
            job.check()
        })
    }

    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.0 as i64 as f64 / u64::MAX as f64
    }
}
