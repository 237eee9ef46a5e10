//! The two products that touch the data: BᵀB and BV, for a block B of rows.
//!
//! Both are sums of outer products, gathered in registers one tile at a time. A term whose
//! left factor is all zeros is skipped, which costs dense data next to nothing and saves most
//! of the work on images with a background and on indicator columns.

use std::array;
use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::table::LINE;
use crate::Result;
use crate::data::Buffer;
use crate::simd::vectorized;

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
    rows: usize,
    cols: usize,
}

impl Panels {
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        let height = rows.max(1).next_multiple_of(STRIP);
        let values = Buffer::zeroed(height.saturating_mul(cols.div_ceil(PANEL)))?;
        Ok(Self { values, height, rows, cols })
    }

    pub fn from_fn(rows: usize, cols: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Self> {
        let mut matrix = Self::zeros(rows, cols)?;
        for (panel, columns) in matrix.panels_mut().zip(cut(0..cols, PANEL)) {
            for (i, row) in panel[..rows].iter_mut().enumerate() {
                row.iter_mut().zip(columns.clone()).for_each(|(place, j)| *place = entry(i, j));
            }
        }
        Ok(matrix)
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    /// Leaves only the first `rows` rows in use, for the last block of a pass.
    pub fn set_rows(&mut self, rows: usize) {
        self.rows = rows;
    }

    #[inline]
    pub fn panel(&self, index: usize) -> &[PanelRow] {
        &self.values[index * self.height..][..self.rows]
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

/// Cuts `range` into consecutive pieces of `len`, of which the last may be shorter.
pub fn cut(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(len.max(1)).map(move |start| start..end.min(start + len))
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
    fn reset(&mut self, strips: usize, depth: usize) {
        self.indices.resize(strips * depth, 0);
        self.counts.resize(strips, 0);
        self.depth = depth;
    }

    #[inline(always)]
    fn list(&mut self, strip: usize, mut needed: impl FnMut(usize) -> bool) {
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
    fn of(&self, strip: usize) -> &[u32] {
        &self.indices[strip * self.depth..][..self.counts[strip]]
    }
}

/// Adds parts of BᵀB to `sums`, whose items are a panel's index and its tiles from the
/// diagonal down.
pub fn add_cross_products(block: &Panels, terms: &mut Terms, sums: &mut [(usize, &mut [Tile])]) {
    const STRIPS: usize = PANEL / STRIP;
    let strips = block.cols.div_ceil(STRIP);
    terms.reset(strips, block.rows);
    vectorized!(simd => {
        for strip in 0..strips {
            let (panel, at) = (block.panel(strip / STRIPS), strip % STRIPS * STRIP);
            terms.list(
                strip,
                #[inline(always)]
                |i| f64x8::from_slice(simd, &panel[i][at..at + STRIP]).simd_ne(0.0).any_true(),
            );
        }
        for (index, tiles) in sums {
            let right = block.panel(*index);
            for (below, tile) in tiles.iter_mut().enumerate() {
                let strip = *index * STRIPS + below;
                let (panel, at) = (block.panel(strip / STRIPS), strip % STRIPS * STRIP);
                let width = PANEL.min((below + 1) * STRIP);
                add_tile(simd, terms.of(strip), |i, r| panel[i][at + r], right, width, tile);
            }
        }
    });
}

/// Computes BV + `bias`, with the bias added to every row, and hands each tile to `store` with
/// its first row and its panel's index. Rows and columns beyond the matrix hold no meaning.
pub fn multiply(
    block: &Panels,
    v: &Panels,
    bias: &Panels,
    terms: &mut Terms,
    mut store: impl FnMut(usize, usize, &Tile),
) {
    let strips = block.rows.div_ceil(STRIP);
    let tiles = block.values.as_chunks::<STRIP>().0;
    let strips_a_panel = block.height / STRIP;
    terms.reset(strips, block.cols);
    let mut bits = vec![[0; PANEL]; block.cols.div_ceil(PANEL)];
    vectorized!(simd => {
        for strip in 0..strips {
            for (bits, tile) in bits.iter_mut().zip(tiles.iter().skip(strip).step_by(strips_a_panel)) {
                *bits = array::from_fn(|j| tile.iter().fold(0, |all, row| all | row[j].to_bits()));
            }
            let bits = bits.as_flattened();
            terms.list(strip, |j| bits[j] != 0);
        }
        for (index, columns) in cut(0..v.cols, PANEL).enumerate() {
            for strip in 0..strips {
                let left = |j: usize, r: usize| tiles[j / PANEL * strips_a_panel + strip][r][j % PANEL];
                let mut tile = [bias.panel(index)[0]; STRIP];
                add_tile(simd, terms.of(strip), left, v.panel(index), columns.len(), &mut tile);
                store(strip * STRIP, index, &tile);
            }
        }
    });
}

/// Adds `left(t, r) * right[t][c]` over the terms `t` to `tile[r][c]`, for at least `width`
/// columns.
#[inline(always)]
fn add_tile<S: Simd>(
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
        // Sixteen registers hold a patch of four rows and three vectors.
        for column in (0..width.min(PANEL)).step_by(3 * lanes) {
            add_patch::<S, 4, 3>(simd, terms, left, right, (0, column), tile);
            add_patch::<S, 4, 3>(simd, terms, left, right, (4, column), tile);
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
