//! What PCA needs to know of some rows, in a form that adds up over blocks of them.

use std::borrow::Cow;

use super::affine::work;
use super::array::Data;
use super::axes::{Axes, Count};
use super::eigen::Eigenproblem;
use super::operator::Operator;
use super::options::Options;
use super::require_room;
use super::sparse::SparseStandard;
use super::spectrum::{Spectrum, squares};
use super::standard::Standard;
use super::table::Table;
use super::variances::{Variances, require_in_range};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{take, zeros};
use crate::error::ensure;

pub struct Summary<'a> {
    pub count: usize,
    pub mean: Cow<'a, [f64]>,
    /// The upper triangle of the cross products about the mean, column by column.
    pub products: Cow<'a, [f64]>,
}

impl Summary<'_> {
    pub fn of(x: &Data, control: &Control) -> Result<Summary<'static>> {
        let (count, p) = x.shape();
        ensure!(p > 0, "X has no columns");
        require_room(Eigenproblem::room(p))?;
        let (mut mean, mut packed) = (zeros(p)?, zeros(triangle(p))?);
        if count > 0 {
            control.run(work(count, p, p), |job| {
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
        Summary { count, mean: mean.into(), products: packed.into() }.checked()
    }

    /// The summary of the rows of both, by the update of Chan, Golub and LeVeque (1979).
    pub fn merged(&self, other: &Summary, control: &Control) -> Result<Summary<'static>> {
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
        Summary { count, mean, products: products.into() }.checked()
    }

    /// Components beyond the rank of the rows complete the basis, and have no variance.
    pub fn axes(&self, count: Count, control: &Control) -> Result<Axes> {
        let (n, p) = (self.count, self.cols()?);
        ensure!(n > 0, "the moments cover no rows");
        count.check((n, p), p)?;
        require_room(Eigenproblem::room(p))?;
        require_in_range(!self.has_underflowed())?;
        control.run(Eigenproblem::cost(p), |job| {
            let mut products = Table::zeros(p, p)?;
            job.each(products.groups(1), |(j, mut own)| {
                own.column_mut(0)[..=j].copy_from_slice(&self.products[column(j)]);
                Ok(())
            })?;
            let problem = Eigenproblem::new(job, products.view())?;
            drop(products);
            let len = count.at_most(0).max(n.min(p));
            let variances = Variances::of_all(&squares(&problem), len, n - 1, p, 1.0);
            let k = count.settle(job, &variances)?;
            Axes::of_spectrum(
                job,
                &Spectrum::by_eig(job, &problem, k)?,
                None,
                k,
                self.mean.to_vec(),
                variances,
            )
        })
    }

    /// Whether the rows were too small for their squares, which are stored without a unit.
    fn has_underflowed(&self) -> bool {
        /// Sums of squares from here up have all their digits.
        const LEAST: f64 = f64::MIN_POSITIVE / f64::EPSILON;
        // Rows that vary at all do so by the rounding of their mean, or more.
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

/// The mean of the rows, and their cross products about it in some unit.
fn scatter(job: &Job, x: &Data) -> Result<(Vec<f64>, Table, f64)> {
    match *x {
        Data::Sparse(ref x) => {
            let SparseStandard { z, mean, unit, .. } = SparseStandard::of(job, x)?;
            Ok((mean, z.products(job)?, unit))
        }
        Data::Dense(x) => {
            let (standard, products) = Standard::with_products(job, x, &Options::PLAIN, true)?;
            let products = products.map_or_else(|| standard.apply(x).products(job), Ok)?;
            Ok((standard.mean, products, standard.unit))
        }
    }
}

fn triangle(order: usize) -> usize {
    order.saturating_mul(order + 1) / 2
}

/// Where column `j` lies in a packed triangle.
fn column(j: usize) -> std::ops::Range<usize> {
    triangle(j)..triangle(j + 1)
}
