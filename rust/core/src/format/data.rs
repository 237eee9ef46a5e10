//! Data files: a line `label index:value ...` for each sample.

use std::path::Path;

use super::output::Output;
use super::rows::{BYTE_COST, NUMBER_COST, Rows, Syntax, write_rows};
use super::text::Text;
use crate::Result;
use crate::control::Control;
use crate::data::{Csr, Matrix, check_vector};

pub struct Dataset {
    pub y: Vec<f64>,
    pub x: Csr<'static>,
    /// Whether column 0 is index 0 rather than index 1.
    pub zero_based: bool,
}

impl Dataset {
    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::Sparse(self.x.borrowed())
    }

    pub fn highest_index(&self) -> usize {
        self.x.cols().saturating_sub(usize::from(self.zero_based))
    }
}

/// Without `zero_based`, columns count from index 0 only if it occurs.
pub fn parse_data(text: Text, zero_based: Option<bool>, control: &Control) -> Result<Dataset> {
    let data = parse_block(text, zero_based, control)?;
    text.require_samples(data.y.len())?;
    Ok(data)
}

/// Reads a part of a file, which may hold no samples.
pub(super) fn parse_block(
    text: Text,
    zero_based: Option<bool>,
    control: &Control,
) -> Result<Dataset> {
    let syntax = Syntax { zero_based, ..Syntax::DATA };
    let work = BYTE_COST * text.bytes.len() as f64;
    let Rows { heads, x, zero_based } = control.run(work, |job| syntax.parse(text, 0, job))?;
    Ok(Dataset { y: heads, x, zero_based })
}

pub fn write_data(
    path: &Path,
    y: &[f64],
    x: &Matrix,
    zero_based: bool,
    control: &Control,
) -> Result<()> {
    check_vector("y", y, x.rows(), "finite", f64::is_finite)?;
    let mut out = Output::create(path)?;
    control
        .run(NUMBER_COST * x.stored() as f64, |job| write_rows(&mut out, y, x, zero_based, job))?;
    out.finish()
}
