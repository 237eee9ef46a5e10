//! Kernel expansions: weighted sums of rows of a kernel matrix, such as decision functions.
//!
//! They are summed a patch at a time, so that no row is ever stored.

use fearless_simd::f64x2;
use fearless_simd::prelude::*;

use crate::Result;
use crate::data::Buffer;
use crate::kernel::encode::{PATCH_ROWS, Patch};
use crate::simd::products::add_lines;
use crate::simd::{Line, Real, WIDTH, vectorized};

/// One expansion with a weight for every row, which the patches of a sweep add to `out`.
pub struct WeightedSum<'a> {
    weights: &'a [f64],
    out: &'a mut [f64],
    panel: Line,
}

impl<'a> WeightedSum<'a> {
    pub fn new(weights: &'a [f64], out: &'a mut [f64]) -> Self {
        Self { weights, out, panel: [0.0; WIDTH] }
    }

    pub fn add<P: Real>(&mut self, patch: Patch<P>) {
        let rows = patch.first_row..patch.first_row + patch.lines.len();
        let terms = self.weights[rows.clone()].iter().copied().enumerate();
        vectorized!(simd => add_lines(simd, &terms, patch.lines, patch.live, &mut self.panel));
        if rows.end == self.weights.len() {
            let out = &mut self.out[patch.first_column..][..patch.live];
            out.iter_mut().zip(&self.panel).for_each(|(out, sum)| *out += sum);
            self.panel = [0.0; WIDTH];
        }
    }
}

/// Several expansions, each of which may use few of the rows. Their terms are grouped by patch.
pub struct Expansions {
    count: usize,
    patches: Vec<PatchTerms>,
}

/// The terms within one patch.
#[derive(Clone, Default)]
struct PatchTerms {
    /// For each expansion that has terms here: its number, and the end of its run in `terms`.
    runs: Vec<(usize, usize)>,
    /// Lines of the patch and their weights.
    terms: Vec<(usize, f64)>,
}

impl PatchTerms {
    #[inline(always)]
    fn by_expansion(&self) -> impl Iterator<Item = (usize, &[(usize, f64)])> {
        let mut start = 0;
        self.runs.iter().map(move |&(expansion, end)| {
            (expansion, &self.terms[std::mem::replace(&mut start, end)..end])
        })
    }
}

impl Expansions {
    /// Takes the `(row, weight)` terms of each expansion. There are `rows` rows.
    pub fn new(
        rows: usize,
        expansions: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
    ) -> Self {
        let mut all =
            Self { count: 0, patches: vec![PatchTerms::default(); rows.div_ceil(PATCH_ROWS)] };
        for terms in expansions {
            for (row, weight) in terms {
                let PatchTerms { runs, terms } = &mut all.patches[row / PATCH_ROWS];
                terms.push((row % PATCH_ROWS, weight));
                runs.pop_if(|run| run.0 == all.count);
                runs.push((all.count, terms.len()));
            }
            all.count += 1;
        }
        all
    }

    /// One expansion, with a weight for every row.
    pub fn single(weights: &[f64]) -> Self {
        Self::new(weights.len(), std::iter::once(weights.iter().copied().enumerate()))
    }

    /// An expansion for each row, with that row as its only term.
    pub fn identity(rows: usize) -> Self {
        Self::new(rows, (0..rows).map(|row| std::iter::once((row, 1.0))))
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of lines needed for the values of all expansions at this many `columns`.
    pub(super) fn lines_for(&self, columns: usize) -> usize {
        self.count.max(1) * columns.div_ceil(WIDTH)
    }

    pub fn term_count(&self) -> usize {
        self.patches.iter().map(|patch| patch.terms.len()).sum()
    }

    /// Each expansion's rows and weights.
    pub(super) fn lists(&self) -> Vec<Vec<(usize, f64)>> {
        let mut lists = vec![Vec::new(); self.count];
        for (number, patch) in self.patches.iter().enumerate() {
            for (expansion, terms) in patch.by_expansion() {
                lists[expansion].extend(
                    terms.iter().map(|&(line, weight)| (number * PATCH_ROWS + line, weight)),
                );
            }
        }
        lists
    }

    /// Adds the terms in `patch` to `sums`. The sweep began at row number `first_row`.
    pub fn add(&self, first_row: usize, patch: Patch, sums: &mut [Line]) {
        let terms = &self.patches[(first_row + patch.first_row) / PATCH_ROWS];
        let sums = &mut sums[self.lines_for(patch.first_column)..];
        vectorized!(simd => for (expansion, terms) in terms.by_expansion() {
            add_lines(simd, &terms.iter().copied(), patch.lines, patch.live, &mut sums[expansion]);
        });
    }

    /// [`Expansions::add`] for the `values` of one column, with identical rounding. Uses lane 0.
    pub fn add_column(&self, values: &[f64], sums: &mut [Line]) {
        vectorized!(simd => for (patch, values) in self.patches.iter().zip(values.chunks(PATCH_ROWS)) {
            for (expansion, terms) in patch.by_expansion() {
                let mut sum = f64x2::splat(simd, sums[expansion][0]);
                for &(line, weight) in terms {
                    sum = f64x2::splat(simd, values[line]).mul_add(weight, sum);
                }
                sums[expansion][0] = sum[0];
            }
        });
    }
}

/// The value of each of some [`Expansions`] at each of some columns.
pub struct Sums {
    /// For each panel of columns, a line for each expansion.
    pub lines: Buffer<Line>,
    count: usize,
}

impl Sums {
    pub fn zeroed(expansions: &Expansions, columns: usize) -> Result<Self> {
        Ok(Self { lines: Buffer::zeroed(expansions.lines_for(columns))?, count: expansions.count })
    }

    /// Sets the first few `columns` of each expansion to its value in `starts`.
    pub fn reset(&mut self, starts: &[f64], columns: usize) {
        let panels = self.lines.chunks_mut(self.count.max(1)).zip((0..columns).step_by(WIDTH));
        for (lines, first) in panels {
            let live = WIDTH.min(columns - first);
            lines.iter_mut().zip(starts).for_each(|(line, &start)| line[..live].fill(start));
        }
    }

    /// The lines of the panel that holds `column`, and the column's lane in them.
    pub fn at(&self, column: usize) -> (&[Line], usize) {
        (&self.lines[column / WIDTH * self.count..][..self.count], column % WIDTH)
    }

    /// The values of the first expansion at the first few `columns`.
    pub fn first(&self, columns: usize) -> Vec<f64> {
        self.lines.iter().step_by(self.count).flatten().take(columns).copied().collect()
    }
}
