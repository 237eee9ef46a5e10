//! The lines that data and model files share: some numbers, then `index:value` pairs.

use std::ops::Range;

use super::output::Output;
use super::text::{Cursor, Parsed, Text, push_number};
use crate::Result;
use crate::control::Job;
use crate::data::{Csr, Matrix, reserve, take, zeros};

/// The text that one task reads or writes.
const PIECE_BYTES: usize = 1 << 18;
/// Reading or writing one byte, in multiply-adds.
pub const BYTE_COST: f64 = 30.0;
/// Writing one number, likewise.
pub const NUMBER_COST: f64 = 10.0 * BYTE_COST;

pub struct Rows {
    /// The leading numbers of every line.
    pub heads: Vec<f64>,
    pub x: Csr<'static>,
    /// Whether column 0 is index 0 rather than index 1.
    pub zero_based: bool,
}

#[derive(Clone, Copy)]
pub struct Syntax {
    /// The number of leading numbers, and what one is called.
    pub heads: (usize, &'static str),
    /// `None` counts from 0 only if index 0 occurs.
    pub zero_based: Option<bool>,
}

impl Syntax {
    pub const DATA: Self = Self { heads: (1, "label"), zero_based: None };

    /// Reads the text from offset `start` on.
    pub fn parse(self, text: Text, start: usize, job: &Job) -> Result<Rows> {
        let cuts = std::iter::successors(Some(start), |&cut| {
            (cut < text.bytes.len()).then(|| text.line_end(cut + PIECE_BYTES))
        });
        let cuts: Vec<usize> = cuts.collect();
        let pieces = job.map(cuts.windows(2), |cut| self.parse_piece(text, cut[0]..cut[1]))?;

        let zero_based =
            self.zero_based.unwrap_or_else(|| pieces.iter().any(|piece| piece.has_zero));
        let first_index = u32::from(!zero_based);
        let end = pieces.iter().map(|piece| piece.end).fold(first_index, u32::max);
        let (mut heads, mut starts) = (Vec::new(), vec![0]);
        for piece in &pieces {
            let before = starts[starts.len() - 1];
            heads.extend(&piece.heads);
            starts.extend(piece.ends.iter().map(|end| before + end));
        }
        let count = starts[starts.len() - 1];
        let (mut columns, mut values) = (zeros(count)?, zeros(count)?);
        let (mut column_rest, mut value_rest) = (&mut columns[..], &mut values[..]);
        let places = pieces.into_iter().map(|Piece { entries, .. }| {
            (take(&mut column_rest, entries.len()), take(&mut value_rest, entries.len()), entries)
        });
        job.each(places, |(columns, values, entries)| {
            for ((column, place), (index, value)) in columns.iter_mut().zip(values).zip(entries) {
                (*column, *place) = (index - first_index, value);
            }
            Ok(())
        })?;
        Ok(Rows {
            heads,
            x: Csr::new(starts, columns, values, (end - first_index) as usize)?,
            zero_based,
        })
    }

    fn parse_piece(self, text: Text, span: Range<usize>) -> Result<Piece> {
        let mut piece = Piece::default();
        reserve(&mut piece.entries, memchr::memchr_iter(b':', &text.bytes[span.clone()]).count())?;
        for (offset, line) in text.lines(span) {
            self.parse_line(line, &mut piece).map_err(|cause| text.error(offset, cause))?;
        }
        Ok(piece)
    }

    /// Reads one line only to judge it, and tells whether its indices ascend.
    pub fn check_line(self, line: Cursor) -> Parsed<bool> {
        let mut piece = Piece::default();
        self.parse_line(line, &mut piece)?;
        Ok(!piece.had_to_sort)
    }

