//! LIBSVM's kernels, computed from dot products and norms, with bounds on their size and error.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use crate::simd::elementary::{exp2, power, tanh};
use crate::simd::{Line, Real, has_32_registers, splat, vectorized};

/// The error of `exp2` and `tanh`, in unit roundoffs.
const ELEMENTARY_ERROR: f64 = 4.0;

/// In the order of LIBSVM's `-t` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelType {
    Linear,
    Polynomial,
    Rbf,
    Sigmoid,
    Precomputed,
    /// Not one of LIBSVM's. The kernel is given by a formula, and its parameters are unused.
    Combined,
}

impl KernelType {
    pub const ALL: [Self; 6] = [
        Self::Linear,
        Self::Polynomial,
        Self::Rbf,
        Self::Sigmoid,
        Self::Precomputed,
        Self::Combined,
    ];

    /// The name in model files.
    pub fn name(self) -> &'static str {
        ["linear", "polynomial", "rbf", "sigmoid", "precomputed", "combined"][self as usize]
    }

    pub fn has_gamma(self) -> bool {
        matches!(self, Self::Polynomial | Self::Rbf | Self::Sigmoid)
    }

    pub fn has_coef0(self) -> bool {
        matches!(self, Self::Polynomial | Self::Sigmoid)
    }
}

/// Like LIBSVM's, a kernel keeps the parameters that its type does not use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel {
    pub kind: KernelType,
    pub degree: u32,
    pub gamma: f64,
    pub coef0: f64,
}

impl Kernel {
    /// The time to turn one dot product into a kernel value.
    pub(crate) fn cost(&self) -> f64 {
        match self.kind {
            KernelType::Linear | KernelType::Precomputed | KernelType::Combined => 3.0,
            KernelType::Polynomial => 8.0,
            KernelType::Rbf => 18.0,
            KernelType::Sigmoid => 28.0,
        }
    }

    /// A bound on the absolute value of the kernel, for points whose norms are at most `norm`.
    pub(crate) fn bound(&self, norm: f64) -> f64 {
        match self.kind {
            KernelType::Linear | KernelType::Precomputed | KernelType::Combined => norm,
            KernelType::Polynomial => {
                (self.gamma * norm + self.coef0.abs()).powf(self.degree.into())
            }
            KernelType::Rbf | KernelType::Sigmoid => 1.0,
        }
    }

    /// The value between a point with this `norm` and itself.
    pub(crate) fn with_itself(&self, norm: f64) -> f64 {
        match self.kind {
            KernelType::Linear | KernelType::Precomputed | KernelType::Combined => norm,
            KernelType::Polynomial => (self.gamma * norm + self.coef0).powi(self.degree as i32),
            KernelType::Rbf => 1.0,
            KernelType::Sigmoid => (self.gamma * norm + self.coef0).tanh(),
        }
    }

    /// A bound on the error of any value between a point with this `norm` and another point.
    /// `dot_error` is the relative error of their dot product. Both are in unit roundoffs.
    pub(crate) fn error(&self, norm: f64, largest_norm: f64, dot_error: f64) -> f64 {
        let argument_error =
            (dot_error + 3.0) * self.gamma * (norm * largest_norm).sqrt() + 2.0 * self.coef0.abs();
        match self.kind {
            KernelType::Linear | KernelType::Precomputed | KernelType::Combined => {
                dot_error * (norm * largest_norm).sqrt()
            }
            // If v is at distance r from u, then |v|² <= 2|u|² + 2r², and K(u, v) γr² <= 1/e.
            KernelType::Rbf => {
                ELEMENTARY_ERROR + (dot_error + 3.0) * (3.0 * self.gamma * norm + 1.0)
            }
            KernelType::Polynomial => {
                let lower = Self { degree: self.degree.saturating_sub(1), ..*self };
                f64::from(self.degree)
                    * (lower.bound(largest_norm) * argument_error + self.bound(largest_norm))
            }
            KernelType::Sigmoid => ELEMENTARY_ERROR + argument_error,
        }
    }

