//! Running the solver on a [`Problem`], with the extra care that the nu formulations need.

use super::duplicates::merge;
use super::formulation::{Margin, Problem, Solution};
use super::params::{Params, SvmType};
use super::plan;
use super::samples::largest;
use crate::data::numbers;
use crate::kernel::{Context, Gram};
use crate::routes::Route;
use crate::simd::Real;
use crate::simd::vectors::dot;
use crate::smo::{DualSolution, Solver, Stopping};
use crate::{Error, Result};

/// No tolerance is tightened below this, where the solver's squares of gradients underflow.
const LEAST_TOLERANCE: f64 = 1e-150;

impl Problem<'_> {
    pub fn solve<T: Real>(&self, gram: &mut Gram<T>) -> Result<Solution> {
        Ok(self.solve_each(&[self.params], gram)?.remove(0))
    }

    /// Solves the problem with each of `settings` in place of its own parameters. A setting that
    /// differs from the previous one only by a larger C is warm-started from its solution.
    pub fn solve_each<T: Real>(
        &self,
        settings: &[&Params],
        gram: &mut Gram<T>,
    ) -> Result<Vec<Solution>> {
        /// If C grows by more than this factor, a warm start only magnifies rounding errors.
        const LARGEST_RATIO: f64 = 1024.0;
        let continues = |a: &&Params, b: &&Params| {
            let is_near = a.c < b.c && b.c <= LARGEST_RATIO * a.c;
            a.svm_type.has_c() && is_near && (a.nu, a.epsilon) == (b.nu, b.epsilon)
        };
        let (mut solutions, context) = (Vec::new(), gram.context);
        for path in settings.chunk_by(continues) {
            let first = self.with(path[0]);
            let start = first.start();
            let count = start.len();
            let method = plan::method(path[0], count, self.is_only, context.job);
            let mut solver = Solver::new(gram, start, method)?;
            solutions.push(first.run(&mut solver, count, context)?);
            for step in path.windows(2) {
                let next = self.with(step[1]);
                solver.warm_start(next.start(), step[1].c / step[0].c);
                solutions.push(next.run(&mut solver, count, context)?);
            }
        }
        for (solution, params) in solutions.iter_mut().zip(settings) {
            let is_empty = solution.margin == Margin::Thin && solution.report.support == 0;
            if is_empty && self.classes_have_same_mean(gram)? {
                solution.margin = Margin::Impossible;
            } else if params.svm_type == SvmType::NuSvr {
                self.with(params).try_zero_width_tube(solution, gram)?;
            }
        }
        Ok(solutions)
    }

    /// Runs `solver`, which is set up for this problem. `variables` is their number.
    fn run<T: Real>(
        &self,
        solver: &mut Solver<T>,
        variables: usize,
        context: Context,
    ) -> Result<Solution> {
        let Params { svm_type, mut tolerance, nu, max_iterations, .. } = *self.params;
        if svm_type == SvmType::OneClass {
            // The gradient is proportional to the sum of the variables. With a tiny nu, any
            // starting point would meet a fixed tolerance.
            tolerance = (tolerance * (nu * self.total_weight()).min(1.0)).max(LEAST_TOLERANCE);
        }
        // The default limit is far above what scaled data needs, but ends a hopeless fit in
        // minutes.
        let max_steps = max_iterations.unwrap_or((1000 * variables as u64).max(10_000_000));
        let stopping = Stopping { tolerance, max_steps };
        let (mut dual, mut scale, mut has_margin) = (solver.solve(stopping)?, 1.0, true);
        if svm_type == SvmType::NuSvc {
            (scale, has_margin) = self.find_margin(solver, stopping, &mut dual, context)?;
        }
        self.params.require_finite(dual.objective)?;

        let mut solution = self.solution_from(&dual, tolerance, scale);
        if solution.report.converged && !has_margin {
            solution.margin = Margin::Thin;
        }
        // If `max_iter` ends LIBSVM's own steps, the model stays the same as LIBSVM's.
        let is_libsvms = dual.steps == max_steps && solver.took_only_libsvm_steps();
        solution.is_unfinished = !has_margin || (solution.is_unfinished && !is_libsvms);
        Ok(solution)
    }

    /// A nu-SVC's solution is divided by its margin, so a thin margin needs a tighter tolerance.
    /// Returns the divisor, and whether a margin was found.
    fn find_margin<T: Real>(
        &self,
        solver: &mut Solver<T>,
        asked: Stopping,
        dual: &mut DualSolution,
        context: Context,
    ) -> Result<(f64, bool)> {
        /// Each try divides the tolerance by this, until the margin is this many tolerances wide.
        const TIGHTENING: f64 = 100.0;
        /// The tightest tolerance tried on scaled data, as a fraction of the user's tolerance or
        /// the default, whichever is smaller.
        const FINEST: f64 = 2e-6;
        /// A divisor below this many rounding errors would only magnify noise.
        const NOISE: f64 = 1e3;

        let largest_value = context.source.bound();
        let largest_gradient = largest_value * self.params.nu * self.total_weight();
        let rounding = f64::EPSILON * largest_gradient;
        let scale = (largest_value * largest(&self.weights)).min(largest_gradient).min(1.0);
        let finest = FINEST * scale * asked.tolerance.min(Params::default().tolerance);
        let finest = finest.max(rounding).max(LEAST_TOLERANCE);
        let extra_steps = search_steps(dual.coefficients.len(), self.params.nu);
        let (mut tolerance, max_steps) =
            (asked.tolerance, asked.max_steps.min(dual.steps + extra_steps));
        loop {
            let margin = dual.margin();
            let is_positive = margin > tolerance.max(dual.gap).max(rounding);
            let is_accurate = margin > asked.tolerance.min(TIGHTENING * tolerance);
            let is_last = dual.gap >= tolerance || tolerance <= finest;
            if is_positive && (is_accurate || is_last) {
                return Ok((margin, true));
            } else if is_last {
                break;
            }
            tolerance /= TIGHTENING;
            if tolerance < T::ROUNDING * largest_gradient {
                return Err(Error::TooCoarse);
            }
            context.job.record(Route::TighterTolerance);
            let next = solver.solve(Stopping { tolerance, max_steps })?;
            *dual = if next.gap < tolerance {
                next
            } else if is_positive || next.margin() > next.gap.max(rounding) {
                // A margin has appeared, so it is worth any number of steps.
                solver.solve(Stopping { tolerance, ..asked })?
            } else {
                // A try that was cut short is often worse than the one before it.
                break;
            };
        }
        let divisor = dual.margin().max(dual.gap);
        Ok((if divisor > NOISE * rounding { divisor } else { f64::INFINITY }, false))
    }

    /// Whether the two classes have the same mean in the kernel's feature space.
    fn classes_have_same_mean<T: Real>(&self, gram: &Gram<T>) -> Result<bool> {
        let (total, balance) = (self.total_weight(), dot(self.targets, &self.weights));
        let rows = self.targets.iter().zip(&self.weights);
        let shares: Vec<f64> = rows.map(|(y, weight)| y * weight / (total + y * balance)).collect();
        let shares = merge(self.places, &shares, |a, b| a + b);
        let distance = dot(&shares, &gram.exact_products(&numbers(gram.size()), &shares)?);
        Ok(distance.abs() <= f64::EPSILON * gram.context.source.bound())
    }

    /// A nu-SVR's variables have a fixed sum, proportional to C. With a huge C, both variables of
    /// some rows are large, and their difference loses its digits. The tube then has zero width, so
    /// epsilon-SVR with epsilon = 0 gives the same function without that loss.
    fn try_zero_width_tube<T: Real>(
        &self,
        solution: &mut Solution,
        gram: &mut Gram<T>,
    ) -> Result<()> {
        /// The number of rounding errors that accumulate in a long fit.
        const ROUNDINGS: f64 = 1e3;
        let budget = self.params.c * self.params.nu * self.total_weight();
        let error = ROUNDINGS * f64::EPSILON * budget * gram.context.source.bound();
        let spent = |fit: &Solution| fit.coefficients.iter().map(|b| b.abs()).sum::<f64>();
        if error > self.params.tolerance && spent(solution) < budget / 2.0 {
            gram.context.job.record(Route::ZeroWidthTube);
            let params =
                &Params { svm_type: SvmType::EpsilonSvr, epsilon: 0.0, ..self.params.clone() };
            let mut plain = self.with(params).solve(gram)?;
            if plain.report.converged && spent(&plain) <= budget {
                plain.report.equivalent = Some(0.0);
                *solution = plain;
            }
        }
        Ok(())
    }
}

/// The limit on the extra steps spent looking for a nu-SVC's margin. If the classes overlap more
/// than nu allows, the search would take millions. A problem with few support vectors gets more
/// steps, because they are cheap.
fn search_steps(variables: usize, nu: f64) -> u64 {
    let support = nu * variables as f64;
    ((5e10 / support.powi(2)).min(1e6) as u64).max(40 * variables as u64)
}
