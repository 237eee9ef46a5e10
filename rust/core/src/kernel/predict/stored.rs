//! Kernel values between stored points, such as support vectors, and new rows.
//!
//! The new rows form panels, and the stored points are swept past them. A single new row would
//! leave all lanes but one idle, so it is swept past panels of the stored points instead. Both
//! ways give the same values.

use once_cell::race::OnceBox;

use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Csr, Matrix, numbers};
use crate::kernel::encode::{Encode, Encoder, Layout, Origin, Points, Sink};
use crate::kernel::function::{Formula, KernelType};
use crate::kernel::source::{
    Computed, Expansions, KernelValues, LOOKUP_COST, Packing, Sums, precomputed,
};
use crate::simd::WIDTH;

/// The encoded form of some `vectors`. Methods that take `vectors` need the same ones again.
pub struct StoredPoints {
    formula: Formula,
    encoder: Encoder,
    ids: Vec<u32>,
    integers: Option<Encoded<i32>>,
    /// The float64 points. If `integers` exists, they are built only for a row off its lattice.
    reals: OnceBox<Encoded<f64>>,
}

struct Encoded<W> {
    values: Computed<W>,
    /// The panels of the stored points, packed for the first single row.
    panels: OnceBox<Buffer<u8>>,
}

/// New rows that share an encoding.
pub struct Batch<'a> {
    /// The position of each row among those given to [`StoredPoints::batches`].
    pub places: Vec<u32>,
    stored: &'a [u32],
    values: Box<dyn KernelValues + 'a>,
    /// For a single row: the transposed matrix, and the panels of the stored points.
    transposed: Option<(Box<dyn KernelValues>, &'a [u8])>,
}

impl StoredPoints {
    /// For a precomputed kernel, `vectors` is the column of serial numbers. For `centre`, see
    /// [`Encoder::survey`].
    pub fn new(formula: &Formula, vectors: &Csr, centre: bool, job: &Job) -> Result<Self> {
        let (x, ids) = (Matrix::Sparse(vectors.borrowed()), numbers(vectors.rows()));
        let encoder = Encoder::survey(&x, formula, centre)?;
        let integers = match formula.plain() {
            Some(KernelType::Linear | KernelType::Precomputed) => None,
            _ => Points::encode(&encoder, &x, &ids, job)?.map(|own| Encoded::new(formula, own)),
        };
        let stored =
            Self { formula: formula.clone(), encoder, ids, integers, reals: OnceBox::new() };
        if stored.integers.is_none() && formula.plain() != Some(KernelType::Precomputed) {
            stored.reals(vectors, job)?;
        }
        Ok(stored)
    }

    /// The time of one kernel value.
    pub fn cost(&self) -> f64 {
        let integers = self.integers.as_ref().map(|own| own.values.cost());
        integers.or_else(|| Some(self.reals.get()?.values.cost())).unwrap_or(LOOKUP_COST)
    }

    /// The kernel value of each point with itself, unless the kernel is precomputed.
    pub fn diagonal(&self) -> Option<std::sync::Arc<[f64]>> {
        let integers = self.integers.as_ref().map(|own| own.values.diagonal());
        integers.or_else(|| Some(self.reals.get()?.values.diagonal()))
    }

    pub fn origin(&self) -> Origin {
        self.encoder.origin_entries()
    }

    /// Encodes some `rows` of `x`. Those on the stored points' lattice form one batch, and the
    /// others a second. With `pack`, a single row may build panels of the stored points for reuse.
    pub fn batches<'a>(
        &'a self,
        vectors: &'a Csr,
        x: &'a Matrix,
        rows: &[u32],
        pack: bool,
        job: &Job,
    ) -> Result<Vec<Batch<'a>>> {
        let (stored, mut rest) = (&self.ids[..], numbers(rows.len()));
        if self.formula.plain() == Some(KernelType::Precomputed) {
            let values = Box::new(precomputed::new_rows(vectors.values(), x, rows)?);
            return Ok(vec![Batch { places: rest, stored, values, transposed: None }]);
        }
        let pick = |places: &[u32]| places.iter().map(|&p| rows[p as usize]).collect::<Vec<_>>();
        let mut batches = Vec::new();
        if let Some(own) = &self.integers {
            let encode = |rows: &[u32]| Points::<i32>::encode(&self.encoder, x, rows, job);
            let (mut places, mut points) = (std::mem::take(&mut rest), encode(rows)?);
            if points.is_none() {
                for (place, &row) in std::mem::take(&mut places).into_iter().zip(rows) {
                    if encode(&[row])?.is_some() { &mut places } else { &mut rest }.push(place);
                }
                points = encode(&pick(&places))?;
            }
            if let Some(points) = points.filter(|_| !places.is_empty()) {
                batches.push(own.batch(stored, points, places, pack)?);
            }
        }
        if !rest.is_empty() {
            let points = Points::real(&self.encoder, x, &pick(&rest), job)?;
            batches.push(self.reals(vectors, job)?.batch(stored, points, rest, pack)?);
        }
        Ok(batches)
    }

    fn reals(&self, vectors: &Csr, job: &Job) -> Result<&Encoded<f64>> {
        self.reals.get_or_try_init(|| {
            let x = Matrix::Sparse(vectors.borrowed());
            let points = Points::real(&self.encoder, &x, &self.ids, job)?;
            Ok(Box::new(Encoded::new(&self.formula, points)))
        })
    }
}

impl<W: Encode> Encoded<W> {
    fn new(formula: &Formula, points: Points<W>) -> Self {
        Self { values: Computed::new(formula, points), panels: OnceBox::new() }
    }

    fn batch<'a>(
        &'a self,
        stored: &'a [u32],
        new: Points<W>,
        places: Vec<u32>,
        pack: bool,
    ) -> Result<Batch<'a>> {
        /// Panels are dense even if the points are sparse, so their size needs a limit.
        const MOST_BYTES: usize = 256 << 20;
        let bytes = self.values.panel_bytes() * stored.len().div_ceil(WIDTH);
        let mut transposed = None;
        if pack && places.len() == 1 && new.layout != Layout::Wide && bytes <= MOST_BYTES {
            let panels = self.panels.get_or_try_init(|| -> Result<_> {
                let mut panels = Buffer::zeroed(bytes)?;
                self.values.pack(stored, &mut panels);
                Ok(Box::new(panels))
            })?;
            transposed = Some((Box::new(self.values.with_rows(new.clone())) as _, &panels[..]));
        }
        Ok(Batch { places, stored, values: Box::new(self.values.with_columns(new)), transposed })
    }
}

impl Batch<'_> {
    /// Hands `sink` all the values. Its rows are the stored points, and its columns the new rows.
    pub fn sweep(&self, sink: Sink) -> Result<()> {
        self.values.sweep_f64(self.stored, &numbers(self.places.len()), &[], sink)
    }

    /// Adds to `sums` the value of each expansion of the stored points at each new row.
    pub fn add(&self, expansions: &Expansions, sums: &mut Sums) -> Result<()> {
        let sums = &mut *sums.lines;
        let Some((transposed, panels)) = &self.transposed else {
            return self.sweep(&mut |patch| expansions.add(0, patch, sums));
        };
        let mut values = Vec::with_capacity(self.stored.len());
        transposed.sweep_f64(&[0], self.stored, panels, &mut |patch| {
            values.extend_from_slice(&patch.lines[0][..patch.live]);
        })?;
        expansions.add_column(&values, sums);
        Ok(())
    }
}
