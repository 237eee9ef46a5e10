//! Rows that repeat, as they do in tables of categories and in resampled data.
//!
//! Duplicates have the same gradient, so the solver takes them as one variable whose bound is the
//! sum of theirs. Any way of distributing its value among them solves the whole problem.

use std::collections::HashMap;

use super::params::SvmType;
use super::samples::TrainingSet;
use crate::Result;
use crate::control::Job;
use crate::data::{Matrix, numbers};

/// Rows between two checks for an interruption.
const CHUNK: usize = 512;

/// For each row, the first row with the same values and target.
pub fn originals(set: &TrainingSet, job: &Job) -> Result<Vec<u32>> {
    let TrainingSet { x, y, params, rows, .. } = set;
    let mut originals = numbers(x.rows());
    let target =
        |row: u32| if params.svm_type == SvmType::OneClass { 0.0 } else { y[row as usize] };
    let hashes = job.map(rows.chunks(CHUNK), |rows| {
        Ok(rows.iter().map(|&row| hash(x, row, target(row))).collect::<Vec<_>>())
    })?;
    let mut entries = [Vec::new(), Vec::new()];
    let mut are_equal = |rows: [u32; 2]| {
        for (row, entries) in rows.into_iter().zip(&mut entries) {
            entries.clear();
            x.for_each_nonzero(row as usize, |column, value| entries.push((column, value)));
        }
        target(rows[0]) == target(rows[1]) && entries[0] == entries[1]
    };
    let mut firsts = HashMap::with_capacity(rows.len());
    for (rows, hashes) in rows.chunks(CHUNK).zip(hashes) {
        job.check()?;
        for (&row, hash) in rows.iter().zip(hashes) {
            let first = *firsts.entry(hash).or_insert(row);
            if first != row && are_equal([first, row]) {
                originals[row as usize] = first;
            }
        }
    }
    Ok(originals)
}

/// A dense row and its sparse form have the same hash. A collision only leaves duplicates unmerged.
fn hash(x: &Matrix, row: u32, target: f64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let term = |place: usize, value: f64| {
        let wide = u128::from(value.to_bits() ^ ODD.wrapping_mul(place as u64)) * u128::from(ODD);
        (wide as u64 ^ (wide >> 64) as u64) * u64::from(value != 0.0)
    };
    let mut sum = term(x.cols(), target);
    x.for_each_in_row(row as usize, |column, value| sum = sum.wrapping_add(term(column, value)));
    sum
}

/// A list of rows with its duplicates removed.
pub struct Distinct {
    pub rows: Vec<u32>,
    /// For each row of the original list, its index in `rows`.
    pub places: Vec<u32>,
}

impl Distinct {
    /// The distinct rows of each class.
    pub fn by_class(classes: &[Vec<u32>], originals: &[u32]) -> Vec<Self> {
        let mut known = vec![None; originals.len()];
        let distinct = |members: &Vec<u32>| {
            let mut rows = Vec::with_capacity(members.len());
            let place = |&row: &u32| {
                *known[originals[row as usize] as usize].get_or_insert_with(|| {
                    rows.push(row);
                    rows.len() as u32 - 1
                })
            };
            let places = members.iter().map(place).collect();
            Self { rows, places }
        };
        classes.iter().map(distinct).collect()
    }

    /// The `places` of this list followed by those of `others`, as indices into the joined `rows`.
    pub fn places_with(&self, others: &Self) -> Vec<u32> {
        let later = others.places.iter().map(|place| place + self.rows.len() as u32);
        self.places.iter().copied().chain(later).collect()
    }
}

/// The `values` of each distinct row's duplicates, combined by `join`.
pub fn merge(places: &[u32], values: &[f64], join: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut merged: Vec<f64> = Vec::with_capacity(values.len());
    for (&place, &value) in places.iter().zip(values) {
        match merged.get_mut(place as usize) {
            Some(earlier) => *earlier = join(*earlier, value),
            None => merged.push(value),
        }
    }
    merged
}

/// The bound of each distinct row.
pub fn merge_bounds(places: &[u32], bounds: &[f64]) -> Vec<f64> {
    merge(places, bounds, |a, b| (a + b).min(f64::MAX))
}

/// Shares each merged coefficient among its duplicates. They are filled to their `bounds` in order,
/// which gives the fewest support vectors.
pub fn distribute(places: &[u32], bounds: &[f64], coefficients: &[f64]) -> Vec<f64> {
    // If a merged variable is at its bound, each duplicate must reach its own despite rounding.
    let size = |(b, bound): (&f64, f64)| if b.abs() >= bound { f64::INFINITY } else { b.abs() };
    let mut left: Vec<f64> =
        coefficients.iter().zip(merge_bounds(places, bounds)).map(size).collect();
    let share = |(&place, bound): (&u32, &f64)| {
        let (left, whole) = (&mut left[place as usize], coefficients[place as usize]);
        let share = bound.min(*left);
        *left -= share;
        share.copysign(whole)
    };
    places.iter().zip(bounds).map(share).collect()
}
