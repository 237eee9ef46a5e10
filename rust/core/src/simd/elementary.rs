//! The elementary functions that kernels need, on vectors, to within a few units of rounding.
//!
//! Each works in place on several vectors in step, so that their long chains of dependent
//! operations overlap.

use fearless_simd::prelude::*;

use super::real::{Real, splat};

/// Adding this rounds a small number to an integer and leaves it in the low bits of the sum.
pub const fn rounder<T: Real>() -> f64 {
    1.5 * (1_u64 << T::FRACTION_BITS) as f64
}

/// `2^x` for `x <= 0`. Larger arguments, which rounding can produce, give 1.
#[inline(always)]
pub fn exp2<S: Simd, T: Real, const N: usize>(simd: S, x: &mut [T::Native<S>; N]) {
    let offset = splat::<S, T>(simd, rounder::<T>() + T::EXPONENT_BIAS);
    let (mut fractions, mut scales) = (*x, *x);
    for n in 0..N {
        // At the lower clamp the exponent field is zero, so underflow gives exactly 0.
        let clamped = x[n].min(T::round(0.0)).max(T::round(-T::EXPONENT_BIAS));
        let biased = clamped + offset;
        fractions[n] = clamped - (biased - offset);
        scales[n] = T::Native::<S>::from_bits(biased.to_bits() << T::FRACTION_BITS);
        x[n] = splat::<S, T>(simd, T::EXP2_FIT[0]);
    }
    for &coefficient in &T::EXP2_FIT[1..] {
        for n in 0..N {
            x[n] = x[n].mul_add(fractions[n], T::round(coefficient));
        }
    }
    for n in 0..N {
        x[n] = x[n].mul_add(fractions[n], T::round(1.0)) * scales[n];
    }
}

#[inline(always)]
pub fn tanh<S: Simd, T: Real, const N: usize>(simd: S, x: &mut [T::Native<S>; N]) {
    let (one, mut decays) = (splat::<S, T>(simd, 1.0), *x);
    for decay in &mut decays {
        *decay = decay.abs() * T::round(-2.0 * std::f64::consts::LOG2_E);
    }
    exp2::<S, T, N>(simd, &mut decays);
    for (x, decay) in x.iter_mut().zip(decays) {
        *x = ((one - decay) / (one + decay)).copysign(*x);
    }
}

#[inline(always)]
pub fn power<S: Simd, T: Real, const N: usize>(
    simd: S,
    x: &mut [T::Native<S>; N],
    mut exponent: u32,
) {
    let mut bases = std::mem::replace(x, [splat::<S, T>(simd, 1.0); N]);
    while exponent > 0 {
        for (product, base) in x.iter_mut().zip(&mut bases) {
            if exponent & 1 == 1 {
                *product *= *base;
            }
            *base *= *base;
        }
        exponent >>= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::level::{on_every_instruction_set, vectorized};

    #[test]
    fn every_instruction_set_matches_the_standard_library() {
        check::<f64>(1e-15);
        check::<f32>(3.0 * f32::ROUNDING);
    }

    fn check<T: Real>(tolerance: f64) {
        on_every_instruction_set(|| {
            let all = |x| vectorized!(simd => all::<_, T>(simd, x));
            for x in (0..20_000).map(|i| T::round(f64::from(i) * -0.006_03).into()) {
                let [two, tangent, cube] = all(x);
                assert!((two / x.exp2() - 1.0).abs() < tolerance, "exp2({x})");
                assert!((tangent - x.tanh()).abs() < tolerance, "tanh({x})");
                assert!((cube - x.powi(3)).abs() <= tolerance * cube.abs(), "{x} cubed");
            }
            assert_eq!([0.0, -1e9, f64::NEG_INFINITY].map(|x| all(x)[0]), [1.0, 0.0, 0.0]);
            assert_eq!([1e9, 0.5].map(|x| all(x)[1]), [1.0, -all(-0.5)[1]]);
        });
    }

    #[inline(always)]
    fn all<S: Simd, T: Real>(simd: S, x: f64) -> [f64; 3] {
        let [mut two, mut tangent, mut cube] = [[splat::<S, T>(simd, x)]; 3];
        exp2::<S, T, 1>(simd, &mut two);
        tanh::<S, T, 1>(simd, &mut tangent);
        power::<S, T, 1>(simd, &mut cube, 3);
        [two, tangent, cube].map(|[vector]| vector[0].into())
    }
}
