//! The kernel matrix of one problem, computed as far as the solver asks for it.
//!
//! Whether a row is rounded to `T` depends only on how the solver has used it, never on what
//! the cache happens to hold. So neither the budget nor the threads can change a result.

use std::sync::Arc;

use super::cache::RowCache;
use super::engine::{Block, Engine};
use crate::Result;
use crate::data::take;
use crate::simd::vectors::add_rows;
use crate::simd::{Real, vectorized};

/// From this cost of a value, in multiply-adds, even a row unlikely to return is worth storing.
const ALWAYS_KEEP_COST: f64 = 80.0;
/// Wide data with at most this many points has its whole matrix computed in one sweep.
const WHOLE_WIDE: usize = 2048;
/// Reading one stored value in sequence, in multiply-adds.
const READ_COST: f64 = 6.0;
/// Picking a stored value from a row, and the same if it has a cache line to itself.
const PICK_COSTS: (f64, f64) = (12.0, 100.0);

/// A change in the coefficient of one row.
pub struct Move {
    pub row: u32,
    pub delta: f64,
    /// Whether the row is likely to move again.
    pub returns: bool,
}

pub struct Gram<'a, T> {
    pub engine: Engine<'a>,
    blocks: Vec<Arc<Block<'a, T>>>,
    /// The point behind each row and column.
    ids: Vec<u32>,
    cache: RowCache<'a, T>,
    /// The rows that go through the cache.
    kept: Vec<bool>,
}

impl<'a, T: Real> Gram<'a, T> {
    /// The matrix of the blocks' points, in order.
    pub fn new(engine: Engine<'a>, blocks: Vec<Arc<Block<'a, T>>>) -> Self {
        let ids: Vec<u32> = blocks.iter().flat_map(|block| block.ids()).copied().collect();
        let keep = engine.source.cost() >= ALWAYS_KEEP_COST && engine.source.linear().is_none();
        let (cache, kept) = (RowCache::new(engine.budget, ids.len()), vec![keep; ids.len()]);
        Self { engine, blocks, ids, cache, kept }
    }

    /// The matrix of some of the rows.
    pub fn subset(&self, rows: &[u32]) -> Result<Self> {
        Ok(Self::new(self.engine, vec![Arc::new(self.engine.pack(self.ids_of(rows))?)]))
    }

    pub fn size(&self) -> usize {
        self.ids.len()
    }

    /// Whether computing the whole matrix at once beats computing rows as they are needed.
    pub fn prefers_whole(&self) -> bool {
        self.engine.source.is_wide() && self.size() <= WHOLE_WIDE
    }

    /// Stores every row, as far as the budget allows.
    pub fn keep_whole(&mut self) -> Result<()> {
        self.kept.fill(true);
        self.load(&(0..self.size() as u32).collect::<Vec<_>>()).map(drop)
    }

