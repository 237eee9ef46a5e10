//! Panels of points, and the kernel values between rows and a panel.
//!
//! [`Panel::sweep`] is the one place where points become kernel values, in training and prediction.

use super::distance;
use super::encoder::Layout;
use super::patch::{AnySink, PATCH_ROWS, Patch, PatchBuffer};
use super::points::{Encode, Points};
use crate::kernel::function::Formula;
use crate::simd::products::{self, Row};
use crate::simd::{Line, Real, WIDTH, vectors};

/// Up to [`WIDTH`] points, transposed: each point has a lane, and each word a line.
pub struct Panel<'a, W> {
    pub(super) points: &'a Points<W>,
    pub(super) ids: &'a [u32],
    pub(super) norms: &'a Line,
    pub(super) lines: &'a [Line<W>],
    /// In the wide layout, the line for each position. Unused positions share line 0, all zeros.
    pub(super) slots: &'a [u32],
}

impl<'a, W: Encode> Panel<'a, W> {
    /// The size of a stored panel. Panels in the wide layout are never stored.
    pub fn stored_bytes(points: &Points<W>) -> usize {
        size_of::<Line>() + points.depth * size_of::<Line<W>>()
    }

    pub fn store(points: &Points<W>, ids: &[u32], out: &mut [u8]) {
        let (norms, lines) = out.split_at_mut(size_of::<Line>());
        *bytemuck::from_bytes_mut(norms) = points.norms(ids);
        transpose(points, ids, bytemuck::cast_slice_mut(lines));
    }

    /// The panel that [`Panel::store`] wrote at the start of `bytes`.
    pub fn stored(points: &'a Points<W>, ids: &'a [u32], bytes: &'a [u8]) -> Self {
        let (norms, lines) = bytes[..Self::stored_bytes(points)].split_at(size_of::<Line>());
        let (norms, lines) = (bytemuck::from_bytes(norms), bytemuck::cast_slice(lines));
        Self { points, ids, norms, lines, slots: &[] }
    }

    /// Hands `sink` the kernel values between `rows` and this panel. `formula` is in the
    /// points' units.
    pub fn sweep<P: Real>(
        &self,
        formula: &Formula,
        rows: &[Row<W>],
        first_column: usize,
        buffer: &mut PatchBuffer<P>,
        sink: AnySink,
    ) {
        let live = self.ids.len();
        for (patch, rows) in rows.chunks(PATCH_ROWS).enumerate() {
            let out = &mut buffer.lines;
            match self.points.layout {
                Layout::Dense => products::dense(rows, self.lines, live, out),
                Layout::Sparse => products::sparse(rows, self.lines, |k| k, live, out),
                Layout::Wide => {
                    products::sparse(rows, self.lines, |k| self.slots[k as usize], live, out);
                }
            }
            self.apply(formula, rows, buffer);
            let lines = &buffer.lines[..rows.len()];
            sink(Patch { first_row: patch * PATCH_ROWS, first_column, live, lines }.into());
        }
    }

    /// Turns the dot products in `buffer` into the values of `formula`.
    fn apply<P: Real>(&self, formula: &Formula, rows: &[Row<W>], buffer: &mut PatchBuffer<P>) {
        let (lines, norms) = (&mut buffer.lines[..rows.len()], rows.iter().map(|row| row.norm));
        match formula {
            Formula::Plain(kernel) if distance::is_needed(kernel, self.points, self.norms) => {
                distance::apply_rbf(kernel, rows, (self.points, self.ids, self.norms), lines);
            }
            Formula::Plain(kernel) => kernel.apply(norms, self.norms, self.ids.len(), lines),
            Formula::Cosine => {
                let inverse =
                    |norm: f64| P::round(if norm > 0.0 { norm.sqrt().recip() } else { 0.0 });
                vectors::with_outer(lines, norms.map(inverse), &self.norms.map(inverse), true);
            }
            Formula::NormProduct => {
                let length = |norm: f64| P::round(norm.sqrt());
                vectors::with_outer(lines, norms.map(length), &self.norms.map(length), false);
            }
            Formula::Scaled(weight, inner) => {
                self.apply(inner, rows, buffer);
                let weights = rows.iter().map(|_| P::round(*weight));
                vectors::with_outer(&mut buffer.lines, weights, &[P::round(1.0); WIDTH], true);
            }
            Formula::Sum(parts) | Formula::Product(parts) => {
                let [(a, first), (b, second)] = parts.each_ref().map(Formula::unscaled);
                let mut spare = buffer.next.take().unwrap_or_else(|| Box::new(PatchBuffer::new()));
                spare.lines[..rows.len()].copy_from_slice(lines);
                self.apply(second, rows, &mut spare);
                buffer.next = spare.next.take();
                self.apply(first, rows, buffer);
                let multiply = matches!(formula, Formula::Product(_));
                vectors::join(&mut buffer.lines[..rows.len()], a, &spare.lines, b, multiply);
                spare.next = buffer.next.take();
                buffer.next = Some(spare);
            }
        }
    }
}

/// Transposes up to [`WIDTH`] points into `lines`, which has a line for every word.
pub(super) fn transpose<W: Encode>(points: &Points<W>, ids: &[u32], lines: &mut [Line<W>]) {
    if points.layout == Layout::Dense {
        // Eight points at a time, so that each store fills a stretch of its line.
        for (group, ids) in ids.chunks(8).enumerate() {
            // Spelt out, because `array::map` is not always inlined, which doubles the time.
            let (n, row) = (lines.len(), |r: usize| points.row(ids[r.min(ids.len() - 1)]).words);
            let (a, b, c, d) = (&row(0)[..n], &row(1)[..n], &row(2)[..n], &row(3)[..n]);
            let (e, f, g, h) = (&row(4)[..n], &row(5)[..n], &row(6)[..n], &row(7)[..n]);
            for k in 0..n {
                let words = [a[k], b[k], c[k], d[k], e[k], f[k], g[k], h[k]];
                lines[k][8 * group..][..8].copy_from_slice(&words);
            }
        }
    } else {
        lines.fill([W::zeroed(); WIDTH]);
        for (lane, &id) in ids.iter().enumerate() {
            let row = points.row(id);
            row.positions
                .iter()
                .zip(row.words)
                .for_each(|(&k, &word)| lines[k as usize][lane] = word);
        }
    }
}
