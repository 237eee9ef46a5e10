//! How dense data becomes the matrix to decompose.

use super::array::Array;
use super::moments::Moments;
use super::options::{Options, VariableWeights};
use super::source::Centered;
use super::survey::{Survey, inverse_deviations};
use super::table::Table;
use super::variances::require_in_range;
use super::{SAFE, vector};
use crate::Result;
use crate::control::Job;
use crate::data::zeros;

/// Smaller magnitudes are scaled as this one is, so that reciprocals stay finite.
const SMALLEST: f64 = 1e-290;
/// Rows that give a guess of the mean.
pub const SAMPLE: usize = 31;

/// Z = diag(√w) (X − mean) diag(√v) / unit, without the rows that have gaps.
#[derive(Default)]
pub struct Standard {
    pub mean: Vec<f64>,
    /// A point near the mean that many entries of the data equal, if one was sought.
    pub origin: Option<Vec<f64>>,
    /// √v.
    pub root_weights: Option<Vec<f64>>,
    /// Brings the entries to where their squares are safe.
    pub unit: f64,
    /// The rows that hold NaN.
    pub gaps: Vec<usize>,
    /// The others, if there are gaps.
    kept: Option<Vec<usize>>,
    column_scale: Option<Vec<f64>>,
    row_scale: Option<Vec<f64>>,
}

impl Standard {
    /// With ZᵀZ, if that is `wanted` and can be had in the same pass.
    pub fn with_products(
        job: &Job,
        x: Array,
        options: &Options,
        wanted: bool,
    ) -> Result<(Self, Option<Table>)> {
        /// With fewer rows, a survey takes less time than a guess.
        const LEAST_ROWS: usize = 16 * SAMPLE;
        let hopeful = wanted && x.rows() >= LEAST_ROWS && options.is_unweighted();
        match hopeful.then(|| Self::in_one_pass(job, x, options.centered)).transpose()?.flatten() {
            Some((standard, products)) => Ok((standard, Some(products))),
            None => Ok((Self::surveyed(job, x, options)?, None)),
        }
    }

    /// Takes the moments about a guess of the mean and corrects them. Returns `None` if the guess
    /// was poor or `x` holds gaps or extreme magnitudes.
    fn in_one_pass(job: &Job, x: Array, centered: bool) -> Result<Option<(Self, Table)>> {
        /// The correction may cancel this share of a sum of squares: four bits.
        const CANCELLED: f64 = 15.0 / 16.0;

        let origin = vector(job, x.cols(), |j| {
            if centered { sample_median(x.rows(), |i| x.get(i, j)) } else { 0.0 }
        })?;
        if !origin.iter().all(|entry| entry.is_finite()) {
            return Ok(None);
        }
        let Moments { sums, mut products } = Moments::of(job, &Centered::new(x, &origin))?;
        let offsets =
            vector(job, x.cols(), |j| if centered { sums[j] / x.rows() as f64 } else { 0.0 })?;
        let mut total = 0.0;
        for (j, sum) in sums.iter().enumerate() {
            job.check()?;
            let column = &mut products.column_mut(j)[..=j];
            if sum * offsets[j] > CANCELLED * column[j] {
                return Ok(None);
            }
            column.iter_mut().zip(&offsets).for_each(|(product, offset)| *product -= sum * offset);
            total += column[j];
        }
        let mean = vector(job, x.cols(), |j| origin[j] + offsets[j])?;
        let standard = Self { mean, origin: Some(origin), unit: 1.0, ..Self::default() };
        Ok(SAFE.contains(&total.sqrt()).then_some((standard, products)))
    }

    fn surveyed(job: &Job, x: Array, options: &Options) -> Result<Self> {
        let (n, p, heaviest) = (x.rows(), x.cols(), options.weights.map_or(1.0, largest));
        let weight = |i: usize| options.weights.map_or(1.0, |w| (w[i] / heaviest).max(SMALLEST));
        let Survey { mean, low, high, gaps } = Survey::of(job, x, options.missing, weight)?;
        let reach = |j: usize, from: f64| {
            let distance = (high[j] - from).max(from - low[j]);
            if distance == 0.0 { 0.0 } else { distance.max(SMALLEST) }
        };

        let root_weights = match options.variable_weights {
            VariableWeights::Equal => None,
            VariableWeights::Given(weights) => Some(vector(job, p, |j| weights[j].sqrt())?),
            VariableWeights::InverseVariance => Some(inverse_deviations(
                job,
                x,
                &mean,
                &vector(job, p, |j| reach(j, mean[j]))?,
                weight,
            )?),
        };
        let root = |j: usize| root_weights.as_ref().map_or(1.0, |roots| roots[j]);
        let mean = if options.centered { mean } else { zeros(p)? };
        let extents = vector(job, p, |j| reach(j, mean[j]) * root(j))?;
        let extent = largest(&extents).max(SMALLEST);
        let is_scaled = !options.is_unweighted() || !SAFE.contains(&extent);
        let unit = if is_scaled { extent * heaviest.sqrt() } else { 1.0 };
        require_in_range(unit.is_finite() && mean.iter().all(|mean| mean.is_finite()))?;

        let scale = |j: usize| if extents[j] == 0.0 { 0.0 } else { root(j) / extent };
        Ok(Self {
            column_scale: is_scaled.then(|| vector(job, p, scale)).transpose()?,
            row_scale: options.weights.map(|_| vector(job, n, |i| weight(i).sqrt())).transpose()?,
            kept: (!gaps.is_empty()).then(|| others(job, &gaps, n)).transpose()?,
            origin: None,
            mean,
            root_weights,
            unit,
            gaps,
        })
    }

    pub fn apply<'a>(&'a self, x: Array<'a>) -> Centered<'a> {
        Centered {
            column_scale: self.column_scale.as_deref(),
            row_scale: self.row_scale.as_deref(),
            kept: self.kept.as_deref(),
            ..Centered::new(x, &self.mean)
        }
    }

    /// Whether the rows of Z are those of the data, all weighing the same.
    pub fn keeps_rows(&self) -> bool {
        self.kept.is_none() && self.row_scale.is_none()
    }
}

/// The rows that stand for all `rows`.
pub fn sample(rows: usize) -> impl ExactSizeIterator<Item = usize> {
    let count = SAMPLE.min(rows);
    (0..count).map(move |s| s * rows / count)
}

/// The median of a [`sample`] of a column, or NaN if that holds one.
///
/// A median lies within a standard deviation of the mean. Unlike the mean, it turns a column's
/// background value into exact zeros, which the products skip.
pub fn sample_median(rows: usize, entry: impl Fn(usize) -> f64) -> f64 {
    let mut values = [0.0; SAMPLE];
    let values = &mut values[..sample(rows).len()];
    values.iter_mut().zip(sample(rows)).for_each(|(value, i)| *value = entry(i));
    if values.iter().any(|value| value.is_nan()) {
        return f64::NAN;
    }
    *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// The numbers below `count` that are not among the ascending `gaps`.
fn others(job: &Job, gaps: &[usize], count: usize) -> Result<Vec<usize>> {
    let mut passed = 0;
    vector(job, count - gaps.len(), |i| {
        while gaps.get(passed) == Some(&(i + passed)) {
            passed += 1;
        }
        i + passed
    })
}
