//! Sums and products of kernels, all computed from one dot product for each pair of points.
//!
//! As text, a formula is its words in prefix order, for example
//! `sum scale 0.7 polynomial 2 0.5 0 scale 0.3 rbf 0.1`.

use std::fmt;
use std::str::FromStr;

use super::standard::{Kernel, KernelType};
use crate::error::{ensure, invalid};
use crate::{Error, Result};

/// Bounds the depth of every recursion over a formula.
const MOST_WORDS: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Plain(Kernel),
    /// `u·v / (|u| |v|)`, and 0 if either is zero.
    Cosine,
    /// `|u| |v|`.
    NormProduct,
    Scaled(f64, Box<Self>),
    Sum(Box<[Self; 2]>),
    Product(Box<[Self; 2]>),
}

impl Formula {
    /// The linear kernel as a polynomial of degree 1, whose gamma can absorb a change of units.
    pub(crate) const LINEAR: Self =
        Self::Plain(Kernel { kind: KernelType::Polynomial, degree: 1, gamma: 1.0, coef0: 0.0 });

    /// The type of the kernel, if it is just one of LIBSVM's.
    pub(crate) fn plain(&self) -> Option<KernelType> {
        if let Self::Plain(kernel) = self { Some(kernel.kind) } else { None }
    }

    /// If the kernel depends only on distances, the shortest distance over which it changes much.
    pub(crate) fn length_scale(&self) -> Option<f64> {
        match self {
            Self::Plain(Kernel { kind: KernelType::Rbf, gamma, .. }) => Some(gamma.sqrt().recip()),
            Self::Scaled(_, inner) => inner.length_scale(),
            Self::Sum(parts) | Self::Product(parts) => {
                Some(parts[0].length_scale()?.min(parts[1].length_scale()?))
            }
            _ => None,
        }
    }

    /// The weight `a`, if this is a combination of the form `a u·v` plus a kernel that ignores
    /// shifts. Otherwise 0.
    pub(crate) fn linear_term(&self) -> f64 {
        if self.plain().is_some() { 0.0 } else { self.linear_weight().unwrap_or(0.0) }
    }

    fn linear_weight(&self) -> Option<f64> {
        match self {
            Self::Plain(Kernel { kind: KernelType::Polynomial, degree: 1, gamma, .. }) => {
                Some(*gamma)
            }
            Self::Scaled(weight, inner) => Some(weight * inner.linear_weight()?),
            Self::Sum(parts) => Some(parts[0].linear_weight()? + parts[1].linear_weight()?),
            _ => self.length_scale().map(|_| 0.0),
        }
    }

    pub(crate) fn has_cosine(&self) -> bool {
        match self {
            Self::Scaled(_, inner) => inner.has_cosine(),
            Self::Sum(parts) | Self::Product(parts) => parts.iter().any(Self::has_cosine),
            _ => *self == Self::Cosine,
        }
    }

    /// Splits `weight * inner` into its two factors. Any other formula has the weight 1.
    pub(crate) fn unscaled(&self) -> (f64, &Self) {
        if let Self::Scaled(weight, inner) = self { (*weight, inner) } else { (1.0, self) }
    }

    /// The same kernel for points that are measured in units of `step`.
    pub(crate) fn in_units_of(&self, step: f64) -> Self {
        let both =
            |parts: &[Self; 2]| Box::new(parts.each_ref().map(|part| part.in_units_of(step)));
        match self {
            Self::Plain(kernel) => {
                Self::Plain(Kernel { gamma: kernel.gamma * step * step, ..*kernel })
            }
            Self::NormProduct if step != 1.0 => {
                Self::Scaled(step * step, Box::new(Self::NormProduct))
            }
            Self::Cosine | Self::NormProduct => self.clone(),
            Self::Scaled(weight, inner) => Self::Scaled(*weight, Box::new(inner.in_units_of(step))),
            Self::Sum(parts) => Self::Sum(both(parts)),
            Self::Product(parts) => Self::Product(both(parts)),
        }
    }

    /// The time to turn one dot product into a kernel value.
    pub(crate) fn cost(&self) -> f64 {
        const PASS: f64 = 4.0;
        match self {
            Self::Plain(kernel) => kernel.cost(),
            Self::Cosine | Self::NormProduct => PASS,
            Self::Scaled(_, inner) => inner.cost(),
            Self::Sum(parts) | Self::Product(parts) => PASS + parts[0].cost() + parts[1].cost(),
        }
    }

    /// A bound on the absolute value of the kernel, for points whose norms are at most `norm`.
    pub(crate) fn bound(&self, norm: f64) -> f64 {
        self.evaluate(norm, &|kernel| kernel.bound(norm))
    }

    /// The value between a point with this `norm` and itself.
    pub(crate) fn with_itself(&self, norm: f64) -> f64 {
        self.evaluate(norm, &|kernel| kernel.with_itself(norm))
    }

