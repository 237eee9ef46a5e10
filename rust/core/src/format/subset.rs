//! A random choice among the lines of a data file, which keep their order and spelling.

use std::path::Path;

use super::data::parse_data;
use super::output::Output;
use super::rows::write_lines;
use super::text::Text;
use crate::Result;
use crate::control::Control;
use crate::error::ensure;
use crate::svm::Shuffler;

/// Writes `count` samples to the first path, or prints them, and the others to the second.
pub fn write_subset(
    text: Text,
    count: usize,
    stratified: bool,
    seed: u32,
    [subset, rest]: [Option<&Path>; 2],
    control: &Control,
) -> Result<()> {
    let chosen = choose(&parse_data(text, None, control)?.y, count, stratified, seed)?;
    let mut outputs = vec![(Output::create_or_print(subset)?, true)];
    outputs.extend(rest.map(Output::create).transpose()?.map(|out| (out, false)));
    // The size of a line, in numbers, which sets the size of a batch.
    let numbers = text.bytes.len() / chosen.len() / size_of::<f64>();
    for (out, wanted) in &mut outputs {
        let lines = text.lines(0..text.bytes.len()).zip(&chosen);
        let lines: Vec<_> =
            lines.filter(|line| line.1 == wanted).map(|((_, line), _)| line).collect();
        control.run(0.0, |job| {
            write_lines(out, lines.len(), numbers, job, |i, text| {
                text.extend_from_slice(lines[i].0);
                Ok(())
            })
        })?;
    }
    outputs.into_iter().try_for_each(|(out, _)| out.finish())
}

/// Whether each row is chosen. As in LIBSVM's `subset.py`, shares are rounded up, and the
/// smallest classes are served first.
fn choose(y: &[f64], count: usize, stratified: bool, seed: u32) -> Result<Vec<bool>> {
    let total = y.len();
    ensure!((1..=total).contains(&count), "the subset must have 1 to {total} rows, not {count}");
    let mut rows: Vec<usize> = (0..total).collect();
    if stratified {
        rows.sort_by(|&a, &b| y[a].total_cmp(&y[b]));
    }
    let mut strata: Vec<_> = rows.chunk_by_mut(|&a, &b| !stratified || y[a] == y[b]).collect();
    strata.sort_by_key(|rows| rows.len());
    let classes = strata.len();
    let (mut chosen, mut left, mut shuffler) = (vec![false; total], count, Shuffler::new(seed));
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
