//! A set of points that forms a block of columns in kernel matrices: a class, or a working set.
//!
//! In one-against-one training, all pairs that include a class share its block.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::cache::{RowCache, RowsToFill};
use super::context::{ALWAYS_CACHE_COST, Columns, Context};
use crate::Result;
use crate::simd::Real;

pub struct Block<'a, T> {
    pub(super) columns: Columns<'a>,
    /// The kernel values among the block's own points, if several problems need them.
    own: Option<Mutex<RowCache<'a, T>>>,
}

impl<'a, T: Real> Block<'a, T> {
    pub fn new(ids: Vec<u32>) -> Self {
        Self { columns: Columns::new(ids), own: None }
    }

    /// A block for many problems, which caches the kernel values among its own points.
    pub fn shared(ids: Vec<u32>, context: Context<'a>) -> Self {
        /// Longer cached rows come from main memory, which is slower than recomputing a cheap
        /// kernel.
        const SHORT: usize = 2048;
        let pays = !context.source.hints.is_stored
            && (ids.len() <= SHORT || context.row_cost() >= ALWAYS_CACHE_COST);
        Self {
            own: pays.then(|| Mutex::new(RowCache::new(context.budget, ids.len()))),
            ..Self::new(ids)
        }
    }

    pub fn ids(&self) -> &[u32] {
        &self.columns.ids
    }

    /// Fills in this block's columns of some `rows` of a problem. `ids` are all the points of the
    /// problem, and those of this block begin at `first`.
    pub(super) fn fill(
        &self,
        context: Context<'a>,
        ids: &[u32],
        first: usize,
        rows: &mut RowsToFill<T>,
    ) -> Result<()> {
        let local =
            |row: u32| row.checked_sub(first as u32).filter(|&i| (i as usize) < self.ids().len());
        let mut wanted: Vec<_> = rows.iter_mut().collect();
        if let Some(own) = self.own() {
            wanted.retain_mut(|(row, place)| {
                let known = local(*row).and_then(|i| own.get(i));
                known.map(|known| place.copy_from_slice(&known[..self.ids().len()])).is_none()
            });
        }
        let points: Vec<u32> = wanted.iter().map(|row| ids[row.0 as usize]).collect();
        context.fill(&points, &self.columns, wanted.iter_mut().map(|row| &mut *row.1).collect())?;
        if let Some(mut own) = self.own() {
            for (i, values) in
                wanted.iter().filter_map(|(row, values)| Some((local(*row)?, values)))
            {
                own.admit(&[i])?.missing.iter_mut().for_each(|new| new.1.copy_from_slice(values));
            }
        }
        Ok(())
    }

    fn own(&self) -> Option<MutexGuard<'_, RowCache<'a, T>>> {
        self.own.as_ref().map(|own| own.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
