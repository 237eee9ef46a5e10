//! The randomized range finder of Halko, Martinsson and Tropp, "Finding structure with
//! randomness" (2011).

use super::mat::Mat;
use super::operator::Operator;
use super::random::Uniform;
use super::spectrum::{Resolution, Spectrum, polish};
use crate::Result;
use crate::control::Job;
use crate::linalg::eigen::problem::Eigenproblem;
use crate::linalg::qr::gram_schmidt::orthonormalize;

#[derive(Clone, Copy, Debug)]
pub struct Randomized {
    pub seed: u64,
    /// Directions carried along beyond those that are wanted.
    pub oversamples: usize,
    /// The power iterations: multiplications by AᵀA after the first.
    pub iterations: usize,
}

impl Randomized {
    /// Approximates the first `count` singular values and vectors of `a`. `null` is as in
    /// [`Resolution`].
    pub fn solve(self, job: &Job, a: &dyn Operator, count: usize, null: f64) -> Result<Spectrum> {
        let (order, width) = (a.cols(), a.cols().min(count + self.oversamples));
        let (mut basis, mut images) = (Mat::zeros(order, width)?, Mat::zeros(order, width)?);
        Uniform::seeded(self.seed).fill(job, basis.view_mut())?;
        for _ in 0..=self.iterations {
            a.apply_normal(job, basis.view(), images.view_mut())?;
            orthonormalize(job, images.view_mut(), 0)?;
            (basis, images) = (images, basis);
        }
        let problem = Eigenproblem::new(job, a.cross_products_along(job, basis.view())?.view())?;
        let resolution = Resolution { half_digits: count, null, ..Resolution::ANY };
        let mut found = Spectrum::refined(job, a, problem, Some(basis.view()), count, resolution)?;
        polish(job, a, found.vectors.columns_mut(0..count), 0, null).map(|()| found)
    }
}
