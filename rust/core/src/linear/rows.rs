//! The training rows, and their products with vectors.
//!
//! Each row ends in a constant, which makes the bias one more weight. The caller's matrix is read
//! in place, unless its other form, dense or sparse, is both smaller and faster.

use std::mem::take;

use super::problem::{Bias, LinearSolution};
use super::reader::RowArithmetic;
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Csr, Matrix, Values, numbers, with_slice, zeros};
use crate::error::invalid;
use crate::kernel::Origin;
use crate::simd::vectors::Compensated;
use crate::simd::{LANES, vectorized};

/// The number of rows from which the form and the origin are chosen.
const SAMPLE: usize = 64;
/// The number of scalar multiply-adds that makes a task worth handing to another thread.
const TASK: usize = 20_000;

pub struct LinearRows<'a> {
    pub(super) store: Store<'a>,
    /// The number of columns, which is also the place of the bias among the weights.
    pub(super) cols: usize,
    /// The length of a vector of weights, with its padding.
    pub(super) width: usize,
    pub(super) bias: Bias,
    /// The centre that is subtracted from the rows. Only a free bias allows one.
    pub origin: Origin,
    /// `(-origin, constant)`, padded, for dense rows. Sparse ones are stored less the origin.
    pub(super) shift: Vec<f64>,
    /// The caller's number of each column, if the unused ones were dropped.
    columns: Option<Vec<u32>>,
    /// The mean squared norm of a sample of the rows.
    pub squared_norm: f64,
    /// The time to read one row, in scalar multiply-adds.
    pub(super) cost: usize,
}

