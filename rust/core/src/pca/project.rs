//! Products of all rows with a few directions: scores, reconstructions and their like.

use std::ops::Range;

use faer::MatRef;

use super::options::Missing;
use super::product::{PANEL, Panels, Terms, cut, multiply};
use super::source::{Centered, Source};
use super::sparse::{SCATTERED, Shifted};
use super::subspace::Operator;
use super::survey::check_row;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Dense, Matrix, zeros};
use crate::error::ensure;

/// Rows taken at a time: they and a panel of the directions stay in the second-level cache.
pub const BLOCK: usize = 64;

/// The map from a row a to aV + bias.
pub struct Affine {
    directions: Panels,
    bias: Panels,
}

impl Affine {
    pub fn new(
        (rows, cols): (usize, usize),
        direction: impl Fn(usize, usize) -> f64,
        bias: impl Fn(usize) -> f64,
    ) -> Result<Self> {
        let directions = Panels::from_fn(rows, cols, direction)?;
        Ok(Self { directions, bias: Panels::from_fn(1, cols, |_, j| bias(j))? })
    }

    /// Maps the rows of `a` to the leading columns of the row-major `out`. Each block of rows
    /// is then shown to `finish` while it is in the cache; its results are returned in order.
    pub fn write<T: Send>(
        &self,
        job: &Job,
        a: &dyn Source,
        out: &mut [f64],
        finish: impl Fn(Range<usize>, &mut [f64]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let width = out.len() / a.rows().max(1);
        let parts = self.each_part(job, a, out, |mut worker, rows, out| {
            let blocks = cut(rows, BLOCK).zip(out.chunks_mut(BLOCK * width));
            let block = |(rows, out): (Range<usize>, &mut [f64])| {
                worker.write(rows.clone(), out)?;
                finish(rows, out)
            };
            blocks.map(block).collect::<Result<Vec<T>>>()
        })?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// Maps each row of `a` and keeps only what `summarize` makes of the image.
    pub fn summarize(
        &self,
        job: &Job,
        a: &dyn Source,
        out: &mut [f64],
        summarize: impl Fn(&[f64]) -> f64 + Sync,
    ) -> Result<()> {
        let width = self.directions.cols();
        let parts = self.each_part(job, a, out, |mut worker, rows, out| {
            let mut images = zeros(BLOCK * width)?;
            for (rows, out) in cut(rows, BLOCK).zip(out.chunks_mut(BLOCK)) {
                worker.write(rows, &mut images[..out.len() * width])?;
                for (i, place) in out.iter_mut().enumerate() {
                    *place = summarize(&images[i * width..][..width]);
                }
            }
            Ok(())
        });
        parts.map(drop)
    }

    fn each_part<T: Send>(
        &self,
        job: &Job,
        a: &dyn Source,
        out: &mut [f64],
        task: impl Fn(Worker, Range<usize>, &mut [f64]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if out.is_empty() {
            return Ok(Vec::new());
        }
        let pieces = job.pieces(work(a.rows(), a.cols(), self.directions.cols()));
        let len = a.rows().div_ceil(pieces).next_multiple_of(BLOCK);
        let parts = cut(0..a.rows(), len).zip(out.chunks_mut(out.len() / a.rows() * len));
        job.map(parts, |(rows, out)| {
            let block = Panels::zeros(BLOCK.min(rows.len()), a.cols())?;
            task(Worker { job, map: self, a, block, terms: Terms::default() }, rows, out)
        })
    }
}

/// One thread's scratch space.
struct Worker<'a, 'job> {
    job: &'a Job<'job>,
    map: &'a Affine,
    a: &'a dyn Source,
    block: Panels,
    terms: Terms,
}

impl Worker<'_, '_> {
    fn write(&mut self, rows: Range<usize>, out: &mut [f64]) -> Result<()> {
        self.job.check()?;
        let (count, width) = (rows.len(), out.len() / rows.len());
        self.a.read(rows, &mut self.block)?;
        let Affine { directions, bias } = self.map;
        multiply(&self.block, directions, bias, &mut self.terms, |top, panel, tile| {
            let len = PANEL.min(directions.cols() - panel * PANEL);
            for (i, row) in (top..count).zip(tile) {
                out[i * width + panel * PANEL..][..len].copy_from_slice(&row[..len]);
            }
        });
        Ok(())
    }
}

/// The multiply-adds of a product. Reading a value costs as much as a panel of them.
pub fn work(rows: usize, depth: usize, cols: usize) -> f64 {
    rows as f64 * depth as f64 * (cols + PANEL) as f64
}

/// Fitted components, for use on other rows.
pub struct Components<'a> {
    /// A row for each variable and a column for each component.
    pub coeff: Dense<'a>,
    pub mean: &'a [f64],
    /// The square roots of the variable weights.
    pub root_weights: &'a [f64],
    /// For whitened scores, the standard deviations of the components that are not null.
    pub deviations: Option<&'a [f64]>,
    /// Unless NaN is forbidden, a dense row that holds it maps to NaN.
    pub missing: Missing,
}

impl Components<'_> {
    /// Writes the scores of the rows of `x` to `out`.
    pub fn transform(&self, x: &Matrix, out: &mut [f64], control: &Control) -> Result<()> {
        let (p, k) = self.shape()?;
        ensure!(x.cols() == p, "X must have {p} columns, as the fitted data had, not {}", x.cols());
        let direction = |i, j| {
            let root: f64 = self.root_weights[i];
            let deviation = self.deviation(j);
            if deviation == 0.0 { 0.0 } else { self.coeff.get(i, j) * root * root / deviation }
        };
        match x {
            &Matrix::Dense(x) => {
                let map = Affine::new((p, k), direction, |_| 0.0)?;
                self.apply(&map, "X", Centered::new(x, self.mean), out, control)
            }
            Matrix::Sparse(x) => {
                let mut v = zeros(p * k)?;
                v.iter_mut().enumerate().for_each(|(at, place)| *place = direction(at / k, at % k));
                let (z, v) =
                    (Shifted::about(x, self.mean)?, MatRef::from_row_major_slice(&v, p, k));
                let work = SCATTERED * x.values().len() as f64 * k as f64;
                control.run(work, |job| z.multiply(job, v, out))
            }
        }
    }

    /// Writes the rows that have the given scores on the leading components to `out`.
    pub fn reconstruct(&self, score: Dense, out: &mut [f64], control: &Control) -> Result<()> {
        let ((p, k), given) = (self.shape()?, score.cols());
        ensure!(given <= k, "score must have at most {k} columns, one a component, not {given}");
        let direction = |j, i| self.coeff.get(i, j) * self.deviation(j);
        let map = Affine::new((given, p), direction, |i| self.mean[i])?;
        self.apply(&map, "score", Centered::new(score, &vec![0.0; given]), out, control)
    }

    fn deviation(&self, j: usize) -> f64 {
        self.deviations.map_or(1.0, |deviations| deviations.get(j).copied().unwrap_or(0.0))
    }

    fn shape(&self) -> Result<(usize, usize)> {
        let (p, k) = (self.coeff.rows(), self.coeff.cols());
        let agree = self.mean.len() == p && self.root_weights.len() == p;
        ensure!(agree, "the shape of coeff, ({p}, {k}), does not suit the other outputs");
        Ok((p, k))
    }

    fn apply(
        &self,
        map: &Affine,
        name: &str,
        a: Centered,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let width = map.directions.cols();
        // An infinite entry spoils its whole image, so only spoilt rows need a second look.
        let check = |rows: Range<usize>, images: &mut [f64]| {
            let spoilt =
                rows.zip(images.iter().step_by(width)).filter(|(_, first)| !first.is_finite());
            spoilt.into_iter().try_for_each(|(i, _)| check_row(name, a.x, i, self.missing))
        };
        control.run(work(a.rows(), a.cols(), width), |job| map.write(job, &a, out, check).map(drop))
    }
}
