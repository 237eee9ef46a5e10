//! Newton's equations. The Hessian is `I + (1/δ) Σ c x xᵀ`, summed over the rows in the band.
//!
//! The sum is updated by the rows that enter and leave the band, and then factored by Cholesky's
//! method, whose accuracy does not depend on the scales of the columns.

use super::problem::Bias;
use super::reader::{RowArithmetic, SparseReader};
use super::rows::{LinearRows, Store, add_in_parts, with_reader};
use crate::Result;
use crate::control::Job;
use crate::data::Buffer;
use crate::linalg::{Cholesky, Mat, RANK, Triangle};
use crate::routes::Route;
use crate::simd::{LANES, vectorized};

/// The rows whose loss is quadratic at the current weights, each with its cost.
#[derive(Default)]
pub struct Band {
    pub rows: Vec<(u32, f64)>,
    /// The rows that have entered since the last Newton step or, with a negative cost, left.
    pub changes: Vec<(u32, f64)>,
}

/// The regulariser's part of the Hessian: the identity matrix, with a 0 for a free bias.
#[derive(Clone, Copy)]
pub struct Regulariser {
    /// The place of a free bias.
    free: Option<usize>,
}

impl Regulariser {
    pub fn of(rows: &LinearRows) -> Self {
        Self { free: (rows.bias == Bias::Free).then_some(rows.cols) }
    }

    /// Its product with `vector`.
    pub fn times(self, vector: &[f64]) -> Vec<f64> {
        let mut product = vector.to_vec();
        self.free.into_iter().for_each(|bias| product[bias] = 0.0);
        product
    }
}

pub struct Hessian<'a> {
    rows: &'a LinearRows<'a>,
    /// The lower triangle of `Σ c x xᵀ`.
    sum: Mat,
    /// Whether the rows are so sparse that their products are added one by one.
    is_sparse: bool,
    /// The updates since the sum was last rebuilt. Each adds rounding error.
    updates: usize,
    factor: Option<Cholesky>,
    /// The δ for which the factor holds, or NaN.
    delta: f64,
}

impl<'a> Hessian<'a> {
    /// Whether the sum and its factor are small, or take no more memory than `count` of the rows.
    pub fn is_affordable(rows: &LinearRows, count: usize, job: &Job) -> bool {
        let filled = if matches!(rows.store, Store::Sparse(_)) { rows.cost } else { rows.cols };
        rows.cols <= job.thresholds().hessian_columns || 2 * rows.cols <= count * filled / rows.cols
    }

    pub fn new(rows: &'a LinearRows<'a>, job: &Job) -> Result<Self> {
        let is_sparse =
            matches!(rows.store, Store::Sparse(_)) && sparse_cost(rows) < dense_cost(rows);
        is_sparse.then(|| job.record(Route::SparseHessian));
        let sum = Mat::zeros(rows.cols + 1, rows.cols + 1)?;
        Ok(Self { rows, sum, is_sparse, updates: 0, factor: None, delta: f64::NAN })
    }

    /// Replaces `vector` with H⁻¹ `vector`, where H is the Hessian.
    pub fn solve(&mut self, band: &Band, delta: f64, vector: &mut [f64], job: &Job) -> Result<()> {
        if !band.changes.is_empty() {
            self.update(band, job)?;
        }
        if !band.changes.is_empty() || delta != self.delta {
            self.delta = delta;
            self.factorise(job)?;
        }
        match &self.factor {
            Some(factor) => factor.solve(&mut vector[..=self.rows.cols]),
            None => vector.fill(f64::NAN),
        }
        Ok(())
    }

