//! Weighted sums of kernel rows, taken a patch at a time so that no row is ever stored.

use fearless_simd::f64x2;
use fearless_simd::prelude::*;

use crate::Result;
use crate::data::Buffer;
use crate::kernel::encode::patch::{PATCH_ROWS, Patch};
use crate::simd::products::add_lines;
use crate::simd::{Line, Real, WIDTH, vectorized};

/// Adds up the patches of a sweep, with a weight for each row, into a total for each column.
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

/// Several weighted sums of rows, each of which uses few of them, sorted by patch.
pub struct Functions {
    count: usize,
    patches: Vec<Terms>,
}

/// The terms within one patch.
#[derive(Clone, Default)]
struct Terms {
    /// Runs of `terms`: each one's function and end.
    runs: Vec<(usize, usize)>,
    /// Lines of the patch and their weights.
    terms: Vec<(usize, f64)>,
}

impl Terms {
    #[inline(always)]
    fn by_function(&self) -> impl Iterator<Item = (usize, &[(usize, f64)])> {
        let mut start = 0;
        self.runs.iter().map(move |&(function, end)| {
            (function, &self.terms[std::mem::replace(&mut start, end)..end])
        })
    }
}

impl Functions {
    /// From each function's `(row, weight)` terms, with rows below `rows`.
    pub fn new(
        rows: usize,
        functions: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
    ) -> Self {
        let mut all = Self { count: 0, patches: vec![Terms::default(); rows.div_ceil(PATCH_ROWS)] };
        for terms in functions {
            for (row, weight) in terms {
                let Terms { runs, terms } = &mut all.patches[row / PATCH_ROWS];
                terms.push((row % PATCH_ROWS, weight));
                runs.pop_if(|run| run.0 == all.count);
                runs.push((all.count, terms.len()));
            }
            all.count += 1;
        }
        all
    }

    /// One function, with a weight for every row.
    pub fn single(weights: &[f64]) -> Self {
        Self::new(weights.len(), std::iter::once(weights.iter().copied().enumerate()))
    }

    /// A function for each row, which is just that row.
    pub fn identity(rows: usize) -> Self {
        Self::new(rows, (0..rows).map(|row| std::iter::once((row, 1.0))))
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn term_count(&self) -> usize {
        self.patches.iter().map(|patch| patch.terms.len()).sum()
    }

    /// Each function's rows and weights.
    pub(in crate::kernel) fn lists(&self) -> Vec<Vec<(usize, f64)>> {
        let mut lists = vec![Vec::new(); self.count];
        for (number, patch) in self.patches.iter().enumerate() {
            for (function, terms) in patch.by_function() {
                lists[function].extend(
                    terms.iter().map(|&(line, weight)| (number * PATCH_ROWS + line, weight)),
                );
            }
        }
        lists
    }

    /// Adds the patch's part of each function to its line of `sums`.
    pub fn add(&self, patch: Patch, sums: &mut [Line]) {
        vectorized!(simd => for (function, terms) in self.patches[patch.first_row / PATCH_ROWS].by_function() {
            add_lines(simd, &terms.iter().copied(), patch.lines, patch.live, &mut sums[function]);
        });
    }

    /// The same operations for a lone column, given the values of all rows. It takes lane 0.
    pub fn add_lone(&self, values: &[f64], sums: &mut [Line]) {
        vectorized!(simd => for (patch, values) in self.patches.iter().zip(values.chunks(PATCH_ROWS)) {
            for (function, terms) in patch.by_function() {
                let mut sum = f64x2::splat(simd, sums[function][0]);
                for &(line, weight) in terms {
                    sum = f64x2::splat(simd, values[line]).mul_add(weight, sum);
                }
                sums[function][0] = sum[0];
            }
        });
    }
}

/// The value of each of some [`Functions`] at each of some columns.
pub struct Sums {
    /// Panel by panel, a line for each function.
    lines: Buffer<Line>,
    functions: usize,
}

impl Sums {
    pub(in crate::kernel) fn zeroed(functions: &Functions, columns: usize) -> Result<Self> {
        let functions = functions.count.max(1);
        Ok(Self { lines: Buffer::zeroed(functions * columns.div_ceil(WIDTH))?, functions })
    }

    pub(in crate::kernel) fn panels(&mut self) -> impl Iterator<Item = &mut [Line]> {
        self.lines.chunks_exact_mut(self.functions)
    }

    /// The lines of the panel that holds `column`, and its lane in them.
    pub fn at(&self, column: usize) -> (&[Line], usize) {
        (&self.lines[column / WIDTH * self.functions..][..self.functions], column % WIDTH)
    }

    /// The first function's values at the first `count` columns.
    pub fn first(&self, count: usize) -> Vec<f64> {
        self.lines.iter().step_by(self.functions).flatten().take(count).copied().collect()
    }
}
