//! C's `%g`, in which LIBSVM's programs write their numbers.

/// The digits of a plain `%g`.
pub const SHORT: usize = 6;
/// The digits of `%.17g`, which loses nothing.
pub const FULL: usize = 17;

const POWERS: [f64; 13] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12];

/// Appends a finite `value` as `%.{DIGITS}g` would.
#[inline]
pub fn push_general<const DIGITS: usize>(out: &mut Vec<u8>, value: f64) {
    /// The lowest exponent that is written without an `e`.
    const LEAST_PLAIN: i32 = -4;
    let (size, mut buffer) = (value.abs(), itoa::Buffer::new());
    if value.is_sign_negative() {
        out.push(b'-');
    }
    if size < POWERS[SHORT] && size == f64::from(size as u32) {
        return out.extend_from_slice(buffer.format(size as u32).as_bytes());
    }
    let (mantissa, exponent) = round_quickly(size, DIGITS).unwrap_or_else(|| round(size, DIGITS));
    let digits = buffer.format(mantissa).as_bytes();
    let plain = (LEAST_PLAIN..DIGITS as i32).contains(&exponent);
    if plain && exponent < 0 {
        out.extend_from_slice(&b"0.000"[..(1 - exponent) as usize]);
        out.extend_from_slice(digits);
    } else {
        let (whole, fraction) = digits.split_at(if plain { exponent as usize + 1 } else { 1 });
        out.extend_from_slice(whole);
        out.push(b'.');
        out.extend_from_slice(fraction);
    }
    while out.pop_if(|last| *last == b'0').is_some() {}
    out.pop_if(|last| *last == b'.');
    if !plain {
        out.extend_from_slice(format!("e{exponent:+03}").as_bytes());
    }
}

/// The leading `digits` digits of `size`, correctly rounded, and the exponent of the first.
fn round(size: f64, digits: usize) -> (u64, i32) {
    let text = format!("{size:.*e}", digits - 1).replace('.', "");
    let parts = text.split_once('e').and_then(|(m, e)| m.parse().ok().zip(e.parse().ok()));
    parts.expect("a finite number has a mantissa and an exponent")
}

/// A fast [`round`] by one multiplication. It gives up if rounding error could change a digit.
#[inline]
fn round_quickly(size: f64, digits: usize) -> Option<(u64, i32)> {
    const CLEAR_OF_A_TIE: f64 = 0.499;
    let (least, end) = (*POWERS.get(digits - 1)?, *POWERS.get(digits)?);
    let shift = POWERS.iter().position(|power| size * power >= least)?;
    let scaled = size * POWERS[shift];
    let rounded = (scaled + 0.5) as i64;
    (scaled < end - 1.0 && (scaled - rounded as f64).abs() < CLEAR_OF_A_TIE)
        .then_some((rounded as u64, digits as i32 - 1 - shift as i32))
}
