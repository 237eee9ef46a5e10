//! Fitted components on other rows: scores, reconstructions and distances.

use std::ops::Range;

use super::affine::{Affine, BLOCK, work, write_strip};
use super::array::{Array, Data, Origin};
use super::compressed::require_finite_row;
use super::options::Missing;
use super::source::{Centered, Source};
use super::sparse::{SCATTERED, Shifted};
use super::survey::check_row;
use super::tiles::{PANEL, STRIP};
use super::{cut, vector};
use crate::Result;
use crate::control::Control;
use crate::data::zeros;
use crate::error::ensure;
use crate::simd::vectors::dot;
use crate::simd::{Real, vectorized};

pub struct Components<'a> {
    /// Row-major, with a row for each variable and a column for each component.
    pub coeff: &'a [f64],
    pub count: usize,
    pub mean: &'a [f64],
    /// The square roots of the variable weights.
    pub root_weights: Option<&'a [f64]>,
    /// For whitened scores, the standard deviations of the components that are not null.
    pub deviations: Option<&'a [f64]>,
    /// Unless NaN is forbidden, a dense row that holds it maps to NaN.
    pub missing: Missing,
}

impl Components<'_> {
    /// Writes the scores of the rows of `x` to `out`.
    pub fn transform<T: Real>(&self, x: &Data, out: &mut [T], control: &Control) -> Result<()> {
        let ((n, p), k) = (x.shape(), self.count);
        self.check(p)?;
        let whitening = self.whitening();
        let directions = self.directions(whitening.as_deref());
        match *x {
            Data::Dense(x) => self.apply("X", self.centered(x), directions, &[], out, control),
            Data::Sparse(ref x) => {
                control.run(SCATTERED * ((x.values().len() + p) * k) as f64, |job| {
                    // Sparse rows are not scaled, so the directions take both roots.
                    let weigh =
                        |roots: &[f64]| vector(job, p * k, |at| self.coeff[at] * roots[at / k]);
                    let weighted = self.root_weights.map(weigh).transpose()?;
                    let coeff =
                        Array::strided(weighted.as_deref().unwrap_or(self.coeff), (p, k), k);
                    Shifted::about(job, x, self.mean)?.write(
                        job,
                        Centered { x: coeff, ..directions },
                        out,
                    )?;
                    spoilt(0..n, out).try_for_each(|i| require_finite_row(x, i))
                })
            }
        }
    }

    /// Writes the rows that have the given scores on the leading components to `out`.
    pub fn reconstruct<T: Real>(
        &self,
        score: Array,
        out: &mut [T],
        control: &Control,
    ) -> Result<()> {
        let (p, k, given) = (self.mean.len(), self.count, score.cols());
        self.check(p)?;
        ensure!(given <= k, "score must have at most {k} columns, one a component, not {given}");
        let deviations = self.scales(|deviation| deviation);
        let scores = Centered { column_scale: deviations.as_deref(), ..score.into() };
        self.apply("score", scores, self.leading(given).transposed(), self.mean, out, control)
    }

    /// Writes the squared length of each row's scores to the zeros of `out`. Given the `noise`,
    /// it adds that of what the components leave of the row, in units of that deviation.
    pub fn distances(
        &self,
        x: Array,
        noise: Option<f64>,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let (p, k, z) = (x.cols(), self.count, self.centered(x));
        self.check(p)?;
        let (whitening, deviations) = (self.whitening(), self.scales(|deviation| deviation));
        control.run(work(x.rows(), p, k), |job| {
            let forth = Affine::new(job, self.directions(whitening.as_deref()), &[])?;
            let back = noise.map(|_| Affine::new(job, self.directions(deviations.as_deref()).transposed(), &[])).transpose()?;
            job.each(forth.parts(job, z, out), |(rows, out)| {
                let mut scores = zeros(BLOCK * k)?;
                let mut forth = forth.mapper(job, p)?;
                let mut back = back.as_ref().map(|back| back.mapper(job, k)).transpose()?;
                for (rows, out) in cut(rows, BLOCK).zip(out.chunks_mut(BLOCK)) {
                    let scores = &mut scores[..rows.len() * k];
                    forth.write(z, rows.clone(), scores)?;
                    vectorized!(_ => out.iter_mut().zip(scores.chunks(k.max(1))).for_each(|(out, row)| *out = dot(row, row)));
                    if let Some((back, noise)) = back.as_mut().zip(noise) {
                        let scores = Array::strided(scores, (rows.len(), k), k.max(1));
                        back.map(scores.into(), 0..rows.len(), &mut |[own, cols], rebuilt| {
                            let mut given = [[0.0; PANEL]; STRIP];
                            z.read([rows.start + own.start..rows.start + own.end, cols], given.as_flattened_mut(), PANEL);
                            vectorized!(_ => for (out, (given, rebuilt)) in out[own].iter_mut().zip(given.iter().zip(rebuilt)) {
                                *out += squared_distance(given, rebuilt, noise.recip());
                            });
                        })?;
                    }
                    self.check_rows("X", x, rows, out)?;
                }
                Ok(())
            })
        })
    }

    fn check(&self, cols: usize) -> Result<()> {
        let (p, k) = (self.mean.len(), self.count);
        let agree =
            self.coeff.len() == p * k && self.root_weights.is_none_or(|roots| roots.len() == p);
        ensure!(agree, "the shape of coeff does not suit the other outputs");
        ensure!(cols == p, "X must have {p} columns, as the fitted data had, not {cols}");
        Ok(())
    }

    /// A variable's weight may overflow, so the rows and the directions each take its root.
    fn centered<'a>(&'a self, x: Array<'a>) -> Centered<'a> {
        Centered { column_scale: self.root_weights, ..Centered::new(x, self.mean) }
    }

    fn directions<'a>(&'a self, column_scale: Option<&'a [f64]>) -> Centered<'a> {
        Centered { row_scale: self.root_weights, column_scale, ..self.leading(self.count) }
    }

    fn leading(&self, count: usize) -> Centered<'_> {
        Array::strided(self.coeff, (self.mean.len(), count), self.count).into()
    }

    fn whitening(&self) -> Option<Vec<f64>> {
        self.scales(f64::recip)
    }

    /// If scores are whitened, `scale` of each deviation, and zero for the null components.
    fn scales(&self, scale: fn(f64) -> f64) -> Option<Vec<f64>> {
        let of =
            |deviation: Option<&f64>| deviation.filter(|&&d| d != 0.0).map_or(0.0, |&d| scale(d));
        self.deviations.map(|deviations| (0..self.count).map(|j| of(deviations.get(j))).collect())
    }

    /// Writes aV + `bias`, where `a` holds the argument of this `name`.
    fn apply<T: Real>(
        &self,
        name: &str,
        a: Centered,
        v: Centered,
        bias: &[f64],
        out: &mut [T],
        control: &Control,
    ) -> Result<()> {
        let check = |rows, images: &[T]| self.check_rows(name, a.x, rows, images);
        // Reading V takes as long as multiplying it by a strip.
        control.run(work(a.rows() + STRIP, a.cols(), v.cols()), |job| {
            if a.rows() > STRIP {
                return Affine::new(job, v, bias)?.write(job, a, out, check).map(drop);
            }
            write_strip(job, a, v, bias, out)?;
            check(0..a.rows(), out)
        })
    }

    fn check_rows<T: Real>(
        &self,
        name: &str,
        x: Array,
        rows: Range<usize>,
        images: &[T],
    ) -> Result<()> {
        spoilt(rows, images).try_for_each(|i| {
            let mut row = zeros(x.cols())?;
            x.read([i..i + 1, 0..x.cols()], Origin::Zero, &mut row, x.cols());
            check_row(name, i, &row, self.missing)
        })
    }
}

/// An entry that is not finite spoils its row's whole image, so only these rows need a look.
fn spoilt<T: Real>(rows: Range<usize>, images: &[T]) -> impl Iterator<Item = usize> {
    let firsts = images.iter().step_by((images.len() / rows.len().max(1)).max(1));
    rows.zip(firsts).filter(|&(_, &first)| !f64::is_finite(first.into())).map(|(i, _)| i)
}

#[inline(always)]
fn squared_distance(a: &[f64; PANEL], b: &[f64; PANEL], scale: f64) -> f64 {
    let mut sums = [0.0; STRIP];
    for (a, b) in a.as_chunks::<STRIP>().0.iter().zip(b.as_chunks::<STRIP>().0) {
        sums = std::array::from_fn(|j| sums[j] + ((a[j] - b[j]) * scale).powi(2));
    }
    sums.iter().sum()
}
