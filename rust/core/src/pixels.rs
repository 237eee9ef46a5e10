//! Grey levels, by the rule of MATLAB's `rgb2gray`.

use crate::Result;
use crate::control::Control;
use crate::simd::vectorized;

const WEIGHTS: [f64; 3] = [0.298_936_021_293_775, 0.587_043_074_451_121, 0.114_020_904_255_103];
/// The pixels converted between two checks for an interrupt.
const SPAN: usize = 1 << 16;

pub trait PixelValue: Copy + Into<f64> + Send + Sync {
    /// The nearest level. Integers round halves up, as in MATLAB.
    fn nearest(value: f64) -> Self;
}

impl PixelValue for u8 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        rounded(value) as Self
    }
}

impl PixelValue for u16 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        rounded(value) as Self
    }
}

impl PixelValue for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as Self
    }
}

impl PixelValue for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }
}

/// Returns bits whose lowest are `value`, rounded. A saturating cast would not be vectorised.
#[inline(always)]
fn rounded(value: f64) -> u64 {
    /// From 2⁵² on, consecutive float64 values differ by exactly 1.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    ((value + 0.5).floor() + WHOLE).to_bits()
}

/// Converts each RGB triple of `colours` to a grey level. It uses one thread, since images are
/// already read in parallel.
pub fn weigh_colours<T: PixelValue>(
    colours: &[T],
    greys: &mut [T],
    control: &Control,
) -> Result<()> {
    let spans = greys.chunks_mut(SPAN).zip(colours.as_chunks::<3>().0.chunks(SPAN));
    control.run(0.0, |job| {
        job.each(spans, |(greys, colours)| {
            vectorized!(_ => for (grey, &[red, green, blue]) in greys.iter_mut().zip(colours) {
                let sum = red.into() * WEIGHTS[0] + green.into() * WEIGHTS[1];
                *grey = T::nearest(sum + blue.into() * WEIGHTS[2]);
            });
            Ok(())
        })
    })
}
