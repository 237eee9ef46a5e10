//! From decision values to probabilities, as LIBSVM defines them. The constants of the
//! fits are LIBSVM's, since others would give other probabilities.

use super::classes::pairs;
use super::samples::largest;
use crate::simd::vectors::dot;

pub const DENSITY_MARKS: usize = 10;

/// `P(positive) = 1 / (1 + exp(a f + b))` for a decision value `f`.
#[derive(Clone, Copy)]
pub struct Sigmoid {
    pub a: f64,
    pub b: f64,
}

impl Sigmoid {
    /// Minimises the cross-entropy by Newton's method with backtracking, after Lin, Lin and
    /// Weng, "A Note on Platt's Probabilistic Outputs for Support Vector Machines" (2007).
    ///
    /// Also returns whether the probability rises with the held-out `decisions`. If it does not,
    /// the result is a nearly flat rising curve, close to the prior for decision values up to
    /// `size`.
    pub fn fit(decisions: &[f64], labels: &[f64], weights: &[f64], size: f64) -> (Self, bool) {
        /// The slope of that flat curve. It moves a probability by at most 0.0025.
        const GENTLE_SLOPE: f64 = 0.01;
        const MOST_STEPS: usize = 100;
        /// The gradient at which the fit ends.
        const FLAT: f64 = 1e-5;
        /// Keeps the Hessian invertible when all decision values are equal.
        const RIDGE: f64 = 1e-12;
        const SHORTEST_STEP: f64 = 1e-10;
        /// The share of its predicted gain that a step must make.
        const ARMIJO: f64 = 1e-4;

        let total = |sign: f64| {
            labels.iter().zip(weights).filter(|row| *row.0 == sign).map(|row| row.1).sum()
        };
        let (plus, minus): (f64, f64) = (total(1.0), total(-1.0));
        let target = |label: f64| {
            if label > 0.0 { (plus + 1.0) / (plus + 2.0) } else { 1.0 / (minus + 2.0) }
        };
        let rows =
            || decisions.iter().zip(labels).zip(weights).map(|((&f, &y), &w)| (f, target(y), w));
        let loss = |Self { a, b }| -> f64 {
            let softplus = |z: f64| z.max(0.0) + (-z.abs()).exp().ln_1p();
            rows().map(|(f, t, w)| w * (softplus(a * f + b) - (1.0 - t) * (a * f + b))).sum()
        };

        let mut fit = Self { a: 0.0, b: ((minus + 1.0) / (plus + 1.0)).ln() };
        let mut current = loss(fit);
        for _ in 0..MOST_STEPS {
            let (mut ga, mut gb, mut haa, mut hab, mut hbb) = (0.0, 0.0, RIDGE, 0.0, RIDGE);
            for (f, t, w) in rows() {
                let p = fit.at(f);
                let (slope, curvature) = (w * (t - p), w * p * (1.0 - p));
                (ga, gb) = (ga + f * slope, gb + slope);
                (haa, hab, hbb) = (haa + f * f * curvature, hab + f * curvature, hbb + curvature);
            }
            if ga.abs() < FLAT && gb.abs() < FLAT {
                break;
            }
            let determinant = haa * hbb - hab * hab;
            let (da, db) =
                ((hab * gb - hbb * ga) / determinant, (hab * ga - haa * gb) / determinant);
            let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0));
            let accepted =
                lengths.take_while(|&length| length >= SHORTEST_STEP).find_map(|length| {
                    let trial = Self { a: fit.a + length * da, b: fit.b + length * db };
                    Some((trial, loss(trial)))
                        .filter(|new| new.1 < current + ARMIJO * length * (ga * da + gb * db))
                });
            let Some(better) = accepted else { break };
            (fit, current) = better;
        }
        // Tiny or hopeless folds can reverse the curve, or leave it flat.
        if fit.a * size < -FLAT {
            return (fit, true);
        }
        let positive = plus * target(1.0) + minus * target(-1.0);
        let negative = plus / (plus + 2.0) + minus * (1.0 - target(-1.0));
        (Self { a: -GENTLE_SLOPE / size, b: negative.ln() - positive.ln() }, false)
    }

    pub fn at(self, decision: f64) -> f64 {
        1.0 / (1.0 + (self.a * decision + self.b).exp())
    }
}

