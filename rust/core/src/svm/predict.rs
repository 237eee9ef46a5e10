//! Prediction: kernel values a patch at a time, summed into decision values as they appear.

use fearless_simd::f64x2;
use fearless_simd::prelude::*;

use super::classes::pairs;
use super::model::Model;
use super::params::SvmType;
use super::probability::{Sigmoid, couple, normality};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Buffer, Csr, Matrix, zeros};
use crate::error::ensure;
use crate::kernel::{Basis, KernelType, PATCH_ROWS, Patch};
use crate::simd::products::add_lines;
use crate::simd::{Line, WIDTH, vectorized};

/// What to return beside the labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Nothing,
    Decisions,
    /// A classifier's labels then follow the probabilities instead of the votes.
    Probabilities,
}

pub struct Prediction {
    pub labels: Vec<f64>,
    /// `columns` values for each row.
    pub values: Vec<f64>,
    pub columns: usize,
}

/// A model's decision functions, arranged for speed. It is made on first use.
pub(super) struct Predictor {
    /// The weight vectors of a linear model, if they are smaller than its support vectors.
    weights: Option<Csr<'static>>,
    basis: Basis,
    /// For each patch of vectors, the functions that use it.
    patches: Vec<Vec<Terms>>,
    /// The time of one row, in multiply-adds.
    cost: f64,
}

/// One function's nonzero coefficients within one patch.
struct Terms {
    function: usize,
    lines: Vec<(usize, f64)>,
}

impl Predictor {
    fn new(model: &Model, job: &Job) -> Result<Self> {
        let vectors = &model.vectors;
        let collapses = model.kernel.kind == KernelType::Linear
            && (model.function_count() == 1
                || model.function_count() * vectors.cols() <= 2 * vectors.values().len());
        let weights = collapses.then(|| model.weight_vectors()).transpose()?;
        let count = weights.as_ref().unwrap_or(vectors).rows();

        let mut patches: Vec<Vec<Terms>> = Vec::new();
        patches.resize_with(count.div_ceil(PATCH_ROWS), Vec::new);
        let mut term_count = 0;
        let mut add = |function: usize, (vector, coefficient): (usize, f64)| {
            let (patch, term) =
                (&mut patches[vector / PATCH_ROWS], (vector % PATCH_ROWS, coefficient));
            match patch.last_mut() {
                Some(terms) if terms.function == function => terms.lines.push(term),
                _ => patch.push(Terms { function, lines: vec![term] }),
            }
            term_count += 1;
        };
        for (function, terms) in model.functions().enumerate() {
            if collapses {
                add(function, (function, 1.0));
            } else {
                terms.for_each(|term| add(function, term));
            }
        }
        let basis = Basis::new(model.kernel, weights.as_ref().unwrap_or(vectors), job)?;
        let cost = basis.cost() * count as f64 + 2.0 * f64::from(term_count);
        Ok(Self { weights, basis, patches, cost })
    }

    fn add(&self, patch: Patch, sums: &mut [Line]) {
        vectorized!(simd => for terms in &self.patches[patch.first_row / PATCH_ROWS] {
            let lines = terms.lines.iter().copied();
            add_lines(simd, &lines, patch.lines, patch.live, &mut sums[terms.function]);
        });
    }

    /// The same operations as [`Predictor::add`], for a row that has lane 0 to itself.
    #[inline(always)]
    fn add_lone<S: Simd>(&self, simd: S, values: &[f64], sums: &mut [Line]) {
        for (patch, values) in self.patches.iter().zip(values.chunks(PATCH_ROWS)) {
            for Terms { function, lines } in patch {
                let mut sum = f64x2::splat(simd, sums[*function][0]);
                for &(line, coefficient) in lines {
                    sum = f64x2::splat(simd, values[line]).mul_add(coefficient, sum);
                }
                sums[*function][0] = sum[0];
            }
        }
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
        let realigned = self.realign(x, zero_based).map(Matrix::Sparse);
        let x = realigned.as_ref().unwrap_or(x);
        self.check_width(x)?;
        let rows: Vec<u32> = (0..x.rows() as u32).collect();
        let work = match self.predictor.get() {
            Some(predictor) => predictor.cost * x.rows() as f64,
            None => (self.vectors.values().len() * (x.rows() + READ_COST)) as f64,
        };
        control.run(work + (READ_COST * x.stored()) as f64, |job| {
            self.predict_rows(x, &rows, output, job)
        })
    }

