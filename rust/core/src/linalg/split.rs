//! Cutting ranges into blocks and tasks.

use std::ops::Range;

/// Cuts `range` into consecutive pieces of `len`, of which the last may be shorter.
pub fn cut(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(len.max(1)).map(move |start| start..end.min(start + len))
}

/// Cuts rows into ranges of at least `least`, which tasks sum separately. The cuts fix the order of
/// the additions, so they depend on the shape and never on the number of threads.
pub fn row_ranges(rows: usize, least: usize) -> Vec<Range<usize>> {
    const MOST: usize = 16;
    let count = 1 << (rows / least.max(1)).clamp(1, MOST).ilog2();
    cut(0..rows, rows.div_ceil(count)).collect()
}
