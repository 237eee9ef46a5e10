//! The column sums and the cross products AᵀA of a matrix A, in one pass over its rows.
//!
//! Each task packs a block of its rows and adds that block's products to its own tiles. The tiles of
//! all tasks are added up at the end.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::centered::Centered;
use super::mat::Mat;
use super::split::{cut, row_ranges};
use super::tile::{NonzeroTerms, PANEL, Packed, STRIP, Tile};
use crate::Result;
use crate::control::Job;
use crate::data::Buffer;
use crate::simd::vectorized;

/// Rows taken at a time: a panel of this height stays in the first-level cache.
const BLOCK: usize = 192;
/// The strips that cover a panel's columns.
const STRIPS: usize = PANEL / STRIP;

/// Fills the top of a block with the given rows of A.
type Pack<'a> = &'a (dyn Fn(Range<usize>, &mut Packed) -> Result<()> + Sync);

pub struct CrossProducts {
    pub sums: Vec<f64>,
    /// AᵀA, in the upper triangle.
    pub products: Mat,
}

impl CrossProducts {
    pub fn of(job: &Job, a: Centered) -> Result<Self> {
        Self::of_blocks(job, (a.rows(), a.cols()), &|rows, block| {
            a.pack(rows, block);
            Ok(())
        })
    }

    /// For a matrix of shape (n, p) that `pack` produces a block at a time.
    pub fn of_blocks(job: &Job, (n, p): (usize, usize), pack: Pack) -> Result<Self> {
        let ranges = row_ranges(n, BLOCK.max(2 * p));
        let tiles_of = |panel: usize| (p - panel * PANEL).div_ceil(STRIP);
        let panels = p.div_ceil(PANEL);
        let range_len = (0..panels).map(tiles_of).fold(0, usize::saturating_add);
        let mut tiles = Buffer::<Tile>::zeroed(range_len.saturating_mul(ranges.len()))?;

        // Spare threads divide the panels of a range of rows among them. That changes no sum.
        let teams = job.threads().div_ceil(ranges.len()).min(panels);
        let mut tasks = Vec::new();
        for (rows, mut rest) in ranges.iter().zip(tiles.chunks_exact_mut(range_len)) {
            let first = tasks.len();
            tasks.extend((0..teams).map(|_| (rows.clone(), Vec::new())));
            for panel in 0..panels {
                let own = rest.split_off_mut(..tiles_of(panel)).unwrap_or_default();
                tasks[first + panel % teams].1.push((panel, own));
            }
        }
        let partial = job.map(tasks, |(rows, mut own)| accumulate(job, pack, p, rows, &mut own))?;

        let sums = (0..p).map(|j| partial.iter().map(|sums| sums[j]).sum()).collect();
        let mut products = Mat::zeros(p, p)?;
        let (storage, stride) = products.storage();
        job.each(storage.chunks_mut(STRIP * stride).enumerate(), |(strip, columns)| {
            let mut start = 0;
            for (panel, rows) in cut(0..p.min((strip + 1) * STRIP), PANEL).enumerate() {
                for of_range in tiles.chunks_exact(range_len) {
                    let tile = &of_range[start + strip - panel * STRIPS];
                    for (column, terms) in columns.chunks_exact_mut(stride).zip(tile) {
                        column[rows.clone()].iter_mut().zip(terms).for_each(|(sum, t)| *sum += t);
                    }
                }
                start += tiles_of(panel);
            }
            Ok(())
        })?;
        Ok(Self { sums, products })
    }
}

/// Adds the products of `rows` to `own`, whose items are a panel's index and its tiles from the
/// diagonal down. Returns the sums of those panels' columns.
fn accumulate(
    job: &Job,
    pack: Pack,
    cols: usize,
    rows: Range<usize>,
    own: &mut [(usize, &mut [Tile])],
) -> Result<Vec<f64>> {
    /// Strips taken at a time: they stay in the second-level cache while the panels pass.
    const GROUP: usize = 8 * STRIPS;
    let mut block = Packed::zeros(BLOCK.min(rows.len()), cols)?;
    let mut terms = NonzeroTerms::default();
    let mut sums = vec![[0.0; PANEL]; cols.div_ceil(PANEL)];
    for rows in cut(rows, BLOCK) {
        let height = rows.len();
        pack(rows, &mut block)?;
        list_terms(&block, height, &mut terms);
        vectorized!(_ => for &(index, _) in &*own {
            let mut sum = [0.0; PANEL];
            for row in &block.panel(index)[..height] {
                sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            sums[index].iter_mut().zip(sum).for_each(|(total, sum)| *total += sum);
        });
        for strips in cut(0..cols.div_ceil(STRIP), GROUP) {
            job.check()?;
            vectorized!(simd => for (index, tiles) in &mut *own {
                let (right, diagonal) = (&block.panel(*index)[..height], *index * STRIPS);
                for strip in strips.start.max(diagonal)..strips.end {
                    let (panel, at) = (&block.panel(strip / STRIPS)[..height], strip % STRIPS * STRIP);
                    let below = strip - diagonal;
                    let width = PANEL.min((below + 1) * STRIP);
                    terms.add_tile(simd, strip, |i, r| panel[i][at + r], right, width, &mut tiles[below]);
                }
            });
        }
    }
    Ok(sums.into_flattened())
}

fn list_terms(block: &Packed, height: usize, terms: &mut NonzeroTerms) {
    let strips = block.cols().div_ceil(STRIP);
    terms.reset(strips, height);
    vectorized!(simd => for strip in 0..strips {
        let (panel, at) = (block.panel(strip / STRIPS), strip % STRIPS * STRIP);
        terms.list(
            strip,
            #[inline(always)]
            |i| f64x8::from_slice(simd, &panel[i][at..at + STRIP]).simd_ne(0.0).any_true(),
        );
    });
}
