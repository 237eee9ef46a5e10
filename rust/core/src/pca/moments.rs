//! The count, mean and cross products of some rows. These add up over blocks, and suffice for PCA.

use std::borrow::Cow;
use std::ops::Range;

use super::axes::Axes;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Matrix, take, zeros};
use crate::error::ensure;
use crate::linalg::{Eigenproblem, Mat, Operator, product_cost};
use crate::pca::input::dense::DenseInput;
use crate::pca::input::limits::{require_in_range, require_memory};
use crate::pca::input::options::{Algorithm, PcaOptions};
use crate::pca::input::sparse::SparseInput;
use crate::pca::solve::direct::{Provenance, solve_direct};
use crate::pca::solve::goal::{Count, Goal};
use crate::pca::solve::solver::SvdSolver;
use crate::pca::solve::variances::Units;

pub struct Moments<'a> {
    pub count: usize,
    pub mean: Cow<'a, [f64]>,
    /// The upper triangle of the cross products about the mean, column by column.
    pub products: Cow<'a, [f64]>,
}

impl Moments<'_> {
    pub fn of(x: &Matrix, control: &Control) -> Result<Moments<'static>> {
        let (count, p) = (x.rows(), x.cols());
        ensure!(p > 0, "X has no columns");
        require_memory(Eigenproblem::memory(p))?;
        let (mut mean, mut packed) = (zeros(p)?, zeros(triangle(p))?);
        if count > 0 {
            control.run(product_cost(count, p, p), |job| {
                let (products, unit);
                (mean, products, unit) = scatter(job, x)?;
                let mut rest = &mut packed[..];
                job.each(
                    (0..p).map(|j| (products.column(j), take(&mut rest, j + 1))),
                    |(column, out)| {
                        out.iter_mut()
                            .zip(column)
                            .for_each(|(place, product)| *place = product * unit * unit);
                        Ok(())
                    },
                )
            })?;
        }
        Moments { count, mean: mean.into(), products: packed.into() }.checked()
    }

    /// The moments of the rows of both, by the update of Chan, Golub and LeVeque (1979).
    pub fn merged(&self, other: &Moments, control: &Control) -> Result<Moments<'static>> {
        let (p, q) = (self.cols()?, other.cols()?);
        ensure!(p == q, "moments of {p} columns and of {q} columns cannot be added");
        let count = self.count.saturating_add(other.count);
        let share = other.count as f64 / count.max(1) as f64;
        let weight = self.count as f64 * share;
        let step: Vec<f64> =
            other.mean.iter().zip(&*self.mean).map(|(to, from)| to - from).collect();
        let mut products = zeros(triangle(p))?;
        control.run(0.0, |job| {
            (0..p).try_for_each(|j| {
                let terms =
                    self.products[column(j)].iter().zip(&other.products[column(j)]).zip(&step);
                for (sum, ((own, other), along)) in products[column(j)].iter_mut().zip(terms) {
                    *sum = own + other + weight * along * step[j];
                }
                job.check()
            })
        })?;
        let mean = self.mean.iter().zip(step).map(|(mean, step)| mean + share * step).collect();
        Moments { count, mean, products: products.into() }.checked()
    }

    /// Components beyond the rank of the rows complete the basis, and have no variance.
    pub fn axes(&self, count: Count, control: &Control) -> Result<Axes> {
        let (n, p) = (self.count, self.cols()?);
        ensure!(n > 0, "the moments cover no rows");
        count.check((n, p), p)?;
        require_memory(Eigenproblem::memory(p))?;
        require_in_range(!self.has_underflowed())?;
        control.run(Eigenproblem::cost(p), |job| {
            let mut products = Mat::zeros(p, p)?;
            job.each(products.groups(1), |(j, mut own)| {
                own.column_mut(0)[..=j].copy_from_slice(&self.products[column(j)]);
                Ok(())
            })?;
            let (variances, units) =
                (count.fixed_or(0).max(n.min(p)), Units { unit: 1.0, degrees: n - 1, cols: p });
            let goal = Goal { count, algorithm: Algorithm::Eig, variances, units };
            let found = solve_direct(job, products, Provenance::Streamed, goal)?;
            Axes::of(job, found, None, self.mean.to_vec(), SvdSolver::Direct)
        })
    }

    /// Whether the squares of the rows underflowed. Unlike a fit, moments store them unscaled.
    fn has_underflowed(&self) -> bool {
        /// Sums of squares from here up have all their digits.
        const LEAST: f64 = f64::MIN_POSITIVE / f64::EPSILON;
        // A total of zero means constant rows only if a difference of one rounding error of the
        // mean would not underflow when squared.
        let reach = self.mean.iter().fold(0.0, |reach: f64, mean| reach.max(mean.abs()));
        let is_constant =
            self.total() == 0.0 && (reach == 0.0 || (reach * f64::EPSILON).powi(2) > LEAST);
        self.count > 1 && self.total() < LEAST && !is_constant
    }

    fn total(&self) -> f64 {
        (1..=self.mean.len()).map(|j| self.products[triangle(j) - 1]).sum()
    }

    fn cols(&self) -> Result<usize> {
        let (p, len) = (self.mean.len(), self.products.len());
        ensure!(p > 0 && len == triangle(p), "{len} products do not suit {p} columns");
        Ok(p)
    }

    fn checked(self) -> Result<Self> {
        require_in_range(self.total().is_finite()).map(|()| self)
    }
}

/// The mean, the cross products of the centred rows after dividing them by a scale, and that scale.
fn scatter(job: &Job, x: &Matrix) -> Result<(Vec<f64>, Mat, f64)> {
    match *x {
        Matrix::Sparse(ref x) => {
            let SparseInput { z, mean, unit, .. } = SparseInput::new(job, x)?;
            Ok((mean, z.cross_products(job)?, unit))
        }
        Matrix::Dense(x) => {
            let (input, products) = DenseInput::new(job, x, &PcaOptions::PLAIN, true)?;
            let products = products.map_or_else(|| input.z(x).cross_products(job), Ok)?;
            Ok((input.mean, products, input.unit))
        }
    }
}

fn triangle(order: usize) -> usize {
    order.saturating_mul(order + 1) / 2
}

/// Where column `j` lies in a packed triangle.
fn column(j: usize) -> Range<usize> {
    triangle(j)..triangle(j + 1)
}
