//! Kernel values between the rows of one training matrix.

use super::sums::{Functions, Sums};
use crate::Result;
use crate::control::Job;
use crate::kernel::encode::patch::Patches;
use crate::kernel::encode::points::Points;

/// Points are named by their row number in the matrix.
pub trait Source: Send + Sync {
    /// The time of one kernel value, in multiply-adds.
    fn cost(&self) -> f64;

    /// No kernel value exceeds this in size.
    fn bound(&self) -> f64;

    /// The kernel value of each point with itself.
    fn diagonal(&self, ids: &[u32]) -> Vec<f64>;

    /// The size of a stored panel, or 0 if panels are not worth storing.
    fn panel_bytes(&self) -> usize {
        0
    }

    /// Whether panels are not much larger than their points.
    fn is_dense(&self) -> bool {
        false
    }

    /// Stores the panel of up to one panel's points.
    fn pack(&self, _ids: &[u32], _panel: &mut [u8]) {}

    /// Hands `sink` the values between `rows` and `columns`, panel after panel. `panels` holds
    /// the stored panels of the columns, or nothing.
    fn sweep(
        &self,
        rows: &[u32],
        columns: &[u32],
        panels: &[u8],
        sink: &mut dyn FnMut(Patches),
    ) -> Result<()>;

    /// Whether sweeps compute in single precision.
    fn is_single(&self) -> bool {
        false
    }

    /// If so, a bound on the error of any value with this point.
    fn error(&self, _id: u32) -> f64 {
        0.0
    }

    /// If moreover errors are relative, a bound on the mean error of any values with this point,
    /// given their `mean`. The two means may be weighted alike.
    fn mean_error(&self, _id: u32, _mean: f64) -> Option<f64> {
        None
    }

    /// The functions, whose terms refer to `rows`, at each of `columns`, in double precision.
    fn exact_sums(
        &self,
        rows: &[u32],
        functions: &Functions,
        columns: &[u32],
        job: &Job,
    ) -> Result<Sums>;

    /// Whether swapping two points leaves their value the same to the last bit.
    fn is_symmetric(&self) -> bool {
        false
    }

    /// Whether the values are in memory already.
    fn is_stored(&self) -> bool {
        false
    }

    /// Whether each sweep has a high fixed cost, such as rebuilding its panels.
    fn prefers_large_sweeps(&self) -> bool {
        false
    }

    /// The points, if the kernel is their plain dot product.
    fn linear(&self) -> Option<&Points<f64>> {
        None
    }
}
