//! The five formulations, each as an instance of the solver's one programme.
//!
//! Variables carry their sign, so no label enters the kernel. The formulations are those of
//! Chang and Lin, "LIBSVM: A Library for Support Vector Machines", ACM TIST 2 (2011).

use super::copies::{merge, merge_bounds, share_out};
use super::model::Report;
use super::params::{Params, SvmType};
use super::samples::largest;
use crate::error::ensure;
use crate::kernel::Gram;
use crate::simd::Real;
use crate::simd::vectors::dot;
use crate::smo::{Solver, Stopping, Variables};
use crate::{Error, Result};

/// A solution is the start for a C up to so many times its own. Beyond that it is no help, and
/// scaling it up magnifies its rounding.
const LONGEST_STRIDE: f64 = 1024.0;
/// No tolerance is tightened below this, where the solver's squares of gradients underflow.
const LEAST_TOLERANCE: f64 = 1e-150;

/// The rows of one decision function. A classifier's positive rows come first.
#[derive(Clone)]
pub struct Problem<'a> {
    pub params: &'a Params,
    /// +1 or -1 for a classifier, or the values to regress on.
    pub targets: &'a [f64],
    /// A row of weight 0 takes no part, but still gets its decision value.
    pub weights: Vec<f64>,
    /// Each row's place in the kernel matrix, which it shares with its copies.
    pub places: &'a [u32],
    /// Whether this is the only problem of its call.
    pub alone: bool,
}

pub struct Solution {
    pub coefficients: Vec<f64>,
    pub rho: f64,
    /// The decision value of each row.
    pub decisions: Vec<f64>,
    /// False for a nu-SVC whose margin cannot be told from zero. Its function is then constant.
    pub has_margin: bool,
    pub report: Report,
}

