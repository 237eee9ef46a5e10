//! Updates of a symmetric matrix by a few outer products. Only its lower triangle is kept.

use fearless_simd::{f64x8, prelude::*};

use super::split::cut;
use super::tile::{PANEL, STRIP, add_tile};
use crate::Result;
use crate::control::Job;
use crate::simd::vectorized;

/// The most outer products in one update. A panel of that many stays in the first-level cache.
pub const RANK: usize = 48;

/// The storage of a symmetric [`super::Mat`], or of some vectors that are laid out like its columns.
#[derive(Clone, Copy)]
pub struct Triangle {
    pub order: usize,
    pub stride: usize,
}

impl Triangle {
    /// Subtracts `u vᵀ` for each vector `u` of `left` and `v` of `right`. `columns` are some of the
    /// matrix's, from column `first` on, which must be a multiple of [`STRIP`].
    pub fn subtract_products(
        self,
        job: &Job,
        (first, columns): (usize, &mut [f64]),
        left: &[f64],
        right: &[f64],
    ) -> Result<()> {
        /// Columns taken at a time: their factors stay in the first-level cache.
        const GROUP: usize = 2 * PANEL;
        let work = columns.len() * (left.len() / self.stride) / 8;
        let mut groups = (first..).step_by(GROUP).zip(columns.chunks_mut(GROUP * self.stride));
        let update = |(first, columns)| {
            vectorized!(simd => self.subtract_from_group(simd, first, columns, left, right));
            Ok(())
        };
        if job.pieces(work as f64) > 1 {
            job.each(groups, update)
        } else {
            groups.try_for_each(update)
        }
    }

    #[inline(always)]
    fn subtract_from_group<S: Simd>(
        self,
        simd: S,
        first: usize,
        columns: &mut [f64],
        left: &[f64],
        right: &[f64],
    ) {
        let Self { order, stride } = self;
        let mut columns: Vec<&mut [f64]> = columns.chunks_exact_mut(stride).collect();
        // Each strip's factors, negated, and the vectors in which they are not all zeros.
        let mut strips = Vec::with_capacity(columns.len().div_ceil(STRIP));
        for at in (first..first + columns.len()).step_by(STRIP) {
            let (mut factors, mut starts, mut count) = ([[0.0; STRIP]; RANK], [0; RANK], 0);
            for (k, vector) in left.chunks_exact(stride).enumerate() {
                let values = f64x8::from_slice(simd, &vector[at..at + STRIP]);
                (factors[count], starts[count]) = ((-values).to_array(), k * stride);
                count += usize::from(values.simd_ne(0.0).any_true());
            }
            strips.push((at, factors, starts, count));
        }
        for rows in cut(first..order, PANEL) {
            for ((at, factors, starts, count), out) in strips.iter().zip(columns.chunks_mut(STRIP))
            {
                let (factors, starts, top) =
                    (&factors[..*count], &starts[..*count], rows.start.max(*at));
                if top < rows.end && *count > 0 {
                    let right = |t: usize| &right[starts[t] + top..];
                    add_tile(simd, 0..*count, |t, r| factors[t][r], right, top..rows.end, out);
                }
            }
        }
    }
}
