//! The components alone, from dense or sparse data, by whichever method costs least.

use super::affine::work;
use super::array::{Array, Data};
use super::eigen::Eigenproblem;
use super::lanczos::{self, Leading};
use super::moments::sum_of_squares;
use super::operator::Operator;
use super::options::Options;
use super::sparse::{SCATTERED, SparseStandard};
use super::spectrum::{Accuracy, Randomized, Spectrum, squares};
use super::standard::Standard;
use super::table::Table;
use super::tiles::PANEL;
use super::variances::Variances;
use super::{LINE, require_room};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Csr, copied, zeros};
use crate::error::ensure;

/// How many components to keep.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    Exactly(usize),
    /// The fewest that hold more than this fraction of the variance.
    Above(f64),
    /// As many as are likeliest to be more than noise.
    Likeliest,
}

impl Count {
    /// The most components that this can come to, of `available`.
    pub(super) fn at_most(self, available: usize) -> usize {
        if let Self::Exactly(count) = self { count } else { available }
    }

    pub(super) fn check(self, (n, p): (usize, usize), available: usize) -> Result<()> {
        let count = self.at_most(available);
        ensure!(count <= available, "{n} rows of {p} columns do not have {count} components");
        ensure!(
            !matches!(self, Self::Likeliest) || n >= p,
            "\"mle\" needs as many rows as columns, but there are {n} rows of {p} columns"
        );
        Ok(())
    }

    pub(super) fn settle(self, job: &Job, variances: &Variances) -> Result<usize> {
        match self {
            Self::Exactly(count) => Ok(count),
            Self::Above(fraction) => Ok(variances.count_above(fraction)),
            Self::Likeliest => variances.likeliest_count(job),
        }
    }
}

/// What may be left undone for a fixed count, where that saves time.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Nothing: all variances are found.
    Whole,
    /// The variances beyond the count.
    Leading,
    /// Those, and the convergence of the components.
    Randomized(Randomized),
}

pub struct Axes {
    pub mean: Vec<f64>,
    /// Row-major, with a row for each variable and a column for each component.
    pub coeff: Vec<f64>,
    /// Those of the components, and of any others that were found on the way.
    pub variances: Variances,
    /// The row-major scores, where they come at no cost.
    pub scores: Option<Vec<f64>>,
}

impl Axes {
    pub fn new(x: &Data, count: Count, method: Method, control: &Control) -> Result<Self> {
        let (n, p) = x.shape();
        Options::PLAIN.check((n, p))?;
        count.check((n, p), n.min(p))?;
        let request = Request { shape: (n, p), count, method };
        // The mean, its like, and the components.
        require_room(p as f64 * (4 + count.at_most(1)) as f64)?;
        control.run(work(n, p, n.min(p)), |job| match x {
            Data::Dense(x) => request.dense(job, *x),
            Data::Sparse(x) => request.sparse(job, x),
        })
    }

    /// The first `k` components of a `spectrum`, which is that of `wide` if that is given.
    /// The flag tells whether it is exact, and so holds the scores.
    pub(super) fn of_spectrum(
        job: &Job,
        spectrum: &Spectrum,
        wide: Option<(&dyn Operator, bool)>,
        k: usize,
        mean: Vec<f64>,
        variances: Variances,
    ) -> Result<Self> {
        let variances = variances.checked()?;
        let mut coeff = zeros(mean.len().saturating_mul(k))?;
        let signs = spectrum.write_coefficients(job, wide.map(|(a, _)| a), None, k, &mut coeff)?;
        let mut scores = None;
        if wide.is_some_and(|(_, is_exact)| is_exact) && spectrum.sound(k) == spectrum.scored(k) {
            let scores = scores.insert(zeros(spectrum.vectors.rows() * k)?);
            spectrum.write_scores(job, &signs, variances.unit, scores)?;
        }
        Ok(Self { mean, coeff, variances, scores })
    }
}

#[derive(Clone, Copy)]
struct Request {
    shape: (usize, usize),
    count: Count,
    method: Method,
}

#[derive(Clone, Copy)]
enum Route {
    /// All eigenvalues of the cross products.
    Direct,
    LanczosOnProducts,
    LanczosOnData,
    Randomized(Randomized),
}

/// The data as the solvers see it.
struct Problem<'a> {
    /// Z or its transpose, whichever is not wide.
    a: &'a dyn Operator,
    mean: Vec<f64>,
    unit: f64,
    /// What [`Leading`] allows.
    tolerance: f64,
}

impl Request {
    fn dense(self, job: &Job, x: Array) -> Result<Axes> {
        let ((n, p), short) = (self.shape, self.short());
        // Each pass reads and centres the data again, and a narrow product does not hide that.
        let pass = |width: usize| 2.0 * work(n, p, width + PANEL);
        let route = self.route(work(n.max(p), short, short / 2), pass)?;
        let in_one_pass = n >= p && matches!(route, Route::Direct | Route::LanczosOnProducts);
        let (standard, products) = Standard::with_products(job, x, &Options::PLAIN, in_one_pass)?;
        let z = standard.apply(x);
        let a = if n < p { z.transposed() } else { z };
        let problem =
            Problem { a: &a, mean: copied(&standard.mean)?, unit: standard.unit, tolerance: 0.0 };
        self.solve(job, route, problem, products, || sum_of_squares(job, z))
    }

