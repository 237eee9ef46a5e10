//! The augmented Lagrangian method, or the proximal point method on the dual problem.
//!
//! Each outer iteration, or *stage*, optimises the dual variables with a penalty `δ/2c` on the
//! square of each move. In the primal, that smooths each hinge over a width δ, so Newton's method
//! applies. A stage leaves a KKT gap of at most 2δ, and far less once the support vectors are
//! known. See Yan and Li, "An efficient augmented Lagrangian method for support vector machine"
//! (2020).
//!
//! A stage takes one pass over all rows. Its Newton steps see only a working set near the margin.

#![allow(clippy::needless_bitwise_bool, reason = "tests without branches are vectorised")]

use super::dual::Dual;
use super::newton::{Newton, Step};
use super::problem::{LinearSolution, ModelForm, StepBudget, low_discrepancy};
use super::start::Start;
use crate::Result;
use crate::simd::vectorized;
use crate::simd::vectors::for_each_bit;
use crate::smo::Variables;

/// Each stage divides δ by at least this.
const NARROWING: f64 = 4.5;
/// With this δ and a bend that never ends, the smoothed hinge is the squared hinge.
const SQUARED: f64 = 0.5;
/// The range of the shifts that break ties between targets, as a fraction of the tolerance.
const JITTER: f64 = 0.2;
/// The decrement at which a stage ends.
const ROUGH: f64 = 0.04;
/// After this many Newton steps, and one for each column, a stage is tried again with a wider δ.
const STEPS_PER_TRY: usize = 50;
/// The steps that a stage may take to finish after time is up.
const LATE_STEPS: usize = 12;
/// The radius of a working set, as a multiple of how far the decision values are likely to move.
const REACH: f64 = 4.0;
/// If the final check of the gap fails this often without progress, rounding exceeds the tolerance.
const MOST_FAILURES: usize = 6;
const MOST_TRIES: usize = 200;

pub struct Stages<'a> {
    newton: Newton<'a>,
    /// The variables at the end of the last finished stage, from which moves are penalised.
    centres: Vec<f64>,
    delta: f64,
    narrowest: f64,
    /// Terms at a bound stay out of the working set if their gradient exceeds this.
    radius: f64,
    /// A stage whose gap is below this is the last.
    aim: f64,
    /// If many rows lie on the margin, the solution is not unique, and rounding off the hinge would
    /// make them all support vectors. Shifting each target by a little picks a vertex instead.
    jitter: f64,
    /// The working set. It only grows until the stage is finished.
    terms: Vec<u32>,
    /// How far the decision values moved in the last try at a stage.
    distance: f64,
    /// Whether this is the first stage, whose δ is only a guess.
    is_first: bool,
}

impl<'a> Stages<'a> {
    pub fn new(dual: Dual<'a>, start: Start, tolerance: f64) -> Result<Self> {
        let terms = dual.terms;
        let (aim, jitter) = match terms.form {
            ModelForm::Coefficients => (0.6 * tolerance, JITTER * tolerance),
            // The last stages are cheap, and bring the primal objective close to its optimum.
            ModelForm::Weights => (2e-5 * tolerance, 0.0),
        };
        let largest = terms.targets.iter().fold(0.0, |most: f64, y| most.max(y.abs()));
        let finest = (1e-5 * tolerance).max(1e3 * f64::EPSILON * largest);
        let (narrowest, share) = if terms.squared { (SQUARED, 0.0) } else { (finest, start.share) };
        let mut stages = Self {
            newton: Newton::new(dual, start.weights)?,
            centres: terms.costs.iter().map(|cost| share * cost).collect(),
            delta: start.delta.max(narrowest),
            narrowest,
            radius: start.error.map_or(f64::INFINITY, |error| REACH * error.max(finest)),
            aim,
            jitter,
            terms: Vec::new(),
            distance: 0.0,
            is_first: true,
        };
        stages.compute_gradients()?;
        stages.newton.place_variables(&stages.centres, stages.delta)?;
        Ok(stages)
    }

