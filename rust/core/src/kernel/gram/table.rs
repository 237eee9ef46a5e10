//! The whole kernel matrix, computed once for the many fits of a cross-validation.
//!
//! The stored values and the cost that the solver sees are those of the original source. So no
//! result depends on whether the matrix fits in the budget.

use std::sync::Arc;

use super::engine::{Columns, Engine};
use crate::Result;
use crate::kernel::source::{Hints, KernelSource, Lookup};
use crate::simd::Real;
use crate::simd::vectors::gather;

/// A value that costs less than this is computed as fast as it is looked up.
const WORTH_STORING: f64 = 40.0;

/// A source that looks up the values among the points `ids`, if that is faster and they fit in the
/// budget. Points that will be asked for together should be neighbours in `ids`.
pub fn tabulate<'a>(engine: Engine<'a>, ids: &[u32]) -> Result<Option<Box<KernelSource<'a>>>> {
    if engine.source.is_single() { store::<f32>(engine, ids) } else { store::<f64>(engine, ids) }
}

fn store<'a, P: Real>(engine: Engine<'a>, ids: &[u32]) -> Result<Option<Box<KernelSource<'a>>>> {
    let (hints, size) = (engine.source.hints, ids.len());
    let bytes = size.saturating_mul(size).saturating_mul(size_of::<P>());
    if hints.cost < WORTH_STORING || hints.is_stored || bytes > engine.budget.left() / 2 {
        return Ok(None);
    }
    let mut values = engine.budget.lend::<P>(size * size)?;
    engine.fill(ids, &Columns::new(ids.to_vec()), values.chunks_exact_mut(size).collect())?;
    let mut places = vec![0; ids.iter().max().map_or(0, |&last| last as usize + 1)];
    (0..).zip(ids).for_each(|(place, &id)| places[id as usize] = place);
    let lookup = Arc::new(Lookup::<P>::new(places.clone(), move |id, columns, out| {
        gather(&values[places[id as usize] as usize * size..][..size], columns, out);
    }));

    let mut source = engine.source.clone();
    if !source.is_single() && source.linear.is_none() {
        source.exact = lookup.clone();
    }
    (source.values, source.packing) = (lookup, None);
    source.hints = Hints { cost: hints.cost, is_stored: true, ..Hints::default() };
    Ok(Some(Box::new(source)))
}
