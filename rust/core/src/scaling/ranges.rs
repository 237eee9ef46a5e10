//! The range of each feature, which defines a scaling.

use super::interval::{Interval, Map};
use crate::Result;
use crate::control::Job;
use crate::data::{push, reserve, zeros};
use crate::error::ensure;

/// The time to scale one value, in multiply-adds.
pub const VALUE_COST: f64 = 20.0;
/// The values handled between two checks for an interrupt, which read the clock.
pub const SPAN_VALUES: usize = 1 << 16;
/// Indices up to this many times the number of features are looked up rather than searched for.
/// The table then takes about as much memory as the ranges.
const TABLE_FACTOR: usize = 8;

#[derive(Debug)]
pub struct Scaling {
    pub(super) target: Interval,
    /// The index and range of each feature that varies, by index. The others are dropped.
    pub(super) features: Vec<(u32, Interval)>,
    /// A lookup table for small indices: 1 + the position in `features`, or 0 if it is dropped.
    places: Vec<u32>,
    /// The features in which an absent value becomes a nonzero one, and that value.
    pub(super) filled: Vec<(u32, f64)>,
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
    pub(super) fn range(&self, index: u32) -> Option<Interval> {
        let place = match self.places.get(index as usize) {
            Some(place) => place.checked_sub(1)? as usize,
            None => self.features.binary_search_by_key(&index, |feature| feature.0).ok()?,
        };
        Some(self.features[place].1)
    }
}

#[inline]
pub fn require_finite_image(image: f64, index: usize, row: usize) -> Result<f64> {
    ensure!(
        image.is_finite(),
        "feature {index} of row {row} (counting from 0) lies too far outside its range to be scaled"
    );
    Ok(image)
}

/// Collects `items`, which may be many enough to exhaust memory or to delay Ctrl-C.
pub fn collect<T>(items: impl Iterator<Item = T>, job: &Job) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    reserve(&mut vector, items.size_hint().0)?;
    for item in items {
        push(&mut vector, item)?;
        if vector.len().is_multiple_of(SPAN_VALUES) {
            job.check()?;
        }
    }
    Ok(vector)
}
