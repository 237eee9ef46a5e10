//! The whole kernel matrix, computed once for the many fits of a cross-validation.
//!
//! The stored values and the cost that the solver sees are those of the original source. So no
//! result depends on whether the matrix fits in the budget.

use std::sync::Arc;

use super::context::{Columns, Context};
use crate::Result;
use crate::kernel::source::{Hints, KernelSource, Lookup};
use crate::simd::Real;
use crate::simd::vectors::gather;

/// A value that costs less than this is computed as fast as it is looked up.
const WORTH_STORING: f64 = 40.0;

/// A source that looks up the values among the points `ids`, if that is faster and they fit in the
/// budget. Points that will be asked for together should be neighbours in `ids`.
pub fn tabulate<'a>(context: Context<'a>, ids: &[u32]) -> Result<Option<KernelSource<'a>>> {
    if context.source.is_float32() {
        store::<f32>(context, ids)
    } else {
        store::<f64>(context, ids)
    }
}

fn store<'a, P: Real>(context: Context<'a>, ids: &[u32]) -> Result<Option<KernelSource<'a>>> {
    let (hints, size) = (context.source.hints, ids.len());
    let bytes = size.saturating_mul(size).saturating_mul(size_of::<P>());
    if hints.cost < WORTH_STORING || hints.is_stored || bytes > context.budget.left() / 2 {
        return Ok(None);
    }
    let mut values = context.budget.lend::<P>(size * size)?;
    context.fill(ids, &Columns::new(ids.to_vec()), values.chunks_exact_mut(size).collect())?;
    let mut places = vec![0; ids.iter().max().map_or(0, |&last| last as usize + 1)];
    (0..).zip(ids).for_each(|(place, &id)| places[id as usize] = place);
    let lookup = Arc::new(Lookup::<P>::new(places.clone(), move |id, columns, out| {
        gather(&values[places[id as usize] as usize * size..][..size], columns, out);
    }));

    let mut source = context.source.clone();
    if !source.is_float32() && source.linear.is_none() {
        source.exact = lookup.clone();
    }
    (source.values, source.packing) = (lookup, None);
    source.hints = Hints { cost: hints.cost, is_stored: true, ..Hints::default() };
    Ok(Some(source))
}
