//! Signs that a model is not the one its user hoped for.

use super::classes::pairs;
use super::model::Model;
use super::params::SvmType;
use super::samples::Task;
use crate::Result;
use crate::kernel::{Engine, Functions, KernelType};

/// Enough rows to tell nine in ten from a few outliers, and fewer than a panel holds.
const SAMPLE: usize = 32;

pub fn about_model(task: &Task, model: &Model, engine: Engine) -> Result<Vec<String>> {
    let mut warnings = task.warnings.clone();
    if let [label] = model.labels[..] {
        warnings.push(format!("y holds only class {label}, which the model will always predict"));
    }
    if task.params.probability && model.svm_type == SvmType::OneClass && !model.has_probabilities()
    {
        warnings.push("probabilities need five training rows on each side of the boundary; the model has none".into());
    }
    // Such a kernel makes nearly every row a support vector, which is free to check.
    if model.rows.len() >= task.rows.len() * 3 / 4 {
        warnings.extend(about_kernel(task, engine)?);
    }
    if model.reports.iter().any(|report| !report.converged) {
        warnings.extend(about_symmetry(task, engine)?);
    }
    Ok(warnings)
}

/// Warns if a sample of the user's own kernel values is not symmetric, which makes steps cycle.
fn about_symmetry(task: &Task, engine: Engine) -> Result<Option<String>> {
    /// As a fraction of the largest value, this is well above rounding in single precision.
    const HARMLESS: f64 = 1e-5;
    if engine.source.is_symmetric() {
        return Ok(None);
    }
    let sample = sample(&task.rows);
    let each = Functions::identity(sample.len());
    let sums = engine.source.exact_sums(&sample, &each, &sample, engine.job)?;
    let (values, _) = sums.at(0);
    let differs = |&(i, j): &(usize, usize)| {
        (values[i][j] - values[j][i]).abs() > HARMLESS * engine.source.bound()
    };
    Ok(pairs(sample.len()).find(differs).map(|(i, j)| {
        format!(
            "the kernel is not symmetric, so the solver may never settle; see rows {} and {} \
             (counting from 0)",
            sample[i], sample[j]
        )
    }))
}

fn sample(rows: &[u32]) -> Vec<u32> {
    let count = SAMPLE.min(rows.len());
    (0..count).map(|s| rows[s * rows.len() / count]).collect()
}

/// Warns if nine in ten rows of a sample have no neighbour within the kernel's reach.
pub fn about_kernel(task: &Task, engine: Engine) -> Result<Option<String>> {
    /// The sum of a row's kernel values with all other rows, below which it is alone.
    const ALONE: f64 = 1e-3;
    let (rows, kernel) = (&task.rows, task.params.kernel);
    if kernel.kind != KernelType::Rbf || rows.len() < SAMPLE {
        return Ok(None);
    }
    let all = Functions::single(&vec![1.0; rows.len()]);
    let sums = engine.source.exact_sums(rows, &all, &sample(rows), engine.job)?.first(SAMPLE);
    let alone = sums.iter().filter(|&&sum| sum - 1.0 < ALONE).count();
    Ok((alone >= SAMPLE * 9 / 10).then(|| {
        format!(
            "the kernel is nearly the identity matrix, so the model will give almost all new \
             rows the same answer; scale X or lower gamma (-g, now {:.3e})",
            kernel.gamma
        )
    }))
}
