//! The product AV + bias of a large matrix A, which is read once, with a stored matrix V.
//!
//! V is packed into panels. Each task copies a block of A, notes which of its terms are not zero, and
//! multiplies it by all the panels.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::centered::Centered;
use super::split::cut;
use super::tile::{NonzeroTerms, PANEL, Packed, PanelRow, STRIP, Tile, add_row};
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, zeros};
use crate::simd::vectors::store_rounded;
use crate::simd::{LANES, Real, vectorized};

/// Rows of A taken at a time.
pub const BLOCK_ROWS: usize = 64;
/// Columns of A taken at a time: a strip of this depth stays in the first-level cache.
const DEPTH: usize = 256;
/// Panels of V taken at a time: they and a block stay in the second-level cache.
const GROUP: usize = 8;
const STRIPS: usize = BLOCK_ROWS / STRIP;

// A block is copied in the order in which A lies in memory. The spare cache line keeps its rows or
// columns from competing for cache sets.
type ByRows = [[[f64; DEPTH + LANES]; STRIP]; STRIPS];
type ByColumns = [[[f64; STRIP]; STRIPS + 1]; DEPTH];

/// The time of a product, in multiply-adds. Reading an entry of A counts as [`PANEL`] of them.
pub fn product_cost(rows: usize, depth: usize, cols: usize) -> f64 {
    rows as f64 * depth as f64 * (cols + PANEL) as f64
}

/// The map from a row a to aV + bias.
pub struct Affine {
    directions: Packed,
    bias: Vec<PanelRow>,
}

impl Affine {
    /// An empty `bias` stands for zeros.
    pub fn new(job: &Job, v: Centered, bias: &[f64]) -> Result<Self> {
        /// Rows of a panel that one task copies.
        const ROWS: usize = 4096;
        let mut directions = Packed::zeros(v.rows(), v.cols())?;
        let pieces =
            directions.panels_mut().zip(cut(0..v.cols(), PANEL)).flat_map(|(panel, cols)| {
                let pieces = panel.chunks_mut(ROWS).zip(cut(0..v.rows(), ROWS));
                pieces.map(move |(piece, rows)| (piece, [rows, cols.clone()]))
            });
        job.each(pieces, |(piece, block)| {
            v.read(block, piece.as_flattened_mut(), PANEL);
            Ok(())
        })?;
        let mut padded: Vec<PanelRow> = zeros(v.cols().div_ceil(PANEL))?;
        padded.as_flattened_mut()[..bias.len()].copy_from_slice(bias);
        Ok(Self { directions, bias: padded })
    }

    /// Maps the rows of `a` to the leading columns of the row-major `out`. Each block of rows
    /// is then shown to `finish` while it is in the cache; its results are returned in order.
    pub fn write<T: Real, R: Send>(
        &self,
        job: &Job,
        a: Centered,
        out: &mut [T],
        finish: impl Fn(Range<usize>, &[T]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let parts = job.map(self.parts(job, a, out), |(rows, out)| {
            let (mut mapper, width) = (self.mapper(job, a.cols())?, out.len() / rows.len());
            let blocks = cut(rows, BLOCK_ROWS).zip(out.chunks_mut(BLOCK_ROWS * width));
            let block = |(rows, out): (Range<usize>, &mut [T])| {
                mapper.write(a, rows.clone(), out)?;
                finish(rows, out)
            };
            blocks.map(block).collect::<Result<Vec<R>>>()
        })?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// Cuts the rows of `a` and of the row-major `out` into tasks of whole blocks.
    pub fn parts<'a, T>(
        &self,
        job: &Job,
        a: Centered,
        out: &'a mut [T],
    ) -> Vec<(Range<usize>, &'a mut [T])> {
        if out.is_empty() {
            return Vec::new();
        }
        let pieces = job.pieces(product_cost(a.rows(), a.cols(), self.directions.cols()));
        let len = a.rows().div_ceil(pieces).next_multiple_of(BLOCK_ROWS);
        cut(0..a.rows(), len).zip(out.chunks_mut(out.len() / a.rows() * len)).collect()
    }

    /// Allocates what one task needs to map blocks of a matrix with `depth` columns.
    pub fn mapper<'a, 'job>(
        &'a self,
        job: &'a Job<'job>,
        depth: usize,
    ) -> Result<Mapper<'a, 'job>> {
        let block = Buffer::zeroed(size_of::<ByRows>().max(size_of::<ByColumns>()))?;
        let sums = Buffer::zeroed(if depth > DEPTH { STRIPS * self.bias.len() } else { 0 })?;
        Ok(Mapper { job, map: self, block, sums, terms: NonzeroTerms::default() })
    }
}

pub struct Mapper<'a, 'job> {
    job: &'a Job<'job>,
    map: &'a Affine,
    block: Buffer<u8>,
    /// Partial sums, kept from one segment of [`DEPTH`] columns to the next.
    sums: Buffer<Tile>,
    terms: NonzeroTerms,
}

/// Receives a finished tile, after the rows of the block and the columns that it covers.
type TileSink<'a> = &'a mut dyn FnMut([Range<usize>; 2], &Tile);

impl Mapper<'_, '_> {
    /// Maps up to [`BLOCK_ROWS`] rows of `a` to the leading columns of the row-major `out`.
    pub fn write<T: Real>(&mut self, a: Centered, rows: Range<usize>, out: &mut [T]) -> Result<()> {
        let width = out.len() / rows.len();
        self.map(a, rows, &mut |[rows, cols], tile| {
            vectorized!(_ => for (i, row) in rows.zip(tile) {
                store_rounded(row, &mut out[i * width..][cols.clone()]);
            });
        })
    }

