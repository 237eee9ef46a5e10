//! The two products of stored matrices: AᵀB and AW.
//!
//! Most have only a few columns, and a general product spends its time packing them: on
//! `ndarray`'s, whole decompositions take a tenth to a third longer. `faer`'s aborts if its buffer,
//! twice the last-level cache, does not fit. Each entry is summed by one task in a fixed order.

#![allow(clippy::needless_range_loop, reason = "the indices number registers")]

use std::array;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::table::{Table, View, ViewMut};
use super::{LINE, cut};
use crate::Result;
use crate::control::Job;
use crate::simd::vectorized;

/// A patch of this many vectors by as many columns fills half the registers of AVX-512. Other
/// instruction sets have half as many, and take half the columns.
const PATCH: usize = 4;
/// Rows taken at a time: a patch's columns of this height stay in the first-level cache.
const HEIGHT: usize = 1024;
/// Columns of A taken at a time: at that height they stay in the second-level cache.
const WIDTH: usize = 32;

/// AᵀB.
pub fn overlaps(job: &Job, a: View, b: View) -> Result<Table> {
    let mut out = Table::zeros(a.cols(), b.cols())?;
    let span = span(job, a, b.cols(), a.cols()).min(WIDTH);
    job.each(out.bands(span), |(first, mut band)| {
        let a = a.columns(first..a.cols().min(first + span));
        for rows in cut(0..a.rows().next_multiple_of(LINE), HEIGHT) {
            job.check()?;
            vectorized!(simd => for own in cut(0..b.cols(), patch_width(simd)) {
                let (b, out) = (b.columns(own.clone()), &mut band[own]);
                match out.len() {
                    1 => add_dots::<_, 1>(simd, a, b, rows.clone(), out),
                    2 => add_dots::<_, 2>(simd, a, b, rows.clone(), out),
                    _ => add_dots::<_, PATCH>(simd, a, b, rows.clone(), out),
                }
            });
        }
        Ok(())
    })?;
    Ok(out)
}

/// AW.
pub fn product(job: &Job, a: View, w: View) -> Result<Table> {
    let mut out = Table::zeros(a.rows(), w.cols())?;
    add_product(job, out.view_mut(), a, w).map(|()| out)
}

/// Takes AW from `out`.
pub fn subtract_product(job: &Job, out: ViewMut, a: View, mut w: Table) -> Result<()> {
    w.storage().0.iter_mut().for_each(|entry| *entry = -*entry);
    add_product(job, out, a, w.view())
}

fn add_product(job: &Job, mut out: ViewMut, a: View, w: View) -> Result<()> {
    let span = span(job, a, w.cols(), a.rows()).min(HEIGHT);
    job.each(out.bands(span), |(top, mut band)| {
        for terms in cut(0..a.cols(), WIDTH) {
            job.check()?;
            let mut columns = [&[][..]; WIDTH];
            columns
                .iter_mut()
                .zip(terms.clone())
                .for_each(|(own, t)| *own = &a.padded_column(t)[top..]);
            let a = &columns[..terms.len()];
            vectorized!(simd => for own in cut(0..w.cols(), patch_width(simd)) {
                let w = |c: usize| &w.column(own.start + c)[terms.clone()];
                match &mut band[own.clone()] {
                    [p] => add_terms(simd, a, [w(0)], [p]),
                    [p, q] => add_terms(simd, a, array::from_fn(w), [p, q]),
                    [p, q, r] => add_terms(simd, a, array::from_fn(w), [p, q, r]),
                    [p, q, r, s] => add_terms(simd, a, array::from_fn(w), [p, q, r, s]),
                    _ => unreachable!("a patch has one to four columns"),
                }
            });
        }
        Ok(())
    })
}

/// A task's share of `len`, in whole lines, for a product of `a` with `cols` columns.
fn span(job: &Job, a: View, cols: usize, len: usize) -> usize {
    // These products run at full speed, so a piece takes twice the usual work to repay a thread.
    let pieces = job.pieces(a.rows() as f64 * a.cols() as f64 * cols as f64 / 2.0);
    len.div_ceil(pieces).max(1).next_multiple_of(LINE)
}

