//! Every encoding, layout and precision, held to kernels that are computed term by term.

use super::encode::{AnyPatch, Encoder, Patch, Points};
use super::source::{KernelSource, SourceBuilder};
use super::{Encoding, Expansions, Formula, Layout, StoredPoints, Sums, kernel_matrix};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Dense, Matrix, Values, numbers};
use crate::simd::{Real, WIDTH};

/// More than one panel, and no whole number of panels or patches.
const ROWS: usize = 157;
/// Each layout, with a width that leaves half a word of integers over.
const LAYOUTS: [(Layout, usize); 3] =
    [(Layout::Dense, 7), (Layout::Sparse, 61), (Layout::Wide, 601)];

type Naive = fn(&[f64], &[f64]) -> f64;

const KERNELS: [(&str, Naive); 5] = [
    ("linear", dot),
    ("polynomial 3 0.2 1", |u, v| (0.2 * dot(u, v) + 1.0).powi(3)),
    ("rbf 0.3", rbf),
    ("sigmoid 0.1 -0.5", |u, v| (0.1 * dot(u, v) - 0.5).tanh()),
    ("sum scale 2 product rbf 0.3 linear norm_product", |u, v| {
        2.0 * rbf(u, v) * dot(u, v) + (dot(u, u) * dot(v, v)).sqrt()
    }),
];

fn dot(u: &[f64], v: &[f64]) -> f64 {
    u.iter().zip(v).map(|(a, b)| a * b).sum()
}

fn rbf(u: &[f64], v: &[f64]) -> f64 {
    (-0.3 * u.iter().zip(v).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp()
}

pub fn noise(i: usize) -> f64 {
    (i as f64 * i as f64).sin()
}

pub struct Sample {
    values: Vec<f64>,
    cols: usize,
}

impl Sample {
    /// Rows with as many zeros as `layout` needs. On a lattice, the values are multiples of 1/4.
    pub fn new(rows: usize, layout: Layout, cols: usize, on_lattice: bool) -> Self {
        let gap = [1, 11, 127][layout as usize];
        let value = |i| if on_lattice { (4.0 * noise(i)).round() / 4.0 } else { noise(i) };
        let values = (0..rows * cols).map(|i| if i % gap == 0 { value(i) } else { 0.0 });
        Self { values: values.collect(), cols }
    }

    fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.cols..][..self.cols]
    }

    pub fn dense(&self) -> Result<Matrix<'_>> {
        let rows = self.values.len() / self.cols;
        Ok(Matrix::Dense(Dense::new(Values::F64(&self.values), rows, self.cols)?))
    }
}

/// The source with this `encoding`. Integers are multiplied into float32 if `single` is set.
pub fn source<'a>(
    x: &'a Matrix,
    formula: &str,
    encoding: Encoding,
    single: bool,
    job: &Job,
) -> Result<KernelSource<'a>> {
    let (formula, all) = (formula.parse::<Formula>()?, numbers(x.rows()));
    let encoder = Encoder::survey(x, &formula, false)?;
    let integers = Points::<i32>::encode(&encoder, x, &all, job)?;
    let singles = Points::<f32>::encode(&encoder, x, &all, job)?;
    let doubles = Points::real(&encoder, x, &all, job)?;
    let linear = (formula == Formula::LINEAR).then(|| doubles.clone());
    let builder = SourceBuilder { formula, x, encoder, linear };
    Ok(match encoding {
        Encoding::Int16 if single => builder.source::<_, f32>(integers.unwrap()),
        Encoding::Int16 => builder.source::<_, f64>(integers.unwrap()),
        Encoding::Float32 => builder.source::<_, f32>(singles.unwrap()),
        Encoding::Float64 => builder.source::<_, f64>(doubles),
    })
}

/// The matrix of `ids` with themselves, through stored or temporary panels.
fn swept(source: &KernelSource, ids: &[u32], packed: bool) -> Result<Vec<Vec<f64>>> {
    fn copy<P: Real>(patch: Patch<P>, out: &mut [Vec<f64>]) {
        for (line, out) in patch.lines.iter().zip(&mut out[patch.first_row..]) {
            assert_eq!(out.len(), patch.first_column);
            out.extend(line[..patch.live].iter().map(|&value| value.into()));
        }
    }
    let (budget, mut out) = (super::Budget::new(1.0), vec![Vec::new(); ids.len()]);
    let packing = source.packing.as_ref().filter(|_| packed);
    let bytes = packing.map_or(0, |packing| packing.panel_bytes() * ids.len().div_ceil(WIDTH));
    let mut panels = budget.lend::<u8>(bytes)?;
    packing.inspect(|packing| packing.pack(ids, &mut panels));
    source.values.sweep(ids, ids, &panels, &mut |patch| match patch {
        AnyPatch::Float32(patch) => copy(patch, &mut out),
        AnyPatch::Float64(patch) => copy(patch, &mut out),
    })?;
    Ok(out)
}

