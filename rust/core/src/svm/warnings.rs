//! Signs that a model is not the one its user hoped for.

use super::model::Model;
use super::params::SvmType;
use super::samples::Task;
use crate::Result;
use crate::kernel::{Engine, Functions, KernelType};

pub fn about_model(task: &Task, model: &Model, engine: Engine) -> Result<Vec<String>> {
    let mut warnings = task.warnings.clone();
    if let [label] = model.labels[..] {
        warnings.push(format!("y holds only class {label}, which the model will always predict"));
    }
    if task.params.probability && model.svm_type == SvmType::OneClass && !model.has_probabilities()
    {
        warnings.push("probabilities need five training rows on each side of the boundary; the model has none".into());
    }
    if is_nearly_identity(task, model, engine)? {
        warnings.push(format!(
            "the kernel is nearly the identity matrix, so the model will give almost all new \
             rows the same answer; scale X or lower gamma (-g, now {:.3e})",
            model.kernel.gamma
        ));
    }
    Ok(warnings)
}

/// Whether nearly every row of a sample has no neighbour within the kernel's reach.
fn is_nearly_identity(task: &Task, model: &Model, engine: Engine) -> Result<bool> {
    const SAMPLE: usize = 32;
    /// The sum of a row's kernel values with all other rows, below which it is alone.
    const ALONE: f64 = 1e-3;
    let rows = &task.rows;
    // Such a kernel makes nearly every row a support vector, which is free to check.
    if model.kernel.kind != KernelType::Rbf
        || rows.len() < SAMPLE
        || model.rows.len() < rows.len() * 3 / 4
    {
        return Ok(false);
    }
    let sample: Vec<u32> = (0..SAMPLE).map(|s| rows[s * rows.len() / SAMPLE]).collect();
    let sums = engine
        .source
        .exact_sums(rows, &Functions::single(&vec![1.0; rows.len()]), &sample, engine.job)?
        .first(SAMPLE);
    Ok(sums.iter().filter(|&&sum| sum - 1.0 < ALONE).count() >= SAMPLE * 9 / 10)
}
