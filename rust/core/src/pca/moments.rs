//! Sums and cross products of columns, in one pass over the data.

use std::ops::Range;

use super::product::{PANEL, Panels, STRIP, Terms, Tile, add_cross_products, cut};
use super::source::{Centered, Source};
use super::table::Table;
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Dense};
use crate::simd::vectorized;

/// Rows taken at a time: a panel of this height stays in the first-level cache.
const BLOCK: usize = 192;

/// Cuts rows into runs that are summed apart. The cuts set the order of the additions, so they
/// depend on the shape alone. A run of at least `least` rows repays its own accumulator.
pub fn shares(rows: usize, least: usize) -> Vec<Range<usize>> {
    const MOST: usize = 16;
    let count = 1 << (rows / least).clamp(1, MOST).ilog2();
    cut(0..rows, rows.div_ceil(count)).collect()
}

/// The moments of a matrix A about zero.
pub struct Moments {
    pub count: usize,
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
                    let tile = &share[start + strip - panel * PANEL / STRIP];
                    for (column, terms) in columns.chunks_exact_mut(stride).zip(tile) {
                        column[rows.clone()].iter_mut().zip(terms).for_each(|(sum, t)| *sum += t);
                    }
                }
                start += tiles_of(panel);
            }
            Ok(())
        })?;
        Ok(Self { count: a.rows(), sums, products })
    }
}

/// Adds `rows` to the panels in `own` and returns the sums of those panels' columns.
fn accumulate(
    job: &Job,
    a: &dyn Source,
    rows: Range<usize>,
    own: &mut [(usize, &mut [Tile])],
) -> Result<Vec<f64>> {
    let mut block = Panels::zeros(BLOCK.min(rows.len()), a.cols())?;
    let mut terms = Terms::default();
    let mut sums = vec![[0.0; PANEL]; a.cols().div_ceil(PANEL)];
    for rows in cut(rows, BLOCK) {
        job.check()?;
        a.read(rows, &mut block)?;
        vectorized!(_ => for &(panel, _) in &*own {
            let mut sum = [0.0; PANEL];
            for row in block.panel(panel) {
                sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            sums[panel].iter_mut().zip(sum).for_each(|(total, sum)| *total += sum);
        });
        add_cross_products(&block, &mut terms, own);
    }
    Ok(sums.into_flattened())
}

/// The trace of AᵀA.
pub fn sum_of_squares(job: &Job, a: &dyn Source) -> Result<f64> {
    let parts = job.map(shares(a.rows(), STRIP), |rows| {
        let (mut block, mut sums) = (Panels::zeros(STRIP, a.cols())?, [0.0; PANEL]);
        for rows in cut(rows, STRIP) {
            a.read(rows, &mut block)?;
            vectorized!(_ => for row in (0..a.cols().div_ceil(PANEL)).flat_map(|j| block.panel(j)) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
            });
        }
        Ok(sums)
    })?;
    Ok(parts.as_flattened().iter().sum())
}

/// The mean of some rows and their cross products about it.
pub struct Scatter {
    /// A point near the mean that many entries of the data equal.
    pub origin: Vec<f64>,
    pub mean: Vec<f64>,
    pub products: Table,
}

impl Scatter {
    /// Takes the moments about a guess of the mean and corrects them, which saves a pass.
    /// Returns `None` if the guess was poor or `x` holds gaps or extreme magnitudes.
    pub fn in_one_pass(job: &Job, x: Dense) -> Result<Option<Self>> {
        /// The correction may cancel this share of a sum of squares: four bits.
        const CANCELLED: f64 = 15.0 / 16.0;
        /// In this range no square that matters has overflowed or underflowed.
        const SAFE: Range<f64> = 1e-150..1e150;

        let origin = sample_medians(x);
        let Moments { count, sums, mut products } = Moments::of(job, &Centered::new(x, &origin))?;
        let offsets: Vec<f64> = sums.iter().map(|sum| sum / count as f64).collect();
        let mut total = 0.0;
        for (j, sum) in sums.iter().enumerate() {
            let column = &mut products.column_mut(j)[..=j];
            if sum * offsets[j] > CANCELLED * column[j] {
                return Ok(None);
            }
            column.iter_mut().zip(&offsets).for_each(|(product, offset)| *product -= sum * offset);
            total += column[j];
        }
        let mean = origin.iter().zip(offsets).map(|(origin, offset)| origin + offset).collect();
        Ok(SAFE.contains(&total).then_some(Self { origin, mean, products }))
    }
}

/// A median lies within a standard deviation of the mean. Unlike the mean, it turns a column's
/// background value into exact zeros, which the products skip.
fn sample_medians(x: Dense) -> Vec<f64> {
    const SAMPLE: usize = 31;
    let count = SAMPLE.min(x.rows());
    let median = |j| {
        let mut sample = [0.0; SAMPLE];
        for (s, place) in sample[..count].iter_mut().enumerate() {
            *place = x.get(s * x.rows() / count, j);
        }
        *sample[..count].select_nth_unstable_by(count / 2, f64::total_cmp).1
    };
    (0..x.cols()).map(median).collect()
}
