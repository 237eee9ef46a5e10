//! Prediction: kernel values a patch at a time, summed into decision values as they appear.

use super::judge::{Judge, Output};
use super::model::Model;
use super::rounding::{check_classifier, may_centre, shifts};
use super::samples::largest;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Buffer, Csr, Matrix, numbers, zeros};
use crate::error::ensure;
use crate::kernel::{Basis, Formula, Functions, KernelType};
use crate::memory;
use crate::simd::{Line, WIDTH};

/// Reading and encoding one value of a matrix, in multiply-adds.
const ENCODE_COST: usize = 20;
/// Beyond this many, judging a panel of rows could hold up an interruption.
const MANY_FUNCTIONS: usize = 10_000;

pub struct Prediction {
    pub labels: Vec<f64>,
    /// `columns` values for each row.
    pub values: Vec<f64>,
    pub columns: usize,
}

/// A model's decision functions, arranged for speed. It is made on first use.
pub(super) struct Predictor {
    /// The weight vectors of a linear model, if they are faster or more accurate than its support vectors.
    weights: Option<Csr<'static>>,
    basis: Basis,
    functions: Functions,
    /// What each function adds to its kernel values, if they are of centred data.
    shifts: Vec<f64>,
    /// The time of one row, in multiply-adds.
    cost: f64,
}

impl Predictor {
    fn new(model: &Model, job: &Job) -> Result<Self> {
        /// What sorting a coefficient into its function takes.
        const BYTES_PER_TERM: usize = 64;
        memory::require(BYTES_PER_TERM * model.coefficients.len())?;
        /// Larger terms of a linear model lose digits as they cancel, which its weights do not.
        const LARGEST_TERM: f64 = 1e8;
        let vectors = &model.vectors;
        let collapses = model.kernel.kind == KernelType::Linear
            && (model.function_count() == 1
                || model.function_count() * vectors.cols() <= 2 * vectors.values().len()
                || largest(vectors.values()).powi(2) * largest(&model.coefficients) > LARGEST_TERM);
        let weights = collapses.then(|| model.weight_vectors()).transpose()?;
        let count = weights.as_ref().unwrap_or(vectors).rows();

        let functions = if collapses {
            Functions::identity(count)
        } else {
            Functions::new(count, model.functions())
        };
        let formula = model.formula.clone().unwrap_or(Formula::Plain(model.kernel));
        let centre = may_centre(model);
        let basis = Basis::new(&formula, weights.as_ref().unwrap_or(vectors), centre, job)?;
        let shifts =
            if centre { shifts(model, &basis.origin())? } else { zeros(functions.count())? };
        if let Some(diagonal) = basis.diagonal(count).filter(|_| !collapses) {
            check_classifier(model, &diagonal)?;
        }
        let cost = basis.cost() * count as f64 + 2.0 * functions.term_count() as f64;
        Ok(Self { weights, basis, functions, shifts, cost })
    }
}

impl Model {
    /// `zero_based` tells whether column 0 of `x` was index 0 in a file, if that is known.
    pub fn predict(
        &self,
        x: &Matrix,
        zero_based: Option<bool>,
        output: Output,
        control: &Control,
    ) -> Result<Prediction> {
        ensure!(
            output != Output::Probabilities || self.has_probabilities(),
            "the model has no probability estimates; train it with -b 1"
        );
        ensure!(u32::try_from(x.rows()).is_ok(), "X has more than {} rows", u32::MAX);
        let realigned = self.realign(x, zero_based)?.map(Matrix::Sparse);
        let x = realigned.as_ref().unwrap_or(x);
        self.check_width(x)?;
        let rows = numbers(x.rows());
        let work = match self.predictor.get() {
            Some(predictor) => predictor.cost * x.rows() as f64,
            None => (self.vectors.values().len() * (x.rows() + ENCODE_COST)) as f64,
        };
        control.run(work + (ENCODE_COST * x.stored()) as f64, |job| {
            self.predict_rows(x, &rows, output, job)
        })
    }

