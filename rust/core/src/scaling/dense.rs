//! Scaling a dense matrix, in the order in which its values lie in memory.

use std::iter::repeat_n;
use std::ops::Range;

use super::interval::Interval;
use super::ranges::{SPAN_VALUES, Scaling, VALUE_COST, collect, require_finite_image};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Dense, Matrix, with_slice, zeros};
use crate::error::{ensure, invalid};
use crate::simd::{WIDTH, vectorized};

/// Two huge pages of output, so that threads seldom wait for the same one to be mapped.
const PAGE_VALUES: usize = 1 << 19;

/// Values that are adjacent in memory, within one row or one column.
struct Run {
    /// The column of the first value.
    column: usize,
    span: Range<usize>,
}

impl Scaling {
    /// Finds the range of each feature.
    pub fn fit_dense(x: Dense, zero_based: bool, to: Interval, control: &Control) -> Result<Self> {
        let (cols, len) = (x.cols(), x.rows() * x.cols());
        ensure!(x.rows() > 0, "X has no rows");
        let parts = control.run(VALUE_COST * len as f64, |job| {
            let share = len.div_ceil(job.threads()).max(1);
            job.map((0..len).step_by(share), |start| {
                let span = start..len.min(start + share);
                with_slice!(x.values(), values => extremes(x, values, span, job))
            })
        })?;
        let range = |j: usize| {
            let ends = parts.iter().map(|(lows, highs)| Interval { low: lows[j], high: highs[j] });
            (j as u32 + u32::from(!zero_based), ends.fold(Interval::EMPTY, Interval::joined))
        };
        control.run(0.0, |job| Self::new(to, (0..cols).map(range), None, job))
    }

    /// Scales every value into its place in `out`, which has the memory order of `x`.
    pub fn dense(
        &self,
        x: Dense,
        zero_based: bool,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let (first, cols) = (usize::from(!zero_based), x.cols());
        let outside = |index: &usize| !(first..first + cols).contains(index);
        if let Some(index) = self.features.iter().map(|f| f.0 as usize).rfind(outside) {
            return Err(invalid!("X has {cols} columns, so it lacks feature {index}"));
        }
        let mut maps = Maps { lows: zeros(cols)?, highs: zeros(cols)?, to: self.target, first };
        for &(index, Interval { low, high }) in &self.features {
            (maps.lows[index as usize - first], maps.highs[index as usize - first]) = (low, high);
        }
        control.run(VALUE_COST * out.len() as f64, |job| {
            let pieces = (0..).step_by(PAGE_VALUES).zip(out.chunks_mut(PAGE_VALUES));
            job.each(
                pieces,
                |(start, out)| with_slice!(x.values(), values => maps.apply(x, values, start, out)),
            )
        })
    }
}

/// The row and column of the value at `offset` in memory.
fn position(x: Dense, offset: usize) -> (usize, usize) {
    if x.has_contiguous_rows() {
        (offset / x.cols(), offset % x.cols())
    } else {
        (offset % x.rows(), offset / x.rows())
    }
}

/// Cuts a span of memory at the ends of the rows or, in Fortran order, of the columns.
#[inline(always)]
fn runs(x: Dense, mut rest: Range<usize>) -> impl Iterator<Item = Run> {
    let by_rows = x.has_contiguous_rows();
    let len = if by_rows { x.cols() } else { x.rows() };
    let (mut major, mut minor) = (rest.start / len, rest.start % len);
    std::iter::from_fn(move || {
        let column = if by_rows { minor } else { major };
        let span = rest.start..rest.end.min(rest.start + len - minor);
        (rest.start, major, minor) = (span.end, major + 1, 0);
        (!span.is_empty()).then_some(Run { column, span })
    })
}

/// The row, column and value at `offset` in memory. Fails unless the value is finite.
fn entry(x: Dense, offset: usize) -> Result<(usize, usize, f64)> {
    let (i, j) = position(x, offset);
    if !x.get(i, j).is_finite() {
        Matrix::Dense(x).require_finite_row(i)?;
    }
    Ok((i, j, x.get(i, j)))
}

/// The least and the greatest value that each column has in a `share` of the memory.
fn extremes<T: Copy + Into<f64>>(
    x: Dense,
    values: &[T],
    share: Range<usize>,
    job: &Job,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let Interval { low, high } = Interval::EMPTY;
    let mut lows = collect(repeat_n(low, x.cols()), job)?;
    let mut highs = collect(repeat_n(high, x.cols()), job)?;
    for start in share.clone().step_by(SPAN_VALUES) {
        job.check()?;
        let (mut span, mut finite) = (start..share.end.min(start + SPAN_VALUES), true);
        vectorized!(_ => for Run { column: j, span } in runs(x, span.clone()) {
            if x.has_contiguous_rows() {
                finite &= widen(&mut lows[j..], &mut highs[j..], &values[span]);
            } else {
                let (mut low, mut high) = ([lows[j]; WIDTH], [highs[j]; WIDTH]);
                let used = span.len().min(WIDTH);
                for values in values[span].chunks(WIDTH) {
                    finite &= widen(&mut low, &mut high, values);
                }
                lows[j] = low[..used].iter().copied().fold(lows[j], f64::min);
                highs[j] = high[..used].iter().copied().fold(highs[j], f64::max);
            }
        });
        if !finite {
            span.try_for_each(|at| entry(x, at).map(drop))?;
        }
    }
    Ok((lows, highs))
}

/// Makes each range include its value, and tells whether all of those are finite.
#[inline(always)]
fn widen<T: Copy + Into<f64>>(lows: &mut [f64], highs: &mut [f64], values: &[T]) -> bool {
    let mut finite = true;
    for ((low, high), &value) in lows.iter_mut().zip(highs).zip(values) {
        let range = Interval { low: *low, high: *high }.including(value.into());
        (*low, *high) = (range.low, range.high);
        finite &= value.into().abs() <= f64::MAX;
    }
    finite
}

/// The range of every column. A dropped column has a range of a single point.
struct Maps {
    lows: Vec<f64>,
    highs: Vec<f64>,
    to: Interval,
    /// The index of column 0.
    first: usize,
}

impl Maps {
    /// Fills `out` with the images of the values from `start` on.
    fn apply<T: Copy + Into<f64>>(
        &self,
        x: Dense,
        values: &[T],
        start: usize,
        out: &mut [f64],
    ) -> Result<()> {
        let range = |(&low, &high)| Interval { low, high };
        let (runs, mut finite) = (runs(x, start..start + out.len()), true);
        vectorized!(_ => for Run { column: j, span } in runs {
            let pairs = out[span.start - start..].iter_mut().zip(&values[span]);
            finite &= if x.has_contiguous_rows() {
                self.to.fill_unchecked(pairs.zip(self.lows[j..].iter().zip(&self.highs[j..]).map(range)))
            } else {
                let from = range((&self.lows[j], &self.highs[j]));
                self.to.fill_unchecked(pairs.map(|pair| (pair, from)))
            };
        });
        if !finite {
            for (at, place) in (start..).zip(out) {
                let (row, j, value) = entry(x, at)?;
                let image = self.to.image(value, range((&self.lows[j], &self.highs[j])));
                *place = require_finite_image(image, j + self.first, row)?;
            }
        }
        Ok(())
    }
}