    /// For RBF, a bound on the mean error of some kernel values in one row, given their `mean`.
    pub(crate) fn mean_error(&self, norm: f64, dot_error: f64, mean: f64) -> Option<f64> {
        /// Allows for the error in `mean` itself.
        const MARGIN: f64 = 1.05;
        // γr² is -ln K, and -K ln K is concave, so its mean is at most its value at the mean.
        let mean = mean.clamp(f64::MIN_POSITIVE, 1.0);
        let norms = 3.0 * self.gamma * norm - 2.0 * mean.ln() + 1.0;
        (self.kind == KernelType::Rbf)
            .then_some(MARGIN * mean * (ELEMENTARY_ERROR + (dot_error + 3.0) * norms))
    }

    /// Turns the dot products in the first `live` lanes of `lines` into kernel values.
    pub(crate) fn apply<P: Real>(
        &self,
        row_norms: impl Iterator<Item = f64>,
        column_norms: &Line,
        live: usize,
        lines: &mut [Line<P>],
    ) {
        if self.kind.has_gamma() {
            vectorized!(simd => self.apply_with(simd, row_norms, column_norms, live, lines));
        }
    }

    #[inline(always)]
    fn apply_with<S: Simd, P: Real>(
        self,
        simd: S,
        row_norms: impl Iterator<Item = f64>,
        column_norms: &Line,
        live: usize,
        lines: &mut [Line<P>],
    ) {
        let lanes = P::Native::<S>::LEN;
        if live <= lanes {
            self.apply_by::<S, P, 1>(simd, row_norms, column_norms, live, lines);
        } else if live > 4 * lanes && has_32_registers::<S>() {
            self.apply_by::<S, P, 8>(simd, row_norms, column_norms, live, lines);
        } else {
            self.apply_by::<S, P, 4>(simd, row_norms, column_norms, live, lines);
        }
    }

    /// Applies the function to `N` SIMD vectors at a time.
    #[inline(always)]
    fn apply_by<S: Simd, P: Real, const N: usize>(
        self,
        simd: S,
        row_norms: impl Iterator<Item = f64>,
        column_norms: &Line,
        live: usize,
        lines: &mut [Line<P>],
    ) {
        let (span, column_norms) = (N * P::Native::<S>::LEN, column_norms.map(P::round));
        for (line, norm) in lines.iter_mut().zip(row_norms) {
            let stretches = line.chunks_exact_mut(span).zip(column_norms.chunks_exact(span));
            for (dots, norms) in stretches.take(live.div_ceil(span)) {
                self.apply_to::<S, P, N>(simd, norm, norms, dots);
            }
        }
    }

    /// Applies the function to the first `N` vectors of `dots`.
    #[inline(always)]
    fn apply_to<S: Simd, P: Real, const N: usize>(
        self,
        simd: S,
        norm: f64,
        norms: &[P],
        dots: &mut [P],
    ) {
        let lanes = P::Native::<S>::LEN;
        let rate = P::round((self.gamma * LOG2_E).min(f64::MAX));
        let mut x = [splat::<S, P>(simd, 0.0); N];
        for (n, x) in x.iter_mut().enumerate() {
            let dot = P::Native::<S>::from_slice(simd, &dots[n * lanes..][..lanes]);
            *x = if self.kind == KernelType::Rbf {
                let norms =
                    P::Native::<S>::from_slice(simd, &norms[n * lanes..][..lanes]) + P::round(norm);
                dot.mul_sub(P::round(2.0), norms) * rate
            } else {
                dot.mul_add(P::round(self.gamma), P::round(self.coef0))
            };
        }
        match self.kind {
            KernelType::Rbf => exp2::<S, P, N>(simd, &mut x),
            KernelType::Polynomial => power::<S, P, N>(simd, &mut x, self.degree),
            _ => tanh::<S, P, N>(simd, &mut x),
        }
        for (n, x) in x.iter().enumerate() {
            x.store_slice(&mut dots[n * lanes..][..lanes]);
        }
    }
}
