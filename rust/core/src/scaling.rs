//! Mapping each feature linearly onto an interval, as `svm-scale` does.
//!
//! Features go by their index in a data file, so that two files line up even if only one uses
//! index 0. Column `j` of a matrix is index `j` if it is `zero_based`, and else `j + 1`.

use std::collections::BTreeMap;

use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Csr, Matrix, check_vector, reserve, zeros};
use crate::error::{ensure, invalid};

/// Scaling one value, in multiply-adds.
const VALUE_COST: f64 = 50.0;

#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    /// An interval to scale to.
    pub fn target(low: f64, high: f64) -> Result<Self> {
        ensure!(
            low < high && (high - low).is_finite(),
            "the lower limit must lie a finite way below the upper, but they are {low:?} and {high:?}"
        );
        Ok(Self { low, high })
    }

    fn including(self, value: f64) -> Self {
        // Adding zero turns -0 into 0.
        Self { low: self.low.min(value + 0.0), high: self.high.max(value + 0.0) }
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

    #[inline]
    fn at(self, value: f64) -> f64 {
        let Self { from, to } = self;
        if value == from.low {
            return to.low;
        } else if value == from.high {
            return to.high;
        }
        // LIBSVM's order of operations gives its digits, but can overflow where halves do not.
        let (rise, run) = ((to.high - to.low) * (value - from.low), from.high - from.low);
        if rise.is_finite() && run.is_finite() {
            return to.low + rise / run;
        }
        let share = (value / 2.0 - from.low / 2.0) / (from.high / 2.0 - from.low / 2.0);
        to.low + (to.high - to.low) * share
    }
}

#[derive(Clone, Debug)]
pub struct Scaling {
    target: Interval,
    /// The index and range of each feature that varies, by index. The others are dropped.
    features: Vec<(u32, Interval)>,
    /// The features in which an absent value becomes a nonzero one, and that value.
    filled: Vec<(u32, f64)>,
    pub labels: Option<Map>,
}

impl Scaling {
    pub fn new(target: Interval, ranges: BTreeMap<u32, Interval>, labels: Option<Map>) -> Self {
        let features: Vec<_> = ranges.into_iter().filter(|(_, r)| r.low < r.high).collect();
        let zeros = features.iter().map(|&(index, from)| (index, Map { from, to: target }.at(0.0)));
        Self { target, filled: zeros.filter(|entry| entry.1 != 0.0).collect(), features, labels }
    }

    /// Finds the range of each feature. An absent value counts as 0.
    pub fn fit(x: &Matrix, zero_based: bool, target: Interval, control: &Control) -> Result<Self> {
        const UNSEEN: (Interval, usize) = (Interval::EMPTY, 0);
        ensure!(x.rows() > 0, "X has no rows");
        // A place for every column is affordable only if there are as many entries.
        let (mut near, mut far) = (vec![UNSEEN; x.cols().min(x.stored())], BTreeMap::new());
        control.run(0.0, |job| {
            (0..x.rows()).try_for_each(|i| {
                let mut finite = true;
                x.for_each_nonzero(i, |j, value| {
                    let seen = near.get_mut(j).unwrap_or_else(|| far.entry(j).or_insert(UNSEEN));
                    *seen = (seen.0.including(value), seen.1 + 1);
                    finite &= value.is_finite();
                });
                if finite { poll(job, i) } else { x.require_finite_row(i) }
            })
        })?;
        let seen = near.into_iter().enumerate().chain(far).filter(|(_, seen)| seen.1 > 0);
        let ranges = seen.map(|(j, (range, count))| {
            let range = if count < x.rows() { range.including(0.0) } else { range };
            (j as u32 + u32::from(!zero_based), range)
        });
        Ok(Self::new(target, ranges.collect(), None))
    }

    pub fn target(&self) -> Interval {
        self.target
    }

    pub fn features(&self) -> &[(u32, Interval)] {
        &self.features
    }

    /// The indices of the features that `other` keeps and this scaling drops.
    pub fn lacks(&self, other: &Self) -> Vec<u32> {
        other.features.iter().map(|f| f.0).filter(|&index| self.range(index).is_none()).collect()
    }