/// Sets `p` to the class probabilities that best agree with those of the pairs, by the second
/// method of Wu, Lin and Weng, "Probability Estimates for Multi-class Classification by Pairwise
/// Coupling", JMLR 5 (2004): minimise `pᵀQp` with `p` summing to 1.
pub fn couple(pairwise: impl Iterator<Item = f64>, p: &mut [f64], scratch: &mut Vec<f64>) {
    /// Keeps the diagonal of `Q` positive.
    const CLIP: f64 = 1e-7;
    /// The iteration ends once `Qp` is constant to within this, divided by the number of classes.
    const TOLERANCE: f64 = 0.005;
    /// The limit on sweeps, unless there are more classes.
    const MOST_SWEEPS: usize = 100;
    let k = p.len();
    p.fill(1.0 / k as f64);
    scratch.clear();
    scratch.resize(k * k + k, 0.0);
    let (q, qp) = scratch.split_at_mut(k * k);
    for ((i, j), r) in pairs(k).zip(pairwise) {
        let r = r.clamp(CLIP, 1.0 - CLIP);
        if k == 2 {
            return p.copy_from_slice(&[r, 1.0 - r]);
        }
        q[i * k + i] += (1.0 - r) * (1.0 - r);
        q[j * k + j] += r * r;
        q[i * k + j] = -r * (1.0 - r);
        q[j * k + i] = q[i * k + j];
    }
    for _ in 0..k.max(MOST_SWEEPS) {
        qp.iter_mut().zip(q.chunks_exact(k)).for_each(|(qp, row)| *qp = dot(row, p));
        let mut pqp = dot(p, qp);
        if qp.iter().all(|qp| (qp - pqp).abs() < TOLERANCE / k as f64) {
            return;
        }
        for (t, row) in q.chunks_exact(k).enumerate() {
            let step = (pqp - qp[t]) / row[t];
            let shrink = 1.0 / (1.0 + step);
            pqp = (pqp + step * (step * row[t] + 2.0 * qp[t])) * shrink * shrink;
            p[t] += step;
            for ((p, qp), q) in p.iter_mut().zip(&mut *qp).zip(row) {
                (*p, *qp) = (*p * shrink, (*qp + step * q) * shrink);
            }
        }
    }
}

/// The scale of a Laplace distribution for regression residuals, with outliers left out.
pub fn laplace_scale(residuals: &[f64], weights: &[f64]) -> f64 {
    /// Five standard deviations, in units of the scale.
    const OUTLYING: f64 = 5.0 * std::f64::consts::SQRT_2;
    let heaviest = largest(weights);
    let mean_below = |cut: f64| {
        let rows = residuals.iter().zip(weights).map(|(r, w)| (r.abs(), w / heaviest));
        let kept = rows.filter(|row| row.0 <= cut);
        let (sum, total) = kept.fold((0.0, 0.0), |(sum, total), (r, w)| (sum + w * r, total + w));
        if total > 0.0 { sum / total } else { 0.0 }
    };
    mean_below(OUTLYING * mean_below(f64::INFINITY))
}

/// LIBSVM's density marks for a one-class model: thresholds between the quintiles of the training
/// decision values on each side of zero. `None` if a side has too few rows.
pub fn density_marks(decisions: &[f64], weights: &[f64]) -> Option<Vec<f64>> {
    const SHARES: usize = DENSITY_MARKS / 2;
    let mut rows: Vec<(f64, f64)> =
        decisions.iter().copied().zip(weights.iter().copied()).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (below, above) = rows.split_at(rows.partition_point(|row| row.0 < 0.0));
    if below.len().min(above.len()) < SHARES {
        return None;
    }
    // The number of rows within the first `share` fifths of a side's weight.
    let filled = |side: &[(f64, f64)], share: usize| {
        let limit = side.iter().map(|row| row.1).sum::<f64>() * share as f64 / SHARES as f64;
        let totals =
            side.iter().scan(0.0, |total, row| Some(*total + row.1).inspect(|new| *total = *new));
        totals.take_while(|&total| total <= limit).count()
    };
    let lower = (0..SHARES).map(|share| below[filled(below, share).min(below.len() - 1)].0);
    let upper = (1..=SHARES).map(|share| above[filled(above, share).max(1) - 1].0);
    let edges: Vec<f64> = lower.chain([0.0]).chain(upper).collect();
    Some(edges.windows(2).map(|edges| edges[0].midpoint(edges[1])).collect())
}

/// The probability that a row with this decision value is normal.
pub fn normality(marks: &[f64], decision: f64) -> f64 {
    /// Keeps the result away from 0 and 1.
    const CLIP: f64 = 0.001;
    let passed = marks.iter().take_while(|&&mark| mark <= decision).count();
    (passed as f64 / DENSITY_MARKS as f64).clamp(CLIP, 1.0 - CLIP)
}
