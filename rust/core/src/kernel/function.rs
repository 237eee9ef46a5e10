//! The kernel functions, each applied to dot products and squared lengths.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use crate::simd::elementary::{exp2, power, tanh};
use crate::simd::{Line, vectorized};

/// In the order of LIBSVM's `-t` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelType {
    Linear,
    Polynomial,
    Rbf,
    Sigmoid,
    Precomputed,
}

impl KernelType {
    pub const ALL: [Self; 5] =
        [Self::Linear, Self::Polynomial, Self::Rbf, Self::Sigmoid, Self::Precomputed];

    /// The name in model files.
    pub fn name(self) -> &'static str {
        ["linear", "polynomial", "rbf", "sigmoid", "precomputed"][self as usize]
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
    /// The same kernel for points that are measured in units of `step`.
    pub(super) fn in_units_of(self, step: f64) -> Self {
        Self { gamma: self.gamma * step * step, ..self }
    }

    /// The time to apply the function, in multiply-adds.
    pub(super) fn cost(&self) -> f64 {
        match self.kind {
            KernelType::Linear | KernelType::Precomputed => 3.0,
            KernelType::Polynomial => 8.0,
            KernelType::Rbf => 18.0,
            KernelType::Sigmoid => 28.0,
        }
    }

    /// No value exceeds this in size, between points whose squared lengths are at most `norm`.
    pub(super) fn bound(&self, norm: f64) -> f64 {
        match self.kind {
            KernelType::Linear | KernelType::Precomputed => norm,
            KernelType::Polynomial => {
                (self.gamma * norm + self.coef0.abs()).powf(self.degree.into())
            }
            KernelType::Rbf | KernelType::Sigmoid => 1.0,
        }
    }

    /// Turns the dot products in the first `live` lanes of `lines` into kernel values.
    pub(super) fn apply(
        &self,
        row_norms: impl Iterator<Item = f64>,
        column_norms: &Line,
        live: usize,
        lines: &mut [Line],
    ) {
        vectorized!(simd => self.apply_with(simd, row_norms, &column_norms[..], live, lines));
    }

    #[inline(always)]
    fn apply_with<S: Simd>(
        &self,
        simd: S,
        row_norms: impl Iterator<Item = f64>,
        column_norms: &[f64],
        live: usize,
        lines: &mut [Line],
    ) {
        let Self { kind, degree, gamma, coef0 } = *self;
        let lanes = S::f64s::LEN;
        let live = live.next_multiple_of(lanes);
        macro_rules! map {
            (|$dot:ident, $norms:pat_param| $value:expr) => {
                for (line, row_norm) in lines.iter_mut().zip(row_norms) {
                    let norms = column_norms.chunks_exact(lanes);
                    for (place, norms) in line[..live].chunks_exact_mut(lanes).zip(norms) {
                        let $dot = S::f64s::from_slice(simd, place);
                        let $norms = S::f64s::from_slice(simd, norms) + row_norm;
                        $value.store_slice(place);
                    }
                }
            };
        }
        match kind {
            KernelType::Linear | KernelType::Precomputed => {}
            KernelType::Polynomial => map!(|dot, _| power(simd, dot.mul_add(gamma, coef0), degree)),
            KernelType::Rbf => {
                let rate = (gamma * LOG2_E).min(f64::MAX);
                map!(|dot, norms| exp2(simd, dot.mul_sub(2.0, norms) * rate));
            }
            KernelType::Sigmoid => map!(|dot, _| tanh(simd, dot.mul_add(gamma, coef0))),
        }
    }
}
