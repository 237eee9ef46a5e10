//! Loops over plain slices. They are inlined so as to take their caller's instruction set.

use fearless_simd::prelude::*;

use super::products::Word;
use super::{Real, load};

/// Independent partial sums, enough to hide the latency of addition.
const PARTIAL_SUMS: usize = 16;

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<PARTIAL_SUMS>(), b.as_chunks::<PARTIAL_SUMS>());
    let mut total = 0.0;
    if !a.is_empty() {
        let mut sums = [0.0; PARTIAL_SUMS];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..PARTIAL_SUMS {
                sums[lane] += a[lane] * b[lane];
            }
        }
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                sums[lane] += sums[lane + half];
            }
        }
        total = sums[0];
    }
    a_rest.iter().zip(b_rest).fold(total, |total, (a, b)| total + a * b)
}

/// Adds `weight * row[first..]` to `out` for each term, in order.
#[inline(always)]
pub fn add_rows<S: Simd, T: Real>(simd: S, terms: &[(&[T], f64)], first: usize, out: &mut [f64]) {
    // Several rows at a time cut the traffic on `out`, and keep more reads in flight.
    let (groups, rest) = terms.as_chunks::<6>();
    for group in groups {
        add_some(simd, group, first, out);
    }
    for &term in rest {
        add_some(simd, &[term], first, out);
    }
}

#[inline(always)]
fn add_some<S: Simd, T: Real, const N: usize>(
    simd: S,
    terms: &[(&[T], f64); N],
    first: usize,
    out: &mut [f64],
) {
    let (lanes, len) = (S::f64s::LEN, out.len());
    let rows: [&[T]; N] = std::array::from_fn(|r| &terms[r].0[first..][..len]);
    let mut done = 0;
    while done + lanes <= len {
        let mut sum = S::f64s::from_slice(simd, &out[done..done + lanes]);
        for (row, term) in rows.iter().zip(terms) {
            sum = load::<S, f64>(simd, &row[done..done + lanes]).mul_add(term.1, sum);
        }
        sum.store_slice(&mut out[done..done + lanes]);
        done += lanes;
    }
    for (j, sum) in out.iter_mut().enumerate().skip(done) {
        rows.iter().zip(terms).for_each(|(row, term)| *sum += term.1 * row[j].into());
    }
}

/// Calls `visit` with the position of each nonzero word, in order.
#[inline(always)]
pub fn for_each_nonzero<S: Simd, W: Word>(simd: S, words: &[W], mut visit: impl FnMut(usize)) {
    let lanes = W::Vector::<S>::LEN;
    for (block, words) in words.chunks(64).enumerate() {
        let mut bits = 0;
        let vectors = words.chunks_exact(lanes);
        let rest = vectors.remainder();
        for (v, vector) in vectors.enumerate() {
            let nonzero = W::Vector::<S>::from_slice(simd, vector).simd_ne(W::zeroed());
            bits |= nonzero.to_bitmask() << (v * lanes);
        }
        for (k, word) in rest.iter().enumerate() {
            bits |= u64::from(*word != W::zeroed()) << (words.len() - rest.len() + k);
        }
        for_each_bit(bits, |bit| visit(64 * block + bit));
    }
}

#[inline(always)]
pub fn for_each_bit(mut bits: u64, mut visit: impl FnMut(usize)) {
    while bits != 0 {
        visit(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}
