//! A set of points as the columns of kernel matrices: a class, or a part of a problem.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::budget::Lease;
use super::cache::{RowCache, Rows};
use super::engine::{ALWAYS_KEEP_COST, Engine};
use crate::Result;
use crate::simd::Real;

pub struct Block<'a, T> {
    pub(in crate::kernel) ids: Vec<u32>,
    /// Packed on first use, if the budget allows.
    pub(in crate::kernel) panels: OnceLock<Lease<'a, u8>>,
    /// The block's kernel values with itself, if several problems need them.
    own: Option<Mutex<RowCache<'a, T>>>,
}

impl<'a, T: Real> Block<'a, T> {
    /// A block for many sweeps.
    pub fn new(ids: Vec<u32>) -> Self {
        Self { ids, panels: OnceLock::new(), own: None }
    }

    /// A block for many problems, which remembers its values with itself.
    pub fn shared(ids: Vec<u32>, engine: Engine<'a>) -> Self {
        /// Long rows come back from main memory, which beats only a costly kernel.
        const SHORT: usize = 2048;
        let pays = !engine.source.is_stored()
            && (ids.len() <= SHORT || engine.row_cost() >= ALWAYS_KEEP_COST);
        Self {
            own: pays.then(|| Mutex::new(RowCache::new(engine.budget, ids.len()))),
            ..Self::new(ids)
        }
    }

    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// Fills in the values of some rows with this block. `ids` are the points behind all rows,
    /// among which the block's own start at `first`.
    pub(in crate::kernel) fn fill(
        &self,
        engine: Engine<'a>,
        ids: &[u32],
        first: usize,
        rows: &mut Rows<T>,
    ) -> Result<()> {
        let local =
            |row: u32| row.checked_sub(first as u32).filter(|&i| (i as usize) < self.ids.len());
        let mut wanted: Vec<_> = rows.iter_mut().collect();
        if let Some(own) = self.own() {
            wanted.retain_mut(|(row, place)| {
                let known = local(*row).and_then(|i| own.get(i));
                known.map(|known| place.copy_from_slice(&known[..self.ids.len()])).is_none()
            });
        }
        let points: Vec<u32> = wanted.iter().map(|row| ids[row.0 as usize]).collect();
        engine.fill(&points, self, wanted.iter_mut().map(|row| &mut *row.1).collect())?;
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
