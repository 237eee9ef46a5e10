//! Newton's method for one stage, on the terms of a working set.
//!
//! In a stage, the corner of each hinge is replaced by a quadratic piece of width δ, the *bend*. A
//! term's *position* is its distance past the start of its bend, in units of δ. Its dual variable
//! is its cost times that position, clipped to [0, 1]. The terms within their bends form the
//! *band*.
//!
//! The objective is piecewise quadratic, so a full step that leaves the band unchanged is exact.

#![allow(clippy::needless_bitwise_bool, reason = "tests without branches are vectorised")]

use fearless_simd::{f64x8, prelude::*};

use super::conjugate;
use super::dual::Dual;
use super::hessian::{Band, Hessian, Regulariser};
use super::problem::Bias;
use super::reader::padded;
use crate::Result;
use crate::routes::Route;
use crate::simd::vectors::{dot, for_each_bit};
use crate::simd::{LANES, vectorized};

pub struct Newton<'a> {
    pub dual: Dual<'a>,
    pub weights: Vec<f64>,
    pub band: Band,
    /// `None` if the data is too wide for it.
    hessian: Option<Hessian<'a>>,
    /// For every term, whether it is in the band.
    in_band: Vec<bool>,
    /// The position at which a bend ends: 1, or infinity for a squared loss.
    end: f64,
    delta: f64,
    set: WorkingSet,
    /// `Σ c position²` over the band. The Newton decrement is measured relative to it.
    energy: f64,
    /// The sum of the absolute moves so far, which bounds the rounding error of the variables' sum.
    travel: f64,
    /// The rows whose variable has just moved, and by how much.
    moves: Vec<(u32, f64)>,
}

#[derive(Default)]
struct WorkingSet {
    terms: Vec<u32>,
    rows: Vec<u32>,
    costs: Vec<f64>,
    positions: Vec<f64>,
    /// Each variable as a fraction of its cost.
    fractions: Vec<f64>,
    /// How fast each position falls along the Newton direction.
    rates: Vec<f64>,
}

pub struct Step {
    /// The mean square of the change that a full step makes to the positions in the band, relative
    /// to their own mean square.
    pub decrement: f64,
    /// Whether it was a full step and left the band as it was.
    pub is_final: bool,
    pub has_overflowed: bool,
}

impl<'a> Newton<'a> {
    pub fn new(dual: Dual<'a>, weights: Vec<f64>) -> Result<Self> {
        let is_narrow = Hessian::is_affordable(dual.rows, dual.terms.rows.len(), dual.job);
        dual.job.record(if is_narrow { Route::Newton } else { Route::ConjugateGradients });
        Ok(Self {
            weights,
            band: Band::default(),
            hessian: is_narrow.then(|| Hessian::new(dual.rows, dual.job)).transpose()?,
            in_band: vec![false; dual.terms.len()],
            end: if dual.terms.squared { f64::INFINITY } else { 1.0 },
            delta: 0.0,
            set: WorkingSet::default(),
            energy: 0.0,
            travel: 0.0,
            moves: Vec::new(),
            dual,
        })
    }

    /// The root mean square of the positions in the band.
    pub fn typical_position(&self) -> f64 {
        let costs: f64 = self.band.rows.iter().map(|term| term.1).sum();
        if self.energy > 0.0 { (self.energy / costs).sqrt() } else { 0.5 }
    }

    /// How far a typical decision value could move if the weights were rebuilt from the variables.
    pub fn mismatch(&self) -> f64 {
        let Dual { rows, sum, .. } = &self.dual;
        let length = (rows.squared_norm + rows.constant().powi(2)).sqrt();
        let mut errors = Regulariser::of(rows).times(&self.weights);
        errors.iter_mut().zip(sum).for_each(|(error, sum)| *error -= sum);
        if rows.bias == Bias::Free {
            // Making the variables add up to zero adds so much of a row to the weights.
            errors[rows.cols] *= length;
        }
        dot(&errors, &errors).sqrt() * length
    }

    /// Gives all variables the values that their gradients imply in a stage with this δ.
    pub fn place_variables(&mut self, centres: &[f64], delta: f64) -> Result<()> {
        let (Dual { terms, variables, .. }, end) = (&mut self.dual, self.end);
        let inputs = variables.gradient.iter().zip(centres).zip(&terms.costs);
        vectorized!(_ => for (value, ((&gradient, &centre), &cost)) in variables.value.iter_mut().zip(inputs) {
            // A cost of 0 gives NaN, which `max` drops.
            *value = cost * position(centre, gradient, cost, delta).max(0.0).min(end);
        });
        self.travel = self.dual.variables.value.iter().map(|value| value.abs()).sum();
        self.dual.rebuild()
    }

