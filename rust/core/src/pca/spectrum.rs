//! The squared singular values and right singular vectors of a matrix A that is not wide.

use super::algebra::product;
use super::basis::{Noise, orthonormalize};
use super::eigen::Eigenproblem;
use super::operator::Operator;
use super::source::{Centered, Gaps, Source};
use super::table::{Table, View};
use crate::Result;
use crate::control::Job;
use crate::error::ensure;

// An eigenvalue of AᵀA is uncertain by ε times the largest. These are shares of the largest.

/// Below this, a value has lost half its digits.
const UNRESOLVED: f64 = 1e-8;
/// Values from here up have ten good digits, and their vectors are good enough to build on.
pub const SOUND: f64 = 1e-6;
/// About ε² / [`SOUND`], which is what sound vectors leak into a direction without variance.
pub const NULL: f64 = 1e-24;

pub struct Spectrum {
    /// Largest first. Those that belong to columns of zeros may be absent.
    pub values: Vec<f64>,
    /// At least as many as were wanted.
    pub vectors: Table,
}

/// How well the leading values are to be known.
#[derive(Clone, Copy)]
pub enum Accuracy {
    /// So many values keep half their digits or more, down to [`NULL`].
    HalfDigits(usize),
    /// So many singular values are right to the rounding of the largest singular value.
    Singular(usize),
}

impl Accuracy {
    /// If `values`, which are those from number `first` on, fall short: the value below which
    /// they are to be solved for again.
    fn floor(self, values: &[f64], first: usize, largest: f64) -> Option<f64> {
        /// The error allowed in a singular value, in units of ε times the largest. It puts the
        /// floors near 1e-3, 1e-9 and 1e-21, so the data is read three more times at most.
        const SLACK: f64 = 32.0;
        let (Self::HalfDigits(count) | Self::Singular(count)) = self;
        let values = &values[..values.len().min(count.saturating_sub(first))];
        let (&top, &last) = (values.first()?, values.last()?);
        match self {
            Self::HalfDigits(_) => {
                (top > NULL * largest && last < UNRESOLVED * top).then_some(SOUND * top)
            }
            Self::Singular(_) => {
                // A value's error of ε·top is one of ε·top/σ in its root σ.
                let floor = top * (top / largest) / (SLACK * SLACK);
                (floor > f64::EPSILON.powi(2) * largest && last < floor).then_some(floor)
            }
        }
    }
}

/// The randomized range finder of Halko, Martinsson and Tropp, "Finding structure with
/// randomness" (2011).
#[derive(Clone, Copy, Debug)]
pub struct Randomized {
    pub seed: u64,
    /// Directions carried along beyond those that are wanted.
    pub oversamples: usize,
    /// Multiplications by AᵀA, after a first.
    pub iterations: usize,
}

impl Spectrum {
    /// From the eigenproblem of AᵀA alone.
    pub fn by_eig(job: &Job, problem: &Eigenproblem, wanted: usize) -> Result<Self> {
        Ok(Self { values: squares(problem), vectors: problem.vectors(job, wanted, 0.0)? })
    }

    /// Like [`Spectrum::by_eig`], but where that falls short of `accuracy`, the data is projected
    /// on the small directions and those are solved for again. The large values are then absent,
    /// and so is their rounding error.
    pub fn refined(
        job: &Job,
        a: &dyn Operator,
        problem: Eigenproblem,
        wanted: usize,
        accuracy: Accuracy,
    ) -> Result<Self> {
        Refinement { job, a, wanted, accuracy }.solve(problem, None, 0, 0.0)
    }

    /// An approximation to the first `wanted` of `order` values and their vectors.
    pub fn randomized(
        job: &Job,
        a: &dyn Operator,
        order: usize,
        wanted: usize,
        method: Randomized,
    ) -> Result<Self> {
        let width = order.min(wanted + method.oversamples);
        let (mut basis, mut images) = (Table::zeros(order, width)?, Table::zeros(order, width)?);
        Noise::seeded(method.seed).fill(job, basis.view_mut())?;
        for _ in 0..=method.iterations {
            a.apply_twice(job, basis.view(), images.view_mut())?;
            orthonormalize(job, images.view_mut(), 0)?;
            (basis, images) = (images, basis);
        }
        let problem = Eigenproblem::new(job, a.products_along(job, basis.view())?.view())?;
        let refinement = Refinement { job, a, wanted, accuracy: Accuracy::HalfDigits(wanted) };
        refinement.solve(problem, Some(basis.view()), 0, 0.0)
    }

    /// From cross products that each use the rows valid for their two columns, brought to what
    /// `degrees` degrees of freedom would have given. `lost` of them went into the mean.
    pub fn pairwise(
        job: &Job,
        a: Centered,
        degrees: usize,
        lost: usize,
        wanted: usize,
    ) -> Result<Self> {
        let products = |gaps| Centered { kept: None, gaps, ..a }.products(job);
        let (mut products, counts) = (products(Gaps::Zero)?, products(Gaps::Indicate)?);
        for j in 0..a.cols() {
            job.check()?;
            for (product, count) in products.column_mut(j)[..=j].iter_mut().zip(counts.column(j)) {
                *product *= degrees as f64 / (count - lost as f64).max(1.0);
            }
        }
        let problem = Eigenproblem::new(job, products.view())?;
        if let [largest, .., smallest] = problem.values()[..] {
            ensure!(
                smallest >= -largest * f64::EPSILON * a.x.rows().max(a.cols()) as f64,
                "rows=\"pairwise\" gives a covariance that is not positive semidefinite; \
                 use rows=\"complete\""
            );
        }
        Self::by_eig(job, &problem, wanted)
    }
}

/// The eigenvalues, which only rounding can make negative.
pub fn squares(problem: &Eigenproblem) -> Vec<f64> {
    problem.values().iter().map(|value| value.max(0.0)).collect()
}

struct Refinement<'a, 'job> {
    job: &'a Job<'job>,
    a: &'a dyn Operator,
    wanted: usize,
    accuracy: Accuracy,
}

impl Refinement<'_, '_> {
    /// The spectrum from number `first` on, which lies in `basis`. `problem` is that of the cross
    /// products along it, and `largest` the largest value so far.
    fn solve(
        &self,
        problem: Eigenproblem,
        basis: Option<View>,
        first: usize,
        largest: f64,
    ) -> Result<Spectrum> {
        let Self { job, a, wanted, accuracy } = *self;
        let mut values = squares(&problem);
        let largest = values.first().map_or(largest, |top| top.max(largest));
        let floor = accuracy.floor(&values, first, largest);
        let wanted = wanted.saturating_sub(first).min(problem.order());
        let count = if floor.is_some() { wanted.max(values.len()) } else { wanted };
        let mut vectors = problem.vectors(job, count, floor.unwrap_or(0.0))?;
        drop(problem);
        if let Some(basis) = basis {
            vectors = product(job, basis, vectors.view())?;
        }
        let Some(floor) = floor else { return Ok(Spectrum { values, vectors }) };

        let small = values.partition_point(|&value| value >= floor)..values.len();
        let basis = vectors.columns(small.clone());
        let problem = Eigenproblem::new(job, a.products_along(job, basis)?.view())?;
        let inner = self.solve(problem, Some(basis), first + small.start, largest)?;
        vectors.columns_mut(small.clone()).fill_from(job, inner.vectors.array())?;
        for (at, i) in small.enumerate() {
            // Rounding can leave neighbours on either side of the floor out of order.
            values[i] = inner.values.get(at).map_or(0.0, |value| value.min(values[i - 1]));
        }
        Ok(Spectrum { values, vectors })
    }
}
