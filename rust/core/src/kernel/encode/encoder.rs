//! Chooses from a sample of rows how to encode a matrix: its centre, its lattice and its layout.

use super::lattice::Lattice;
use crate::Result;
use crate::data::{Matrix, copied, reserve, zeros};
use crate::kernel::function::Formula;

/// Odd, so that a median is one of the values.
const SAMPLE_ROWS: usize = 31;
/// Empty columns are dropped if sparse data has more columns than this, and more than nonzeros.
const AFFORDABLE_WIDTH: usize = 1 << 16;
/// From this density on, dense rows are faster, because they share each load from the panel.
const SPARSE_DENSITY: f64 = 0.4;
/// Below this density most lines of a panel would be empty.
const WIDE_DENSITY: f64 = 1.0 / 40.0;
/// A rounding error of this size leaves a kernel value ten good digits.
pub(super) const HARMLESS_ROUNDING: f64 = 1e-10;

/// The centre that is subtracted from each row, as the column and value of its nonzeros.
pub type Origin = Vec<(usize, f64)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Dense,
    /// Rows list their nonzeros; panels have a line for every feature.
    Sparse,
    /// Rows list their nonzeros; a panel has lines only for the features that it uses.
    Wide,
}

/// How rows become points. Only points from the same encoder can be multiplied.
pub struct Encoder {
    /// The column of each feature, if empty columns were dropped.
    columns: Option<Vec<u32>>,
    /// Subtracted from each feature.
    pub origin: Vec<f64>,
    /// The features whose origin is not zero.
    moved: Vec<u32>,
    pub lattice: Option<Lattice>,
    /// The mean squared norm of a row.
    pub typical_norm: f64,
    /// Whether the kernel has a cosine, for which a tiny row must not underflow.
    pub needs_directions: bool,
    /// The mean number of nonzero words in a row, for words of one feature and of two.
    filled: [f64; 2],
}

impl Encoder {
    /// Chooses the encoding of `x`. Each column's median is subtracted if the kernel is
    /// shift-invariant. With `centre` it is subtracted for any kernel, and the caller must correct
    /// for that.
    ///
    /// Without centring, a large offset would cost the dot products their digits. Unlike the mean,
    /// the median keeps sparse columns sparse, and keeps values on their lattice.
    pub fn survey(x: &Matrix, kernel: &Formula, centre: bool) -> Result<Self> {
        let columns = match x {
            Matrix::Sparse(x) if x.cols() > x.values().len().max(AFFORDABLE_WIDTH) => {
                let mut used = copied(x.columns())?;
                used.sort_unstable();
                used.dedup();
                Some(used)
            }
            _ => None,
        };
        let origin = zeros(columns.as_ref().map_or(x.cols(), Vec::len))?;
        let mut encoder = Self {
            columns,
            origin,
            moved: Vec::new(),
            lattice: None,
            typical_norm: 0.0,
            needs_directions: kernel.has_cosine(),
            filled: [0.0; 2],
        };

        let count = x.rows().min(SAMPLE_ROWS);
        let sample: Vec<usize> = (0..count).map(|s| (2 * s + 1) * x.rows() / (2 * count)).collect();
        if let Some(length_scale) = kernel.length_scale().or(centre.then_some(f64::INFINITY)) {
            encoder.centre(x, &sample, length_scale, kernel.linear_term())?;
        }
        let (mut values, mut entries) = (Vec::new(), Vec::new());
        for &i in &sample {
            encoder.read(x, i, &mut entries);
            reserve(&mut values, entries.len())?;
            values.extend(entries.iter().map(|entry| entry.1));
            encoder.filled[0] += entries.len() as f64 / count as f64;
            encoder.filled[1] +=
                entries.chunk_by(|a, b| a.0 / 2 == b.0 / 2).count() as f64 / count as f64;
        }
        encoder.typical_norm = values.iter().map(|value| value * value / count as f64).sum();
        encoder.lattice = Lattice::guess(&values);
        Ok(encoder)
    }

    fn centre(
        &mut self,
        x: &Matrix,
        sample: &[usize],
        length_scale: f64,
        linear_term: f64,
    ) -> Result<()> {
        let mut nonzeros = zeros::<u8>(self.features())?;
        let mut entries = Vec::new();
        for &i in sample {
            self.read(x, i, &mut entries);
            entries.iter().for_each(|entry| nonzeros[entry.0 as usize] += 1);
        }
        let mut values = Vec::with_capacity(sample.len());
        for feature in (0..nonzeros.len()).filter(|&f| usize::from(nonzeros[f]) > sample.len() / 2)
        {
            let column = self.column(feature);
            values.clear();
            values.extend(sample.iter().map(|&i| x.get(i, column)));
            let median = *values.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1;
            // If the median is a fill value such as 1e20, subtracting it erases the real values.
            let swamps = median.abs() * f64::EPSILON > HARMLESS_ROUNDING * length_scale
                && (0..x.rows()).any(|i| x.get(i, column).abs() < median.abs() / 2.0);
            // A combined kernel with a linear term centres only columns whose offset costs digits.
            let is_near = linear_term > 0.0
                && linear_term * median * median * f64::EPSILON <= HARMLESS_ROUNDING;
            if median != 0.0 && median.is_finite() && !swamps && !is_near {
                self.origin[feature] = median;
                self.moved.push(feature as u32);
            }
        }
        Ok(())
    }

    pub fn features(&self) -> usize {
        self.origin.len()
    }

    pub fn origin_entries(&self) -> Origin {
        self.moved.iter().map(|&f| (self.column(f as usize), self.origin[f as usize])).collect()
    }

    fn column(&self, feature: usize) -> usize {
        self.columns.as_ref().map_or(feature, |used| used[feature] as usize)
    }

    pub fn is_renumbered(&self) -> bool {
        self.columns.is_some()
    }

    /// The layout for words that hold `per_word` features.
    pub fn layout(&self, per_word: usize) -> Layout {
        let filled = self.filled[per_word - 1];
        let depth = self.features().div_ceil(per_word) as f64;
        if filled >= SPARSE_DENSITY * depth {
            Layout::Dense
        } else if filled >= WIDE_DENSITY * depth {
            Layout::Sparse
        } else {
            Layout::Wide
        }
    }

    /// Sets `entries` to the nonzero features of row `i` after centring. Returns the squared norm
    /// of the row's values in columns that the encoder does not know.
    #[inline]
    pub fn read(&self, x: &Matrix, i: usize, entries: &mut Vec<(u32, f64)>) -> f64 {
        entries.clear();
        let mut outside = 0.0;
        let mut moved = self.moved.iter().copied().peekable();
        let absent = |feature: u32| (feature, -self.origin[feature as usize]);
        x.for_each_nonzero(i, |column, value| {
            let Some(feature) = self.feature(column) else {
                outside += value * value;
                return;
            };
            while let Some(earlier) = moved.next_if(|&other| other < feature) {
                entries.push(absent(earlier));
            }
            let origin = moved.next_if_eq(&feature).map_or(0.0, |f| self.origin[f as usize]);
            if value != origin {
                entries.push((feature, value - origin));
            }
        });
        entries.extend(moved.map(absent));
        outside
    }

    #[inline]
    fn feature(&self, column: usize) -> Option<u32> {
        match &self.columns {
            Some(used) => used.binary_search(&(column as u32)).ok().map(|feature| feature as u32),
            None => (column < self.features()).then_some(column as u32),
        }
    }
}