    /// Begins a stage on the given terms, which must include the band.
    ///
    /// A smaller δ would put most terms outside their bends, though many will return. So the first
    /// step keeps the previous band.
    pub fn begin(&mut self, terms: &[u32], centres: &[f64], delta: f64) -> Result<()> {
        let (set, variables, costs) = (&mut self.set, &self.dual.variables, &self.dual.terms.costs);
        let members = || terms.iter().map(|&v| v as usize);
        refill(&mut set.terms, terms.iter().copied());
        refill(&mut set.rows, members().map(|v| self.dual.terms.row(v)));
        refill(&mut set.costs, members().map(|v| costs[v]));
        refill(&mut set.fractions, members().map(|v| variables.value[v] / costs[v]));
        let position = |v: usize| position(centres[v], variables.gradient[v], costs[v], delta);
        refill(&mut set.positions, members().map(position));
        set.rates.resize(terms.len(), 0.0);
        let is_narrower = delta < std::mem::replace(&mut self.delta, delta);
        self.follow_positions(is_narrower)
    }

    pub fn step(&mut self) -> Result<Step> {
        let Dual { rows, job, ref sum, .. } = self.dual;
        let regulariser = Regulariser::of(rows);
        let mut descent = regulariser.times(&self.weights);
        descent.iter_mut().zip(sum).for_each(|(w, sum)| *w = sum - *w);
        if rows.bias == Bias::Free && self.is_balanced_without_band() {
            descent[rows.cols] = 0.0;
        }
        let mut direction = descent.clone();
        match &mut self.hessian {
            Some(hessian) => hessian.solve(&self.band, self.delta, &mut direction, job)?,
            None => conjugate::solve(rows, &self.band, self.delta, &mut direction, job)?,
        }
        self.band.changes.clear();
        // With an empty band, a free bias has no curvature. It then moves alone until a row enters
        // the band.
        let drifts =
            rows.bias == Bias::Free && self.band.rows.is_empty() && descent[rows.cols] != 0.0;
        if drifts {
            direction.fill(0.0);
            direction[rows.cols] = self.delta.copysign(descent[rows.cols]);
        }

        let (set, inverse) = (&mut self.set, self.delta.recip());
        rows.products(&set.rows, &direction, &mut set.rates, job)?;
        vectorized!(_ => for (rate, &cost) in set.rates.iter_mut().zip(&set.costs) {
            *rate *= inverse.copysign(cost);
        });
        let gain = dot(&descent, &direction);
        let length = self.line_search(-gain, dot(&regulariser.times(&direction), &direction));
        if length > 0.0 {
            self.weights.iter_mut().zip(&direction).for_each(|(w, p)| *w += length * p);
            let WorkingSet { positions, rates, .. } = &mut self.set;
            vectorized!(_ => positions.iter_mut().zip(&*rates).for_each(|(z, q)| *z -= length * q));
        }
        // The second term is a floor at the level of rounding, in case the band is empty.
        let decrement =
            gain / (self.delta * self.energy + 1e-24 * dot(&self.dual.sum, &self.dual.sum));
        self.follow_positions(false)?;
        let is_full = !drifts && (length == 1.0 || gain == 0.0);
        Ok(Step {
            decrement,
            is_final: is_full && self.band.changes.is_empty(),
            has_overflowed: !gain.is_finite(),
        })
    }

    /// Whether the bounded variables alone sum to zero, to within rounding. A whole interval of
    /// biases is then optimal, and rounding error must not drive the bias across it.
    fn is_balanced_without_band(&self) -> bool {
        let rounding = 16.0 * f64::EPSILON * self.travel;
        let costs: f64 = self.band.rows.iter().map(|term| term.1).sum();
        self.dual.sum[self.dual.rows.cols].abs() <= rounding
            && self.energy * costs <= rounding * rounding
    }

