//! The kernel matrix of one problem. Rows are computed when the solver asks for them.
//!
//! A cached row is rounded to `T`, but a row that is summed without being stored is not. The choice
//! between the two depends only on how the solver has used the row, never on what the cache holds.
//! So neither the budget nor the number of threads can change a result.

use std::sync::Arc;

use super::block::Block;
use super::cache::{Admission, RowCache, RowsToFill};
use super::context::{ALWAYS_CACHE_COST, Context};
use crate::Result;
use crate::data::{numbers, take};
use crate::kernel::source::{Expansions, columns_per_task};
use crate::simd::vectors::{add_rows, gather};
use crate::simd::{Real, vectorized};

/// If a value costs less than this, computing a long row again is faster than caching it.
const CACHE_COST: f64 = 25.0;
/// The time to read one cached value in sequence.
const READ_COST: f64 = 6.0;
/// The time to gather one cached value: at best, and at worst, when each read is a cache miss.
const GATHER_COSTS: (f64, f64) = (12.0, 100.0);

/// A change in the coefficient of one row.
pub struct Move {
    pub row: u32,
    pub delta: f64,
    /// Whether the row is likely to move again.
    pub may_move_again: bool,
}

pub struct Gram<'a, T> {
    pub context: Context<'a>,
    blocks: Vec<Arc<Block<'a, T>>>,
    /// The point of each row and column.
    ids: Vec<u32>,
    cache: RowCache<'a, T>,
    /// Whether each row goes through the cache.
    cached: Vec<bool>,
    /// For a submatrix: the cache of the whole matrix, and the number of each row in it.
    parent: Option<(&'a RowCache<'a, T>, Vec<u32>)>,
    diagonal: Vec<T>,
}

impl<'a, T: Real> Gram<'a, T> {
    /// The matrix of the blocks' points, in order.
    pub fn new(context: Context<'a>, blocks: Vec<Arc<Block<'a, T>>>) -> Self {
        let ids: Vec<u32> = blocks.iter().flat_map(|block| block.ids()).copied().collect();
        let cache = RowCache::new(context.budget, ids.len());
        let cached = vec![context.row_cost() >= ALWAYS_CACHE_COST; ids.len()];
        Self { context, blocks, ids, cache, cached, parent: None, diagonal: Vec::new() }
    }

