//! The inner loop of the two products that touch the data: BᵀB and BV, for a block B of rows.
//!
//! Both are sums of outer products, gathered in registers one tile at a time. A term whose
//! left factor is all zeros is skipped, which costs dense data next to nothing and saves most
//! of the work on images with a background and on indicator columns.

use fearless_simd::{f64x8, prelude::*};

use super::LINE;
use crate::Result;
use crate::data::Buffer;

/// A tile has this many rows...
pub const STRIP: usize = LINE;
/// ...and this many columns, so it fills 24 of the 32 registers of AVX-512.
pub const PANEL: usize = 3 * LINE;

pub type PanelRow = [f64; PANEL];
pub type Tile = [PanelRow; STRIP];

/// A matrix cut into panels of [`PANEL`] columns, each contiguous and row-major.
pub struct Panels {
    values: Buffer<PanelRow>,
    /// The rows allocated to each panel, a whole number of strips.
    height: usize,
    cols: usize,
}

impl Panels {
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        let height = rows.max(1).next_multiple_of(STRIP);
        let values = Buffer::zeroed(height.saturating_mul(cols.div_ceil(PANEL)))?;
        Ok(Self { values, height, cols })
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    #[inline]
    pub fn panel(&self, index: usize) -> &[PanelRow] {
        &self.values[index * self.height..][..self.height]
    }

    #[inline]
    pub fn panel_mut(&mut self, index: usize) -> &mut [PanelRow] {
        &mut self.values[index * self.height..][..self.height]
    }

    #[inline]
    pub fn panels_mut(&mut self) -> impl Iterator<Item = &mut [PanelRow]> {
        self.values.chunks_exact_mut(self.height)
    }
}

/// For each strip of a product's left factor, the terms in which it is not all zeros.
#[derive(Default)]
pub struct Terms {
    indices: Vec<u32>,
    counts: Vec<usize>,
    depth: usize,
}

impl Terms {
    #[inline(always)]
    pub fn reset(&mut self, strips: usize, depth: usize) {
        self.indices.resize(strips * depth, 0);
        self.counts.resize(strips, 0);
        self.depth = depth;
    }

    #[inline(always)]
    pub fn list(&mut self, strip: usize, mut needed: impl FnMut(usize) -> bool) {
        let indices = &mut self.indices[strip * self.depth..][..self.depth];
        let mut count = 0;
        for term in 0..indices.len() {
            // Always writing avoids a branch that no predictor could learn.
            indices[count] = term as u32;
            count += usize::from(needed(term));
        }
        self.counts[strip] = count;
    }

    #[inline(always)]
    pub fn of(&self, strip: usize) -> &[u32] {
        &self.indices[strip * self.depth..][..self.counts[strip]]
    }
}

/// [`add_tile`] for one row and all terms.
#[inline(always)]
pub fn add_row<S: Simd>(simd: S, left: &[f64], right: &[PanelRow], row: &mut PanelRow) {
    let mut sums = [f64x8::splat(simd, 0.0); PANEL / LINE];
    for (&value, factors) in left.iter().zip(right) {
        for (sum, line) in sums.iter_mut().zip(factors.as_chunks::<LINE>().0) {
            *sum = f64x8::splat(simd, value).mul_add(f64x8::from_slice(simd, line), *sum);
        }
    }
    for (sum, line) in sums.into_iter().zip(row.as_chunks_mut::<LINE>().0) {
        (f64x8::from_slice(simd, line) + sum).store_slice(line);
    }
}

/// Adds `left(t, r) * right[t][c]` over the terms `t` to `tile[r][c]`, for at least `width`
/// columns.
#[inline(always)]
pub fn add_tile<S: Simd>(
    simd: S,
    terms: &[u32],
    left: impl Fn(usize, usize) -> f64 + Copy,
    right: &[PanelRow],
    width: usize,
    tile: &mut Tile,
) {
    if terms.is_empty() {
        return;
    }
    let lanes = S::f64s::LEN;
    if lanes == LINE {
        match width.div_ceil(lanes) {
            1 => add_patch::<S, STRIP, 1>(simd, terms, left, right, (0, 0), tile),
            2 => add_patch::<S, STRIP, 2>(simd, terms, left, right, (0, 0), tile),
            _ => add_patch::<S, STRIP, 3>(simd, terms, left, right, (0, 0), tile),
        }
    } else {
        // A larger patch would fill all sixteen registers, and the compiler would spill a sum.
        for column in (0..width.min(PANEL)).step_by(2 * lanes) {
            add_patch::<S, 4, 2>(simd, terms, left, right, (0, column), tile);
            add_patch::<S, 4, 2>(simd, terms, left, right, (4, column), tile);
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the indices number registers")]
fn add_patch<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    terms: &[u32],
    left: impl Fn(usize, usize) -> f64,
    right: &[PanelRow],
    (top, column): (usize, usize),
    tile: &mut Tile,
) {
    let lanes = |v: usize| column + v * S::f64s::LEN..column + (v + 1) * S::f64s::LEN;
    let zero = S::f64s::splat(simd, 0.0);
    let mut sums = [[zero; VECTORS]; ROWS];
    for &term in terms {
        let term = term as usize;
        let mut factors = [zero; VECTORS];
        for v in 0..VECTORS {
            factors[v] = S::f64s::from_slice(simd, &right[term][lanes(v)]);
        }
        for r in 0..ROWS {
            let value = S::f64s::splat(simd, left(term, top + r));
            for v in 0..VECTORS {
                sums[r][v] = value.mul_add(factors[v], sums[r][v]);
            }
        }
    }
    for r in 0..ROWS {
        for v in 0..VECTORS {
            let place = &mut tile[top + r][lanes(v)];
            (S::f64s::from_slice(simd, place) + sums[r][v]).store_slice(place);
        }
    }
}
