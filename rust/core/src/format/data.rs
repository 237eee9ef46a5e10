//! Data files: a line `label index:value ...` for each sample.

use std::path::Path;

use super::input::Input;
use super::output::OutputFile;
use super::rows::{RowReader, Syntax, write_rows};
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

/// If `zero_based` is `None`, the file counts as zero-based only if index 0 occurs in it.
pub fn parse_data(
    mut input: Input,
    zero_based: Option<bool>,
    control: &Control,
) -> Result<Dataset> {
    let mut rows = RowReader::new(Syntax { zero_based, ..Syntax::DATA });
    while let Some(text) = input.next_block()? {
        rows.read(text, text.span(), control)?;
    }
    let (y, x, zero_based) = rows.finish()?;
    input.require_samples(y.len())?;
    Ok(Dataset { y, x, zero_based })
}

pub fn write_data(
    path: &Path,
    y: &[f64],
    x: &Matrix,
    zero_based: bool,
    control: &Control,
) -> Result<()> {
    check_vector("y", y, x.rows(), "finite, or NaN if unknown", |label| !label.is_infinite())?;
    let mut out = OutputFile::create(path)?;
    write_rows(&mut out, y, x, zero_based, control)?;
    out.finish()
}
