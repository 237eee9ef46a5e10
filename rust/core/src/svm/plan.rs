//! Chooses how a fit is computed: the solver, the precision, the encoding of the rows, and whether
//! duplicates are merged.
//!
//! Each choice changes the speed. Whatever is chosen, the solver meets the tolerance for the exact
//! kernel. The sizes at which the choices change are the [`Thresholds`].

use std::ops::Range;

use super::duplicates::originals;
use super::naming::Parameter;
use super::params::{Params, SvmType};
use super::samples::{TrainingSet, largest};
use crate::Result;
use crate::control::Job;
use crate::data::numbers;
use crate::error::ensure;
use crate::kernel::{
    Definition, Encode, Encoder, Encoding, Formula, KernelSource, KernelType, Layout, Origin,
    Points, SourceBuilder, precomputed,
};
use crate::linear::{Bias, LinearRows, mean_nonzeros};
use crate::routes::{Route, Thresholds};
use crate::simd::Real;
use crate::smo::Method;

/// Magnitudes that float32 can hold even when they are squared.
const FLOAT32_RANGE: Range<f64> = 1e-12..1e12;

/// What all the problems of one training set and one kernel share.
pub struct Plan<'a> {
    pub set: &'a TrainingSet<'a>,
    pub data: Data<'a>,
}

/// The training rows, as the chosen solver reads them.
pub enum Data<'a> {
    Kernel(KernelData<'a>),
    Linear(LinearRows<'a>),
}

pub struct KernelData<'a> {
    pub source: KernelSource<'a>,
    /// The centre that was subtracted from the rows, if the kernel has a linear term.
    origin: Origin,
    /// For each row, the first row whose variable it shares.
    pub originals: Vec<u32>,
    pub has_float32_cache: bool,
}

impl<'a> Plan<'a> {
    pub fn new(set: &'a TrainingSet<'a>, job: &Job) -> Result<Self> {
        if !suits_linear_solver(set, job) {
            return Self::for_smo(set, job);
        }
        Ok(Self { set, data: Data::Linear(LinearRows::new(set.x, Bias::Free, job)?) })
    }

    pub fn for_smo(set: &'a TrainingSet<'a>, job: &Job) -> Result<Self> {
        Ok(Self { set, data: Data::Kernel(KernelData::new(set, job)?) })
    }

    /// The centre that was subtracted from the rows. `rho` must be corrected for it.
    pub fn origin(&self) -> &Origin {
        match &self.data {
            Data::Kernel(data) => &data.origin,
            Data::Linear(rows) => &rows.origin,
        }
    }

    /// Whether a cross-validation of this many `settings` should precompute the kernel matrix.
    pub fn wants_table(&self, settings: usize, job: &Job) -> bool {
        let Data::Kernel(KernelData { source, .. }) = &self.data else { return false };
        self.set.rows.len() <= job.thresholds().medium
            || (settings > 1 && source.linear().is_none())
    }
}

impl<'a> KernelData<'a> {
    fn new(set: &'a TrainingSet<'a>, job: &Job) -> Result<Self> {
        /// float32 storage gains less than float32 arithmetic, so it gets a stricter threshold.
        const STRICTER: f64 = 10.0;
        /// The solver squares kernel values, and the squares must stay far from overflow.
        const LARGEST_VALUE: f64 = 1e150;
        let (Thresholds { tiny, medium, .. }, kind) = (job.thresholds(), set.params.kernel.kind);
        let tolerable = tolerable_error(set);
        // In a small problem, the final float64 correction of the gradients costs as much as
        // float32 saves. For a linear kernel it is almost free, so the rows of all classes count.
        let is_linear = kind == KernelType::Linear && set.largest_problem > tiny;
        let size = if is_linear { set.rows.len() } else { set.largest_problem };
        let (source, origin) = source(set, if size > medium { tolerable } else { 0.0 }, job)?;

        let bound = source.bound();
        ensure!(
            bound <= LARGEST_VALUE,
            "kernel values reach {bound:.0e}, too large to train on; scale X, or lower {} or {}",
            set.params.naming.of(Parameter::GAMMA),
            set.params.naming.of(Parameter::DEGREE)
        );
        let has_float32_cache = source.is_float32()
            || (FLOAT32_RANGE.contains(&bound) && STRICTER * f32::ROUNDING * bound < tolerable);

        // Small problems follow LIBSVM's steps, and LIBSVM does not merge duplicates.
        let merges = set.largest_problem > medium && kind != KernelType::Precomputed;
        let originals = if merges { originals(set, job)? } else { numbers(set.x.rows()) };
        let data = Self { source, origin, originals, has_float32_cache };
        data.record_routes(job);
        Ok(data)
    }

