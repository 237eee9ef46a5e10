//! The five formulations, each as an instance of the solver's one programme.
//!
//! Variables carry their sign, so no label enters the kernel. The formulations are those of
//! Chang and Lin, "LIBSVM: A Library for Support Vector Machines", ACM TIST 2 (2011).

use super::baseline::{best_line, best_shift};
use super::copies::{merge, merge_bounds, share_out};
use super::model::Report;
use super::naming::Parameter;
use super::params::{Params, SvmType};
use super::samples::largest;
use crate::data::numbers;
use crate::error::ensure;
use crate::kernel::Gram;
use crate::simd::Real;
use crate::simd::vectors::dot;
use crate::smo::{Solver, Stopping, TimeLimit, Variables};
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
    pub time: &'a TimeLimit,
}

/// What became of a nu-SVC's margin, by which its solution is divided.
#[derive(Clone, Copy, PartialEq)]
pub enum Margin {
    /// Also for the other formulations, and for fits that stopped short.
    Ordinary,
    /// It cannot be told from zero.
    Thin,
    /// The two classes have the same mean in feature space, so no nu gives a margin.
    Impossible,
}

pub struct Solution {
    pub coefficients: Vec<f64>,
    pub rho: f64,
    /// The decision value of each row.
    pub decisions: Vec<f64>,
    pub margin: Margin,
    /// Whether the fit ended so early that it may be worse than a constant.
    pub is_rough: bool,
    pub report: Report,
}

