//! A centred and scaled view of a dense matrix. Its entries are computed a block at a time.

use std::ops::Range;

use super::split::{cut, row_ranges};
use super::tile::{PANEL, Packed, STRIP};
use crate::Result;
use crate::control::Job;
use crate::data::{Dense, Offset, zeros};
use crate::simd::vectorized;

/// What a [`Centered`] matrix does with NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NanRule {
    Keep,
    Zero,
    /// Zero for NaN and one for everything else.
    Indicate,
}

/// The matrix with entries (xᵢⱼ − originⱼ) · column_scaleⱼ · row_scaleᵢ, or its transpose.
#[derive(Clone, Copy)]
pub struct Centered<'a> {
    pub x: Dense<'a>,
    pub origin: Option<&'a [f64]>,
    pub column_scale: Option<&'a [f64]>,
    pub row_scale: Option<&'a [f64]>,
    /// The rows of `x` that take part, if not all do.
    pub kept: Option<&'a [usize]>,
    pub nan: NanRule,
    pub is_transposed: bool,
}

impl<'a> From<Dense<'a>> for Centered<'a> {
    fn from(x: Dense<'a>) -> Self {
        let (origin, column_scale, row_scale) = (None, None, None);
        Self {
            x,
            origin,
            column_scale,
            row_scale,
            kept: None,
            nan: NanRule::Keep,
            is_transposed: false,
        }
    }
}

impl<'a> Centered<'a> {
    pub fn new(x: Dense<'a>, origin: &'a [f64]) -> Self {
        Self { origin: Some(origin), ..x.into() }
    }

    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    pub fn has_contiguous_rows(&self) -> bool {
        self.x.has_contiguous_rows() != self.is_transposed
    }

    /// Writes a block to rows of `out` that start `stride` apart.
    pub fn read(&self, [rows, cols]: [Range<usize>; 2], out: &mut [f64], stride: usize) {
        let (samples, variables, step) =
            if self.is_transposed { (cols, rows, 1) } else { (rows, cols, stride) };
        let Some(kept) = self.kept else { return self.read_run(samples, variables, out, stride) };
        let mut done = 0;
        for run in kept[samples].chunk_by(|i, next| i + 1 == *next) {
            self.read_run(
                run[0]..run[0] + run.len(),
                variables.clone(),
                &mut out[done * step..],
                stride,
            );
            done += run.len();
        }
    }

    /// [`Centered::read`] for consecutive rows of `x`.
    fn read_run(
        &self,
        samples: Range<usize>,
        variables: Range<usize>,
        out: &mut [f64],
        stride: usize,
    ) {
        let ([rows, cols], [of_rows, of_columns]) = if self.is_transposed {
            let (origin, block) =
                (self.origin.map_or(Offset::Zero, Offset::OfRows), [variables, samples]);
            self.x.transposed().read(block.clone(), origin, out, stride);
            (block, [self.column_scale, self.row_scale])
        } else {
            let (origin, block) =
                (self.origin.map_or(Offset::Zero, Offset::OfColumns), [samples, variables]);
            self.x.read(block.clone(), origin, out, stride);
            (block, [self.row_scale, self.column_scale])
        };
        if cols.is_empty() || (of_rows.or(of_columns).is_none() && self.nan == NanRule::Keep) {
            return;
        }
        vectorized!(_ => for (i, row) in rows.zip(out.chunks_mut(stride)) {
            let (row, own) = (&mut row[..cols.len()], of_rows.map_or(1.0, |scales| scales[i]));
            match of_columns {
                // The column's scale comes first either way, so transposing changes no bit.
                Some(scales) if self.is_transposed => {
                    row.iter_mut().zip(&scales[cols.clone()]).for_each(|(v, s)| *v = *v * own * s);
                }
                Some(scales) => {
                    row.iter_mut().zip(&scales[cols.clone()]).for_each(|(v, s)| *v = *v * s * own);
                }
                None => row.iter_mut().for_each(|v| *v *= own),
            }
            match self.nan {
                NanRule::Keep => {}
                NanRule::Zero => row.iter_mut().for_each(|v| *v = if v.is_nan() { 0.0 } else { *v }),
                NanRule::Indicate => row.iter_mut().for_each(|v| *v = f64::from(!v.is_nan())),
            }
        });
    }

    pub fn rows(&self) -> usize {
        let samples = self.kept.map_or(self.x.rows(), <[usize]>::len);
        if self.is_transposed { self.x.cols() } else { samples }
    }

    pub fn cols(&self) -> usize {
        self.transposed().rows()
    }

    /// Fills the top of `block` with `rows`.
    pub fn pack(&self, rows: Range<usize>, block: &mut Packed) {
        // The processor prefetches along only a few rows at a time.
        let height = if self.has_contiguous_rows() { STRIP } else { rows.len() };
        for part in cut(rows.clone(), height) {
            for (panel, cols) in block.panels_mut().zip(cut(0..self.cols(), PANEL)) {
                let out = panel[part.start - rows.start..].as_flattened_mut();
                self.read([part.clone(), cols], out, PANEL);
            }
        }
    }

    /// The sum of squares of each column.
    pub fn column_squares(&self, job: &Job) -> Result<Vec<f64>> {
        let p = self.cols();
        let parts = job.map(row_ranges(self.rows(), 4 * STRIP), |rows| {
            let (mut strip, mut sums) = (zeros(STRIP.min(rows.len()) * p)?, zeros::<f64>(p)?);
            for rows in cut(rows, STRIP) {
                job.check()?;
                self.read([rows.clone(), 0..p], &mut strip, p);
                vectorized!(_ => for row in strip.chunks(p).take(rows.len()) {
                    sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
                });
            }
            Ok(sums)
        })?;
        let mut sums = zeros::<f64>(p)?;
        parts.iter().for_each(|part| sums.iter_mut().zip(part).for_each(|(sum, own)| *sum += own));
        Ok(sums)
    }
}
