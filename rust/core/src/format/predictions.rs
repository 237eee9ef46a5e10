//! The output of `svm-predict`, made from a data file a block at a time.

use std::path::Path;

use super::data::parse_block;
use super::output::Output;
use super::printf::{FULL, SHORT, push_general};
use super::rows::{NUMBER_COST, write_lines};
use super::text::{Blocks, Text};
use crate::control::Control;
use crate::error::ensure;
use crate::svm::{self, Model, Prediction, Score, SvmType, Tally};
use crate::{Error, Result};

pub struct PredictionWriter<'a> {
    model: &'a Model,
    wanted: svm::Output,
    blocks: Blocks<'a>,
    out: Output<'a>,
    tally: Tally,
}

impl<'a> PredictionWriter<'a> {
    /// `data` only names the input in messages. Without `output`, predictions are printed.
    pub fn create(
        model: &'a Model,
        probability: bool,
        data: &'a Path,
        output: Option<&'a Path>,
    ) -> Result<Self> {
        ensure!(
            !probability || model.has_probabilities(),
            "option -b 1 needs a model that was trained with -b 1"
        );
        let mut out = Output::create_or_print(output)?;
        if probability {
            out.write(&header(model))?;
        }
        let wanted = if probability { svm::Output::Probabilities } else { svm::Output::Nothing };
        Ok(Self { model, wanted, blocks: Blocks::new(data), out, tally: Tally::default() })
    }

    /// Predicts the next block of whole lines.
    pub fn push(&mut self, mut block: &[u8], control: &Control) -> Result<()> {
        /// Short lines and many classes would make the probabilities far larger than the block.
        const MOST_VALUES: usize = 1 << 20;
        if self.wanted == svm::Output::Probabilities {
            let rows = MOST_VALUES / self.model.class_count();
            while let Some(end) = memchr::memchr_iter(b'\n', block).nth(rows) {
                self.write(&block[..=end], control)?;
                block = &block[end + 1..];
            }
        }
        self.write(block, control)
    }

    fn write(&mut self, block: &[u8], control: &Control) -> Result<()> {
        let text = self.blocks.advance(block);
        let Prediction { labels, values, columns } = self.predict(text, control)?;
        let work = NUMBER_COST * (labels.len() + values.len()) as f64;
        control.run(work, |job| {
            write_lines(&mut self.out, labels.len(), 1 + columns, job, |i, line| {
                push_general::<FULL>(line, labels[i]);
                for &probability in &values[i * columns..][..columns] {
                    line.push(b' ');
                    push_general::<SHORT>(line, probability);
                }
                Ok(())
            })
        })
    }

    pub fn finish(self) -> Result<Score> {
        let score = self.tally.score();
        self.blocks.require_samples(score.count)?;
        self.out.finish()?;
        Ok(score)
    }

    fn predict(&mut self, text: Text, control: &Control) -> Result<Prediction> {
        // Only a model that knows its own numbering can line up blocks that differ in theirs.
        let numbering = self.model.zero_based.map_or(Some(false), |zero| zero.then_some(true));
        let data = parse_block(text, numbering, control)?;
        if data.y.is_empty() {
            return Ok(Prediction { labels: vec![], values: vec![], columns: 0 });
        }
        let located = |error| match error {
            Error::Invalid(cause) => text.error(0, format!("in the rows from here on, {cause}")),
            other => other,
        };
        let prediction = self
            .model
            .predict(&data.matrix(), Some(data.zero_based), self.wanted, control)
            .map_err(located)?;
        ensure!(
            prediction.labels.iter().all(|label| label.is_finite()),
            "the model predicts infinity, since its rho is infinite"
        );
        self.tally.add(&data.y, &prediction.labels)?;
        Ok(prediction)
    }
}

/// The line that names the columns of probabilities.
fn header(model: &Model) -> Vec<u8> {
    match model.svm_type {
        SvmType::EpsilonSvr | SvmType::NuSvr => Vec::new(),
        SvmType::OneClass => b"label normal outlier\n".into(),
        SvmType::CSvc | SvmType::NuSvc => {
            let mut line = b"labels".to_vec();
            for &label in &model.labels {
                line.push(b' ');
                push_general::<FULL>(&mut line, label);
            }
            line.push(b'\n');
            line
        }
    }
}
