//! A model's decision functions, arranged for fast prediction. The caller subtracts `rho`.

use std::ops::Range;

use super::model::ModelParts;
use super::rounding::{check_classifier, may_centre, shifts};
use super::samples::largest;
use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Matrix, zeros};
use crate::kernel::{Expansions, Formula, KernelType, StoredPoints, Sums};
use crate::linear::LinearFunctions;
use crate::memory;
use crate::simd::WIDTH;

/// The time to read and encode one value of a matrix, in multiply-adds.
pub const ENCODE_COST: usize = 20;

pub enum Predictor {
    /// A linear model's weight vectors take the place of its support vectors.
    Weights(LinearFunctions),
    SupportVectors(Box<Expansion>),
}

pub struct Expansion {
    points: StoredPoints,
    functions: Expansions,
    /// The constant to add to each function to make up for centring the points.
    shifts: Vec<f64>,
    /// The time of one row, in multiply-adds.
    cost: f64,
    /// The number of rows that are encoded and swept together.
    batch_rows: usize,
}

impl Predictor {
    pub fn new(model: &ModelParts, job: &Job) -> Result<Self> {
        if uses_weights(model) {
            return LinearFunctions::new(model.weight_vectors()?).map(Self::Weights);
        }
        Ok(Self::SupportVectors(Box::new(Expansion::new(model, job)?)))
    }

    /// The time to predict `x`, in multiply-adds.
    pub fn work(&self, x: &Matrix) -> f64 {
        match self {
            // Reading a value from memory takes longer than using it.
            Self::Weights(functions) => {
                ((x.stored() + 20 * x.rows()) * (8 + functions.stride())) as f64
            }
            Self::SupportVectors(own) => {
                own.cost * x.rows() as f64 + (ENCODE_COST * x.stored()) as f64
            }
        }
    }

    /// Calls `visit` with each of `rows` and its value in each function, in any order.
    pub fn evaluate(
        &self,
        model: &ModelParts,
        (x, rows): (&Matrix, Range<usize>),
        job: &Job,
        mut visit: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        /// The values of a batch stay in the first-level cache.
        const BATCH: usize = 2048;
        let functions = match self {
            Self::Weights(functions) => functions,
            Self::SupportVectors(own) => return own.evaluate(model, (x, rows), job, visit),
        };
        let (stride, count) = (functions.stride(), model.function_count());
        let batch_rows = (BATCH / stride).clamp(1, rows.len());
        let mut values = Buffer::zeroed(batch_rows * stride)?;
        for first in rows.clone().step_by(batch_rows) {
            job.check()?;
            let values = &mut values[..batch_rows.min(rows.end - first) * stride];
            functions.evaluate(x, first, values);
            for (row, values) in (first..).zip(values.chunks_exact(stride)) {
                visit(row, &values[..count])?;
            }
        }
        Ok(())
    }
}

fn uses_weights(model: &ModelParts) -> bool {
    /// Up to this many weights, the weight vectors may be much larger than the support vectors.
    const SMALL: usize = 1 << 24;
    /// Above this, the terms of a kernel sum lose digits by cancellation. Weight vectors do not.
    const LARGEST_TERM: f64 = 1e8;
    let (count, values) = (model.function_count(), model.vectors.values());
    // Each support vector counts towards one function for each other class.
    let weights = (count * model.vectors.cols()).min(values.len() * (model.class_count() - 1));
    model.kernel.kind == KernelType::Linear
        && count > 0
        && (weights <= (2 * values.len()).max(SMALL.min(32 * values.len()))
            || largest(values).powi(2) * largest(&model.coefficients) > LARGEST_TERM)
}

impl Expansion {
    fn new(model: &ModelParts, job: &Job) -> Result<Self> {
        /// The memory that sorting one coefficient into its function takes.
        const BYTES_PER_TERM: usize = 64;
        /// Kernels cheaper than this get larger batches, to spread the fixed cost of a sweep.
        const CHEAP: f64 = 100.0;
        memory::require(BYTES_PER_TERM * model.coefficients.len())?;
        let (vectors, count) = (&model.vectors, model.function_count());
        let formula = model.formula.clone().unwrap_or(Formula::Plain(model.kernel));
        let centre = may_centre(model);
        let points = StoredPoints::new(&formula, vectors, centre, job)?;
        let shifts = if centre { shifts(model, &points.origin())? } else { zeros(count)? };
        points.diagonal().map_or(Ok(()), |diagonal| check_classifier(model, &diagonal))?;
        let functions = Expansions::new(vectors.rows(), model.functions());
        let cost = points.cost() * vectors.rows() as f64 + 2.0 * functions.term_count() as f64;
        let batch_rows = if points.cost() < CHEAP && count <= WIDTH { 4 * WIDTH } else { WIDTH };
        Ok(Self { points, functions, shifts, cost, batch_rows })
    }

    /// Kernel values are added to the sums as they are computed, and not stored.
    fn evaluate(
        &self,
        model: &ModelParts,
        (x, rows): (&Matrix, Range<usize>),
        job: &Job,
        mut visit: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        /// With more decision functions than this, each row checks for an interruption.
        const MANY_FUNCTIONS: usize = 10_000;
        let Self { points, functions, shifts, batch_rows, .. } = self;
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        let mut sums = Sums::zeroed(functions, rows.len().min(*batch_rows))?;
        let mut values = zeros(functions.count())?;
        for rows in rows.chunks(*batch_rows) {
            job.check()?;
            for batch in points.batches(&model.vectors, x, rows, true, job)? {
                sums.reset(shifts, batch.places.len());
                batch.add(functions, &mut sums)?;
                for (column, &place) in batch.places.iter().enumerate() {
                    if functions.count() > MANY_FUNCTIONS {
                        job.check()?;
                    }
                    let (lines, lane) = sums.at(column);
                    values.iter_mut().zip(lines).for_each(|(value, line)| *value = line[lane]);
                    visit(rows[place as usize] as usize, &values)?;
                }
            }
        }
        Ok(())
    }
}
