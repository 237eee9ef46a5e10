//! Changes to the gradient, and a bound on the error that their rounding leaves in it.

use std::mem::take;

use crate::Result;
use crate::kernel::{Gram, Move};
use crate::simd::Real;

pub struct Drift {
    /// For each row, the net change that entered the gradient through rounded kernel values.
    rounded: Vec<f64>,
    /// The total size of all changes, each of which added its own rounding to the gradient.
    travelled: f64,
    exposure: Option<Exposure>,
}

/// The sum of the rows, each weighted by at least the size of its net change. Where errors are
/// relative, that tells how little of the worst case can reach each column.
struct Exposure {
    sums: Vec<f64>,
    weight: f64,
}

impl Drift {
    /// A `close` bound takes a little longer to keep.
    pub fn new<T: Real>(gram: &Gram<T>, close: bool) -> Self {
        let zeros = || vec![0.0; gram.size()];
        let exposure = (close && gram.mean_error(0, 1.0).is_some())
            .then(|| Exposure { sums: zeros(), weight: 0.0 });
        Self { rounded: zeros(), travelled: 0.0, exposure }
    }

    /// What `moves`, at most one for each row, add to each row's gradient.
    pub fn change<T: Real>(&mut self, gram: &mut Gram<T>, moves: Vec<Move>) -> Result<Vec<f64>> {
        let Self { rounded, travelled, exposure } = self;
        *travelled += moves.iter().map(|step| step.delta.abs()).sum::<f64>();
        // A move adds to the exposure what it adds to the gradient, or the opposite, by the sign
        // of its row's net change. Summing the two kinds apart gives both for the price of one.
        let (alike, opposite): (Vec<_>, Vec<_>) = moves.into_iter().partition(|step| {
            let net = rounded[step.row as usize] + step.delta;
            exposure.is_none() || net > 0.0 || (net == 0.0 && step.delta < 0.0)
        });
        let mut change = vec![0.0; gram.size()];
        let mut note = |step: &Move| rounded[step.row as usize] += step.delta;
        gram.add(&alike, &mut change, &mut note)?;
        if let Some(Exposure { sums, weight }) = exposure {
            let mut other = vec![0.0; gram.size()];
            gram.add(&opposite, &mut other, note)?;
            for ((sum, change), other) in sums.iter_mut().zip(&mut change).zip(other) {
                (*sum, *change) = (*sum + *change - other, *change + other);
            }
            let total = |moves: &[Move]| moves.iter().map(|step| step.delta).sum::<f64>();
            *weight += total(&alike) - total(&opposite);
        }
        Ok(change)
    }

    /// For each row, a bound on the error that its gradient has gained since the last call.
    pub fn take<T: Real>(&mut self, gram: &Gram<T>) -> Vec<f64> {
        let worst = gram.error(self.rounded.iter_mut().map(take));
        let mut errors = vec![worst; gram.size()];
        if let Some(Exposure { sums, weight }) = &mut self.exposure {
            let weight = take(weight);
            for (row, (error, sum)) in (0..).zip(errors.iter_mut().zip(sums)) {
                *error = gram
                    .mean_error(row, take(sum) / weight)
                    .map_or(worst, |mean| worst.min(weight * mean));
            }
        }
        let own = take(&mut self.travelled) * gram.context.source.bound() * f64::EPSILON;
        errors.iter_mut().for_each(|error| *error += own);
        errors
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::control::Control;
    use crate::data::{Dense, Matrix, Values, numbers};
    use crate::kernel::{
        Block, Budget, Context, Definition, Formula, Kernel, KernelType, Liberties, source,
    };

    const ROWS: usize = 400;
    const COLUMNS: usize = 6;

    #[test]
    fn the_bound_covers_the_error_and_follows_the_kernels_reach() -> Result<()> {
        for (gamma, most) in [(0.01, 1.0), (1.0, 0.5), (20.0, 0.05)] {
            let [close, loose] = [true, false].map(|close| checked_bound(gamma, close));
            assert!(close? <= most * loose?, "gamma {gamma}");
        }
        Ok(())
    }

    /// The sum of the bounds after rows have moved to and fro, each checked against its error.
    fn checked_bound(gamma: f64, close: bool) -> Result<f64> {
        let noise = |i: usize| ((i * i) as f64).sin();
        let values: Vec<f64> = (0..ROWS * COLUMNS).map(noise).collect();
        let x = Matrix::Dense(Dense::new(Values::F64(&values), ROWS, COLUMNS)?);
        let kernel = Formula::Plain(Kernel { kind: KernelType::Rbf, degree: 0, gamma, coef0: 0.0 });
        Control::default().run(0.0, |job| {
            let liberties = Liberties { centre: false, error: 1.0 };
            let (source, _) = source(&Definition::Formula(kernel), &x, liberties, job)?;
            let context =
                Context { source: &source, budget: &Budget::new(1.0), job, problem_work: 0.0 };
            let gram = &mut Gram::<f32>::new(context, vec![Arc::new(Block::new(numbers(ROWS)))]);
            let mut drift = Drift::new(gram, close);
            let (mut net, mut sums) = (vec![0.0; ROWS], vec![0.0; ROWS]);
            for round in 0..4 {
                let step =
                    |i| Move { row: i as u32, delta: noise(round * ROWS + i), returns: true };
                let moves: Vec<_> = (0..ROWS).map(step).collect();
                net.iter_mut().zip(&moves).for_each(|(net, step)| *net += step.delta);
                let change = drift.change(gram, moves)?;
                sums.iter_mut().zip(change).for_each(|(sum, change)| *sum += change);
            }
            let (bounds, exact) = (drift.take(gram), gram.exact_products(&numbers(ROWS), &net)?);
            for ((sum, exact), bound) in sums.iter().zip(exact).zip(&bounds) {
                assert!((f64::MIN_POSITIVE..=*bound).contains(&(sum - exact).abs()));
            }
            Ok(bounds.iter().sum())
        })
    }
}
