//! Lines, words and numbers, and errors that point at them.

use std::ops::Range;
use std::path::Path;

use memchr::{memchr, memchr_iter, memchr2};

use crate::Error;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A block of whole lines, and its position in the file.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    path: &'a Path,
    pub bytes: &'a [u8],
    lines_before: usize,
    /// Whether a byte-order mark came before the bytes.
    pub has_bom: bool,
}

impl<'a> Text<'a> {
    pub fn new(path: &'a Path, bytes: &'a [u8], lines_before: usize) -> Self {
        let unmarked = bytes.strip_prefix(BYTE_ORDER_MARK).filter(|_| lines_before == 0);
        Self { path, bytes: unmarked.unwrap_or(bytes), lines_before, has_bom: unmarked.is_some() }
    }

    /// The same block with its bytes rewritten.
    pub fn replaced(self, bytes: &'a [u8]) -> Self {
        Self { bytes, ..self }
    }

    pub fn span(self) -> Range<usize> {
        0..self.bytes.len()
    }

    /// Every line in `span`, with its offset.
    fn all_lines(self, span: Range<usize>) -> impl Iterator<Item = (usize, Cursor<'a>)> {
        let mut next = span.start;
        std::iter::from_fn(move || {
            let (start, rest) =
                (next, self.bytes.get(next..span.end).filter(|rest| !rest.is_empty())?);
            let len = memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            next += len + if rest[len..].starts_with(b"\r\n") { 2 } else { 1 };
            Some((start, Cursor(&rest[..len])))
        })
    }

    /// Every line, with its number and offset.
    pub fn numbered_lines(self) -> impl Iterator<Item = (usize, (usize, Cursor<'a>))> {
        (self.lines_before + 1..).zip(self.all_lines(self.span()))
    }

    /// The lines in `span` that hold more than blanks and a comment, with their offsets.
    pub fn lines(self, span: Range<usize>) -> impl Iterator<Item = (usize, Cursor<'a>)> {
        self.all_lines(span)
            .filter_map(|(start, mut line)| line.has_more().then_some((start, line)))
    }

    /// The offset just past the line that holds `offset`.
    pub fn line_end(self, offset: usize) -> usize {
        let found = self.bytes.get(offset..).and_then(|rest| memchr2(b'\n', b'\r', rest));
        found.map_or(self.bytes.len(), |len| offset + len + 1)
    }

    /// The number of the line that holds `offset`, counting from 1.
    pub fn line_number(self, offset: usize) -> usize {
        let before = &self.bytes[..offset];
        let lone = memchr_iter(b'\r', before).filter(|i| self.bytes.get(i + 1) != Some(&b'\n'));
        1 + self.lines_before + memchr_iter(b'\n', before).count() + lone.count()
    }

    /// An error in the line that starts at `offset`.
    pub fn error(self, offset: usize, cause: impl Into<String>) -> Error {
        let cause = self.not_text(offset).map_or_else(|| cause.into(), String::from);
        Error::Format { path: self.path.into(), line: self.line_number(offset), cause }
    }

    /// What to tell the user if the bad line at `offset` shows that the file is not text.
    pub fn not_text(self, offset: usize) -> Option<&'static str> {
        // Some binary formats, such as PNG, start with a line of text.
        let end =
            if offset + self.lines_before == 0 { self.bytes.len() } else { self.line_end(offset) };
        memchr(0, &self.bytes[offset..end])?;
        Some(match self.bytes {
            [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [0, 1..128, 0, 1..128, ..]
            | [1..128, 0, 1..128, 0, ..] => "the file is in UTF-16; save it as UTF-8",
            [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', ..] | [0xfd, b'7', b'z', ..] => {
                "the file is not text, but compressed; end its name in .gz, .bz2 or .xz"
            }
            _ => "the file is not text; it holds binary data",
        })
    }

    /// Adds the file and line to an [`Error::Invalid`]. Other errors stay as they are.
    pub fn locate(self, offset: usize, error: Error) -> Error {
        if let Error::Invalid(cause) = error { self.error(offset, cause) } else { error }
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
        // Old Windows programs write infinity as `1.#INF`, in which `#` starts no comment.
        let is_end =
            |next: u8| next.is_ascii_whitespace() || (next == b'#' && self.0[len - 1] != b'.');
        rest.first().is_none_or(|&next| is_end(next)).then(|| {
            self.0 = rest;
            value
        })
    }
}

#[inline]
fn ends_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b'#'
}
