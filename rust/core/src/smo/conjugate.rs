//! An active-set method, for the problems on which pairs make no headway.
//!
//! Unscaled features or a large C turn the objective into a long, narrow valley, which steps of
//! two variables cross millions of times. Here the worst violator moves together with a *basis*
//! of free variables, in the one direction that leaves them optimal among themselves. It then
//! joins the basis, unless a variable meets its bound first and leaves. The number of steps does
//! not depend on the kernel's condition, but each costs as much as the basis is large.

use super::time_limit::TimeLimit;
use super::variables::Variables;
use crate::Result;
use crate::kernel::Gram;
use crate::simd::vectors::{add_rows, dot};
use crate::simd::{Real, vectorized};

/// The kernel rows that one call may add up. They take a few times as long as the longest round
/// of pairs, which bounds the loss on a problem with too many free variables.
const MOST_ROWS_ADDED: usize = 1_000_000;
/// The scans around a product take as long as adding so many rows.
const SCAN_ROWS: usize = 10;
/// Each member of the basis holds a copy of its kernel row.
const LARGEST_BASIS: usize = 512;

/// Closes the gap of `variables`, one for each row of `gram`, to `tolerance`, or as far as
/// rounding and `limit` steps allow. Returns their new values and the number of steps.
pub fn solve<T: Real>(
    gram: &mut Gram<T>,
    variables: &Variables,
    tolerance: f64,
    limit: u64,
    time: &TimeLimit,
) -> Result<(Vec<f64>, u64)> {
    let mut basis = Basis {
        variables: variables.clone(),
        members: Vec::new(),
        rows: Vec::new(),
        directions: Vec::new(),
        least_size: f64::EPSILON * gram.context.source.bound(),
        rows_added: 0,
    };
    let mut steps = 0;
    while steps < limit
        && !time.is_up(steps)
        && basis.rows_added < MOST_ROWS_ADDED
        && basis.members.len() < LARGEST_BASIS
    {
        gram.context.job.check()?;
        // Only rounding can make a member the worst violator.
        let newcomer = basis.worst_violator(tolerance).filter(|v| !basis.members.contains(v));
        let Some(v) = newcomer else { break };
        gram.load(&[v as u32])?;
        steps += 1;
        if !basis.admit(v, gram.row(v).expect("one row always fits")) {
            break;
        }
    }
    Ok((basis.variables.value, steps))
}

struct Basis<T> {
    variables: Variables,
    /// Variables whose gradients are equal within each group.
    members: Vec<usize>,
    rows: Vec<Vec<T>>,
    /// They span the changes of the members that keep the groups' sums, and `dᵀKe` is 1 for a
    /// direction with itself and 0 for two.
    directions: Vec<Vec<f64>>,
    /// What a row's values are taken to reach even if its diagonal is zero.
    least_size: f64,
    rows_added: usize,
}

impl<T: Real> Basis<T> {
    /// The variable whose gradient is farthest on the wrong side of the members'.
    fn worst_violator(&self, tolerance: f64) -> Option<usize> {
        let Variables { value, lower, upper, gradient, .. } = &self.variables;
        let (mut worst, mut largest) = (None, 0.0);
        for (group, window) in self.variables.groups().zip(self.variables.windows()) {
            if window.high - window.low < tolerance {
                continue;
            }
            let member = self.members.iter().find(|v| group.contains(v));
            let level = member.map_or(window.middle(), |&v| gradient[v]);
            for v in group {
                let excess = gradient[v] - level;
                let can_move = if excess > 0.0 { value[v] > lower[v] } else { value[v] < upper[v] };
                if can_move && excess.abs() > largest {
                    (worst, largest) = (Some(v), excess.abs());
                }
            }
        }
        worst
    }

    /// Moves `v` until it is a member or at a bound. Returns false if rounding hides the way.
    fn admit(&mut self, v: usize, row: &[T]) -> bool {
        self.members.push(v);
        self.rows.push(row.to_vec());
        self.directions.iter_mut().for_each(|direction| direction.push(0.0));
        while self.members.last() == Some(&v) {
            let Some(mut direction) = self.new_direction() else { break };
            let slope = dot(&direction, &self.of_members(&self.variables.gradient));
            if slope > 0.0 {
                direction.iter_mut().for_each(|change| *change = -*change);
            }
            let product = self.product(&direction);
            let curvature = dot(&direction, &self.of_members(&product));
            let noise = self.noise(&direction);
            let best = slope.abs() / (curvature + noise).max(noise);
            let (blocker, room) = self.nearest_bound(&direction);
            self.advance(&direction, &product, best.min(room));
            if best < room {
                let unit = direction.iter().map(|change| change / curvature.sqrt());
                self.directions.push(unit.collect());
                return curvature > noise;
            }
            self.dismiss(blocker, direction[blocker]);
        }
        true
    }

