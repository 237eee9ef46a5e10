//! Lines, words and numbers, and errors that point at them.

use std::ops::Range;
use std::path::Path;

use memchr::memchr2;

use crate::Error;

/// What is wrong with a line.
pub type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub struct Text<'a> {
    path: &'a Path,
    pub(super) bytes: &'a [u8],
}

impl<'a> Text<'a> {
    /// `path` is only for messages.
    pub fn new(path: &'a Path, bytes: &'a [u8]) -> Self {
        Self { path, bytes: bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes) }
    }

    /// The lines in `span` that hold more than blanks and a comment, with their offsets.
    pub(super) fn lines(self, span: Range<usize>) -> impl Iterator<Item = (usize, Cursor<'a>)> {
        let mut next = span.start;
        let lines = std::iter::from_fn(move || {
            let (start, rest) =
                (next, self.bytes.get(next..span.end).filter(|rest| !rest.is_empty())?);
            let len = memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            next += len + 1;
            Some((start, Cursor(&rest[..len])))
        });
        lines.filter_map(|(start, mut line)| line.has_more().then_some((start, line)))
    }

    /// The offset just past the line that holds `offset`.
    pub(super) fn line_end(self, offset: usize) -> usize {
        let found = self.bytes.get(offset..).and_then(|rest| memchr2(b'\n', b'\r', rest));
        found.map_or(self.bytes.len(), |len| offset + len + 1)
    }

    pub(super) fn error(self, offset: usize, cause: impl Into<String>) -> Error {
        let before = &self.bytes[..offset];
        let ends = |i: &usize| before[*i] == b'\n' || self.bytes.get(i + 1) != Some(&b'\n');
        let line = 1 + memchr::memchr2_iter(b'\n', b'\r', before).filter(ends).count();
        let cause = if self.bytes[offset..self.line_end(offset)].contains(&0) {
            "this is UTF-16 or not text at all; save the file as UTF-8".into()
        } else {
            cause.into()
        };
        Error::Format { path: self.path.into(), line, cause }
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
