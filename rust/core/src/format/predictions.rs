//! The output of `svm-predict`, made from a data file a block at a time.

use std::ops::Range;
use std::path::Path;

use super::input::Input;
use super::output::OutputFile;
use super::precomputed::KernelFile;
use super::printf::{FULL, SHORT};
use super::rows::{RowReader, Syntax};
use super::text::Text;
use crate::control::Control;
use crate::data::Matrix;
use crate::error::ensure;
use crate::kernel::KernelType;
use crate::svm::{self, Model, Prediction, Score, SvmType, Tally};
use crate::{Error, Result};

/// The most probabilities held at a time. With short lines and many classes, a block's
/// probabilities would take far more memory than its text.
const MOST_PROBABILITIES: usize = 1 << 20;

/// Without `path`, the predictions are printed.
pub fn write_predictions(
    mut input: Input,
    model: &Model,
    probability: bool,
    path: Option<&Path>,
    control: &Control,
) -> Result<Score> {
    ensure!(
        !probability || model.has_probabilities(),
        "option -b 1 needs a model that was trained with -b 1"
    );
    let (mut out, mut tally) = (OutputFile::create_or_print(path)?, Tally::default());
    let mut kernel_file = (model.kernel.kind == KernelType::Precomputed).then(KernelFile::default);
    let mut wanted = svm::Output::Nothing;
    if probability {
        wanted = svm::Output::Probabilities;
        write_header(&mut out, model, control)?;
    }
    while let Some(text) = input.next_block()? {
        let end = text.bytes.len();
        let mut cuts = vec![0, end];
        if probability {
            let starts = text.lines(text.span()).map(|line| line.0);
            cuts = starts.step_by(MOST_PROBABILITIES / model.class_count()).chain([end]).collect();
        }
        for cut in cuts.windows(2) {
            let (y, prediction) =
                predict(model, kernel_file.as_mut(), wanted, text, cut[0]..cut[1], control)?;
            let Prediction { labels, values, columns } = prediction;
            tally.add(&y, &labels)?;
            out.write_lines(y.len(), 1 + columns, control, |i, line| {
                line.general::<FULL>(labels[i]);
                values[i * columns..][..columns].iter().for_each(|&p| line.general::<SHORT>(p));
                line.trim();
                Ok(())
            })?;
        }
    }
    let score = tally.score();
    input.require_samples(score.count)?;
    out.finish()?;
    Ok(score)
}

/// The true labels of the lines in `span`, and the model's predictions for them.
fn predict(
    model: &Model,
    kernel_file: Option<&mut KernelFile>,
    wanted: svm::Output,
    text: Text,
    span: Range<usize>,
    control: &Control,
) -> Result<(Vec<f64>, Prediction)> {
    let zero_based = model.zero_based.filter(|&from_zero| from_zero);
    let zero_based = kernel_file.as_ref().map_or(zero_based, |file| file.zero_based);
    let mut rows = RowReader::new(Syntax { zero_based, ..Syntax::DATA });
    rows.read(text, span.clone(), control)?;
    let (y, mut x, zero_based) = rows.finish()?;
    if y.is_empty() {
        return Ok((y, Prediction { labels: vec![], values: vec![], columns: 0 }));
    }
    let located = |error| match error {
        Error::Invalid(why) => text.error(span.start, format!("in the rows from here on, {why}")),
        other => other,
    };
    if let Some(file) = kernel_file {
        x = file.take(x, zero_based, model).map_err(located)?;
    }
    let prediction =
        model.predict(&Matrix::Sparse(x), Some(zero_based), wanted, control).map_err(located)?;
    ensure!(
        prediction.labels.iter().all(|label| label.is_finite()),
        "the model predicts infinity, since its rho is infinite"
    );
    Ok((y, prediction))
}

/// Writes the line that names the columns of probabilities.
fn write_header(out: &mut OutputFile, model: &Model, control: &Control) -> Result<()> {
    match model.svm_type {
        SvmType::EpsilonSvr | SvmType::NuSvr => Ok(()),
        SvmType::OneClass => out.write(b"label normal outlier\n"),
        SvmType::CSvc | SvmType::NuSvc => {
            out.write_lines(1, model.labels.len(), control, |_, line| {
                line.word(b"labels");
                model.labels.iter().for_each(|&label| line.general::<FULL>(label));
                line.trim();
                Ok(())
            })
        }
    }
}
