//! Dual coordinate descent, for wide data such as text.
//!
//! Each update minimises the dual over one variable, for the price of two passes over its row. See
//! Hsieh, Chang, Lin, Keerthi and Sundararajan, "A Dual Coordinate Descent Method for Large-scale
//! Linear SVM" (2008). A free bias is the multiplier of the constraint that the variables add up
//! to zero, so the method of multipliers finds it.

use super::dual::Dual;
use super::hessian::Hessian;
use super::problem::{Bias, LinearSolution, ModelForm, StepBudget};
use super::reader::RowArithmetic;
use super::rows::{LinearRows, with_reader};
use crate::Result;
use crate::control::Job;
use crate::routes::Route;
use crate::simd::vectors::dot;

/// Each update is this multiple of the step to its minimum, as in successive over-relaxation.
const OVERSHOOT: f64 = 1.3;
/// The penalty on the squared sum of the variables, as a share of a row's squared norm.
const PENALTY: f64 = 0.03;
/// Shrinking drops a variable whose gradient holds it at a bound by this many typical violations.
const HELD: f64 = 3.0;
/// All variables are visited again whenever the largest violation has fallen by this factor.
const REVISIT: f64 = 100.0;
/// After this many sweeps, every third is followed by an extrapolation.
const EASY_SWEEPS: usize = 20;
/// From this many passes on, the descent has stalled if doubling them does not halve the gap.
const PATIENCE: u64 = 32;

/// The number of passes to try before Newton's method, or `None` if Newton's is faster anyway.
pub fn affordable_passes(rows: &LinearRows, count: usize, job: &Job) -> Option<u64> {
    /// Well-conditioned problems need about this many passes.
    const USUAL: f64 = 20.0;
    if !Hessian::is_affordable(rows, count, job) {
        return Some(u64::MAX);
    }
    // Newton's method costs about 60 Cholesky factorisations, whose multiply-adds are 20 times
    // faster.
    let passes = 0.5 * (rows.cols as f64).powi(3) / (2 * count * rows.cost) as f64;
    (passes >= USUAL).then_some(passes as u64)
}

/// Runs until the KKT gap is within the tolerance, progress stalls, or the `passes` are used up.
pub fn descend(
    dual: &mut Dual,
    similar: Option<&LinearSolution>,
    passes: u64,
    budget: &mut StepBudget,
) -> Result<LinearSolution> {
    dual.job.record(Route::CoordinateDescent);
    let (mut descent, mut all) = Descent::new(dual, similar)?;
    // The KKT gap is up to twice the largest violation. Accurate primal weights need a smaller gap,
    // above all with an unsquared loss, whose error is proportional to the violations.
    let share = match dual.terms.form {
        ModelForm::Coefficients => 0.45,
        ModelForm::Weights if dual.terms.squared => 0.1,
        ModelForm::Weights => 0.005,
    };
    let first_aim = share * budget.stopping.tolerance;
    let mut aim = first_aim;
    let (mut active, mut revisited, mut sweeps) = (all.len(), f64::INFINITY, 0);
    let (mut least, mut milestone) = (f64::INFINITY, (PATIENCE, f64::INFINITY));
    loop {
        dual.job.check()?;
        let (worst, typical) = descent.sweep(&mut all[..active], 0.3 * aim);
        descent.update_bias();
        revisited = if active == all.len() { worst } else { revisited };
        active = partition(&mut all[..active], |x| x.violation > -HELD * typical);
        sweeps += 1;
        if sweeps >= EASY_SWEEPS && sweeps % 3 == 0 {
            dual.job.record(Route::Extrapolation);
            descent.extrapolate(&mut all[..active]);
        }
        descent.focus(&mut all[..active], worst, aim);

        while descent.visits >= all.len() && budget.has_steps() {
            descent.visits -= all.len();
            budget.count_step(2.0 * worst);
        }
        least = least.min(typical);
        let mut is_over = budget.is_spent() || budget.steps >= passes || !worst.is_finite();
        if budget.steps >= milestone.0 {
            is_over |= least > milestone.1 / 2.0;
            milestone = (2 * milestone.0, least);
        }
        if worst < aim || is_over {
            all.iter().for_each(|x| dual.variables.value[x.term as usize] = x.value);
            let solution = dual.certify(&descent.weights, budget)?;
            if solution.converged || is_over || aim < first_aim / 100.0 {
                return Ok(solution);
            }
            (aim, active) = (aim / 2.0, all.len());
        } else if worst < revisited / REVISIT {
            active = all.len();
        }
    }
}

