//! Prediction by weight vectors, straight from the caller's rows.
//!
//! A row's values depend on nothing but that row, so neither batches nor threads change them.
//! They are the same to the last bit whether the row is dense or sparse.

use fearless_simd::{f64x8, prelude::*};

use super::reader::DenseReader;
use crate::Result;
use crate::data::{Buffer, Csr, Matrix, with_slice, zeros};
use crate::simd::vectors::add_rows;
use crate::simd::{LANES, vectorized};

/// Up to this many functions, each takes its own dot product with a row.
const FEW: usize = 8;
/// Beyond this many columns, a table with a place for each would be mostly empty.
const WIDEST: usize = 1 << 20;

/// Linear decision functions without their intercepts.
pub struct LinearFunctions {
    count: usize,
    cols: usize,
    layout: WeightLayout,
}

enum WeightLayout {
    /// Each function's weights, padded to this length.
    ByFunction(Buffer<f64>, usize),
    /// For each column, its weight in each function, padded to this length.
    Table(Buffer<f64>, usize),
    /// For each column, its weight in each function. A row of values is a weighted sum of these
    /// lines. A line with many nonzeros is stored in full, and padded.
    ByColumn {
        lines: Csr<'static>,
        /// The column of each line, if the unused ones have none.
        columns: Option<Vec<u32>>,
    },
}

impl LinearFunctions {
    /// `weights` has a row for each function.
    pub fn new(weights: Csr<'static>) -> Result<Self> {
        let (count, cols) = (weights.rows(), weights.cols());
        let layout = if cols > WIDEST {
            let (weights, columns) = weights.compacted()?;
            WeightLayout::ByColumn { lines: transpose(&weights)?, columns: Some(columns) }
        } else if count > FEW && count * cols <= 2 * weights.values().len() {
            let width = count.next_multiple_of(LANES);
            // One more line, of zeros, serves the columns that the model lacks.
            let mut table = Buffer::zeroed((cols + 1) * width)?;
            for function in 0..count {
                let (columns, values) = weights.row(function);
                columns
                    .iter()
                    .zip(values)
                    .for_each(|(&j, &w)| table[j as usize * width + function] = w);
            }
            WeightLayout::Table(table, width)
        } else if count > FEW {
            WeightLayout::ByColumn { lines: transpose(&weights)?, columns: None }
        } else {
            let width = (cols + 1).next_multiple_of(LANES);
            // An extra row of zeros serves as the shift that `DenseReader` needs.
            let mut table = Buffer::zeroed((count + 1) * width)?;
            for (function, out) in table.chunks_exact_mut(width).take(count).enumerate() {
                let (columns, values) = weights.row(function);
                columns.iter().zip(values).for_each(|(&j, &value)| out[j as usize] = value);
            }
            WeightLayout::ByFunction(table, width)
        };
        Ok(Self { count, cols, layout })
    }

    /// The length of a row's values in [`LinearFunctions::evaluate`], with any padding.
    pub fn stride(&self) -> usize {
        match &self.layout {
            WeightLayout::ByFunction(..) => self.count.max(1),
            WeightLayout::Table(_, width) => *width,
            WeightLayout::ByColumn { lines, .. } => lines.cols(),
        }
    }

