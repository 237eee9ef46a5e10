//! Prediction. Kernel values are added to the decision values as they are computed, and not stored.

use once_cell::race::OnceBox;

use super::decision::{DecisionRule, Output};
use super::model::ModelParts;
use super::rounding::{check_classifier, may_centre, shifts};
use super::samples::largest;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Csr, Matrix, numbers, zeros};
use crate::error::ensure;
use crate::kernel::{Expansions, Formula, KernelType, StoredPoints, Sums};
use crate::memory;
use crate::simd::WIDTH;

/// The time to read and encode one value of a matrix, in multiply-adds.
const ENCODE_COST: usize = 20;
/// With more decision functions than this, each row checks for an interruption.
const MANY_FUNCTIONS: usize = 10_000;

/// [`ModelParts`] that are known to fit together.
pub struct Model {
    parts: ModelParts,
    predictor: OnceBox<Predictor>,
}

impl std::ops::Deref for Model {
    type Target = ModelParts;

    fn deref(&self) -> &ModelParts {
        &self.parts
    }
}

impl Model {
    pub fn new(parts: ModelParts) -> Result<Self> {
        parts.check_counts()?;
        parts.check_values()?;
        Ok(Self { parts, predictor: OnceBox::new() })
    }

    /// A copy in which column 0 is index 0 if `zero_based`, and else index 1. Each feature keeps
    /// its index if `keep_indices` and the model has indices, and else its column.
    pub fn renumbered(&self, zero_based: bool, keep_indices: bool) -> Result<Self> {
        let mut parts = self.parts.clone();
        if self.kernel.kind != KernelType::Precomputed {
            if keep_indices && self.zero_based == Some(!zero_based) {
                ensure!(zero_based, "the model uses index 0, but zero_based is False");
                let cols = self.vectors.cols() + 1;
                let (starts, mut columns, values) = parts.vectors.into_parts();
                columns.iter_mut().for_each(|column| *column += 1);
                parts.vectors = Csr::new(starts, columns, values, cols)?;
            }
            parts.zero_based = Some(zero_based);
        }
        Self::new(parts)
    }
}

pub struct Prediction {
    pub labels: Vec<f64>,
    /// `columns` values for each row.
    pub values: Vec<f64>,
    pub columns: usize,
}

/// A model's decision functions, arranged for speed. It is made on first use.
struct Predictor {
    /// A linear model's weight vectors, if they take the place of its support vectors.
    weights: Option<Csr<'static>>,
    points: StoredPoints,
    functions: Expansions,
    /// The constant that each function lacks if the points are centred.
    shifts: Vec<f64>,
    /// The time of one row, in multiply-adds.
    cost: f64,
    /// The number of rows that are encoded and swept together.
    batch_rows: usize,
}

impl Predictor {
    fn new(model: &Model, job: &Job) -> Result<Self> {
        /// The memory that sorting one coefficient into its function takes.
        const BYTES_PER_TERM: usize = 64;
        /// Larger terms of a linear model lose digits as they cancel, which its weights do not.
        const LARGEST_TERM: f64 = 1e8;
        /// If a kernel value costs less, the fixed cost of a sweep is worth sharing among panels.
        const CHEAP: f64 = 100.0;
        memory::require(BYTES_PER_TERM * model.coefficients.len())?;
        let (vectors, count) = (&model.vectors, model.function_count());
        let uses_weights = model.kernel.kind == KernelType::Linear
            && (count == 1
                || count * vectors.cols() <= 2 * vectors.values().len()
                || largest(vectors.values()).powi(2) * largest(&model.coefficients) > LARGEST_TERM);
        let weights = uses_weights.then(|| model.weight_vectors()).transpose()?;
        let vectors = weights.as_ref().unwrap_or(vectors);

        let formula = model.formula.clone().unwrap_or(Formula::Plain(model.kernel));
        let centre = may_centre(model);
        let points = StoredPoints::new(&formula, vectors, centre, job)?;
        let shifts = if centre { shifts(model, &points.origin())? } else { zeros(count)? };
        let functions = if uses_weights {
            Expansions::identity(count)
        } else {
            points.diagonal().map_or(Ok(()), |diagonal| check_classifier(model, &diagonal))?;
            Expansions::new(vectors.rows(), model.functions())
        };
        let cost = points.cost() * vectors.rows() as f64 + 2.0 * functions.term_count() as f64;
        let batch_rows = if points.cost() < CHEAP && count <= WIDTH { 4 * WIDTH } else { WIDTH };
        Ok(Self { weights, points, functions, shifts, cost, batch_rows })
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
        let Predictor { weights, points, functions, shifts, cost, batch_rows } =
            self.predictor.get_or_try_init(|| Predictor::new(self, job).map(Box::new))?;
        let vectors = weights.as_ref().unwrap_or(&self.vectors);
        let columns = DecisionRule::new(self, output).columns();
        let (mut labels, mut values) =
            (zeros(rows.len())?, zeros(rows.len().saturating_mul(columns))?);

        let work = (cost + (ENCODE_COST * x.stored() / x.rows().max(1)) as f64) * rows.len() as f64;
        let span = rows.len().div_ceil(job.pieces(work)).max(1).next_multiple_of(WIDTH);
        let mut value_spans = values.chunks_mut((span * columns).max(1));
        let pieces = rows.chunks(span).zip(labels.chunks_mut(span));
        let pieces = pieces.map(|piece| (piece, value_spans.next().unwrap_or_default()));
        job.each(pieces, |((rows, labels), values)| {
            let mut sums = Sums::zeroed(functions, rows.len().min(*batch_rows))?;
            let mut rule = DecisionRule::new(self, output);
            for (number, rows) in rows.chunks(*batch_rows).enumerate() {
                job.check()?;
                for batch in points.batches(vectors, x, rows, true, job)? {
                    sums.reset(shifts, batch.places.len());
                    batch.add(functions, &mut sums)?;
                    for (column, &place) in batch.places.iter().enumerate() {
                        if functions.count() > MANY_FUNCTIONS {
                            job.check()?;
                        }
                        let (lines, lane) = sums.at(column);
                        ensure!(
                            rule.read(lines, lane),
                            "the kernel overflows on row {} of X; scale it as the training data was",
                            rows[place as usize]
                        );
                        let at = number * batch_rows + place as usize;
                        labels[at] = rule.label(&mut values[at * columns..][..columns]);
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