#[derive(Clone, Copy)]
struct Coordinate {
    term: u32,
    row: u32,
    value: f64,
    lower: f64,
    upper: f64,
    target: f64,
    /// What a squared loss adds to the diagonal of the kernel matrix.
    ridge: f64,
    /// The move for each unit of gradient.
    step: f64,
    /// The KKT violation at the last visits. It is negative while a bound holds the variable.
    violation: f64,
    /// The values after the last two extrapolations.
    history: [f64; 2],
}

struct Descent<'a> {
    rows: &'a LinearRows<'a>,
    weights: Vec<f64>,
    /// The sum of the variables, and the penalty on its square if the bias is free.
    total: f64,
    penalty: Option<f64>,
    random: u64,
    /// The visits to a row that have not yet been counted as a step.
    visits: usize,
}

impl<'a> Descent<'a> {
    fn new(
        dual: &mut Dual<'a>,
        similar: Option<&LinearSolution>,
    ) -> Result<(Self, Vec<Coordinate>)> {
        let (rows, terms) = (dual.rows, dual.terms);
        let mut norms = vec![0.0; terms.rows.len()];
        with_reader!(rows, reader => for (norm, &row) in norms.iter_mut().zip(&*terms.rows) {
            *norm = reader.squared_norm(row);
        });
        let mean = norms.iter().sum::<f64>() / norms.len() as f64;
        let penalty =
            (rows.bias == Bias::Free).then_some(if mean > 0.0 { PENALTY * mean } else { 1.0 });
        let constant = penalty.unwrap_or(rows.constant().powi(2));

        let (variables, mut all) = (&mut dual.variables, Vec::with_capacity(terms.len()));
        for (v, cost) in terms.costs.iter().enumerate().filter(|(_, cost)| **cost != 0.0) {
            let (place, lower, upper) = (v % norms.len(), variables.lower[v], variables.upper[v]);
            let value =
                similar.map_or(0.0, |known| known.dual.coefficients[place].clamp(lower, upper));
            let ridge = if terms.squared { 0.5 / cost.abs() } else { 0.0 };
            variables.value[v] = value;
            all.push(Coordinate {
                term: v as u32,
                row: terms.rows[place],
                value,
                lower,
                upper,
                target: terms.targets[v],
                ridge,
                step: (OVERSHOOT / (norms[place] + constant + ridge)).min(f64::MAX),
                violation: 0.0,
                history: [value; 2],
            });
        }
        if similar.is_some() {
            dual.rebuild()?;
        }
        let (mut weights, total) = (dual.sum.clone(), dual.sum[rows.cols]);
        if let (Some(penalty), Some(similar)) = (penalty, similar) {
            weights[rows.cols] = similar.weights[rows.cols] + penalty * total;
        }
        Ok((Self { rows, weights, total, penalty, random: 0, visits: 0 }, all))
    }

