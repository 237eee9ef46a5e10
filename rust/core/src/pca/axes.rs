//! The components alone, from dense or sparse data, by whichever method costs least.

use faer::{MatMut, MatRef};

use super::basis::orthonormalize_finely;
use super::fit::Fit;
use super::moments::sum_of_squares;
use super::options::Options;
use super::outputs::orient;
use super::product::PANEL;
use super::project::work;
use super::source::{Centered, Source, Transposed};
use super::sparse::{SCATTERED, Shifted};
use super::spectrum::Spectrum;
use super::subspace::{Operator, Pair, Randomized};
use super::survey::{Standard, require_in_range};
use super::table::Table;
use super::variances::Variances;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Csr, Dense, Matrix, Values, zeros};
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

    fn settle(self, variances: &Variances) -> usize {
        match self {
            Self::Exactly(count) => count,
            Self::Above(fraction) => variances.count_above(fraction),
            Self::Likeliest => variances.likeliest_count(),
        }
    }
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
    /// Exact, unless `randomized` is given and is the faster method.
    pub fn new(
        x: &Matrix,
        count: Count,
        randomized: Option<Randomized>,
        control: &Control,
    ) -> Result<Self> {
        let (n, p) = (x.rows(), x.cols());
        Options::plain(None).check((n, p))?;
        count.check((n, p), n.min(p))?;
        let axes = control.run(work(n, p, n.min(p)), |job| match x {
            Matrix::Dense(x) => Self::of_dense(job, *x, count, randomized),
            Matrix::Sparse(x) => Self::of_sparse(job, x, count, randomized),
        })?;
        require_in_range(axes.variances.beyond(0).is_finite()).map(|()| axes)
    }

    /// From the leading eigenvectors of the cross products.
    pub(super) fn of_vectors(
        job: &Job,
        mean: Vec<f64>,
        vectors: &Table,
        variances: Variances,
        count: Count,
    ) -> Result<Self> {
        let (p, k) = (mean.len(), count.settle(&variances));
        let mut coeff = zeros(p * k)?;
        MatMut::from_row_major_slice_mut(&mut coeff, p, k).copy_from(vectors.view().subcols(0, k));
        if k > 0 {
            orient(job, &mut coeff, &vec![1.0; p])?;
        }
        Ok(Self { mean, coeff, variances, scores: None })
    }

    fn of_dense(job: &Job, x: Dense, count: Count, randomized: Option<Randomized>) -> Result<Self> {
        let (short, long) = (x.rows().min(x.cols()), x.rows().max(x.cols()));
        let wanted = count.at_most(short);
        let direct = work(long, short, short / 2) + eigen_cost(short);
        // Each pass reads and centres the data again, and a narrow product does not hide that.
        let pass = |width: usize| work(long, short, width + PANEL);
        let faster = |method: &Randomized| randomized_cost(*method, wanted, pass) < direct;
        let Some(method) = randomized.filter(faster) else {
            return Self::exact(job, x, count, true);
        };

        let standard = Standard::survey(job, x, &Options::plain(None))?;
        let z = standard.apply(x);
        let mut axes = Self::approximate(job, &z, &Transposed(z), wanted, method)?;
        axes.variances.total = sum_of_squares(job, &z)?;
        axes.variances.unit = standard.unit;
        Ok(Self { mean: standard.mean, ..axes })
    }

    fn of_sparse(job: &Job, x: &Csr, count: Count, randomized: Option<Randomized>) -> Result<Self> {
        /// About how many blocks Lanczos multiplies by A or Aᵀ.
        const LANCZOS_PASSES: f64 = 80.0;
        let (z, mean, total) = Shifted::centered(x)?;
        let (zt, wide) = (z.transposed()?, x.rows() < x.cols());
        let (a, at) = if wide { (&zt, &z) } else { (&z, &zt) };
        let (short, wanted) = (a.cols(), count.at_most(a.cols()));

        let pass = |width: usize| {
            let sparse = SCATTERED * (x.values().len() + a.rows()) as f64;
            (sparse + 6.0 * short as f64 * width as f64) * width.max(PANEL / 2) as f64
        };
        let (direct, lanczos) =
            (a.products_cost() + eigen_cost(short), LANCZOS_PASSES * pass(wanted));
        let faster = |method: &Randomized| {
            wanted < short && randomized_cost(*method, wanted, pass) < direct.min(lanczos)
        };
        let mut axes = if let Some(method) = randomized.filter(faster) {
            Self::approximate(job, &z, &zt, wanted, method)?
        } else if wanted < short && lanczos < direct {
            Self::within(job, &z, &zt, Pair(a, at).converge(job, wanted.max(1))?.view(), wanted)?
        } else {
            let Spectrum { values, vectors } =
                Spectrum::refined(job, a, &a.products(job, at)?, wanted.max(1))?;
            let variances = Variances::of_all(&values, short, x.rows() - 1, x.cols());
            if !wide {
                return Self::of_vectors(job, mean, &vectors, variances, count);
            }
            let k = count.settle(&variances);
            let axes = Self::within(job, &z, &zt, vectors.view().subcols(0, k.max(1)), k)?;
            return Ok(Self { mean, variances, ..axes });
        };
        axes.variances.total = total;
        Ok(Self { mean, ..axes })
    }

    fn exact(job: &Job, x: Dense, count: Count, centered: bool) -> Result<Self> {
        let short = x.rows().min(x.cols());
        let options = Options { centered, ..Options::plain(Some(count.at_most(short).max(1))) };
        let mut fit = Fit::decompose(job, x, &options)?;
        fit.counts.variances = short;
        let variances = fit.variances();
        fit.counts.components = count.settle(&variances);
        let mut coeff = zeros(x.cols() * fit.components())?;
        let signs = fit.write_coefficients(job, &mut coeff)?;
        let mut scores =
            fit.scores_are_known().then(|| zeros(x.rows() * signs.len())).transpose()?;
        scores.iter_mut().for_each(|scores| fit.copy_scores(&signs, scores));
        Ok(Self { mean: fit.standard.mean, coeff, variances, scores })
    }

    fn approximate(
        job: &Job,
        z: &impl Operator,
        zt: &impl Operator,
        count: usize,
        method: Randomized,
    ) -> Result<Self> {
        let basis = if z.rows() < z.cols() {
            // For tall data, `within` multiplies once more.
            let method = Randomized { iterations: method.iterations + 1, ..method };
            Pair(zt, z).approximate(job, count, method)?
        } else {
            Pair(z, zt).approximate(job, count, method)?
        };
        Self::within(job, z, zt, basis.view(), count)
    }

    /// The first `count` components of Z, given a basis that holds its singular vectors on the
    /// short side. With Q such a basis on the side of the rows, they are those of the small QᵀZ.
    /// The caller supplies the mean and the total variance.
    fn within(
        job: &Job,
        z: &impl Operator,
        zt: &impl Operator,
        basis: MatRef<f64>,
        count: usize,
    ) -> Result<Self> {
        let (n, p, width) = (z.rows(), z.cols(), basis.ncols());
        let transposed = if n < p {
            zt.times(job, basis)?
        } else {
            let mut q = z.times(job, basis)?;
            orthonormalize_finely(job, MatMut::from_row_major_slice_mut(&mut q, n, width), 0)?;
            zt.times(job, MatRef::from_row_major_slice(&q, n, width))?
        };
        let mut small = zeros(transposed.len())?;
        MatMut::from_row_major_slice_mut(&mut small, width, p)
            .copy_from(MatRef::from_column_major_slice(&transposed, width, p));
        drop(transposed);

        let small = Dense::new(Values::F64(&small), width, p)?;
        let axes = Self::exact(job, small, Count::Exactly(count), false)?;
        let Variances { squares, unit, .. } = &axes.variances;
        let squares: Vec<f64> = squares.iter().map(|square| square * unit * unit).collect();
        Ok(Self { variances: Variances::of_all(&squares, count, n - 1, p), scores: None, ..axes })
    }
}

impl Operator for Centered<'_> {}
impl Operator for Transposed<'_> {}

/// The time of a symmetric eigenproblem, in multiply-adds. Memory sets its pace.
pub(super) fn eigen_cost(order: usize) -> f64 {
    2.0 * (order as f64).powi(3)
}

/// The time of the randomized method, given that of one product with a block of some width.
fn randomized_cost(method: Randomized, count: usize, pass: impl Fn(usize) -> f64) -> f64 {
    (2.0 * method.iterations as f64 + 4.0) * pass(count + method.oversamples)
}
