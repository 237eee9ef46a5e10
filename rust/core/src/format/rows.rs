//! The lines that data and model files share: some numbers, then `index:value` pairs.

use std::ops::Range;

use super::lines::write_lines;
use super::output::Output;
use super::text::{Cursor, Text};
use super::{BYTE_COST, PIECE_BYTES, POLL_NUMBERS, append, push};
use crate::control::{Control, Job};
use crate::data::{Csr, Matrix, reserve};
use crate::error::{ensure, invalid};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Syntax {
    /// The number of leading numbers, and what one is called.
    pub heads: (usize, &'static str),
    /// `None` counts from 0 only if index 0 occurs.
    pub zero_based: Option<bool>,
}

impl Syntax {
    pub const DATA: Self = Self { heads: (1, "label"), zero_based: None };

    /// Reads a leading number.
    #[inline]
    pub fn head(self, line: &mut Cursor) -> Result<f64> {
        line.has_more();
        let word = *line;
        line.number().filter(|head| head.is_finite()).ok_or_else(|| bad_head(self.heads.1, word))
    }
}

/// Reads blocks of lines, each in parallel.
pub struct RowReader {
    rows: Rows,
    /// The pieces of the latest block. Adding them to the rest is work for one thread, which it
    /// does while the others read the next block.
    pieces: Vec<Rows>,
}

enum Task<'a> {
    Add(&'a mut Rows, Vec<Rows>),
    Read(Range<usize>),
}

impl RowReader {
    pub fn new(syntax: Syntax) -> Self {
        Self { rows: Rows::new(syntax), pieces: Vec::new() }
    }

    pub fn read(&mut self, text: Text, span: Range<usize>, control: &Control) -> Result<()> {
        let piece = |start: usize| {
            (start < span.end).then(|| start..text.line_end(start + PIECE_BYTES).min(span.end))
        };
        let spans = std::iter::successors(piece(span.start), |last| piece(last.end));
        let syntax = self.rows.syntax;
        let add = Task::Add(&mut self.rows, std::mem::take(&mut self.pieces));
        let pieces = control.run(BYTE_COST * span.len() as f64, |job| {
            job.map([add].into_iter().chain(spans.map(Task::Read)), |task| match task {
                Task::Add(rows, pieces) => rows.add(pieces).map(|()| None),
                Task::Read(span) => Rows::read(syntax, text, span, job).map(Some),
            })
        })?;
        self.pieces = pieces.into_iter().flatten().collect();
        Ok(())
    }

    /// The leading numbers, the matrix, and whether its column 0 is index 0 rather than index 1.
    pub fn finish(mut self) -> Result<(Vec<f64>, Csr<'static>, bool)> {
        self.rows.add(self.pieces)?;
        let Rows { syntax, mut heads, mut starts, mut indices, mut values, has_zero, end } =
            self.rows;
        let zero_based = syntax.zero_based.unwrap_or(has_zero);
        if !zero_based {
            indices.iter_mut().for_each(|index| *index -= 1);
        }
        heads.shrink_to_fit();
        starts.shrink_to_fit();
        indices.shrink_to_fit();
        values.shrink_to_fit();
        let cols = end.saturating_sub(u32::from(!zero_based)) as usize;
        Ok((heads, Csr::new(starts, indices, values, cols)?, zero_based))
    }
}

/// Rows whose numbering is not settled yet.
pub struct Rows {
    syntax: Syntax,
    /// The leading numbers of every line.
    heads: Vec<f64>,
    /// Where each row's entries start, and then where the last one's end.
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
    has_zero: bool,
    /// One past the highest index.
    end: u32,
}

impl Rows {
    pub fn new(syntax: Syntax) -> Self {
        let (heads, indices, values) = Default::default();
        Self { syntax, heads, starts: vec![0], indices, values, has_zero: false, end: 0 }
    }

    /// Forgets the rows, but keeps their memory.
    pub fn clear(&mut self) {
        self.heads.clear();
        self.starts.truncate(1);
        self.indices.clear();
        self.values.clear();
    }

    /// Adds one line, and tells whether its indices ascend.
    pub fn read_line(&mut self, mut line: Cursor, job: &Job) -> Result<bool> {
        for _ in 0..self.syntax.heads.0 {
            push(&mut self.heads, self.syntax.head(&mut line)?)?;
        }
        let first = self.indices.len();
        while line.has_more() {
            if line.0.starts_with(b"qid:") {
                line.word();
                continue;
            }
            let word = line;
            let (index, value) =
                pair(&mut line).map_err(|fault| invalid!("{} {fault}", word.quote()))?;
            push(&mut self.indices, index)?;
            push(&mut self.values, value)?;
            if self.indices.len().is_multiple_of(POLL_NUMBERS) {
                job.check()?;
            }
        }
        let ascends = self.indices[first..].is_sorted_by(|a, b| a < b);
        if !ascends {
            sort(&mut self.indices[first..], &mut self.values[first..])?;
        }
        if let (Some(&lowest), Some(&highest)) = (self.indices.get(first), self.indices.last()) {
            ensure!(
                lowest > 0 || self.syntax.zero_based != Some(false),
                "index 0 occurs, but indices were said to start at 1"
            );
            self.has_zero |= lowest == 0;
            self.end = self.end.max(highest + 1);
        }
        push(&mut self.starts, self.indices.len())?;
        Ok(ascends)
    }

    fn read(syntax: Syntax, text: Text, span: Range<usize>, job: &Job) -> Result<Self> {
        let mut piece = Self::new(syntax);
        let colons = memchr::memchr_iter(b':', &text.bytes[span.clone()]).count();
        reserve(&mut piece.indices, colons)?;
        reserve(&mut piece.values, colons)?;
        for (offset, line) in text.lines(span) {
            piece.read_line(line, job).map_err(|error| text.locate(offset, error))?;
        }
        Ok(piece)
    }

    fn add(&mut self, pieces: Vec<Self>) -> Result<()> {
        for piece in pieces {
            reserve(&mut self.starts, piece.starts.len())?;
            self.starts.extend(piece.starts[1..].iter().map(|start| self.indices.len() + start));
            append(&mut self.heads, &piece.heads)?;
            append(&mut self.indices, &piece.indices)?;
            append(&mut self.values, &piece.values)?;
            self.has_zero |= piece.has_zero;
            self.end = self.end.max(piece.end);
        }
        Ok(())
    }
}

/// Puts a row's entries in the order of their indices, which must differ.
fn sort(indices: &mut [u32], values: &mut [f64]) -> Result<()> {
    let mut entries = Vec::new();
    reserve(&mut entries, indices.len())?;
    entries.extend(indices.iter().copied().zip(values.iter().copied()));
    entries.sort_unstable_by_key(|entry| entry.0);
    if let Some(twins) = entries.windows(2).find(|twins| twins[0].0 == twins[1].0) {
        return Err(invalid!("index {} occurs twice", twins[0].0));
    }
    for (place, entry) in entries.into_iter().enumerate() {
        (indices[place], values[place]) = entry;
    }
    Ok(())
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

fn bad_head(name: &str, word: Cursor) -> Error {
    let word = word.quote();
    let hint = if word.contains([',', ';']) {
        "; fields are separated by spaces, so CSV must be converted"
    } else {
        ""
    };
    invalid!("expected a finite number as the {name}, but found {word}{hint}")
}

/// The index that column 0 gets in a file.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstIndex {
    One,
    Zero,
    /// Zero, and `0:0` in the first line shows it, since column 0 holds nothing else.
    ExplicitZero,
}

/// Writes a line for each row of `x`, which starts with its share of `heads`.
pub fn write_rows(
    out: &mut Output,
    heads: &[f64],
    x: &Matrix,
    first: FirstIndex,
    control: &Control,
) -> Result<()> {
    let Some(head_count) = heads.len().checked_div(x.rows()) else { return Ok(()) };
    let (numbers, shift) = (head_count + x.stored() / x.rows(), first == FirstIndex::One);
    write_lines(
        |text| out.write(text),
        x.rows(),
        numbers,
        control,
        |i, line| {
            heads[i * head_count..][..head_count].iter().for_each(|&head| line.number(head));
            if i == 0 && first == FirstIndex::ExplicitZero {
                line.word(b"0:0");
            }
            let mut finite = true;
            x.for_each_nonzero(i, |column, value| {
                line.index(column + usize::from(shift));
                line.number(value);
                finite &= value.is_finite();
            });
            line.trim();
            if finite { Ok(()) } else { x.require_finite_row(i) }
        },
    )
}
