//! From the data to its variances and the singular vectors of its short side.

use super::affine::work;
use super::array::Array;
use super::eigen::Eigenproblem;
use super::operator::Operator;
use super::options::{Algorithm, Missing, Options};
use super::require_room;
use super::source::Source;
use super::spectrum::{Accuracy, Spectrum};
use super::standard::Standard;
use super::variances::Variances;
use crate::Result;
use crate::control::{Control, Job};

/// A decomposition. Its large outputs are written later, to memory that the caller provides.
pub struct Fit<'a> {
    pub(super) x: Array<'a>,
    pub(super) standard: Standard,
    pub(super) spectrum: Spectrum,
    /// Whether the spectrum is that of the transpose.
    pub(super) wide: bool,
    /// The variance of each component, whether its vector was asked for or not.
    pub variances: Variances,
    /// The number of columns of `coeff` and `score`.
    pub components: usize,
}

impl<'a> Fit<'a> {
    pub fn new(x: Array<'a>, options: &Options, control: &Control) -> Result<Self> {
        let (n, p) = (x.rows(), x.cols());
        options.check((n, p))?;
        let most = options.components.unwrap_or(p).min(if options.economy { n } else { p });
        require_room(Eigenproblem::room(n.min(p)).max(p as f64 * most as f64))?;
        control.run(work(n, p, n.min(p)), |job| Self::decompose(job, x, options))
    }

    fn decompose(job: &Job, x: Array<'a>, options: &Options) -> Result<Self> {
        let (standard, products) = Standard::with_products(job, x, options, x.rows() >= x.cols())?;
        let (z, p, lost) = (standard.apply(x), x.cols(), usize::from(options.centered));
        let degrees = z.rows() - lost;
        let available = if options.economy { degrees.min(p) } else { p };
        let components = available.min(options.components.unwrap_or(p));

        let pairwise = options.missing == Missing::Pairwise && z.kept.is_some();
        let wide = z.rows() < p && !pairwise;
        let mut spectrum = if pairwise {
            require_room(Eigenproblem::room(p))?;
            Spectrum::pairwise(job, z, degrees, lost, components)?
        } else {
            let (a, reached) = (if wide { z.transposed() } else { z }, components.min(degrees));
            let wanted = if wide { reached } else { components };
            let problem =
                Eigenproblem::new(job, products.map_or_else(|| a.products(job), Ok)?.view())?;
            match options.algorithm {
                Algorithm::Eig => Spectrum::by_eig(job, &problem, wanted),
                Algorithm::Auto => {
                    Spectrum::refined(job, &a, problem, wanted, Accuracy::HalfDigits(reached))
                }
                Algorithm::Svd => {
                    Spectrum::refined(job, &a, problem, wanted, Accuracy::Singular(degrees))
                }
            }?
        };
        spectrum.values.truncate(degrees);
        let variances =
            Variances::of_all(&spectrum.values, available, degrees, p, standard.unit).checked()?;
        Ok(Self { x, standard, spectrum, wide, variances, components })
    }

    /// The variances, the mean, and the square roots of the variable weights if there are any.
    pub fn into_parts(self) -> (Variances, Vec<f64>, Option<Vec<f64>>) {
        (self.variances, self.standard.mean, self.standard.root_weights)
    }
}
