//! Principal component analysis, with the outputs and conventions of MATLAB's `pca`.
//!
//! The centred and weighted data is Z = USVᵀ, and is never stored. A is Z for tall data and Zᵀ for
//! wide data, so AᵀA is the smaller matrix of cross products. Its eigenvectors are V or U, and a
//! second pass over the data multiplies A by them to get the other factor.
//!
//! [`Fit`] gives all of MATLAB's outputs for dense data. [`Axes`] are the components alone, from
//! dense data, sparse data or [`Moments`]. [`Components`] applies them to other rows.

/// From the caller's data to A.
mod input {
    pub mod centered_csr;
    pub mod csr_passes;
    pub mod dense;
    pub mod limits;
    pub mod options;
    pub mod pairwise;
    pub mod sample;
    pub mod sparse;
    pub mod survey;
}

/// From A to the variances and singular vectors.
mod solve {
    pub mod direct;
    pub mod goal;
    pub mod scales;
    pub mod solver;
    pub mod variances;
}

/// From those to coefficients and scores.
mod output {
    pub mod coefficients;
    pub mod components;
    pub mod fingerprint;
}

mod axes;
mod fit;
mod moments;

pub use crate::linalg::Randomized;
pub use axes::Axes;
pub use fit::Fit;
pub use input::options::{Algorithm, Missing, PcaOptions, VariableWeights};
pub use moments::Moments;
pub use output::components::Components;
pub use output::fingerprint::fingerprint;
pub use solve::goal::Count;
pub use solve::solver::{Shortcuts, SvdSolver};
pub use solve::variances::Variances;
