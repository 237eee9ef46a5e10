//! Loops over plain slices. Those that are always inlined take their caller's instruction set.

use fearless_simd::prelude::*;

use super::level::vectorized;
use super::products::Word;
use super::real::{Real, load};
use super::widths::{LANES, Line, vector_starts};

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

/// Sets the start of `out` to the values at `places`.
#[inline]
pub fn gather<T: Real>(values: &[impl Copy + Into<f64>], places: &[u32], out: &mut [T]) {
    for (out, &place) in out.iter_mut().zip(places) {
        *out = T::round(values[place as usize].into());
    }
}

/// Fills `out` with the first of `values`.
#[inline(always)]
pub fn store_rounded<T: Real>(values: &[f64], out: &mut [T]) {
    if out.len() < LANES {
        return out.iter_mut().zip(values).for_each(|(place, &value)| *place = T::round(value));
    }
    for at in vector_starts(out.len()) {
        let run = &values[at..at + LANES];
        let run: [T; LANES] = std::array::from_fn(|lane| T::round(run[lane]));
        out[at..at + LANES].copy_from_slice(&run);
    }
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

/// Sets `lines` to the outer product of `rows` and `columns`. With `multiply`, multiplies them by
/// it instead.
pub fn with_outer<T: Real>(
    lines: &mut [Line<T>],
    rows: impl Iterator<Item = T>,
    columns: &Line<T>,
    multiply: bool,
) {
    vectorized!(simd => outer_with(simd, lines, rows, columns, multiply));
}

#[inline(always)]
fn outer_with<S: Simd, T: Real>(
    simd: S,
    lines: &mut [Line<T>],
    rows: impl Iterator<Item = T>,
    columns: &Line<T>,
    multiply: bool,
) {
    let lanes = T::Native::<S>::LEN;
    for (line, row) in lines.iter_mut().zip(rows) {
        for (place, columns) in line.chunks_exact_mut(lanes).zip(columns.chunks_exact(lanes)) {
            let outer = T::Native::<S>::from_slice(simd, columns) * row;
            if multiply { outer * T::Native::<S>::from_slice(simd, place) } else { outer }
                .store_slice(place);
        }
    }
}

/// Sets `lines` to the sum, or with `multiply` the product, of `a * lines` and `b * others`.
pub fn join<T: Real>(lines: &mut [Line<T>], a: f64, others: &[Line<T>], b: f64, multiply: bool) {
    let (lines, others) = (lines.as_flattened_mut(), others.as_flattened());
    vectorized!(simd => join_with(simd, lines, T::round(a), others, T::round(b), multiply));
}

#[inline(always)]
fn join_with<S: Simd, T: Real>(
    simd: S,
    values: &mut [T],
    a: T,
    others: &[T],
    b: T,
    multiply: bool,
) {
    let lanes = T::Native::<S>::LEN;
    for (place, other) in values.chunks_exact_mut(lanes).zip(others.chunks_exact(lanes)) {
        let (own, other) =
            (T::Native::<S>::from_slice(simd, place), T::Native::<S>::from_slice(simd, other) * b);
        if multiply { own * a * other } else { own.mul_add(a, other) }.store_slice(place);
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

/// A sum that keeps the rounding error of each addition (Knuth's two-sum).
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub struct Compensated {
    sum: f64,
    error: f64,
}

impl Compensated {
    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        let sum = self.sum + term;
        let taken = sum - self.sum;
        self.error += (self.sum - (sum - taken)) + (term - taken);
        self.sum = sum;
    }

    pub fn total(self) -> f64 {
        self.sum + self.error
    }
}

impl std::iter::Sum for Compensated {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut all, part| {
            all.add(part.sum);
            Self { error: all.error + part.error, ..all }
        })
    }
}
