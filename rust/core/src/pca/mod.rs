//! Principal component analysis, with the outputs and conventions of MATLAB's `pca`.
//!
//! The centred and weighted data is Z = USVᵀ. Whichever of Z and Zᵀ is tall is called A. One
//! pass gives AᵀA, its eigenvectors are the singular vectors of the short side, and a second
//! pass multiplies A by them for the long side: the scores of tall data, the coefficients of
//! wide data. Z itself is never stored.
//!
//! [`Axes`] are the components alone, which sparse data and a [`Summary`] of blocks give too.

mod options;
mod table;

mod product;
mod source;

mod moments;
mod survey;

mod basis;
mod eigen;
mod spectrum;
mod variances;

mod fingerprint;
mod project;
mod sparse;
mod subspace;

mod fit;
mod outputs;

mod axes;
mod summary;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};

use crate::{Error, Result};

pub use axes::{Axes, Count};
pub use fingerprint::fingerprint;
pub use fit::Fit;
pub use options::{Algorithm, Missing, Options, VariableWeights};
pub use outputs::Distances;
pub use project::Components;
pub use subspace::Randomized;
pub use summary::Summary;
pub use variances::{Variances, components_for};

/// Runs one of faer's routines with the scratch space that it asks for.
fn with_scratch<T>(needed: StackReq, routine: impl FnOnce(&mut MemStack) -> T) -> Result<T> {
    let out_of_memory = |_| Error::OutOfMemory { bytes: needed.size_bytes() };
    Ok(routine(MemStack::new(&mut MemBuffer::try_new(needed).map_err(out_of_memory)?)))
}
