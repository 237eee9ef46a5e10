//! Scaling tables, in the order in which their values lie in memory.

use std::iter::repeat_n;
use std::ops::Range;

use super::{Interval, SPAN_VALUES, Scaling, VALUE_COST, collect, require_near};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Dense, Values, zeros};
use crate::error::{ensure, invalid};
use crate::simd::{WIDTH, vectorized};

/// Two huge pages of output, so that threads seldom wait for the same one to be mapped.
const PAGE_VALUES: usize = 1 << 19;

/// A dense matrix in C or Fortran order.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub lines: Dense<'a>,
    /// Whether each line is a column rather than a row.
    pub by_column: bool,
}

/// Values that follow each other within one line.
struct Stretch {
    /// That of the first value.
    column: usize,
    span: Range<usize>,
}

impl Scaling {
    /// Finds the range of each feature.
    pub fn fit_dense(x: Table, zero_based: bool, to: Interval, control: &Control) -> Result<Self> {
        let ((rows, cols), len) = (x.shape(), x.lines.rows() * x.lines.cols());
        ensure!(rows > 0, "X has no rows");
        let parts = control.run(VALUE_COST * len as f64, |job| {
            let share = len.div_ceil(job.threads()).max(1);
            job.map((0..len).step_by(share), |start| {
                let span = start..len.min(start + share);
                match x.lines.values() {
                    Values::F64(values) => x.extremes(values, span, job),
                    Values::F32(values) => x.extremes(values, span, job),
                    Values::U8(values) => x.extremes(values, span, job),
                }
            })
        })?;
        let range = |j: usize| {
            let ends = parts.iter().map(|(lows, highs)| Interval { low: lows[j], high: highs[j] });
            (j as u32 + u32::from(!zero_based), ends.fold(Interval::EMPTY, Interval::joined))
        };
        control.run(0.0, |job| Self::new(to, (0..cols).map(range), None, job))
    }

    /// Scales every value into its place in `out`.
    pub fn dense(
        &self,
        x: Table,
        zero_based: bool,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let (first, cols) = (usize::from(!zero_based), x.shape().1);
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
            job.each(pieces, |(start, out)| match x.lines.values() {
                Values::F64(values) => maps.apply(x, values, start, out),
                Values::F32(values) => maps.apply(x, values, start, out),
                Values::U8(values) => maps.apply(x, values, start, out),
            })
        })
    }
}

impl Table<'_> {
    fn shape(self) -> (usize, usize) {
        self.oriented(self.lines.rows(), self.lines.cols())
    }

    fn oriented(self, line: usize, place: usize) -> (usize, usize) {
        if self.by_column { (place, line) } else { (line, place) }
    }

    #[inline(always)]
    fn stretches(self, mut rest: Range<usize>) -> impl Iterator<Item = Stretch> {
        let len = self.lines.cols();
        let (mut line, mut place) = (rest.start / len, rest.start % len);
        std::iter::from_fn(move || {
            let column = self.oriented(line, place).1;
            let span = rest.start..rest.end.min(rest.start + len - place);
            (rest.start, line, place) = (span.end, line + 1, 0);
            (!span.is_empty()).then_some(Stretch { column, span })
        })
    }

    /// The row, column and value at `at`, which must be finite.
    fn entry(self, at: usize) -> Result<(usize, usize, f64)> {
        let (line, place) = (at / self.lines.cols(), at % self.lines.cols());
        let ((row, column), value) = (self.oriented(line, place), self.lines.get(line, place));
        ensure!(
            value.is_finite(),
            "X holds {value} at row {row}, column {column} (counting from 0)"
        );
        Ok((row, column, value))
    }

    /// The least and the greatest value that each column has in `share`.
    fn extremes<T: Copy + Into<f64>>(
        self,
        values: &[T],
        share: Range<usize>,
        job: &Job,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let Interval { low, high } = Interval::EMPTY;
        let mut lows = collect(repeat_n(low, self.shape().1), job)?;
        let mut highs = collect(repeat_n(high, self.shape().1), job)?;
        for start in share.clone().step_by(SPAN_VALUES) {
            job.check()?;
            let (mut span, mut finite) = (start..share.end.min(start + SPAN_VALUES), true);
            vectorized!(_ => for Stretch { column: j, span } in self.stretches(span.clone()) {
                if self.by_column {
                    let (mut low, mut high) = ([lows[j]; WIDTH], [highs[j]; WIDTH]);
                    let used = span.len().min(WIDTH);
                    for values in values[span].chunks(WIDTH) {
                        finite &= widen(&mut low, &mut high, values);
                    }
                    lows[j] = low[..used].iter().copied().fold(lows[j], f64::min);
                    highs[j] = high[..used].iter().copied().fold(highs[j], f64::max);
                } else {
                    finite &= widen(&mut lows[j..], &mut highs[j..], &values[span]);
                }
            });
            if !finite {
                span.try_for_each(|at| self.entry(at).map(drop))?;
            }
        }
        Ok((lows, highs))
    }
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

/// The range of every column. One that is dropped has a range of one point.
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
        x: Table,
        values: &[T],
        start: usize,
        out: &mut [f64],
    ) -> Result<()> {
        let range = |(&low, &high)| Interval { low, high };
        let (stretches, mut sound) = (x.stretches(start..start + out.len()), true);
        vectorized!(_ => for Stretch { column: j, span } in stretches {
            let pairs = out[span.start - start..].iter_mut().zip(&values[span]);
            sound &= if x.by_column {
                let from = range((&self.lows[j], &self.highs[j]));
                self.to.fill_quickly(pairs.map(|pair| (pair, from)))
            } else {
                self.to.fill_quickly(pairs.zip(self.lows[j..].iter().zip(&self.highs[j..]).map(range)))
            };
        });
        if !sound {
            for (at, place) in (start..).zip(out) {
                let (row, j, value) = x.entry(at)?;
                let image = self.to.image(value, range((&self.lows[j], &self.highs[j])));
                *place = require_near(image, j + self.first, row)?;
            }
        }
        Ok(())
    }
}
