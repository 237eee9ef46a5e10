//! The range files of `svm-scale`.
//!
//! An optional block `y`, `lower upper`, `min max` for the labels; then `x`, `lower upper`, and
//! `index min max` for each feature.

use super::input::Input;
use super::lines::write_lines;
use super::printf::FULL;
use super::text::Cursor;
use crate::Result;
use crate::control::Control;
use crate::data::{Csr, append, push};
use crate::error::{ensure, invalid};
use crate::scaling::{Interval, Map, Scaling};

/// The kind of line that must come next, with the limits that apply to it.
#[derive(Clone, Copy)]
enum NextLine {
    AnyMarker,
    LabelLimits,
    LabelExtremes(Interval),
    FeatureMarker,
    FeatureLimits,
    Feature(Interval),
}

pub fn parse_ranges(mut input: Input, control: &Control) -> Result<Scaling> {
    let (mut next, mut labels, mut features) = (NextLine::AnyMarker, None, Vec::new());
    let mut read = |number: usize, line: Cursor| {
        next = match next {
            NextLine::AnyMarker if is_marker(line, b"y") => NextLine::LabelLimits,
            NextLine::LabelLimits => NextLine::LabelExtremes(limits(line)?),
            NextLine::LabelExtremes(to) => {
                let [low, high] = numbers(line, "min max")?;
                labels = Some(Map { from: ordered(low, high)?, to });
                NextLine::FeatureMarker
            }
            NextLine::AnyMarker | NextLine::FeatureMarker => {
                let expected = "expected the line \"x\" of a range file";
                ensure!(is_marker(line, b"x"), "{expected}, but found {}", line.quote());
                NextLine::FeatureLimits
            }
            NextLine::FeatureLimits => NextLine::Feature(limits(line)?),
            NextLine::Feature(_) => return push(&mut features, (feature(line)?, number)),
        };
        Ok(())
    };
    while let Some(text) = input.next_block()? {
        for (number, (offset, mut line)) in text.numbered_lines() {
            if line.has_more() {
                read(number, line).map_err(|error| text.locate(offset, error))?;
            }
        }
    }
    let NextLine::Feature(target) = next else {
        return Err(input.error_at_end("the range file is empty or cut short"));
    };
    features.sort_unstable_by_key(|&((index, _), number)| (index, number));
    if let Some(pair) = features.windows(2).find(|pair| pair[0].0.0 == pair[1].0.0) {
        let ((index, _), number) = pair[1];
        return Err(input.error(number, format!("index {index} occurs twice")));
    }
    let ranges = features.into_iter().map(|(feature, _)| feature);
    control.run(0.0, |job| Scaling::new(target, ranges, labels, job))
}

fn is_marker(mut line: Cursor, letter: &[u8]) -> bool {
    line.word() == Some(letter) && !line.has_more()
}

fn limits(line: Cursor) -> Result<Interval> {
    let [lower, upper] = numbers(line, "lower upper")?;
    Interval::target(lower, upper)
}

fn feature(line: Cursor) -> Result<(u32, Interval)> {
    let [index, low, high] = numbers(line, "index min max")?;
    ensure!(
        index.fract() == 0.0 && (0.0..Csr::MAX_COLS as f64).contains(&index),
        "an index is a whole number from 0 to 2147483647, not {index}"
    );
    Ok((index as u32, ordered(low, high)?))
}

fn ordered(low: f64, high: f64) -> Result<Interval> {
    ensure!(low <= high, "the minimum {low} exceeds the maximum {high}");
    Ok(Interval { low, high })
}

/// The numbers of a line that must have the given form.
fn numbers<const N: usize>(mut line: Cursor, form: &str) -> Result<[f64; N]> {
    let unexpected = |mut rest: Cursor, place: &str| {
        let found = if rest.has_more() { rest.quote() } else { "too few".into() };
        invalid!("expected the finite numbers \"{form}\", but found {found}{place}")
    };
    let mut values = [0.0; N];
    for value in &mut values {
        line.has_more();
        let rest = line;
        let number = line.number().filter(|value| value.is_finite());
        *value = number.ok_or_else(|| unexpected(rest, ""))?;
    }
    if line.has_more() { Err(unexpected(line, " after them")) } else { Ok(values) }
}

pub fn ranges_text(scaling: &Scaling, control: &Control) -> Result<Vec<u8>> {
    let mut header = scaling.labels.map_or(vec![], |map| vec![("y\n", map.to), ("", map.from)]);
    header.push(("x\n", scaling.target()));
    let (features, mut file) = (scaling.features(), Vec::new());
    let sink = |text: &[u8]| append(&mut file, text);
    write_lines(sink, header.len() + features.len(), 3, control, |i, line| {
        let range = if let Some(&(marker, range)) = header.get(i) {
            line.word(marker.as_bytes());
            line.trim();
            range
        } else {
            let (index, range) = features[i - header.len()];
            line.number(index.into());
            range
        };
        line.general::<FULL>(range.low);
        line.general::<FULL>(range.high);
        line.trim();
        Ok(())
    })?;
    Ok(file)
}
