//! The nearest known row to each new row, exactly.
//!
//! Panels give `|u|² + |v|² - 2 u·v` quickly, but that sum cancels between close neighbours. So
//! it only rules rows out, and those that it cannot are measured term by term.

use crate::Result;
use crate::control::Control;
use crate::data::{Dense, Matrix, numbers};
use crate::error::ensure;
use crate::kernel::encode::packer::Packers;
use crate::kernel::encode::patch::PatchBuffer;
use crate::kernel::encode::points::Points;
use crate::kernel::encode::space::Space;
use crate::kernel::function::formula::Formula;
use crate::simd::WIDTH;

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub row: usize,
    /// Euclidean.
    pub distance: f64,
}

/// For each row of `new`, the nearest row of `known`; of several, the first.
pub fn nearest(known: Dense, new: Dense, control: &Control) -> Result<Vec<Neighbour>> {
    let cols = known.cols();
    ensure!(known.rows() > 0, "there are no rows to search");
    ensure!(new.cols() == cols, "X has {} columns, but the known rows have {cols}", new.cols());
    let squared_distance =
        |i, j| (0..cols).map(|k| (known.get(i, k) - new.get(j, k)).powi(2)).sum::<f64>();
    // Bounds the rounding of the quick sum, relative to the two squared lengths.
    let doubt = 4.0 * (cols + 8) as f64 * f64::EPSILON;

    control.run(known.rows() as f64 * new.rows() as f64 * cols as f64, |job| {
        let space = Space::survey(&Matrix::Dense(known), &Formula::LINEAR, true)?;
        let encode = |x: Dense| Points::real(&space, &Matrix::Dense(x), &numbers(x.rows()), job);
        let (points, queries, packers) = (encode(known)?, encode(new)?, Packers::new());
        let (rows, ids) = (points.rows(), numbers(new.rows()));
        let found = job.map(ids.chunks(WIDTH), |ids| {
            let (norms, mut buffer) = (queries.norms(ids), PatchBuffer::<f64>::new());
            let mut best = vec![(0, f64::INFINITY); ids.len()];
            packers.with_panel(&queries, ids, |panel| {
                panel.sweep(&Formula::LINEAR, &rows, 0, &mut buffer, &mut |patch| {
                    for (i, line) in (patch.first_row..).zip(patch.lines) {
                        for (lane, best) in best.iter_mut().enumerate() {
                            let least =
                                (1.0 - doubt) * (rows[i].norm + norms[lane]) - 2.0 * line[lane];
                            if least < best.1 {
                                let exact = squared_distance(i, ids[lane] as usize);
                                *best = if exact < best.1 { (i, exact) } else { *best };
                            }
                        }
                    }
                });
            })?;
            Ok(best)
        })?;
        let neighbour = |(row, squared): (usize, f64)| Neighbour { row, distance: squared.sqrt() };
        Ok(found.into_iter().flatten().map(neighbour).collect())
    })
}
