//! Kernel values from a function of the user's, asked for in large blocks.

use std::fmt;
use std::sync::Arc;

use super::lookup;
use super::sums::{Functions, Sums};
use super::traits::Source;
use crate::Result;
use crate::control::Job;
use crate::data::numbers;
use crate::error::ensure;
use crate::kernel::encode::patch::{PATCH_ROWS, Patch, Patches, Sink};
use crate::simd::WIDTH;

/// Whatever the function does, it is far slower than reading a stored value.
const COST: f64 = 200.0;
/// A block of 8 MB: enough to hide the cost of a call, and soon over.
const BLOCK: (usize, usize) = (40 * PATCH_ROWS, 8 * WIDTH);

type Function = dyn Fn(&[u32], &[u32]) -> Result<Vec<f64>> + Send + Sync;

/// Gives the kernel matrix, row by row, between two lists of training rows.
#[derive(Clone)]
pub struct Callback(pub Arc<Function>);

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Callback")
    }
}

impl PartialEq for Callback {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

pub struct External {
    callback: Callback,
    diagonal: Vec<f64>,
    /// The largest value seen near the diagonal. A proper kernel has none larger elsewhere.
    bound: f64,
}

impl External {
    pub fn new(callback: Callback, rows: &[u32], job: &Job) -> Result<Self> {
        let mut external = Self { callback, diagonal: Vec::new(), bound: 0.0 };
        for ids in rows.chunks(WIDTH) {
            job.check()?;
            let block = external.block(ids, ids)?;
            external.diagonal.extend(block.iter().step_by(ids.len() + 1));
            external.bound = block.iter().fold(external.bound, |most, value| most.max(value.abs()));
        }
        Ok(external)
    }

    fn block(&self, rows: &[u32], columns: &[u32]) -> Result<Vec<f64>> {
        let values = (self.callback.0)(rows, columns)?;
        ensure!(
            values.len() == rows.len() * columns.len(),
            "the kernel function gave a matrix of the wrong size"
        );
        Ok(values)
    }

    /// Hands `sink` the values of at most a block's height of rows.
    fn sweep_band(
        &self,
        rows: &[u32],
        first_row: usize,
        columns: &[u32],
        sink: Sink,
    ) -> Result<()> {
        let width = (BLOCK.0 * BLOCK.1 / rows.len().max(1)).max(1).next_multiple_of(WIDTH);
        for (number, columns) in columns.chunks(width).enumerate() {
            let block = &self.block(rows, columns)?;
            let read = |row: u32, places: &[u32], out: &mut [f64]| {
                let first = row as usize * columns.len() + places[0] as usize;
                out[..places.len()].copy_from_slice(&block[first..][..places.len()]);
            };
            lookup::sweep(&numbers(rows.len()), &numbers(columns.len()), read, &mut |patch| {
                let (first_row, first_column) =
                    (first_row + patch.first_row, number * width + patch.first_column);
                sink(Patch { first_row, first_column, ..patch });
            });
        }
        Ok(())
    }
}

impl Source for External {
    fn cost(&self) -> f64 {
        COST
    }

    fn bound(&self) -> f64 {
        self.bound
    }

    fn diagonal(&self, ids: &[u32]) -> Vec<f64> {
        ids.iter().map(|&id| self.diagonal[id as usize]).collect()
    }

    fn sweep(
        &self,
        rows: &[u32],
        columns: &[u32],
        _: &[u8],
        sink: &mut dyn FnMut(Patches),
    ) -> Result<()> {
        self.sweep_band(rows, 0, columns, &mut |patch| sink(Patches::Double(patch)))
    }

    fn exact_sums(
        &self,
        rows: &[u32],
        functions: &Functions,
        columns: &[u32],
        job: &Job,
    ) -> Result<Sums> {
        let mut sums = Sums::zeroed(functions, columns.len())?;
        let mut panels: Vec<_> = sums.panels().collect();
        for (number, rows) in rows.chunks(BLOCK.0).enumerate() {
            job.check()?;
            self.sweep_band(rows, number * BLOCK.0, columns, &mut |patch| {
                functions.add(patch, panels[patch.first_column / WIDTH]);
            })?;
        }
        drop(panels);
        Ok(sums)
    }

    fn prefers_large_sweeps(&self) -> bool {
        true
    }
}
