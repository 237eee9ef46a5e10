//! Repeatable random starting vectors.

use super::mat::MatMut;
use crate::Result;
use crate::control::Job;

/// 2⁶⁴ over the golden ratio. It is odd, so multiplying by it loses no bit.
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// Uniform numbers in [−½, ½), from Knuth's linear congruential generator.
pub struct Uniform(u64);

impl Uniform {
    /// The seed is scrambled, since neighbouring states give related sequences.
    pub fn seeded(seed: u64) -> Self {
        Self(seed.wrapping_mul(GOLDEN).rotate_left(32))
    }

    pub fn fill(&mut self, job: &Job, mut matrix: MatMut) -> Result<()> {
        (0..matrix.cols()).try_for_each(|j| {
            matrix.column_mut(j).fill_with(|| self.draw());
            job.check()
        })
    }

    pub fn draw(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.0 as i64 as f64 / u64::MAX as f64
    }
}
