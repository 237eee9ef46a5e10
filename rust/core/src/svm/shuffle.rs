//! Reproduces LIBSVM's random shuffles on Linux, so that folds and scores match LIBSVM's.

/// The additive lagged Fibonacci generator behind glibc's `rand`: `r[i] = r[i-31] + r[i-3]`.
#[derive(Clone)]
pub struct Shuffler {
    history: [u32; LONG_LAG],
    oldest: usize,
}

const LONG_LAG: usize = 31;
const SHORT_LAG: usize = 3;

impl Shuffler {
    pub fn new(seed: u32) -> Self {
        const MODULUS: i64 = (1 << 31) - 1;
        const DISCARDED: usize = 310;
        // As in `srand`, 0 means 1 and the seed is read with a sign.
        let mut history = [seed.max(1); LONG_LAG];
        for i in 1..LONG_LAG {
            history[i] = (16_807 * i64::from(history[i - 1] as i32)).rem_euclid(MODULUS) as u32;
        }
        let mut shuffler = Self { history, oldest: SHORT_LAG };
        shuffler.skip(DISCARDED);
        shuffler
    }

    fn draw(&mut self) -> u32 {
        let recent = self.history[(self.oldest + LONG_LAG - SHORT_LAG) % LONG_LAG];
        let sum = self.history[self.oldest].wrapping_add(recent);
        self.history[self.oldest] = sum;
        self.oldest = (self.oldest + 1) % LONG_LAG;
        sum >> 1
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for i in 0..items.len() {
            items.swap(i, i + self.draw() as usize % (items.len() - i));
        }
    }

    /// Returns a copy for one shuffle of `count` items, and advances past that shuffle's draws.
    pub fn split_off(&mut self, count: usize) -> Self {
        let copy = self.clone();
        self.skip(count);
        copy
    }

    pub fn skip(&mut self, draws: usize) {
        for _ in 0..draws {
            self.draw();
        }
    }

    /// The `fold`-th of `folds` nearly equal slices.
    pub fn fold<T>(items: &[T], fold: usize, folds: usize) -> &[T] {
        &items[fold * items.len() / folds..(fold + 1) * items.len() / folds]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seed_one_gives_the_sequence_of_glibc() {
        let mut shuffler = Shuffler::new(1);
        assert_eq!([(); 3].map(|()| shuffler.draw()), [1_804_289_383, 846_930_886, 1_681_692_777]);
    }
}
