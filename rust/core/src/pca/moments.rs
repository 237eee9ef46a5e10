//! Sums and cross products of columns, in one pass over the data.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::source::{Centered, Source};
use super::table::Table;
use super::tiles::{PANEL, Panels, STRIP, Terms, Tile, add_tile};
use super::{cut, shares};
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, zeros};
use crate::simd::vectorized;
use crate::simd::vectors::dot;

/// Rows taken at a time: a panel of this height stays in the first-level cache.
const BLOCK: usize = 192;
/// The strips that cover a panel's columns.
const STRIPS: usize = PANEL / STRIP;

/// The moments of a matrix A about zero.
pub struct Moments {
    pub sums: Vec<f64>,
    /// AᵀA, in the upper triangle.
    pub products: Table,
}

impl Moments {
    pub fn of(job: &Job, a: &dyn Source) -> Result<Self> {
        let p = a.cols();
        let shares = shares(a.rows(), BLOCK.max(2 * p));
        let tiles_of = |panel: usize| (p - panel * PANEL).div_ceil(STRIP);
        let panels = p.div_ceil(PANEL);
        let share_len = (0..panels).map(tiles_of).fold(0, usize::saturating_add);
        let mut tiles = Buffer::<Tile>::zeroed(share_len.saturating_mul(shares.len()))?;

        // Threads that outnumber the shares divide a share's panels, which changes no sum.
        let teams = job.threads().div_ceil(shares.len()).min(panels);
        let mut tasks = Vec::new();
        for (rows, mut rest) in shares.iter().zip(tiles.chunks_exact_mut(share_len)) {
            let first = tasks.len();
            tasks.extend((0..teams).map(|_| (rows.clone(), Vec::new())));
            for panel in 0..panels {
                let own = rest.split_off_mut(..tiles_of(panel)).unwrap_or_default();
                tasks[first + panel % teams].1.push((panel, own));
            }
        }
        let partial = job.map(tasks, |(rows, mut own)| accumulate(job, a, rows, &mut own))?;

        let sums = (0..p).map(|j| partial.iter().map(|sums| sums[j]).sum()).collect();
        let mut products = Table::zeros(p, p)?;
        let (storage, stride) = products.storage();
        job.each(storage.chunks_mut(STRIP * stride).enumerate(), |(strip, columns)| {
            let mut start = 0;
            for (panel, rows) in cut(0..p.min((strip + 1) * STRIP), PANEL).enumerate() {
                for share in tiles.chunks_exact(share_len) {
                    let tile = &share[start + strip - panel * STRIPS];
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

/// Adds `rows` to `own`, whose items are a panel's index and its tiles from the diagonal down.
/// Returns the sums of those panels' columns.
fn accumulate(
    job: &Job,
    a: &dyn Source,
    rows: Range<usize>,
    own: &mut [(usize, &mut [Tile])],
) -> Result<Vec<f64>> {
    /// Strips taken at a time: they stay in the second-level cache while the panels pass.
    const GROUP: usize = 8 * STRIPS;
    let mut block = Panels::zeros(BLOCK.min(rows.len()), a.cols())?;
    let mut terms = Terms::default();
    let mut sums = vec![[0.0; PANEL]; a.cols().div_ceil(PANEL)];
    for rows in cut(rows, BLOCK) {
        let height = rows.len();
        a.pack(job, rows, &mut block)?;
        list_terms(&block, height, &mut terms);
        vectorized!(_ => for &(index, _) in &*own {
            let mut sum = [0.0; PANEL];
            for row in &block.panel(index)[..height] {
                sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            sums[index].iter_mut().zip(sum).for_each(|(total, sum)| *total += sum);
        });
        for strips in cut(0..a.cols().div_ceil(STRIP), GROUP) {
            job.check()?;
            vectorized!(simd => for (index, tiles) in &mut *own {
                let (right, diagonal) = (&block.panel(*index)[..height], *index * STRIPS);
                for strip in strips.start.max(diagonal)..strips.end {
                    let (panel, at) = (&block.panel(strip / STRIPS)[..height], strip % STRIPS * STRIP);
                    let (below, terms) = (strip - diagonal, terms.of(strip));
                    let width = PANEL.min((below + 1) * STRIP);
                    add_tile(simd, terms, |i, r| panel[i][at + r], right, width, &mut tiles[below]);
                }
            });
        }
    }
    Ok(sums.into_flattened())
}

fn list_terms(block: &Panels, height: usize, terms: &mut Terms) {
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

/// The trace of AᵀA.
pub fn sum_of_squares(job: &Job, a: Centered) -> Result<f64> {
    let parts = job.map(shares(a.rows(), STRIP), |rows| {
        let (mut strip, mut sum) = (zeros(STRIP.min(rows.len()) * a.cols())?, 0.0);
        for rows in cut(rows, STRIP) {
            job.check()?;
            let strip = &mut strip[..rows.len() * a.cols()];
            a.read([rows, 0..a.cols()], strip, a.cols());
            sum += vectorized!(_ => dot(strip, strip));
        }
        Ok(sum)
    })?;
    Ok(parts.iter().sum())
}
