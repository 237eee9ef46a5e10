//! Sweeps over kernel values that are already in memory somewhere.

use super::sums::{Functions, Sums};
use crate::Result;
use crate::control::Job;
use crate::kernel::encode::patch::{PATCH_ROWS, Patch, PatchBuffer, Sink};
use crate::simd::{Real, WIDTH};

/// A scattered read from a large matrix, in multiply-adds.
pub const LOOKUP_COST: f64 = 100.0;

/// Hands `sink` the values that `read(row, columns, line)` picks, in the order of any other sweep.
pub fn sweep<P: Real>(
    rows: &[u32],
    columns: &[u32],
    read: impl Fn(u32, &[u32], &mut [P]),
    sink: Sink<P>,
) {
    let PatchBuffer { lines, .. } = &mut PatchBuffer::new();
    for (panel, columns) in columns.chunks(WIDTH).enumerate() {
        for (patch, rows) in rows.chunks(PATCH_ROWS).enumerate() {
            lines.iter_mut().zip(rows).for_each(|(line, &row)| read(row, columns, line));
            let (first_row, first_column) = (patch * PATCH_ROWS, panel * WIDTH);
            sink(Patch {
                first_row,
                first_column,
                live: columns.len(),
                lines: &lines[..rows.len()],
            });
        }
    }
}

/// The functions of `rows` at each of `columns`, from the values that `read` picks.
pub fn sums(
    rows: &[u32],
    functions: &Functions,
    columns: &[u32],
    read: impl Fn(u32, &[u32], &mut [f64]) + Sync,
    job: &Job,
) -> Result<Sums> {
    let mut sums = Sums::zeroed(functions, columns.len())?;
    job.each(columns.chunks(WIDTH).zip(sums.panels()), |(columns, sums)| {
        sweep(rows, columns, &read, &mut |patch| functions.add(patch, sums));
        Ok(())
    })?;
    Ok(sums)
}
