//! Kernel values from a function of the user's, asked for in large blocks.

use std::fmt;
use std::sync::Arc;

use super::lookup::Lookup;
use super::training::KernelSource;
use super::traits::{ExactSums, Hints, KernelValues, Query};
use crate::Result;
use crate::control::Job;
use crate::data::numbers;
use crate::error::ensure;
use crate::kernel::encode::{AnySink, PATCH_ROWS, Patch};
use crate::simd::{Line, WIDTH};

/// Whatever the function does, it is far slower than reading a stored value.
const COST: f64 = 200.0;
/// The shape of an 8 MB block: large enough to hide the cost of a call, yet quick to interrupt.
const BLOCK: (usize, usize) = (40 * PATCH_ROWS, 8 * WIDTH);

type Function = dyn Fn(&[u32], &[u32]) -> Result<Vec<f64>> + Send + Sync;

/// Returns the kernel matrix between two lists of training rows, in row-major order.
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

impl Callback {
    /// The source for the training rows `ids`.
    pub(crate) fn source(&self, ids: &[u32], job: &Job) -> Result<KernelSource<'static>> {
        // A positive semidefinite kernel has its largest value on the diagonal.
        let (mut diagonal, mut bound) = (Vec::new(), 0.0_f64);
        for ids in ids.chunks(WIDTH) {
            job.check()?;
            let block = self.block(ids, ids)?;
            diagonal.extend(block.iter().step_by(ids.len() + 1));
            bound = block.iter().fold(bound, |most, value| most.max(value.abs()));
        }
        let hints = Hints { cost: COST, prefers_large_sweeps: true, ..Hints::default() };
        Ok(KernelSource::supplied(self.clone(), diagonal.into(), bound, hints))
    }

    fn block(&self, rows: &[u32], columns: &[u32]) -> Result<Vec<f64>> {
        let values = (self.0)(rows, columns)?;
        ensure!(
            values.len() == rows.len() * columns.len(),
            "the kernel function gave a matrix of the wrong size"
        );
        Ok(values)
    }
}

impl KernelValues for Callback {
    fn sweep(&self, rows: &[u32], columns: &[u32], _: &[u8], sink: AnySink) -> Result<()> {
        let width = (BLOCK.0 * BLOCK.1 / rows.len().max(1)).max(1).next_multiple_of(WIDTH);
        for (number, columns) in columns.chunks(width).enumerate() {
            let (block, places) = (self.block(rows, columns)?, numbers(columns.len()));
            let lookup = Lookup::new(places.clone(), |row, places, out: &mut [f64]| {
                let first = row as usize * columns.len() + places[0] as usize;
                out[..places.len()].copy_from_slice(&block[first..][..places.len()]);
            });
            lookup.sweep_f64(&numbers(rows.len()), &places, &[], &mut |patch| {
                sink(Patch { first_column: number * width + patch.first_column, ..patch }.into());
            })?;
        }
        Ok(())
    }
}

impl ExactSums for Callback {
    fn add(&self, query: Query, sums: &mut [Line]) -> Result<()> {
        for (number, rows) in query.rows.chunks(BLOCK.0).enumerate() {
            query.job.check()?;
            self.sweep_f64(rows, query.columns, &[], &mut |patch| {
                query.expansions.add(number * BLOCK.0, patch, sums);
            })?;
        }
        Ok(())
    }
}