#[inline(always)]
fn patch_width<S: Simd>(_: S) -> usize {
    if S::f64s::LEN == LINE { PATCH } else { PATCH / 2 }
}

/// Adds to `out[c][i]` the dot product of the `rows` of column i of `a` and column c of `b`.
#[inline(always)]
fn add_dots<S: Simd, const COLS: usize>(
    simd: S,
    a: View,
    b: View,
    rows: Range<usize>,
    out: &mut [&mut [f64]],
) {
    let (zero, lanes) = (S::f64s::splat(simd, 0.0), S::f64s::LEN);
    let len = rows.len();
    // A patch that sticks out repeats the last column.
    let right: [_; COLS] =
        array::from_fn(|c| &b.padded_column(c.min(b.cols() - 1))[rows.start..][..len]);
    for own in cut(0..a.cols(), PATCH) {
        let column =
            |i: usize| &a.padded_column((own.start + i).min(own.end - 1))[rows.start..][..len];
        let left: [_; PATCH] = array::from_fn(column);
        let mut sums = [[zero; PATCH]; COLS];
        for step in 0..len / lanes {
            let at = step * lanes..(step + 1) * lanes;
            let mut factors = [zero; PATCH];
            for i in 0..PATCH {
                factors[i] = S::f64s::from_slice(simd, &left[i][at.clone()]);
            }
            for c in 0..COLS {
                let value = S::f64s::from_slice(simd, &right[c][at.clone()]);
                for i in 0..PATCH {
                    sums[c][i] = value.mul_add(factors[i], sums[c][i]);
                }
            }
        }
        let mut dots = [[0.0; PATCH]; COLS];
        for c in 0..COLS {
            for i in 0..PATCH {
                dots[c][i] = sums[c][i].reduce_sum();
            }
        }
        for (out, dots) in out.iter_mut().zip(dots) {
            out[own.clone()].iter_mut().zip(dots).for_each(|(sum, dot)| *sum += dot);
        }
    }
}

/// Adds `a[t] * w[c][t]` over the terms `t` to `out[c]`.
#[inline(always)]
fn add_terms<S: Simd, const COLS: usize>(
    simd: S,
    a: &[&[f64]],
    w: [&[f64]; COLS],
    mut out: [&mut [f64]; COLS],
) {
    let (len, lanes) = (out[0].len(), S::f64s::LEN);
    let whole = len - len % (PATCH * lanes);
    for top in (0..whole).step_by(PATCH * lanes) {
        add_patch::<S, PATCH, COLS>(simd, a, w, top, &mut out);
    }
    for top in (whole..len).step_by(lanes) {
        add_patch::<S, 1, COLS>(simd, a, w, top, &mut out);
    }
}

#[inline(always)]
fn add_patch<S: Simd, const VECTORS: usize, const COLS: usize>(
    simd: S,
    a: &[&[f64]],
    w: [&[f64]; COLS],
    top: usize,
    out: &mut [&mut [f64]; COLS],
) {
    let (zero, lanes) = (S::f64s::splat(simd, 0.0), S::f64s::LEN);
    let mut sums = [[zero; VECTORS]; COLS];
    for (t, column) in a.iter().enumerate() {
        let run = &column[top..][..VECTORS * lanes];
        let mut factors = [zero; VECTORS];
        for v in 0..VECTORS {
            factors[v] = S::f64s::from_slice(simd, &run[v * lanes..][..lanes]);
        }
        for c in 0..COLS {
            let weight = S::f64s::splat(simd, w[c][t]);
            for v in 0..VECTORS {
                sums[c][v] = weight.mul_add(factors[v], sums[c][v]);
            }
        }
    }
    for c in 0..COLS {
        let run = &mut out[c][top..][..VECTORS * lanes];
        for v in 0..VECTORS {
            let place = &mut run[v * lanes..][..lanes];
            (S::f64s::from_slice(simd, place) + sums[c][v]).store_slice(place);
        }
    }
}