    /// The rounding in the curvature along `direction`. Each member counts by its own values, so
    /// that one far row does not blur all others.
    fn noise(&self, direction: &[f64]) -> f64 {
        let sizes = self.members.iter().zip(&self.rows).map(|(&v, row)| row[v].into().abs());
        let terms = sizes.zip(direction).map(|(size, d)| size.max(self.least_size) * d * d);
        T::ROUNDING.max(f64::EPSILON) * terms.sum::<f64>()
    }

    /// The direction in which the last member moves and the others stay level, or `None` if it is
    /// alone in its group.
    fn new_direction(&mut self) -> Option<Vec<f64>> {
        let last = self.members.len() - 1;
        let partner = self.partner_of(last, last)?;
        let mut direction = vec![0.0; last + 1];
        (direction[last], direction[partner]) = (1.0, -1.0);
        // Gram-Schmidt. The second pass removes what the first one's rounding left.
        for _ in 0..2 {
            let product = self.product(&direction);
            let product = self.of_members(&product);
            let terms: Vec<_> =
                self.directions.iter().map(|d| (&d[..], -dot(d, &product))).collect();
            vectorized!(simd => add_rows(simd, &terms, 0, &mut direction));
        }
        // Nor may rounding change a group's sum.
        for group in self.variables.groups() {
            let places = || (0..=last).filter(|&place| group.contains(&self.members[place]));
            if let Some(first) = places().next() {
                direction[first] = -places().skip(1).map(|place| direction[place]).sum::<f64>();
            }
        }
        Some(direction)
    }

    /// Among the first `count` members, another of the group of the one at `place`.
    fn partner_of(&self, place: usize, count: usize) -> Option<usize> {
        let group = self.variables.groups().find(|group| group.contains(&self.members[place]))?;
        (0..count).find(|&other| other != place && group.contains(&self.members[other]))
    }

    /// The place of the member that `direction` first brings to a bound, and the step to there.
    fn nearest_bound(&self, direction: &[f64]) -> (usize, f64) {
        let mut nearest = (0, f64::INFINITY);
        for (place, (&v, &change)) in self.members.iter().zip(direction).enumerate() {
            let room = (self.bound(v, change) - self.variables.value[v]) / change;
            if change != 0.0 && room <= nearest.1 {
                nearest = (place, room);
            }
        }
        nearest
    }

    fn bound(&self, v: usize, change: f64) -> f64 {
        if change > 0.0 { self.variables.upper[v] } else { self.variables.lower[v] }
    }

    fn advance(&mut self, direction: &[f64], product: &[f64], step: f64) {
        let Variables { value, lower, upper, gradient, .. } = &mut self.variables;
        for (&v, change) in self.members.iter().zip(direction) {
            value[v] = (value[v] + step * change).clamp(lower[v], upper[v]);
        }
        gradient.iter_mut().zip(product).for_each(|(gradient, change)| *gradient += step * change);
    }

    /// Leaves the member at `place` on the bound to which its `change` has brought it.
    fn dismiss(&mut self, place: usize, change: f64) {
        let (v, newcomer) = (self.members[place], self.members.len() - 1);
        self.variables.value[v] = self.bound(v, change);
        // Rotations gather its part of all directions in one, which leaves with it.
        if place != newcomer && self.partner_of(place, newcomer).is_some() {
            let mut leaving = self.directions.pop().unwrap_or_default();
            for direction in self.directions.iter_mut().filter(|direction| direction[place] != 0.0)
            {
                let length = leaving[place].hypot(direction[place]);
                let (cos, sin) = (leaving[place] / length, direction[place] / length);
                for (a, b) in leaving.iter_mut().zip(direction) {
                    (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
                }
            }
        }
        self.members.remove(place);
        self.rows.remove(place);
        for direction in &mut self.directions {
            direction.remove(place);
        }
    }

    /// The change of every gradient along `direction`.
    fn product(&mut self, direction: &[f64]) -> Vec<f64> {
        let terms = self.rows.iter().map(Vec::as_slice).zip(direction.iter().copied());
        let terms: Vec<_> = terms.filter(|term| term.1 != 0.0).collect();
        let mut product = vec![0.0; self.variables.len()];
        vectorized!(simd => add_rows(simd, &terms, 0, &mut product));
        self.rows_added += terms.len() + SCAN_ROWS;
        product
    }

    fn of_members(&self, all: &[f64]) -> Vec<f64> {
        self.members.iter().map(|&v| all[v]).collect()
    }
}