    /// Updates the variables, their sum and the band from the positions.
    fn follow_positions(&mut self, keeps_band: bool) -> Result<()> {
        let Self { dual, band, in_band, set, moves, end, energy, travel, .. } = self;
        let (end, values) = (*end, &mut dual.variables.value);
        band.rows.clear();
        moves.clear();
        *energy = 0.0;
        let blocks = set.positions.chunks(64).zip(set.fractions.chunks_mut(64));
        vectorized!(_ => for (block, (positions, fractions)) in blocks.enumerate() {
            let mut moved = 0;
            for (lane, (&z, &a)) in positions.iter().zip(&*fractions).enumerate() {
                moved |= u64::from(!(((z < 0.0) & (a == 0.0)) | ((z > end) & (a == end)))) << lane;
            }
            for_each_bit(moved, |lane| {
                let (k, z) = (64 * block + lane, positions[lane]);
                let (v, row, cost) = (set.terms[k] as usize, set.rows[k], set.costs[k]);
                let is_inside = (0.0 < z && z < end) || (keeps_band && in_band[v]);
                fractions[lane] = if is_inside { z } else { z.clamp(0.0, end) };
                let value = fractions[lane] * cost;
                let change = value - std::mem::replace(&mut values[v], value);
                moves.push((row, change));
                *travel += change.abs();
                if is_inside {
                    band.rows.push((row, cost.abs()));
                    *energy += value.abs() * z.abs();
                }
                if is_inside != std::mem::replace(&mut in_band[v], is_inside) {
                    band.changes.push((row, if is_inside { cost.abs() } else { -cost.abs() }));
                }
            });
        });
        dual.rows.add(moves, &mut dual.sum, dual.job)
    }

    /// The step length that minimises the objective. `slope` is its derivative at length 0, and
    /// `curvature` the regulariser's second derivative.
    fn line_search(&self, slope: f64, curvature: f64) -> f64 {
        /// The search ends once the derivative has fallen to this share of its first value.
        const FLAT: f64 = 0.02;
        const MOST_TRIES: usize = 60;
        /// On a working set, the objective may have no minimum.
        const LONGEST: f64 = 1e9;
        let derivatives = |length: f64| {
            let (first, second) = vectorized!(simd => self.set.derivatives(simd, length, self.end));
            (slope + length * curvature + self.delta * first, curvature + self.delta * second)
        };
        let first = derivatives(0.0).0;
        let (mut low, mut high, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..if first < 0.0 { MOST_TRIES } else { 0 } {
            let (slope, rise) = derivatives(length);
            if slope.abs() <= -FLAT * first || (slope < 0.0 && length > LONGEST) {
                return length;
            }
            *if slope < 0.0 { &mut low } else { &mut high } = length;
            // A one-dimensional Newton step, kept within the bracket.
            length -= slope / rise;
            if !(low < length && length < high) {
                length = if high.is_finite() { low.midpoint(high) } else { 4.0 * low };
            }
        }
        low
    }
}

impl WorkingSet {
    /// The change in the loss's derivative after a step of this `length`, and its second derivative
    /// there, both in units of δ. No term of either sum is negative, so nothing cancels.
    #[inline(always)]
    fn derivatives<S: Simd>(&self, simd: S, length: f64, end: f64) -> (f64, f64) {
        let zero = f64x8::splat(simd, 0.0);
        let (mut first, mut second) = (zero, zero);
        let arrays = [&self.positions, &self.rates, &self.fractions, &self.costs];
        let arrays = arrays.map(|array| array.as_chunks::<LANES>());
        let last = arrays.map(|(_, rest)| [padded(rest)]);
        for [z, q, a, c] in [arrays.map(|array| array.0), last.each_ref().map(|last| &last[..])] {
            for (((z, q), a), c) in z.iter().zip(q).zip(a).zip(c) {
                let rate = f64x8::load_array_ref(simd, q);
                let position = f64x8::load_array_ref(simd, z) - rate * length;
                let fraction = position.max(0.0).min(end);
                let weight = f64x8::load_array_ref(simd, c).abs() * rate;
                first = weight.mul_add(f64x8::load_array_ref(simd, a) - fraction, first);
                second += position.simd_eq(fraction).select(weight * rate, zero);
            }
        }
        (first.reduce_sum(), second.reduce_sum())
    }
}

/// A term's position in its bend. With a zero gradient, its variable stays at its `centre`.
#[inline(always)]
fn position(centre: f64, gradient: f64, cost: f64, delta: f64) -> f64 {
    centre / cost - gradient / delta.copysign(cost)
}

/// Reuses the vector's memory, since faulting in new pages takes longer than filling them.
fn refill<T>(vector: &mut Vec<T>, items: impl Iterator<Item = T>) {
    vector.clear();
    vector.extend(items);
}
