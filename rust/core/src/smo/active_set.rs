//! An active-set method, for the problems on which SMO stalls.
//!
//! Unscaled features or a large C turn the objective into a long, narrow valley, which SMO crosses
//! millions of times. This method keeps a set of free variables that are optimal among themselves.
//! Each step moves the worst violator, and moves the set with it so that it stays optimal. The
//! violator then enters the set, and any variable that meets a bound on the way leaves it.
//!
//! The number of steps does not depend on the kernel's condition number, but each step costs a
//! kernel row for each member of the set.

use super::stopping::Stopping;
use super::variables::Variables;
use crate::Result;
use crate::kernel::Gram;
use crate::routes::Route;
use crate::simd::vectors::{add_rows, dot};
use crate::simd::{Real, vectorized};

/// The limit on the kernel rows that one call adds up. It takes a few times as long as the longest
/// round of SMO, so little time is lost if there are too many free variables.
const MOST_ROWS_ADDED: usize = 1_000_000;
/// The overhead of one product, counted in rows added.
const SCAN_ROWS: usize = 10;
/// The free set is limited because each member holds a copy of its kernel row.
const MOST_MEMBERS: usize = 512;

/// Optimises `variables`, one for each row of `gram`, as far as `stopping`, rounding and the limits
/// above allow. Returns their new values and the number of steps.
pub fn solve<T: Real>(
    gram: &mut Gram<T>,
    variables: &Variables,
    stopping: Stopping,
) -> Result<(Vec<f64>, u64)> {
    let job = gram.context.job;
    job.record(Route::ActiveSet);
    let mut free = FreeSet {
        variables: variables.clone(),
        members: Vec::new(),
        rows: Vec::new(),
        directions: Vec::new(),
        least_diagonal: f64::EPSILON * gram.context.source.bound(),
        rows_added: 0,
    };
    let mut steps = 0;
    while !stopping.is_due(steps, job)
        && free.rows_added < MOST_ROWS_ADDED
        && free.members.len() < MOST_MEMBERS
    {
        job.check()?;
        // Only rounding can make a member the worst violator.
        let entering =
            free.worst_violator(stopping.tolerance).filter(|v| !free.members.contains(v));
        let Some(v) = entering else { break };
        gram.load(&[v as u32])?;
        steps += 1;
        if !free.add(v, gram.row(v).expect("one row always fits")) {
            break;
        }
    }
    Ok((free.variables.value, steps))
}

struct FreeSet<T> {
    variables: Variables,
    /// Variables whose gradients are equal within each group.
    members: Vec<usize>,
    rows: Vec<Vec<T>>,
    /// A basis of the changes of the members that keep the groups' sums. It is orthonormal in the
    /// inner product `dᵀKe`.
    directions: Vec<Vec<f64>>,
    /// A floor on the diagonal in estimates of rounding, since a zero diagonal has errors too.
    least_diagonal: f64,
    rows_added: usize,
}

impl<T: Real> FreeSet<T> {
    /// The variable that most violates the KKT conditions, measured from the members' gradient.
    fn worst_violator(&self, tolerance: f64) -> Option<usize> {
        let Variables { value, lower, upper, gradient, .. } = &self.variables;
        let (mut worst, mut largest) = (None, 0.0);
        for (group, range) in self.variables.groups().zip(self.variables.ranges()) {
            if range.high - range.low < tolerance {
                continue;
            }
            let member = self.members.iter().find(|v| group.contains(v));
            let level = member.map_or(range.middle(), |&v| gradient[v]);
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

    /// Moves `v` until it is a member or at a bound. Returns false if the curvature is too
    /// small to tell from rounding.
    fn add(&mut self, v: usize, row: &[T]) -> bool {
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
            self.remove(blocker, direction[blocker]);
        }
        true
    }

    /// The rounding error of the curvature along `direction`. It uses each member's own diagonal,
    /// so that one outlier does not inflate every estimate.
    fn noise(&self, direction: &[f64]) -> f64 {
        let sizes = self.members.iter().zip(&self.rows).map(|(&v, row)| row[v].into().abs());
        let terms = sizes.zip(direction).map(|(size, d)| size.max(self.least_diagonal) * d * d);
        T::ROUNDING.max(f64::EPSILON) * terms.sum::<f64>()
    }

    /// The direction in which the last member moves and the others' gradients stay equal, or
    /// `None` if it is alone in its group.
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
        // Restore each group's sum, which rounding may have changed.
        for group in self.variables.groups() {
            let places = || (0..=last).filter(|&place| group.contains(&self.members[place]));
            if let Some(first) = places().next() {
                direction[first] = -places().skip(1).map(|place| direction[place]).sum::<f64>();
            }
        }
        Some(direction)
    }

    /// One of the first `count` members that is in the same group as the member at `place`.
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

