//! The hot loops, each written once and compiled for every instruction set.

pub(crate) mod elementary;
pub(crate) mod level;
pub(crate) mod products;
pub(crate) mod scans;
pub(crate) mod vectors;

pub(crate) use level::vectorized;
pub use level::{available, instruction_set};

use bytemuck::Pod;
use fearless_simd::SimdFloatElement;

/// The number of points that the loops handle side by side, one to a lane.
pub(crate) const WIDTH: usize = 64;

/// One number for each of [`WIDTH`] points.
pub(crate) type Line<T = f64> = [T; WIDTH];

/// A type in which kernel values are stored.
pub(crate) trait Real: SimdFloatElement + Pod + Into<f64> + Send + Sync {
    /// The largest relative error of [`Real::round`].
    const ROUNDING: f64;

    fn round(value: f64) -> Self;
}

impl Real for f32 {
    const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;

    #[inline(always)]
    fn round(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    const ROUNDING: f64 = 0.0;

    #[inline(always)]
    fn round(value: f64) -> Self {
        value
    }
}