    /// Solves the problem to its tolerance.
    pub fn solve(mut self, budget: &mut StepBudget) -> Result<LinearSolution> {
        let (mut best, mut failures) = (None::<LinearSolution>, 0);
        for tries in 1.. {
            let gap = self.try_stage(budget)?;
            let is_last = gap.is_some_and(|gap| gap < self.aim) && self.is_near_vertex();
            let must_end = budget.is_spent() || tries == MOST_TRIES;
            if is_last || must_end {
                self.polish(budget)?;
                let solution = self.newton.dual.certify(&self.newton.weights, budget)?;
                if solution.converged {
                    return Ok(solution);
                }
                if best.as_ref().is_some_and(|best| solution.dual.gap < best.dual.gap / 4.0) {
                    failures = 0;
                }
                best = best.filter(|best| best.dual.gap < solution.dual.gap).or(Some(solution));
            }
            if gap.is_some() && !must_end {
                failures += usize::from(self.finish_stage(gap.filter(|_| !is_last))? && is_last);
            }
            if must_end || failures == MOST_FAILURES {
                break;
            }
        }
        let mut best = best.expect("the loop ends after a certificate");
        best.dual.steps = budget.steps;
        Ok(best)
    }

    /// Solves the problem for a sample of the rows, as closely as its sampling error warrants.
    pub fn solve_sample(&mut self, budget: &mut StepBudget) -> Result<Start> {
        /// This sample's error, as a fraction of how far its solution lies from the starting
        /// weights.
        const GAIN: f64 = 0.4;
        let (Dual { rows, terms, .. }, first) = (&self.newton.dual, self.newton.weights.clone());
        // With more rows than this in the band, a smaller δ would still improve the weights.
        let crowded = 4.0 * ((rows.cols + 1) as f64 * terms.rows.len() as f64).sqrt();
        let (squared, mut widest, mut error) = (terms.squared, f64::INFINITY, 0.0);
        for _ in 0..MOST_TRIES {
            let gap = self.try_stage(budget)?;
            let (width, band) = (self.delta * self.used_share(), self.newton.band.rows.len());
            widest = if widest.is_finite() { widest } else { self.delta / 2.0 };
            error = GAIN * self.distance_from(&first)?;
            let mut is_close = self.delta <= self.narrowest;
            if !squared {
                error = error.min(widest / 2.0).clamp(width / 8.0, 2.0 * width);
                is_close |= width <= 2.0 * error && band as f64 <= crowded;
                is_close |= width <= 0.01 * self.aim;
            }
            if (gap.is_some() && is_close) || budget.is_spent() {
                break;
            } else if gap.is_some() {
                self.finish_stage(gap)?;
            }
        }
        let delta = if squared { SQUARED } else { error / self.used_share() };
        let (weights, share) = (self.newton.weights.clone(), self.used_share() / 2.0);
        Ok(Start { weights, error: Some(error), delta, share })
    }

    /// The weights and the variables, after a few more steps to make them agree.
    pub fn cut_short(mut self, budget: &mut StepBudget) -> Result<(Vec<f64>, Vec<f64>)> {
        self.polish(budget)?;
        Ok((self.newton.weights, self.newton.dual.variables.value))
    }

