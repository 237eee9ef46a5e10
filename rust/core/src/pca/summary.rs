//! What PCA needs to know of some rows, in a form that adds up over blocks of them.

use std::borrow::Cow;

use super::axes::{Axes, Count, eigen_cost};
use super::moments::{Moments, Scatter};
use super::options::Options;
use super::project::work;
use super::source::Centered;
use super::sparse::Shifted;
use super::spectrum::Spectrum;
use super::survey::{Standard, require_in_range};
use super::table::Table;
use super::variances::Variances;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Matrix, zeros};
use crate::error::ensure;

pub struct Summary<'a> {
    pub count: usize,
    pub mean: Cow<'a, [f64]>,
    /// The upper triangle of the cross products about the mean, column by column.
    pub products: Cow<'a, [f64]>,
}

impl Summary<'_> {
    pub fn of(x: &Matrix, control: &Control) -> Result<Summary<'static>> {
        let (count, p) = (x.rows(), x.cols());
        ensure!(p > 0, "X has no columns");
        let mut packed = zeros(triangle(p))?;
        let mut mean = zeros(p)?;
        if count > 0 {
            let products;
            (mean, products) = control.run(work(count, p, p), |job| scatter(job, x))?;
            (0..p).for_each(|j| packed[column(j)].copy_from_slice(&products.column(j)[..=j]));
        }
        Summary { count, mean: mean.into(), products: packed.into() }.checked()
    }

    /// The summary of the rows of both, by the update of Chan, Golub and LeVeque (1979).
    pub fn merged(&self, other: &Summary) -> Result<Summary<'static>> {
        let (p, q) = (self.cols()?, other.cols()?);
        ensure!(p == q, "moments of {p} columns and of {q} columns cannot be added");
        let count = self.count.saturating_add(other.count);
        let share = other.count as f64 / count.max(1) as f64;
        let weight = self.count as f64 * share;
        let step: Vec<f64> =
            other.mean.iter().zip(&*self.mean).map(|(to, from)| to - from).collect();
        let mut products = zeros(triangle(p))?;
        for j in 0..p {
            for (at, along) in column(j).zip(&step) {
                products[at] = self.products[at] + other.products[at] + weight * along * step[j];
            }
        }
        let mean = self.mean.iter().zip(step).map(|(mean, step)| mean + share * step).collect();
        Summary { count, mean, products: products.into() }.checked()
    }

    /// Components beyond the rank of the rows complete the basis, and have no variance.
    pub fn axes(&self, count: Count, control: &Control) -> Result<Axes> {
        let (n, p) = (self.count, self.cols()?);
        ensure!(n > 0, "the moments cover no rows");
        count.check((n, p), p)?;
        let mut products = Table::zeros(p, p)?;
        (0..p)
            .for_each(|j| products.column_mut(j)[..=j].copy_from_slice(&self.products[column(j)]));
        let wanted = count.at_most(n.min(p));
        control.run(eigen_cost(p), |job| {
            let Spectrum { values, vectors } = Spectrum::by_eig(job, &products, wanted.max(1))?;
            let variances = Variances::of_all(&values, wanted.max(n.min(p)), n - 1, p);
            Axes::of_vectors(job, self.mean.to_vec(), &vectors, variances, count)
        })
    }

    fn cols(&self) -> Result<usize> {
        let (p, len) = (self.mean.len(), self.products.len());
        ensure!(p > 0 && len == triangle(p), "{len} products do not suit {p} columns");
        Ok(p)
    }

    fn checked(self) -> Result<Self> {
        let total: f64 = (1..=self.mean.len()).map(|j| self.products[triangle(j) - 1]).sum();
        require_in_range(total.is_finite()).map(|()| self)
    }
}

/// The mean of the rows and their cross products about it.
fn scatter(job: &Job, x: &Matrix) -> Result<(Vec<f64>, Table)> {
    match x {
        Matrix::Sparse(x) => {
            let (z, mean, _) = Shifted::centered(x)?;
            Ok((mean, z.products(job, &z.transposed()?)?))
        }
        &Matrix::Dense(x) => {
            if let Some(Scatter { mean, products, .. }) = Scatter::in_one_pass(job, x)? {
                return Ok((mean, products));
            }
            let mean = Standard::survey(job, x, &Options::plain(None))?.mean;
            let products = Moments::of(job, &Centered::new(x, &mean))?.products;
            Ok((mean, products))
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
