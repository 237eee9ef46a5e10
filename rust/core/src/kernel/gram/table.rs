//! All the values of a [`Source`], computed once for the many fits of a cross-validation.
//!
//! A table answers exactly as its source would, so whether one fits in the budget changes no
//! result.

use super::block::Block;
use super::budget::Lease;
use super::engine::Engine;
use crate::Result;
use crate::control::Job;
use crate::kernel::encode::patch::{Patches, Precision};
use crate::kernel::encode::points::Points;
use crate::kernel::source::lookup;
use crate::kernel::source::sums::{Functions, Sums};
use crate::kernel::source::traits::Source;
use crate::simd::Real;
use crate::simd::vectors::gather;

/// Below this cost of a value, in multiply-adds, looking it up is no faster.
const WORTH_A_TABLE: f64 = 40.0;

struct Table<'a, P> {
    source: &'a dyn Source,
    values: Lease<'a, P>,
    size: usize,
    /// Each point's row and column.
    place: Vec<u32>,
}

/// A table of the points `ids`, if it pays and fits. Points that will be asked for together
/// should be neighbours in `ids`.
pub fn tabulate<'a>(engine: Engine<'a>, ids: &[u32]) -> Result<Option<Box<dyn Source + 'a>>> {
    if engine.source.is_single() {
        Table::<f32>::boxed(engine, ids)
    } else {
        Table::<f64>::boxed(engine, ids)
    }
}

impl<'a, P: Precision> Table<'a, P> {
    fn boxed(engine: Engine<'a>, ids: &[u32]) -> Result<Option<Box<dyn Source + 'a>>> {
        let (source, size) = (engine.source, ids.len());
        let bytes = size.saturating_mul(size).saturating_mul(size_of::<P>());
        if source.cost() < WORTH_A_TABLE || source.is_stored() || bytes > engine.budget.left() / 2 {
            return Ok(None);
        }
        let mut values = engine.budget.lend::<P>(size * size)?;
        engine.fill(ids, &Block::new(ids.to_vec()), values.chunks_exact_mut(size).collect())?;
        let mut place = vec![0; ids.iter().max().map_or(0, |&last| last as usize + 1)];
        (0..).zip(ids).for_each(|(i, &id)| place[id as usize] = i);
        Ok(Some(Box::new(Self { source, values, size, place })))
    }

    fn places(&self, ids: &[u32]) -> Vec<u32> {
        ids.iter().map(|&id| self.place[id as usize]).collect()
    }

    fn read<Q: Real>(&self, id: u32, places: &[u32], out: &mut [Q]) {
        let row = &self.values[self.place[id as usize] as usize * self.size..][..self.size];
        gather(row, places, out);
    }
}

impl<P: Precision> Source for Table<'_, P> {
    fn sweep(
        &self,
        rows: &[u32],
        columns: &[u32],
        _: &[u8],
        sink: &mut dyn FnMut(Patches),
    ) -> Result<()> {
        let read = |id, places: &_, out: &mut _| self.read(id, places, out);
        lookup::sweep(rows, &self.places(columns), read, &mut |patch| sink(P::tag(patch)));
        Ok(())
    }

    fn exact_sums(
        &self,
        rows: &[u32],
        functions: &Functions,
        columns: &[u32],
        job: &Job,
    ) -> Result<Sums> {
        if self.is_single() || self.linear().is_some() {
            return self.source.exact_sums(rows, functions, columns, job);
        }
        let read = |id, places: &_, out: &mut _| self.read(id, places, out);
        lookup::sums(rows, functions, &self.places(columns), read, job)
    }

    fn is_stored(&self) -> bool {
        true
    }

    // The solver's choices depend on the rest, which must therefore not change.

    fn cost(&self) -> f64 {
        self.source.cost()
    }

    fn bound(&self) -> f64 {
        self.source.bound()
    }

    fn diagonal(&self, ids: &[u32]) -> Vec<f64> {
        self.source.diagonal(ids)
    }

    fn is_symmetric(&self) -> bool {
        self.source.is_symmetric()
    }

    fn is_single(&self) -> bool {
        self.source.is_single()
    }

    fn error(&self, id: u32) -> f64 {
        self.source.error(id)
    }

    fn mean_error(&self, id: u32, mean: f64) -> Option<f64> {
        self.source.mean_error(id, mean)
    }

    fn linear(&self) -> Option<&Points<f64>> {
        self.source.linear()
    }
}
