//! Whether LIBSVM can predict from a saved model in spite of rounding.
//!
//! A model file holds the support vectors without centring. If features are large, as with an
//! offset, LIBSVM then sums huge kernel values that cancel. The RBF kernel takes differences first
//! and the sigmoid is bounded, so neither is affected.

use crate::Result;
use crate::control::Control;
use crate::data::Matrix;
use crate::kernel::KernelType;
use crate::svm::{Model, Output, SvmType};

/// The error that deserves a warning, as a share of the margin or of a regression's range.
const NOTICEABLE: f64 = 0.01;
/// The support vectors on which that range is measured.
const PROBES: usize = 64;

/// The warning to give on saving `model`, if LIBSVM would predict wrongly from the file.
pub fn rounding_warning(model: &Model, control: &Control) -> Result<Option<String>> {
    let error = rounding_error(model);
    let noticeable = error > NOTICEABLE
        && (model.svm_type.is_classifier() || error > NOTICEABLE * range(model, control)?);
    Ok(noticeable.then(|| {
        format!(
            "the model is saved, but LIBSVM would predict wrongly from the file: the features are \
             so large that rounding would move its decision values by about {error:.1e}; centre or \
             scale the data and train again"
        )
    }))
}

/// The typical rounding error of LIBSVM's decision values, for rows like the support vectors.
fn rounding_error(model: &Model) -> f64 {
    let (kernel, count) = (model.kernel, model.vectors.rows());
    let unbounded = matches!(kernel.kind, KernelType::Linear | KernelType::Polynomial);
    // The coefficients of a one-class model are all positive, so nothing cancels.
    if !unbounded || count == 0 || model.svm_type == SvmType::OneClass {
        return 0.0;
    }
    let mut sum = 0.0;
    for (i, coefficients) in model.coefficients.chunks(model.class_count() - 1).enumerate() {
        let mut value: f64 = model.vectors.row(i).1.iter().map(|value| value * value).sum();
        if kernel.kind == KernelType::Polynomial {
            value = (kernel.gamma * value + kernel.coef0).abs().powi(kernel.degree as i32);
        }
        sum += value * coefficients.iter().map(|coefficient| coefficient.abs()).sum::<f64>();
    }
    // A classifier adds all its positive terms first, so each addition rounds a large sum.
    let terms = if model.svm_type.is_classifier() { 2 * count / model.class_count() } else { 1 };
    f64::EPSILON / 8.0 * sum / model.function_count() as f64 * (terms as f64).sqrt()
}

/// How far apart a regression's predictions lie.
fn range(model: &Model, control: &Control) -> Result<f64> {
    let count = model.vectors.rows();
    let rows: Vec<u32> = (0..count as u32).step_by(count.div_ceil(PROBES)).collect();
    let probes =
        control.run(0.0, |job| Matrix::Sparse(model.vectors.borrowed()).select(&rows, job))?;
    // If the kernel overflows on the model's own support vectors, the range counts as 0.
    let predictions = match model.predict(&Matrix::Sparse(probes), None, Output::Nothing, control) {
        Err(crate::Error::Invalid(_)) => return Ok(0.0),
        result => result?.labels.into_iter(),
    };
    Ok(predictions.clone().fold(f64::MIN, f64::max) - predictions.fold(f64::MAX, f64::min))
}
