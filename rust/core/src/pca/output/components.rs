//! Applying fitted components to rows: scores, reconstructions and Mahalanobis distances.

use std::ops::Range;

use crate::Result;
use crate::control::Control;
use crate::data::{Dense, Matrix, zeros};
use crate::error::ensure;
use crate::linalg::{Affine, BLOCK_ROWS, Centered, PANEL, STRIP, cut, map_few_rows, product_cost};
use crate::pca::input::centered_csr::SPARSE_COST;
use crate::pca::input::limits::vector_from_fn;
use crate::pca::input::options::Missing;
use crate::pca::input::sparse::centered_about;
use crate::simd::vectors::dot;
use crate::simd::{LANES, Real, vectorized};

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
    pub fn transform<T: Real>(&self, x: &Matrix, out: &mut [T], control: &Control) -> Result<()> {
        let ((n, p), k) = ((x.rows(), x.cols()), self.count);
        self.check(p)?;
        let whitening = self.whitening();
        let directions = self.directions(whitening.as_deref());
        match *x {
            Matrix::Dense(x) => self.apply("X", self.centered(x), directions, &[], out, control),
            Matrix::Sparse(ref rows) => {
                control.run(SPARSE_COST * ((x.stored() + p) * k) as f64, |job| {
                    // Sparse rows cannot be scaled as they are read, so the directions are scaled twice.
                    let weigh = |roots: &[f64]| {
                        vector_from_fn(job, p * k, |at| self.coeff[at] * roots[at / k])
                    };
                    let weighted = self.root_weights.map(weigh).transpose()?;
                    let coeff =
                        Dense::strided(weighted.as_deref().unwrap_or(self.coeff), (p, k), k);
                    centered_about(job, rows, self.mean)?.write(
                        job,
                        Centered { x: coeff, ..directions },
                        out,
                    )?;
                    non_finite_rows(0..n, out).try_for_each(|i| x.require_finite_row(i))
                })
            }
        }
    }

    /// Writes the rows that have the given scores on the leading components to `out`.
    pub fn reconstruct<T: Real>(
        &self,
        score: Dense,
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

    /// Writes the squared length of each row's scores to the zeros of `out`. If the standard
    /// deviation of the `noise` is given, adds the squared residual of the row in units of that.
    pub fn distances(
        &self,
        x: Dense,
        noise: Option<f64>,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let (p, k, z) = (x.cols(), self.count, self.centered(x));
        self.check(p)?;
        let (whitening, deviations) = (self.whitening(), self.scales(|deviation| deviation));
        control.run(product_cost(x.rows(), p, k), |job| {
            let project = Affine::new(job, self.directions(whitening.as_deref()), &[])?;
            let rebuild = noise.map(|_| Affine::new(job, self.directions(deviations.as_deref()).transposed(), &[])).transpose()?;
            job.each(project.parts(job, z, out), |(rows, out)| {
                let mut scores = zeros(BLOCK_ROWS * k)?;
                let mut project = project.mapper(job, p)?;
                let mut rebuild = rebuild.as_ref().map(|rebuild| rebuild.mapper(job, k)).transpose()?;
                for (rows, out) in cut(rows, BLOCK_ROWS).zip(out.chunks_mut(BLOCK_ROWS)) {
                    let scores = &mut scores[..rows.len() * k];
                    project.write(z, rows.clone(), scores)?;
                    vectorized!(_ => out.iter_mut().zip(scores.chunks(k.max(1))).for_each(|(out, row)| *out = dot(row, row)));
                    if let Some((rebuild, scale)) = rebuild.as_mut().zip(noise.map(f64::recip)) {
                        let scores = Dense::strided(scores, (rows.len(), k), k.max(1));
                        rebuild.map(scores.into(), 0..rows.len(), &mut |[own, cols], rebuilt| {
                            let mut given = [[0.0; PANEL]; STRIP];
                            z.read([rows.start + own.start..rows.start + own.end, cols], given.as_flattened_mut(), PANEL);
                            vectorized!(_ => for (out, (given, rebuilt)) in out[own].iter_mut().zip(given.iter().zip(rebuilt)) {
                                *out += sum_of_squares(given, rebuilt, |a, b| (a - b) * scale);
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

    /// Scales the rows by the roots of the variable weights. The directions get the other root,
    /// because a whole weight may overflow.
    fn centered<'a>(&'a self, x: Dense<'a>) -> Centered<'a> {
        Centered { column_scale: self.root_weights, ..Centered::new(x, self.mean) }
    }

    fn directions<'a>(&'a self, column_scale: Option<&'a [f64]>) -> Centered<'a> {
        Centered { row_scale: self.root_weights, column_scale, ..self.leading(self.count) }
    }

    fn leading(&self, count: usize) -> Centered<'_> {
        Dense::strided(self.coeff, (self.mean.len(), count), self.count).into()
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

    /// Writes aV + `bias`, where `name` is what errors call `a`.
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
        control.run(product_cost(a.rows() + STRIP, a.cols(), v.cols()), |job| {
            if a.rows() > STRIP {
                return Affine::new(job, v, bias)?.write(job, a, out, check).map(drop);
            }
            map_few_rows(job, a, v, bias, out)?;
            check(0..a.rows(), out)
        })
    }

    fn check_rows<T: Real>(
        &self,
        name: &str,
        x: Dense,
        rows: Range<usize>,
        images: &[T],
    ) -> Result<()> {
        let allowed = |value| self.missing.allows(value);
        non_finite_rows(rows, images).try_for_each(|i| Matrix::Dense(x).check_row(name, i, allowed))
    }
}

/// The rows whose outputs, `images`, are not finite. A NaN or infinity in a row spreads to all its
/// outputs, so only these rows need to be searched for one.
fn non_finite_rows<T: Real>(rows: Range<usize>, images: &[T]) -> impl Iterator<Item = usize> {
    let firsts = images.iter().step_by((images.len() / rows.len().max(1)).max(1));
    rows.zip(firsts).filter(|&(_, &first)| !f64::is_finite(first.into())).map(|(i, _)| i)
}

/// The sum of the squares of `term(a[i], b[i])`, for slices of equal length.
#[inline(always)]
pub fn sum_of_squares(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + term(a[lane], b[lane]).powi(2));
    }
    a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b).powi(2)).chain(sums).sum()
}
