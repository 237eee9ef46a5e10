//! Finding every bad line of a data file, where a reader stops at the first.

use std::path::Path;

use super::rows::Syntax;
use super::text::{BYTE_ORDER_MARK, Blocks, Cursor, Parsed};
use crate::Result;
use crate::svm::CheckOptions;

pub struct Checker<'a> {
    blocks: Blocks<'a>,
    strict: bool,
    /// The lines so far that are neither blank nor a comment.
    samples: usize,
}

impl<'a> Checker<'a> {
    pub fn new(path: &'a Path, options: &CheckOptions) -> Self {
        Self { blocks: Blocks::new(path), strict: options.strict, samples: 0 }
    }

    /// The number and the fault of each bad line in the next block of whole lines.
    pub fn push(&mut self, block: &[u8]) -> Result<Vec<(usize, String)>> {
        let text = self.blocks.advance(block);
        let mut faults = Vec::new();
        for (number, (offset, line)) in
            (text.line_number(0)..).zip(text.all_lines(0..text.bytes.len()))
        {
            let marked = offset == 0 && block.starts_with(BYTE_ORDER_MARK);
            let end = &text.bytes[offset + line.0.len()..];
            if let Err(fault) = self.judge(line, marked, end) {
                if line.0.contains(&0) {
                    // This is not text, and one complaint is enough.
                    return Err(text.error(offset, fault));
                }
                faults.push((number, fault));
            }
        }
        Ok(faults)
    }

    pub fn finish(self) -> Result<()> {
        self.blocks.require_samples(self.samples)
    }

    /// `marked` tells of a byte-order mark before the line, and `end` is the text after it.
    fn judge(&mut self, mut line: Cursor, marked: bool, end: &[u8]) -> Parsed<()> {
        let is_sample = line.has_more();
        self.samples += usize::from(is_sample);
        let ascends = !is_sample || Syntax::DATA.check_line(line)?;
        if !self.strict {
            return Ok(());
        }
        let liberties = [
            (marked, "a byte-order mark"),
            (line.0.contains(&b'#'), "a comment"),
            (!is_sample, "a blank line"),
            (line.0.contains(&b'q'), "qid"),
            (!ascends, "indices that do not ascend"),
            (!end.starts_with(b"\n") && !end.starts_with(b"\r\n"), "a line without a newline"),
        ];
        let taken = liberties.iter().find(|liberty| liberty.0);
        taken.map_or(Ok(()), |(_, name)| Err(format!("LIBSVM does not allow {name}")))
    }
}
