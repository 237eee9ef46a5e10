//! A random choice among the lines of a data file, which keep their order and spelling.

use std::ops::Range;
use std::path::Path;

use super::PIECE_BYTES;
use super::input::Input;
use super::output::OutputFile;
use super::rows::label;
use crate::Result;
use crate::control::Control;
use crate::data::{Buffer, append, extend, push, zeros};
use crate::error::ensure;
use crate::svm::Shuffler;

/// Writes `count` samples to the first path, or prints them, and the others to the second.
pub fn write_subset(
    input: Input,
    count: usize,
    stratified: bool,
    seed: u32,
    [subset, rest]: [Option<&Path>; 2],
    control: &Control,
) -> Result<()> {
    let (y, lines) = read_samples(input)?;
    let chosen = choose(&y, count, stratified, seed)?;
    let mut outputs = vec![(OutputFile::create_or_print(subset)?, true)];
    outputs.extend(rest.map(OutputFile::create).transpose()?.map(|out| (out, false)));
    control.run(0.0, |job| {
        for (out, wanted) in &mut outputs {
            let mut piece = Vec::new();
            for (line, chosen) in lines.iter().zip(&chosen) {
                if chosen == wanted {
                    append(&mut piece, line)?;
                    push(&mut piece, b'\n')?;
                }
                if piece.len() >= PIECE_BYTES {
                    job.check()?;
                    out.write(&piece)?;
                    piece.clear();
                }
            }
            out.write(&piece)?;
        }
        Ok(())
    })?;
    outputs.into_iter().try_for_each(|(out, _)| out.finish())
}

/// Lines of text, in slabs large enough for huge pages, which fill several times as fast.
#[derive(Default)]
struct Lines {
    slabs: Vec<Buffer<u8>>,
    /// Each line's slab, and its place there.
    places: Vec<(usize, Range<usize>)>,
}

impl Lines {
    fn push(&mut self, line: &[u8]) -> Result<()> {
        const SLAB_BYTES: usize = 4 << 20;
        let mut start = self.places.last().map_or(0, |place| place.1.end);
        if self.slabs.last().is_none_or(|slab| slab.len() - start < line.len()) {
            push(&mut self.slabs, Buffer::zeroed(SLAB_BYTES.max(line.len()))?)?;
            start = 0;
        }
        let (slab, span) = (self.slabs.len() - 1, start..start + line.len());
        self.slabs[slab][span.clone()].copy_from_slice(line);
        push(&mut self.places, (slab, span))
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.places.iter().map(|(slab, span)| &self.slabs[*slab][span.clone()])
    }
}

/// The label and the text of each line. Only the labels are parsed.
fn read_samples(mut input: Input) -> Result<(Vec<f64>, Lines)> {
    let (mut y, mut lines) = (Vec::new(), Lines::default());
    while let Some(text) = input.next_block()? {
        for (offset, line) in text.lines(text.span()) {
            let label = label(&mut { line }).map_err(|error| text.locate(offset, error))?;
            // The rows whose label is unknown form one class.
            push(&mut y, if label.is_nan() { f64::INFINITY } else { label })?;
            lines.push(line.0)?;
        }
    }
    input.require_samples(y.len())?;
    Ok((y, lines))
}

/// Whether each row is chosen. As in LIBSVM's `subset.py`, shares are rounded up, and the
/// smallest classes are served first.
fn choose(y: &[f64], count: usize, stratified: bool, seed: u32) -> Result<Vec<bool>> {
    let total = y.len();
    ensure!((1..=total).contains(&count), "the subset must have 1 to {total} rows, not {count}");
    let mut rows = Vec::new();
    extend(&mut rows, 0..total)?;
    if stratified {
        // A stable sort would need memory of its own.
        rows.sort_unstable_by(|&a, &b| y[a].total_cmp(&y[b]));
    }
    let mut strata = Vec::new();
    for rows in rows.chunk_by_mut(|&a, &b| !stratified || y[a] == y[b]) {
        rows.sort_unstable();
        push(&mut strata, rows)?;
    }
    strata.sort_unstable_by(|a, b| a.len().cmp(&b.len()).then(y[a[0]].total_cmp(&y[b[0]])));
    let classes = strata.len();
    let (mut chosen, mut left, mut shuffler) = (zeros(total)?, count, Shuffler::new(seed));
    for rows in strata {
        let share = (rows.len() * count).div_ceil(total).min(left);
        ensure!(
            share > 0,
            "{count} rows are too few to give each of {classes} labels its share; \
             ask for more, or draw without regard to labels (-s 1)"
        );
        shuffler.shuffle(rows);
        rows[..share].iter().for_each(|&row| chosen[row] = true);
        left -= share;
    }
    Ok(chosen)
}
