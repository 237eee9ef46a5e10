//! Sequential minimal optimisation on a few variables whose kernel matrix is all in memory.
//!
//! Pairs are chosen by the second-order rule of Fan, Chen and Lin, "Working Set Selection Using
//! Second Order Information for Training Support Vector Machines", JMLR 6 (2005).

use std::ops::Range;

use fearless_simd::Simd;

use super::variables::Variables;
use crate::Result;
use crate::data::take;
use crate::kernel::{Gram, Lease};
use crate::simd::scans::{Group, LEAST_CURVATURE, PADDING, Violation};
use crate::simd::{Real, vectorized};

/// A kernel matrix in which each group is padded to whole vectors. `U` is the type of both the
/// values and the gradient.
pub struct Tile<'a, U> {
    /// The rows of the `Gram` that are held, with padding.
    rows: Vec<u32>,
    values: Option<Lease<'a, U>>,
}

impl<'a, U: Real> Tile<'a, U> {
    pub fn new() -> Self {
        Self { rows: Vec::new(), values: None }
    }

    /// Closes the gap of `part`, whose variables belong to `rows` of `gram`, to `tolerance`,
    /// or takes `limit` steps. Returns the number of steps.
    pub fn solve<T: Real>(
        &mut self,
        gram: &Gram<'a, T>,
        rows: &[u32],
        part: &mut Variables,
        tolerance: f64,
        limit: u64,
    ) -> Result<u64> {
        let (mut padded, mut spans) = (Vec::new(), Vec::new());
        for group in part.groups().filter(|group| !group.is_empty()) {
            let start = padded.len();
            padded.extend(&rows[group.clone()]);
            padded.resize(padded.len().next_multiple_of(PADDING), rows[group.start]);
            spans.push(Span { variables: group, places: start..padded.len() });
        }
        if padded != self.rows {
            self.values = None;
            let mut values = gram.engine.budget.lend(padded.len().pow(2))?;
            gram.tile(&padded, &mut values)?;
            *self = Self { rows: padded, values: Some(values) };
        }
        let size = self.rows.len();
        let values = self.values.as_deref().unwrap_or_default();
        let mut scratch = gram.engine.budget.lend::<U>(4 * size)?;
        let mut state = State::new(values, size, &spans, part, &mut scratch);
        Ok(vectorized!(simd => state.run(simd, tolerance, limit)))
    }
}

/// Where a group's variables lie in the tile.
struct Span {
    variables: Range<usize>,
    places: Range<usize>,
}

struct State<'a, U> {
    values: &'a [U],
    size: usize,
    spans: &'a [Span],
    groups: Vec<Group<'a, U>>,
    part: &'a mut Variables,
}

impl<'a, U: Real> State<'a, U> {
    fn new(
        values: &'a [U],
        size: usize,
        spans: &'a [Span],
        part: &'a mut Variables,
        mut scratch: &'a mut [U],
    ) -> Self {
        let mut groups = Vec::new();
        for span in spans {
            let [gradient, rise_barrier, fall_barrier, diagonal] =
                [0.0, f64::INFINITY, f64::NEG_INFINITY, 0.0].map(|padding| {
                    let array = take(&mut scratch, span.places.len());
                    array.fill(U::round(padding));
                    array
                });
            // Only differences matter, and single precision needs its digits for them.
            let centre =
                if U::ROUNDING > 0.0 { part.window(span.variables.clone()).middle() } else { 0.0 };
            for (place, v) in gradient.iter_mut().zip(span.variables.clone()) {
                *place = U::round(part.gradient[v] - centre);
            }
            for (entry, place) in diagonal.iter_mut().zip(span.places.clone()) {
                *entry = values[place * size + place];
            }
            groups.push(Group { gradient, rise_barrier, fall_barrier, diagonal });
        }
        let mut state = Self { values, size, spans, groups, part };
        for (g, span) in spans.iter().enumerate() {
            (0..span.variables.len()).for_each(|i| state.set_barriers(g, i));
        }
        state
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, tolerance: f64, limit: u64) -> u64 {
        let (mut step, mut up, mut down) = (0.0, self.row(0, 0), self.row(0, 0));
        for iteration in 0..limit {
            let mut violations = [Violation::default(); 2];
            for ((group, span), worst) in
                self.groups.iter_mut().zip(self.spans).zip(&mut violations)
            {
                *worst =
                    group.update(simd, step, &up[span.places.start..], &down[span.places.start..]);
            }
            if violations.iter().all(|worst| worst.gap < tolerance) {
                return iteration;
            }

            let (mut pair, mut best_gain) = (None, 0.0);
            for (g, worst) in violations.iter().enumerate().filter(|(_, worst)| worst.gap > 0.0) {
                let row = &self.row(g, worst.riser)[self.spans[g].places.clone()];
                let (faller, gain) = self.groups[g].partner(simd, worst.riser, row);
                if gain > 0.0 && gain >= best_gain {
                    (pair, best_gain) = (Some((g, worst.riser, faller)), gain);
                }
            }
            let Some((g, i, j)) = pair else { return iteration };
            (up, down) = (self.row(g, i), self.row(g, j));
            step = self.exchange(g, i, j);
        }
        limit
    }

    /// Raises `i` and lowers `j` of group `g` by the best amount, which is returned.
    #[inline(always)]
    fn exchange(&mut self, g: usize, i: usize, j: usize) -> f64 {
        let (group, span) = (&self.groups[g], &self.spans[g]);
        let between: f64 = self.row(g, i)[span.places.start + j].into();
        let curvature = group.diagonal[i].into() + group.diagonal[j].into() - 2.0 * between;
        let slope = group.gradient[j].into() - group.gradient[i].into();
        let unbounded = slope / if curvature > 0.0 { curvature } else { LEAST_CURVATURE };

        let Variables { value, lower, upper, .. } = &mut *self.part;
        let (a, b) = (span.variables.start + i, span.variables.start + j);
        let (headroom, legroom) = (upper[a] - value[a], value[b] - lower[b]);
        let step = unbounded.min(headroom).min(legroom);
        // A variable left a rounding error short of its bound would pass for a free one.
        let reach = step + 4.0 * f64::EPSILON * step.max(value[a].abs()).max(value[b].abs());
        value[a] = if headroom <= reach { upper[a] } else { value[a] + step };
        value[b] = if legroom <= reach { lower[b] } else { value[b] - step };
        self.set_barriers(g, i);
        self.set_barriers(g, j);
        step
    }

    #[inline(always)]
    fn set_barriers(&mut self, g: usize, i: usize) {
        let (v, part) = (self.spans[g].variables.start + i, &*self.part);
        let rise = if part.value[v] < part.upper[v] { 0.0 } else { f64::INFINITY };
        let fall = if part.value[v] > part.lower[v] { 0.0 } else { f64::NEG_INFINITY };
        self.groups[g].rise_barrier[i] = U::round(rise);
        self.groups[g].fall_barrier[i] = U::round(fall);
    }

    #[inline(always)]
    fn row(&self, g: usize, i: usize) -> &'a [U] {
        &self.values[(self.spans[g].places.start + i) * self.size..][..self.size]
    }
}
