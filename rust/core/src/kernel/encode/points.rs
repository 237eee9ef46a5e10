//! The working copy of a matrix: its rows, centred and encoded as an [`Encoder`] has chosen.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::Simd;

use super::encoder::{Encoder, Layout};
use crate::Result;
use crate::control::Job;
use crate::data::{Matrix, reserve};
use crate::error::ensure;
use crate::simd::products::{Row, Word};
use crate::simd::vectors::{dot, for_each_nonzero};
use crate::simd::{Line, Real, vectorized};

/// The number of rows that one task encodes and stores together.
const CHUNK: usize = 512;
/// Sums of norms must stay finite.
const LARGEST_NORM: f64 = 1e300;

/// The type of number that holds each feature of a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Int16,
    Float32,
    Float64,
}

/// A word of a point: one real feature, or in an `i32` two 16-bit ones.
pub trait Encode: Word {
    const ENCODING: Encoding;
    /// The word type that holds the same points without rounding.
    type Exact: Encode;

    /// The value that an encoded 1 stands for.
    fn unit(encoder: &Encoder) -> f64;

    /// Encodes `values`, which it may overwrite, and returns their norm in units. Returns `None`
    /// if this word cannot hold them.
    fn encode(encoder: &Encoder, values: &mut [f64], out: &mut [Self]) -> Option<f64>;

    /// The squared distance between two words, in units.
    fn squared_distance(self, other: Self) -> f64;
}

impl<T: Real> Encode for T {
    const ENCODING: Encoding =
        if size_of::<T>() == 4 { Encoding::Float32 } else { Encoding::Float64 };
    type Exact = f64;

    fn unit(_: &Encoder) -> f64 {
        1.0
    }

    #[inline(always)]
    fn encode(_: &Encoder, values: &mut [f64], out: &mut [Self]) -> Option<f64> {
        out.iter_mut().zip(&*values).for_each(|(place, &value)| *place = T::round(value));
        Some(dot(values, values))
    }

    fn squared_distance(self, other: Self) -> f64 {
        (self.into() - other.into()).powi(2)
    }
}

impl Encode for i32 {
    const ENCODING: Encoding = Encoding::Int16;
    type Exact = Self;

    fn unit(encoder: &Encoder) -> f64 {
        encoder.lattice.map_or(1.0, |lattice| lattice.step)
    }

    #[inline(always)]
    fn encode(encoder: &Encoder, values: &mut [f64], out: &mut [Self]) -> Option<f64> {
        encoder.lattice?.encode(values, bytemuck::cast_slice_mut(out))
    }

    fn squared_distance(self, other: Self) -> f64 {
        let [a, b]: [[i16; 2]; 2] = bytemuck::cast([self, other]);
        (0..2).map(|half| (f64::from(a[half]) - f64::from(b[half])).powi(2)).sum()
    }
}

/// Encoded rows, identified by their position. Clones share their memory.
#[derive(Clone)]
pub struct Points<W> {
    chunks: Arc<[Chunk<W>]>,
    pub count: u32,
    pub layout: Layout,
    /// The number of words in a dense row.
    pub depth: usize,
    pub unit: f64,
    pub largest_norm: f64,
    words_per_row: f64,
}

struct Chunk<W> {
    starts: Vec<usize>,
    positions: Vec<u32>,
    words: Vec<W>,
    norms: Vec<f64>,
    outside: Vec<f64>,
}

