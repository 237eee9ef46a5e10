//! Kernel values between the rows of one training matrix.

use super::panel::{Packers, Panel, PatchBuffer, Sink, transpose};
use super::points::{Encode, Points};
use super::precomputed::Precomputed;
use super::space::{Layout, Space};
use super::{Kernel, KernelType};
use crate::Result;
use crate::control::Job;
use crate::data::Matrix;
use crate::simd::{Line, WIDTH};

/// Points are named by their row number in the matrix.
pub trait Source: Send + Sync {
    /// The time of one kernel value, in multiply-adds.
    fn cost(&self) -> f64;

    /// No kernel value exceeds this in size.
    fn bound(&self) -> f64;

    /// The size of a stored panel, or 0 if panels are not worth storing.
    fn panel_bytes(&self) -> usize {
        0
    }

    /// Stores the panel of up to [`WIDTH`] points.
    fn pack(&self, _ids: &[u32], _panel: &mut [u8]) {}

    /// Hands `sink` the values between `rows` and `columns`, panel after panel. `panels` holds
    /// the stored panels of the columns, or nothing.
    fn sweep(&self, rows: &[u32], columns: &[u32], panels: &[u8], sink: Sink) -> Result<()>;

    /// Whether each sweep has to rebuild its panels, so that few large sweeps are best.
    fn is_wide(&self) -> bool {
        false
    }

    /// The points, if the kernel is their plain dot product.
    fn linear(&self) -> Option<&Points<f64>> {
        None
    }
}

/// With `centre`, the points may be moved together, which changes a linear kernel's values.
pub fn source<'a>(
    kernel: Kernel,
    x: &'a Matrix,
    centre: bool,
    job: &Job,
) -> Result<(Box<dyn Source + 'a>, Vec<(usize, f64)>)> {
    if kernel.kind == KernelType::Precomputed {
        return Ok((Box::new(Precomputed::new(x, job)?), Vec::new()));
    }
    let linear = kernel.kind == KernelType::Linear;
    let space = Space::survey(x, kernel.kind == KernelType::Rbf || (linear && centre));
    let origin = if linear { space.origin_entries() } else { Vec::new() };
    let all: Vec<u32> = (0..x.rows() as u32).collect();
    // A weighted sum of points, which the linear kernel lives on, is not on their lattice.
    if !linear && let Some(points) = Points::<i32>::encode(&space, x, &all, job)? {
        return Ok((Box::new(Computed::new(kernel, points)), origin));
    }
    Ok((Box::new(Computed::new(kernel, Points::real(&space, x, &all, job)?)), origin))
}

struct Computed<W> {
    kernel: Kernel,
    points: Points<W>,
    packers: Packers<W>,
}

impl<W: Encode> Computed<W> {
    fn new(kernel: Kernel, points: Points<W>) -> Self {
        Self { kernel, points, packers: Packers::new() }
    }
}

impl<W: Encode> Source for Computed<W> {
    fn cost(&self) -> f64 {
        self.points.cost() + self.kernel.cost()
    }

    fn bound(&self) -> f64 {
        self.kernel.in_units_of(self.points.unit).bound(self.points.largest_norm)
    }

    fn panel_bytes(&self) -> usize {
        if self.is_wide() { 0 } else { self.points.depth * size_of::<Line<W>>() }
    }

    fn pack(&self, ids: &[u32], panel: &mut [u8]) {
        transpose(&self.points, ids, bytemuck::cast_slice_mut(panel));
    }

    fn sweep(&self, rows: &[u32], columns: &[u32], panels: &[u8], sink: Sink) -> Result<()> {
        let Self { kernel, points, packers } = self;
        let rows: Vec<_> = rows.iter().map(|&id| points.row(id)).collect();
        let mut buffer = PatchBuffer::new();
        for (number, ids) in columns.chunks(WIDTH).enumerate() {
            let mut sweep =
                |panel: &Panel<W>| panel.sweep(kernel, &rows, number * WIDTH, &mut buffer, sink);
            if panels.is_empty() {
                packers.with_panel(points, ids, sweep)?;
            } else {
                let stored = &panels[number * self.panel_bytes()..][..self.panel_bytes()];
                sweep(&Panel { points, ids, lines: bytemuck::cast_slice(stored), slots: &[] });
            }
        }
        Ok(())
    }

    fn is_wide(&self) -> bool {
        self.points.layout == Layout::Wide
    }

    fn linear(&self) -> Option<&Points<f64>> {
        let points: &dyn std::any::Any = &self.points;
        points.downcast_ref().filter(|_| self.kernel.kind == KernelType::Linear)
    }
}