    fn update(&mut self, band: &Band, job: &Job) -> Result<()> {
        /// The sum is started afresh once it has had this many updates for each row in it.
        const STALE: usize = 16;
        let (rows, (sum, stride), mut terms) = (self.rows, self.sum.storage(), &band.changes);
        self.updates += terms.len();
        if terms.len() >= band.rows.len() || self.updates > STALE * band.rows.len() {
            sum.fill(0.0);
            (terms, self.updates) = (&band.rows, 0);
        }
        let triangle = Triangle { order: rows.cols + 1, stride };
        match &rows.store {
            Store::Sparse(x) if self.is_sparse => {
                let reader = SparseReader::new(x, rows.constant());
                add_in_parts(terms, sparse_cost(rows), sum, job, |terms, sum| {
                    terms.iter().for_each(|&term| add_sparse(reader, term, stride, sum));
                    Ok(())
                })
            }
            _ => add_in_parts(terms, dense_cost(rows), sum, job, |terms, sum| {
                add_dense(rows, terms, triangle, sum, job)
            }),
        }
    }

    /// Computes the Cholesky factor. That fails only if the sum has overflowed.
    fn factorise(&mut self, job: &Job) -> Result<()> {
        let (order, inverse) = (self.sum.rows(), self.delta.recip());
        // With a huge C, rounding can swamp the identity matrix. A ridge then takes its place.
        for ridge in (0..12).map(|attempt| 1e-15 * 30_f64.powi(attempt)) {
            let old = self.factor.take().map(Cholesky::into_inner);
            let mut hessian = old.map_or_else(|| Mat::zeros(order, order), Ok)?;
            vectorized!(_ => for j in 0..order {
                let (column, top) = (hessian.column_mut(j), j / LANES * LANES);
                let entries = column[top..].iter_mut().zip(&self.sum.column(j)[top..]);
                entries.for_each(|(entry, sum)| *entry = inverse * sum);
                // While the band is empty, a free bias has no curvature and needs a stand-in.
                let is_free = Regulariser::of(self.rows).free == Some(j) && column[j] > 0.0;
                column[j] = column[j].abs() * (1.0 + ridge) + if is_free { 0.0 } else { 1.0 };
            });
            self.factor = Cholesky::new(job, hessian)?;
            if self.factor.is_some() {
                break;
            }
        }
        Ok(())
    }
}

/// The time to add one row's products to the sum, in scalar multiply-adds.
fn sparse_cost(rows: &LinearRows) -> usize {
    rows.cost * rows.cost / 2
}

fn dense_cost(rows: &LinearRows) -> usize {
    rows.width * (rows.width + 20) / 40
}

fn add_sparse(reader: SparseReader, (row, cost): (u32, f64), stride: usize, sum: &mut [f64]) {
    let ((columns, values), (bias, constant)) = (reader.row(row), reader.constant());
    for (k, (&j, value)) in columns.iter().zip(values).enumerate() {
        let (column, factor) = (&mut sum[j as usize * stride..][..=bias], cost * value);
        for (&i, value) in columns[k..].iter().zip(&values[k..]) {
            column[i as usize] += factor * value;
        }
        column[bias] += factor * constant;
    }
    sum[bias * stride + bias] += cost * constant * constant;
}

fn add_dense(
    rows: &LinearRows,
    terms: &[(u32, f64)],
    triangle: Triangle,
    sum: &mut [f64],
    job: &Job,
) -> Result<()> {
    let stride = triangle.stride;
    let mut both = Buffer::zeroed(2 * RANK.min(terms.len()) * stride)?;
    for terms in terms.chunks(RANK) {
        job.check()?;
        let (left, right) = both[..2 * terms.len() * stride].split_at_mut(terms.len() * stride);
        with_reader!(rows, reader => for (k, &(row, cost)) in terms.iter().enumerate() {
            let (left, right) = (&mut left[k * stride..], &mut right[k * stride..][..rows.width]);
            right.fill(0.0);
            reader.add(row, 1.0, right);
            left.iter_mut().zip(right).for_each(|(left, x)| *left = -cost * *x);
        });
        triangle.subtract_products(job, (0, sum), left, right)?;
    }
    Ok(())
}
