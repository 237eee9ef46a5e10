//! Small helpers for vectors with an entry for each row.

use crate::Result;
use crate::error::{ensure, invalid};

/// The row numbers from 0 up to `count`.
pub(crate) fn numbers(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

/// Splits the first `count` elements off `slice`.
#[allow(clippy::mut_mut, reason = "the slice itself advances")]
pub(crate) fn take<'a, T>(slice: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    slice.split_off_mut(..count).expect("the slice is long enough")
}

/// Checks that `values` has an entry for each row of X, and that each obeys the rule.
pub(crate) fn check_vector(
    name: &str,
    values: &[f64],
    rows: usize,
    rule: &str,
    obeys: fn(f64) -> bool,
) -> Result<()> {
    ensure!(values.len() == rows, "{name} has {} values, but X has {rows} rows", values.len());
    let Some(row) = values.iter().position(|&value| !obeys(value)) else { return Ok(()) };
    Err(invalid!("{name} must be {rule}, but holds {} at row {row} (counting from 0)", values[row]))
}
