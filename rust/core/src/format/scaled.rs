//! The output of `svm-scale`. It is never held whole, since scaling can make sparse rows dense.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::data::Dataset;
use super::output::Output;
use super::printf::{FULL, SHORT, push_general};
use super::rows::{NUMBER_COST, push_index, write_lines};
use crate::Result;
use crate::control::Control;
use crate::scaling::Scaling;

/// Returns the number of values written. Without `path`, the text is printed.
pub fn write_scaled(
    path: Option<&Path>,
    data: &Dataset,
    scaling: &Scaling,
    control: &Control,
) -> Result<usize> {
    let (x, written) = (data.matrix(), AtomicUsize::new(0));
    let numbers = 1 + scaling.row_size(&x);
    let mut out = Output::create_or_print(path)?;
    control.run(NUMBER_COST * numbers as f64 * x.rows() as f64, |job| {
        write_lines(&mut out, x.rows(), numbers, job, |i, line| {
            let label = scaling.labels.map_or(Ok(data.y[i]), |map| map.checked(data.y[i]))?;
            push_general::<FULL>(line, label);
            line.push(b' ');
            let mut count = 0;
            scaling.scale_row(&x, data.zero_based, i, |index, value| {
                push_index(line, index as usize);
                push_general::<SHORT>(line, value);
                line.push(b' ');
                count += 1;
            })?;
            written.fetch_add(count, Ordering::Relaxed);
            Ok(())
        })
    })?;
    out.finish()?;
    Ok(written.into_inner())
}
