//! Data far from the origin, where float64 rounding can swamp a decision function.
//!
//! A decision value is a sum of kernel values that mostly cancel. If an offset makes each of them
//! 1e17, the sum is only rounding error. RBF kernels avoid that by centring the data. Linear
//! kernels, alone or in a sum, are centred too: their coefficients add up to zero, so a shift
//! changes only `rho`. Any other fit is refused if its rounding error is too large.

use super::formulation::Solution;
use super::model::ModelParts;
use super::params::{Params, SvmType};
use super::samples::{TrainingSet, largest};
use crate::Result;
use crate::data::Csr;
use crate::error::ensure;
use crate::kernel::{Context, Formula, Origin};

/// The rounding error allowed, as a fraction of a function's scale, such as a classifier's margin.
const TOLERATED: f64 = 1e-2;
/// `OneClassSVM` takes a decision value within this share of `rho` to be zero.
const BOUNDARY: f64 = 1e-12;

pub const SWAMPED: &str = "rounding of the kernel values swamps the decision values, because X has \
    a large offset or scale, or C is huge; centre and scale the columns of X";

/// Whether rounding error swamps the decision values of `solution` on the given training rows.
pub fn is_swamped(solution: &Solution, rows: &[u32], set: &TrainingSet, context: Context) -> bool {
    let Params { svm_type, tolerance, .. } = set.params;
    // A nu-SVC without a margin has no coefficients. Their bounds are used instead, to test whether
    // rounding could have hidden a margin.
    let bounds = || rows.iter().map(|&row| set.weights[row as usize]).collect();
    let is_empty = svm_type == SvmType::NuSvc && solution.report.support == 0;
    let coefficients = if is_empty { &bounds() } else { &solution.coefficients };
    let total: f64 = coefficients.iter().map(|b| b.abs()).sum();
    if f64::EPSILON * context.source.bound() * total <= tolerance {
        return false;
    }
    let diagonal = context.source.diagonal(rows);
    let mut error = noise(&diagonal, coefficients.iter().copied().enumerate());
    let mut scale = scale(set);
    if svm_type == SvmType::OneClass {
        (error, scale) = (error.max(BOUNDARY * solution.rho.abs()), range(&solution.decisions));
    }
    // An unconverged fit on data without an offset is not refused. It already gets a warning.
    let is_offset = range(&diagonal) < largest(&diagonal) / 2.0;
    (solution.report.converged || is_offset) && error > tolerance.max(TOLERATED * scale)
}

/// Fails if a stored classifier's votes would be noise. `diagonal` holds the kernel value of each
/// support vector with itself.
pub fn check_classifier(model: &ModelParts, diagonal: &[f64]) -> Result<()> {
    let has_warned = model.reports.iter().any(|report| !report.converged);
    // A quick bound on the noise, which settles nearly every model.
    let is_small = f64::EPSILON * largest(diagonal) * largest(&model.coefficients)
        < (diagonal.len() as f64).recip();
    if model.svm_type.is_classifier() && !has_warned && !is_small {
        ensure!(model.functions().all(|terms| noise(diagonal, terms) <= 1.0), "{SWAMPED}");
    }
    Ok(())
}

/// The rounding error of a typical row's decision value, given the kernel's `diagonal`.
fn noise(diagonal: &[f64], terms: impl Iterator<Item = (usize, f64)>) -> f64 {
    // |K(u, v)|² is at most K(u, u) K(v, v), and the errors add up like a random walk.
    let (mut sizes, mut squares) = (Vec::new(), 0.0);
    for (row, coefficient) in terms {
        sizes.push(diagonal[row].abs());
        squares += coefficient * coefficient * diagonal[row].abs();
    }
    if sizes.is_empty() {
        return 0.0;
    }
    let middle = sizes.len() / 2;
    let median = *sizes.select_nth_unstable_by(middle, f64::total_cmp).1;
    f64::EPSILON * median.sqrt() * squares.sqrt()
}

