//! Single and double precision behind one name.

use bytemuck::Pod;
use fearless_simd::SimdFloatElement;
use fearless_simd::prelude::*;

/// A type in which kernel values are computed or stored.
pub trait Real: SimdFloatElement + Pod + Into<f64> + Send + Sync {
    /// The largest relative error of [`Real::round`].
    const ROUNDING: f64;

    const FRACTION_BITS: u32;
    const EXPONENT_BIAS: f64;
    /// The Chebyshev fit of `(2^f - 1) / f` on `[-1/2, 1/2]`, highest power first.
    const EXP2_FIT: &[f64];

    fn round(value: f64) -> Self;
}

impl Real for f32 {
    const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;
    const FRACTION_BITS: u32 = 23;
    const EXPONENT_BIAS: f64 = 127.0;
    const EXP2_FIT: &[f64] = &[
        1.545_316_29e-4,
        1.339_086_34e-3,
        9.618_082_56e-3,
        5.550_357_11e-2,
        2.402_265_08e-1,
        6.931_471_88e-1,
    ];

    #[inline(always)]
    fn round(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    const ROUNDING: f64 = 0.0;
    const FRACTION_BITS: u32 = 52;
    const EXPONENT_BIAS: f64 = 1023.0;
    const EXP2_FIT: &[f64] = &[
        7.070_977_866_508_138e-9,
        1.020_590_541_376_559_5e-7,
        1.321_545_163_322_143_4e-6,
        1.525_267_292_485_073_7e-5,
        1.540_353_042_477_652_9e-4,
        1.333_355_820_079_459_2e-3,
        9.618_129_107_618_665e-3,
        5.550_410_866_465_167e-2,
        0.240_226_506_959_100_75,
        0.693_147_180_559_946_2,
    ];

    #[inline(always)]
    fn round(value: f64) -> Self {
        value
    }
}

#[inline(always)]
pub fn splat<S: Simd, T: Real>(simd: S, value: f64) -> T::Native<S> {
    T::Native::<S>::splat(simd, T::round(value))
}

/// A vector of the first few `values`, converted to `T`.
#[inline(always)]
pub fn load<S: Simd, T: Real>(simd: S, values: &[impl Copy + Into<f64>]) -> T::Native<S> {
    let values = &values[..T::Native::<S>::LEN];
    T::Native::<S>::from_fn(simd, |lane| T::round(values[lane].into()))
}
