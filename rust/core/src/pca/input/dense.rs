//! Centring and weighting dense data.
//!
//! Tall data without weights gets its mean and cross products in one pass. Other data needs a first
//! pass, the [`Survey`].

use super::limits::{SAFE_MAGNITUDES, require_in_range, vector_from_fn};
use super::options::{PcaOptions, VariableWeights};
use super::sample::{SAMPLE_SIZE, sample_median};
use super::survey::{Survey, inverse_deviations};
use crate::Result;
use crate::control::Job;
use crate::data::{Dense, zeros};
use crate::linalg::{Centered, CrossProducts, Mat};

/// Smaller magnitudes count as this one in the scaling, so that their reciprocals stay finite.
const SMALLEST: f64 = 1e-290;

/// Z = diag(√w) (X − mean) diag(√v) / unit, without the rows that hold NaN.
#[derive(Default)]
pub struct DenseInput {
    pub mean: Vec<f64>,
    /// The guess of the mean, if the data was read in one pass. Many entries may equal it.
    pub origin: Option<Vec<f64>>,
    /// √v.
    pub root_weights: Option<Vec<f64>>,
    /// The data is divided by this, so that its squares neither overflow nor underflow.
    pub unit: f64,
    /// The rows that hold NaN.
    pub incomplete: Vec<usize>,
    /// The complete rows, if any row holds NaN.
    kept: Option<Vec<usize>>,
    column_scale: Option<Vec<f64>>,
    row_scale: Option<Vec<f64>>,
}

impl DenseInput {
    /// Also returns ZᵀZ, if `one_pass` asks for it and the data allows it.
    pub fn new(
        job: &Job,
        x: Dense,
        options: &PcaOptions,
        one_pass: bool,
    ) -> Result<(Self, Option<Mat>)> {
        /// With fewer rows, a survey takes less time than guessing the mean.
        const LEAST_ROWS: usize = 16 * SAMPLE_SIZE;
        let is_plain = one_pass && x.rows() >= LEAST_ROWS && options.is_unweighted();
        match is_plain.then(|| Self::in_one_pass(job, x, options.centered)).transpose()?.flatten() {
            Some((input, products)) => Ok((input, Some(products))),
            None => Ok((Self::surveyed(job, x, options)?, None)),
        }
    }

    /// Takes the cross products about a guess of the mean, then corrects them. Returns `None` if the
    /// guess was poor, or if `x` holds NaN or extreme magnitudes.
    fn in_one_pass(job: &Job, x: Dense, centered: bool) -> Result<Option<(Self, Mat)>> {
        /// The correction may cancel this fraction of a sum of squares, which loses four bits.
        const CANCELLED: f64 = 15.0 / 16.0;

        let origin = vector_from_fn(job, x.cols(), |j| {
            if centered { sample_median(x.rows(), |i| x.get(i, j)) } else { 0.0 }
        })?;
        if !origin.iter().all(|entry| entry.is_finite()) {
            return Ok(None);
        }
        let CrossProducts { sums, mut products } =
            CrossProducts::of(job, Centered::new(x, &origin))?;
        let offsets =
            vector_from_fn(
                job,
                x.cols(),
                |j| if centered { sums[j] / x.rows() as f64 } else { 0.0 },
            )?;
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
        let mean = vector_from_fn(job, x.cols(), |j| origin[j] + offsets[j])?;
        let input = Self { mean, origin: Some(origin), unit: 1.0, ..Self::default() };
        Ok(SAFE_MAGNITUDES.contains(&total.sqrt()).then_some((input, products)))
    }

    fn surveyed(job: &Job, x: Dense, options: &PcaOptions) -> Result<Self> {
        let (n, p, heaviest) = (x.rows(), x.cols(), options.weights.map_or(1.0, largest));
        let weight = |i: usize| options.weights.map_or(1.0, |w| (w[i] / heaviest).max(SMALLEST));
        let Survey { mean, low, high, incomplete } = Survey::of(job, x, options.missing, weight)?;
        let reach = |j: usize, from: f64| {
            let distance = (high[j] - from).max(from - low[j]);
            if distance == 0.0 { 0.0 } else { distance.max(SMALLEST) }
        };

        let root_weights = match options.variable_weights {
            VariableWeights::Equal => None,
            VariableWeights::Given(weights) => Some(vector_from_fn(job, p, |j| weights[j].sqrt())?),
            VariableWeights::InverseVariance => Some(inverse_deviations(
                job,
                x,
                &mean,
                &vector_from_fn(job, p, |j| reach(j, mean[j]))?,
                weight,
            )?),
        };
        let root = |j: usize| root_weights.as_ref().map_or(1.0, |roots| roots[j]);
        let mean = if options.centered { mean } else { zeros(p)? };
        let extents = vector_from_fn(job, p, |j| reach(j, mean[j]) * root(j))?;
        let extent = largest(&extents).max(SMALLEST);
        let is_scaled = !options.is_unweighted() || !SAFE_MAGNITUDES.contains(&extent);
        let unit = if is_scaled { extent * heaviest.sqrt() } else { 1.0 };
        require_in_range(unit.is_finite() && mean.iter().all(|mean| mean.is_finite()))?;

        let scale = |j: usize| if extents[j] == 0.0 { 0.0 } else { root(j) / extent };
        Ok(Self {
            column_scale: is_scaled.then(|| vector_from_fn(job, p, scale)).transpose()?,
            row_scale: options
                .weights
                .map(|_| vector_from_fn(job, n, |i| weight(i).sqrt()))
                .transpose()?,
            kept: (!incomplete.is_empty()).then(|| others(job, &incomplete, n)).transpose()?,
            origin: None,
            mean,
            root_weights,
            unit,
            incomplete,
        })
    }

    pub fn z<'a>(&'a self, x: Dense<'a>) -> Centered<'a> {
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

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// The numbers below `count` that are not among the ascending `incomplete`.
fn others(job: &Job, incomplete: &[usize], count: usize) -> Result<Vec<usize>> {
    let mut passed = 0;
    vector_from_fn(job, count - incomplete.len(), |i| {
        while incomplete.get(passed) == Some(&(i + passed)) {
            passed += 1;
        }
        i + passed
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::Control;
    use crate::pca::input::sample::sample;

    fn takes_one_pass(column: &[f64]) -> bool {
        let x = Dense::strided(column, (column.len(), 1), 1);
        let input = |job: &Job| DenseInput::new(job, x, &PcaOptions::PLAIN, true);
        Control::default().run(0.0, input).expect("no error").1.is_some()
    }

    #[test]
    fn tall_data_takes_one_pass_unless_the_guess_of_its_mean_is_poor() {
        let mut column: Vec<f64> = (0..3100).map(|i| 1e6 + f64::from(i % 7)).collect();
        assert!(takes_one_pass(&column));
        sample(column.len()).for_each(|i| column[i] = 0.0);
        assert!(!takes_one_pass(&column));
    }
}
