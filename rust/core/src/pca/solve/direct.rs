//! All variances, from the eigenproblem of the cross products AᵀA.
//!
//! Variances that the eigenproblem cannot resolve are refined in two cases. If the algorithm asks
//! for it, they are refined on the data. If the columns are badly scaled, they are refined on a
//! Cholesky factor of AᵀA where possible. That factor has the same singular values as the data, and
//! needs no further pass over it.

use super::goal::{Count, DataMatrix, Factorization, Goal};
use super::scales::ColumnScales;
use super::variances::Variances;
use crate::Result;
use crate::control::Job;
use crate::error::{ensure, invalid};
use crate::linalg::{
    Centered, Eigenproblem, HALF_DIGITS, Mat, MatRef, Operator, PivotedCholesky, Resolution,
    Spectrum,
};
use crate::pca::input::options::Algorithm;

/// Where the cross products come from.
#[derive(Clone, Copy)]
pub enum Provenance<'a> {
    Data(DataMatrix<'a>),
    /// Blocks of rows that were not kept, so no refinement on the data is possible.
    Streamed,
    /// Different rows for each pair of columns. Such products need not be positive semidefinite.
    Pairwise,
}

pub fn solve_direct(
    job: &Job,
    products: Mat,
    from: Provenance,
    goal: Goal,
) -> Result<Factorization> {
    let (units, degrees) = (goal.units, goal.units.degrees);
    let data = if let Provenance::Data(data) = from { Some(data) } else { None };
    let wide = data.filter(|data| data.is_wide);
    let problem = Eigenproblem::new(job, products.view())?;
    let rounding = 4.0 * f64::EPSILON * degrees.max(units.cols) as f64;
    require_semidefinite(from, problem.is_semidefinite(rounding))?;

    let values = problem.values();
    let wanted = match goal.count {
        // The likelihood depends on the small variances too.
        Count::Likeliest => products.cols(),
        count => count.of(job, &Variances::new(&values, goal.variances, units))?,
    };
    let vectors = if wide.is_some() { wanted.min(degrees) } else { wanted };
    let mut resolution = match goal.algorithm {
        Algorithm::Eig => Resolution::ANY,
        Algorithm::Auto => Resolution { half_digits: wanted.min(degrees), ..Resolution::ANY },
        Algorithm::Svd => Resolution { singular: degrees, ..Resolution::ANY },
    };

    let mut scales = ColumnScales::default();
    if !(Resolution { half_digits: degrees, ..Resolution::ANY }).is_met(&values) {
        let squares =
            wide.map_or_else(|| Ok(products.diagonal()), |data| (data.column_squares)())?;
        scales = ColumnScales::new(squares, wide.is_some())?;
    }
    let mut cholesky = None;
    if scales.are_bad() {
        if wide.is_none() && resolution.is_met(&values) {
            cholesky = factorize(job, products.view(), from, wanted)?;
        }
        resolution = Resolution { half_digits: degrees, null: scales.null(), ..resolution };
    }
    drop(products);

    let factor = cholesky.as_ref().map(PivotedCholesky::factor);
    let factor = factor.as_ref().map(|factor| Centered::from(factor.dense().transposed()));
    let mut spectrum = match factor.as_ref().map(|a| a as &dyn Operator).or(data.map(|data| data.a))
    {
        Some(a) => Spectrum::refined(job, a, problem, None, vectors, resolution)?,
        None => Spectrum::new(job, &problem, vectors)?,
    };
    spectrum.values.truncate(degrees);
    let variances = Variances { scales, ..Variances::new(&spectrum.values, goal.variances, units) };
    let count = goal.count.of(job, &variances)?.min(wanted);
    Ok(Factorization { spectrum, variances: variances.checked()?, count })
}

/// The Cholesky factor of badly scaled cross products, or `None` if the data must be used instead.
///
/// The products lose whatever part of a column is below their rounding error. That matters if a
/// large column nearly depends on others, since the lost part may then outweigh the small columns.
fn factorize(
    job: &Job,
    products: MatRef,
    from: Provenance,
    wanted: usize,
) -> Result<Option<PivotedCholesky>> {
    /// The largest error allowed, as a fraction of a variance.
    const TOLERANCE: f64 = 1e-4;
    let (cholesky, squares) = (PivotedCholesky::new(job, products)?, products.diagonal());
    let (columns, residuals) = (0..squares.len(), &cholesky.residuals);
    require_semidefinite(from, columns.clone().all(|j| residuals[j] >= -HALF_DIGITS * squares[j]))?;

    // The accurate pivots are about as large as the variances of the components.
    let has_data = matches!(from, Provenance::Data(_));
    let accurate = cholesky.pivots.iter().filter(|&&j| residuals[j] > HALF_DIGITS * squares[j]);
    let needed = accurate.take(if has_data { squares.len() } else { wanted });
    let least = needed.map(|&j| residuals[j]).fold(f64::INFINITY, f64::min);
    let is_lost = |&j: &usize| f64::EPSILON * squares[j] > TOLERANCE * residuals[j].max(least);
    match columns.into_iter().find(is_lost) {
        None => Ok(Some(cholesky)),
        Some(_) if has_data => Ok(None),
        Some(j) => Err(invalid!(
            "column {j} of X (counting from 0) is far larger than some columns and nearly a \
             combination of others, so the covariance cannot resolve the small components; drop \
             or rescale that column, or fit all the complete rows at once"
        )),
    }
}

fn require_semidefinite(from: Provenance, holds: bool) -> Result<()> {
    ensure!(
        holds || !matches!(from, Provenance::Pairwise),
        "rows=\"pairwise\" gives a covariance that is not positive semidefinite; \
         use rows=\"complete\""
    );
    Ok(())
}