    /// A float64 source for problems on which float32 fails, or `None` if `source` is one already.
    pub fn float64_source(
        &self,
        set: &TrainingSet<'a>,
        job: &Job,
    ) -> Result<Option<KernelSource<'a>>> {
        self.source.is_float32().then(|| Ok(source(set, 0.0, job)?.0)).transpose()
    }

    fn record_routes(&self, job: &Job) {
        if let Some((encoding, layout)) = self.source.format {
            job.record(match encoding {
                Encoding::Int16 => Route::Int16Points,
                Encoding::Float32 => Route::Float32Points,
                Encoding::Float64 => Route::Float64Points,
            });
            job.record(match layout {
                Layout::Dense => Route::DenseRows,
                Layout::Sparse => Route::SparseRows,
                Layout::Wide => Route::WideRows,
            });
        }
        let has_merged = (0..).zip(&self.originals).any(|(row, &first)| first != row);
        for (is_taken, route) in [
            (self.source.is_float32(), Route::Float32Arithmetic),
            (self.has_float32_cache, Route::Float32Cache),
            (has_merged, Route::MergedDuplicates),
        ] {
            is_taken.then(|| job.record(route));
        }
    }
}

/// Whether the linear solver can solve the problems of `set`, and is likely to be faster than SMO.
fn suits_linear_solver(set: &TrainingSet, job: &Job) -> bool {
    /// Newton's method squares the products of C with the data, so C must not be extreme.
    const COSTS: Range<f64> = 1e-30..1e30;
    let (Params { svm_type, kernel, c, .. }, Thresholds { tiny, medium, .. }) =
        (&set.params, job.thresholds());
    let applies = kernel.kind == KernelType::Linear
        && matches!(svm_type, SvmType::CSvc | SvmType::EpsilonSvr)
        && variables(set) > tiny
        && COSTS.contains(&(c * largest(&set.weights)));
    applies && {
        // With few rows and many nonzeros in each, SMO on the small kernel matrix is faster. It is
        // also faster if a weight vector is far longer than all of a problem's rows together.
        let (rows, filled) = (set.largest_problem, mean_nonzeros(set.x));
        let weights = set.x.cols().min(set.x.stored());
        if rows > medium {
            4 * filled <= rows
        } else {
            10 * filled <= rows && weights <= 8 * rows * filled.max(1)
        }
    }
}

/// The number of variables in the largest problem.
fn variables(set: &TrainingSet) -> usize {
    set.largest_problem * if set.params.svm_type.is_regression() { 2 } else { 1 }
}

/// How many of LIBSVM's SMO steps to try before the linear solver, if any. If they converge, the
/// model matches LIBSVM's.
pub fn libsvm_trial(set: &TrainingSet, job: &Job) -> Option<u64> {
    let is_only = set.largest_problem == set.rows.len();
    let steps = method(&set.params, variables(set), is_only, job).libsvm_steps;
    (steps > 0 && suits_linear_solver(set, job)).then_some(steps)
}

/// The SMO method for a problem with this many `variables`. LIBSVM's steps are slower than ours, so
/// they are used only for a tiny problem, or a medium one that is the `only` one of its call.
pub fn method(params: &Params, variables: usize, only: bool, job: &Job) -> Method {
    /// LIBSVM first shrinks after this many steps, and from then on its path differs anyway.
    const BEFORE_SHRINKING: usize = 1000;
    let Thresholds { tiny, medium, round_steps, .. } = job.thresholds();
    let steps = if variables <= tiny {
        round_steps
    } else if only && variables <= medium {
        BEFORE_SHRINKING
    } else {
        0
    };
    Method { libsvm_steps: steps as u64, shrinking: params.shrinking }
}

/// The error in kernel values that the solver can correct with little extra work. It is 0 if the
/// gradient needs float64 anyway.
fn tolerable_error(set: &TrainingSet) -> f64 {
    /// The error that the gradient may accumulate, as a multiple of the tolerance.
    const CORRECTABLE: f64 = 100.0;
    let Params { svm_type, c, tolerance, .. } = set.params;
    if !FLOAT32_RANGE.contains(&tolerance)
        || (svm_type.is_regression() && largest(set.y) > FLOAT32_RANGE.end)
    {
        return 0.0;
    }
    let bound = largest(&set.weights) * if svm_type.has_c() { c } else { 1.0 };
    // Errors add up like a random walk.
    CORRECTABLE * tolerance / (bound * (set.largest_problem as f64).sqrt())
}

