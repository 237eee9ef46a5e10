//! The lines that data and model files share: some numbers, then `index:value` pairs.

use std::ops::Range;

use super::output::OutputFile;
use super::text::{Cursor, Text};
use super::{BYTE_COST, PIECE_BYTES, POLL_NUMBERS};
use crate::control::{Control, Job};
use crate::data::{Csr, Matrix, append, extend, push, reserve};
use crate::error::{ensure, invalid};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Syntax {
    pub leading: Leading,
    /// Whether column 0 is index 0. With `None`, it is if index 0 occurs.
    pub zero_based: Option<bool>,
}

impl Syntax {
    pub const DATA: Self = Self { leading: Leading::Label, zero_based: None };
}

/// The numbers that come before a line's pairs.
#[derive(Clone, Copy)]
pub enum Leading {
    Label,
    Coefficients(usize),
}

/// Reads the label that starts a line. NaN stands for one that is not known.
#[inline]
pub fn label(line: &mut Cursor) -> Result<f64> {
    /// float64 holds every integer below this.
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let mut word = *line;
    let label = line.number().filter(|label| !label.is_infinite());
    let label = label.ok_or_else(|| bad_leading_number("label", word))?;
    if label.abs() >= EXACT {
        // Rounding could merge two classes.
        let text = String::from_utf8_lossy(word.word().unwrap_or_default());
        let digits = text.trim_start_matches(['+', '-', '0']).split('.').next();
        ensure!(
            text.contains(['e', 'E']) || digits == Some(&format!("{:.0}", label.abs())),
            "float64 cannot hold the label {text:.40}; relabel the class, or write a regression's \
             target with an exponent"
        );
    }
    Ok(label)
}

#[inline]
fn coefficient(line: &mut Cursor) -> Result<f64> {
    line.has_more();
    let word = *line;
    line.number()
        .filter(|value| value.is_finite())
        .ok_or_else(|| bad_leading_number("coefficient", word))
}

/// Reads blocks of lines, each in parallel.
pub struct RowReader {
    rows: ParsedRows,
    /// The pieces of the latest block. Appending them to `rows` cannot be split, so one thread
    /// does it while the others parse the next block.
    pieces: Vec<ParsedRows>,
}

enum Task<'a> {
    Add(&'a mut ParsedRows, Vec<ParsedRows>),
    Read(Range<usize>),
}

impl RowReader {
    pub fn new(syntax: Syntax) -> Self {
        Self { rows: ParsedRows::new(syntax), pieces: Vec::new() }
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
                Task::Read(span) => ParsedRows::read(syntax, text, span, job).map(Some),
            })
        })?;
        self.pieces = pieces.into_iter().flatten().collect();
        Ok(())
    }

    /// The leading numbers, the matrix, and whether its column 0 is index 0 rather than index 1.
    pub fn finish(mut self) -> Result<(Vec<f64>, Csr<'static>, bool)> {
        self.rows.add(self.pieces)?;
        let ParsedRows { syntax, mut leading, mut starts, mut indices, mut values, has_zero, end } =
            self.rows;
        let zero_based = syntax.zero_based.unwrap_or(has_zero);
        if !zero_based {
            indices.iter_mut().for_each(|index| *index -= 1);
        }
        leading.shrink_to_fit();
        starts.shrink_to_fit();
        indices.shrink_to_fit();
        values.shrink_to_fit();
        let cols = end.saturating_sub(u32::from(!zero_based)) as usize;
        Ok((leading, Csr::new(starts, indices, values, cols)?, zero_based))
    }
}

/// Parsed rows, with the indices as the file has them.
pub struct ParsedRows {
    syntax: Syntax,
    /// The leading numbers of every line.
    leading: Vec<f64>,
    /// Where each row's entries start, and then where the last one's end.
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
    has_zero: bool,
    /// One past the highest index.
    end: u32,
}

impl ParsedRows {
    pub fn new(syntax: Syntax) -> Self {
        let (leading, indices, values) = Default::default();
        Self { syntax, leading, starts: vec![0], indices, values, has_zero: false, end: 0 }
    }

    /// Forgets the rows, but keeps their memory.
    pub fn clear(&mut self) {
        self.leading.clear();
        self.starts.truncate(1);
        self.indices.clear();
        self.values.clear();
    }

    /// Adds one line, and tells whether its indices ascend.
    pub fn read_line(&mut self, mut line: Cursor, job: &Job) -> Result<bool> {
        match self.syntax.leading {
            Leading::Label => push(&mut self.leading, label(&mut line)?)?,
            Leading::Coefficients(count) => {
                (0..count).try_for_each(|_| push(&mut self.leading, coefficient(&mut line)?))?;
            }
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
            let before = self.indices.len();
            extend(&mut self.starts, piece.starts[1..].iter().map(|start| before + start))?;
            append(&mut self.leading, &piece.leading)?;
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
    extend(&mut entries, indices.iter().copied().zip(values.iter().copied()))?;
    entries.sort_unstable_by_key(|entry| entry.0);
    if let Some(both) = entries.windows(2).find(|both| both[0].0 == both[1].0) {
        return Err(invalid!("index {} occurs twice", both[0].0));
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

fn bad_leading_number(name: &str, word: Cursor) -> Error {
    let word = word.quote();
    let hint = if word.contains([',', ';']) {
        "; fields are separated by spaces, so CSV must be converted"
    } else {
        ""
    };
    invalid!("expected a finite number as the {name}, but found {word}{hint}")
}

/// Writes a line for each row of `x`. `leading` holds the leading numbers of all lines.
pub fn write_rows(
    out: &mut OutputFile,
    leading: &[f64],
    x: &Matrix,
    zero_based: bool,
    control: &Control,
) -> Result<()> {
    let Some(per_line) = leading.len().checked_div(x.rows()) else { return Ok(()) };
    let numbers = per_line + x.stored() / x.rows();
    out.write_lines(x.rows(), numbers, control, |i, line| {
        leading[i * per_line..][..per_line].iter().for_each(|&number| line.number(number));
        // An explicit `0:0` marks the file as zero-based, even if column 0 is empty.
        if i == 0 && zero_based && (x.cols() == 0 || x.get(0, 0) == 0.0) {
            line.word(b"0:0");
        }
        let mut finite = true;
        x.for_each_nonzero(i, |column, value| {
            line.index(column + usize::from(!zero_based));
            line.number(value);
            finite &= value.is_finite();
        });
        line.trim();
        if finite { Ok(()) } else { x.require_finite_row(i) }
    })
}
