//! Dot products of some rows with a panel of points.
//!
//! A panel holds [`WIDTH`] points transposed, a [`Line`] for each feature, so a row's products
//! with all of them are a weighted sum of lines. Every routine adds the lines in feature order,
//! which makes a product the same to the last bit whichever routine or panel it comes from.

use bytemuck::Pod;
use fearless_simd::SimdElement;
use fearless_simd::prelude::*;

use super::elementary::rounder;
use super::level::vectorized;
use super::real::{self, Real};
use super::widths::{Line, WIDTH, has_32_registers};

/// What one lane holds of a point: one real feature, or two 16-bit integer ones.
pub trait Word: SimdElement + Pod + PartialEq + Send + Sync {
    const FEATURES: usize;
    type Vector<S: Simd>: SimdBase<S, Element = Self>;

    fn multiply_add<S: Simd>(
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        sum: Self::Vector<S>,
    ) -> Self::Vector<S>;

    /// Writes the sums to `out`. Real words keep their type; integers may become either.
    fn store<S: Simd, P: Real>(sums: Self::Vector<S>, out: &mut [P]);
}

impl<T: Real> Word for T {
    const FEATURES: usize = 1;
    type Vector<S: Simd> = T::Native<S>;

    #[inline(always)]
    fn multiply_add<S: Simd>(a: T::Native<S>, b: T::Native<S>, sum: T::Native<S>) -> T::Native<S> {
        a.mul_add(b, sum)
    }

    #[inline(always)]
    fn store<S: Simd, P: Real>(sums: T::Native<S>, out: &mut [P]) {
        const { assert!(size_of::<P>() == size_of::<T>()) };
        sums.store_slice(bytemuck::cast_slice_mut(out));
    }
}

impl Word for i32 {
    const FEATURES: usize = 2;
    type Vector<S: Simd> = S::i32s;

    #[inline(always)]
    fn multiply_add<S: Simd>(a: S::i32s, b: S::i32s, sum: S::i32s) -> S::i32s {
        sum + a.bitcast::<S::i16s>().pairwise_dot_product(b.bitcast::<S::i16s>())
    }

    #[inline(always)]
    fn store<S: Simd, P: Real>(sums: S::i32s, out: &mut [P]) {
        if size_of::<P>() == size_of::<f32>() {
            return sums.to_float::<S::f32s>().store_slice(bytemuck::cast_slice_mut(out));
        }
        // Converts to float64: adding a small integer to the rounder's bits adds it to its value.
        let rounder = S::f64s::splat(sums.token(), rounder::<f64>());
        let (low, high) = sums.widen();
        for (half, out) in [low, high].into_iter().zip(out.chunks_exact_mut(S::f64s::LEN)) {
            let real = (half + rounder.bitcast::<S::i64s>()).bitcast::<S::f64s>() - rounder;
            real.store_slice(bytemuck::cast_slice_mut(out));
        }
    }
}

/// A point as the left operand. A dense row has every word and no positions.
#[derive(Clone, Copy)]
pub struct Row<'a, W> {
    pub positions: &'a [u32],
    pub words: &'a [W],
    /// The squared length.
    pub norm: f64,
    /// The part of `norm` that comes from features without a word.
    pub outside: f64,
}

/// Rows that share each load from the panel. Six rows of four vectors fill 32 registers.
pub const ROWS_AT_ONCE: usize = 6;

/// Sets the first `live` lanes of `out[r]` to the products of dense `rows[r]` with the panel.
/// `out` must have room for a multiple of [`ROWS_AT_ONCE`] rows.
pub fn dense<W: Word, P: Real>(
    rows: &[Row<W>],
    panel: &[Line<W>],
    live: usize,
    out: &mut [Line<P>],
) {
    vectorized!(simd => dense_with(simd, rows, panel, live, out));
}

