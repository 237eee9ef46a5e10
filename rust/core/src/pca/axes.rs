//! The components alone, from dense or sparse data, by whichever solver is quickest.

use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Matrix, copied, zeros};
use crate::linalg::{Operator, PANEL, product_cost};
use crate::pca::input::centered_csr::SPARSE_COST;
use crate::pca::input::dense::DenseInput;
use crate::pca::input::limits::require_memory;
use crate::pca::input::options::{Algorithm, PcaOptions};
use crate::pca::input::sparse::SparseInput;
use crate::pca::solve::goal::{Count, DataMatrix, Factorization, Goal};
use crate::pca::solve::solver::{Shortcuts, SvdSolver};
use crate::pca::solve::variances::{Units, Variances};
use crate::simd::LANES;

pub struct Axes {
    pub mean: Vec<f64>,
    /// Row-major, with a row for each variable and a column for each component.
    pub coeff: Vec<f64>,
    /// The variances of the components, and of any others that the solver found.
    pub variances: Variances,
    /// The row-major scores, if they came at no cost.
    pub scores: Option<Vec<f64>>,
    pub solver: SvdSolver,
}

impl Axes {
    pub fn new(x: &Matrix, count: Count, shortcuts: Shortcuts, control: &Control) -> Result<Self> {
        /// The residual that Lanczos may leave for sparse data, as a fraction of the variance. The
        /// error of the variance is about its square.
        const SPARSE_TOLERANCE: f64 = 1e-10;
        let (n, p) = (x.rows(), x.cols());
        let (order, is_wide, k) = (n.min(p), n < p, count.fixed_or(n.min(p)));
        PcaOptions::PLAIN.check((n, p))?;
        count.check((n, p), order)?;
        // The components, and a few vectors such as the mean.
        require_memory(p as f64 * (5 + count.fixed_or(1)) as f64)?;
        let goal = |unit| {
            let units = Units { unit, degrees: n - 1, cols: p };
            Goal { count, algorithm: Algorithm::Auto, variances: order, units }
        };
        control.run(product_cost(n, p, order), |job| match *x {
            Matrix::Dense(x) => {
                // Each pass also reads and centres the data, which costs as much as `PANEL`
                // columns.
                let pass = |width: usize| 2.0 * product_cost(n, p, width + PANEL);
                let cost = product_cost(n.max(p), order, order / 2);
                let solver = SvdSolver::quickest(order, k, shortcuts, cost, pass)?;
                let one_pass = !is_wide && solver.uses_products();
                let (input, products) = DenseInput::new(job, x, &PcaOptions::PLAIN, one_pass)?;
                let z = input.z(x);
                let a = &if is_wide { z.transposed() } else { z };
                let data = DataMatrix { a, is_wide, column_squares: &|| z.column_squares(job) };
                let found = solver.solve(job, data, products, goal(input.unit), 0.0)?;
                Self::of(job, found, is_wide.then_some(a), copied(&input.mean)?, solver)
            }
            Matrix::Sparse(ref x) => {
                let SparseInput { z, mean, unit, column_squares } = SparseInput::new(job, x)?;
                let a = &if is_wide { z.transposed(job)? } else { z };
                let entries = (x.values().len() + n + p) as f64;
                let pass =
                    |width: usize| SPARSE_COST * entries * width.next_multiple_of(LANES) as f64;
                let solver =
                    SvdSolver::quickest(order, k, shortcuts, a.cross_products_cost(), pass)?;
                let data = DataMatrix { a, is_wide, column_squares: &|| copied(&column_squares) };
                let found = solver.solve(job, data, None, goal(unit), SPARSE_TOLERANCE)?;
                Self::of(job, found, is_wide.then_some(a), mean, solver)
            }
        })
    }

    /// `wide` is Zᵀ, if that was decomposed rather than Z.
    pub(super) fn of(
        job: &Job,
        mut found: Factorization,
        wide: Option<&dyn Operator>,
        mean: Vec<f64>,
        solver: SvdSolver,
    ) -> Result<Self> {
        let mut coeff = zeros(mean.len().saturating_mul(found.count))?;
        let signs = found.write_coefficients(job, wide, None, &mut coeff)?;
        found.variances.correct_rest(&coeff);
        let mut scores = None;
        if wide.is_some() && found.is_reliable() && !matches!(solver, SvdSolver::Randomized(_)) {
            let scores = scores.insert(zeros(found.spectrum.vectors.rows() * found.count)?);
            found.write_wide_scores(job, &signs, scores)?;
        }
        Ok(Self { mean, coeff, variances: found.variances, scores, solver })
    }
}