fn check_source(source: &KernelSource, sample: &Sample, naive: Naive, job: &Job) -> Result<()> {
    let ids: Vec<u32> = (0..ROWS as u32).rev().collect();
    let values = swept(source, &ids, false)?;
    assert!(values == swept(source, &ids, true)?);
    let exact = source.exact_sums(&ids, &Expansions::identity(ROWS), &ids, job)?;
    let (diagonal, rounding) = (source.diagonal(&ids), 1e-13 * source.bound());
    for (i, &u) in ids.iter().enumerate() {
        let allowed = source.errors.as_ref().map_or(rounding, |bounds| bounds.error(u) + rounding);
        assert!(allowed < 1e-4 * source.bound());
        for (j, &v) in ids.iter().enumerate() {
            let (expected, (lines, lane)) =
                (naive(sample.row(u as usize), sample.row(v as usize)), exact.at(j));
            assert!((values[i][j] - expected).abs() <= allowed && values[i][j] == values[j][i]);
            assert!((lines[i][lane] - expected).abs() <= rounding);
            assert!(expected.abs() <= source.bound() + rounding);
            assert!(i != j || (diagonal[i] - expected).abs() <= rounding);
        }
    }
    Ok(())
}

#[test]
fn training_values_are_within_their_bounds_of_a_naive_kernel() -> Result<()> {
    use Encoding::{Float32, Float64, Int16};
    Control::default().run(0.0, |job| {
        for (layout, cols) in LAYOUTS {
            for (encoding, single) in
                [(Int16, true), (Int16, false), (Float32, true), (Float64, false)]
            {
                let sample = Sample::new(ROWS, layout, cols, encoding == Int16);
                let dense = sample.dense()?;
                let sparse = Matrix::Sparse(dense.select(&numbers(ROWS), job)?);
                for (number, (formula, naive)) in KERNELS.into_iter().enumerate() {
                    println!("{layout:?} {encoding:?} {single} {formula}");
                    let source =
                        source([&dense, &sparse][number % 2], formula, encoding, single, job)?;
                    assert_eq!(
                        (source.format, source.is_float32()),
                        (Some((encoding, layout)), single)
                    );
                    check_source(&source, &sample, naive, job)?;
                }
            }
        }
        Ok(())
    })
}

#[test]
fn close_points_far_from_the_origin_keep_their_distance() -> Result<()> {
    Control::default().run(0.0, |job| {
        for (layout, cols) in LAYOUTS {
            let mut sample = Sample::new(ROWS, layout, cols, false);
            sample.values.iter_mut().step_by(3 * cols).for_each(|value| *value += 1e9);
            let x = sample.dense()?;
            check_source(
                &source(&x, "rbf 0.3", Encoding::Float64, false, job)?,
                &sample,
                rbf,
                job,
            )?;
        }
        Ok(())
    })
}

#[test]
fn new_rows_on_and_off_the_lattice_get_the_naive_values() -> Result<()> {
    for (layout, cols) in LAYOUTS {
        let known = Sample::new(ROWS, layout, cols, true);
        let mut new = Sample::new(ROWS + 9, layout, cols, true);
        new.values.iter_mut().step_by(5 * cols).for_each(|value| *value += 0.1);
        for (formula, naive) in KERNELS {
            let (a, b) = (new.dense()?, known.dense()?);
            let values = kernel_matrix(&formula.parse()?, &a, &b, &Control::default())?;
            assert_eq!(values.len(), (ROWS + 9) * ROWS);
            for (at, value) in values.into_iter().enumerate() {
                let expected = naive(new.row(at / ROWS), known.row(at % ROWS));
                assert!((value - expected).abs() < 1e-12, "{layout:?} {formula}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_single_row_gets_the_same_bits_as_in_a_batch() -> Result<()> {
    let weights: Vec<f64> = (0..ROWS).map(noise).collect();
    let expansion = Expansions::single(&weights);
    Control::default().run(0.0, |job| {
        for ((layout, cols), on_lattice) in LAYOUTS.into_iter().zip([true, false, true]) {
            let sample = Sample::new(ROWS, layout, cols, on_lattice);
            let (x, all) = (sample.dense()?, numbers(ROWS));
            let vectors = x.select(&all, job)?;
            let stored = StoredPoints::new(&"rbf 0.3".parse()?, &vectors, false, job)?;
            let evaluate = |rows: &[u32]| -> Result<Vec<f64>> {
                let mut sums = Sums::zeroed(&expansion, rows.len())?;
                stored.batches(&vectors, &x, rows, true, job)?[0].add(&expansion, &mut sums)?;
                Ok(sums.first(rows.len()))
            };
            for (row, together) in all.iter().zip(evaluate(&all)?) {
                assert_eq!(evaluate(&[*row])?, [together]);
            }
        }
        Ok(())
    })
}
