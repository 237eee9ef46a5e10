//! Kernel values between a model's vectors and new rows.
//!
//! New rows form a panel and the vectors stream past it. A lone row would leave all lanes but
//! one idle, so it streams past panels of the vectors instead. The values are the same.

use once_cell::race::OnceBox;

use crate::Result;
use crate::control::Job;
use crate::data::{Buffer, Csr, Matrix, numbers};
use crate::kernel::encode::packer::Packers;
use crate::kernel::encode::panel::Panel;
use crate::kernel::encode::patch::{PatchBuffer, Sink};
use crate::kernel::encode::points::{Encode, Points};
use crate::kernel::encode::space::Space;
use crate::kernel::function::formula::Formula;
use crate::kernel::function::standard::KernelType;
use crate::kernel::source::lookup::{self, LOOKUP_COST};
use crate::kernel::source::precomputed;
use crate::simd::WIDTH;
use crate::simd::products::Row;

pub struct Basis {
    kernel: Formula,
    space: Space,
    lattice: Option<Encoded<i32>>,
    /// Beside a lattice, made only once a row leaves it.
    real: OnceBox<Encoded<f64>>,
    cost: f64,
}

struct Encoded<W> {
    /// In the points' units.
    kernel: Formula,
    points: Points<W>,
    packers: Packers<W>,
    /// The points' own panels, made for the first lone row.
    panels: OnceBox<Buffer<u8>>,
}

/// A [`Basis`] at work on one thread.
pub struct Sweeper<'a> {
    basis: &'a Basis,
    vectors: &'a Csr<'a>,
    lattice_rows: Vec<Row<'a, i32>>,
    real_rows: Vec<Row<'a, f64>>,
    buffer: PatchBuffer,
}

/// New rows, encoded for one sweep.
pub struct Batch {
    /// Where each lane's row stands among the rows that were asked for.
    pub places: Vec<usize>,
    rows: Rows,
}

enum Rows {
    Given(Vec<u32>),
    Lattice(Points<i32>),
    Real(Points<f64>),
}

impl Basis {
    /// For a precomputed kernel, `vectors` is the column of serial numbers.
    pub fn new(kernel: &Formula, vectors: &Csr, shift: bool, job: &Job) -> Result<Self> {
        let x = Matrix::Sparse(vectors.borrowed());
        let space = Space::survey(&x, kernel, shift)?;
        let mut basis = Self {
            kernel: kernel.clone(),
            space,
            lattice: None,
            real: OnceBox::new(),
            cost: LOOKUP_COST,
        };
        if !matches!(kernel.plain(), Some(KernelType::Linear | KernelType::Precomputed)) {
            let all = numbers(x.rows());
            basis.lattice = Points::encode(&basis.space, &x, &all, job)?
                .map(|points| Encoded::new(kernel, points));
        }
        if let Some(lattice) = &basis.lattice {
            basis.cost = lattice.points.cost() + kernel.cost();
        } else if kernel.plain() != Some(KernelType::Precomputed) {
            basis.cost = basis.real(vectors, job)?.points.cost() + kernel.cost();
        }
        Ok(basis)
    }

    /// The time of one kernel value, in multiply-adds.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// The column and value of each nonzero coordinate of the origin.
    pub fn origin(&self) -> Vec<(usize, f64)> {
        self.space.origin_entries()
    }

    /// The kernel value of each vector with itself, unless the kernel is precomputed.
    pub fn diagonal(&self, count: usize) -> Option<Vec<f64>> {
        let lattice = self.lattice.as_ref().map(|own| own.diagonal(count));
        lattice.or_else(|| Some(self.real.get()?.diagonal(count)))
    }

    /// `vectors` must be those that the basis was made from.
    pub fn sweeper<'a>(&'a self, vectors: &'a Csr<'a>) -> Sweeper<'a> {
        let buffer = PatchBuffer::new();
        Sweeper { basis: self, vectors, lattice_rows: Vec::new(), real_rows: Vec::new(), buffer }
    }

    fn real(&self, vectors: &Csr, job: &Job) -> Result<&Encoded<f64>> {
        self.real.get_or_try_init(|| {
            let (x, all) = (Matrix::Sparse(vectors.borrowed()), numbers(vectors.rows()));
            Ok(Box::new(Encoded::new(&self.kernel, Points::real(&self.space, &x, &all, job)?)))
        })
    }
}