    /// Sets `out`, row by row, to the square matrix of `rows`.
    pub fn tile<U: Real>(&self, rows: &[u32], out: &mut [U]) -> Result<()> {
        let spread = self.size() as f64 / rows.len() as f64;
        let pick_cost = (PICK_COSTS.0 + READ_COST * spread).min(PICK_COSTS.1);
        let worth_picking = pick_cost < self.engine.source.cost();
        let (mut stored, mut missing, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (&row, place) in rows.iter().zip(out.chunks_exact_mut(rows.len())) {
            if let Some(values) = self.cache.get(row).filter(|_| worth_picking) {
                stored.push((values, place));
            } else {
                missing.push(self.ids[row as usize]);
                places.push(place);
            }
        }
        let pieces = self.engine.job.pieces(pick_cost * (stored.len() * rows.len()) as f64);
        let span = stored.len().div_ceil(pieces).max(1);
        self.engine.job.each(stored.chunks_mut(span), |stored| {
            for (values, out) in stored {
                for (place, &column) in out.iter_mut().zip(rows) {
                    *place = U::round(values[column as usize].into());
                }
            }
            Ok(())
        })?;
        self.engine.fill(&missing, &Engine::loose::<T>(self.ids_of(rows)), places)
    }

    /// Adds `delta` times its row to `out` for each move. Calls `rounded` for the moves whose
    /// values were rounded to `T`.
    pub fn add(
        &mut self,
        moves: &[Move],
        out: &mut [f64],
        rounded: impl FnMut(&Move),
    ) -> Result<()> {
        if self.engine.source.linear().is_none() {
            moves.iter().for_each(|step| self.kept[step.row as usize] |= step.returns);
        }
        let (kept, passing): (Vec<_>, Vec<_>) =
            moves.iter().partition(|step| self.kept[step.row as usize]);
        let split = |moves: &[&Move]| -> (Vec<u32>, Vec<f64>) {
            moves.iter().map(|step| (step.row, step.delta)).unzip()
        };

        let (rows, weights) = split(&passing);
        let (ids, mut rest) = (self.ids_of(&rows), &mut *out);
        for block in &self.blocks {
            self.engine.accumulate(&ids, &weights, block, take(&mut rest, block.ids().len()))?;
        }

        let (rows, weights) = split(&kept);
        let mut done = 0;
        while done < rows.len() {
            let batch = done..done + self.load(&rows[done..])?;
            let stored = rows[batch.clone()].iter().filter_map(|&row| self.cache.get(row));
            let terms: Vec<_> = stored.zip(weights[batch.clone()].iter().copied()).collect();
            let span = self.engine.span(out.len(), READ_COST * (terms.len() * out.len()) as f64);
            self.engine.job.each(out.chunks_mut(span).enumerate(), |(number, out)| {
                vectorized!(_ => add_rows(&terms, number * span, out));
                Ok(())
            })?;
            done = batch.end;
        }
        kept.into_iter().for_each(rounded);
        Ok(())
    }

    /// The products of some rows with the vector `weights`, from unrounded values.
    pub fn exact_products(&self, rows: &[u32], weights: &[f64]) -> Result<Vec<f64>> {
        let nonzero = self.ids.iter().zip(weights).filter(|term| *term.1 != 0.0);
        let (ids, weights): (Vec<u32>, Vec<f64>) = nonzero.unzip();
        let mut out = vec![0.0; rows.len()];
        self.engine.accumulate(&ids, &weights, &Engine::loose::<T>(self.ids_of(rows)), &mut out)?;
        Ok(out)
    }

    /// Brings as many of `rows` into the cache as fit together, and returns how many that is.
    fn load(&mut self, rows: &[u32]) -> Result<usize> {
        let mut admission = self.cache.admit(rows)?;
        let mut first = 0;
        for block in &self.blocks {
            let size = block.ids().len();
            let local = |row: u32| row.checked_sub(first).filter(|&i| (i as usize) < size);
            let mut parts: Vec<(u32, &mut [T])> =
                admission.missing.iter_mut().map(|(row, rest)| (*row, take(rest, size))).collect();
            if let Some(own) = block.own() {
                parts.retain_mut(|(row, part)| {
                    let known = local(*row).and_then(|i| own.get(i));
                    known.map(|known| part.copy_from_slice(known)).is_none()
                });
            }
            let ids: Vec<u32> = parts.iter().map(|part| self.ids[part.0 as usize]).collect();
            self.engine.fill(&ids, block, parts.iter_mut().map(|part| &mut *part.1).collect())?;
            if let Some(mut own) = block.own() {
                for (i, part) in parts.iter().filter_map(|(row, part)| Some((local(*row)?, part))) {
                    own.admit(&[i])?.missing.iter_mut().for_each(|new| new.1.copy_from_slice(part));
                }
            }
            first += size as u32;
        }
        Ok(admission.count)
    }

    fn ids_of(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|&row| self.ids[row as usize]).collect()
    }
}