    /// Removes the member at `place`, which has met the bound in the direction of `change`.
    fn remove(&mut self, place: usize, change: f64) {
        let (v, entering) = (self.members[place], self.members.len() - 1);
        self.variables.value[v] = self.bound(v, change);
        // Givens rotations leave only one direction that moves this member. That one is dropped.
        if place != entering && self.partner_of(place, entering).is_some() {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Formula;
    use crate::smo::pairwise;
    use crate::smo::testing::{noise, with_gram};

    const ROWS: usize = 60;
    const STOPPING: Stopping = Stopping { tolerance: 1e-6, max_steps: 5000 };

    /// Rows of three features with the given scales, so that their linear kernel is singular.
    fn rows(scales: [f64; 3]) -> Vec<f64> {
        (0..3 * ROWS)
            .map(|i| {
                noise(i) * scales[i % 3] + if i % 3 == 0 && i < 3 * ROWS / 2 { 0.8 } else { 0.0 }
            })
            .collect()
    }

    /// The dual of a C-SVC whose first half of the rows is positive.
    fn c_svc(c: f64) -> Variables {
        let labels = || (0..ROWS).map(|v| if v < ROWS / 2 { 1.0_f64 } else { -1.0 });
        Variables {
            value: vec![0.0; ROWS],
            lower: labels().map(|y| (c * y).min(0.0)).collect(),
            upper: labels().map(|y| (c * y).max(0.0)).collect(),
            gradient: labels().map(|y| -y).collect(),
            split: None,
        }
    }

    /// `start` moved to `values`, with the gradient from plain dot products.
    fn moved(start: &Variables, values: &[f64], x: &[f64]) -> Variables {
        let kernel = |i: usize, j: usize| (0..3).map(|k| x[3 * i + k] * x[3 * j + k]).sum::<f64>();
        let change =
            |i| (0..ROWS).map(|j| kernel(i, j) * (values[j] - start.value[j])).sum::<f64>();
        let gradient = (0..ROWS).map(|i| start.gradient[i] + change(i)).collect();
        Variables { value: values.to_vec(), gradient, ..start.clone() }
    }

    /// Checks that `values` are feasible, and returns their largest violation over all pairs.
    fn violation(start: &Variables, values: &[f64], x: &[f64]) -> f64 {
        let Variables { lower, upper, gradient, .. } = moved(start, values, x);
        let mut worst = 0.0_f64;
        for group in start.groups() {
            assert!(group.clone().map(|v| values[v] - start.value[v]).sum::<f64>().abs() < 1e-9);
            for i in group.clone() {
                assert!((lower[i]..=upper[i]).contains(&values[i]));
                for j in group.clone().filter(|&j| values[i] < upper[i] && values[j] > lower[j]) {
                    worst = worst.max(gradient[j] - gradient[i]);
                }
            }
        }
        worst
    }

    fn solved(start: &Variables, x: &[f64], stopping: Stopping) -> Result<(Vec<f64>, u64)> {
        with_gram::<f64, _>(&Formula::LINEAR, x, 3, |gram| solve(gram, start, stopping))
    }

    #[test]
    fn two_points_take_the_known_coefficients() -> Result<()> {
        let (lower, upper) = (vec![0.0, -9.0], vec![9.0, 0.0]);
        let start =
            Variables { value: vec![0.0; 2], lower, upper, gradient: vec![-1.0, 1.0], split: None };
        // They are 2 apart, and each coefficient is 2 over the squared distance.
        let (values, _) = solved(&start, &[3.0, 1.0, 0.0, 1.0, 1.0, 0.0], STOPPING)?;
        assert!((values[0] - 0.5).abs() < 1e-12 && (values[1] + 0.5).abs() < 1e-12);
        Ok(())
    }

    #[test]
    fn steps_are_few_at_any_conditioning_where_smo_stalls() -> Result<()> {
        for (scales, c, stalls) in [([1.0; 3], 0.1, false), ([1.0, 30.0, 300.0], 10.0, true)] {
            let (x, start) = (rows(scales), c_svc(c));
            let (values, steps) = solved(&start, &x, STOPPING)?;
            assert!(violation(&start, &values, &x) < 2.0 * STOPPING.tolerance);
            assert!(steps < 3 * ROWS as u64, "{steps} steps");
            let (values, _) = with_gram::<f64, _>(&Formula::LINEAR, &x, 3, |gram| {
                pairwise::like_libsvm(gram, &start, STOPPING)
            })?;
            assert_eq!(violation(&start, &values, &x) > 0.01, stalls);
        }
        Ok(())
    }

    #[test]
    fn two_groups_keep_their_own_sums() -> Result<()> {
        let x = rows([1.0, 10.0, 100.0]);
        let zero = Variables { gradient: vec![0.0; ROWS], split: Some(ROWS / 2), ..c_svc(1.0) };
        let values: Vec<f64> = (0..ROWS).map(|v| 0.7 * (zero.lower[v] + zero.upper[v])).collect();
        let start = moved(&zero, &values, &x);
        let (values, _) = solved(&start, &x, STOPPING)?;
        assert!(violation(&start, &values, &x) < 2.0 * STOPPING.tolerance);
        Ok(())
    }

    #[test]
    fn duplicates_with_opposite_labels_end_at_their_bounds() -> Result<()> {
        let (x, start) = (rows([1.0; 3])[..3 * ROWS / 2].repeat(2), c_svc(2.0));
        let (values, _) = solved(&start, &x, STOPPING)?;
        assert!(values.iter().all(|value| (value.abs() - 2.0).abs() < 1e-5));
        Ok(())
    }

    #[test]
    fn every_step_is_feasible_and_none_raises_the_objective() -> Result<()> {
        let (x, start, mut last) = (rows([1.0, 30.0, 300.0]), c_svc(10.0), 0.0);
        for max_steps in 1..20 {
            let (values, steps) = solved(&start, &x, Stopping { max_steps, ..STOPPING })?;
            assert!(steps == max_steps && violation(&start, &values, &x) > STOPPING.tolerance);
            let gradient = moved(&start, &values, &x).gradient;
            let objective = dot(&values, &gradient).midpoint(dot(&values, &start.gradient));
            assert!(objective <= last + 1e-9);
            last = objective;
        }
        assert!(last < 0.0);
        Ok(())
    }
}
