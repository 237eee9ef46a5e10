//! Columns that differ greatly in scale, such as a timestamp beside ordinary measurements.
//!
//! A variance below the rounding error of the largest usually means that columns are linearly
//! dependent. If some columns are themselves that small, it can be a real component instead. The
//! solvers must then resolve it, and whitening must not drop it.

use crate::Result;
use crate::error::ensure;
use crate::linalg::{HALF_DIGITS, NULL};

/// The sum of squares of each column of Z, if they are badly scaled. Otherwise it is empty.
#[derive(Default)]
pub struct ColumnScales {
    pub squares: Vec<f64>,
    /// The fraction of the largest variance down to which the solvers resolve components, if that
    /// is below [`NULL`].
    null: Option<f64>,
}

impl ColumnScales {
    /// Fails for wide data in which most columns are too small to be resolved.
    pub fn new(squares: Vec<f64>, is_wide: bool) -> Result<Self> {
        /// Smaller fractions would underflow in the solvers.
        const LEAST_NULL: f64 = 1e-200;
        let varying = squares.iter().copied().filter(|&square| square > 0.0);
        let largest = varying.clone().fold(0.0, f64::max);
        let ratio = varying.clone().fold(f64::INFINITY, f64::min) / largest;
        if ratio >= HALF_DIGITS {
            return Ok(Self::default());
        }
        // For wide data each singular vector mixes all columns, so its rounding error is on the
        // scale of the largest column.
        let lost = varying.clone().filter(|&square| square < NULL * largest).count();
        // Where the scales fall off gradually, many components are resolved before any is lost.
        let is_gradual =
            varying.clone().any(|square| (NULL..NULL / HALF_DIGITS).contains(&(square / largest)));
        ensure!(
            !is_wide || is_gradual || 2 * lost <= varying.count(),
            "X has more columns than rows, and column {} (counting from 0) varies over 1e12 times \
             as much as most others, so their components cannot be resolved; drop or rescale it",
            squares.iter().position(|&square| square == largest).unwrap_or_default()
        );
        let null = (HALF_DIGITS * ratio).max(LEAST_NULL);
        Ok(Self { squares, null: (null < NULL && !is_wide).then_some(null) })
    }

    pub fn are_bad(&self) -> bool {
        !self.squares.is_empty()
    }

    /// The fraction of the largest variance below which a component is not resolved.
    pub fn null(&self) -> f64 {
        self.null.unwrap_or(NULL)
    }

    /// The squares of the columns that vary, largest first. Unless those columns are nearly
    /// dependent, the j-th component's sum of squares is about as large as the j-th of these.
    pub fn descending(&self) -> Vec<f64> {
        let mut sorted: Vec<f64> = self.squares.iter().copied().filter(|&s| s > 0.0).collect();
        sorted.sort_unstable_by(|a, b| b.total_cmp(a));
        sorted
    }
}