pub(super) enum Store<'a> {
    Dense(Values<'a>),
    Expanded(Buffer<f64>),
    Sparse(Csr<'a>),
}

/// Evaluates `$body` with `$reader` bound to the [`RowArithmetic`] of `$rows`.
macro_rules! with_reader {
    ($rows:expr, $reader:ident => $body:expr) => {{
        use $crate::data::Values;
        use $crate::linear::reader::{DenseReader, SparseReader};
        use $crate::linear::rows::Store;
        let rows: &LinearRows = $rows;
        macro_rules! dense {
                    ($values:expr) => {
                        $crate::simd::vectorized!(simd => {
                            let $reader = DenseReader::new(simd, $values, rows.cols, &rows.shift);
                            $body
                        })
                    };
                }
        let values = match &rows.store {
            Store::Dense(values) => Ok(*values),
            Store::Expanded(values) => Ok(Values::F64(values)),
            Store::Sparse(x) => Err(SparseReader::new(x, rows.constant())),
        };
        match values {
            Ok(Values::F64(values)) => dense!(values),
            Ok(Values::F32(values)) => dense!(values),
            Ok(Values::U8(values)) => dense!(values),
            Err($reader) => $body,
        }
    }};
}
pub(super) use with_reader;

impl<'a> LinearRows<'a> {
    /// Fails if `x` holds NaN or infinity.
    pub fn new(x: &'a Matrix<'a>, bias: Bias, job: &Job) -> Result<Self> {
        let (filled, mut cols) = (mean_nonzeros(x), x.cols());
        let origin = if bias == Bias::Free { origin(x) } else { Vec::new() };
        // A sparse entry takes 12 bytes, and as much time as four values of a dense row.
        let mut store = match x {
            Matrix::Dense(dense)
                if 4 * filled + 12 > cols || 12 * filled > cols * value_size(dense.values()) =>
            {
                if dense.has_contiguous_rows() {
                    Store::Dense(dense.values())
                } else {
                    Store::Expanded(expand(x, job)?)
                }
            }
            Matrix::Sparse(_) if 3 * filled > 2 * cols => Store::Expanded(expand(x, job)?),
            _ if !origin.is_empty() => Store::Sparse(subtract(x, &origin)?),
            Matrix::Dense(_) => Store::Sparse(x.select(&numbers(x.rows()), job)?),
            Matrix::Sparse(x) => Store::Sparse(x.borrowed()),
        };
        let (mut columns, mut shift, mut cost) = (None, Vec::new(), 4 + filled);
        match store {
            Store::Sparse(x) if cols > x.values().len() => {
                let (x, used) = x.compacted()?;
                (cols, store, columns) = (used.len(), Store::Sparse(x), Some(used));
            }
            Store::Sparse(_) => {}
            _ => {
                (shift, cost) = (zeros((cols + 1).next_multiple_of(LANES))?, 4 + cols / 4);
                origin.iter().for_each(|&(j, value)| shift[j] = -value);
                shift[cols] = bias.constant();
            }
        }
        let width = (cols + 1).next_multiple_of(LANES);
        let mut rows =
            Self { store, cols, width, bias, origin, shift, columns, squared_norm: 0.0, cost };
        rows.check_values(x, job)?;
        let count = sample(x).len() as f64;
        rows.squared_norm = with_reader!(&rows, reader => sample(x).map(|i| reader.squared_norm(i as u32) / count).sum());
        Ok(rows)
    }

    fn check_values(&self, x: &Matrix, job: &Job) -> Result<()> {
        /// Products of two rows must stay far from overflow.
        const LARGEST: f64 = 1e70;
        let values = match &self.store {
            Store::Dense(values) => *values,
            Store::Expanded(values) => Values::F64(values),
            Store::Sparse(x) => Values::F64(x.values()),
        };
        let are_usable = with_slice!(values, all => job.map(all.chunks(8 * TASK), |values| {
            Ok(vectorized!(_ => are_within(values, LARGEST)))
        }))?;
        if are_usable.contains(&false) {
            (0..x.rows()).try_for_each(|i| x.require_finite_row(i))?;
            return Err(invalid!(
                "X holds values beyond {LARGEST:e}, too large to train on; scale X"
            ));
        }
        Ok(())
    }

    pub(super) fn constant(&self) -> f64 {
        self.bias.constant()
    }

    /// Writes the weights of `solution` to `out`, which has a zero for each of the caller's columns.
    /// Returns the decision value at the origin.
    pub fn read_weights(&self, solution: &LinearSolution, out: &mut [f64]) -> f64 {
        for (j, &weight) in solution.weights[..self.cols].iter().enumerate() {
            out[self.columns.as_ref().map_or(j, |columns| columns[j] as usize)] = weight;
        }
        solution.weights[self.cols] * self.constant()
    }

    /// Evaluates a linear kernel expansion at each of `rows`. `terms` are its support vectors and
    /// their coefficients.
    pub fn expansion(&self, terms: &[(u32, f64)], rows: &[u32], job: &Job) -> Result<Vec<f64>> {
        let (members, factors): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
        let (mut weights, mut sums) =
            (self.combination(&members, &factors, job)?, zeros(rows.len())?);
        weights[self.cols] = 0.0;
        self.products(rows, &weights, &mut sums, job).map(|()| sums)
    }

    /// Sets `out` to the dot product of each of `rows` with `weights`.
    pub(super) fn products(
        &self,
        rows: &[u32],
        weights: &[f64],
        out: &mut [f64],
        job: &Job,
    ) -> Result<()> {
        let span = rows.len().div_ceil(tasks(rows.len() * self.cost, 0)).max(1);
        job.each(rows.chunks(span).zip(out.chunks_mut(span)), |(rows, out)| {
            with_reader!(self, reader => for (&row, out) in rows.iter().zip(out) {
                *out = reader.dot(row, weights);
            });
            Ok(())
        })
    }

    /// Adds each `(row, factor)` to `sum`.
    pub(super) fn add(&self, terms: &[(u32, f64)], sum: &mut [f64], job: &Job) -> Result<()> {
        add_in_parts(terms, self.cost, sum, job, |terms, sum| {
            self.add_serially(terms, sum);
            Ok(())
        })
    }

    /// The sum of `rows` times their `factors`. In a weight vector the terms cancel almost
    /// entirely, so small blocks of them are added up with compensation.
    pub(super) fn combination(&self, rows: &[u32], factors: &[f64], job: &Job) -> Result<Vec<f64>> {
        let width = self.width;
        let block = (4 * width / self.cost).max(32);
        let span = rows.len().div_ceil(tasks(rows.len() * self.cost, width)).max(1);
        let parts = job.map(rows.chunks(span).zip(factors.chunks(span)), |(rows, factors)| {
            let (mut sums, mut part) = (zeros::<Compensated>(width)?, zeros(width)?);
            let mut terms = vec![(0, 0.0); block.min(rows.len())];
            for (rows, factors) in rows.chunks(block).zip(factors.chunks(block)) {
                let mut count = 0;
                for (&row, &factor) in rows.iter().zip(factors) {
                    // A zero is overwritten by the next term, which spares a branch.
                    terms[count] = (row, factor);
                    count += usize::from(factor != 0.0);
                }
                self.add_serially(&terms[..count], &mut part);
                sums.iter_mut().zip(&mut part).for_each(|(sum, part)| sum.add(take(part)));
            }
            Ok(sums)
        })?;
        Ok((0..width)
            .map(|j| parts.iter().map(|part| part[j]).sum::<Compensated>().total())
            .collect())
    }

    fn add_serially(&self, terms: &[(u32, f64)], sum: &mut [f64]) {
        with_reader!(self, reader => for &(row, factor) in terms {
            reader.add(row, factor, sum);
        });
    }
}

/// The number of tasks for this `work`, if each must also clear and add up `overhead` numbers. It
/// must not depend on the number of threads, since it decides the order of sums.
fn tasks(work: usize, overhead: usize) -> usize {
    const MOST: usize = 64;
    /// The numbers that all tasks may hold together.
    const MEMORY: usize = 1 << 20;
    (work / (TASK + 8 * overhead)).min(MEMORY / (overhead + 1)).clamp(1, MOST)
}

/// Calls `add` to add `terms` to `sum`, in parallel if they are many. `cost` is the time of a term.
pub(super) fn add_in_parts(
    terms: &[(u32, f64)],
    cost: usize,
    sum: &mut [f64],
    job: &Job,
    add: impl Fn(&[(u32, f64)], &mut [f64]) -> Result<()> + Sync,
) -> Result<()> {
    let count = tasks(terms.len() * cost, sum.len());
    if count == 1 {
        return add(terms, sum);
    }
    let parts = job.map(terms.chunks(terms.len().div_ceil(count)), |terms| {
        let mut part = Buffer::zeroed(sum.len())?;
        add(terms, &mut part).map(|()| part)
    })?;
    for part in parts {
        sum.iter_mut().zip(&*part).for_each(|(sum, part)| *sum += part);
    }
    Ok(())
}

/// The columns whose offset is far larger than their spread, such as timestamps, each with one of
/// its values. Subtracting that value is exact, and removes the offset.
fn origin(x: &Matrix) -> Origin {
    let mut origin = Vec::new();
    x.for_each_nonzero(0, |j, value| {
        if sample(x).all(|i| (0.875..=1.125).contains(&(x.get(i, j) / value))) {
            origin.push((j, value));
        }
    });
    origin
}

fn sample(x: &Matrix) -> impl ExactSizeIterator<Item = usize> {
    (0..x.rows()).step_by((x.rows() / SAMPLE) | 1)
}

/// An estimate of the number of nonzeros in a row.
pub fn mean_nonzeros(x: &Matrix) -> usize {
    if let Matrix::Sparse(x) = x {
        return x.values().len() / x.rows();
    }
    let mut count = 0;
    sample(x).for_each(|i| x.for_each_in_row(i, |_, value| count += usize::from(value != 0.0)));
    count / sample(x).len()
}

/// Without an early exit, this is vectorised.
#[inline(always)]
fn are_within<T: Copy + Into<f64>>(values: &[T], limit: f64) -> bool {
    values.iter().fold(true, |all, &value| all & (value.into().abs() <= limit))
}

fn value_size(values: Values) -> usize {
    with_slice!(values, all => size_of_val(&all[0]))
}

/// The values of `x` in C order.
fn expand(x: &Matrix, job: &Job) -> Result<Buffer<f64>> {
    let (mut values, cols) = (Buffer::zeroed(x.rows() * x.cols())?, x.cols());
    let span = TASK.div_ceil(cols);
    job.each((0..).step_by(span).zip(values.chunks_mut(span * cols)), |(first, values)| {
        for (i, row) in (first..).zip(values.chunks_exact_mut(cols)) {
            x.for_each_in_row(i, |j, value| row[j] = value);
        }
        Ok(())
    })?;
    Ok(values)
}

fn subtract(x: &Matrix, origin: &Origin) -> Result<Csr<'static>> {
    let (mut shifted, mut entries) = (Csr::empty(x.cols()), Vec::new());
    for i in 0..x.rows() {
        entries.clear();
        entries.extend(origin.iter().map(|&(j, value)| (j as u32, x.get(i, j) - value)));
        x.for_each_nonzero(i, |j, value| entries.push((j as u32, value)));
        // The sort is stable, so the shifted entry of a column comes first and stays.
        entries.sort_by_key(|entry| entry.0);
        entries.dedup_by_key(|entry| entry.0);
        shifted.push_row(&entries)?;
    }
    Ok(shifted)
}
