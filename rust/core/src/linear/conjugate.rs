//! Newton's equations by conjugate gradients, for data so wide that the Hessian cannot be formed.

use super::hessian::{Band, Regulariser};
use super::reader::RowArithmetic;
use super::rows::{LinearRows, with_reader};
use crate::Result;
use crate::control::Job;
use crate::simd::vectors::dot;

/// Every iterate is a direction of descent, so a long solve may be cut off.
const MOST_ITERATIONS: usize = 1000;
/// A solve ends once its squared residual has fallen to this fraction.
const REDUCTION: f64 = 1e-4;
/// A column is preconditioned only if its diagonal entry is this many times the typical one.
const OUTSIZED: f64 = 30.0;

/// Replaces `vector` with an approximation of H⁻¹ `vector`, where H is the Hessian.
pub fn solve(
    rows: &LinearRows,
    band: &Band,
    delta: f64,
    vector: &mut [f64],
    job: &Job,
) -> Result<()> {
    if band.rows.is_empty() {
        return Ok(());
    }
    let members: Vec<u32> = band.rows.iter().map(|term| term.0).collect();
    let (mut products, mut terms) = (vec![0.0; members.len()], band.rows.clone());
    let scales = preconditioner(rows, band, delta);
    let scaled =
        |vector: &[f64]| vector.iter().zip(&scales).map(|(x, s)| x * s).collect::<Vec<_>>();
    let mut residual = vector.to_vec();
    vector.fill(0.0);
    let mut direction = scaled(&residual);
    let mut size = dot(&residual, &direction);
    let goal = REDUCTION * size;
    for _ in 0..MOST_ITERATIONS {
        rows.products(&members, &direction, &mut products, job)?;
        for ((term, (_, cost)), product) in terms.iter_mut().zip(&band.rows).zip(&products) {
            term.1 = cost * product / delta;
        }
        let mut image = Regulariser::of(rows).times(&direction);
        rows.add(&terms, &mut image, job)?;
        let length = size / dot(&direction, &image);
        if !length.is_normal() {
            break;
        }
        vector.iter_mut().zip(&direction).for_each(|(x, p)| *x += length * p);
        residual.iter_mut().zip(&image).for_each(|(r, q)| *r -= length * q);
        let next = scaled(&residual);
        let last = std::mem::replace(&mut size, dot(&residual, &next));
        if size <= goal {
            break;
        }
        direction.iter_mut().zip(next).for_each(|(p, z)| *p = z + size / last * *p);
    }
    Ok(())
}

/// A diagonal preconditioner for the outsized columns only. On wide data most eigenvalues are
/// exactly 1, and scaling every column would spread them out.
fn preconditioner(rows: &LinearRows, band: &Band, delta: f64) -> Vec<f64> {
    let mut diagonal = vec![0.0; rows.width];
    with_reader!(rows, reader => for &(row, cost) in &band.rows {
        reader.for_each(row, |j, value| diagonal[j] += cost * value * value / delta);
    });
    let logs: Vec<f64> = diagonal.iter().filter(|&&h| h > 0.0).map(|h| h.ln_1p()).collect();
    let typical = (logs.iter().sum::<f64>() / logs.len().max(1) as f64).exp();
    let floor = OUTSIZED * typical;
    diagonal.iter().map(|h| floor / (1.0 + h).max(floor)).collect()
}