impl Sweeper<'_> {
    /// Encodes one panel's worth of rows of `x`: those on the lattice as one batch, the rest as another.
    pub fn encode(&self, x: &Matrix, rows: &[u32], job: &Job) -> Result<Vec<Batch>> {
        let (space, mut places): (_, Vec<usize>) = (&self.basis.space, (0..rows.len()).collect());
        if self.basis.kernel.plain() == Some(KernelType::Precomputed) {
            rows.iter()
                .try_for_each(|&i| precomputed::largest_value(x, i as usize, 1).map(drop))?;
            return Ok(vec![Batch { places, rows: Rows::Given(rows.to_vec()) }]);
        }
        let pick = |places: &[usize]| places.iter().map(|&place| rows[place]).collect::<Vec<_>>();
        let mut batches = Vec::new();
        if self.basis.lattice.is_some() {
            let (mut on, mut off) = (places, Vec::new());
            let mut points = Points::encode(space, x, rows, job)?;
            if points.is_none() {
                for place in std::mem::take(&mut on) {
                    let fits =
                        Points::<i32>::encode(space, x, &rows[place..=place], job)?.is_some();
                    if fits { &mut on } else { &mut off }.push(place);
                }
                points = Points::encode(space, x, &pick(&on), job)?;
            }
            batches.extend(points.map(|points| Batch { places: on, rows: Rows::Lattice(points) }));
            places = off;
        }
        if !places.is_empty() {
            let rows = Rows::Real(Points::real(space, x, &pick(&places), job)?);
            batches.push(Batch { places, rows });
        }
        batches.retain(|batch| !batch.places.is_empty());
        Ok(batches)
    }

    /// The values between all vectors and a batch of one row, if that has a faster way.
    pub fn lone_row(&mut self, batch: &Batch, job: &Job) -> Result<Option<Vec<f64>>> {
        let Self { basis, vectors, buffer, .. } = self;
        match (&batch.rows, &basis.lattice) {
            _ if batch.places.len() > 1 => Ok(None),
            (Rows::Lattice(new), Some(own)) => own.values(new.row(0), vectors.rows(), buffer),
            (Rows::Real(new), _) => {
                basis.real(vectors, job)?.values(new.row(0), vectors.rows(), buffer)
            }
            _ => Ok(None),
        }
    }

    /// Hands `sink` the values between all vectors and a batch of rows of `x`.
    pub fn sweep(&mut self, x: &Matrix, batch: &Batch, job: &Job, sink: Sink) -> Result<()> {
        let Self { basis, vectors, lattice_rows, real_rows, buffer } = self;
        let lanes = numbers(batch.places.len());
        match &batch.rows {
            Rows::Given(rows) => {
                let serials: Vec<u32> =
                    vectors.values().iter().map(|&serial| serial as u32).collect();
                lookup::sweep(
                    &serials,
                    rows,
                    |serial, rows, out| {
                        let values = rows.iter().map(|&i| x.get(i as usize, serial as usize));
                        out.iter_mut().zip(values).for_each(|(out, value)| *out = value);
                    },
                    sink,
                );
                Ok(())
            }
            Rows::Lattice(new) => {
                let own = basis.lattice.as_ref().expect("only a lattice makes such a batch");
                let rows = own.rows(lattice_rows);
                own.packers.with_panel(new, &lanes, |panel| {
                    panel.sweep(&own.kernel, rows, 0, buffer, sink);
                })
            }
            Rows::Real(new) => {
                let own = basis.real(vectors, job)?;
                let rows = own.rows(real_rows);
                own.packers.with_panel(new, &lanes, |panel| {
                    panel.sweep(&own.kernel, rows, 0, buffer, sink);
                })
            }
        }
    }
}

impl<W: Encode> Encoded<W> {
    fn new(kernel: &Formula, points: Points<W>) -> Self {
        Self {
            kernel: kernel.in_units_of(points.unit),
            points,
            packers: Packers::new(),
            panels: OnceBox::new(),
        }
    }

    fn diagonal(&self, count: usize) -> Vec<f64> {
        (0..count as u32).map(|id| self.kernel.with_itself(self.points.norm(id))).collect()
    }

    fn values(
        &self,
        row: Row<W>,
        count: usize,
        buffer: &mut PatchBuffer,
    ) -> Result<Option<Vec<f64>>> {
        /// The panels of sparse vectors are dense, so they need a limit.
        const MOST_BYTES: usize = 256 << 20;
        let size = Panel::stored_bytes(&self.points);
        let bytes = size * count.div_ceil(WIDTH);
        if bytes == 0 || bytes > MOST_BYTES {
            return Ok(None);
        }
        let ids = numbers(count);
        let panels = self.panels.get_or_try_init(|| -> Result<_> {
            let mut panels = Buffer::zeroed(bytes)?;
            for (ids, out) in ids.chunks(WIDTH).zip(panels.chunks_mut(size)) {
                Panel::store(&self.points, ids, out);
            }
            Ok(Box::new(panels))
        })?;
        let mut values = Vec::with_capacity(count);
        for (ids, stored) in ids.chunks(WIDTH).zip(panels.chunks(size)) {
            let sink: Sink = &mut |patch| values.extend_from_slice(&patch.lines[0][..patch.live]);
            Panel::stored(&self.points, ids, stored).sweep(&self.kernel, &[row], 0, buffer, sink);
        }
        Ok(Some(values))
    }

    /// All the points as left operands, listed in `memo` on first use.
    fn rows<'a, 'm>(&'a self, memo: &'m mut Vec<Row<'a, W>>) -> &'m [Row<'a, W>] {
        if memo.is_empty() {
            *memo = self.points.rows();
        }
        memo
    }
}