#[inline(always)]
fn dense_with<S: Simd, W: Word, P: Real>(
    simd: S,
    rows: &[Row<W>],
    panel: &[Line<W>],
    live: usize,
    out: &mut [Line<P>],
) {
    if live <= W::Vector::<S>::LEN {
        dense_tiles::<S, W, P, ROWS_AT_ONCE, 1>(simd, rows, panel, live, out);
    } else if rows.len() <= 2 {
        dense_tiles::<S, W, P, 1, 8>(simd, rows, panel, live, out);
    } else if has_32_registers::<S>() {
        dense_tiles::<S, W, P, ROWS_AT_ONCE, 4>(simd, rows, panel, live, out);
    } else {
        dense_tiles::<S, W, P, ROWS_AT_ONCE, 2>(simd, rows, panel, live, out);
    }
}

#[inline(always)]
fn dense_tiles<S: Simd, W: Word, P: Real, const R: usize, const V: usize>(
    simd: S,
    rows: &[Row<W>],
    panel: &[Line<W>],
    live: usize,
    out: &mut [Line<P>],
) {
    /// The lines of the panel taken at a time. They stay in the cache while all rows use them.
    const BLOCK: usize = 128;
    let span = V * W::Vector::<S>::LEN;
    let zero = W::Vector::<S>::splat(simd, W::zeroed());
    for start in (0..panel.len().max(1)).step_by(BLOCK) {
        let end = panel.len().min(start + BLOCK);
        let block = &panel[start..end];
        for first in (0..live.min(WIDTH).div_ceil(span)).map(|step| step * span) {
            for (group, out) in rows.chunks(R).zip(out.chunks_exact_mut(R)) {
                // A short group repeats its last row.
                let words: [&[W]; R] = std::array::from_fn(|r| {
                    &group[r.min(group.len() - 1)].words[start..][..block.len()]
                });
                // Between blocks, the sums wait in `out` as plain words.
                let mut sums = [[zero; V]; R];
                if start > 0 {
                    for (sums, out) in sums.iter_mut().zip(&*out) {
                        *sums = load::<S, W, V>(simd, bytemuck::cast_slice(&out[first..]));
                    }
                }
                for (k, line) in block.iter().enumerate() {
                    let columns = load::<S, W, V>(simd, &line[first..]);
                    for (sums, words) in sums.iter_mut().zip(words) {
                        add_multiple::<S, W, V>(simd, words[k], &columns, sums);
                    }
                }
                for (sums, out) in sums.iter().zip(out) {
                    if end < panel.len() {
                        park::<S, W, V>(sums, bytemuck::cast_slice_mut(&mut out[first..]));
                    } else {
                        store::<S, W, P, V>(sums, &mut out[first..]);
                    }
                }
            }
        }
    }
}

/// Like [`dense`] for sparse rows. `slot` tells which line of the panel holds a position.
pub fn sparse<W: Word, P: Real>(
    rows: &[Row<W>],
    panel: &[Line<W>],
    slot: impl Fn(u32) -> u32 + Copy,
    live: usize,
    out: &mut [Line<P>],
) {
    vectorized!(simd => sparse_with(simd, rows, panel, slot, live, out));
}

#[inline(always)]
fn sparse_with<S: Simd, W: Word, P: Real>(
    simd: S,
    rows: &[Row<W>],
    panel: &[Line<W>],
    slot: impl Fn(u32) -> u32 + Copy,
    live: usize,
    out: &mut [Line<P>],
) {
    let lanes = W::Vector::<S>::LEN;
    if live <= lanes {
        sparse_rows::<S, W, P, 1>(simd, rows, panel, slot, live, out);
    } else if live <= 4 * lanes {
        sparse_rows::<S, W, P, 4>(simd, rows, panel, slot, live, out);
    } else {
        sparse_rows::<S, W, P, 8>(simd, rows, panel, slot, live, out);
    }
}

