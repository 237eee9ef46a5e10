//! The test file of a precomputed kernel.
//!
//! Each row holds a placeholder, usually a serial number, and then its kernel values with the
//! training rows. LIBSVM's own layout puts the placeholder at index 0. `libsvmwrite`, here and in
//! MATLAB, puts it at index 1 and leaves zeros out.

use crate::Result;
use crate::data::Csr;
use crate::error::ensure;
use crate::svm::Model;

/// What the rows read so far have shown about the file.
#[derive(Default)]
pub struct KernelFile {
    /// Whether the placeholder is at index 0. The first rows decide.
    pub zero_based: Option<bool>,
    omits_zeros: bool,
}

impl KernelFile {
    /// Checks the file's next rows, and gives them the width that `model` needs.
    pub fn take(
        &mut self,
        x: Csr<'static>,
        zero_based: bool,
        model: &Model,
    ) -> Result<Csr<'static>> {
        ensure!(
            self.zero_based.replace(zero_based).is_some() || zero_based || has_placeholders(&x),
            "a precomputed kernel needs a serial number before its values, but index 0 is absent \
             and index 1 holds none; if the values start at index 1, put 0:0 after the first label"
        );
        let values_in = |i: usize| x.row(i).0.iter().filter(|&&column| column > 0).count();
        self.omits_zeros |= (0..x.rows()).any(|i| values_in(i) + 1 < x.cols());
        // Full rows that end early are a mistake, which prediction reports.
        let needed = 1 + model.vectors.values().iter().copied().fold(0.0, f64::max) as usize;
        if !self.omits_zeros || x.cols() >= needed {
            return Ok(x);
        }
        let (starts, columns, values) = x.into_parts();
        Csr::new(starts, columns, values, needed)
    }
}

/// Whether the first column holds whole numbers that are all equal, or all different.
fn has_placeholders(x: &Csr) -> bool {
    let mut first: Vec<f64> = (0..x.rows()).map(|i| x.get(i, 0)).collect();
    first.sort_unstable_by(f64::total_cmp);
    first.dedup();
    first.iter().all(|value| value.fract() == 0.0) && [1, x.rows()].contains(&first.len())
}
