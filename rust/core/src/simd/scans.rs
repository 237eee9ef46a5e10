//! The two passes of an SMO iteration. Slices are padded to whole vectors, and ties go to the
//! last position, as in LIBSVM.

use fearless_simd::prelude::*;

use super::real::{Real, load, splat};

/// The curvature used where the kernel's is not positive. LIBSVM calls it τ.
pub const LEAST_CURVATURE: f64 = 1e-12;

/// A group of variables with a fixed sum, with gradients of type `U`. The arrays start at variable
/// `first` and are padded to whole vectors. The barriers keep the padding from moving.
pub struct Group<'a, U> {
    first: usize,
    pub gradient: &'a mut [U],
    pub diagonal: &'a mut [U],
    /// Added to the gradient: 0 where the variable can rise, else infinity.
    rise_barrier: &'a mut [U],
    /// Added to the gradient: 0 where the variable can fall, else minus infinity.
    fall_barrier: &'a mut [U],
    /// Infinity where the variable's kernel row is loaded, else 0.
    loaded: &'a mut [U],
}

/// The most violating pair of a group.
#[derive(Clone, Copy, Default)]
pub struct Violation {
    /// The variable with the lowest gradient among those that can rise.
    pub riser: usize,
    /// By how much the highest gradient among those that can fall exceeds the riser's.
    pub gap: f64,
}

impl<'a, U: Real> Group<'a, U> {
    pub const ARRAYS: usize = 5;

    /// A group in which nothing can move yet. `memory` is cut into its arrays.
    pub fn barred(first: usize, mut memory: &'a mut [U]) -> Self {
        let len = memory.len() / Self::ARRAYS;
        let [gradient, diagonal, rise_barrier, fall_barrier, loaded] =
            [0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, 0.0].map(|value| {
                let array;
                (array, memory) = std::mem::take(&mut memory).split_at_mut(len);
                array.fill(U::round(value));
                array
            });
        Self { first, gradient, diagonal, rise_barrier, fall_barrier, loaded }
    }

    #[inline(always)]
    pub fn set_barriers(&mut self, v: usize, can_rise: bool, can_fall: bool) {
        self.rise_barrier[v - self.first] = U::round(if can_rise { 0.0 } else { f64::INFINITY });
        self.fall_barrier[v - self.first] =
            U::round(if can_fall { 0.0 } else { f64::NEG_INFINITY });
    }

    pub fn set_loaded(&mut self, v: usize, loaded: bool) {
        self.loaded[v - self.first] = U::round(if loaded { f64::INFINITY } else { 0.0 });
    }

    /// How steeply the objective falls as `i` rises and `j` falls, and how it curves.
    #[inline(always)]
    pub fn parabola(&self, i: usize, j: usize, between: f64) -> (f64, f64) {
        let (i, j) = (i - self.first, j - self.first);
        let curvature = self.diagonal[i].into() + self.diagonal[j].into() - 2.0 * between;
        (self.gradient[j].into() - self.gradient[i].into(), curvature)
    }

    /// Adds the `changes` of two variables, whose rows are `up` and `down`, to the gradient. Finds
    /// the worst violation that remains.
    #[inline(always)]
    pub fn update<S: Simd, T: Real>(
        &mut self,
        simd: S,
        changes: [f64; 2],
        up: &[T],
        down: &[T],
    ) -> Violation {
        let lanes = U::Native::<S>::LEN;
        let (rose, fell) = (splat::<S, U>(simd, changes[0]), splat::<S, U>(simd, changes[1]));
        let mut best = Best::<S, U>::new(simd);
        let mut highest = splat::<S, U>(simd, f64::NEG_INFINITY);
        let rows = up[self.first..].chunks_exact(lanes).zip(down[self.first..].chunks_exact(lanes));
        let barriers =
            self.rise_barrier.chunks_exact(lanes).zip(self.fall_barrier.chunks_exact(lanes));
        for ((gradient, (up, down)), (rise, fall)) in
            self.gradient.chunks_exact_mut(lanes).zip(rows).zip(barriers)
        {
            let (up, down) = (load::<S, U>(simd, up), load::<S, U>(simd, down));
            let updated = if U::ROUNDING > 0.0 {
                // The rows of nearby points nearly cancel, so float32 must subtract them first.
                (up - down).mul_add(rose, load::<S, U>(simd, gradient))
            } else {
                // A step leaves its two gradients tied. Rounding in LIBSVM's order breaks the tie
                // as LIBSVM does.
                load::<S, U>(simd, gradient) + (up * rose + down * fell)
            };
            updated.store_slice(gradient);
            best.offer(updated + load::<S, U>(simd, rise));
            highest = highest.max(updated + load::<S, U>(simd, fall));
        }
        let (riser, lowest) = best.finish(simd);
        Violation { riser: self.first + riser, gap: highest.reduce_max().into() - lowest }
    }

