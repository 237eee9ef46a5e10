//! Matrices that are never stored, but made from the caller's data a block at a time.

use std::ops::Range;

use super::array::{Array, Origin};
use super::cut;
use super::tiles::{PANEL, Panels, STRIP};
use crate::Result;
use crate::control::Job;
use crate::simd::vectorized;

pub trait Source: Sync {
    fn rows(&self) -> usize;
    fn cols(&self) -> usize;
    /// Fills the top of `block` with `rows`.
    fn pack(&self, job: &Job, rows: Range<usize>, block: &mut Panels) -> Result<()>;
}

/// What a [`Centered`] matrix makes of NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gaps {
    Keep,
    Zero,
    /// Zero for NaN and one for everything else.
    Indicate,
}

/// The matrix with entries (xᵢⱼ − originⱼ) · column_scaleⱼ · row_scaleᵢ, or its transpose.
#[derive(Clone, Copy)]
pub struct Centered<'a> {
    pub x: Array<'a>,
    pub origin: Option<&'a [f64]>,
    pub column_scale: Option<&'a [f64]>,
    pub row_scale: Option<&'a [f64]>,
    /// The rows of `x` that take part, if not all do.
    pub kept: Option<&'a [usize]>,
    pub gaps: Gaps,
    pub is_transposed: bool,
}

impl<'a> From<Array<'a>> for Centered<'a> {
    fn from(x: Array<'a>) -> Self {
        let (origin, column_scale, row_scale) = (None, None, None);
        Self {
            x,
            origin,
            column_scale,
            row_scale,
            kept: None,
            gaps: Gaps::Keep,
            is_transposed: false,
        }
    }
}

impl<'a> Centered<'a> {
    pub fn new(x: Array<'a>, origin: &'a [f64]) -> Self {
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
                (self.origin.map_or(Origin::Zero, Origin::OfRows), [variables, samples]);
            self.x.transposed().read(block.clone(), origin, out, stride);
            (block, [self.column_scale, self.row_scale])
        } else {
            let (origin, block) =
                (self.origin.map_or(Origin::Zero, Origin::OfColumns), [samples, variables]);
            self.x.read(block.clone(), origin, out, stride);
            (block, [self.row_scale, self.column_scale])
        };
        if cols.is_empty() || (of_rows.or(of_columns).is_none() && self.gaps == Gaps::Keep) {
            return;
        }
        vectorized!(_ => for (i, row) in rows.zip(out.chunks_mut(stride)) {
            let (row, own) = (&mut row[..cols.len()], of_rows.map_or(1.0, |scales| scales[i]));
            match of_columns {
                // The column's scale comes first either way, so the order of `x` changes no bit.
                Some(scales) if self.is_transposed => {
                    row.iter_mut().zip(&scales[cols.clone()]).for_each(|(v, s)| *v = *v * own * s);
                }
                Some(scales) => {
                    row.iter_mut().zip(&scales[cols.clone()]).for_each(|(v, s)| *v = *v * s * own);
                }
                None => row.iter_mut().for_each(|v| *v *= own),
            }
            match self.gaps {
                Gaps::Keep => {}
                Gaps::Zero => row.iter_mut().for_each(|v| *v = if v.is_nan() { 0.0 } else { *v }),
                Gaps::Indicate => row.iter_mut().for_each(|v| *v = f64::from(!v.is_nan())),
            }
        });
    }

    fn samples(&self) -> usize {
        self.kept.map_or(self.x.rows(), <[usize]>::len)
    }
}

impl Source for Centered<'_> {
    fn rows(&self) -> usize {
        if self.is_transposed { self.x.cols() } else { self.samples() }
    }

    fn cols(&self) -> usize {
        self.transposed().rows()
    }

    fn pack(&self, _: &Job, rows: Range<usize>, block: &mut Panels) -> Result<()> {
        // Memory is fetched ahead only along a few runs at a time.
        let height = if self.has_contiguous_rows() { STRIP } else { rows.len() };
        for part in cut(rows.clone(), height) {
            for (panel, cols) in block.panels_mut().zip(cut(0..self.cols(), PANEL)) {
                let out = panel[part.start - rows.start..].as_flattened_mut();
                self.read([part.clone(), cols], out, PANEL);
            }
        }
        Ok(())
    }
}
