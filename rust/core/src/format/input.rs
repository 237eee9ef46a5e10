//! A file's bytes, in blocks of whole lines.

use std::path::Path;

use memchr::{memchr2, memrchr2};

use super::MAX_LINE_BYTES;
use super::text::Text;
use crate::{Error, Result};

/// Appends the next few megabytes to a buffer, and tells whether there were any.
type ReadMore<'a> = &'a mut (dyn FnMut(&mut Vec<u8>) -> Result<bool> + Send);

pub struct Input<'a> {
    /// The file's name, for error messages.
    pub(super) path: &'a Path,
    read_more: ReadMore<'a>,
    /// The latest block, followed by the start of the next line.
    buffer: Vec<u8>,
    block_len: usize,
    /// The number of lines in the blocks so far.
    lines: usize,
}

impl<'a> Input<'a> {
    pub fn new(path: &'a Path, read_more: ReadMore<'a>) -> Self {
        Self { path, read_more, buffer: Vec::new(), block_len: 0, lines: 0 }
    }

    /// The next block of whole lines. Only the file's last line can lack its newline.
    pub(super) fn next_block(&mut self) -> Result<Option<Text<'_>>> {
        self.buffer.drain(..self.block_len);
        self.block_len = self.fill()?;
        if self.block_len == 0 {
            return Ok(None);
        }
        let text = Text::new(self.path, &self.buffer[..self.block_len], self.lines);
        self.lines = text.line_number(text.bytes.len()) - 1;
        Ok(Some(text))
    }

    /// Reads until the buffer holds a whole line, and returns the length of its whole lines.
    fn fill(&mut self) -> Result<usize> {
        let mut searched = 0;
        while (self.read_more)(&mut self.buffer)? {
            let fresh = &self.buffer[searched..];
            // A final CR may be the first half of a CRLF.
            let fresh = fresh.strip_suffix(b"\r").unwrap_or(fresh);
            if searched + memchr2(b'\n', b'\r', fresh).unwrap_or(fresh.len()) > MAX_LINE_BYTES {
                let cause = format!("the line is over the limit of {} MB", MAX_LINE_BYTES >> 20);
                return Err(Text::new(self.path, &self.buffer, self.lines).error(0, cause));
            }
            if let Some(last) = memrchr2(b'\n', b'\r', fresh) {
                return Ok(searched + last + 1);
            }
            searched += fresh.len();
        }
        Ok(self.buffer.len())
    }

    pub(super) fn error(&self, line: usize, cause: impl Into<String>) -> Error {
        Error::Format { path: self.path.into(), line, cause: cause.into() }
    }

    /// An error about what the file lacks at its end.
    pub(super) fn error_at_end(&self, cause: &str) -> Error {
        self.error(self.lines + 1, cause)
    }

    pub(super) fn require_samples(&self, count: usize) -> Result<()> {
        if count == 0 {
            Err(self.error(1, "the file is empty; it holds no samples"))
        } else {
            Ok(())
        }
    }
}