impl Problem<'_> {
    pub fn solve<T: Real>(&self, gram: &mut Gram<T>) -> Result<Solution> {
        let mut solution = self.solve_each(&[self.params], gram)?.remove(0);
        self.match_a_constant(&mut solution);
        Ok(solution)
    }

    /// Solves the problem with each of `settings` in place of its own parameters. One that
    /// differs from the last only by a larger C starts from its solution.
    pub fn solve_each<T: Real>(
        &self,
        settings: &[&Params],
        gram: &mut Gram<T>,
    ) -> Result<Vec<Solution>> {
        let (mut solutions, largest_value) = (Vec::new(), gram.context.source.bound());
        let continues = |a: &&Params, b: &&Params| {
            let is_near = a.c < b.c && b.c <= LONGEST_STRIDE * a.c;
            a.svm_type.has_c() && is_near && (a.nu, a.epsilon) == (b.nu, b.epsilon)
        };
        for path in settings.chunk_by(continues) {
            let first = Problem { params: path[0], ..self.clone() };
            let mut solver = Solver::new(gram, first.start(), self.time)?;
            solutions.push(first.finish(&mut solver, largest_value)?);
            for step in path.windows(2) {
                let next = Problem { params: step[1], ..self.clone() };
                solver.widen(next.start(), step[1].c / step[0].c);
                solutions.push(next.finish(&mut solver, largest_value)?);
            }
        }
        for (solution, params) in solutions.iter_mut().zip(settings) {
            if solution.margin == Margin::Thin
                && solution.report.support == 0
                && self.have_same_mean(gram)?
            {
                solution.margin = Margin::Impossible;
            }
            if params.svm_type == SvmType::NuSvr {
                Problem { params, ..self.clone() }.drop_idle_budget(solution, gram)?;
            }
        }
        Ok(solutions)
    }

    /// Whether the two classes have the same mean in the kernel's feature space.
    fn have_same_mean<T: Real>(&self, gram: &Gram<T>) -> Result<bool> {
        let (total, balance) = (self.total_weight(), dot(self.targets, &self.weights));
        let rows = self.targets.iter().zip(&self.weights);
        let shares: Vec<f64> = rows.map(|(y, weight)| y * weight / (total + y * balance)).collect();
        let shares = merge(self.places, &shares, |a, b| a + b);
        let distance = dot(&shares, &gram.exact_products(&numbers(gram.size()), &shares)?);
        Ok(distance.abs() <= f64::EPSILON * gram.context.source.bound())
    }

    /// What a nu-SVR does not spend of its budget sits in both variables of some rows, and can
    /// swamp their difference. Its tube then has no width, and epsilon-SVR gives the same
    /// function without that loss.
    fn drop_idle_budget<T: Real>(&self, solution: &mut Solution, gram: &mut Gram<T>) -> Result<()> {
        /// How far the roundings of a long fit add up.
        const DRIFT: f64 = 1e3;
        let budget = self.params.c * self.params.nu * self.total_weight();
        let error = DRIFT * f64::EPSILON * budget * gram.context.source.bound();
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
        // Far beyond what scaled data needs, yet a hopeless fit ends in seconds or minutes.
        let usual_limit = (1000 * solver.variables().len() as u64).max(10_000_000);
        let max_steps = self.params.max_iterations.unwrap_or(usual_limit);
        let stopping = Stopping { tolerance, max_steps, shrinking, alone: self.alone };
        let (mut gap, mut scale, mut is_resolved) = (solver.solve(stopping)?, 1.0, true);
        if svm_type == SvmType::NuSvc {
            (scale, is_resolved) =
                self.resolve_margin(solver, stopping, &mut gap, largest_value)?;
        }
        ensure!(
            solver.objective().is_finite(),
            "the solution overflows: {} is too large at {c:e}, or X needs scaling",
            self.params.naming.of(Parameter::C)
        );
        let converged = gap < tolerance;
        let mut solution = self.read_off(solver, gap, converged, scale);
        if converged && !is_resolved {
            solution.margin = Margin::Thin;
        }
        // A user who limits LIBSVM's own steps gets LIBSVM's own model.
        let is_libsvms = solver.steps() == max_steps && solver.took_only_libsvm_steps();
        solution.is_rough = !(is_resolved && (converged || is_libsvms));
        Ok(solution)
    }

    /// Shifts and scales a rough solution if it is worse than a constant.
    pub fn match_a_constant(&self, solution: &mut Solution) {
        let Solution { coefficients, rho, decisions, .. } = solution;
        let (factor, shift) = match self.params.svm_type {
            _ if !solution.is_rough => return,
            SvmType::OneClass => return,
            SvmType::CSvc | SvmType::NuSvc => {
                (1.0, best_shift(decisions, self.targets, &self.weights))
            }
            SvmType::EpsilonSvr | SvmType::NuSvr => {
                best_line(decisions, self.targets, &self.weights)
            }
        };
        coefficients.iter_mut().for_each(|b| *b *= factor);
        decisions.iter_mut().for_each(|value| *value = factor * *value + shift);
        *rho = factor * *rho - shift;
    }

    /// What to divide a nu-SVC's solution by, and whether that is its margin. A margin that is
    /// thinner than the tolerance needs a tighter tolerance.
    fn resolve_margin<T: Real>(
        &self,
        solver: &mut Solver<T>,
        mut stopping: Stopping,
        gap: &mut f64,
        largest_value: f64,
    ) -> Result<(f64, bool)> {
        /// Each try divides the tolerance by this, which is also how far below a thin margin it ends.
        const TIGHTENING: f64 = 100.0;
        /// On data of ordinary size, the last tolerance is this share of the first, or of the
        /// default if that is tighter. Thinner margins take long to rule out, and mean nothing.
        const FINEST: f64 = 2e-6;
        /// Tightening gets so many steps for each variable, or so many in all if that is more.
        /// On classes that overlap more than nu allows, it would otherwise take millions.
        const EXTRA_STEPS: (u64, u64) = (40, 10_000);
        /// A solution within so many rounding errors of zero is nothing but noise.
        const NOISE: f64 = 1e3;
        let asked = stopping;
        let extra = (EXTRA_STEPS.0 * solver.variables().len() as u64).max(EXTRA_STEPS.1);
        stopping.max_steps = asked.max_steps.min(solver.steps() + extra);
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
                if is_real && (is_sharp || solver.steps() < stopping.max_steps) {
                    return Ok((margin, true));
                } else if *gap >= first && stopping.tolerance < first {
                    // The gap does not fall at every step.
                    *gap = solver.solve(asked)?;
                }
                let scale = half_difference(&solver.variables().multipliers()).max(*gap);
                return Ok((if scale > NOISE * rounding { scale } else { f64::INFINITY }, false));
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

    /// `scale` divides the solution.
    fn read_off<T: Real>(
        &self,
        solver: &Solver<T>,
        gap: f64,
        converged: bool,
        scale: f64,
    ) -> Solution {
        let multipliers = solver.variables().multipliers();
        let rho = multipliers.iter().sum::<f64>() / multipliers.len() as f64 / scale;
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
            support: unscaled.iter().filter(|&&b| b / scale != 0.0).count(),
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
            margin: Margin::Ordinary,
            is_rough: false,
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