/// Whether prediction may centre the data, although the model's kernel has a linear term.
pub fn may_centre(model: &ModelParts) -> bool {
    /// A relative sum of coefficients below this counts as zero. The solver's rounding is far less.
    const ZERO: f64 = 1e-6;
    model.formula.as_ref().is_some_and(|formula| formula.linear_term() > 0.0)
        && model.functions().all(|terms| {
            let (sum, total) = terms.fold((0.0, 0.0), |(s, t), (_, b)| (s + b, t + b.abs()));
            sum.abs() <= ZERO * total
        })
}

/// For a combined kernel, the constant that each function loses when `origin` is subtracted.
pub fn shifts(model: &ModelParts, origin: &Origin) -> Result<Vec<f64>> {
    let factor = model.formula.as_ref().map_or(0.0, Formula::linear_term);
    let weights = weights(model, origin, true)?;
    Ok((0..weights.rows()).map(|f| factor * at_origin(&weights, f, origin)).collect())
}

/// Corrects `rho` of a model that was trained with `origin` subtracted, so that it takes raw rows.
pub fn shift_rho(model: &mut ModelParts, origin: &Origin, set: &TrainingSet) -> Result<()> {
    let factor = model.formula.as_ref().map_or(1.0, Formula::linear_term);
    // These are the weights that prediction uses, so their error cancels at the origin.
    let used = weights(model, origin, model.formula.is_some())?;
    let accurate = weights(model, origin, true)?;
    let deviation = |&(column, centre): &(usize, f64)| {
        let vectors = &model.vectors;
        let total: f64 = (0..vectors.rows()).map(|i| (vectors.get(i, column) - centre).abs()).sum();
        total / vectors.rows().max(1) as f64
    };
    let deviations: Vec<f64> = origin.iter().map(deviation).collect();
    let limit = set.params.tolerance.max(TOLERATED * scale(set));
    for (f, rho) in model.rho.iter_mut().enumerate() {
        *rho += factor * at_origin(&used, f, origin);
        ensure!(rho.is_finite(), "the values in X are too large; scale them");
        for (k, &(column, centre)) in origin.iter().enumerate() {
            let error = (used.get(f, k) - accurate.get(f, k)).abs() * deviations[k]
                + f64::EPSILON * (used.get(f, k) * centre).abs();
            ensure!(
                factor * error <= limit,
                "column {column} of X has an offset of {centre:.1e}, too large for the model to \
                 keep its digits; centre and scale the columns of X"
            );
        }
    }
    Ok(())
}

/// Each function's weights in the columns of `origin`. With `centred`, the first support vector is
/// subtracted from all of them, which gives the same sums with less rounding.
fn weights(model: &ModelParts, origin: &Origin, centred: bool) -> Result<Csr<'static>> {
    let (vectors, mut columns) = (&model.vectors, Csr::empty(origin.len()));
    for i in 0..vectors.rows() {
        let value = |j| vectors.get(i, j) - if centred { vectors.get(0, j) } else { 0.0 };
        let entries = (0..).zip(origin).map(|(k, &(column, _))| (k, value(column)));
        columns.push_row(&entries.collect::<Vec<_>>())?;
    }
    columns.combinations(model.functions())
}

fn at_origin(weights: &Csr, function: usize, origin: &Origin) -> f64 {
    origin.iter().enumerate().map(|(k, (_, value))| weights.get(function, k) * value).sum()
}

/// A classifier's margin, or the range of a regression's targets.
fn scale(set: &TrainingSet) -> f64 {
    if set.params.svm_type.is_regression() { range(set.y) } else { 1.0 }
}

fn range(values: &[f64]) -> f64 {
    let (low, high) = (f64::INFINITY, f64::NEG_INFINITY);
    values.iter().copied().fold(high, f64::max) - values.iter().copied().fold(low, f64::min)
}
