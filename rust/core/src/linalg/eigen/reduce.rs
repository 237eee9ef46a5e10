//! Householder's reduction of a symmetric matrix A to a tridiagonal T = QᵀAQ.
//!
//! Step m, from the last column down, reflects the entries above the diagonal of column m onto
//! the lowest of them. With H = I − uuᵀ, the leading m × m block becomes A − uwᵀ − wuᵀ, where
//! w = Au − ½(uᵀAu)u. The time goes into moving the block through the caches, so one sweep
//! both applies a step's update and forms the next step's Au.

use fearless_simd::prelude::*;

use super::tridiagonal::Tridiagonal;
use crate::Result;
use crate::control::Job;
use crate::linalg::mat::Mat;
use crate::linalg::qr::householder::{Reflectors, reflect};
use crate::simd::vectors::dot;
use crate::simd::{LANES, vectorized};

/// Columns swept together, so that they share the loads of the vectors.
const GROUP: usize = 4;
/// The fewest entries for which handing part of a sweep to another thread saves time.
const LEAST_PART: usize = 16_000;
/// The entries that fill a second-level cache. Only a larger part is split further.
const CACHED_PART: usize = 250_000;

/// Reduces the matrix of order `a.rows()`. `a` must hold its upper triangle and, in full, the
/// diagonal blocks of [`LANES`] rows. Columns of zeros pad it to a multiple of [`LANES`].
pub fn reduce(job: &Job, mut a: Mat) -> Result<(Tridiagonal, Reflectors)> {
    let n = a.rows();
    let (mut diagonal, mut above) = (vec![0.0; n], vec![0.0; n]);
    let mut vectors = Mat::zeros(a.cols(), 3)?;
    let mut products = Mat::zeros(a.cols(), parts(n))?;
    let (storage, stride) = vectors.storage();
    let mut columns = storage.chunks_exact_mut(stride);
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
    Ok((Tridiagonal { diagonal, above }, Reflectors { vectors: a, first: 0 }))
}

/// How many parts a sweep of order `m` has. Each part has its own sums, so the count must not
/// depend on the number of threads.
fn parts(m: usize) -> usize {
    let entries = m * m / 2;
    if entries < 2 * LEAST_PART { 1 } else { 1 << (entries / CACHED_PART).clamp(2, 16).ilog2() }
}

/// Subtracts uwᵀ + wuᵀ from the leading block of order `m`, and leaves the parts of its product
/// with `next` in the columns of `products`. The three vectors are zero from `m` on.
fn sweep(job: &Job, a: &mut Mat, m: usize, vectors: [&[f64]; 3], products: &mut Mat) -> Result<()> {
    let (mut rest, stride) = a.storage();
    let parts = parts(m);
    let edge = |part: usize| {
        let equal_areas = m as f64 * (part as f64 / parts as f64).sqrt();
        (equal_areas as usize).next_multiple_of(GROUP)
    };
    let (products, height) = products.storage();
    let tasks = products.chunks_exact_mut(height).take(parts).enumerate().map(|(part, product)| {
        let columns = edge(part)..edge(part + 1);
        (rest.split_off_mut(..columns.len() * stride).unwrap_or_default(), columns, product)
    });
    job.each(tasks, |(part, columns, product)| {
        product[..m].fill(0.0);
        let count = columns.len() / GROUP;
        vectorized!(simd => for turn in 0..count {
            // Going back and forth starts each sweep on what the last one left in the cache.
            let at = GROUP * if m.is_multiple_of(2) { turn } else { count - 1 - turn };
            let group = &mut part[at * stride..][..GROUP * stride];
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
    let square = first / LANES * LANES;
    let len = square + LANES;
    let (left, right) = group.split_at_mut(group.len() / 2);
    let ((a, b), (c, d)) = (left.split_at_mut(left.len() / 2), right.split_at_mut(right.len() / 2));
    let columns = [&mut a[..len], &mut b[..len], &mut c[..len], &mut d[..len]];
    let (u, w, next, product) = (&u[..len], &w[..len], &next[..len], &mut product[..len]);

    let zero = S::f64s::splat(simd, 0.0);
    let [mut minus_u, mut minus_w, mut own, mut dots] = [[zero; GROUP]; 4];
    for k in 0..GROUP {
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
        for k in 0..GROUP {
            let place = &mut columns[k][at.clone()];
            let entry = S::f64s::from_slice(simd, place);
            let entry = u.mul_add(minus_w[k], w.mul_add(minus_u[k], entry));
            entry.store_slice(place);
            dots[k] = entry.mul_add(next, dots[k]);
            mirrored = entry.mul_add(own[k], mirrored);
        }
        // The diagonal block is stored in full, so its entries have no mirror image to add.
        if at.start < square {
            mirrored.store_slice(&mut product[at]);
        }
    }
    for k in 0..GROUP {
        product[first + k] += dots[k].reduce_sum();
    }
}