    fn parse_line(self, mut line: Cursor, piece: &mut Piece) -> Parsed<()> {
        for _ in 0..self.heads.0 {
            line.has_more();
            let word = line;
            let head = line.number().filter(|head| head.is_finite());
            piece.heads.push(head.ok_or_else(|| bad_head(self.heads.1, word))?);
        }
        let first = piece.entries.len();
        while line.has_more() {
            if line.0.starts_with(b"qid:") {
                line.word();
            } else {
                let word = line;
                piece
                    .entries
                    .push(pair(&mut line).map_err(|fault| format!("{} {fault}", word.quote()))?);
            }
        }
        let entries = &mut piece.entries[first..];
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_by_key(|entry| entry.0);
            piece.had_to_sort = true;
            if let Some(twins) = entries.windows(2).find(|twins| twins[0].0 == twins[1].0) {
                return Err(format!("index {} occurs twice", twins[0].0));
            }
        }
        if let (Some(lowest), Some(highest)) = (entries.first(), entries.last()) {
            if lowest.0 == 0 && self.zero_based == Some(false) {
                return Err("index 0 occurs, but indices were said to start at 1".into());
            }
            piece.has_zero |= lowest.0 == 0;
            piece.end = piece.end.max(highest.0 + 1);
        }
        piece.ends.push(piece.entries.len());
        Ok(())
    }
}

#[derive(Default)]
struct Piece {
    heads: Vec<f64>,
    entries: Vec<(u32, f64)>,
    /// Where each line's entries end.
    ends: Vec<usize>,
    has_zero: bool,
    had_to_sort: bool,
    /// One past the highest index.
    end: u32,
}

#[inline]
fn pair(line: &mut Cursor) -> std::result::Result<(u32, f64), &'static str> {
    let digits = line.0.strip_prefix(b"+").unwrap_or(line.0);
    let (mut index, mut len) = (0_u64, 0);
    while let Some(digit) = digits.get(len).filter(|byte| byte.is_ascii_digit()) {
        (index, len) = (10 * index + u64::from(digit - b'0'), len + 1);
        if index >= Csr::MAX_COLS as u64 {
            return Err("has an index above 2147483647");
        }
    }
    if len == 0 || digits.get(len) != Some(&b':') {
        return Err("is not of the form index:value, with a whole index that is not negative");
    }
    line.0 = digits[len + 1..].trim_ascii_start();
    match line.number() {
        Some(value) if value.is_finite() => Ok((index as u32, value)),
        Some(_) => Err("has a value that is not finite"),
        None => Err("needs a number after the colon, with a point before any decimals"),
    }
}

fn bad_head(name: &str, word: Cursor) -> String {
    let word = word.quote();
    let hint = if word.contains([',', ';']) {
        "; fields are separated by spaces, so CSV must be converted"
    } else {
        ""
    };
    format!("expected a finite number as the {name}, but found {word}{hint}")
}

/// Writes a line for each row of `x`, which starts with its share of `heads`.
pub fn write_rows(
    out: &mut Output,
    heads: &[f64],
    x: &Matrix,
    zero_based: bool,
    job: &Job,
) -> Result<()> {
    let Some(head_count) = heads.len().checked_div(x.rows()) else { return Ok(()) };
    write_lines(out, x.rows(), head_count + x.stored() / x.rows(), job, |i, text| {
        x.require_finite_row(i)?;
        for &head in &heads[i * head_count..][..head_count] {
            push_number(text, head);
            text.push(b' ');
        }
        x.for_each_nonzero(i, |column, value| {
            push_index(text, column + usize::from(!zero_based));
            push_number(text, value);
            text.push(b' ');
        });
        text.pop();
        Ok(())
    })
}

/// Writes `count` lines of about `numbers` numbers each, which `line` formats in parallel.
pub fn write_lines(
    out: &mut Output,
    count: usize,
    numbers: usize,
    job: &Job,
    line: impl Fn(usize, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    /// A typical `index:value` pair.
    const ENTRY_BYTES: usize = 16;
    let span = (PIECE_BYTES / ENTRY_BYTES / numbers.max(1)).max(1);
    let firsts: Vec<usize> = (0..count).step_by(span).collect();
    for batch in firsts.chunks(8 * job.threads()) {
        let pieces = job.map(batch, |&first| {
            let mut text = Vec::with_capacity(PIECE_BYTES);
            for i in first..count.min(first + span) {
                line(i, &mut text)?;
                text.push(b'\n');
            }
            Ok(text)
        })?;
        pieces.iter().try_for_each(|text| out.write(text))?;
    }
    Ok(())
}

#[inline]
pub fn push_index(text: &mut Vec<u8>, index: usize) {
    text.extend_from_slice(itoa::Buffer::new().format(index).as_bytes());
    text.push(b':');
}
