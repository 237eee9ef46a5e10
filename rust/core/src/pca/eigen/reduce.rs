//! Householder's reduction of a symmetric matrix A to a tridiagonal T = QᵀAQ.
//!
//! Step m, from the last column down, reflects the entries above the diagonal of column m onto
//! the lowest of them. With H = I − uuᵀ, the leading m × m block becomes A − uwᵀ − wuᵀ, where
//! w = Au − ½(uᵀAu)u. The time goes into moving the block through the caches, so one sweep
//! both applies a step's update and forms the next step's Au.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, Par};
use fearless_simd::prelude::*;

use super::tridiagonal::Tridiagonal;
use crate::Result;
use crate::control::Job;
use crate::pca::basis::groups;
use crate::pca::product::cut;
use crate::pca::table::{LINE, Table};
use crate::simd::vectorized;

/// Columns swept together, so that they share the loads of the vectors.
const ABREAST: usize = 4;
/// Entries that repay handing a part of a sweep to another thread.
const LEAST_PART: usize = 16_000;
/// Entries that fill a second-level cache; only then is a part worth halving again.
const CACHED_PART: usize = 250_000;
/// In a matrix of norm one or more, a column with a smaller squared length is zero.
const NEGLIGIBLE: f64 = 1e-100;

/// Q, with the vector u of step m in column m.
pub struct Reflectors(Table);

/// Reduces the matrix of order `a.rows()`. Its upper triangle is stored, and whole squares of
/// [`LINE`] on the diagonal; `a` has columns of zeros up to a multiple of that.
pub fn reduce(job: &Job, mut a: Table) -> Result<(Tridiagonal, Reflectors)> {
    let n = a.rows();
    let (mut diagonal, mut above) = (vec![0.0; n], vec![0.0; n]);
    let mut vectors = Table::zeros(a.cols(), 3)?;
    let mut products = Table::zeros(a.cols(), parts(n))?;
    let mut columns = vectors.padded_columns();
    let [mut u, w, mut next] = [(); 3].map(|()| columns.next().unwrap_or_default());

    for m in (0..n).rev() {
        job.check()?;
        vectorized!(_ => {
            let column = a.column_mut(m);
            let (um, wm) = (u[m], w[m]);
            for (((next, a), u), w) in next.iter_mut().zip(&column[..=m]).zip(&*u).zip(&*w) {
                *next = a - u * wm - w * um;
            }
            diagonal[m] = next[m];
            next[m..].fill(0.0);
            (u[m], w[m]) = (0.0, 0.0);
            above[m] = reflect(&mut next[..m]);
            column.copy_from_slice(&next[..n]);
        });
        sweep(job, &mut a, m, [u, w, next], &mut products)?;
        vectorized!(_ => {
            let w = &mut w[..m];
            w.copy_from_slice(&products.column(0)[..m]);
            for part in 1..parts(m) {
                w.iter_mut().zip(products.column(part)).for_each(|(w, term)| *w += term);
            }
            let half = 0.5 * dot(w, &next[..m]);
            w.iter_mut().zip(&*next).for_each(|(w, u)| *w -= half * u);
        });
        (u, next) = (next, u);
    }
    Ok((Tridiagonal { diagonal, above }, Reflectors(a)))
}

/// Replaces `x` with the u that reflects it onto its last axis, and returns where it lands.
#[inline(always)]
fn reflect(x: &mut [f64]) -> f64 {
    let squared = dot(x, x);
    let Some(last) = x.last_mut().filter(|_| squared > NEGLIGIBLE) else {
        x.fill(0.0);
        return 0.0;
    };
    let length = squared.sqrt().copysign(*last);
    *last += length;
    let scale = (length * *last).sqrt().recip();
    for entry in x {
        *entry *= scale;
    }
    -length
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<{ 2 * LINE }>(), b.as_chunks::<{ 2 * LINE }>());
    let mut sums = [0.0; 2 * LINE];
    for (a, b) in a.iter().zip(b) {
        sums.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum += a * b);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

/// How many parts a sweep of order `m` has. Each has its own sums, so only `m` may decide.
fn parts(m: usize) -> usize {
    let entries = m * m / 2;
    if entries < 2 * LEAST_PART { 1 } else { 1 << (entries / CACHED_PART).clamp(2, 16).ilog2() }
}

