//! Passes over a sparse matrix that can be interrupted.

use crate::Result;
use crate::control::Job;
use crate::data::{Csr, copied, take, zeros};
use crate::linalg::cut;
use crate::simd::LANES;

/// Entries visited between two checks for an interrupt: about a millisecond of work.
pub const ENTRIES_PER_CHECK: usize = 1 << 18;

pub fn transpose(job: &Job, x: &Csr) -> Result<Csr<'static>> {
    let (len, mut starts) = (x.values().len(), zeros::<usize>(x.cols() + 1)?);
    for columns in x.columns().chunks(ENTRIES_PER_CHECK) {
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
        for_each_csr_row(job, x, |i| {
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

pub fn for_each_csr_row(
    job: &Job,
    x: &Csr,
    mut visit: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    cut(0..x.rows(), rows_per_check(x)).try_for_each(|mut rows| {
        job.check()?;
        rows.try_for_each(&mut visit)
    })
}

/// Rows between two checks. Each entry counts [`LANES`] times, as it may multiply a whole vector.
pub fn rows_per_check(x: &Csr) -> usize {
    (ENTRIES_PER_CHECK / LANES / (1 + x.values().len() / x.rows().max(1))).max(1)
}

/// The columns and values of row `i`.
#[inline(always)]
pub fn stored<'a>(x: &'a Csr, i: usize) -> impl Iterator<Item = (usize, f64)> + 'a {
    let (columns, values) = x.row(i);
    columns.iter().zip(values).map(|(&j, &value)| (j as usize, value))
}
