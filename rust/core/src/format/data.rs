//! Data files: a line `label index:value ...` for each sample.

use std::path::Path;

use super::output::Output;
use super::rows::{BYTE_COST, Rows, Syntax, write_rows};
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

/// Without `zero_based`, columns count from index 0 only if it occurs.
pub fn parse_data(text: Text, zero_based: Option<bool>, control: &Control) -> Result<Dataset> {
    let syntax = Syntax { heads: (1, "label"), zero_based };
    let work = BYTE_COST * text.bytes.len() as f64;
    let Rows { heads, x, zero_based } = control.run(work, |job| syntax.parse(text, 0, job))?;
    if heads.is_empty() {
        return Err(text.error(0, "the file is empty; it holds no samples"));
    }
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
    control.run(BYTE_COST * 10.0 * x.stored() as f64, |job| {
        write_rows(&mut out, y, x, zero_based, job)
    })?;
    out.finish()
}
