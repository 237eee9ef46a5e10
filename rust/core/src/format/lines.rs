//! Formatting lines of numbers, in parallel and a few megabytes at a time.

use super::printf::push_general;
use super::{MAX_LINE_BYTES, NUMBER_COST, PIECE_BYTES};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::reserve;
use crate::error::ensure;

/// The length of a typical `index:value` pair.
const ENTRY_BYTES: usize = 16;
/// An upper bound on the length of a number and the space after it.
const NUMBER_BYTES: usize = 32;
/// Each thread formats this many pieces between writes, so that uneven pieces balance out.
const PIECES_PER_THREAD: usize = 8;

/// Formats `count` lines, and passes their text to `sink` in order. `fill(i, line)` formats line
/// `i`, and `numbers` estimates how many numbers a line has.
pub fn write_lines(
    mut sink: impl FnMut(&[u8]) -> Result<()> + Send,
    count: usize,
    numbers: usize,
    control: &Control,
    fill: impl Fn(usize, &mut LineWriter) -> Result<()> + Sync,
) -> Result<()> {
    let span = (PIECE_BYTES / ENTRY_BYTES / numbers.max(1)).max(1);
    control.run(NUMBER_COST * numbers as f64 * count as f64, |job| {
        let batch = span * PIECES_PER_THREAD * job.threads();
        for start in (0..count).step_by(batch) {
            let pieces = job.map((start..count.min(start + batch)).step_by(span), |first| {
                let mut line = LineWriter { text: Vec::new(), start: 0, job, outcome: Ok(()) };
                for i in first..count.min(first + span) {
                    fill(i, &mut line)?;
                    line.end()?;
                }
                Ok(line.text)
            })?;
            pieces.iter().try_for_each(|text| sink(text))?;
        }
        Ok(())
    })
}

/// Appends words to a line, each followed by a space.
pub struct LineWriter<'a> {
    /// The lines of one piece.
    text: Vec<u8>,
    /// Where the current line starts.
    start: usize,
    job: &'a Job<'a>,
    /// An allocation failure or an interrupt, which is reported when the line ends.
    outcome: Result<()>,
}

impl LineWriter<'_> {
    #[inline]
    pub fn word(&mut self, word: &[u8]) {
        if self.has_room(word.len() + 1) {
            self.text.extend_from_slice(word);
            self.text.push(b' ');
        }
    }

    /// The start of an `index:value` pair.
    #[inline]
    pub fn index(&mut self, index: usize) {
        if self.has_room(NUMBER_BYTES) {
            self.text.extend_from_slice(itoa::Buffer::new().format(index).as_bytes());
            self.text.push(b':');
        }
    }

    /// The shortest decimal that reads back as `value`.
    #[inline]
    pub fn number(&mut self, value: f64) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(value);
        self.word(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    }

    /// A finite `value` as C's `%.{DIGITS}g` prints it.
    #[inline]
    pub fn general<const DIGITS: usize>(&mut self, value: f64) {
        if self.has_room(NUMBER_BYTES) {
            push_general::<DIGITS>(&mut self.text, value);
            self.text.push(b' ');
        }
    }

    /// Removes the space after the last word.
    pub fn trim(&mut self) {
        self.text.pop_if(|last| *last == b' ');
    }

    fn end(&mut self) -> Result<()> {
        if !self.has_room(1) || self.outcome.is_err() {
            return std::mem::replace(&mut self.outcome, Ok(()));
        }
        ensure!(
            self.text.len() - self.start <= MAX_LINE_BYTES,
            "a line would be over the limit of {} MB, and could not be read back",
            MAX_LINE_BYTES >> 20
        );
        self.text.push(b'\n');
        self.start = self.text.len();
        Ok(())
    }

    #[inline]
    fn has_room(&mut self, bytes: usize) -> bool {
        bytes <= self.text.capacity() - self.text.len() || self.grow(bytes)
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> bool {
        if self.outcome.is_ok() {
            let more = bytes.max(PIECE_BYTES);
            self.outcome = self.job.check().and_then(|()| reserve(&mut self.text, more));
        }
        self.outcome.is_ok()
    }
}
