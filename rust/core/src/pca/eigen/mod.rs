//! The symmetric eigenproblem, for matrices of cross products.
//!
//! All values come first and vectors on request, so a caller can see how many it needs. Unlike
//! a library's parallel solver, this one gives the same bits on any number of threads.

mod reduce;
mod rotations;
mod tridiagonal;

use super::LINE;
use super::reflectors::Reflectors;
use super::table::{Table, View};
use crate::Result;
use crate::control::Job;
use reduce::reduce;
use tridiagonal::Tridiagonal;

pub struct Eigenproblem {
    /// The rows with a positive diagonal entry. The others are zero, and stay out of the work.
    live: Vec<usize>,
    order: usize,
    /// The largest diagonal entry, by which the matrix was divided.
    scale: f64,
    scaled_values: Vec<f64>,
    tridiagonal: Tridiagonal,
    reflectors: Reflectors,
}

impl Eigenproblem {
    /// Solves for the values of the matrix whose upper triangle is in `upper`.
    pub fn new(job: &Job, upper: View) -> Result<Self> {
        let order = upper.rows();
        let diagonal = |j: usize| upper.column(j)[j];
        let live: Vec<usize> = (0..order).filter(|&j| diagonal(j) > 0.0).collect();
        let scale = (0..order).map(diagonal).fold(0.0, f64::max);

        let mut a = Table::zeros(live.len(), live.len().next_multiple_of(LINE))?;
        let (storage, stride) = a.storage();
        job.each(storage.chunks_mut(LINE * stride).zip(live.chunks(LINE)), |(columns, own)| {
            let rows = &live[..live.partition_point(|&i| i <= own[own.len() - 1])];
            for (column, &j) in columns.chunks_exact_mut(stride).zip(own) {
                for (place, &i) in column.iter_mut().zip(rows) {
                    *place = upper.column(i.max(j))[i.min(j)] / scale;
                }
            }
            Ok(())
        })?;
        let (tridiagonal, reflectors) = reduce(job, a)?;
        let scaled_values = tridiagonal.values(job)?;
        Ok(Self { live, order, scale, scaled_values, tridiagonal, reflectors })
    }

    /// About how many numbers the matrix and its reduction take.
    pub fn room(order: usize) -> f64 {
        2.0 * (order as f64).powi(2)
    }

    /// About how long it takes, in multiply-adds. Memory sets the pace.
    pub fn cost(order: usize) -> f64 {
        2.0 * (order as f64).powi(3)
    }

    pub fn order(&self) -> usize {
        self.order
    }

    /// The eigenvalues, largest first, without those of the zero rows.
    pub fn values(&self) -> Vec<f64> {
        self.scaled_values.iter().map(|value| value * self.scale).collect()
    }

    /// The first `count` eigenvectors. The axes of the zero rows come last. Those of values below
    /// `floor` may be any that complete the basis.
    pub fn vectors(&self, job: &Job, count: usize, floor: f64) -> Result<Table> {
        let solved = count.min(self.live.len());
        let mut found =
            self.tridiagonal.vectors(job, &self.scaled_values, solved, floor / self.scale)?;
        self.reflectors.apply(job, found.view_mut())?;
        if self.live.len() == self.order {
            return Ok(found);
        }

        let mut vectors = Table::zeros(self.order, count)?;
        for j in 0..solved {
            job.check()?;
            let column = vectors.column_mut(j);
            self.live.iter().zip(found.column(j)).for_each(|(&i, &entry)| column[i] = entry);
        }
        let axes = (0..self.order).filter(|i| self.live.binary_search(i).is_err());
        for (j, i) in (solved..count).zip(axes) {
            vectors.column_mut(j)[i] = 1.0;
        }
        Ok(vectors)
    }
}
