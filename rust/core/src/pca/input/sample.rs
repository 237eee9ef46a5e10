//! A guess at each column's centre from a few rows.

pub const SAMPLE_SIZE: usize = 31;

/// The numbers of up to [`SAMPLE_SIZE`] evenly spaced rows.
pub fn sample(rows: usize) -> impl ExactSizeIterator<Item = usize> {
    let count = SAMPLE_SIZE.min(rows);
    (0..count).map(move |s| s * rows / count)
}

/// The median of a [`sample`] of a column, or NaN if the sample holds NaN.
///
/// A median lies within a standard deviation of the mean. Unlike subtracting the mean, subtracting
/// it turns a column's background value into exact zeros, which the products skip.
pub fn sample_median(rows: usize, entry: impl Fn(usize) -> f64) -> f64 {
    let mut values = [0.0; SAMPLE_SIZE];
    let values = &mut values[..sample(rows).len()];
    values.iter_mut().zip(sample(rows)).for_each(|(value, i)| *value = entry(i));
    if values.iter().any(|value| value.is_nan()) {
        return f64::NAN;
    }
    *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}
