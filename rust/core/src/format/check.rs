//! Finds every bad line of a data file. The parser stops at the first.

use super::input::Input;
use super::rows::{ParsedRows, Syntax};
use super::text::Cursor;
use crate::control::Control;
use crate::error::invalid;
use crate::{Error, Result};

/// Calls `report` with the number and the fault of each bad line, and returns their count. With
/// `strict`, a line that we can read but LIBSVM cannot is bad too.
pub fn check_data(
    mut input: Input,
    strict: bool,
    mut report: impl FnMut(usize, String) -> Result<()> + Send,
    control: &Control,
) -> Result<usize> {
    let (mut scratch, mut samples, mut faults) = (ParsedRows::new(Syntax::DATA), 0, 0);
    while let Some(text) = input.next_block()? {
        // An estimated work of 0 keeps the job on the calling thread, which `report` needs.
        control.run(0.0, |job| {
            for (number, (offset, mut line)) in text.numbered_lines() {
                let end = &text.bytes[offset + line.0.len()..];
                let is_sample = line.has_more();
                samples += usize::from(is_sample);
                scratch.clear();
                let mut verdict = if is_sample { scratch.read_line(line, job) } else { Ok(true) };
                if let (true, &Ok(ascends)) = (strict, &verdict)
                    && let Some(name) = extension(line, offset == 0 && text.has_bom, ascends, end)
                {
                    verdict = Err(invalid!("LIBSVM does not allow {name}"));
                }
                match verdict {
                    Ok(_) => continue,
                    // If this is not text, one complaint is enough.
                    Err(Error::Invalid(fault)) if text.not_text(offset).is_none() => {
                        report(number, fault)?;
                    }
                    Err(error) => return Err(text.locate(offset, error)),
                }
                faults += 1;
            }
            Ok(())
        })?;
    }
    input.require_samples(samples)?;
    Ok(faults)
}

/// What LIBSVM would refuse in a line that we can read. `has_bom` tells whether a byte-order
/// mark precedes the line, and `end` is the text after it.
fn extension(line: Cursor, has_bom: bool, ascends: bool, end: &[u8]) -> Option<&'static str> {
    let extensions = [
        (has_bom, "a byte-order mark"),
        (line.0.contains(&b'#'), "a comment"),
        (line.0.is_empty(), "a blank line"),
        (line.0.contains(&b'q'), "qid"),
        ({ line }.number().is_some_and(f64::is_nan), "NaN as a label to train on"),
        (!ascends, "indices that do not ascend"),
        (!end.starts_with(b"\n") && !end.starts_with(b"\r\n"), "a line without a newline"),
    ];
    extensions.into_iter().find_map(|(used, name)| used.then_some(name))
}
