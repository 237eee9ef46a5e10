//! Kernel values between a model's vectors and new rows.
//!
//! The new rows form the panel and the vectors stream past it. Each row then has a lane to
//! itself, so its result does not depend on the rows that it is predicted with.

use std::sync::OnceLock;

use super::panel::{Packers, PatchBuffer, Sink};
use super::points::{Encode, Points};
use super::precomputed::{self, LOOKUP_COST};
use super::space::Space;
use super::{Kernel, KernelType};
use crate::Result;
use crate::control::Job;
use crate::data::{Csr, Matrix};
use crate::simd::WIDTH;
use crate::simd::products::Row;

pub struct Basis {
    kernel: Kernel,
    space: Space,
    lattice: Option<Encoded<i32>>,
    /// Beside a lattice, made only once a row leaves it.
    real: OnceLock<Encoded<f64>>,
    cost: f64,
}

struct Encoded<W> {
    points: Points<W>,
    packers: Packers<W>,
}

/// A [`Basis`] at work on one thread.
pub struct Sweeper<'a> {
    basis: &'a Basis,
    vectors: &'a Csr<'a>,
    lattice_rows: Vec<Row<'a, i32>>,
    real_rows: Vec<Row<'a, f64>>,
    buffer: PatchBuffer,
}

impl Basis {
    /// For a precomputed kernel, `vectors` is the column of serial numbers.
    pub fn new(kernel: Kernel, vectors: &Csr, job: &Job) -> Result<Self> {
        let x = Matrix::Sparse(vectors.borrowed());
        let space = Space::survey(&x, kernel.kind == KernelType::Rbf);
        let mut basis =
            Self { kernel, space, lattice: None, real: OnceLock::new(), cost: LOOKUP_COST };
        if kernel.kind.has_gamma() {
            let all: Vec<u32> = (0..x.rows() as u32).collect();
            basis.lattice = Points::encode(&basis.space, &x, &all, job)?.map(Encoded::new);
        }
        if let Some(lattice) = &basis.lattice {
            basis.cost = lattice.points.cost() + kernel.cost();
        } else if kernel.kind != KernelType::Precomputed {
            basis.cost = basis.real(vectors, job)?.points.cost() + kernel.cost();
        }
        Ok(basis)
    }

    /// The time of one kernel value, in multiply-adds.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// `vectors` must be those that the basis was made from.
    pub fn sweeper<'a>(&'a self, vectors: &'a Csr<'a>) -> Sweeper<'a> {
        let buffer = PatchBuffer::new();
        Sweeper { basis: self, vectors, lattice_rows: Vec::new(), real_rows: Vec::new(), buffer }
    }

    fn real(&self, vectors: &Csr, job: &Job) -> Result<&Encoded<f64>> {
        if let Some(real) = self.real.get() {
            return Ok(real);
        }
        let all: Vec<u32> = (0..vectors.rows() as u32).collect();
        let points = Points::real(&self.space, &Matrix::Sparse(vectors.borrowed()), &all, job)?;
        Ok(self.real.get_or_init(|| Encoded::new(points)))
    }
}

impl Sweeper<'_> {
    /// Hands `sink` the values between all vectors and up to [`WIDTH`] rows of `x`.
    pub fn sweep(&mut self, x: &Matrix, rows: &[u32], job: &Job, sink: Sink) -> Result<()> {
        let Self { basis, vectors, lattice_rows, real_rows, buffer } = self;
        let (kernel, count) = (&basis.kernel, vectors.rows());
        if kernel.kind == KernelType::Precomputed {
            rows.iter().try_for_each(|&i| precomputed::largest_value(x, i as usize).map(drop))?;
            let serials: Vec<u32> = vectors.values().iter().map(|&serial| serial as u32).collect();
            precomputed::sweep(&serials, rows, |serial, i| x.get(i, serial), sink);
            return Ok(());
        }
        if let Some(lattice) = &basis.lattice
            && let Some(new) = Points::encode(&basis.space, x, rows, job)?
        {
            return lattice.sweep(kernel, count, lattice_rows, &new, rows.len(), buffer, sink);
        }
        let new = Points::real(&basis.space, x, rows, job)?;
        basis.real(vectors, job)?.sweep(kernel, count, real_rows, &new, rows.len(), buffer, sink)
    }
}

impl<W: Encode> Encoded<W> {
    fn new(points: Points<W>) -> Self {
        Self { points, packers: Packers::new() }
    }

    #[allow(clippy::too_many_arguments)]
    fn sweep<'a>(
        &'a self,
        kernel: &Kernel,
        count: usize,
        rows: &mut Vec<Row<'a, W>>,
        new: &Points<W>,
        live: usize,
        buffer: &mut PatchBuffer,
        sink: Sink,
    ) -> Result<()> {
        rows.extend((rows.len()..count).map(|id| self.points.row(id as u32)));
        let lanes: [u32; WIDTH] = std::array::from_fn(|lane| lane as u32);
        self.packers
            .with_panel(new, &lanes[..live], |panel| panel.sweep(kernel, rows, 0, buffer, sink))
    }
}
