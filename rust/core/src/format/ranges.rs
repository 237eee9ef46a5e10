//! The range files of `svm-scale`.
//!
//! An optional block `y`, `lower upper`, `min max` for the labels; then `x`, `lower upper`, and
//! `index min max` for each feature.

use std::collections::BTreeMap;

use super::printf::{FULL, push_general};
use super::text::{Cursor, Parsed, Text};
use crate::Result;
use crate::data::Csr;
use crate::scaling::{Interval, Map, Scaling};

pub fn parse_ranges(text: Text) -> Result<Scaling> {
    let end = text.bytes.len();
    let mut lines = text.lines(0..end).peekable();
    let has_labels = lines.next_if(|line| is_marker(line.1, b"y")).is_some();
    let mut next =
        || lines.next().ok_or_else(|| text.error(end, "the range file is empty or cut short"));
    let read = |(offset, line), parse: fn(Cursor) -> Parsed<Interval>| {
        parse(line).map_err(|cause| text.error(offset, cause))
    };
    let mut labels = None;
    if has_labels {
        labels = Some(Map { to: read(next()?, limits)?, from: read(next()?, extremes)? });
    }
    let (offset, line) = next()?;
    if !is_marker(line, b"x") {
        let cause = format!("expected the line \"x\" of a range file, but found {}", line.quote());
        return Err(text.error(offset, cause));
    }
    let target = read(next()?, limits)?;

    let mut features = BTreeMap::new();
    for (offset, line) in lines {
        let (index, range) = feature(line).map_err(|cause| text.error(offset, cause))?;
        if features.insert(index, range).is_some() {
            return Err(text.error(offset, format!("index {index} occurs twice")));
        }
    }
    Ok(Scaling::new(target, features, labels))
}

fn is_marker(mut line: Cursor, letter: &[u8]) -> bool {
    line.word() == Some(letter) && !line.has_more()
}

fn limits(line: Cursor) -> Parsed<Interval> {
    let [lower, upper] = numbers(line, "lower upper")?;
    Interval::target(lower, upper).map_err(|error| error.to_string())
}

fn extremes(line: Cursor) -> Parsed<Interval> {
    let [low, high] = numbers(line, "min max")?;
    ordered(low, high)
}

fn feature(line: Cursor) -> Parsed<(u32, Interval)> {
    let [index, low, high] = numbers(line, "index min max")?;
    if index.fract() != 0.0 || !(0.0..Csr::MAX_COLS as f64).contains(&index) {
        return Err(format!("an index is a whole number from 0 to 2147483647, not {index}"));
    }
    Ok((index as u32, ordered(low, high)?))
}

fn ordered(low: f64, high: f64) -> Parsed<Interval> {
    if low > high {
        return Err(format!("the minimum {low} exceeds the maximum {high}"));
    }
    Ok(Interval { low, high })
}

/// The numbers of a line that must have the given form.
fn numbers<const N: usize>(mut line: Cursor, form: &str) -> Parsed<[f64; N]> {
    let unexpected = |mut rest: Cursor| {
        let found = if rest.has_more() { rest.quote() } else { "too few".into() };
        format!("expected the finite numbers \"{form}\", but found {found}")
    };
    let mut values = [0.0; N];
    for value in &mut values {
        line.has_more();
        let rest = line;
        *value = line.number().filter(|value| value.is_finite()).ok_or_else(|| unexpected(rest))?;
    }
    if line.has_more() { Err(format!("{} after them", unexpected(line))) } else { Ok(values) }
}

pub fn ranges_text(scaling: &Scaling) -> Vec<u8> {
    let mut text = Vec::new();
    let mut push = |start: &str, Interval { low, high }| {
        text.extend_from_slice(start.as_bytes());
        push_general::<FULL>(&mut text, low);
        text.push(b' ');
        push_general::<FULL>(&mut text, high);
        text.push(b'\n');
    };
    if let Some(Map { from, to }) = scaling.labels {
        push("y\n", to);
        push("", from);
    }
    push("x\n", scaling.target());
    scaling.features().iter().for_each(|&(index, range)| push(&format!("{index} "), range));
    text
}