    fn sparse(self, job: &Job, x: &Csr) -> Result<Axes> {
        /// The residual allowed, as a share of the value, whose error is about its square.
        const TOLERANCE: f64 = 1e-10;
        let SparseStandard { z, mean, unit, total } = SparseStandard::of(job, x)?;
        let a = if x.rows() < x.cols() { z.transposed(job)? } else { z };
        let entries = x.values().len() + x.rows() + x.cols();
        let pass = |width: usize| SCATTERED * (entries * width.next_multiple_of(LINE)) as f64;
        let route = self.route(a.products_cost(), pass)?;
        self.solve(job, route, Problem { a: &a, mean, unit, tolerance: TOLERANCE }, None, || {
            Ok(total)
        })
    }

    /// The quickest route that is allowed, given the time of the cross products and that of
    /// multiplying a block of some width by A and Aᵀ. Fails if it cannot fit.
    fn route(self, products: f64, pass: impl Fn(usize) -> f64) -> Result<Route> {
        let (short, k) = (self.short(), self.count.at_most(self.short()));
        let square = Eigenproblem::room(short);
        let mut routes = vec![(Route::Direct, products + Eigenproblem::cost(short), square)];
        if !matches!(self.method, Method::Whole) && 2 * lanczos::room(k) <= short {
            let (step, basis) =
                (work(short, short, lanczos::WIDTH), (short * lanczos::room(k)) as f64);
            routes.push((Route::LanczosOnProducts, products + self.lanczos_cost(step), square));
            routes.push((Route::LanczosOnData, self.lanczos_cost(pass(lanczos::WIDTH)), basis));
        }
        if let Method::Randomized(method) = self.method
            && k < short
        {
            let (width, passes) =
                (short.min(k + method.oversamples), method.iterations as f64 + 2.0);
            let time = passes * (pass(width) + 2.0 * work(short, width, width));
            routes.push((Route::Randomized(method), time, 2.0 * (short * width) as f64));
        }
        let (route, _, room) =
            routes.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or(routes[0]);
        require_room(room).map(|()| route)
    }

    /// The time of Lanczos, given that of one product with a block.
    fn lanczos_cost(self, product: f64) -> f64 {
        /// About how many blocks it takes, and one more for every two vectors.
        const STEPS: usize = 40;
        let k = self.count.at_most(self.short());
        let orthogonalizing = 2.0 * work(self.short(), lanczos::room(k), lanczos::WIDTH);
        (STEPS + k / 2) as f64 * (product + orthogonalizing)
    }

    /// `products` are those of A, if they are known, and `total` gives the sum of its squares.
    fn solve(
        self,
        job: &Job,
        route: Route,
        problem: Problem,
        products: Option<Table>,
        total: impl FnOnce() -> Result<f64>,
    ) -> Result<Axes> {
        let ((n, p), Problem { a, mean, unit, tolerance }) = (self.shape, problem);
        let (order, count) = (self.short(), self.count.at_most(self.short()));
        let products = || products.map_or_else(|| a.products(job), Ok);
        let leading = Leading { a, products: None, order, count, tolerance };
        let variances = |squares: &[f64], len| Variances::of_all(squares, len, n - 1, p, unit);

        let (mut spectrum, total) = match route {
            Route::Direct => {
                let problem = Eigenproblem::new(job, products()?.view())?;
                let wanted = match self.count {
                    // The evidence rests on the small variances too.
                    Count::Likeliest => order,
                    count => count.settle(job, &variances(&squares(&problem), order))?,
                };
                let accuracy = Accuracy::HalfDigits(wanted.min(n - 1));
                (Spectrum::refined(job, a, problem, wanted, accuracy)?, None)
            }
            Route::LanczosOnProducts => {
                let mut products = products()?;
                products.mirror(job)?;
                let trace = (0..order).map(|j| products.column(j)[j]).sum();
                (
                    Spectrum::leading(job, Leading { products: Some(products.view()), ..leading })?,
                    Some(trace),
                )
            }
            Route::LanczosOnData => (Spectrum::leading(job, leading)?, Some(total()?)),
            Route::Randomized(method) => {
                (Spectrum::randomized(job, a, order, count, method)?, Some(total()?))
            }
        };
        spectrum.values.truncate(n - 1);
        let variances = match total {
            Some(total) => Variances { total, ..variances(&spectrum.values, count) },
            None => variances(&spectrum.values, order),
        };
        let k = self.count.settle(job, &variances)?.min(spectrum.vectors.cols());
        let is_exact = !matches!(route, Route::Randomized(_));
        Axes::of_spectrum(job, &spectrum, (n < p).then_some((a, is_exact)), k, mean, variances)
    }

    fn short(self) -> usize {
        self.shape.0.min(self.shape.1)
    }
}