    /// Chooses the variable to lower as `riser` rises: the one with the largest second-order gain.
    /// Returns it and twice that gain. `row` is the riser's kernel row.
    #[inline(always)]
    pub fn partner<S: Simd, T: Real>(&self, simd: S, riser: usize, row: &[T]) -> (usize, f64) {
        let lanes = U::Native::<S>::LEN;
        let own_gradient = splat::<S, U>(simd, self.gradient[riser - self.first].into());
        let own_diagonal = splat::<S, U>(simd, self.diagonal[riser - self.first].into());
        let mut best = Best::<S, U>::new(simd);
        let slopes = self.gradient.chunks_exact(lanes).zip(self.fall_barrier.chunks_exact(lanes));
        let curves = self.diagonal.chunks_exact(lanes).zip(row[self.first..].chunks_exact(lanes));
        for ((gradient, fall), (diagonal, row)) in slopes.zip(curves) {
            let slope = load::<S, U>(simd, gradient) + load::<S, U>(simd, fall) - own_gradient;
            let slope = slope.max(splat::<S, U>(simd, 0.0));
            // Negated, so that the best partner has the lowest score.
            let curvature = load::<S, U>(simd, row)
                .mul_sub(splat::<S, U>(simd, 2.0), own_diagonal + load::<S, U>(simd, diagonal));
            best.offer(slope * slope / curvature.min(splat::<S, U>(simd, -LEAST_CURVATURE)));
        }
        let (partner, score) = best.finish(simd);
        (self.first + partner, -score)
    }

    /// Appends each lane's worst violator whose kernel row is not cached, with a score. The score
    /// is 0 for a gradient in the middle of the KKT gap, and 1 at either end.
    #[inline(always)]
    pub fn absent_violators<S: Simd>(&self, simd: S, worst: &Violation, out: &mut Vec<(f64, u32)>) {
        let lanes = U::Native::<S>::LEN;
        let middle = self.gradient[worst.riser - self.first].into() + worst.gap / 2.0;
        let middle = splat::<S, U>(simd, middle);
        let mut best = Best::<S, U>::new(simd);
        let states = self.gradient.chunks_exact(lanes).zip(self.loaded.chunks_exact(lanes));
        let barriers =
            self.rise_barrier.chunks_exact(lanes).zip(self.fall_barrier.chunks_exact(lanes));
        for ((gradient, loaded), (rise, fall)) in states.zip(barriers) {
            let offset = load::<S, U>(simd, gradient) - middle;
            let key = (offset + load::<S, U>(simd, rise)).min(-offset - load::<S, U>(simd, fall));
            best.offer(key + load::<S, U>(simd, loaded));
        }
        for (&key, &position) in best.lowest.as_slice().iter().zip(best.position.as_slice()) {
            if worst.gap > 0.0 && key.into() < 0.0 {
                out.push((
                    -2.0 * key.into() / worst.gap,
                    (self.first + position.into() as usize) as u32,
                ));
            }
        }
    }
}

/// A running minimum and its position. Positions are small enough to be exact as reals.
struct Best<S: Simd, T: Real> {
    lowest: T::Native<S>,
    position: T::Native<S>,
    next: T::Native<S>,
}

impl<S: Simd, T: Real> Best<S, T> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let next = T::Native::<S>::from_fn(simd, |lane| T::round(lane as f64));
        Self { lowest: splat::<S, T>(simd, f64::INFINITY), position: next, next }
    }

    #[inline(always)]
    fn offer(&mut self, scores: T::Native<S>) {
        self.position = scores.simd_le(self.lowest).select(self.next, self.position);
        self.lowest = self.lowest.min(scores);
        self.next += T::round(T::Native::<S>::LEN as f64);
    }

    #[inline(always)]
    fn finish(self, simd: S) -> (usize, f64) {
        let lowest = self.lowest.reduce_min();
        let tied = self.lowest.simd_eq(lowest).select(self.position, splat::<S, T>(simd, 0.0));
        (tied.reduce_max().into() as u32 as usize, lowest.into())
    }
}
