//! The covariance of data with NaN, where each entry uses the rows that have both of its columns.

use super::limits::require_memory;
use crate::Result;
use crate::control::Job;
use crate::error::ensure;
use crate::linalg::{Centered, Eigenproblem, Mat, NanRule, Operator};

/// Returns that covariance times its degrees of freedom, in the upper triangle, and those degrees.
///
/// As in MATLAB, the degrees of freedom are the most rows that two different columns share, less
/// one if the data is `centered`.
pub fn pairwise_products(job: &Job, z: Centered, centered: bool) -> Result<(Mat, usize)> {
    let (p, lost) = (z.cols(), f64::from(centered));
    require_memory(Eigenproblem::memory(p))?;
    let products = |nan| Centered { kept: None, nan, ..z }.cross_products(job);
    let (mut products, counts) = (products(NanRule::Zero)?, products(NanRule::Indicate)?);
    let pairs = (1..p).flat_map(|j| &counts.column(j)[..j]).copied();
    let degrees = pairs.reduce(f64::max).unwrap_or(counts.column(0)[0]) - lost;
    for j in 0..p {
        job.check()?;
        let entries = products.column_mut(j)[..=j].iter_mut().zip(counts.column(j));
        for (i, (product, &count)) in entries.enumerate() {
            ensure!(
                count > lost,
                "rows=\"pairwise\" finds too few rows, {count}, with values in both column {i} and \
                 column {j} of X (counting from 0)"
            );
            *product *= degrees / (count - lost);
        }
    }
    Ok((products, degrees as usize))
}
