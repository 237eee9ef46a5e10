//! Intervals, and the linear maps between them.

use crate::Result;
use crate::data::check_vector;
use crate::error::ensure;

#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub(super) const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
    pub(super) const ZERO: Self = Self { low: 0.0, high: 0.0 };

    /// An interval to scale to.
    pub fn target(low: f64, high: f64) -> Result<Self> {
        ensure!(
            low < high && (high - low).is_finite(),
            "the lower limit must lie a finite way below the upper, but they are {low:?} and {high:?}"
        );
        Ok(Self { low, high })
    }

    /// Where `value` goes in this interval. A feature whose range is one point is dropped.
    pub(super) fn image(self, value: f64, from: Self) -> f64 {
        if from.low == from.high { 0.0 } else { Map { from, to: self }.at(value) }
    }

    /// Sets each place to the [`Interval::image`] of its value from its range. Returns false if any
    /// value overflowed or was not finite; the caller must then redo them with `image`.
    #[inline(always)]
    pub(super) fn fill_unchecked<'a, T: Copy + Into<f64> + 'a>(
        self,
        items: impl Iterator<Item = ((&'a mut f64, &'a T), Self)>,
    ) -> bool {
        let mut all_finite = true;
        for ((place, &value), from) in items {
            let (image, finite) = Map { from, to: self }.unchecked(value.into());
            let is_dropped = from.low == from.high;
            *place = if is_dropped { 0.0 } else { image };
            all_finite &= if is_dropped { value.into().abs() <= f64::MAX } else { finite };
        }
        all_finite
    }

    #[inline(always)]
    pub(super) fn including(self, value: f64) -> Self {
        self.joined(Self { low: value, high: value })
    }

    #[inline(always)]
    pub(super) fn joined(self, other: Self) -> Self {
        // Comparing is faster than `min`, which has to handle NaN. Adding zero turns -0 into 0.
        Self {
            low: if other.low < self.low { other.low + 0.0 } else { self.low },
            high: if other.high > self.high { other.high + 0.0 } else { self.high },
        }
    }
}

/// The linear function that takes the ends of one interval exactly to those of another.
#[derive(Clone, Copy, Debug)]
pub struct Map {
    pub from: Interval,
    pub to: Interval,
}

impl Map {
    /// The map that takes the extremes of `y` to the ends of `to`.
    pub fn fit(y: &[f64], to: Interval) -> Result<Self> {
        ensure!(!y.is_empty(), "y has no values");
        check_vector("y", y, y.len(), "finite", f64::is_finite)?;
        Ok(Self { from: y.iter().copied().fold(Interval::EMPTY, Interval::including), to })
    }

    pub fn inverse(self) -> Self {
        Self { from: self.to, to: self.from }
    }

    /// The image of `value`, which must be finite.
    pub fn checked(self, value: f64) -> Result<f64> {
        let (image, Interval { low, high }) = (self.at(value), self.from);
        ensure!(image.is_finite(), "{value:?} cannot be scaled from the range {low:?} to {high:?}");
        Ok(image)
    }

    /// The image of `value` by LIBSVM's order of operations, which gives its digits, and whether
    /// all stayed finite. Having no branches, it can be vectorised.
    #[inline(always)]
    fn unchecked(self, value: f64) -> (f64, bool) {
        let Self { from, to } = self;
        let (rise, run) = ((to.high - to.low) * (value - from.low), from.high - from.low);
        let image = to.low + rise / run;
        (if value == from.high { to.high } else { image }, (run + image).abs() <= f64::MAX)
    }

    pub(super) fn at(self, value: f64) -> f64 {
        let Self { from, to } = self;
        if value == from.low {
            return to.low;
        } else if value == from.high {
            return to.high;
        } else if let (image, true) = self.unchecked(value) {
            return image;
        }
        // Halves do not overflow.
        let share = (value / 2.0 - from.low / 2.0) / (from.high / 2.0 - from.low / 2.0);
        to.low + (to.high - to.low) * share
    }
}
