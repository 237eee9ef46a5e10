//! A cache for the rows of a square kernel matrix.
//!
//! It grows while the budget allows, and then evicts the oldest row first.

use super::budget::{Budget, Lease};
use crate::Result;
use crate::simd::{MOST_LANES, Real};

/// The cache grows by slabs of one huge page. It takes the first slab whatever the budget, because
/// a step of SMO needs a few rows at once.
const SLAB_BYTES: usize = 2 << 20;
/// A cache stops growing at this multiple of the unused budget, which leaves room for other caches.
const GROWTH_LIMIT: usize = 3;
const NONE: u32 = u32::MAX;

pub struct RowCache<'a, T> {
    budget: &'a Budget,
    slabs: Vec<Lease<'a, T>>,
    /// The length of a row, padded with zeros to whole vectors.
    stride: usize,
    slots_per_slab: usize,
    slot_of_row: Vec<u32>,
    slots: Vec<Slot>,
    /// The next slot to consider for eviction.
    hand: usize,
    batch: u64,
}

struct Slot {
    slab: u32,
    start: u32,
    row: u32,
    /// The last batch that asked for this row.
    batch: u64,
}

/// Rows to be filled in: the number of each, and the memory for its values.
pub type RowsToFill<'a, T> = Vec<(u32, &'a mut [T])>;

/// The outcome of [`RowCache::admit`].
pub struct Admission<'a, T> {
    /// How many of the wanted rows, from the first, now have a place.
    pub count: usize,
    /// Those among them that are new, which the caller must fill in.
    pub missing: RowsToFill<'a, T>,
}

impl<'a, T: Real> RowCache<'a, T> {
    pub fn new(budget: &'a Budget, size: usize) -> Self {
        let stride = size.max(1).next_multiple_of(MOST_LANES);
        Self {
            budget,
            slabs: Vec::new(),
            stride,
            slots_per_slab: (SLAB_BYTES / (stride * size_of::<T>())).min(size).max(1),
            slot_of_row: vec![NONE; size],
            slots: Vec::new(),
            hand: 0,
            batch: 0,
        }
    }

    #[inline(always)]
    pub fn get(&self, row: u32) -> Option<&[T]> {
        let slot = self.slots.get(self.slot_of_row[row as usize] as usize)?;
        Some(&self.slabs[slot.slab as usize][slot.start as usize..][..self.stride])
    }

    /// Finds places for as many of `rows` as fit together, which is at least one.
    pub fn admit(&mut self, rows: &[u32]) -> Result<Admission<'_, T>> {
        self.batch += 1;
        let (mut count, mut fresh) = (0, Vec::new());
        for &row in rows {
            if self.slot_of_row[row as usize] == NONE {
                let Some(slot) = self.vacate()? else { break };
                self.slots[slot].row = row;
                self.slot_of_row[row as usize] = slot as u32;
                fresh.push((slot, row));
            }
            self.slots[self.slot_of_row[row as usize] as usize].batch = self.batch;
            count += 1;
        }

        fresh.sort_unstable();
        let (size, per_slab) = (self.slot_of_row.len(), self.slots_per_slab);
        let mut fresh = fresh.into_iter().peekable();
        let mut missing = Vec::new();
        for (number, slab) in self.slabs.iter_mut().enumerate() {
            let (mut places, mut next) = (slab.chunks_exact_mut(self.stride), number * per_slab);
            while let Some((slot, row)) = fresh.next_if(|&(slot, _)| slot / per_slab == number) {
                let (place, padding) =
                    places.nth(slot - next).unwrap_or_default().split_at_mut(size);
                padding.fill(T::round(0.0));
                missing.push((row, place));
                next = slot + 1;
            }
        }
        Ok(Admission { count, missing })
    }

    /// A slot that the current batch does not use: a new one, or else the oldest.
    fn vacate(&mut self) -> Result<Option<usize>> {
        let slab_len = self.slots_per_slab * self.stride;
        if self.slots.len() == self.slabs.len() * self.slots_per_slab {
            let bytes = (self.slabs.len() + GROWTH_LIMIT) * slab_len * size_of::<T>();
            if self.slabs.is_empty() || bytes <= self.budget.left().saturating_mul(GROWTH_LIMIT) {
                self.slabs.push(self.budget.lend(slab_len)?);
            }
        }
        if self.slots.len() < self.slabs.len() * self.slots_per_slab {
            let start = (self.slots.len() % self.slots_per_slab * self.stride) as u32;
            self.slots.push(Slot { slab: self.slabs.len() as u32 - 1, start, row: NONE, batch: 0 });
            return Ok(Some(self.slots.len() - 1));
        }
        for _ in 0..self.slots.len() {
            let slot = self.hand;
            self.hand = (slot + 1) % self.slots.len();
            if self.slots[slot].batch != self.batch {
                self.slot_of_row[self.slots[slot].row as usize] = NONE;
                return Ok(Some(slot));
            }
        }
        Ok(None)
    }
}
