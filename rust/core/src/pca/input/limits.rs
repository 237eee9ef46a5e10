//! Guards against data that is too large for memory, or for the range of float64.

use std::ops::Range;

use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, reserve};
use crate::error::ensure;
use crate::linalg::cut;

/// Entries of these magnitudes need no scaling. Even the squares of their cross products, and of
/// the rounding errors of those, stay within float64.
pub const SAFE_MAGNITUDES: Range<f64> = 1e-40..1e40;

pub fn require_in_range(holds: bool) -> Result<()> {
    ensure!(holds, "the variance of X, with its weights, is beyond the range of float64");
    Ok(())
}

/// Fails at once if the system cannot allocate this many floats. If they were allocated piece by
/// piece, it might grant each piece and then kill the process as they are filled.
pub fn require_memory(numbers: f64) -> Result<()> {
    /// Fewer numbers than this are not worth a system call.
    const FEW: f64 = 1e7;
    if numbers < FEW { Ok(()) } else { Buffer::<f64>::zeroed(numbers as usize).map(drop) }
}

/// The vector of `entry(i)` for `i` below `len`. It may be as long as a side of the data, so its
/// allocation can fail and filling it can be interrupted.
pub fn vector_from_fn<T>(
    job: &Job,
    len: usize,
    mut entry: impl FnMut(usize) -> T,
) -> Result<Vec<T>> {
    const CHECK_INTERVAL: usize = 1 << 20;
    let mut vector = Vec::new();
    reserve(&mut vector, len)?;
    for part in cut(0..len, CHECK_INTERVAL) {
        if part.len() == CHECK_INTERVAL {
            job.check()?;
        }
        vector.extend(part.map(&mut entry));
    }
    Ok(vector)
}
