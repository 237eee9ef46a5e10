//! Evaluates the decision functions of a cross-validation fold at its held-out rows.

use super::classes::Classes;
use super::plan::Data;
use super::trainer::{DecisionFunction, Trainer, support};
use crate::Result;
use crate::kernel::{Expansions, Sums};
use crate::simd::WIDTH;

pub struct Evaluator<'a> {
    trainer: Trainer<'a>,
    functions: Vec<&'a DecisionFunction>,
    /// The support vectors of all functions, so that one sweep serves them all. The linear solver
    /// needs none.
    support: Vec<u32>,
    expansions: Expansions,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        trainer: Trainer<'a>,
        classes: &Classes,
        functions: Vec<&'a DecisionFunction>,
    ) -> Self {
        if trainer.context.is_none() {
            let expansions = Expansions::identity(functions.len());
            return Self { trainer, functions, support: Vec::new(), expansions };
        }
        let (support, places) =
            support(classes, functions.iter().copied(), trainer.plan.set.y.len());
        let placed = |&(row, weight): &(u32, f64)| (places[row as usize] as usize, weight);
        let terms = functions.iter().map(|function| function.terms.iter().map(placed));
        let expansions = Expansions::new(support.len(), terms);
        Self { trainer, functions, support, expansions }
    }

    /// The number of rows to evaluate at a time.
    pub fn batch_rows(&self) -> usize {
        // The linear solver rebuilds its weight vectors for each batch, so its batches are larger.
        let values = if self.trainer.context.is_some() { 1 << 20 } else { 1 << 23 };
        (values / self.functions.len().max(1)).max(1).next_multiple_of(WIDTH)
    }

    /// The decision values of `rows`, without `rho`.
    pub fn sums(&self, rows: &[u32]) -> Result<Sums> {
        let Trainer { plan, job, context } = self.trainer;
        let Data::Linear(data) = &plan.data else {
            let source = context.expect("a kernel has a context").source;
            return source.exact_sums(&self.support, &self.expansions, rows, job);
        };
        let mut sums = Sums::zeroed(&self.expansions, rows.len())?;
        for (number, function) in self.functions.iter().enumerate() {
            let values = data.expansion(&function.terms, rows, job)?;
            let lines = sums.lines.iter_mut().skip(number).step_by(self.functions.len());
            for (line, values) in lines.zip(values.chunks(WIDTH)) {
                line[..values.len()].copy_from_slice(values);
            }
        }
        Ok(sums)
    }
}
