//! Warnings about a model that was trained, but is probably not the one that its user wants.

use super::calibration::Calibration;
use super::classes::{Classes, pairs};
use super::formulation::Margin;
use super::model::ModelParts;
use super::naming::{Naming, Parameter};
use super::params::{Params, SvmType};
use super::samples::TrainingSet;
use super::trainer::DecisionFunction;
use crate::Result;
use crate::error::invalid;
use crate::kernel::{Context, Expansions, KernelType};

/// The rows sampled for a check: enough to estimate a share of 90%, yet within one panel.
const SAMPLE: usize = 32;

pub fn about_model(
    set: &TrainingSet,
    model: &ModelParts,
    context: Option<Context>,
) -> Result<Vec<String>> {
    let mut warnings = set.warnings.clone();
    if let [label] = model.labels[..] {
        warnings.push(format!("y holds only class {label}, which the model will always predict"));
    }
    if set.params.probability && model.svm_type == SvmType::OneClass && !model.has_probabilities() {
        warnings.push("probabilities need five training rows on each side of the boundary; the model has none".into());
    }
    // A kernel near the identity makes most rows support vectors, so other models need no check.
    if model.rows.len() >= set.rows.len() * 3 / 4 {
        warnings.extend(about_kernel(set, context)?);
    }
    warnings.extend(about_symmetry(set, context)?);
    Ok(warnings)
}

/// Names the first pair of classes for which `applies` is true, and counts the other such pairs.
fn name_pairs(
    classes: &Classes,
    functions: &[DecisionFunction],
    applies: fn(&DecisionFunction) -> bool,
) -> Option<String> {
    let mut found = pairs(classes.members.len()).zip(functions).filter(|pair| applies(pair.1));
    let ((i, j), _) = found.next()?;
    let first = format!("classes {} and {}", classes.labels[i], classes.labels[j]);
    Some(match found.count() {
        0 => first,
        others => format!("{first} (and {others} more of the pairs)"),
    })
}

/// Fails if a nu-SVC was given two classes that its kernel cannot tell apart.
pub fn require_margins(
    classes: &Classes,
    functions: &[DecisionFunction],
    naming: Naming,
) -> Result<()> {
    name_pairs(classes, functions, |function| function.margin == Margin::Impossible).map_or(
        Ok(()),
        |pairs| {
            Err(invalid!(
                "{} finds no margin between {pairs}: the kernel cannot tell them apart",
                SvmType::NuSvc.title(naming)
            ))
        },
    )
}

/// The warning about margins and the one about probabilities, each if it applies.
pub fn about_functions(
    classes: &Classes,
    params: &Params,
    functions: &[DecisionFunction],
) -> [Option<String>; 2] {
    let Params { nu, naming, .. } = *params;
    let is_thin = |function: &DecisionFunction| function.margin != Margin::Ordinary;
    let is_flat = |function: &DecisionFunction| {
        matches!(function.calibration, Some(Calibration::Sigmoid { is_fitted: false, .. }))
    };
    // Among many classes, a few pairs that are rare or alike do not spoil the probabilities.
    let mostly_flat = 2 * functions.iter().filter(|f| is_flat(f)).count() > functions.len();
    [
        name_pairs(classes, functions, is_thin).map(|pairs| {
            format!(
                "{} finds no margin between {pairs}: they overlap more than nu = {nu} allows, so \
             the model may predict poorly; raise {} or use {}",
                SvmType::NuSvc.title(naming),
                naming.of(Parameter::NU),
                SvmType::CSvc.title(naming)
            )
        }),
        name_pairs(classes, functions, is_flat).filter(|_| mostly_flat).map(|pairs| {
            format!(
                "the probabilities of {pairs} only reflect the sizes of the classes, because the \
             decision values of held-out rows did not tell them apart; there may be too few rows, \
             or the model may underfit"
            )
        }),
    ]
}

/// Warns if a sample of the user's own kernel values is not symmetric, as the solver assumes.
pub fn about_symmetry(set: &TrainingSet, context: Option<Context>) -> Result<Option<String>> {
    /// As a fraction of the largest value, this is well above rounding in single precision.
    const HARMLESS: f64 = 1e-5;
    let Some(context) = context.filter(|context| !context.source.is_symmetric()) else {
        return Ok(None);
    };
    let sample = sample(&set.rows);
    let each = Expansions::identity(sample.len());
    let sums = context.source.exact_sums(&sample, &each, &sample, context.job)?;
    let (values, _) = sums.at(0);
    let differs = |&(i, j): &(usize, usize)| {
        (values[i][j] - values[j][i]).abs() > HARMLESS * context.source.bound()
    };
    Ok(pairs(sample.len()).find(differs).map(|(i, j)| {
        format!(
            "the kernel is not symmetric, so the model may be wrong; see rows {} and {} \
             (counting from 0)",
            sample[i], sample[j]
        )
    }))
}

fn sample(rows: &[u32]) -> Vec<u32> {
    let count = SAMPLE.min(rows.len());
    (0..count).map(|s| rows[s * rows.len() / count]).collect()
}

/// Warns if the RBF matrix is nearly the identity: 90% of sampled rows have no close neighbour.
pub fn about_kernel(set: &TrainingSet, context: Option<Context>) -> Result<Option<String>> {
    /// A row is isolated if its kernel values with all other rows sum to less than this.
    const ALONE: f64 = 1e-3;
    let (rows, kernel) = (&set.rows, set.params.kernel);
    let Some(context) = context.filter(|_| kernel.kind == KernelType::Rbf && rows.len() >= SAMPLE)
    else {
        return Ok(None);
    };
    let all = Expansions::single(&vec![1.0; rows.len()]);
    let sums = context.source.exact_sums(rows, &all, &sample(rows), context.job)?.first(SAMPLE);
    let alone = sums.iter().filter(|&&sum| sum - 1.0 < ALONE).count();
    Ok((alone >= SAMPLE * 9 / 10).then(|| {
        format!(
            "the kernel is nearly the identity matrix, so the model will give almost all new \
             rows the same answer; scale X or lower gamma ({}now {:.3e})",
            set.params.naming.choose("-g, ", ""),
            kernel.gamma
        )
    }))
}
