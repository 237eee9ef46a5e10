//! Lines, words and numbers, and errors that point at them.

use std::ops::Range;
use std::path::Path;

use memchr::{memchr_iter, memchr2};

use crate::Error;

/// What is wrong with a line.
pub type Parsed<T> = Result<T, String>;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy)]
pub struct Text<'a> {
    path: &'a Path,
    pub(super) bytes: &'a [u8],
    /// The number of lines in the file before this text.
    lines_before: usize,
}

impl<'a> Text<'a> {
    /// `path` is only for messages.
    pub fn new(path: &'a Path, bytes: &'a [u8]) -> Self {
        Self { path, bytes: bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes), lines_before: 0 }
    }

    /// Every line in `span`, with its offset.
    pub(super) fn all_lines(self, span: Range<usize>) -> impl Iterator<Item = (usize, Cursor<'a>)> {
        let mut next = span.start;
        std::iter::from_fn(move || {
            let (start, rest) =
                (next, self.bytes.get(next..span.end).filter(|rest| !rest.is_empty())?);
            let len = memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            next += len + if rest[len..].starts_with(b"\r\n") { 2 } else { 1 };
            Some((start, Cursor(&rest[..len])))
        })
    }

    /// The lines in `span` that hold more than blanks and a comment, with their offsets.
    pub(super) fn lines(self, span: Range<usize>) -> impl Iterator<Item = (usize, Cursor<'a>)> {
        self.all_lines(span)
            .filter_map(|(start, mut line)| line.has_more().then_some((start, line)))
    }

    /// The offset just past the line that holds `offset`.
    pub(super) fn line_end(self, offset: usize) -> usize {
        let found = self.bytes.get(offset..).and_then(|rest| memchr2(b'\n', b'\r', rest));
        found.map_or(self.bytes.len(), |len| offset + len + 1)
    }

    /// The number of the line that holds `offset`, counting from 1.
    pub(super) fn line_number(self, offset: usize) -> usize {
        let before = &self.bytes[..offset];
        let lone = memchr_iter(b'\r', before).filter(|i| self.bytes.get(i + 1) != Some(&b'\n'));
        1 + self.lines_before + memchr_iter(b'\n', before).count() + lone.count()
    }

    pub(super) fn error(self, offset: usize, cause: impl Into<String>) -> Error {
        let line = self.line_number(offset);
        let cause = if self.bytes[offset..self.line_end(offset)].contains(&0) {
            "this is UTF-16 or not text at all; save the file as UTF-8".into()
        } else {
            cause.into()
        };
        Error::Format { path: self.path.into(), line, cause }
    }

    pub(super) fn require_samples(self, count: usize) -> crate::Result<()> {
        if count == 0 {
            Err(self.error(0, "the file is empty; it holds no samples"))
        } else {
            Ok(())
        }
    }
}

/// A file that is read in blocks of whole lines.
pub struct Blocks<'a> {
    path: &'a Path,
    lines: usize,
}

impl<'a> Blocks<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { path, lines: 0 }
    }

    /// The next block, which knows its place in the file.
    pub fn advance<'b>(&mut self, bytes: &'b [u8]) -> Text<'b>
    where
        'a: 'b,
    {
        let text = Text { lines_before: self.lines, ..Text::new(self.path, bytes) };
        self.lines = text.line_number(text.bytes.len()) - 1;
        text
    }

    /// Fails if the file turned out to hold no samples.
    pub(super) fn require_samples(&self, count: usize) -> crate::Result<()> {
        Text::new(self.path, b"").require_samples(count)
    }
}

/// The unread part of a line.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// Skips blanks, and tells whether anything but a comment follows.
    #[inline]
    pub fn has_more(&mut self) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.first().is_some_and(|&first| first != b'#')
    }

    pub fn word(&mut self) -> Option<&'a [u8]> {
        self.has_more().then(|| {
            let len = self.0.iter().position(|&byte| ends_word(byte)).unwrap_or(self.0.len());
            let (word, rest) = self.0.split_at(len);
            self.0 = rest;
            word
        })
    }

    /// The next word, quoted for a message.
    pub fn quote(mut self) -> String {
        const LONGEST: usize = 40;
        let word = self.word().unwrap_or_default();
        format!("{:?}", String::from_utf8_lossy(&word[..word.len().min(LONGEST)]))
    }

    /// Reads a number that starts here and runs to the end of the word.
    #[inline]
    pub fn number(&mut self) -> Option<f64> {
        let (value, len) = fast_float2::parse_partial(self.0).ok()?;
        let rest = &self.0[len..];
        rest.first().is_none_or(|&next| ends_word(next)).then(|| {
            self.0 = rest;
            value
        })
    }
}

#[inline]
fn ends_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b'#'
}

/// Appends the shortest decimal that reads back as `value`.
#[inline]
pub fn push_number(out: &mut Vec<u8>, value: f64) {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(value);
    out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}