impl<W: Encode> Points<W> {
    /// Encodes the given rows of `x`, or returns `None` if `W` cannot hold one of them.
    pub fn encode(encoder: &Encoder, x: &Matrix, rows: &[u32], job: &Job) -> Result<Option<Self>> {
        let layout = encoder.layout(W::FEATURES);
        let depth = encoder.features().div_ceil(W::FEATURES);
        let refused = AtomicBool::new(false);
        let chunks = job.map(rows.chunks(CHUNK), |rows| {
            if refused.load(Ordering::Relaxed) {
                return Ok(None);
            }
            let chunk = vectorized!(simd => Chunk::encode(simd, encoder, layout, depth, x, rows))?;
            refused.fetch_or(chunk.is_none(), Ordering::Relaxed);
            Ok(chunk)
        })?;
        Ok(chunks.into_iter().collect::<Option<Arc<[_]>>>().map(|chunks| {
            let norms = chunks.iter().flat_map(|chunk| &chunk.norms);
            let largest_norm = norms.copied().fold(0.0, f64::max);
            let words: usize = chunks.iter().map(|chunk| chunk.words.len()).sum();
            let words_per_row = words as f64 / rows.len().max(1) as f64;
            let (count, unit) = (rows.len() as u32, W::unit(encoder));
            Self { chunks, count, layout, depth, unit, largest_norm, words_per_row }
        }))
    }

    #[inline(always)]
    pub fn row(&self, id: u32) -> Row<'_, W> {
        self.chunks[id as usize / CHUNK].row(id as usize % CHUNK)
    }

    #[inline]
    pub fn norm(&self, id: u32) -> f64 {
        self.chunks[id as usize / CHUNK].norms[id as usize % CHUNK]
    }

    /// A bound on the relative error of a dot product with the point, in unit roundoffs.
    pub fn dot_error(&self, id: u32) -> f64 {
        // Integer sums are exact. A float sum rounds once for each term, and once for each factor.
        if W::FEATURES > 1 { 1.0 } else { self.row(id).words.len() as f64 + 2.0 }
    }

    /// The norms of up to [`WIDTH`] points.
    pub fn norms(&self, ids: &[u32]) -> Line {
        std::array::from_fn(|lane| ids.get(lane).map_or(0.0, |&id| self.norm(id)))
    }

    /// The number of stored words, as a fraction of what dense rows would store.
    pub fn density(&self) -> f64 {
        self.words_per_row / self.depth.max(1) as f64
    }

    /// The time of one dot product.
    pub fn cost(&self) -> f64 {
        let loads = if self.layout == Layout::Dense { 1.0 } else { 2.0 };
        loads * self.words_per_row * size_of::<W>() as f64 / size_of::<f64>() as f64
    }
}

impl Points<f64> {
    /// Encodes the given rows of `x` in float64, which can hold any row.
    pub fn real(encoder: &Encoder, x: &Matrix, rows: &[u32], job: &Job) -> Result<Self> {
        Ok(Self::encode(encoder, x, rows, job)?.expect("reals refuse no row"))
    }

    /// The weighted sum of some points, as a dense vector.
    pub fn combine(&self, ids: &[u32], weights: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.depth];
        for (row, weight) in ids.iter().map(|&id| self.row(id)).zip(weights) {
            if self.layout == Layout::Dense {
                sum.iter_mut().zip(row.words).for_each(|(sum, word)| *sum += weight * word);
            } else {
                let entries = row.positions.iter().zip(row.words);
                entries.for_each(|(&position, word)| sum[position as usize] += weight * word);
            }
        }
        sum
    }

    /// Adds each point's dot product with `vector` to its place in `out`.
    pub fn project(&self, ids: &[u32], vector: &[f64], out: &mut [f64]) {
        vectorized!(_ => for (&id, out) in ids.iter().zip(out) {
            let row = self.row(id);
            *out += if self.layout == Layout::Dense {
                dot(row.words, vector)
            } else {
                row.positions.iter().zip(row.words).map(|(&k, word)| vector[k as usize] * word).sum()
            };
        });
    }
}

