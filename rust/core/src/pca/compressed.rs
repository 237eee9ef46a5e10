//! Passes over compressed sparse rows, open to interruption.

use std::borrow::Cow;

use super::standard::sample;
use super::{LINE, cut};
use crate::Result;
use crate::control::Job;
use crate::data::{Csr, Matrix, copied, reserve, take, zeros};

/// Entries visited between two checks: a millisecond's worth or so.
pub const CHECKED: usize = 1 << 18;

pub fn transposed(job: &Job, x: &Csr) -> Result<Csr<'static>> {
    let (len, mut starts) = (x.values().len(), zeros::<usize>(x.cols() + 1)?);
    for columns in x.columns().chunks(CHECKED) {
        job.check()?;
        columns.iter().for_each(|&j| starts[j as usize + 1] += 1);
    }
    (0..x.cols()).for_each(|j| starts[j + 1] += starts[j]);

    // Each task passes over all rows for its own columns, so there is one for each thread.
    let (mut rows, mut values) = (zeros(len)?, zeros(len)?);
    let (mut row_rest, mut value_rest) = (&mut rows[..], &mut values[..]);
    let edge = |task: usize| starts.partition_point(|&start| start < len * task / job.threads());
    let tasks = (0..job.threads()).map(|task| {
        let own = edge(task)..edge(task + 1);
        let count = starts[own.end] - starts[own.start];
        (own, take(&mut row_rest, count), take(&mut value_rest, count))
    });
    job.each(tasks, |(own, rows, values)| {
        let (mut next, base) = (copied(&starts[own.clone()])?, starts[own.start]);
        for_each_row(job, x, |i| {
            let (columns, entries) = x.row(i);
            let [from, to] =
                [own.start, own.end].map(|j| columns.partition_point(|&c| (c as usize) < j));
            for (&j, &value) in columns[from..to].iter().zip(&entries[from..to]) {
                let next = &mut next[j as usize - own.start];
                (rows[*next - base], values[*next - base]) = (i as u32, value);
                *next += 1;
            }
            Ok(())
        })
    })?;
    Csr::new(starts, rows, values, x.rows())
}

pub fn require_finite_row(x: &Csr, i: usize) -> Result<()> {
    Matrix::Sparse(x.borrowed()).require_finite_row(i)
}

/// The columns that nearly every row of a sample fills. Only such a column can have an offset
/// that dwarfs its spread, and that would cancel in the products.
pub fn crowded_columns(x: &Csr) -> Result<Vec<usize>> {
    /// One row in this many may lack the column.
    const RARE: usize = 8;
    let (mut counts, mut crowded) = (zeros::<u8>(x.cols())?, Vec::new());
    let least = sample(x.rows()).len() - sample(x.rows()).len() / RARE;
    for (j, _) in sample(x.rows()).flat_map(|i| stored(x, i)) {
        counts[j] += 1;
        if usize::from(counts[j]) == least {
            reserve(&mut crowded, 1)?;
            crowded.push(j);
        }
    }
    crowded.sort_unstable();
    Ok(crowded)
}

/// `x` with `origin` taken from the `crowded` columns.
pub fn shifted<'a>(
    job: &Job,
    x: &'a Csr<'a>,
    crowded: &[usize],
    origin: &[f64],
) -> Result<Cow<'a, Csr<'a>>> {
    if crowded.is_empty() {
        return Ok(Cow::Borrowed(x));
    }
    let (mut s, mut entries) = (Csr::empty(x.cols()), Vec::new());
    for_each_row(job, x, |i| {
        entries.clear();
        reserve(&mut entries, x.row(i).0.len() + crowded.len())?;
        let mut stored = stored(x, i).map(|(j, value)| (j as u32, value)).peekable();
        for &j in crowded {
            entries.extend(std::iter::from_fn(|| stored.next_if(|entry| entry.0 < j as u32)));
            let value = stored.next_if(|entry| entry.0 == j as u32).map_or(0.0, |entry| entry.1);
            entries.extend((value != origin[j]).then_some((j as u32, value - origin[j])));
        }
        entries.extend(stored);
        s.push_row(&entries)
    })?;
    Ok(Cow::Owned(s))
}

pub fn for_each_row(job: &Job, x: &Csr, mut visit: impl FnMut(usize) -> Result<()>) -> Result<()> {
    cut(0..x.rows(), rows_checked(x)).try_for_each(|mut rows| {
        job.check()?;
        rows.try_for_each(&mut visit)
    })
}

/// The rows that hold about an eighth of [`CHECKED`] entries, as each may meet a line of values.
pub fn rows_checked(x: &Csr) -> usize {
    (CHECKED / LINE / (1 + x.values().len() / x.rows().max(1))).max(1)
}

#[inline(always)]
pub fn stored<'a>(x: &'a Csr, i: usize) -> impl Iterator<Item = (usize, f64)> + 'a {
    let (columns, values) = x.row(i);
    columns.iter().zip(values).map(|(&j, &value)| (j as usize, value))
}
