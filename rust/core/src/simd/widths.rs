//! How many numbers the vector loops handle at once.

use fearless_simd::prelude::*;

/// The number of points that the kernel loops handle side by side, one to a lane.
pub const WIDTH: usize = 128;

/// One number for each of [`WIDTH`] points.
pub type Line<T = f64> = [T; WIDTH];

/// The most lanes that a vector of reals has.
pub const MOST_LANES: usize = 16;

/// The `f64` values in the widest vector, which is also the size of a cache line.
pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];

/// AVX-512 and NEON have 32 vector registers; older x86 sets have 16.
#[inline(always)]
pub fn has_32_registers<S: Simd>() -> bool {
    S::f64s::LEN == LANES || cfg!(target_arch = "aarch64")
}

/// The starts of the vectors of [`LANES`] that cover `len` values, which must fill at least one.
/// The last vector overlaps the one before it, so no loop over single values is needed.
#[inline(always)]
pub fn vector_starts(len: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(LANES)).map(move |vector| (vector * LANES).min(len - LANES))
}