    /// The submatrix of the given rows and the same columns.
    pub fn subset(&self, rows: Vec<u32>) -> Gram<'_, T> {
        let mut subset = Gram::new(self.context, vec![Arc::new(Block::new(self.ids_of(&rows)))]);
        let spread = self.size() as f64 / rows.len() as f64;
        let gather_cost = (GATHER_COSTS.0 + READ_COST * spread).min(GATHER_COSTS.1);
        if gather_cost < self.context.source.hints.cost {
            subset.parent = Some((&self.cache, rows));
        }
        subset
    }

    pub fn size(&self) -> usize {
        self.ids.len()
    }

    /// A row, padded with zeros to whole vectors, if it is in the cache.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Option<&[T]> {
        self.cache.get(row as u32)
    }

    pub fn diagonal(&mut self) -> &[T] {
        if self.diagonal.is_empty() {
            self.diagonal =
                self.context.source.diagonal(&self.ids).into_iter().map(T::round).collect();
        }
        &self.diagonal
    }

    /// Each row's squared distance from `row` in the kernel's feature space, up to a constant.
    pub fn distances(&mut self, row: u32) -> Result<Vec<f64>> {
        let mut distances: Vec<f64> = self.diagonal().iter().map(|&value| value.into()).collect();
        self.add(&[Move { row, delta: -2.0, may_move_again: false }], &mut distances, |_| ())?;
        Ok(distances)
    }

    /// Prepares for a solver that asks for its rows a few at a time. About `moving` variables
    /// will move, if that is known, and the `free` ones are the likeliest.
    pub fn prefetch(&mut self, free: &[u32], moving: Option<usize>) -> Result<()> {
        /// If the whole matrix costs less than this, a batch of rows is too small to run in
        /// parallel.
        const UNSHARED: f64 = 4e7;
        /// A row costs this many times more on demand: batches are small, and some go unused.
        const ON_DEMAND: f64 = 2.5;
        self.cached.fill(true);
        let (Context { source, job, .. }, size) = (self.context, self.size());
        // When a whole problem is solved at once, about a quarter of its variables move.
        let moving = moving.unwrap_or(free.len().max(size / 4));
        let helped =
            job.has_idle_threads() && source.hints.cost * ((size * size) as f64) < UNSHARED;
        let at_once = size as f64 / if helped { job.threads() as f64 } else { 1.0 };
        if source.hints.prefers_large_sweeps || at_once < ON_DEMAND * moving as f64 {
            self.load(&numbers(size))?;
        } else if free.len() <= moving {
            self.load(free)?;
        }
        Ok(())
    }

    /// Adds `delta` times its row to `out` for each move. Calls `rounded` for the moves whose
    /// values were rounded to `T`.
    pub fn add(
        &mut self,
        moves: &[Move],
        out: &mut [f64],
        rounded: impl FnMut(&Move),
    ) -> Result<()> {
        if self.context.row_cost() >= CACHE_COST {
            moves.iter().for_each(|step| self.cached[step.row as usize] |= step.may_move_again);
        }
        let (cached, passing): (Vec<_>, Vec<_>) =
            moves.iter().partition(|step| self.cached[step.row as usize]);
        let split = |moves: &[&Move]| -> (Vec<u32>, Vec<f64>) {
            moves.iter().map(|step| (step.row, step.delta)).unzip()
        };

        let (rows, weights) = split(&passing);
        let (ids, mut rest) = (self.ids_of(&rows), &mut *out);
        if let Some(points) = self.context.source.linear() {
            self.context.project(points, &ids, &weights, &self.ids, rest)?;
        } else {
            for block in &self.blocks {
                let out = take(&mut rest, block.ids().len());
                self.context.accumulate(&ids, &weights, &block.columns, out)?;
            }
        }

        let (rows, weights) = split(&cached);
        let mut done = 0;
        while done < rows.len() {
            let batch = done..done + self.load(&rows[done..])?;
            let stored = rows[batch.clone()].iter().filter_map(|&row| self.cache.get(row));
            let terms: Vec<_> = stored.zip(weights[batch.clone()].iter().copied()).collect();
            let work = READ_COST * (terms.len() * out.len()) as f64;
            let span = columns_per_task(self.context.job, out.len(), work);
            self.context.job.each(out.chunks_mut(span).enumerate(), |(number, out)| {
                vectorized!(simd => add_rows(simd, &terms, number * span, out));
                Ok(())
            })?;
            done = batch.end;
        }
        let source = self.context.source;
        let inexact =
            if source.is_float32() && source.linear().is_none() { passing } else { Vec::new() };
        cached.into_iter().chain(inexact).for_each(rounded);
        Ok(())
    }

    /// The products of some rows with the vector `weights`, from unrounded values.
    pub fn exact_products(&self, rows: &[u32], weights: &[f64]) -> Result<Vec<f64>> {
        let nonzero = self.ids.iter().zip(weights).filter(|term| *term.1 != 0.0);
        let (ids, weights): (Vec<u32>, Vec<f64>) = nonzero.unzip();
        let Context { source, job, .. } = self.context;
        Ok(source
            .exact_sums(&ids, &Expansions::single(&weights), &self.ids_of(rows), job)?
            .first(rows.len()))
    }

    /// A bound on the error that adding these multiples of the rows leaves in any column.
    pub fn error(&self, weights: impl Iterator<Item = f64>) -> f64 {
        let source = self.context.source;
        let stored = T::ROUNDING * source.bound();
        let error = |id| source.errors.as_ref().map_or(stored, |bounds| bounds.error(id));
        let terms = weights.zip(&self.ids).filter(|term| term.0 != 0.0);
        terms.map(|(weight, &id)| weight.abs() * error(id)).sum()
    }

    /// If errors are relative, a bound on the mean error of values of `row` that have this `mean`.
    pub fn mean_error(&self, row: usize, mean: f64) -> Option<f64> {
        self.context.source.errors.as_ref()?.mean_error(self.ids[row], mean)
    }

    /// Brings as many of `rows` into the cache as fit together, and returns how many that is.
    pub fn load(&mut self, rows: &[u32]) -> Result<usize> {
        let Admission { count, mut missing } = self.cache.admit(rows)?;
        if let Some((parent, places)) = &self.parent {
            missing = inherit(self.context, parent, places, missing)?;
        }
        // Split each missing row into a part for each block of columns.
        let mut parts: Vec<RowsToFill<T>> = Vec::new();
        for width in self.blocks.iter().map(|block| block.ids().len()) {
            parts.push(missing.iter_mut().map(|(row, rest)| (*row, take(rest, width))).collect());
        }
        let mut mirrored = Vec::new();
        let whole = missing.len() == self.ids.len() && self.context.source.is_symmetric();
        if let ([left, right], true) = (&mut parts[..], whole) {
            // In a whole matrix of two blocks, the upper right is the transpose of the lower left.
            left.sort_unstable_by_key(|part| part.0);
            right.sort_unstable_by_key(|part| part.0);
            mirrored = right.drain(..self.blocks[0].ids().len()).collect();
        }
        let mut first = 0;
        for (block, parts) in self.blocks.iter().zip(&mut parts) {
            block.fill(self.context, &self.ids, first, parts)?;
            first += block.ids().len();
        }
        mirror(&parts[0][mirrored.len()..], &mut mirrored);
        Ok(count)
    }

    fn ids_of(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|&row| self.ids[row as usize]).collect()
    }
}

/// Sets `out` to the transpose of `rows`.
fn mirror<T: Real>(rows: &[(u32, &mut [T])], out: &mut RowsToFill<T>) {
    /// Rows read together, so that each write fills a cache line.
    const BAND: usize = 16;
    for (number, band) in rows.chunks(BAND).enumerate() {
        for (i, (_, out)) in out.iter_mut().enumerate() {
            out[number * BAND..].iter_mut().zip(band).for_each(|(place, row)| *place = row.1[i]);
        }
    }
}

/// Gathers from `parent` the rows that it holds, and returns the others.
fn inherit<'r, T: Real>(
    context: Context,
    parent: &RowCache<T>,
    places: &[u32],
    rows: RowsToFill<'r, T>,
) -> Result<RowsToFill<'r, T>> {
    let (mut inherited, mut others) = (Vec::new(), Vec::new());
    for (row, place) in rows {
        match parent.get(places[row as usize]) {
            Some(values) => inherited.push((values, place)),
            None => others.push((row, place)),
        }
    }
    let pieces = context.job.pieces(2.0 * GATHER_COSTS.0 * (inherited.len() * places.len()) as f64);
    let span = inherited.len().div_ceil(pieces).max(1);
    context.job.each(inherited.chunks_mut(span), |inherited| {
        inherited.iter_mut().for_each(|(values, out)| gather(values, places, out));
        Ok(())
    })?;
    Ok(others)
}
