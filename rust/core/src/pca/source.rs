//! Matrices that are never stored, but made from the caller's data a block of rows at a time.

use std::ops::Range;

use super::product::{PANEL, Panels, STRIP, Terms, cut, multiply};
use crate::Result;
use crate::data::{Dense, Values};
use crate::simd::vectorized;

pub trait Source: Sync {
    fn rows(&self) -> usize;
    fn cols(&self) -> usize;
    /// Fills `block` with `rows`.
    fn read(&self, rows: Range<usize>, block: &mut Panels) -> Result<()>;
}

/// What a [`Centered`] matrix makes of NaN.
#[derive(Clone, Copy)]
pub enum Gaps {
    Keep,
    Zero,
    /// Zero for NaN and one for everything else.
    Indicate,
}

/// The matrix with entries (xᵢⱼ − originⱼ) · column_scaleⱼ · row_scaleᵢ.
#[derive(Clone, Copy)]
pub struct Centered<'a> {
    pub x: Dense<'a>,
    pub origin: &'a [f64],
    pub column_scale: Option<&'a [f64]>,
    pub row_scale: Option<&'a [f64]>,
    /// The rows of `x` that take part, if not all do.
    pub kept: Option<&'a [usize]>,
    pub gaps: Gaps,
}

impl<'a> Centered<'a> {
    pub fn new(x: Dense<'a>, origin: &'a [f64]) -> Self {
        Self { x, origin, column_scale: None, row_scale: None, kept: None, gaps: Gaps::Keep }
    }

    /// Writes the entries of row `i` from column `first` on to `out`.
    #[inline(always)]
    fn read_run(&self, i: usize, first: usize, out: &mut [f64]) {
        #[inline(always)]
        fn subtract<T: Copy + Into<f64>>(values: &[T], origin: &[f64], out: &mut [f64]) {
            let (values, origin) = (&values[..out.len()], &origin[..out.len()]);
            for ((place, &value), origin) in out.iter_mut().zip(values).zip(origin) {
                *place = value.into() - origin;
            }
        }

        let i = self.kept.map_or(i, |kept| kept[i]);
        let (start, origin) = (i * self.x.cols() + first, &self.origin[first..]);
        match self.x.values() {
            Values::F64(all) => subtract(&all[start..], origin, out),
            Values::F32(all) => subtract(&all[start..], origin, out),
            Values::U8(all) => subtract(&all[start..], origin, out),
        }
        if let Some(column_scale) = self.column_scale {
            let row_scale = self.row_scale.map_or(1.0, |scale| scale[i]);
            for (value, scale) in out.iter_mut().zip(&column_scale[first..]) {
                *value = *value * scale * row_scale;
            }
        }
        match self.gaps {
            Gaps::Keep => {}
            Gaps::Zero => out.iter_mut().filter(|v| v.is_nan()).for_each(|v| *v = 0.0),
            Gaps::Indicate => out.iter_mut().for_each(|v| *v = f64::from(!v.is_nan())),
        }
    }
}

impl Source for Centered<'_> {
    fn rows(&self) -> usize {
        self.kept.map_or(self.x.rows(), <[usize]>::len)
    }

    fn cols(&self) -> usize {
        self.x.cols()
    }

    fn read(&self, rows: Range<usize>, block: &mut Panels) -> Result<()> {
        block.set_rows(rows.len());
        let mut row = vec![[0.0; PANEL]; self.cols().div_ceil(PANEL)];
        vectorized!(_ => for (at, i) in rows.enumerate() {
            self.read_run(i, 0, &mut row.as_flattened_mut()[..self.cols()]);
            for (panel, run) in block.panels_mut().zip(&row) {
                panel[at] = *run;
            }
        });
        Ok(())
    }
}

pub struct Transposed<'a>(pub Centered<'a>);

impl Source for Transposed<'_> {
    fn rows(&self) -> usize {
        self.0.cols()
    }

    fn cols(&self) -> usize {
        self.0.rows()
    }

    fn read(&self, rows: Range<usize>, block: &mut Panels) -> Result<()> {
        block.set_rows(rows.len());
        let mut run = vec![0.0; rows.len()];
        vectorized!(_ => for (panel, columns) in block.panels_mut().zip(cut(0..self.cols(), PANEL)) {
            for (at, j) in (0..PANEL).zip(columns) {
                self.0.read_run(j, rows.start, &mut run);
                panel.iter_mut().zip(&run).for_each(|(row, &value)| row[at] = value);
            }
        });
        Ok(())
    }
}

/// The product of a source and a stored matrix.
pub struct Rotated<'a>(pub &'a dyn Source, pub Panels);

impl Source for Rotated<'_> {
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn cols(&self) -> usize {
        self.1.cols()
    }

    fn read(&self, rows: Range<usize>, block: &mut Panels) -> Result<()> {
        block.set_rows(rows.len());
        let mut factor = Panels::zeros(STRIP, self.0.cols())?;
        let (no_bias, mut terms) = (Panels::zeros(1, self.cols())?, Terms::default());
        for strip in cut(rows.clone(), STRIP) {
            let top = strip.start - rows.start;
            self.0.read(strip, &mut factor)?;
            multiply(&factor, &self.1, &no_bias, &mut terms, |_, index, tile| {
                block.panel_mut(index)[top..top + STRIP].copy_from_slice(tile);
            });
        }
        Ok(())
    }
}
