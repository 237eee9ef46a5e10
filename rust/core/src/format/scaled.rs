//! The output of `svm-scale`. It is never held whole, since scaling can make sparse rows dense.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::data::Dataset;
use super::output::OutputFile;
use super::printf::{FULL, SHORT};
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
    let (x, written) = (&data.x, AtomicUsize::new(0));
    let mut out = OutputFile::create_or_print(path)?;
    out.write_lines(x.rows(), 1 + scaling.row_size(x), control, |i, line| {
        match (data.y[i], scaling.labels) {
            (label, _) if label.is_nan() => line.word(b"nan"),
            (label, Some(map)) => line.general::<FULL>(map.checked(label)?),
            (label, None) => line.general::<FULL>(label),
        }
        let mut count = 0;
        scaling.scale_row(x, data.zero_based, i, |index, value| {
            line.index(index as usize);
            line.general::<SHORT>(value);
            count += 1;
        })?;
        written.fetch_add(count, Ordering::Relaxed);
        Ok(())
    })?;
    out.finish()?;
    Ok(written.into_inner())
}
