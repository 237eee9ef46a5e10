//! Data whose values are all small multiples of one step: pixels, counts, flags, short decimals.
//!
//! Such values are held as 16-bit integers. Their dot products are then exact, and take a
//! quarter of the time and memory.

use crate::simd::elementary::rounder;
use crate::simd::vectors::dot;

/// Below this squared norm, each value fits in 16 bits and each dot product in 32.
const LARGEST_NORM: f64 = (1 << 30) as f64;

/// The multiples of `step`.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    pub step: f64,
    /// How far a value may be from its multiple, since a number such as 0.3 is itself rounded.
    slack: f64,
}

impl Lattice {
    /// The lattice that a sample of nonzero values lies on, if any.
    pub fn guess(sample: &[f64]) -> Option<Self> {
        let sizes = || sample.iter().map(|value| value.abs());
        let (least, most) = (sizes().reduce(f64::min)?, sizes().reduce(f64::max)?);
        // The largest value gives the step more accurately than the smallest.
        let finest = Self { step: most / (most / least).round(), slack: 4.0 * f64::EPSILON * most };
        let decimals = [0.1, 0.01, 0.001, 0.0001].map(|step| Self { step, ..finest });
        [Self { step: 1.0, slack: 0.0 }, finest].into_iter().chain(decimals).find(|lattice| {
            (lattice.step * lattice.step).is_normal()
                && (most / lattice.step).powi(2) < LARGEST_NORM
                && sizes().all(|size| lattice.is_near(size, (size / lattice.step).round()))
        })
    }

    #[inline(always)]
    fn is_near(self, value: f64, multiple: f64) -> bool {
        // A huge step has a huge slack, which must not turn ordinary values into zero.
        let slack = if multiple == 0.0 { 0.0 } else { self.slack };
        (value - multiple * self.step).abs() <= slack
    }

    /// Writes `values` to `out` as multiples of the step and returns their norm in those
    /// units, or `None` if they are off the lattice. `values` is overwritten.
    #[inline(always)]
    pub fn encode(self, values: &mut [f64], out: &mut [i16]) -> Option<f64> {
        const ROUNDER: f64 = rounder::<f64>();
        let per_step = self.step.recip();
        let mut all_near = true;
        for (value, place) in values.iter_mut().zip(out) {
            let rounded = *value * per_step + ROUNDER;
            all_near &= self.is_near(*value, rounded - ROUNDER);
            *value = rounded - ROUNDER;
            *place = rounded.to_bits() as i16;
        }
        let norm = dot(values, values);
        (all_near && norm < LARGEST_NORM).then_some(norm)
    }
}