    /// Takes Newton steps on the working set. If they converge, returns a bound on the KKT gap
    /// there, without the jitter. Otherwise it enlarges the working set or δ for the next try.
    fn try_stage(&mut self, budget: &mut StepBudget) -> Result<Option<f64>> {
        self.extend_working_set();
        self.newton.begin(&self.terms, &self.centres, self.delta)?;
        let (Dual { rows, terms, .. }, first) = (&self.newton.dual, self.newton.weights.clone());
        let (squared, is_partial) = (terms.squared, self.terms.len() < terms.len());
        for count in 0..STEPS_PER_TRY + rows.cols.min(terms.len()) {
            if budget.is_spent() {
                return Ok(None);
            }
            let step = self.step(budget)?;
            self.distance = self.distance_from(&first)?;
            if self.distance > self.radius && is_partial && !budget.is_spent() {
                // The weights moved far enough to affect terms outside the working set.
                (self.newton.weights, self.radius) = (first, 4.0 * self.radius);
                self.delta *= if self.is_first && !squared { 4.0 } else { 1.0 };
                return Ok(None);
            } else if count > 0 && (step.is_final || step.decrement <= ROUGH) {
                let gap = if squared {
                    self.delta - SQUARED
                } else {
                    2.0 * self.delta * self.largest_move()
                };
                return Ok(Some(gap));
            }
        }
        if !squared {
            self.delta *= NARROWING;
            self.radius = self.radius.max(2.0 * self.delta * self.used_share());
        }
        self.compute_gradients().map(|()| None)
    }

    fn step(&mut self, budget: &mut StepBudget) -> Result<Step> {
        let step = self.newton.step()?;
        budget.count_step(self.delta);
        if step.has_overflowed {
            budget.give_up();
        }
        Ok(step)
    }

    /// The fraction of a bend that the band's positions span. It is small if no variable is near C.
    fn used_share(&self) -> f64 {
        (2.0 * self.newton.typical_position()).min(1.0)
    }

    /// Recomputes all gradients. Unless the working set missed too many violators, starts the next
    /// stage with a δ that suits this one's `gap`. Returns whether it did.
    fn finish_stage(&mut self, gap: Option<f64>) -> Result<bool> {
        self.compute_gradients()?;
        let (missed, worst) = self.missed();
        if missed > self.newton.band.rows.len() / 4 || worst > self.radius {
            return Ok(false);
        }
        if !self.newton.dual.terms.squared {
            self.centres.copy_from_slice(&self.newton.dual.variables.value);
        }
        let old = self.delta;
        self.delta =
            gap.map_or(old, |gap| gap.max(old / 100.0).min(old / NARROWING)).max(self.narrowest);
        let likely_move = self.distance * (self.delta / old).sqrt();
        self.radius = (2.0 * self.delta * self.used_share()).max(REACH * likely_move);
        self.terms.clear();
        self.is_first = false;
        Ok(true)
    }

    /// Solves the stage until the variables give the method's own weights, or rounding prevents it.
    fn polish(&mut self, budget: &mut StepBudget) -> Result<()> {
        let (mut last, mut late) = ([f64::INFINITY; 2], 0);
        for _ in 0..STEPS_PER_TRY {
            late += usize::from(budget.is_spent());
            if !budget.has_steps() || late > LATE_STEPS {
                break;
            }
            let errors = [self.step(budget)?.decrement, self.newton.mismatch()];
            let has_gained = errors.iter().zip(last).any(|(error, last)| *error < last / 2.0);
            let is_steady = self.newton.band.changes.is_empty();
            if errors[1] <= self.aim / 20.0 || (is_steady && !has_gained) {
                break;
            }
            last = if is_steady { errors } else { [f64::INFINITY; 2] };
        }
        Ok(())
    }

    /// Computes all gradients, with the jitter.
    fn compute_gradients(&mut self) -> Result<()> {
        self.newton.dual.compute_gradients(&self.newton.weights)?;
        let gradients = self.newton.dual.variables.gradient.iter_mut().enumerate();
        vectorized!(_ => gradients.for_each(|(v, gradient)| *gradient += self.jitter * low_discrepancy(v)));
        Ok(())
    }

    /// The number of variables that should leave their bound, and their largest KKT violation.
    fn missed(&self) -> (usize, f64) {
        let (mut count, mut worst) = (0, 0.0_f64);
        let gradients = &self.newton.dual.variables.gradient;
        self.for_each_term(
            |[value, lower, upper, gradient]| {
                (lower < upper)
                    & (((value == lower) & (gradient < 0.0))
                        | ((value == upper) & (gradient > 0.0)))
            },
            |v| (count, worst) = (count + 1, worst.max(gradients[v].abs())),
        );
        (count, worst)
    }