/// Subtracts uwᵀ + wuᵀ from the leading block of order `m`, and leaves the parts of its product
/// with `next` in the columns of `products`. The three vectors are zero from `m` on.
fn sweep(
    job: &Job,
    a: &mut Table,
    m: usize,
    vectors: [&[f64]; 3],
    products: &mut Table,
) -> Result<()> {
    let (mut rest, stride) = a.storage();
    let parts = parts(m);
    let edge = |part: usize| {
        let equal_areas = m as f64 * (part as f64 / parts as f64).sqrt();
        (equal_areas as usize).next_multiple_of(ABREAST)
    };
    let tasks = products.padded_columns().take(parts).enumerate().map(|(part, product)| {
        let columns = edge(part)..edge(part + 1);
        (rest.split_off_mut(..columns.len() * stride).unwrap_or_default(), columns, product)
    });
    job.each(tasks, |(part, columns, product)| {
        product[..m].fill(0.0);
        let count = columns.len() / ABREAST;
        vectorized!(simd => for turn in 0..count {
            // Going back and forth starts each sweep on what the last one left in the cache.
            let at = ABREAST * if m.is_multiple_of(2) { turn } else { count - 1 - turn };
            let group = &mut part[at * stride..][..ABREAST * stride];
            sweep_group(simd, group, columns.start + at, vectors, product);
        });
        Ok(())
    })
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the indices number registers")]
fn sweep_group<S: Simd>(
    simd: S,
    group: &mut [f64],
    first: usize,
    [u, w, next]: [&[f64]; 3],
    product: &mut [f64],
) {
    let square = first / LINE * LINE;
    let len = square + LINE;
    let (left, right) = group.split_at_mut(group.len() / 2);
    let ((a, b), (c, d)) = (left.split_at_mut(left.len() / 2), right.split_at_mut(right.len() / 2));
    let columns = [&mut a[..len], &mut b[..len], &mut c[..len], &mut d[..len]];
    let (u, w, next, product) = (&u[..len], &w[..len], &next[..len], &mut product[..len]);

    let zero = S::f64s::splat(simd, 0.0);
    let [mut minus_u, mut minus_w, mut own, mut dots] = [[zero; ABREAST]; 4];
    for k in 0..ABREAST {
        minus_u[k] = S::f64s::splat(simd, -u[first + k]);
        minus_w[k] = S::f64s::splat(simd, -w[first + k]);
        own[k] = S::f64s::splat(simd, next[first + k]);
    }
    for step in 0..len / S::f64s::LEN {
        let at = step * S::f64s::LEN..(step + 1) * S::f64s::LEN;
        let u = S::f64s::from_slice(simd, &u[at.clone()]);
        let w = S::f64s::from_slice(simd, &w[at.clone()]);
        let next = S::f64s::from_slice(simd, &next[at.clone()]);
        let mut mirrored = S::f64s::from_slice(simd, &product[at.clone()]);
        for k in 0..ABREAST {
            let place = &mut columns[k][at.clone()];
            let entry = S::f64s::from_slice(simd, place);
            let entry = u.mul_add(minus_w[k], w.mul_add(minus_u[k], entry));
            entry.store_slice(place);
            dots[k] = entry.mul_add(next, dots[k]);
            mirrored = entry.mul_add(own[k], mirrored);
        }
        // The square on the diagonal is stored whole, so it stands for no mirror image.
        if at.start < square {
            mirrored.store_slice(&mut product[at]);
        }
    }
    for k in 0..ABREAST {
        product[first + k] += dots[k].reduce_sum();
    }
}

impl Reflectors {
    /// Multiplies `vectors` by Q.
    ///
    /// Reflections by the columns of U, in order, take UW from Z, where (I + L)W = UᵀZ and L is
    /// the part of UᵀU below the diagonal.
    pub fn apply(&self, job: &Job, vectors: MatMut<f64>) -> Result<()> {
        /// Reflections applied at once, and vectors a task: enough for products to run well.
        const BLOCK: usize = 32;
        const GROUP: usize = 48;

        let blocks = job.map(cut(0..self.0.rows(), BLOCK), |steps: Range<usize>| {
            let u = self.0.view().get(..steps.end, steps);
            let mut overlaps = Table::zeros(u.ncols(), u.ncols())?;
            matmul(overlaps.view_mut(), Accum::Replace, u.transpose(), u, 1.0, Par::Seq);
            Ok((u, overlaps))
        })?;
        job.each(groups(vectors, GROUP), |mut group| {
            let mut w = Table::zeros(BLOCK.min(group.nrows()), group.ncols())?;
            for (u, overlaps) in &blocks {
                let z = group.rb_mut().subrows_mut(0, u.nrows());
                let mut w = w.view_mut().subrows_mut(0, u.ncols());
                matmul(w.rb_mut(), Accum::Replace, u.transpose(), z.rb(), 1.0, Par::Seq);
                solve_unit_lower_triangular_in_place(overlaps.view(), w.rb_mut(), Par::Seq);
                matmul(z, Accum::Add, u, w.rb(), -1.0, Par::Seq);
            }
            Ok(())
        })
    }
}
