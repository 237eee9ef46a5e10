//! The choice between the direct solver and the iterative ones, by their estimated times.

use super::direct::{Provenance, solve_direct};
use super::goal::{DataMatrix, Factorization, Goal};
use super::scales::ColumnScales;
use super::variances::Variances;
use crate::Result;
use crate::control::Job;
use crate::linalg::{Eigenproblem, Lanczos, Mat, Randomized, product_cost};
use crate::pca::input::limits::require_memory;

/// The shortcuts that a solver may take to save time, if the number of components is fixed.
#[derive(Clone, Copy, Debug)]
pub struct Shortcuts {
    /// Whether the variances beyond the count may be left out.
    pub truncated: bool,
    /// The method by which the components may be approximated.
    pub randomized: Option<Randomized>,
}

#[derive(Clone, Copy, Debug)]
pub enum SvdSolver {
    Direct,
    LanczosOnProducts,
    LanczosOnData,
    Randomized(Randomized),
}

impl SvdSolver {
    /// The quickest solver allowed for `k` components, if AᵀA has this `order`. Fails if that
    /// solver would not fit in memory.
    ///
    /// `products` is the time to form AᵀA. `pass` gives the time to multiply a block of some width
    /// by A and then by Aᵀ. Times are in multiply-adds.
    pub(crate) fn quickest(
        order: usize,
        k: usize,
        shortcuts: Shortcuts,
        products: f64,
        pass: impl Fn(usize) -> f64,
    ) -> Result<Self> {
        let (square, basis) = (Eigenproblem::memory(order), Lanczos::basis_size(k));
        let mut choices = vec![(Self::Direct, products + Eigenproblem::cost(order), square)];
        if shortcuts.truncated && 2 * basis <= order {
            /// Lanczos takes about this many steps, and one more for every two vectors.
            const STEPS: usize = 40;
            let orthogonalizing = 2.0 * product_cost(order, basis, Lanczos::BLOCK);
            let time = |step: f64| (STEPS + k / 2) as f64 * (step + orthogonalizing);
            let on_products = products + time(product_cost(order, order, Lanczos::BLOCK));
            choices.push((Self::LanczosOnProducts, on_products, square));
            choices.push((Self::LanczosOnData, time(pass(Lanczos::BLOCK)), (order * basis) as f64));
        }
        if let Some(method) = shortcuts.randomized.filter(|_| k < order) {
            let width = order.min(k + method.oversamples);
            let step = pass(width) + 2.0 * product_cost(order, width, width);
            let time = (method.iterations as f64 + 2.0) * step;
            choices.push((Self::Randomized(method), time, 2.0 * (order * width) as f64));
        }
        let quickest = choices.iter().min_by(|a, b| a.1.total_cmp(&b.1));
        let &(solver, _, memory) = quickest.unwrap_or(&choices[0]);
        require_memory(memory).map(|()| solver)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::LanczosOnProducts => "lanczos on products",
            Self::LanczosOnData => "lanczos on data",
            Self::Randomized(_) => "randomized",
        }
    }

    pub(crate) fn uses_products(self) -> bool {
        matches!(self, Self::Direct | Self::LanczosOnProducts)
    }

    /// `products` is AᵀA if that is known already, and `tolerance` is that of [`Lanczos`].
    pub(crate) fn solve(
        self,
        job: &Job,
        data: DataMatrix,
        mut products: Option<Mat>,
        goal: Goal,
        tolerance: f64,
    ) -> Result<Factorization> {
        let (a, count) = (data.a, goal.count.fixed_or(0));
        if self.uses_products() && products.is_none() {
            products = Some(a.cross_products(job)?);
        }
        let squares = match products {
            Some(products) if matches!(self, Self::Direct) => {
                return solve_direct(job, products, Provenance::Data(data), goal);
            }
            Some(ref products) if !data.is_wide => products.diagonal(),
            _ => (data.column_squares)()?,
        };
        let (total, scales) =
            (squares.iter().sum::<f64>(), ColumnScales::new(squares, data.is_wide)?);
        let mut spectrum = if let Self::Randomized(method) = self {
            method.solve(job, a, count, scales.null())?
        } else {
            products.iter_mut().try_for_each(|products| products.mirror(job))?;
            let products = products.as_ref().map(Mat::view);
            Lanczos { a, products, count, tolerance, null: scales.null() }.solve(job)?
        };
        spectrum.values.truncate(goal.units.degrees);
        let found = Variances::new(&spectrum.values, count, goal.units);
        let rest = Some((total - found.total()).max(0.0));
        Ok(Factorization {
            spectrum,
            variances: Variances { rest, scales, ..found }.checked()?,
            count,
        })
    }
}