#[inline(always)]
fn sparse_rows<S: Simd, W: Word, P: Real, const V: usize>(
    simd: S,
    rows: &[Row<W>],
    panel: &[Line<W>],
    slot: impl Fn(u32) -> u32,
    live: usize,
    out: &mut [Line<P>],
) {
    let lanes = W::Vector::<S>::LEN;
    for first in (0..live.min(WIDTH).div_ceil(V * lanes)).map(|step| step * V * lanes) {
        for (row, out) in rows.iter().zip(&mut *out) {
            let mut sums = [W::Vector::<S>::splat(simd, W::zeroed()); V];
            for (&position, &word) in row.positions.iter().zip(row.words) {
                let columns = load::<S, W, V>(simd, &panel[slot(position) as usize][first..]);
                add_multiple::<S, W, V>(simd, word, &columns, &mut sums);
            }
            store::<S, W, P, V>(&sums, &mut out[first..]);
        }
    }
}

/// Adds `weight * lines[r]` to `sum` for each `(r, weight)`, in order, in the first `live` lanes.
#[inline(always)]
pub fn add_lines<S: Simd, P: Real>(
    simd: S,
    terms: &(impl Iterator<Item = (usize, f64)> + Clone),
    lines: &[Line<P>],
    live: usize,
    sum: &mut Line,
) {
    if live <= S::f64s::LEN {
        add_lines_by::<S, P, 1>(simd, terms, lines, live, sum);
    } else {
        add_lines_by::<S, P, 8>(simd, terms, lines, live, sum);
    }
}

#[inline(always)]
fn add_lines_by<S: Simd, P: Real, const V: usize>(
    simd: S,
    terms: &(impl Iterator<Item = (usize, f64)> + Clone),
    lines: &[Line<P>],
    live: usize,
    sum: &mut Line,
) {
    let span = V * S::f64s::LEN;
    for first in (0..live.min(WIDTH).div_ceil(span)).map(|step| step * span) {
        let mut sums = load::<S, f64, V>(simd, &sum[first..]);
        for (r, weight) in terms.clone() {
            let values = lines[r][first..][..span].chunks_exact(S::f64s::LEN);
            for (sum, values) in sums.iter_mut().zip(values) {
                *sum = real::load::<S, f64>(simd, values).mul_add(weight, *sum);
            }
        }
        store::<S, f64, f64, V>(&sums, &mut sum[first..]);
    }
}

#[inline(always)]
fn load<S: Simd, W: Word, const V: usize>(simd: S, words: &[W]) -> [W::Vector<S>; V] {
    let lanes = W::Vector::<S>::LEN;
    let words = &words[..V * lanes];
    let mut vectors = [W::Vector::<S>::splat(simd, W::zeroed()); V];
    for (v, vector) in vectors.iter_mut().enumerate() {
        *vector = W::Vector::<S>::from_slice(simd, &words[v * lanes..][..lanes]);
    }
    vectors
}

#[inline(always)]
fn add_multiple<S: Simd, W: Word, const V: usize>(
    simd: S,
    factor: W,
    columns: &[W::Vector<S>; V],
    sums: &mut [W::Vector<S>; V],
) {
    let factor = W::Vector::<S>::splat(simd, factor);
    for (sum, &column) in sums.iter_mut().zip(columns) {
        *sum = W::multiply_add::<S>(factor, column, *sum);
    }
}

#[inline(always)]
fn park<S: Simd, W: Word, const V: usize>(sums: &[W::Vector<S>; V], out: &mut [W]) {
    let lanes = W::Vector::<S>::LEN;
    for (sum, out) in sums.iter().zip(out[..V * lanes].chunks_exact_mut(lanes)) {
        sum.store_slice(out);
    }
}

#[inline(always)]
fn store<S: Simd, W: Word, P: Real, const V: usize>(sums: &[W::Vector<S>; V], out: &mut [P]) {
    let lanes = W::Vector::<S>::LEN;
    for (sum, out) in sums.iter().zip(out[..V * lanes].chunks_exact_mut(lanes)) {
        W::store::<S, P>(*sum, out);
    }
}