impl<W: Encode> Chunk<W> {
    #[inline(always)]
    fn row(&self, i: usize) -> Row<'_, W> {
        let span = self.starts[i]..self.starts[i + 1];
        let positions = self.positions.get(span.clone()).unwrap_or_default();
        Row { positions, words: &self.words[span], norm: self.norms[i], outside: self.outside[i] }
    }

    #[inline(always)]
    fn encode<S: Simd>(
        simd: S,
        encoder: &Encoder,
        layout: Layout,
        depth: usize,
        x: &Matrix,
        rows: &[u32],
    ) -> Result<Option<Self>> {
        let mut chunk = Self {
            starts: vec![0],
            positions: Vec::new(),
            words: Vec::new(),
            norms: Vec::with_capacity(rows.len()),
            outside: Vec::with_capacity(rows.len()),
        };
        if layout == Layout::Dense {
            reserve(&mut chunk.words, rows.len() * depth)?;
        }
        let mut reader =
            CentredReader { encoder, x, entries: vec![], positions: vec![], values: vec![] };
        let mut words = Vec::new();
        for &i in rows {
            let outside = reader.read(i as usize, W::FEATURES, layout) / W::unit(encoder).powi(2);
            words.resize(reader.values.len() / W::FEATURES, W::zeroed());
            let Some(inside) = W::encode(encoder, &mut reader.values, &mut words) else {
                return Ok(None);
            };
            let norm = inside + outside;
            if norm.is_nan() || norm > LARGEST_NORM {
                x.require_finite_row(i as usize)?;
            }
            ensure!(norm <= LARGEST_NORM, "the values in row {i} of X are too large; scale them");
            ensure!(
                !encoder.needs_directions
                    || norm >= LARGEST_NORM.recip()
                    || reader.values.iter().all(|&value| value == 0.0),
                "the values in row {i} of X are too small for a cosine; scale them"
            );
            reserve(&mut chunk.words, words.len())?;
            if layout != Layout::Dense {
                reserve(&mut chunk.positions, words.len())?;
            }
            if layout == Layout::Dense || reader.positions.len() == words.len() {
                chunk.positions.extend(&reader.positions);
                chunk.words.extend(&words);
            } else {
                for_each_nonzero(simd, &words, |k| {
                    chunk.positions.push(k as u32);
                    chunk.words.push(words[k]);
                });
            }
            chunk.starts.push(chunk.words.len());
            chunk.norms.push(norm);
            chunk.outside.push(outside);
        }
        Ok(Some(chunk))
    }
}

/// Reads a row into `values`, padded to whole words. For a sparse row, `values` holds only the
/// words at `positions`.
struct CentredReader<'a> {
    encoder: &'a Encoder,
    x: &'a Matrix<'a>,
    entries: Vec<(u32, f64)>,
    positions: Vec<u32>,
    values: Vec<f64>,
}

impl CentredReader<'_> {
    /// Returns the norm of the row's values in columns that the encoder does not know.
    #[inline(always)]
    fn read(&mut self, i: usize, per_word: usize, layout: Layout) -> f64 {
        let Self { encoder, x, entries, positions, values } = self;
        let width = encoder.features().next_multiple_of(per_word);
        values.clear();
        if let (Matrix::Dense(x), false) = (x, encoder.is_renumbered()) {
            values.resize(width.max(x.cols()), 0.0);
            x.read_row(i, values);
            values.iter_mut().zip(&encoder.origin).for_each(|(value, origin)| *value -= origin);
            let outside = dot(&values[width..], &values[width..]);
            values.truncate(width);
            return outside;
        }
        let outside = encoder.read(self.x, i, entries);
        if layout == Layout::Dense {
            values.resize(width, 0.0);
            entries.iter().for_each(|&(feature, value)| values[feature as usize] = value);
            return outside;
        }
        positions.clear();
        values.resize(entries.len() * per_word, 0.0);
        for &(feature, value) in entries.iter() {
            let position = feature / per_word as u32;
            if positions.last() != Some(&position) {
                positions.push(position);
            }
            values[(positions.len() - 1) * per_word + feature as usize % per_word] = value;
        }
        values.truncate(positions.len() * per_word);
        outside
    }
}
