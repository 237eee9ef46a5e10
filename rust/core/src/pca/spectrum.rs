//! The squared singular values and right singular vectors of a matrix A that is not wide.

use faer::linalg::matmul::matmul;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::{Accum, Par, Spec};

use super::eigen::Eigenproblem;
use super::moments::Moments;
use super::product::{PANEL, Panels, cut};
use super::source::{Centered, Gaps, Rotated, Source};
use super::table::Table;
use super::with_scratch;
use crate::Result;
use crate::control::Job;
use crate::error::{ensure, invalid};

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

impl Spectrum {
    /// From the eigenproblem of `products`, which is AᵀA.
    pub fn by_eig(job: &Job, products: &Table, wanted: usize) -> Result<Self> {
        Self::solve(job, &Eigenproblem::new(job, products)?, wanted)
    }

    /// Like [`Spectrum::by_eig`], but if a wanted value is unresolved, the data is projected on
    /// the directions that are not sound and those are solved again. The large values are then
    /// absent, and so is their rounding error.
    pub fn refined(job: &Job, a: &dyn Source, products: &Table, wanted: usize) -> Result<Self> {
        let problem = Eigenproblem::new(job, products)?;
        let values = problem.values();
        let wanted_end = wanted.min(values.len());
        let null = NULL * values.first().unwrap_or(&0.0);
        let unresolved = |values: &[f64], start: usize| {
            start < wanted_end
                && values[start] > null
                && values[wanted_end - 1] < UNRESOLVED * values[start]
        };
        if !unresolved(&values, 0) {
            return Self::solve(job, &problem, wanted);
        }

        let mut spectrum = Self::solve(job, &problem, wanted.max(values.len()))?;
        let mut start = 0;
        while unresolved(&spectrum.values, start) {
            let floor = SOUND * spectrum.values[start];
            start += spectrum.values[start..].partition_point(|&value| value >= floor);
            spectrum.solve_again(job, a, start)?;
        }
        // Rounding can leave neighbours on either side of a cut out of order.
        for i in 1..spectrum.values.len() {
            spectrum.values[i] = spectrum.values[i].min(spectrum.values[i - 1]);
        }
        Ok(spectrum)
    }

    fn solve_again(&mut self, job: &Job, a: &dyn Source, start: usize) -> Result<()> {
        let count = self.values.len() - start;
        let tail = self.vectors.view().subcols(start, count);
        let projected = Rotated(a, Panels::from_fn(a.cols(), count, |i, j| tail[(i, j)])?);
        let mut inner = Self::by_eig(job, &Moments::of(job, &projected)?.products, count)?;

        let mut rotated = Table::zeros(a.cols(), count)?;
        matmul(rotated.view_mut(), Accum::Replace, tail, inner.vectors.view(), 1.0, Par::Seq);
        self.vectors.view_mut().subcols_mut(start, count).copy_from(rotated.view());
        inner.values.resize(count, 0.0);
        self.values[start..].copy_from_slice(&inner.values);
        Ok(())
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
        let moments = |gaps| Moments::of(job, &Centered { kept: None, gaps, ..a });
        let (mut products, counts) =
            (moments(Gaps::Zero)?.products, moments(Gaps::Indicate)?.products);
        for j in 0..a.cols() {
            for (product, count) in products.column_mut(j)[..=j].iter_mut().zip(counts.column(j)) {
                *product *= degrees as f64 / (count - lost as f64).max(1.0);
            }
        }
        let problem = Eigenproblem::new(job, &products)?;
        if let [largest, .., smallest] = problem.values()[..] {
            ensure!(
                smallest >= -largest * f64::EPSILON * a.x.rows().max(a.cols()) as f64,
                "rows=\"pairwise\" gives a covariance that is not positive semidefinite; \
                 use rows=\"complete\""
            );
        }
        Self::solve(job, &problem, wanted)
    }

    /// From the singular value decomposition of a copy of A, on one thread.
    pub fn by_svd(job: &Job, a: &dyn Source) -> Result<Self> {
        const BLOCK: usize = 64;
        let (n, p) = (a.rows(), a.cols());
        let (mut copy, mut block) = (Table::zeros(n, p)?, Panels::zeros(BLOCK, p)?);
        for rows in cut(0..n, BLOCK) {
            job.check()?;
            a.read(rows.clone(), &mut block)?;
            for j in 0..p {
                let places = copy.column_mut(j)[rows.clone()].iter_mut();
                places.zip(block.panel(j / PANEL)).for_each(|(place, row)| *place = row[j % PANEL]);
            }
        }

        let (mut singular, mut vectors) = (Table::zeros(p, 1)?, Table::zeros(p, p)?);
        let (left, right) = (ComputeSvdVectors::No, ComputeSvdVectors::Thin);
        let needed = svd::svd_scratch::<f64>(n, p, left, right, Par::Seq, Spec::default());
        let solved = with_scratch(needed, |scratch| {
            let singular = singular.view_mut().col_mut(0).as_diagonal_mut();
            let right = Some(vectors.view_mut());
            svd::svd(copy.view(), singular, None, right, Par::Seq, scratch, Spec::default())
        })?;
        solved.map_err(|_| invalid!("the SVD of X did not converge"))?;
        Ok(Self { values: singular.column(0).iter().map(|s| s * s).collect(), vectors })
    }

    fn solve(job: &Job, problem: &Eigenproblem, wanted: usize) -> Result<Self> {
        let values = problem.values().iter().map(|value| value.max(0.0)).collect();
        Ok(Self { values, vectors: problem.vectors(job, wanted)? })
    }
}