/// The fastest source whose typical error is `tolerable`, and its origin for a linear kernel.
fn source<'a>(
    set: &TrainingSet<'a>,
    tolerable: f64,
    job: &Job,
) -> Result<(KernelSource<'a>, Origin)> {
    let (x, all) = (set.x, &numbers(set.x.rows()));
    let formula = match set.params.definition() {
        Definition::External(callback) => return Ok((callback.source(all, job)?, Vec::new())),
        Definition::Square => return Ok((precomputed::square(x, job)?, Vec::new())),
        Definition::Formula(formula) if formula.plain() == Some(KernelType::Precomputed) => {
            return Ok((precomputed::numbered(x, job)?, Vec::new()));
        }
        Definition::Formula(formula) => formula,
    };
    let is_linear = formula.plain() == Some(KernelType::Linear);
    // Centring changes only `rho` if the coefficients sum to zero. A one-class model's do not.
    let shifts =
        set.params.svm_type != SvmType::OneClass && (is_linear || formula.linear_term() > 0.0);
    let encoder = Encoder::survey(x, &formula, shifts)?;
    let origin = if shifts { encoder.origin_entries() } else { Vec::new() };
    // A linear kernel works through weight vectors, which need float64.
    let linear = is_linear.then(|| Points::real(&encoder, x, all, job)).transpose()?;
    let formula = if is_linear { Formula::LINEAR } else { formula };

    let float32 =
        f32::ROUNDING * formula.error(encoder.typical_norm, encoder.typical_norm, 0.0) < tolerable;
    let builder = SourceBuilder { formula, x, encoder, linear };
    let source = if let Some(points) = Points::<i32>::encode(&builder.encoder, x, all, job)? {
        if float32 && suits_float32(&builder.formula, &points) {
            builder.source::<_, f32>(points)
        } else {
            builder.source::<_, f64>(points)
        }
    } else if float32
        && let Some(points) = Points::<f32>::encode(&builder.encoder, x, all, job)?
        && suits_float32(&builder.formula, &points)
    {
        builder.source::<_, f32>(points)
    } else {
        let points = builder
            .linear
            .clone()
            .map_or_else(|| Points::real(&builder.encoder, x, all, job), Ok)?;
        builder.source::<_, f64>(points)
    };
    Ok((source, origin))
}

/// Whether float32 has enough range for these points, and enough digits for the largest norm.
fn suits_float32<W: Encode>(formula: &Formula, points: &Points<W>) -> bool {
    const WORST_ERROR: f64 = 1e-2;
    let (formula, norm) = (formula.in_units_of(points.unit), points.largest_norm);
    FLOAT32_RANGE.contains(&norm)
        && formula.all_sizes(norm, &|size| FLOAT32_RANGE.contains(&size))
        && f32::ROUNDING * formula.error(norm, norm, 0.0) < WORST_ERROR * formula.bound(norm)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::Control;
    use crate::data::{Dense, Matrix, Values};
    use crate::routes::Probe;
    use crate::svm::{Samples, train};

    /// The routes of a fit on 120 noisy rows, of which the last 20 repeat the first.
    fn routes(thresholds: Thresholds, params: &Params) -> Result<Vec<Route>> {
        let values: Vec<f64> = (0..360).map(|i| f64::from((i % 300) * (i % 300)).sin()).collect();
        let y: Vec<f64> = values.chunks(3).map(|row| (row[0] + row[1] * row[2]).signum()).collect();
        let x = &Matrix::Dense(Dense::new(Values::F64(&values), 120, 3)?);
        let probe = Probe { thresholds, ..Probe::default() };
        let control = Control { probe: Some(&probe), ..Control::default() };
        let model =
            train(&Samples { x, y: &y, weights: None, zero_based: None }, params, &control)?.result;
        assert!(model.reports[0].converged);
        Ok(probe.taken.into_inner().unwrap())
    }

    #[test]
    fn a_tiny_problem_takes_only_libsvms_steps() -> Result<()> {
        let taken = routes(Thresholds::default(), &Params::default())?;
        assert_eq!(
            taken,
            [Route::Float64Points, Route::DenseRows, Route::Float32Cache, Route::LibsvmSteps]
        );
        Ok(())
    }

    #[test]
    fn the_routes_of_large_problems_begin_above_medium() -> Result<()> {
        for (medium, is_large) in [(119, true), (120, false)] {
            let thresholds = Thresholds { tiny: 10, medium, ..Thresholds::default() };
            let taken = routes(thresholds, &Params::default())?;
            for route in [Route::Float32Points, Route::Float32Arithmetic, Route::MergedDuplicates] {
                assert_eq!(taken.contains(&route), is_large, "{route:?}");
            }
        }
        Ok(())
    }

    #[test]
    fn a_large_c_or_a_tight_tolerance_rules_out_float32() -> Result<()> {
        let thresholds = Thresholds { medium: 50, ..Thresholds::default() };
        for (c, tolerance) in [(1e7, 1e-3), (1.0, 1e-10)] {
            let taken = routes(thresholds, &Params { c, tolerance, ..Params::default() })?;
            assert!(taken.contains(&Route::Float64Points) && !taken.contains(&Route::Float32Cache));
        }
        Ok(())
    }
}
