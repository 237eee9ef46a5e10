//! From decision values to labels and probabilities.

use super::model::ModelParts;
use super::params::SvmType;
use super::probability::{Sigmoid, couple, normality};

/// What prediction returns beside the labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Nothing,
    Decisions,
    /// A classifier's labels then follow the probabilities instead of the votes.
    Probabilities,
}

/// Turns one row's decision values into its label and outputs.
pub struct DecisionRule<'a> {
    model: &'a ModelParts,
    output: Output,
    decisions: Vec<f64>,
    votes: Vec<u32>,
    scratch: Vec<f64>,
}

impl<'a> DecisionRule<'a> {
    /// Only the model's header is used, so it may lack its support vectors.
    pub fn new(model: &'a ModelParts, output: Output) -> Self {
        Self {
            model,
            output,
            decisions: vec![0.0; model.rho.len()],
            votes: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// The number of outputs beside each label.
    pub fn columns(&self) -> usize {
        match self.output {
            Output::Decisions => self.model.function_count().max(1),
            Output::Probabilities if !self.model.svm_type.is_regression() => {
                self.model.class_count()
            }
            _ => 0,
        }
    }

    /// Reads one row's kernel sums, one for each function, and subtracts `rho`. Returns whether the
    /// sums are finite.
    #[inline]
    pub fn read(&mut self, sums: impl Iterator<Item = f64>) -> bool {
        let mut finite = true;
        for ((decision, rho), sum) in self.decisions.iter_mut().zip(&self.model.rho).zip(sums) {
            finite &= sum.is_finite();
            *decision = sum - rho;
        }
        finite
    }

    /// The label of the row that was read last. Its other outputs go to `out`.
    #[inline]
    pub fn label(&mut self, out: &mut [f64]) -> f64 {
        let Self { model, output, decisions, votes, scratch } = self;
        let probabilities = *output == Output::Probabilities;
        if *output == Output::Decisions {
            match decisions[..] {
                // A model of one class has no function, and LIBSVM reports 1.
                [] => out[0] = 1.0,
                [only] => out[0] = only,
                _ => out.copy_from_slice(decisions),
            }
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
            SvmType::CSvc | SvmType::NuSvc if decisions.len() == 1 => {
                model.labels[usize::from(decisions[0] <= 0.0)]
            }
            SvmType::CSvc | SvmType::NuSvc => {
                votes.clear();
                votes.resize(model.class_count(), 0);
                let mut rest = &decisions[..];
                for i in 0..votes.len() {
                    let (own, later) = votes.split_at_mut(i + 1);
                    let mut wins = 0;
                    for (other, &decision) in later.iter_mut().zip(rest) {
                        wins += u32::from(decision > 0.0);
                        *other += 1 - u32::from(decision > 0.0);
                    }
                    own[i] += wins;
                    rest = &rest[later.len()..];
                }
                model.labels[first_largest(votes)]
            }
        }
    }
}

fn first_largest<T: PartialOrd>(values: &[T]) -> usize {
    (0..values.len()).fold(0, |best, i| if values[i] > values[best] { i } else { best })
}