    /// Adds the free terms, the violators, and the bounded terms whose gradient is within the
    /// radius. The radius grows until these are several times as many as can be free at the
    /// optimum.
    fn extend_working_set(&mut self) {
        let Dual { rows, terms, .. } = self.newton.dual;
        let least = (4 * rows.cols.min(terms.len() / 16) + 200).min(terms.len() / 2);
        let mut chosen = Vec::new();
        loop {
            let radius = self.radius;
            self.for_each_term(
                |[value, lower, upper, gradient]| {
                    ((value < upper) & (gradient < radius))
                        | ((value > lower) & (gradient > -radius))
                },
                |v| chosen.push(v as u32),
            );
            if chosen.len() >= least || !radius.is_finite() {
                break;
            }
            self.radius = self.radius.max(f64::MIN_POSITIVE)
                * (least as f64 / chosen.len() as f64).clamp(1.5, 16.0);
            chosen.clear();
        }
        self.terms.append(&mut chosen);
        #[allow(clippy::stable_sort_primitive, reason = "this sort merges two ascending runs")]
        self.terms.sort();
        self.terms.dedup();
    }

    /// Visits the terms whose value, bounds and gradient pass `test`, which must not branch.
    fn for_each_term(&self, test: impl Fn([f64; 4]) -> bool, mut visit: impl FnMut(usize)) {
        let Variables { value, lower, upper, gradient, .. } = &self.newton.dual.variables;
        vectorized!(_ => for first in (0..value.len()).step_by(64) {
            let block = first..value.len().min(first + 64);
            let (value, lower) = (&value[block.clone()], &lower[block.clone()]);
            let (upper, gradient) = (&upper[block.clone()], &gradient[block]);
            let mut passed = 0;
            for k in 0..value.len() {
                passed |= u64::from(test([value[k], lower[k], upper[k], gradient[k]])) << k;
            }
            for_each_bit(passed, |k| visit(first + k));
        });
    }

    /// The largest move of a variable in this stage, as a fraction of its cost.
    fn largest_move(&self) -> f64 {
        let Dual { terms, variables, .. } = &self.newton.dual;
        let moved = |v: usize| ((variables.value[v] - self.centres[v]) / terms.costs[v]).abs();
        self.terms.iter().map(|&v| moved(v as usize)).fold(0.0, f64::max)
    }

    /// The 80th percentile of how far the working set's decision values have moved since `earlier`.
    /// The maximum would be dominated by rows with a rare feature.
    fn distance_from(&self, earlier: &[f64]) -> Result<f64> {
        const SAMPLE: usize = 32;
        let Dual { rows, terms, job, .. } = self.newton.dual;
        let change: Vec<f64> =
            self.newton.weights.iter().zip(earlier).map(|(a, b)| a - b).collect();
        let sample = self.terms.iter().step_by((self.terms.len() / SAMPLE) | 1);
        let sample: Vec<u32> = sample.map(|&v| terms.row(v as usize)).collect();
        let mut moves = vec![0.0; sample.len().max(1)];
        rows.products(&sample, &change, &mut moves, job)?;
        let by_size = |a: &f64, b: &f64| a.abs().total_cmp(&b.abs());
        Ok(moves.select_nth_unstable_by(sample.len() * 4 / 5, by_size).1.abs())
    }

    /// Whether the number of free variables is close to that of a vertex, or δ is already too small
    /// to break more ties.
    fn is_near_vertex(&self) -> bool {
        let Dual { rows, variables, .. } = &self.newton.dual;
        let support = || variables.value.iter().filter(|&&value| value != 0.0).count();
        self.jitter == 0.0
            || self.delta <= self.narrowest.max(1e-3 * self.jitter)
            || self.newton.band.rows.len() <= rows.cols + 1 + support() / 100
    }
}