    fn predict_rows(
        &self,
        x: &Matrix,
        rows: &[u32],
        output: Output,
        job: &Job,
    ) -> Result<Prediction> {
        let predictor =
            self.predictor.get_or_try_init(|| Predictor::new(self, job).map(Box::new))?;
        let (functions, columns) = (&predictor.functions, Judge::new(self, output).columns());
        let (mut labels, mut values) =
            (zeros(rows.len())?, zeros(rows.len().saturating_mul(columns))?);

        let work = (predictor.cost + (ENCODE_COST * x.stored() / x.rows().max(1)) as f64)
            * rows.len() as f64;
        let span = rows.len().div_ceil(job.pieces(work)).max(1).next_multiple_of(WIDTH);
        let mut value_spans = values.chunks_mut((span * columns).max(1));
        let pieces = rows.chunks(span).zip(labels.chunks_mut(span));
        let pieces = pieces.map(|piece| (piece, value_spans.next().unwrap_or_default()));
        job.each(pieces, |((rows, labels), values)| {
            let mut sweeper =
                predictor.basis.sweeper(predictor.weights.as_ref().unwrap_or(&self.vectors));
            let mut sums = Buffer::<Line>::zeroed(self.function_count())?;
            let mut judge = Judge::new(self, output);
            for (panel, rows) in rows.chunks(WIDTH).enumerate() {
                job.check()?;
                for batch in sweeper.encode(x, rows, job)? {
                    let sums = &mut *sums;
                    for (sum, &shift) in sums.iter_mut().zip(&predictor.shifts) { sum[..batch.places.len()].fill(shift); }
                    if let Some(values) = sweeper.lone_row(&batch, job)? {
                        functions.add_lone(&values, sums);
                    } else {
                        sweeper.sweep(x, &batch, job, &mut |patch| functions.add(patch, sums))?;
                    }
                    for (lane, &place) in batch.places.iter().enumerate() {
                        if sums.len() > MANY_FUNCTIONS {
                            job.check()?;
                        }
                        ensure!(
                            judge.read(sums, lane),
                            "the kernel overflows on row {} of X; scale it as the training data was",
                            rows[place]
                        );
                        let at = panel * WIDTH + place;
                        labels[at] = judge.label(&mut values[at * columns..][..columns]);
                    }
                }
            }
            Ok(())
        })?;
        Ok(Prediction { labels, values, columns })
    }

    /// Renumbers the columns of `x` if its file counted them from another index than the model's.
    fn realign(&self, x: &Matrix, zero_based: Option<bool>) -> Result<Option<Csr<'static>>> {
        let differs = zero_based.is_some_and(|other| other != self.zero_based.unwrap_or(false));
        if !differs || self.kernel.kind == KernelType::Precomputed {
            return Ok(None);
        }
        let ends_alike = || self.vectors.columns().iter().max() == Some(&(x.cols() as u32 - 1));
        ensure!(
            zero_based == Some(false) || !ends_alike(),
            "the data has indices 0 to {}, but the model has 1 to {}, so their columns look \
             shifted; in Python, train and save the model with zero_based=True",
            x.cols() - 1,
            x.cols()
        );
        // The model has no column for index 0, so that goes where it has none either.
        let spare = x.cols().max(self.vectors.cols());
        let renumber = |j: usize| {
            if zero_based == Some(true) { j.checked_sub(1).unwrap_or(spare) } else { j + 1 }
        };
        let (mut realigned, mut entries) = (Csr::empty(0), Vec::new());
        for i in 0..x.rows() {
            entries.clear();
            x.for_each_nonzero(i, |column, value| entries.push((renumber(column) as u32, value)));
            entries.sort_by_key(|entry| entry.0);
            realigned.push_row(&entries)?;
        }
        Ok(Some(realigned))
    }

    /// Sparse rows may have any width, since an absent column is zero.
    fn check_width(&self, x: &Matrix) -> Result<()> {
        let (rows, cols) = (x.rows(), x.cols());
        let exact = self.width.filter(|_| matches!(x, Matrix::Dense(_)));
        if self.kernel.kind == KernelType::Precomputed {
            let least = 1 + self.vectors.values().iter().copied().fold(0.0, f64::max) as usize;
            let expected =
                self.width.map_or(format!("at least {least}"), |width| width.to_string());
            ensure!(
                exact.map_or(cols >= least, |width| cols == width),
                "X has shape ({rows}, {cols}), but this precomputed kernel needs ({rows}, \
                 {expected}): any first column, then the kernel values with all training rows"
            );
        } else if let Some(width) = exact {
            ensure!(cols == width, "X has {cols} columns, but the model was trained on {width}");
        } else if let Matrix::Dense(_) = x {
            let least = self.vectors.cols();
            ensure!(cols >= least, "X has {cols} columns, but the model uses {least}");
        }
        Ok(())
    }
}