    /// Scales every row into a table as wide as `x`.
    pub fn dense(&self, x: &Matrix, zero_based: bool, control: &Control) -> Result<Vec<f64>> {
        let (first, cols) = (usize::from(!zero_based), x.cols());
        let outside = |index: &usize| !(first..first + cols).contains(index);
        if let Some(index) = self.features.iter().map(|f| f.0 as usize).rfind(outside) {
            return Err(invalid!("X has {cols} columns, so it lacks feature {index}"));
        }
        let mut table = zeros(x.rows().saturating_mul(cols))?;
        let work = VALUE_COST * table.len() as f64;
        control.run(work, |job| {
            let span = x.rows().div_ceil(job.pieces(work));
            job.each(table.chunks_mut((span * cols).max(1)).enumerate(), |(piece, rows)| {
                (piece * span..).zip(rows.chunks_mut(cols)).try_for_each(|(i, row)| {
                    self.scale_row(x, zero_based, i, |index, v| row[index as usize - first] = v)
                })
            })
        })?;
        Ok(table)
    }

    /// Scales every row into a sparse matrix, and tells whether that is zero-based.
    pub fn sparse(
        &self,
        x: &Matrix,
        zero_based: bool,
        control: &Control,
    ) -> Result<(Csr<'static>, bool)> {
        let first = u32::from(!zero_based && self.range(0).is_none());
        let highest = self.features.last().map_or(0, |feature| feature.0 as usize);
        let end = (x.cols() + usize::from(!zero_based)).max(highest + 1);
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        let most = x.rows().saturating_mul(self.row_size(x));
        reserve(&mut columns, most)?;
        reserve(&mut values, most)?;
        control.run(0.0, |job| {
            (0..x.rows()).try_for_each(|i| {
                self.scale_row(x, zero_based, i, |index, value| {
                    columns.push(index - first);
                    values.push(value);
                })?;
                starts.push(values.len());
                poll(job, i)
            })
        })?;
        Ok((Csr::new(starts, columns, values, end - first as usize)?, first == 0))
    }

    /// A bound on the mean number of nonzeros in a scaled row of `x`.
    pub(crate) fn row_size(&self, x: &Matrix) -> usize {
        (self.filled.len() + x.stored().div_ceil(x.rows().max(1))).min(self.features.len())
    }

    /// Calls `visit` with the index and value of each nonzero of the scaled row `i`, in order.
    #[inline]
    pub(crate) fn scale_row(
        &self,
        x: &Matrix,
        zero_based: bool,
        i: usize,
        mut visit: impl FnMut(u32, f64),
    ) -> Result<()> {
        let mut overflow = None;
        let mut emit = |index, value: f64| {
            if !value.is_finite() {
                overflow = Some(index);
            } else if value != 0.0 {
                visit(index, value);
            }
        };
        let (mut filled, mut finite) = (self.filled.iter().peekable(), true);
        x.for_each_nonzero(i, |column, value| {
            let index = column as u32 + u32::from(!zero_based);
            while let Some(&(absent, image)) = filled.next_if(|entry| entry.0 <= index) {
                if absent < index {
                    emit(absent, image);
                }
            }
            if let Some(from) = self.range(index) {
                emit(index, Map { from, to: self.target }.at(value));
            }
            finite &= value.is_finite();
        });
        filled.for_each(|&(absent, image)| emit(absent, image));
        if !finite {
            x.require_finite_row(i)?;
        }
        ensure!(
            overflow.is_none(),
            "feature {} of row {i} (counting from 0) lies too far outside its range to be scaled",
            overflow.unwrap_or_default()
        );
        Ok(())
    }

    #[inline]
    fn range(&self, index: u32) -> Option<Interval> {
        // Indices ascend, so where none is missing the place needs no search.
        let guess = index.checked_sub(self.features.first()?.0)? as usize;
        let place = match self.features.get(guess) {
            Some(feature) if feature.0 == index => guess,
            _ => self.features.binary_search_by_key(&index, |feature| feature.0).ok()?,
        };
        Some(self.features[place].1)
    }
}

/// Looks out for an interrupt on some rows only, since that reads the clock.
fn poll(job: &Job, row: usize) -> Result<()> {
    if row.is_multiple_of(1024) { job.check() } else { Ok(()) }
}
