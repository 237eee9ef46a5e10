//! The whole kernel matrix between two sets of rows, which Python gets by calling a kernel.

use super::stored::StoredPoints;
use crate::Result;
use crate::control::Control;
use crate::data::{Matrix, numbers, zeros};
use crate::error::ensure;
use crate::kernel::function::Formula;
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
        let stored = StoredPoints::new(formula, &vectors, false, job)?;
        job.each(rows.chunks(WIDTH).zip(out.chunks_mut(WIDTH * width.max(1))), |(rows, out)| {
            for batch in stored.batches(&vectors, a, rows, false, job)? {
                batch.sweep(&mut |patch| {
                    for (lane, &place) in batch.places.iter().enumerate() {
                        let out = &mut out[place as usize * width + patch.first_row..];
                        out.iter_mut().zip(patch.lines).for_each(|(out, line)| *out = line[lane]);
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
