//! The microkernel of every product in this module.
//!
//! A product is a sum of outer products, called its terms. They are added up in registers, one tile
//! of the result at a time. The caller may skip the terms whose left factor is all zeros, which saves
//! most of the work on images with a background and on indicator columns.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::Result;
use crate::data::Buffer;
use crate::simd::LANES;

/// The rows of a tile, and of a strip of the left factor.
pub const STRIP: usize = LANES;
/// The columns of a tile, and of a panel of the right factor. A tile fills 24 of the 32 registers of AVX-512.
pub const PANEL: usize = 3 * LANES;

pub type PanelRow = [f64; PANEL];
pub type Tile = [PanelRow; STRIP];

/// A matrix cut into panels of [`PANEL`] columns, each contiguous and row-major.
pub struct Packed {
    values: Buffer<PanelRow>,
    /// The rows allocated to each panel, a whole number of strips.
    height: usize,
    cols: usize,
}

impl Packed {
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
pub struct NonzeroTerms {
    indices: Vec<u32>,
    counts: Vec<usize>,
    depth: usize,
}

impl NonzeroTerms {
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

    /// [`add_tile`] for the terms of one strip, and a packed right factor of `width` columns.
    #[inline(always)]
    pub fn add_tile<S: Simd>(
        &self,
        simd: S,
        strip: usize,
        left: impl Fn(usize, usize) -> f64 + Copy,
        right: &[PanelRow],
        width: usize,
        tile: &mut Tile,
    ) {
        let terms = &self.indices[strip * self.depth..][..self.counts[strip]];
        if !terms.is_empty() {
            add_tile(simd, terms.iter().map(|&t| t as usize), left, |t| &right[t], 0..width, tile);
        }
    }
}

/// Adds `left(t, r) * right(t)[c]` over the terms `t` to `out[r][columns.start + c]`.
///
/// `out` has up to [`STRIP`] rows, and there are up to [`PANEL`] columns. The columns are rounded
/// up to whole vectors, for which `right` and `out` must have room.
#[inline(always)]
pub fn add_tile<'a, S: Simd>(
    simd: S,
    terms: impl Iterator<Item = usize> + Clone,
    left: impl Fn(usize, usize) -> f64 + Copy,
    right: impl Fn(usize) -> &'a [f64] + Copy,
    columns: Range<usize>,
    out: &mut [impl AsMut<[f64]>],
) {
    let (lanes, start) = (S::f64s::LEN, columns.start);
    if lanes == LANES {
        return match columns.len().div_ceil(lanes) {
            1 => add_patch::<S, STRIP, 1>(simd, terms, left, right, start, out),
            2 => add_patch::<S, STRIP, 2>(simd, terms, left, right, start, out),
            _ => add_patch::<S, STRIP, 3>(simd, terms, left, right, start, out),
        };
    }
    // A larger patch would fill all sixteen registers, and the compiler would spill a sum.
    let (upper, lower) = out.split_at_mut(out.len().min(4));
    for at in (0..columns.len().min(PANEL)).step_by(2 * lanes) {
        let right = move |t| &right(t)[at..];
        add_patch::<S, 4, 2>(simd, terms.clone(), left, right, start + at, upper);
        if !lower.is_empty() {
            add_patch::<S, 4, 2>(
                simd,
                terms.clone(),
                |t, r| left(t, 4 + r),
                right,
                start + at,
                lower,
            );
        }
    }
}

/// [`add_tile`] for one row and a whole panel.
#[inline(always)]
pub fn add_row<S: Simd>(simd: S, left: &[f64], right: &[PanelRow], row: &mut PanelRow) {
    let (terms, out) = (0..right.len(), std::slice::from_mut(row));
    if S::f64s::LEN == LANES {
        return add_patch::<S, 1, 3>(simd, terms, |t, _| left[t], |t| &right[t], 0, out);
    }
    for at in (0..PANEL).step_by(6 * S::f64s::LEN) {
        add_patch::<S, 1, 6>(simd, terms.clone(), |t, _| left[t], |t| &right[t][at..], at, out);
    }
}

/// The part of a tile that fits in the registers.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the indices number registers")]
fn add_patch<'a, S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    terms: impl Iterator<Item = usize>,
    left: impl Fn(usize, usize) -> f64,
    right: impl Fn(usize) -> &'a [f64],
    start: usize,
    out: &mut [impl AsMut<[f64]>],
) {
    let (zero, lanes) = (S::f64s::splat(simd, 0.0), S::f64s::LEN);
    let mut sums = [[zero; VECTORS]; ROWS];
    for term in terms {
        let (values, mut factors) = (&right(term)[..VECTORS * lanes], [zero; VECTORS]);
        for v in 0..VECTORS {
            factors[v] = S::f64s::from_slice(simd, &values[v * lanes..][..lanes]);
        }
        for r in 0..ROWS {
            let value = S::f64s::splat(simd, left(term, r));
            for v in 0..VECTORS {
                sums[r][v] = value.mul_add(factors[v], sums[r][v]);
            }
        }
    }
    for r in 0..ROWS {
        let Some(row) = out.get_mut(r) else { return };
        let row = &mut row.as_mut()[start..][..VECTORS * lanes];
        for v in 0..VECTORS {
            let place = &mut row[v * lanes..][..lanes];
            (S::f64s::from_slice(simd, place) + sums[r][v]).store_slice(place);
        }
    }
}
