//! A careful look at the data before any product: gaps, weighted means and magnitudes.

use super::moments::shares;
use super::options::{Missing, Options, VariableWeights};
use super::source::{Centered, Gaps};
use crate::Result;
use crate::control::Job;
use crate::data::Dense;
use crate::error::ensure;
use crate::simd::vectorized;

/// Rows that repay a set of column totals of their own.
const LEAST_SHARE: usize = 128;
/// Smaller magnitudes are scaled as this one is, so that reciprocals stay finite.
const SMALLEST: f64 = 1e-290;

/// How the data becomes the matrix to decompose: diag(√w) (X − mean) diag(√v) / unit, without
/// the rows that have gaps.
pub struct Standard {
    pub mean: Vec<f64>,
    /// √v.
    pub root_weights: Vec<f64>,
    /// Brings the entries to at most one, so that their squares are safe.
    pub unit: f64,
    /// The rows without NaN, if there are others.
    pub kept: Option<Vec<usize>>,
    column_scale: Option<Vec<f64>>,
    row_scale: Option<Vec<f64>>,
}

impl Standard {
    /// For data that needs nothing but centring.
    pub fn plain(mean: Vec<f64>) -> Self {
        let root_weights = vec![1.0; mean.len()];
        Self { mean, root_weights, unit: 1.0, kept: None, column_scale: None, row_scale: None }
    }

    pub fn survey(job: &Job, x: Dense, options: &Options) -> Result<Self> {
        let heaviest = options.weights.map_or(1.0, largest);
        let weight = |i: usize| options.weights.map_or(1.0, |w| (w[i] / heaviest).max(SMALLEST));
        let Summary { mean, low, high, complete } = Summary::of(job, x, options.missing, weight)?;
        let reach = |j: usize, from: f64| {
            let distance = (high[j] - from).max(from - low[j]);
            if distance == 0.0 { 0.0 } else { distance.max(SMALLEST) }
        };

        let columns = 0..x.cols();
        let root_weights = match options.variable_weights {
            VariableWeights::Equal => vec![1.0; x.cols()],
            VariableWeights::Given(weights) => weights.iter().map(|v| v.sqrt()).collect(),
            VariableWeights::InverseVariance => {
                let reach: Vec<_> = columns.clone().map(|j| reach(j, mean[j])).collect();
                inverse_deviations(job, x, &mean, &reach, weight)?
            }
        };
        let mean = if options.centered { mean } else { vec![0.0; x.cols()] };
        let extents: Vec<_> = columns.map(|j| reach(j, mean[j]) * root_weights[j]).collect();
        let extent = largest(&extents).max(SMALLEST);
        let unit = extent * heaviest.sqrt();
        require_in_range(unit.is_finite() && mean.iter().all(|mean| mean.is_finite()))?;

        let scale = |(&own, root): (&f64, &f64)| if own == 0.0 { 0.0 } else { root / extent };
        Ok(Self {
            column_scale: Some(extents.iter().zip(&root_weights).map(scale).collect()),
            row_scale: options.weights.map(|_| (0..x.rows()).map(|i| weight(i).sqrt()).collect()),
            kept: (complete.len() < x.rows()).then_some(complete),
            mean,
            root_weights,
            unit,
        })
    }

    pub fn apply<'a>(&'a self, x: Dense<'a>) -> Centered<'a> {
        Centered {
            x,
            origin: &self.mean,
            column_scale: self.column_scale.as_deref(),
            row_scale: self.row_scale.as_deref(),
            kept: self.kept.as_deref(),
            gaps: Gaps::Keep,
        }
    }

    /// Whether the rows of the matrix to decompose are those of the data, all weighing the same.
    pub fn keeps_rows(&self) -> bool {
        self.kept.is_none() && self.row_scale.is_none()
    }
}

pub fn require_in_range(holds: bool) -> Result<()> {
    ensure!(holds, "the variance of X, with its weights, is beyond the range of float64");
    Ok(())
}

/// Fails with the position of the first entry of row `i` that is infinite, or that is NaN
/// where none may be.
pub fn check_row(name: &str, x: Dense, i: usize, missing: Missing) -> Result<()> {
    for j in 0..x.cols() {
        let value = x.get(i, j);
        let allowed = value.is_finite() || (value.is_nan() && missing != Missing::Forbidden);
        ensure!(allowed, "{name} holds {value} at row {i}, column {j} (counting from 0)");
    }
    Ok(())
}

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// Each column's weighted mean and range over its entries that are not NaN.
struct Summary {
    mean: Vec<f64>,
    low: Vec<f64>,
    high: Vec<f64>,
    complete: Vec<usize>,
}

