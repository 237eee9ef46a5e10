//! The RBF kernel for points far from the origin.
//!
//! For two such points that are close together, `|u|² + |v|² - 2 u·v` cancels to rounding error.
//! Those few distances are summed term by term instead.

use super::encoder::{HARMLESS_ROUNDING, Layout};
use super::points::{Encode, Points};
use crate::kernel::function::{Kernel, KernelType};
use crate::simd::products::Row;
use crate::simd::{Line, Real, WIDTH};

/// Whether `kernel` needs [`apply_rbf`] for a panel of `points` that have these `norms`.
pub fn is_needed<W>(kernel: &Kernel, points: &Points<W>, norms: &Line) -> bool {
    let cancels = |norm: f64| may_cancel(kernel.gamma, norm);
    kernel.kind == KernelType::Rbf
        && cancels(points.largest_norm)
        && norms.iter().any(|&norm| cancels(norm))
}

/// Turns `lines`, the dot products of `rows` with the points `ids`, into RBF values.
pub fn apply_rbf<W: Encode, P: Real>(
    kernel: &Kernel,
    rows: &[Row<W>],
    (points, ids, norms): (&Points<W>, &[u32], &Line),
    lines: &mut [Line<P>],
) {
    /// Beyond this exponent, a kernel value is too small for its error to matter.
    const NEGLIGIBLE: f64 = 40.0;
    /// A generous bound on the relative error of a dot product of any length.
    const DOT_ERROR: f64 = 1e-10;
    for (row, line) in rows.iter().zip(&mut *lines) {
        for ((place, &norm), &id) in line.iter_mut().zip(norms).zip(ids) {
            let mut distance = (row.norm + norm) - 2.0 * (*place).into();
            if may_cancel(kernel.gamma, row.norm.min(norm))
                && kernel.gamma * (distance - DOT_ERROR * (row.norm + norm)) < NEGLIGIBLE
            {
                distance = squared_distance(row, &points.row(id), points.layout);
            }
            // `apply` gets norms of zero below, so it computes the distance as -2 times this value.
            *place = P::round(-0.5 * distance);
        }
    }
    kernel.apply(std::iter::repeat(0.0), &[0.0; WIDTH], ids.len(), lines);
}

/// Whether rounding can reach the tenth digit of the RBF value of two points with this `norm`.
fn may_cancel(gamma: f64, norm: f64) -> bool {
    gamma * (2.0 * norm) * f64::EPSILON > HARMLESS_ROUNDING
}

fn squared_distance<W: Encode>(a: &Row<W>, b: &Row<W>, layout: Layout) -> f64 {
    let mut sum = a.outside + b.outside;
    if layout == Layout::Dense {
        return a.words.iter().zip(b.words).fold(sum, |sum, (a, b)| sum + a.squared_distance(*b));
    }
    let mut a = a.positions.iter().zip(a.words).peekable();
    let mut b = b.positions.iter().zip(b.words).peekable();
    while let Some(next) = a.peek().into_iter().chain(b.peek()).map(|entry| *entry.0).min() {
        let [a, b] = [&mut a, &mut b]
            .map(|row| row.next_if(|entry| *entry.0 == next).map_or(W::zeroed(), |entry| *entry.1));
        sum += a.squared_distance(b);
    }
    sum
}
