//! The RBF kernel for points so far from the origin that `|u|² + |v|² - 2 u·v` loses the distance
//! between neighbours. Those few distances are summed term by term instead.

use super::panel::Panel;
use super::points::Encode;
use super::space::{HARMLESS_ROUNDING, Layout};
use crate::kernel::function::standard::{Kernel, KernelType};
use crate::simd::products::Row;
use crate::simd::{Line, Real, WIDTH};

impl<W: Encode> Panel<'_, W> {
    pub(in crate::kernel) fn needs_sharpening(&self, kernel: &Kernel) -> bool {
        let blurred = |norm: f64| is_blurred(kernel.gamma, 2.0 * norm);
        kernel.kind == KernelType::Rbf
            && blurred(self.points.largest_norm)
            && self.norms.iter().any(|&norm| blurred(norm))
    }

    /// Turns the dot products in `lines` into kernel values.
    pub(in crate::kernel) fn sharp_rbf<P: Real>(
        &self,
        kernel: &Kernel,
        rows: &[Row<W>],
        lines: &mut [Line<P>],
    ) {
        /// Beyond this exponent, a kernel value is too small for its error to matter.
        const NEGLIGIBLE: f64 = 40.0;
        /// Far above the relative error of a dot product of any length.
        const DOUBT: f64 = 1e-10;
        for (row, line) in rows.iter().zip(&mut *lines) {
            for ((place, &norm), &id) in line.iter_mut().zip(self.norms).zip(self.ids) {
                let mut distance = (row.norm + norm) - 2.0 * (*place).into();
                if is_blurred(kernel.gamma, 2.0 * row.norm.min(norm))
                    && kernel.gamma * (distance - DOUBT * (row.norm + norm)) < NEGLIGIBLE
                {
                    distance = squared_distance(row, &self.points.row(id), self.points.layout);
                }
                // With norms of zero, this is the dot product that gives the distance.
                *place = P::round(-0.5 * distance);
            }
        }
        kernel.apply(std::iter::repeat(0.0), &[0.0; WIDTH], self.ids.len(), lines);
    }
}

/// Whether rounding in a sum of squared lengths can reach the tenth digit of an RBF value.
fn is_blurred(gamma: f64, norms: f64) -> bool {
    gamma * norms * f64::EPSILON > HARMLESS_ROUNDING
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
