//! The hot loops, each written once and compiled for every instruction set.

pub(crate) mod elementary;
pub(crate) mod level;
pub(crate) mod products;
mod real;
pub(crate) mod scans;
pub(crate) mod vectors;

use fearless_simd::prelude::*;

pub(crate) use level::vectorized;
pub use level::{available, instruction_set};

pub(crate) use real::{Real, load, splat};

/// The number of points that the loops handle side by side, one to a lane.
pub(crate) const WIDTH: usize = 128;

/// The most lanes that a vector of reals has.
pub(crate) const MOST_LANES: usize = 16;

/// AVX-512 and NEON have that many vector registers; older x86 sets have 16.
#[inline(always)]
pub(crate) fn has_32_registers<S: Simd>() -> bool {
    S::f64s::LEN == 8 || cfg!(target_arch = "aarch64")
}

/// One number for each of [`WIDTH`] points.
pub(crate) type Line<T = f64> = [T; WIDTH];