    fn evaluate(&self, norm: f64, plain: &impl Fn(&Kernel) -> f64) -> f64 {
        match self {
            Self::Plain(kernel) => plain(kernel),
            Self::Cosine => f64::from(u8::from(norm > 0.0)),
            Self::NormProduct => norm,
            Self::Scaled(weight, inner) => weight * inner.evaluate(norm, plain),
            Self::Sum(parts) => parts.iter().map(|part| part.evaluate(norm, plain)).sum(),
            Self::Product(parts) => parts.iter().map(|part| part.evaluate(norm, plain)).product(),
        }
    }

    /// A bound on the rounding error, with the arguments and units of [`Kernel::error`].
    pub(crate) fn error(&self, norm: f64, largest_norm: f64, dot_error: f64) -> f64 {
        let error = |part: &Self| part.error(norm, largest_norm, dot_error);
        let inherited = match self {
            Self::Plain(kernel) => return kernel.error(norm, largest_norm, dot_error),
            Self::Cosine => dot_error,
            Self::NormProduct => 0.0,
            Self::Scaled(weight, inner) => weight * error(inner),
            Self::Sum(parts) => error(&parts[0]) + error(&parts[1]),
            Self::Product(parts) => {
                error(&parts[0]) * parts[1].bound(largest_norm)
                    + error(&parts[1]) * parts[0].bound(largest_norm)
            }
        };
        inherited + 4.0 * self.bound(largest_norm)
    }

    /// Whether `test` accepts every weight and gamma, and the bound of every part.
    pub(crate) fn all_sizes(&self, norm: f64, test: &impl Fn(f64) -> bool) -> bool {
        test(self.bound(norm))
            && match self {
                Self::Plain(kernel) => test(kernel.gamma),
                // The reciprocal of a short point's length may be of any size.
                Self::Cosine => false,
                Self::NormProduct => true,
                Self::Scaled(weight, inner) => test(*weight) && inner.all_sizes(norm, test),
                Self::Sum(parts) | Self::Product(parts) => {
                    parts.iter().all(|part| part.all_sizes(norm, test))
                }
            }
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Result<Self> {
        let name = words.next().ok_or_else(|| invalid!("the kernel's formula ends too early"))?;
        let mut number = |role: &str, least: f64| {
            let word = words.next().unwrap_or_default();
            let value =
                word.parse().ok().filter(|value: &f64| value.is_finite() && *value >= least);
            value.ok_or_else(|| invalid!("{word:?} cannot be the {role} of {name} in a kernel"))
        };
        let plain = |kind, degree, gamma, coef0| Self::Plain(Kernel { kind, degree, gamma, coef0 });
        Ok(match name {
            "linear" => Self::LINEAR,
            "polynomial" => {
                let degree = number("degree", 0.0)?;
                ensure!(
                    degree == f64::from(degree as u32),
                    "{degree} cannot be the degree of a kernel"
                );
                plain(
                    KernelType::Polynomial,
                    degree as u32,
                    number("gamma", 0.0)?,
                    number("coef0", f64::MIN)?,
                )
            }
            "rbf" => plain(KernelType::Rbf, 0, number("gamma", 0.0)?, 0.0),
            "sigmoid" => {
                plain(KernelType::Sigmoid, 0, number("gamma", 0.0)?, number("coef0", f64::MIN)?)
            }
            "cosine" => Self::Cosine,
            "norm_product" => Self::NormProduct,
            "scale" => Self::Scaled(number("weight", 0.0)?, Box::new(Self::read(words)?)),
            "sum" => Self::Sum(Box::new([Self::read(words)?, Self::read(words)?])),
            "product" => Self::Product(Box::new([Self::read(words)?, Self::read(words)?])),
            _ => return Err(invalid!("{name:?} is not a kernel")),
        })
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut words = text.split_whitespace();
        ensure!(
            words.clone().nth(MOST_WORDS).is_none(),
            "a kernel's formula may have {MOST_WORDS} words at most"
        );
        let formula = Self::read(&mut words)?;
        words.next().map_or(Ok(formula), |word| Err(invalid!("{word:?} follows a complete kernel")))
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Plain(Kernel { kind, degree, gamma, coef0 }) => match kind {
                _ if *self == Self::LINEAR => write!(f, "linear"),
                KernelType::Polynomial => write!(f, "polynomial {degree} {gamma:?} {coef0:?}"),
                KernelType::Rbf => write!(f, "rbf {gamma:?}"),
                KernelType::Sigmoid => write!(f, "sigmoid {gamma:?} {coef0:?}"),
                _ => write!(f, "{}", kind.name()),
            },
            Self::Cosine => write!(f, "cosine"),
            Self::NormProduct => write!(f, "norm_product"),
            Self::Scaled(weight, inner) => write!(f, "scale {weight:?} {inner}"),
            Self::Sum(parts) => write!(f, "sum {} {}", parts[0], parts[1]),
            Self::Product(parts) => write!(f, "product {} {}", parts[0], parts[1]),
        }
    }
}
