//! A whole kernel matrix, for users who want to see one.

use super::basis::Basis;
use crate::Result;
use crate::control::Control;
use crate::data::{Matrix, numbers, zeros};
use crate::error::ensure;
use crate::kernel::function::formula::Formula;
use crate::simd::WIDTH;

/// The values between the rows of `a` and those of `b`, row by row.
pub fn kernel_matrix(
    formula: &Formula,
    a: &Matrix,
    b: &Matrix,
    control: &Control,
) -> Result<Vec<f64>> {
    ensure!(a.cols() == b.cols(), "A has {} columns, but B has {}", a.cols(), b.cols());
    let (rows, width) = (numbers(a.rows()), b.rows());
    let mut out = zeros(a.rows().saturating_mul(width))?;
    control.run(a.rows() as f64 * (b.stored() as f64 + formula.cost() * width as f64), |job| {
        let vectors = b.select(&numbers(width), job)?;
        let basis = Basis::new(formula, &vectors, false, job)?;
        job.each(rows.chunks(WIDTH).zip(out.chunks_mut(WIDTH * width.max(1))), |(rows, out)| {
            let mut sweeper = basis.sweeper(&vectors);
            for batch in sweeper.encode(a, rows, job)? {
                sweeper.sweep(a, &batch, job, &mut |patch| {
                    for (lane, place) in batch.places.iter().enumerate() {
                        let out = &mut out[place * width + patch.first_row..];
                        out.iter_mut()
                            .zip(patch.lines)
                            .for_each(|(value, line)| *value = line[lane]);
                    }
                })?;
            }
            let finite = out.iter().fold(true, |finite, value: &f64| finite & value.is_finite());
            ensure!(finite, "the kernel overflows; scale the rows, or lower gamma or the degree");
            Ok(())
        })
    })?;
    Ok(out)
}
