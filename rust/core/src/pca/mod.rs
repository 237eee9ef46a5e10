//! Principal component analysis, with the outputs and conventions of MATLAB's `pca`.
//!
//! The centred and weighted data is Z = USVᵀ. Whichever of Z and Zᵀ is tall is called A. One
//! pass gives AᵀA, its eigenvectors are the singular vectors of the short side, and a second
//! pass multiplies A by them for the long side: the scores of tall data, the coefficients of
//! wide data. Z itself is never stored.
//!
//! [`Axes`] are the components alone, which sparse data and a [`Summary`] of blocks give too.

mod array;
mod options;
mod table;

mod algebra;
mod basis;
mod eigen;
mod reflectors;

mod source;
mod tiles;

mod affine;
mod moments;

mod compressed;
mod operator;
mod sparse;
mod standard;
mod survey;

mod lanczos;
mod spectrum;
mod variances;

mod coefficients;
mod fingerprint;
mod project;

mod axes;
mod fit;
mod outputs;
mod summary;

use std::ops::Range;

pub use array::{Array, Data};
pub use axes::{Axes, Count, Method};
pub use fingerprint::fingerprint;
pub use fit::Fit;
pub use options::{Algorithm, Missing, Options, VariableWeights};
pub use outputs::Distances;
pub use project::Components;
pub use spectrum::Randomized;
pub use summary::Summary;
pub use variances::{Variances, components_for};

use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, reserve};

/// The values in a cache line, which is also the widest vector.
const LINE: usize = 8;
type Line = [f64; LINE];
/// 2⁶⁴ over the golden ratio. It is odd, as is its upper half, so multiplying loses no bit.
const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
/// Beside a matrix of norm one or more, this is as good as zero, yet safe to square and divide by.
const TINY: f64 = 1e-100;
/// Magnitudes of entries that need no scaling: even the squares of their cross products, and of
/// the rounding errors of those, stay within float64.
const SAFE: Range<f64> = 1e-40..1e40;

/// Cuts `range` into consecutive pieces of `len`, of which the last may be shorter.
fn cut(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(len.max(1)).map(move |start| start..end.min(start + len))
}

/// Cuts rows into runs that are summed apart. The cuts set the order of the additions, so they
/// depend on the shape alone. A run of at least `least` rows repays its own accumulator.
fn shares(rows: usize, least: usize) -> Vec<Range<usize>> {
    const MOST: usize = 16;
    let count = 1 << (rows / least.max(1)).clamp(1, MOST).ilog2();
    cut(0..rows, rows.div_ceil(count)).collect()
}

/// The vector of `entry` for each number below `len`, which may be as many as there are rows or
/// columns.
fn vector<T>(job: &Job, len: usize, mut entry: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    /// Entries between two checks.
    const CHECKED: usize = 1 << 20;
    let mut vector = Vec::new();
    reserve(&mut vector, len)?;
    for part in cut(0..len, CHECKED) {
        if part.len() == CHECKED {
            job.check()?;
        }
        vector.extend(part.map(&mut entry));
    }
    Ok(vector)
}

/// Fails at once if the system would not grant so many numbers. Asked for in parts, it may grant
/// each, and end the process when they are filled.
fn require_room(numbers: f64) -> Result<()> {
    /// Fewer numbers than this do not repay the call to the system.
    const FEW: f64 = 1e7;
    if numbers < FEW { Ok(()) } else { Buffer::<f64>::zeroed(numbers as usize).map(drop) }
}
