//! The eigenproblem of a symmetric positive semidefinite matrix.
//!
//! The matrix is reduced to a tridiagonal one. All eigenvalues come first and the vectors on request,
//! so a caller can decide from the values how many vectors it needs.

use super::reduce::reduce;
use super::tridiagonal::Tridiagonal;
use crate::Result;
use crate::control::Job;
use crate::linalg::mat::{Mat, MatRef};
use crate::linalg::qr::householder::Reflectors;
use crate::simd::LANES;

pub struct Eigenproblem {
    /// The rows with a positive diagonal entry. The others are zero, and stay out of the work.
    nonzero: Vec<usize>,
    order: usize,
    /// The largest diagonal entry, by which the matrix was divided.
    scale: f64,
    scaled_values: Vec<f64>,
    tridiagonal: Tridiagonal,
    reflectors: Reflectors,
}

impl Eigenproblem {
    /// Solves for the values of the matrix whose upper triangle is in `upper`.
    pub fn new(job: &Job, upper: MatRef) -> Result<Self> {
        let order = upper.rows();
        let diagonal = |j: usize| upper.column(j)[j];
        let nonzero: Vec<usize> = (0..order).filter(|&j| diagonal(j) > 0.0).collect();
        let scale = (0..order).map(diagonal).fold(0.0, f64::max);

        let mut a = Mat::zeros(nonzero.len(), nonzero.len().next_multiple_of(LANES))?;
        let (storage, stride) = a.storage();
        job.each(
            storage.chunks_mut(LANES * stride).zip(nonzero.chunks(LANES)),
            |(columns, own)| {
                let rows = &nonzero[..nonzero.partition_point(|&i| i <= own[own.len() - 1])];
                for (column, &j) in columns.chunks_exact_mut(stride).zip(own) {
                    for (place, &i) in column.iter_mut().zip(rows) {
                        *place = upper.column(i.max(j))[i.min(j)] / scale;
                    }
                }
                Ok(())
            },
        )?;
        let (tridiagonal, reflectors) = reduce(job, a)?;
        let scaled_values = tridiagonal.values(job)?;
        Ok(Self { nonzero, order, scale, scaled_values, tridiagonal, reflectors })
    }

    /// About how many numbers the matrix and its reduction take.
    pub fn memory(order: usize) -> f64 {
        2.0 * (order as f64).powi(2)
    }

    /// The approximate time, in multiply-adds. It is dominated by memory traffic.
    pub fn cost(order: usize) -> f64 {
        2.0 * (order as f64).powi(3)
    }

    /// The eigenvalues, largest first, without those of the zero rows. Any that rounding made
    /// negative are returned as zero.
    pub fn values(&self) -> Vec<f64> {
        self.scaled_values.iter().map(|value| value.max(0.0) * self.scale).collect()
    }

    /// Whether no eigenvalue is below −`tolerance` times the largest.
    pub fn is_semidefinite(&self, tolerance: f64) -> bool {
        self.scaled_values.iter().all(|&value| value >= -tolerance * self.scaled_values[0])
    }

    /// The first `count` eigenvectors. The coordinate axes of the zero rows come last. For values
    /// below `floor`, any vectors that complete the basis may be returned.
    pub fn vectors(&self, job: &Job, count: usize, floor: f64) -> Result<Mat> {
        let solved = count.min(self.nonzero.len());
        let mut found =
            self.tridiagonal.vectors(job, &self.scaled_values, solved, floor / self.scale)?;
        self.reflectors.apply(job, found.view_mut())?;
        if self.nonzero.len() == self.order {
            return Ok(found);
        }

        let mut vectors = Mat::zeros(self.order, count)?;
        for j in 0..solved {
            job.check()?;
            let column = vectors.column_mut(j);
            self.nonzero.iter().zip(found.column(j)).for_each(|(&i, &entry)| column[i] = entry);
        }
        let axes = (0..self.order).filter(|i| self.nonzero.binary_search(i).is_err());
        for (j, i) in (solved..count).zip(axes) {
            vectors.column_mut(j)[i] = 1.0;
        }
        Ok(vectors)
    }
}