impl Problem<'_> {
    pub fn solve<T: Real>(&self, gram: &mut Gram<T>) -> Result<Solution> {
        Ok(self.solve_each(&[self.params], gram)?.remove(0))
    }

    /// Solves the problem with each of `settings` in place of its own parameters. One that
    /// differs from the last only by a larger C starts from its solution.
    pub fn solve_each<T: Real>(
        &self,
        settings: &[&Params],
        gram: &mut Gram<T>,
    ) -> Result<Vec<Solution>> {
        let (mut solutions, largest_value) = (Vec::new(), gram.engine.source.bound());
        let continues = |a: &&Params, b: &&Params| {
            let is_near = a.c < b.c && b.c <= LONGEST_STRIDE * a.c;
            a.svm_type.has_c() && is_near && (a.nu, a.epsilon) == (b.nu, b.epsilon)
        };
        for path in settings.chunk_by(continues) {
            let first = Problem { params: path[0], ..self.clone() };
            let mut solver = Solver::new(gram, first.start(), first.params.max_iterations)?;
            solutions.push(first.finish(&mut solver, largest_value)?);
            for step in path.windows(2) {
                let next = Problem { params: step[1], ..self.clone() };
                solver.widen(next.start(), step[1].c / step[0].c);
                solutions.push(next.finish(&mut solver, largest_value)?);
            }
        }
        for (solution, params) in solutions.iter_mut().zip(settings) {
            if params.svm_type == SvmType::NuSvr {
                Problem { params, ..self.clone() }.drop_idle_budget(solution, gram)?;
            }
        }
        Ok(solutions)
    }

    /// What a nu-SVR does not spend of its budget sits in both variables of some rows, and can
    /// swamp their difference. Its tube then has no width, and epsilon-SVR gives the same
    /// function without that loss.
    fn drop_idle_budget<T: Real>(&self, solution: &mut Solution, gram: &mut Gram<T>) -> Result<()> {
        /// How far the roundings of a long fit add up.
        const DRIFT: f64 = 1e3;
        let budget = self.params.c * self.params.nu * self.total_weight();
        let error = DRIFT * f64::EPSILON * budget * gram.engine.source.bound();
        let spent = |fit: &Solution| fit.coefficients.iter().map(|b| b.abs()).sum::<f64>();
        if error > self.params.tolerance && spent(solution) < budget / 2.0 {
            let params =
                &Params { svm_type: SvmType::EpsilonSvr, epsilon: 0.0, ..self.params.clone() };
            let mut plain = Problem { params, ..self.clone() }.solve(gram)?;
            if plain.report.converged && spent(&plain) <= budget {
                plain.report.equivalent = Some(0.0);
                *solution = plain;
            }
        }
        Ok(())
    }

    /// `largest_value` bounds the kernel.
    fn finish<T: Real>(&self, solver: &mut Solver<T>, largest_value: f64) -> Result<Solution> {
        let Params { svm_type, shrinking, mut tolerance, nu, c, .. } = *self.params;
        if svm_type == SvmType::OneClass {
            // The gradient shrinks with the sum of the variables; with a tiny nu any starting
            // point would meet a fixed tolerance.
            tolerance *= (nu * self.total_weight()).min(1.0);
            tolerance = tolerance.max(LEAST_TOLERANCE);
        }
        let stopping = Stopping { tolerance, shrinking, alone: self.alone };
        let (mut gap, mut margin) = (solver.solve(stopping)?, Some(1.0));
        if svm_type == SvmType::NuSvc {
            margin = self.resolve_margin(solver, stopping, &mut gap, largest_value)?;
        }
        ensure!(
            solver.objective().is_finite(),
            "the solution overflows: C = {c:e} (-c) is too large, or X needs scaling"
        );
        Ok(self.read_off(solver, gap, gap < tolerance, margin))
    }

    /// A nu-SVC's margin, if it has one. The solution is divided by it, so a margin that is
    /// thinner than the tolerance needs a tighter one.
    fn resolve_margin<T: Real>(
        &self,
        solver: &mut Solver<T>,
        mut stopping: Stopping,
        gap: &mut f64,
        largest_value: f64,
    ) -> Result<Option<f64>> {
        /// Each try divides the tolerance by this, which is also how far below a thin margin it ends.
        const TIGHTENING: f64 = 100.0;
        /// On data of ordinary size, the last tolerance is this share of the first, or of the
        /// default if that is tighter. Thinner margins take long to rule out, and mean nothing.
        const FINEST: f64 = 2e-6;
        let largest_gradient = largest_value * self.params.nu * self.total_weight();
        let size = (largest_value * largest(&self.weights)).min(largest_gradient).min(1.0);
        let rounding = f64::EPSILON * largest_gradient;
        let first = stopping.tolerance;
        let finest = FINEST * size * first.min(Params::default().tolerance);
        let last = finest.max(rounding).max(LEAST_TOLERANCE);
        loop {
            let margin = half_difference(&solver.variables().multipliers());
            let is_real = margin > stopping.tolerance.max(*gap).max(rounding);
            let is_sharp = is_real && margin > first.min(TIGHTENING * stopping.tolerance);
            if is_sharp || *gap >= stopping.tolerance || stopping.tolerance <= last {
                return Ok(is_real.then_some(margin));
            }
            stopping.tolerance /= TIGHTENING;
            if stopping.tolerance < T::ROUNDING * largest_gradient {
                return Err(Error::TooCoarse);
            }
            *gap = solver.solve(stopping)?;
        }
    }

    /// A feasible point, with the linear term in place of the gradient.
    fn start(&self) -> Variables {
        let Params { svm_type, nu, epsilon, .. } = *self.params;
        let bounds = merge_bounds(self.places, &self.bounds());
        let targets = merge(self.places, self.targets, |first, _| first);
        let positives = targets.partition_point(|&target| target > 0.0);
        let mut start = Variables::default();
        // Appends variables that range from 0 to `sign * bound`, filled in order up to `sum`.
        let mut append =
            |sign: f64, bounds: &[f64], mut sum: f64, linear: &dyn Fn(usize) -> f64| {
                for (row, &bound) in bounds.iter().enumerate() {
                    let size = bound.min(sum);
                    sum -= size;
                    start.value.push(sign * size);
                    start.lower.push((sign * bound).min(0.0));
                    start.upper.push((sign * bound).max(0.0));
                    start.gradient.push(linear(row));
                }
            };
        let split = match svm_type {
            SvmType::CSvc => {
                append(1.0, &bounds[..positives], 0.0, &|_| -1.0);
                append(-1.0, &bounds[positives..], 0.0, &|_| 1.0);
                None
            }
            SvmType::NuSvc => {
                // A fold may leave too little of one class for the nu that suits the whole.
                let (plus, minus) = bounds.split_at(positives);
                let sum =
                    (nu * self.total_weight() / 2.0).min(plus.iter().sum()).min(minus.iter().sum());
                append(1.0, plus, sum, &|_| 0.0);
                append(-1.0, minus, sum, &|_| 0.0);
                Some(positives)
            }
            SvmType::OneClass => {
                append(1.0, &bounds, nu * self.total_weight(), &|_| 0.0);
                None
            }
            SvmType::EpsilonSvr => {
                append(1.0, &bounds, 0.0, &|row| epsilon - targets[row]);
                append(-1.0, &bounds, 0.0, &|row| -epsilon - targets[row]);
                None
            }
            SvmType::NuSvr => {
                let sum = self.params.c * nu * self.total_weight() / 2.0;
                append(1.0, &bounds, sum, &|row| -targets[row]);
                append(-1.0, &bounds, sum, &|row| -targets[row]);
                Some(bounds.len())
            }
        };
        Variables { split, ..start }
    }

    /// `margin` divides the solution.
    fn read_off<T: Real>(
        &self,
        solver: &Solver<T>,
        gap: f64,
        converged: bool,
        margin: Option<f64>,
    ) -> Solution {
        let multipliers = solver.variables().multipliers();
        let (scale, rho) = if let Some(margin) = margin {
            (margin, multipliers.iter().sum::<f64>() / multipliers.len() as f64 / margin)
        } else {
            // What is left of the solution is noise. The best constant favours the larger class.
            (f64::INFINITY, -dot(self.targets, &self.weights) / self.total_weight())
        };

        let (bounds, products) = (self.bounds(), solver.products());
        let unscaled = share_out(self.places, &bounds, &solver.coefficients());
        let at_bound = |(b, bound): (&f64, &f64)| *b != 0.0 && b.abs() >= *bound;
        let equivalent = match self.params.svm_type {
            SvmType::CSvc | SvmType::EpsilonSvr => {
                let nu = unscaled.iter().map(|b| b.abs()).sum::<f64>() / bounds.iter().sum::<f64>();
                bounds.iter().all(|&bound| bound == bounds[0]).then_some(nu)
            }
            SvmType::NuSvc => Some(scale.recip()),
            SvmType::NuSvr => Some(-half_difference(&multipliers)),
            SvmType::OneClass => None,
        };
        let report = Report {
            iterations: solver.steps(),
            objective: solver.objective() / scale / scale,
            gap,
            converged,
            support: unscaled.iter().filter(|&&b| b != 0.0).count(),
            bounded: unscaled.iter().zip(&bounds).filter(|&pair| at_bound(pair)).count(),
            equivalent,
        };
        Solution {
            coefficients: unscaled.iter().map(|b| b / scale).collect(),
            rho,
            decisions: self
                .places
                .iter()
                .map(|&row| products[row as usize] / scale - rho)
                .collect(),
            has_margin: margin.is_some(),
            report,
        }
    }

    /// The largest size of each row's coefficient.
    fn bounds(&self) -> Vec<f64> {
        let c = if self.params.svm_type.has_c() { self.params.c } else { 1.0 };
        self.weights.iter().map(|weight| (c * weight).min(f64::MAX)).collect()
    }

    fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }
}

/// Half the distance between the multipliers of two groups: nu-SVC's margin, or minus the
/// half-width of nu-SVR's tube.
fn half_difference(multipliers: &[f64]) -> f64 {
    (multipliers[0] - multipliers[multipliers.len() - 1]) / 2.0
}
