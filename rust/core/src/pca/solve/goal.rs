//! What a solver is given, what it is asked for, and what it returns.

use super::variances::{Units, Variances};
use crate::Result;
use crate::control::Job;
use crate::error::ensure;
use crate::linalg::{Operator, Spectrum};
use crate::pca::input::options::Algorithm;

/// How many components to keep.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    Exactly(usize),
    /// The fewest that hold more than this fraction of the variance.
    Above(f64),
    /// The number with the greatest likelihood under probabilistic PCA.
    Likeliest,
}

impl Count {
    /// The fixed count, or `otherwise` if the count depends on the variances.
    pub(crate) fn fixed_or(self, otherwise: usize) -> usize {
        if let Self::Exactly(count) = self { count } else { otherwise }
    }

    pub(crate) fn check(self, (n, p): (usize, usize), available: usize) -> Result<()> {
        let count = self.fixed_or(available);
        ensure!(count <= available, "{n} rows of {p} columns do not have {count} components");
        ensure!(
            !matches!(self, Self::Likeliest) || n >= p,
            "\"mle\" needs as many rows as columns, but there are {n} rows of {p} columns"
        );
        Ok(())
    }

    pub(crate) fn of(self, job: &Job, variances: &Variances) -> Result<usize> {
        match self {
            Self::Exactly(count) => Ok(count),
            Self::Above(fraction) => Ok(variances.count_above(fraction)),
            Self::Likeliest => variances.likeliest_count(job),
        }
    }
}

/// The data as the solvers see it.
#[derive(Clone, Copy)]
pub struct DataMatrix<'a> {
    /// Zᵀ if the data is wide, and otherwise Z.
    pub a: &'a dyn Operator,
    pub is_wide: bool,
    /// Computes the sum of squares of each column of Z.
    pub column_squares: &'a dyn Fn() -> Result<Vec<f64>>,
}

#[derive(Clone, Copy)]
pub struct Goal {
    pub count: Count,
    pub algorithm: Algorithm,
    /// The number of variances to report.
    pub variances: usize,
    pub units: Units,
}

pub struct Factorization {
    /// The spectrum of A, without the values beyond the degrees of freedom.
    pub spectrum: Spectrum,
    pub variances: Variances,
    /// The number of components to return.
    pub count: usize,
}
