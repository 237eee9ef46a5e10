//! An exact search for the nearest known row to each new row.
//!
//! Panels give `|u|² + |v|² - 2 u·v` quickly, but that sum is inaccurate for close neighbours. So
//! it serves only to rule rows out. The distances to the other rows are summed term by term.

use crate::Result;
use crate::control::Control;
use crate::data::{Dense, Matrix, numbers};
use crate::error::ensure;
use crate::kernel::encode::{Encoder, Points};
use crate::kernel::function::Formula;
use crate::kernel::source::{Computed, KernelValues};
use crate::simd::WIDTH;

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub row: usize,
    /// Euclidean.
    pub distance: f64,
}

/// For each row of `new`, the nearest row of `known`. A tie goes to the first.
pub fn nearest(known: Dense, new: Dense, control: &Control) -> Result<Vec<Neighbour>> {
    let cols = known.cols();
    ensure!(known.rows() > 0, "there are no rows to search");
    ensure!(new.cols() == cols, "X has {} columns, but the known rows have {cols}", new.cols());
    let squared_distance =
        |i, j| (0..cols).map(|k| (known.get(i, k) - new.get(j, k)).powi(2)).sum::<f64>();
    // A bound on the error of the quick sum, relative to the two norms.
    let error = 4.0 * (cols + 8) as f64 * f64::EPSILON;

    control.run(known.rows() as f64 * new.rows() as f64 * cols as f64, |job| {
        let encoder = Encoder::survey(&Matrix::Dense(known), &Formula::LINEAR, true)?;
        let encode = |x: Dense| Points::real(&encoder, &Matrix::Dense(x), &numbers(x.rows()), job);
        let (points, queries) = (encode(known)?, encode(new)?);
        let dots =
            Computed::<f64>::new(&Formula::LINEAR, points.clone()).with_columns(queries.clone());
        let (rows, ids) = (numbers(known.rows()), numbers(new.rows()));
        let found = job.map(ids.chunks(WIDTH), |ids| {
            let (norms, mut best) = (queries.norms(ids), vec![(0, f64::INFINITY); ids.len()]);
            dots.sweep_f64(&rows, ids, &[], &mut |patch| {
                for (i, line) in (patch.first_row..).zip(patch.lines) {
                    let norm = points.norm(i as u32);
                    for (lane, best) in best.iter_mut().enumerate() {
                        if (1.0 - error) * (norm + norms[lane]) - 2.0 * line[lane] < best.1 {
                            let exact = squared_distance(i, ids[lane] as usize);
                            *best = if exact < best.1 { (i, exact) } else { *best };
                        }
                    }
                }
            })?;
            Ok(best)
        })?;
        let neighbour = |(row, squared): (usize, f64)| Neighbour { row, distance: squared.sqrt() };
        Ok(found.into_iter().flatten().map(neighbour).collect())
    })
}
