//! The elementary functions that kernels need, on vectors, to within a few units of rounding.

use fearless_simd::prelude::*;

/// Adding this rounds a small number to an integer and leaves it in the low bits of the sum.
pub const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

/// `2^x` for `x <= 0`. Larger arguments, which rounding can produce, give 1.
#[inline(always)]
pub fn exp2<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    const BIAS: f64 = 1023.0;
    /// The Chebyshev fit of `(2^f - 1) / f` on `[-1/2, 1/2]`, highest power first.
    const FIT: [f64; 10] = [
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
    // At the lower clamp the exponent field is zero, so underflow gives exactly 0.
    let x = x.min(0.0).max(-BIAS);
    let biased = x + (ROUNDER + BIAS);
    let fraction = x - (biased - (ROUNDER + BIAS));
    let mut sum = S::f64s::splat(simd, FIT[0]);
    for &coefficient in &FIT[1..] {
        sum = sum.mul_add(fraction, coefficient);
    }
    sum.mul_add(fraction, 1.0) * (biased.bitcast::<S::u64s>() << 52).bitcast::<S::f64s>()
}

#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    let decay = exp2(simd, x.abs() * (-2.0 * std::f64::consts::LOG2_E));
    ((-decay + 1.0) / (decay + 1.0)).copysign(x)
}

#[inline(always)]
pub fn power<S: Simd>(simd: S, mut base: S::f64s, mut exponent: u32) -> S::f64s {
    let mut product = S::f64s::splat(simd, 1.0);
    while exponent > 0 {
        if exponent & 1 == 1 {
            product *= base;
        }
        base *= base;
        exponent >>= 1;
    }
    product
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::level::levels;

    #[test]
    fn every_instruction_set_matches_the_standard_library() {
        for (name, level) in levels() {
            for x in (0..20_000).map(|i| f64::from(i) * -0.050_3) {
                let [two, tangent, cube] = fearless_simd::dispatch!(level, simd => all(simd, x));
                assert!((two / x.exp2() - 1.0).abs() < 1e-15, "{name}: exp2({x})");
                assert!((tangent - x.tanh()).abs() < 1e-15, "{name}: tanh({x})");
                assert_eq!(cube, x * (x * x), "{name}: {x} cubed");
            }
            for (x, expected) in [(0.0, 1.0), (-1e9, 0.0), (f64::NEG_INFINITY, 0.0)] {
                assert_eq!(fearless_simd::dispatch!(level, simd => all(simd, x))[0], expected);
            }
        }
    }

    #[inline(always)]
    fn all<S: Simd>(simd: S, x: f64) -> [f64; 3] {
        let x = S::f64s::splat(simd, x);
        [exp2(simd, x)[0], tanh(simd, x)[0], power(simd, x, 3)[0]]
    }
}