    /// Maps up to [`BLOCK_ROWS`] rows of `a`, and hands the tiles of the image to `sink`.
    pub fn map(&mut self, a: Centered, rows: Range<usize>, sink: TileSink) -> Result<()> {
        let Affine { directions, bias } = self.map;
        let (height, depth, by_rows) = (rows.len(), a.cols(), a.has_contiguous_rows());
        for first in (0..depth.max(1)).step_by(DEPTH) {
            let segment = first..depth.min(first + DEPTH);
            self.load(a, rows.clone(), segment.clone());
            let (as_rows, as_columns) = layouts(&self.block);
            let (sums, terms) = (&mut *self.sums, &self.terms);
            for panels in cut(0..bias.len(), GROUP) {
                self.job.check()?;
                vectorized!(simd => for strip in 0..height.div_ceil(STRIP).min(STRIPS) {
                    for index in panels.clone() {
                        let cols = index * PANEL..directions.cols().min((index + 1) * PANEL);
                        let (right, at) = (&directions.panel(index)[segment.clone()], strip * bias.len() + index);
                        let mut tile = if first == 0 { [bias[index]; STRIP] } else { sums[at] };
                        let width = cols.len();
                        if by_rows {
                            terms.add_tile(simd, strip, |t, r| as_rows[strip][r][t], right, width, &mut tile);
                        } else {
                            terms.add_tile(simd, strip, |t, r| as_columns[t][strip][r], right, width, &mut tile);
                        }
                        if segment.end == depth {
                            sink([strip * STRIP..height.min((strip + 1) * STRIP), cols], &tile);
                        } else {
                            sums[at] = tile;
                        }
                    }
                });
            }
        }
        Ok(())
    }

    /// Copies a block of `a`, and lists the terms of its strips.
    fn load(&mut self, a: Centered, rows: Range<usize>, cols: Range<usize>) {
        let (strips, depth, by_rows) =
            (rows.len().div_ceil(STRIP), cols.len(), a.has_contiguous_rows());
        let out = bytemuck::cast_slice_mut(&mut self.block);
        if by_rows {
            a.read([rows, cols], out, DEPTH + LANES);
        } else {
            a.transposed().read([cols, rows], out, BLOCK_ROWS + STRIP);
        }

        let ((as_rows, as_columns), terms) = (layouts(&self.block), &mut self.terms);
        terms.reset(strips, depth);
        vectorized!(simd => {
            let first_row = |t: usize| if by_rows { as_rows[0][0][t] } else { as_columns[t][0][0] };
            let has_zeros = (0..depth).fold(false, |found, t| found | (first_row(t) == 0.0));
            for strip in 0..strips {
                if !has_zeros {
                    terms.list(strip, |_| true);
                } else if by_rows {
                    let mut bits = [0; DEPTH];
                    for (t, bits) in bits[..depth].iter_mut().enumerate() {
                        *bits = as_rows[strip].iter().fold(0, |all, row| all | row[t].to_bits());
                    }
                    terms.list(strip, |t| bits[t] != 0);
                } else {
                    terms.list(
                        strip,
                        #[inline(always)]
                        |t| f64x8::from_slice(simd, &as_columns[t][strip]).simd_ne(0.0).any_true(),
                    );
                }
            }
        });
    }
}

/// Writes AV + `bias` for at most [`STRIP`] rows, for which packing all of V would cost more than
/// it saves. The sums are those of [`Affine::write`], bit for bit.
pub fn map_few_rows<T: Real>(
    job: &Job,
    a: Centered,
    v: Centered,
    bias: &[f64],
    out: &mut [T],
) -> Result<()> {
    let (height, depth, width) = (a.rows(), a.cols(), v.cols());
    let groups = job.map(cut(0..width, GROUP * PANEL), |own| {
        let (mut left, mut right) =
            ([[0.0; DEPTH]; STRIP], Buffer::<PanelRow>::zeroed(depth.min(DEPTH))?);
        let mut images = vec![[[0.0; PANEL]; GROUP]; height];
        if let Some(bias) = bias.get(own.clone()) {
            images
                .iter_mut()
                .for_each(|image| image.as_flattened_mut()[..own.len()].copy_from_slice(bias));
        }
        for segment in cut(0..depth, DEPTH) {
            job.check()?;
            a.read([0..height, segment.clone()], left.as_flattened_mut(), DEPTH);
            for (index, cols) in cut(own.clone(), PANEL).enumerate() {
                v.read([segment.clone(), cols], right.as_flattened_mut(), PANEL);
                vectorized!(simd => for (image, left) in images.iter_mut().zip(&left) {
                    add_row(simd, left, &right[..segment.len()], &mut image[index]);
                });
            }
        }
        Ok((own, images))
    })?;
    vectorized!(_ => for (own, images) in groups {
        for (i, image) in images.iter().enumerate() {
            store_rounded(image.as_flattened(), &mut out[i * width..][own.clone()]);
        }
    });
    Ok(())
}

fn layouts(block: &[u8]) -> (&ByRows, &ByColumns) {
    let (by_rows, by_columns) = (&block[..size_of::<ByRows>()], &block[..size_of::<ByColumns>()]);
    (bytemuck::from_bytes(by_rows), bytemuck::from_bytes(by_columns))
}
