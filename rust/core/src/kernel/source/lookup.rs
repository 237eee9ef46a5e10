//! Kernel values that are already in memory.

use super::traits::{ExactSums, KernelValues, Query};
use crate::Result;
use crate::kernel::encode::{AnySink, PATCH_ROWS, Patch, PatchBuffer};
use crate::simd::{Line, Real, WIDTH};

/// The time of a scattered read from a large matrix.
pub const LOOKUP_COST: f64 = 100.0;

type Read<'a, P> = dyn Fn(u32, &[u32], &mut [P]) + Send + Sync + 'a;

pub struct Lookup<'a, P = f64> {
    /// Where each column is stored.
    places: Vec<u32>,
    read: Box<Read<'a, P>>,
}

impl<'a, P> Lookup<'a, P> {
    /// `read(row, places, out)` copies the values of `row` at some of `places` into `out`.
    pub fn new(places: Vec<u32>, read: impl Fn(u32, &[u32], &mut [P]) + Send + Sync + 'a) -> Self {
        Self { places, read: Box::new(read) }
    }
}

impl<P: Real> KernelValues for Lookup<'_, P> {
    fn sweep(&self, rows: &[u32], columns: &[u32], _: &[u8], sink: AnySink) -> Result<()> {
        let places: Vec<u32> = columns.iter().map(|&id| self.places[id as usize]).collect();
        let PatchBuffer { lines, .. } = &mut PatchBuffer::new();
        for (panel, places) in places.chunks(WIDTH).enumerate() {
            for (patch, rows) in rows.chunks(PATCH_ROWS).enumerate() {
                lines.iter_mut().zip(rows).for_each(|(line, &row)| (self.read)(row, places, line));
                let (first_row, first_column) = (patch * PATCH_ROWS, panel * WIDTH);
                let lines = &lines[..rows.len()];
                sink(Patch { first_row, first_column, live: places.len(), lines }.into());
            }
        }
        Ok(())
    }
}

impl<P: Real> ExactSums for Lookup<'_, P> {
    fn add(&self, query: Query, sums: &mut [Line]) -> Result<()> {
        query.answer(self, LOOKUP_COST, sums)
    }
}