    /// Writes the values of the rows of `x`, from row `first` on, to `out`. A row that holds NaN or
    /// infinity gets a value that is not finite either.
    pub fn evaluate(&self, x: &Matrix, first: usize, out: &mut [f64]) {
        let rows = (first..).zip(out.chunks_exact_mut(self.stride()));
        match (&self.layout, x) {
            (WeightLayout::ByFunction(table, width), Matrix::Dense(x))
                if x.has_contiguous_rows() && x.cols() == self.cols =>
            {
                let origin = &table[self.count * width..];
                with_slice!(x.values(), values => vectorized!(simd => {
                    let reader = DenseReader::new(simd, values, self.cols, origin);
                    for (i, out) in rows {
                        for (function, out) in out.iter_mut().enumerate() {
                            *out = reader.dot_by_lanes(i as u32, &table[function * width..][..*width]);
                        }
                    }
                }));
            }
            (WeightLayout::ByFunction(table, width), _) => {
                vectorized!(_ => for (i, out) in rows {
                    for (function, out) in out.iter_mut().enumerate() {
                        let (weights, mut sums) = (&table[function * width..][..=self.cols], [0.0; LANES]);
                        // The padding gives a weight of zero to columns that the model lacks.
                        x.for_each_in_row(i, |j, value| sums[j % LANES] += value * weights[j.min(self.cols)]);
                        // Loading sums that were just stored one by one as a vector would stall.
                        let [a, b, c, d, e, f, g, h] = sums;
                        *out = ((a + e) + (c + g)) + ((b + f) + (d + h));
                    }
                });
            }
            (WeightLayout::Table(table, width), _) => vectorized!(simd => for (i, out) in rows {
                let (row, mut done) = ((x, i), 0);
                while done < *width {
                    let (lines, out) = ((&table[done..], *width, self.cols), &mut out[done..]);
                    done += match out.len() / LANES {
                        6.. => sum_lines::<_, 6>(simd, row, lines, out),
                        2.. => sum_lines::<_, 2>(simd, row, lines, out),
                        _ => sum_lines::<_, 1>(simd, row, lines, out),
                    };
                }
            }),
            (WeightLayout::ByColumn { lines, columns }, _) => {
                let mut full = Vec::new();
                for (i, out) in rows {
                    out.fill(0.0);
                    full.clear();
                    x.for_each_nonzero(i, |j, value| {
                        out[0] += 0.0 * value;
                        let line = match columns {
                            Some(columns) => columns.binary_search(&(j as u32)).ok(),
                            None => (j < self.cols).then_some(j),
                        };
                        let (functions, weights) = line.map(|j| lines.row(j)).unwrap_or_default();
                        if weights.len() == out.len() {
                            return full.push((weights, value));
                        }
                        for (&function, weight) in functions.iter().zip(weights) {
                            out[function as usize] += value * weight;
                        }
                    });
                    vectorized!(simd => add_rows(simd, &full, 0, out));
                }
            }
        }
    }
}

/// Writes the values of row `i` in the first `N` vectors of functions, whose sums stay in
/// registers. Returns the number of those functions.
#[inline(always)]
fn sum_lines<S: Simd, const N: usize>(
    simd: S,
    (x, i): (&Matrix, usize),
    (table, width, cols): (&[f64], usize, usize),
    out: &mut [f64],
) -> usize {
    let mut sums = [f64x8::splat(simd, 0.0); N];
    x.for_each_in_row(
        i,
        #[inline(always)]
        |j, value| {
            let line = table[j.min(cols) * width..][..N * LANES].chunks_exact(LANES);
            for (sum, weights) in sums.iter_mut().zip(line) {
                *sum = f64x8::from_slice(simd, weights).mul_add(value, *sum);
            }
        },
    );
    sums.iter().zip(out.chunks_exact_mut(LANES)).for_each(|(sum, out)| sum.store_slice(out));
    N * LANES
}

/// The lines of [`WeightLayout::ByColumn`].
fn transpose(weights: &Csr) -> Result<Csr<'static>> {
    let width = weights.rows().max(1).next_multiple_of(LANES);
    let mut starts = zeros::<usize>(weights.cols() + 1)?;
    weights.columns().iter().for_each(|&j| starts[j as usize + 1] += 1);
    for j in 0..weights.cols() {
        starts[j + 1] = starts[j] + if 4 * starts[j + 1] > width { width } else { starts[j + 1] };
    }
    let len = starts[weights.cols()];
    let (mut functions, mut values) = (zeros::<u32>(len)?, zeros(len)?);
    for span in starts.windows(2).filter(|span| span[1] - span[0] == width) {
        (0..).zip(&mut functions[span[0]..span[1]]).for_each(|(k, function)| *function = k);
    }
    let mut filled = zeros::<usize>(weights.cols())?;
    for function in 0..weights.rows() {
        let (columns, own) = weights.row(function);
        for (j, &weight) in columns.iter().map(|&j| j as usize).zip(own) {
            let is_full = starts[j + 1] - starts[j] == width;
            let place = starts[j] + if is_full { function } else { filled[j] };
            (functions[place], values[place]) = (function as u32, weight);
            filled[j] += 1;
        }
    }
    Csr::new(starts, functions, values, width)
}
