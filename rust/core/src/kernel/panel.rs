//! Panels of points, and the kernel values between rows and a panel.

use std::sync::Mutex;

use super::formula::Formula;
use super::patch::{PATCH_ROWS, Patch, PatchBuffer, Sink};
use super::points::{Encode, Points};
use super::space::Layout;
use super::{Kernel, KernelType};
use crate::Result;
use crate::data::{Buffer, zeros};
use crate::simd::products::{self, Row};
use crate::simd::{Line, Real, WIDTH, vectors};

/// Up to [`WIDTH`] points, transposed.
pub struct Panel<'a, W> {
    points: &'a Points<W>,
    ids: &'a [u32],
    norms: &'a Line,
    lines: &'a [Line<W>],
    /// In the wide layout, the line of each position; line 0 stands for all unused ones.
    slots: &'a [u32],
}

impl<'a, W: Encode> Panel<'a, W> {
    /// The size of a stored panel, or 0 in the wide layout, whose panels are never stored.
    pub fn stored_bytes(points: &Points<W>) -> usize {
        let bytes = size_of::<Line>() + points.depth * size_of::<Line<W>>();
        if points.layout == Layout::Wide { 0 } else { bytes }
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
        sink: Sink<P>,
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
            sink(Patch {
                first_row: patch * PATCH_ROWS,
                first_column,
                live,
                lines: &buffer.lines[..rows.len()],
            });
        }
    }

    /// Turns the dot products in `buffer` into the values of `formula`.
    fn apply<P: Real>(&self, formula: &Formula, rows: &[Row<W>], buffer: &mut PatchBuffer<P>) {
        let (lines, norms) = (&mut buffer.lines[..rows.len()], rows.iter().map(|row| row.norm));
        match formula {
            Formula::Plain(kernel) if self.needs_sharpening(kernel) => {
                self.sharp_rbf(kernel, rows, lines);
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

    fn needs_sharpening(&self, kernel: &Kernel) -> bool {
        let blurred = |norm: f64| is_blurred(kernel.gamma, 2.0 * norm);
        kernel.kind == KernelType::Rbf
            && blurred(self.points.largest_norm)
            && self.norms.iter().any(|&norm| blurred(norm))
    }

    /// The RBF kernel for points so far from the origin that `|u|² + |v|² - 2 u·v` loses the
    /// distance between neighbours. Those few distances are summed term by term instead.
    fn sharp_rbf<P: Real>(&self, kernel: &Kernel, rows: &[Row<W>], lines: &mut [Line<P>]) {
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
    gamma * norms * f64::EPSILON > 1e-10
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

/// Transposes up to [`WIDTH`] points into `lines`, which has a line for every word.
fn transpose<W: Encode>(points: &Points<W>, ids: &[u32], lines: &mut [Line<W>]) {
    if points.layout == Layout::Dense {
        // Eight points at a time, so that each store fills a stretch of its line.
        for (group, ids) in ids.chunks(8).enumerate() {
            let rows: [&[W]; 8] = std::array::from_fn(|r| {
                &points.row(ids[r.min(ids.len() - 1)]).words[..lines.len()]
            });
            for (k, line) in lines.iter_mut().enumerate() {
                line[8 * group..][..8].copy_from_slice(&rows.map(|row| row[k]));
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

/// Scratch space in which panels are built for one use. It is kept between uses, because the
/// slots of wide data are expensive to allocate.
pub struct Packers<W>(Mutex<Vec<Packer<W>>>);

struct Packer<W> {
    lines: Buffer<Line<W>>,
    slots: Vec<u32>,
}

impl<W: Encode> Packers<W> {
    pub fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Lends `task` a panel of the given points.
    pub fn with_panel(
        &self,
        points: &Points<W>,
        ids: &[u32],
        task: impl FnOnce(&Panel<W>),
    ) -> Result<()> {
        // Never waiting for the lock keeps a model usable in a child that was forked mid-call.
        let taken = self.0.try_lock().ok().and_then(|mut idle| idle.pop());
        let mut packer = taken.unwrap_or(Packer { lines: Buffer::default(), slots: Vec::new() });
        let Packer { lines, slots } = &mut packer;
        let norms = &points.norms(ids);
        if points.layout == Layout::Wide {
            let rows = || ids.iter().map(|&id| points.row(id));
            let most = 1 + rows().map(|row| row.words.len()).sum::<usize>().min(points.depth);
            if lines.len() < most {
                *lines = Buffer::zeroed(most.next_power_of_two())?;
            }
            if slots.is_empty() {
                *slots = zeros(points.depth)?;
            }
            let (lines, mut used) = (&mut **lines, 0);
            for (lane, row) in rows().enumerate() {
                for (&k, &word) in row.positions.iter().zip(row.words) {
                    let slot = &mut slots[k as usize];
                    used += u32::from(*slot == 0);
                    *slot = if *slot == 0 { used } else { *slot };
                    lines[*slot as usize][lane] = word;
                }
            }
            task(&Panel { points, ids, norms, lines, slots });
            for (lane, row) in rows().enumerate() {
                row.positions
                    .iter()
                    .for_each(|&k| lines[slots[k as usize] as usize][lane] = W::zeroed());
            }
            rows().flat_map(|row| row.positions).for_each(|&k| slots[k as usize] = 0);
        } else {
            if lines.len() != points.depth {
                *lines = Buffer::zeroed(points.depth)?;
            }
            transpose(points, ids, lines);
            task(&Panel { points, ids, norms, lines, slots });
        }
        if let Ok(mut idle) = self.0.try_lock() {
            idle.push(packer);
        }
        Ok(())
    }
}