    /// Updates each variable once, in random order, unless its violation is `negligible`. Returns
    /// the largest violation and their root mean square.
    fn sweep(&mut self, coordinates: &mut [Coordinate], negligible: f64) -> (f64, f64) {
        for i in 1..coordinates.len() {
            // Knuth's linear congruential generator, whose upper half is random enough.
            self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            coordinates.swap(i, (((self.random >> 32) * (i as u64 + 1)) >> 32) as usize);
        }
        self.visits += coordinates.len();
        let (mut worst, mut squares, mut count) = (0.0_f64, 0.0, 1);
        let (extra, bias, weights) = (self.extra(), self.rows.cols, &mut self.weights[..]);
        with_reader!(self.rows, reader => for x in coordinates {
            let gradient = reader.dot(x.row, weights) - x.target + x.ridge * x.value;
            let falling = if x.value > x.lower { gradient } else { f64::NEG_INFINITY };
            let violation = if x.value < x.upper { falling.max(-gradient) } else { falling };
            x.violation = if violation > 0.0 { violation.max(x.violation / 2.0) } else { violation };
            if violation > negligible {
                worst = worst.max(violation);
                (squares, count) = (squares + violation * violation, count + 1);
                let value = (x.value - x.step * gradient).clamp(x.lower, x.upper);
                let change = value - std::mem::replace(&mut x.value, value);
                reader.add(x.row, change, weights);
                weights[bias] += extra * change;
                self.total += change;
            }
        });
        (worst, (squares / f64::from(count)).sqrt().max(negligible))
    }

    /// Near-duplicate rows converge long after the rest. So if the worst violators are few, they
    /// get extra sweeps, up to the work of one full sweep.
    fn focus(&mut self, active: &mut [Coordinate], worst: f64, aim: f64) {
        let bar = (worst / 5.0).max(aim / 2.0);
        let count = partition(active, |x| x.violation > bar);
        let sweeps = active.len() / count.max(1);
        for _ in 0..if sweeps >= 4 { sweeps } else { 0 } {
            if self.sweep(&mut active[..count], 0.0).0 < bar / 2.0 {
                break;
            }
        }
    }

    /// On ill-conditioned data the free variables creep along a valley. The method of parallel
    /// tangents follows it with an exact line search, along their change since the last
    /// extrapolation but one.
    fn extrapolate(&mut self, active: &mut [Coordinate]) {
        /// A longer step would clip too many variables for the line search to hold.
        const LONGEST: f64 = 10.0;
        let is_free = |x: &Coordinate| x.lower < x.value && x.value < x.upper;
        let change = |x: &Coordinate| if is_free(x) { x.value - x.history[0] } else { 0.0 };
        let (bias, mut direction) = (self.rows.cols, vec![0.0; self.weights.len()]);
        let (mut slope, mut curvature) = (0.0, 0.0);
        with_reader!(self.rows, reader => for x in active.iter().filter(|x| is_free(x)) {
            reader.add(x.row, change(x), &mut direction);
            slope += change(x) * (x.ridge * x.value - x.target);
            curvature += change(x) * change(x) * x.ridge;
        });
        self.visits += active.len() / 2;
        slope += dot(&direction, &self.weights);
        curvature += dot(&direction, &direction) + self.extra() * direction[bias].powi(2);
        let length = if slope < 0.0 { (-slope / curvature.abs()).min(LONGEST) } else { 0.0 };

        direction.iter_mut().for_each(|entry| *entry *= length);
        with_reader!(self.rows, reader => for x in active {
            let wanted = x.value + length * change(x);
            x.value = wanted.clamp(x.lower, x.upper);
            x.history = [x.history[1], x.value];
            if x.value != wanted {
                reader.add(x.row, x.value - wanted, &mut direction);
            }
        });
        self.total += direction[bias];
        direction[bias] *= 1.0 + self.extra();
        self.weights.iter_mut().zip(direction).for_each(|(weight, entry)| *weight += entry);
    }

    /// A free bias must move by the penalty times each change. Adding a row already moves it by the
    /// change itself, so this is the factor that remains.
    fn extra(&self) -> f64 {
        self.penalty.map_or(0.0, |penalty| penalty - 1.0)
    }

    /// The step of the method of multipliers.
    fn update_bias(&mut self) {
        if let Some(penalty) = self.penalty {
            self.weights[self.rows.cols] += penalty * self.total;
        }
    }
}

/// Moves the coordinates that are `wanted` to the front, and returns their number.
fn partition(coordinates: &mut [Coordinate], wanted: impl Fn(&Coordinate) -> bool) -> usize {
    let mut count = 0;
    for i in 0..coordinates.len() {
        if wanted(&coordinates[i]) {
            coordinates.swap(count, i);
            count += 1;
        }
    }
    count
}
