//! The choice of the fastest [`KernelSource`] that is accurate enough.

use super::encode::{Encode, Encoder, Origin, Points};
use super::function::{Formula, KernelType};
use super::source::{Callback, Ingredients, KernelSource, precomputed};
use crate::Result;
use crate::control::Job;
use crate::data::{Matrix, numbers};
use crate::simd::Real;

/// Where kernel values come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Formula(Formula),
    External(Callback),
    /// The data is the square kernel matrix itself, without a column of serial numbers.
    Square,
}

/// What a [`KernelSource`] may do for speed.
#[derive(Clone, Copy)]
pub struct Liberties {
    /// Whether the points may be moved together, which changes a linear kernel's values.
    pub centre: bool,
    /// The typical error of a value that can be tolerated until it is corrected.
    pub error: f64,
}

/// The fastest source for `x`, and the point from which it measures a linear kernel.
pub fn source<'a>(
    definition: &Definition,
    x: &'a Matrix,
    liberties: Liberties,
    job: &Job,
) -> Result<(KernelSource<'a>, Origin)> {
    let all = numbers(x.rows());
    let kernel = match definition {
        Definition::External(callback) => {
            return Ok((callback.source(&all, job)?, Vec::new()));
        }
        Definition::Square => return Ok((precomputed::square(x, job)?, Vec::new())),
        Definition::Formula(formula) => formula,
    };
    if kernel.plain() == Some(KernelType::Precomputed) {
        return Ok((precomputed::numbered(x, job)?, Vec::new()));
    }
    let linear = kernel.plain() == Some(KernelType::Linear);
    let shift = liberties.centre && (linear || kernel.linear_term() > 0.0);
    let encoder = Encoder::survey(x, kernel, shift)?;
    let origin = if shift { encoder.origin_entries() } else { Vec::new() };
    // A linear kernel works through weight vectors, which need float64.
    let (kernel, linear) = if linear {
        (&Formula::LINEAR, Some(Points::real(&encoder, x, &all, job)?))
    } else {
        (kernel, None)
    };

    let single = f32::ROUNDING * kernel.error(encoder.typical_norm, encoder.typical_norm, 0.0)
        < liberties.error;
    let parts = Ingredients { formula: kernel.clone(), x, encoder, linear };
    let source = match Points::<i32>::encode(&parts.encoder, x, &all, job)? {
        Some(points) if single && suits_single(kernel, &points) => parts.source::<_, f32>(points),
        Some(points) => parts.source::<_, f64>(points),
        None => {
            let points =
                if single { Points::<f32>::encode(&parts.encoder, x, &all, job)? } else { None };
            if let Some(points) = points.filter(|points| suits_single(kernel, points)) {
                parts.source::<_, f32>(points)
            } else {
                let real = || Points::real(&parts.encoder, x, &all, job);
                let points = parts.linear.clone().map_or_else(real, Ok)?;
                parts.source::<_, f64>(points)
            }
        }
    };
    Ok((source, origin))
}

/// Whether single precision has the range for these points, and the digits for the farthest.
fn suits_single<W: Encode>(kernel: &Formula, points: &Points<W>) -> bool {
    const WORST_ERROR: f64 = 1e-2;
    let (kernel, norm) = (kernel.in_units_of(points.unit), points.largest_norm);
    SINGLE_RANGE.contains(&norm)
        && kernel.all_sizes(norm, &|size| SINGLE_RANGE.contains(&size))
        && f32::ROUNDING * kernel.error(norm, norm, 0.0) < WORST_ERROR * kernel.bound(norm)
}

/// Sizes that single precision can hold even when they are squared.
pub const SINGLE_RANGE: std::ops::Range<f64> = 1e-12..1e12;
