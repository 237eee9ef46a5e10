//! Updates of the gradient, and a running bound on their rounding errors.

use std::mem::take;

use crate::Result;
use crate::kernel::{Gram, Move};
use crate::simd::Real;

pub struct ErrorBound {
    /// For each row, the net change that entered the gradient through rounded kernel values.
    rounded: Vec<f64>,
    /// The sum of the absolute changes. Each added its own float64 rounding error to the gradient.
    total_change: f64,
    weighted_rows: Option<WeightedRows>,
}

/// The sum of the kernel rows, each weighted by at least the size of its net change. An RBF
/// kernel's errors are relative, so a gradient with a small sum also has a small error.
struct WeightedRows {
    sums: Vec<f64>,
    weight: f64,
}

impl ErrorBound {
    /// With `tight`, each row gets its own bound, which makes updates a little slower.
    pub fn new<T: Real>(gram: &Gram<T>, tight: bool) -> Self {
        let zeros = || vec![0.0; gram.size()];
        let weighted_rows = (tight && gram.mean_error(0, 1.0).is_some())
            .then(|| WeightedRows { sums: zeros(), weight: 0.0 });
        Self { rounded: zeros(), total_change: 0.0, weighted_rows }
    }

    /// What `moves`, at most one for each row, add to each row's gradient.
    pub fn gradient_change<T: Real>(
        &mut self,
        gram: &mut Gram<T>,
        moves: Vec<Move>,
    ) -> Result<Vec<f64>> {
        let Self { rounded, total_change, weighted_rows } = self;
        *total_change += moves.iter().map(|step| step.delta.abs()).sum::<f64>();
        // If a row's net change is positive, its move adds the same to `weighted_rows` as to the
        // gradient. Otherwise it adds the negative. So two separate sums give both updates.
        let (same, opposite): (Vec<_>, Vec<_>) = moves.into_iter().partition(|step| {
            let net = rounded[step.row as usize] + step.delta;
            weighted_rows.is_none() || net > 0.0 || (net == 0.0 && step.delta < 0.0)
        });
        let mut change = vec![0.0; gram.size()];
        let mut note = |step: &Move| rounded[step.row as usize] += step.delta;
        gram.add(&same, &mut change, &mut note)?;
        if let Some(WeightedRows { sums, weight }) = weighted_rows {
            let mut other = vec![0.0; gram.size()];
            gram.add(&opposite, &mut other, note)?;
            for ((sum, change), other) in sums.iter_mut().zip(&mut change).zip(other) {
                (*sum, *change) = (*sum + *change - other, *change + other);
            }
            let total = |moves: &[Move]| moves.iter().map(|step| step.delta).sum::<f64>();
            *weight += total(&same) - total(&opposite);
        }
        Ok(change)
    }

    /// For each row, a bound on the error that its gradient has gained since the last call.
    pub fn take<T: Real>(&mut self, gram: &Gram<T>) -> Vec<f64> {
        let worst = gram.error(self.rounded.iter_mut().map(take));
        let mut errors = vec![worst; gram.size()];
        if let Some(WeightedRows { sums, weight }) = &mut self.weighted_rows {
            let weight = take(weight);
            for (row, (error, sum)) in (0..).zip(errors.iter_mut().zip(sums)) {
                *error = gram
                    .mean_error(row, take(sum) / weight)
                    .map_or(worst, |mean| worst.min(weight * mean));
            }
        }
        let own = take(&mut self.total_change) * gram.context.source.bound() * f64::EPSILON;
        errors.iter_mut().for_each(|error| *error += own);
        errors
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::numbers;
    use crate::kernel::{Formula, Kernel, KernelType};
    use crate::smo::testing::{noise, with_gram};

    const ROWS: usize = 400;
    const COLUMNS: usize = 6;

    #[test]
    fn the_bound_covers_the_error_and_follows_the_kernels_reach() -> Result<()> {
        for (gamma, most) in [(0.01, 1.0), (1.0, 0.5), (20.0, 0.05)] {
            let [tight, loose] = [true, false].map(|tight| checked_bound(gamma, tight));
            assert!(tight? <= most * loose?, "gamma {gamma}");
        }
        Ok(())
    }

    /// The sum of the bounds after rows have moved to and fro, each checked against its error.
    fn checked_bound(gamma: f64, tight: bool) -> Result<f64> {
        let values: Vec<f64> = (0..ROWS * COLUMNS).map(noise).collect();
        let kernel = Formula::Plain(Kernel { kind: KernelType::Rbf, degree: 0, gamma, coef0: 0.0 });
        with_gram::<f32, _>(&kernel, &values, COLUMNS, |gram| {
            let mut bound = ErrorBound::new(gram, tight);
            let (mut net, mut sums) = (vec![0.0; ROWS], vec![0.0; ROWS]);
            for round in 0..4 {
                let step = |i| Move {
                    row: i as u32,
                    delta: noise(round * ROWS + i),
                    may_move_again: true,
                };
                let moves: Vec<_> = (0..ROWS).map(step).collect();
                net.iter_mut().zip(&moves).for_each(|(net, step)| *net += step.delta);
                let change = bound.gradient_change(gram, moves)?;
                sums.iter_mut().zip(change).for_each(|(sum, change)| *sum += change);
            }
            let (bounds, exact) = (bound.take(gram), gram.exact_products(&numbers(ROWS), &net)?);
            for ((sum, exact), bound) in sums.iter().zip(exact).zip(&bounds) {
                assert!((f64::MIN_POSITIVE..=*bound).contains(&(sum - exact).abs()));
            }
            Ok(bounds.iter().sum())
        })
    }
}