    pub(crate) fn predict_rows(
        &self,
        x: &Matrix,
        rows: &[u32],
        output: Output,
        job: &Job,
    ) -> Result<Prediction> {
        if self.predictor.get().is_none() {
            let _ = self.predictor.set(Predictor::new(self, job)?);
        }
        let predictor = self.predictor.wait();
        let columns = self.output_columns(output);
        let (mut labels, mut values) =
            (zeros(rows.len())?, zeros(rows.len().saturating_mul(columns))?);

        let work = (predictor.cost + (READ_COST * x.stored() / x.rows().max(1)) as f64)
            * rows.len() as f64;
        let span = rows.len().div_ceil(job.pieces(work)).max(1).next_multiple_of(WIDTH);
        let mut value_spans = values.chunks_mut((span * columns).max(1));
        let pieces = rows.chunks(span).zip(labels.chunks_mut(span));
        let pieces = pieces.map(|piece| (piece, value_spans.next().unwrap_or_default()));
        job.each(pieces, |((rows, labels), values)| {
            let mut sweeper =
                predictor.basis.sweeper(predictor.weights.as_ref().unwrap_or(&self.vectors));
            let mut sums = Buffer::<Line>::zeroed(self.function_count())?;
            let mut judge =
                Judge { model: self, output, decisions: vec![], votes: vec![], scratch: vec![] };
            for (panel, rows) in rows.chunks(WIDTH).enumerate() {
                job.check()?;
                for batch in sweeper.encode(x, rows, job)? {
                    let sums = &mut *sums;
                    sums.iter_mut().for_each(|sum| sum[..batch.places.len()].fill(0.0));
                    match sweeper.lone_row(&batch, job)? {
 Some(values) => vectorized!(simd => predictor.add_lone(simd, &values, sums)),
 None => sweeper.sweep(x, &batch, job, &mut |patch| predictor.add(patch, sums))?,
}
                    for (lane, &place) in batch.places.iter().enumerate() {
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

    fn output_columns(&self, output: Output) -> usize {
        match output {
            Output::Decisions => self.function_count().max(1),
            Output::Probabilities if !self.svm_type.is_regression() => self.class_count(),
            _ => 0,
        }
    }

    /// Renumbers the columns of `x` if its file counted them from another index than the model's.
    fn realign(&self, x: &Matrix, zero_based: Option<bool>) -> Option<Csr<'static>> {
        if self.zero_based? == zero_based? || self.kernel.kind == KernelType::Precomputed {
            return None;
        }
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
            realigned.push_row(&entries);
        }
        Some(realigned)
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

/// Reading and encoding one value of a matrix, in multiply-adds.
const READ_COST: usize = 20;

/// Turns one row's decision values into its label and outputs.
struct Judge<'a> {
    model: &'a Model,
    output: Output,
    decisions: Vec<f64>,
    votes: Vec<u32>,
    scratch: Vec<f64>,
}

impl Judge<'_> {
    /// Takes one lane of the kernel sums, and tells whether they are finite.
    fn read(&mut self, sums: &[Line], lane: usize) -> bool {
        self.decisions.clear();
        self.decisions.extend(sums.iter().map(|sum| sum[lane]));
        let finite = self.decisions.iter().fold(true, |finite, sum| finite & sum.is_finite());
        self.decisions.iter_mut().zip(&self.model.rho).for_each(|(sum, rho)| *sum -= rho);
        finite
    }

    fn label(&mut self, out: &mut [f64]) -> f64 {
        let Self { model, output, decisions, votes, scratch } = self;
        let probabilities = *output == Output::Probabilities;
        if *output == Output::Decisions {
            // A model of one class has no function, and LIBSVM reports 1.
            out.copy_from_slice(if decisions.is_empty() { &[1.0] } else { decisions });
        }
        match model.svm_type {
            SvmType::EpsilonSvr | SvmType::NuSvr => decisions[0],
            SvmType::OneClass => {
                if probabilities {
                    let normal = normality(&model.density_marks, decisions[0]);
                    out.copy_from_slice(&[normal, 1.0 - normal]);
                }
                if decisions[0] > 0.0 { 1.0 } else { -1.0 }
            }
            SvmType::CSvc | SvmType::NuSvc if probabilities => {
                let sigmoids =
                    model.prob_a.iter().zip(&model.prob_b).map(|(&a, &b)| Sigmoid { a, b });
                couple(sigmoids.zip(&*decisions).map(|(sigmoid, &f)| sigmoid.at(f)), out, scratch);
                model.labels[first_largest(out)]
            }
            SvmType::CSvc | SvmType::NuSvc => {
                votes.clear();
                votes.resize(model.class_count(), 0);
                for ((i, j), &decision) in pairs(votes.len()).zip(&*decisions) {
                    votes[if decision > 0.0 { i } else { j }] += 1;
                }
                model.labels[first_largest(votes)]
            }
        }
    }
}

fn first_largest<T: PartialOrd>(values: &[T]) -> usize {
    (0..values.len()).fold(0, |best, i| if values[i] > values[best] { i } else { best })
}