impl Summary {
    fn of(
        job: &Job,
        x: Dense,
        missing: Missing,
        weight: impl Fn(usize) -> f64 + Sync,
    ) -> Result<Self> {
        let p = x.cols();
        // Summing differences from an entry keeps the digits that a large offset would take.
        let first = |j| (0..x.rows()).map(|i| x.get(i, j)).find(|v| !v.is_nan()).unwrap_or(0.0);
        let origin: Vec<f64> = (0..p).map(first).collect();

        let parts = job.map(shares(x.rows(), LEAST_SHARE), |rows| {
            let [mut sum, mut mass, mut row] = [(); 3].map(|()| vec![0.0; p]);
            let (mut low, mut high) = (origin.clone(), origin.clone());
            let mut complete = Vec::new();
            for i in rows {
                let finite = vectorized!(_ => {
                    x.read_row(i, &mut row);
                    add_row(&row, weight(i), &origin, &mut sum, &mut mass, &mut low, &mut high)
                });
                if finite {
                    complete.push(i);
                } else {
                    check_row("X", x, i, missing)?;
                }
            }
            Ok(([sum, mass, low, high], complete))
        })?;

        let complete: Vec<usize> = parts.iter().flat_map(|(_, rows)| rows).copied().collect();
        ensure!(!complete.is_empty(), "every row of X holds NaN");
        let merge = |field: usize, merge: fn(f64, f64) -> f64| {
            let mut merged = parts[0].0[field].clone();
            for (part, _) in &parts[1..] {
                merged.iter_mut().zip(&part[field]).for_each(|(a, &b)| *a = merge(*a, b));
            }
            merged
        };
        let (sum, mass) = (merge(0, |a, b| a + b), merge(1, |a, b| a + b));
        let mean = (0..p).map(|j| origin[j] + sum[j] / mass[j]).collect();
        Ok(Self { mean, low: merge(2, f64::min), high: merge(3, f64::max), complete })
    }
}

/// Adds a row to the column totals and tells whether it is finite.
#[inline(always)]
fn add_row(
    row: &[f64],
    weight: f64,
    origin: &[f64],
    sum: &mut [f64],
    mass: &mut [f64],
    low: &mut [f64],
    high: &mut [f64],
) -> bool {
    let p = row.len();
    let (origin, sum, mass) = (&origin[..p], &mut sum[..p], &mut mass[..p]);
    let (low, high) = (&mut low[..p], &mut high[..p]);
    let mut finite = true;
    for (j, &value) in row.iter().enumerate() {
        finite &= value.is_finite();
        let term = weight * (value - origin[j]);
        sum[j] += if value.is_nan() { 0.0 } else { term };
        mass[j] += if value.is_nan() { 0.0 } else { weight };
        low[j] = low[j].min(value);
        high[j] = high[j].max(value);
    }
    finite
}

/// One over each column's standard deviation, unbiased for weights that measure reliability.
fn inverse_deviations(
    job: &Job,
    x: Dense,
    mean: &[f64],
    reach: &[f64],
    weight: impl Fn(usize) -> f64 + Sync,
) -> Result<Vec<f64>> {
    /// With (Σw)² − Σw² = 2 · pairs, which does not cancel when one weight dwarfs the rest.
    #[derive(Clone, Copy, Default)]
    struct Totals {
        squares: f64,
        mass: f64,
        pairs: f64,
    }
    impl Totals {
        fn add(&mut self, other: Self) {
            self.squares += other.squares;
            self.pairs += other.pairs + self.mass * other.mass;
            self.mass += other.mass;
        }
    }

    let parts = job.map(shares(x.rows(), LEAST_SHARE), |rows| {
        let (mut totals, mut row) = (vec![Totals::default(); x.cols()], vec![0.0; x.cols()]);
        for i in rows {
            x.read_row(i, &mut row);
            let mass = weight(i);
            for (j, value) in row.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                let squares = mass * ((value - mean[j]) / reach[j]).powi(2);
                totals[j].add(Totals { squares, mass, pairs: 0.0 });
            }
        }
        Ok(totals)
    })?;
    let inverse = |j: usize| {
        let mut all = Totals::default();
        for part in &parts {
            all.add(part[j]);
        }
        let inverse = (2.0 * all.pairs / all.mass / all.squares).sqrt() / reach[j];
        ensure!(
            inverse.is_normal(),
            "variable_weights=\"variance\" needs a positive, finite variance, which column {j} \
             of X (counting from 0) lacks"
        );
        Ok(inverse)
    };
    (0..x.cols()).map(inverse).collect()
}
