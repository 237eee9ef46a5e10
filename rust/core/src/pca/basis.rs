//! Orthonormal bases by block Gram–Schmidt.

use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use super::fingerprint::MIXER;
use super::product::cut;
use super::table::Table;
use crate::Result;
use crate::control::Job;
use crate::error::ensure;

/// Columns finished at a time, and columns a task: enough for a matrix product to run well.
const BLOCK: usize = 64;
const GROUP: usize = 32;
/// A column that keeps this share of its length is orthogonal to rounding. Others go again.
const KEPT: f64 = 0.5;
/// A column that keeps less than this share has no direction of its own. The columns before it
/// may be orthogonal to only ten digits, and then leave that much of one that lies in their span.
const VANISHED: f64 = 1e-8;
/// The same, where the columns before it are orthogonal to rounding.
const ROUNDING: f64 = 1e-14;
/// A few passes settle a block, unless the columns before it are not orthonormal.
const MOST_PASSES: usize = 2 * BLOCK;

/// Makes each column of `q` from `first` on a unit vector orthogonal to those before it, which
/// are orthonormal. Columns with no direction of their own, such as zeros, complete the basis.
pub fn orthonormalize(job: &Job, q: MatMut<f64>, first: usize) -> Result<()> {
    gram_schmidt(job, q, first, VANISHED)
}

/// [`orthonormalize`] for iterations, whose progress lies in the last digits of a column. The
/// columns before `first` must be orthogonal to rounding.
pub fn orthonormalize_finely(job: &Job, q: MatMut<f64>, first: usize) -> Result<()> {
    gram_schmidt(job, q, first, ROUNDING)
}

fn gram_schmidt(job: &Job, mut q: MatMut<f64>, first: usize, vanished: f64) -> Result<()> {
    let mut noise = Noise(1);
    for columns in cut(first..q.ncols(), BLOCK) {
        let mut block = Table::zeros(q.nrows(), columns.len())?;
        let mut block = block.view_mut();
        block.copy_from(q.rb().get(.., columns.clone()));
        let earlier = q.rb().get(.., ..columns.start);
        for j in 0..block.ncols() {
            normalize(block.rb_mut().subcols_mut(j, 1), 0.0, &mut noise);
        }
        for pass in 1.. {
            ensure!(pass <= MOST_PASSES, "the components of X could not be made orthogonal");
            job.each(groups(block.rb_mut(), GROUP), |group| remove(earlier, group))?;
            let mut least = f64::INFINITY;
            for j in 0..block.ncols() {
                let (done, rest) = block.rb_mut().split_at_col_mut(j);
                let mut column = rest.subcols_mut(0, 1);
                // Projecting on columns that are not yet orthogonal would amplify errors.
                for _ in 0..MOST_PASSES {
                    remove(done.rb(), column.rb_mut())?;
                    let kept = normalize(column.rb_mut(), vanished, &mut noise);
                    least = least.min(kept);
                    if kept > KEPT {
                        break;
                    }
                }
            }
            if least > KEPT {
                break;
            }
        }
        q.rb_mut().get_mut(.., columns).copy_from(block);
    }
    Ok(())
}

/// Cuts `matrix` into groups of `width` columns.
pub fn groups(mut matrix: MatMut<'_, f64>, width: usize) -> Vec<MatMut<'_, f64>> {
    let mut groups = Vec::new();
    while matrix.ncols() > 0 {
        let width = width.min(matrix.ncols());
        let (group, rest) = matrix.split_at_col_mut(width);
        groups.push(group);
        matrix = rest;
    }
    groups
}

/// Takes from `columns` their parts along the orthonormal `basis`.
pub fn remove(basis: MatRef<f64>, columns: MatMut<f64>) -> Result<()> {
    let mut parts = Table::zeros(basis.ncols(), columns.ncols())?;
    matmul(parts.view_mut(), Accum::Replace, basis.transpose(), columns.rb(), 1.0, Par::Seq);
    matmul(columns, Accum::Add, basis, parts.view(), -1.0, Par::Seq);
    Ok(())
}

/// Scales `column` to length one and returns the length it had. One no longer than `floor` is
/// replaced.
fn normalize(column: MatMut<f64>, floor: f64, noise: &mut Noise) -> f64 {
    let mut column = column.col_mut(0);
    let length = column.norm_l2();
    if length.is_normal() && length > floor {
        column *= length.recip();
        return length;
    }
    column.rb_mut().iter_mut().for_each(|value| *value = noise.next());
    column *= column.norm_l2().recip();
    0.0
}

/// A repeatable sequence in [−½, ½), from Knuth's linear congruential generator.
pub struct Noise(u64);

impl Noise {
    /// Seeds are spread out, since neighbouring states give related sequences. That also keeps
    /// them clear of the sequence that replaces vanished columns.
    pub fn seeded(seed: u64) -> Self {
        Self(seed.wrapping_add(1).wrapping_mul(MIXER).rotate_left(32))
    }

    pub fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.0 as f64 / u64::MAX as f64 - 0.5
    }
}
