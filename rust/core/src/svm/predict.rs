//! Prediction: checking the rows against the model, and labelling them.

use once_cell::race::OnceBox;

use super::decision::{DecisionRule, Output};
use super::model::ModelParts;
use super::predictor::{ENCODE_COST, Predictor};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Csr, Matrix, zeros};
use crate::error::{ensure, invalid};
use crate::kernel::KernelType;
use crate::simd::WIDTH;

/// [`ModelParts`] that have been checked for consistency.
pub struct Model {
    parts: ModelParts,
    /// Built by the first prediction.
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

    /// A copy in which column 0 has index 0 if `zero_based`, and index 1 otherwise. With
    /// `keep_indices`, a model whose numbering is known shifts its columns so that features keep
    /// their indices. Otherwise the columns stay where they are.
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
        let work = match self.predictor.get() {
            Some(predictor) => predictor.work(x),
            None => {
                (self.vectors.values().len() * (x.rows() + ENCODE_COST) + ENCODE_COST * x.stored())
                    as f64
            }
        };
        control.run(work, |job| self.predict_rows(x, output, job))
    }

    fn predict_rows(&self, x: &Matrix, output: Output, job: &Job) -> Result<Prediction> {
        let predictor =
            self.predictor.get_or_try_init(|| Predictor::new(self, job).map(Box::new))?;
        let columns = DecisionRule::new(self, output).columns();
        let (mut labels, mut values) = (zeros(x.rows())?, zeros(x.rows().saturating_mul(columns))?);

        let span = x.rows().div_ceil(job.pieces(predictor.work(x))).max(1).next_multiple_of(WIDTH);
        let mut value_spans = values.chunks_mut((span * columns).max(1));
        let pieces = (0..).step_by(span).zip(labels.chunks_mut(span));
        let pieces = pieces.map(|piece| (piece, value_spans.next().unwrap_or_default()));
        job.each(pieces, |((first, labels), values)| {
            let mut rule = DecisionRule::new(self, output);
            predictor.evaluate(self, (x, first..first + labels.len()), job, |row, sums| {
                if !rule.read(sums.iter().copied()) {
                    x.require_finite_row(row)?;
                    return Err(invalid!(
                        "the kernel overflows on row {row} of X; scale it as the training data was"
                    ));
                }
                labels[row - first] = rule.label(&mut values[(row - first) * columns..][..columns]);
                Ok(())
            })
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
        // The model has no column for index 0, so that feature moves to a column that nothing uses.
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
