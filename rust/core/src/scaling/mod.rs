//! Mapping each feature linearly onto an interval, as `svm-scale` does.
//!
//! Features go by their index in a data file, so that two files line up even if only one uses
//! index 0. Column `j` of a matrix is index `j` if it is `zero_based`, and else `j + 1`.

mod dense;
mod sparse;

pub use dense::Table;

use crate::Result;
use crate::control::Job;
use crate::data::{check_vector, reserve, zeros};
use crate::error::ensure;

/// Scaling one value, in multiply-adds.
const VALUE_COST: f64 = 20.0;
/// The values handled between two looks for an interrupt, which read the clock.
const SPAN_VALUES: usize = 1 << 16;
/// Indices up to this many times the number of features are looked up rather than searched for.
/// The table then takes about as much memory as the ranges.
const TABLE_FACTOR: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
    const ZERO: Self = Self { low: 0.0, high: 0.0 };

    /// An interval to scale to.
    pub fn target(low: f64, high: f64) -> Result<Self> {
        ensure!(
            low < high && (high - low).is_finite(),
            "the lower limit must lie a finite way below the upper, but they are {low:?} and {high:?}"
        );
        Ok(Self { low, high })
    }

    /// Where `value` goes in this interval. A feature whose range is one point is dropped.
    fn image(self, value: f64, from: Self) -> f64 {
        if from.low == from.high { 0.0 } else { Map { from, to: self }.at(value) }
    }

    /// Sets each place to the [`Interval::image`] of its value from its range. False if any
    /// needs more care than vector code can take.
    #[inline(always)]
    fn fill_quickly<'a, T: Copy + Into<f64> + 'a>(
        self,
        items: impl Iterator<Item = ((&'a mut f64, &'a T), Self)>,
    ) -> bool {
        let mut all_sound = true;
        for ((place, &value), from) in items {
            let (image, sound) = Map { from, to: self }.quickly(value.into());
            let is_dropped = from.low == from.high;
            *place = if is_dropped { 0.0 } else { image };
            all_sound &= if is_dropped { value.into().abs() <= f64::MAX } else { sound };
        }
        all_sound
    }

    #[inline(always)]
    fn including(self, value: f64) -> Self {
        self.joined(Self { low: value, high: value })
    }

    #[inline(always)]
    fn joined(self, other: Self) -> Self {
        // Comparing is faster than `min`, which has to mind NaN. Adding zero turns -0 into 0.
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
    fn quickly(self, value: f64) -> (f64, bool) {
        let Self { from, to } = self;
        let (rise, run) = ((to.high - to.low) * (value - from.low), from.high - from.low);
        let image = to.low + rise / run;
        (if value == from.high { to.high } else { image }, (run + image).abs() <= f64::MAX)
    }

    fn at(self, value: f64) -> f64 {
        let Self { from, to } = self;
        if value == from.low {
            return to.low;
        } else if value == from.high {
            return to.high;
        } else if let (image, true) = self.quickly(value) {
            return image;
        }
        // Halves do not overflow.
        let share = (value / 2.0 - from.low / 2.0) / (from.high / 2.0 - from.low / 2.0);
        to.low + (to.high - to.low) * share
    }
}

#[derive(Debug)]
pub struct Scaling {
    target: Interval,
    /// The index and range of each feature that varies, by index. The others are dropped.
    features: Vec<(u32, Interval)>,
    /// For the lower indices, one more than their place among the features, or 0.
    places: Vec<u32>,
    /// The features in which an absent value becomes a nonzero one, and that value.
    filled: Vec<(u32, f64)>,
    pub labels: Option<Map>,
}

impl Scaling {
    /// The indices of `ranges` must ascend.
    pub fn new(
        target: Interval,
        ranges: impl Iterator<Item = (u32, Interval)>,
        labels: Option<Map>,
        job: &Job,
    ) -> Result<Self> {
        let features = collect(ranges.filter(|(_, range)| range.low < range.high), job)?;
        let images =
            features.iter().map(|&(index, from)| (index, Map { from, to: target }.at(0.0)));
        let filled = collect(images.filter(|entry| entry.1 != 0.0), job)?;
        let mut places = zeros(TABLE_FACTOR * features.len())?;
        for (place, &(index, _)) in (1..).zip(&features) {
            places.get_mut(index as usize).into_iter().for_each(|entry| *entry = place);
        }
        Ok(Self { target, features, places, filled, labels })
    }

    pub fn target(&self) -> Interval {
        self.target
    }

    pub fn features(&self) -> &[(u32, Interval)] {
        &self.features
    }

    /// The indices of the features that `other` keeps and this scaling drops.
    pub fn lacks(&self, other: &Self) -> impl Iterator<Item = u32> {
        other.features.iter().map(|f| f.0).filter(|&index| self.range(index).is_none())
    }

    #[inline]
    fn range(&self, index: u32) -> Option<Interval> {
        let place = match self.places.get(index as usize) {
            Some(place) => place.checked_sub(1)? as usize,
            None => self.features.binary_search_by_key(&index, |feature| feature.0).ok()?,
        };
        Some(self.features[place].1)
    }
}

#[inline]
fn require_near(image: f64, index: usize, row: usize) -> Result<f64> {
    ensure!(
        image.is_finite(),
        "feature {index} of row {row} (counting from 0) lies too far outside its range to be scaled"
    );
    Ok(image)
}

fn collect<T>(items: impl Iterator<Item = T>, job: &Job) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    reserve(&mut vector, items.size_hint().0)?;
    for item in items {
        reserve(&mut vector, 1)?;
        vector.push(item);
        if vector.len().is_multiple_of(SPAN_VALUES) {
            job.check()?;
        }
    }
    Ok(vector)
}
