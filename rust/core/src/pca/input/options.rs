//! The options of MATLAB's `pca`, and their checks.

use crate::Result;
use crate::error::ensure;

#[derive(Clone, Copy, Debug)]
pub struct PcaOptions<'a> {
    /// How many components to return; all by default.
    pub components: Option<usize>,
    pub centered: bool,
    /// Whether to leave out the components beyond the degrees of freedom.
    pub economy: bool,
    pub algorithm: Algorithm,
    pub missing: Missing,
    pub weights: Option<&'a [f64]>,
    pub variable_weights: VariableWeights<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// [`Algorithm::Eig`], then any wanted component that is too small for it is refined on the data.
    Auto,
    /// The same, refined until all singular values are as accurate as the data's rounding allows.
    Svd,
    /// The eigenvectors of the covariance or, for wide data, of the Gram matrix.
    Eig,
}

/// What to do about NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    DropRows,
    /// Each covariance comes from the rows that have both of its columns.
    Pairwise,
    Forbidden,
}

impl Missing {
    /// Infinity is never allowed.
    pub(crate) fn allows(self, value: f64) -> bool {
        value.is_finite() || (value.is_nan() && self != Self::Forbidden)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum VariableWeights<'a> {
    Equal,
    InverseVariance,
    Given(&'a [f64]),
}

impl PcaOptions<'_> {
    /// Centred data without weights or NaN.
    pub(crate) const PLAIN: Self = Self {
        components: None,
        centered: true,
        economy: true,
        algorithm: Algorithm::Auto,
        missing: Missing::Forbidden,
        weights: None,
        variable_weights: VariableWeights::Equal,
    };

    pub(crate) fn check(&self, (n, p): (usize, usize)) -> Result<()> {
        ensure!(n > 0 && p > 0, "X must have a row and a column, but its shape is ({n}, {p})");
        ensure!(u32::try_from(p).is_ok(), "X must have fewer than 2^32 columns, not {p}");
        if let Some(k) = self.components {
            let rule = "must be between 1 and the number of columns of X";
            ensure!((1..=p).contains(&k), "num_components {rule}, {p}, not {k}");
        }
        if let Some(weights) = self.weights {
            check_weights("weights", weights, n, "row")?;
        }
        if let VariableWeights::Given(weights) = self.variable_weights {
            check_weights("variable_weights", weights, p, "column")?;
        }
        Ok(())
    }

    pub(crate) fn is_unweighted(&self) -> bool {
        self.weights.is_none() && matches!(self.variable_weights, VariableWeights::Equal)
    }
}

fn check_weights(name: &str, weights: &[f64], count: usize, each: &str) -> Result<()> {
    let len = weights.len();
    ensure!(len == count, "{name} must have a value for each {each} of X, {count}, not {len}");
    for (i, &w) in weights.iter().enumerate() {
        ensure!(w > 0.0 && w.is_finite(), "{name} must be positive and finite: entry {i} is {w}");
    }
    Ok(())
}
