//! The two passes of an SMO iteration. Slices are padded to whole vectors, and ties go to the
//! last position, as in LIBSVM.

use fearless_simd::prelude::*;

use super::Real;

/// Slices here have a multiple of this length: the most lanes that any vector has.
pub const PADDING: usize = 16;

/// The curvature assumed along a direction where the kernel gives none.
pub const LEAST_CURVATURE: f64 = 1e-12;

/// Variables that may be exchanged with one another.
pub struct Group<'a, T> {
    pub gradient: &'a mut [T],
    /// Added to the gradient: 0 where the variable can rise, else infinity.
    pub rise_barrier: &'a mut [T],
    /// Added to the gradient: 0 where the variable can fall, else minus infinity.
    pub fall_barrier: &'a mut [T],
    pub diagonal: &'a [T],
}

/// The most violating pair of a group.
#[derive(Clone, Copy, Default)]
pub struct Violation {
    /// The variable with the lowest gradient among those that can rise.
    pub riser: usize,
    /// By how much the highest gradient among those that can fall exceeds the riser's.
    pub gap: f64,
}

impl<T: Real> Group<'_, T> {
    /// Adds `step * (up - down)` to the gradient and finds the worst violation that remains.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, step: f64, up: &[T], down: &[T]) -> Violation {
        let (lanes, len) = (T::Native::<S>::LEN, self.gradient.len());
        let step = splat::<S, T>(simd, step);
        let mut best = Best::<S, T>::new(simd);
        let mut highest = splat::<S, T>(simd, f64::NEG_INFINITY);
        let rows = up[..len].chunks_exact(lanes).zip(down[..len].chunks_exact(lanes));
        let barriers =
            self.rise_barrier.chunks_exact(lanes).zip(self.fall_barrier.chunks_exact(lanes));
        for ((gradient, (up, down)), (rise, fall)) in
            self.gradient.chunks_exact_mut(lanes).zip(rows).zip(barriers)
        {
            let change = load::<S, T>(simd, up) - load::<S, T>(simd, down);
            let updated = change.mul_add(step, load::<S, T>(simd, gradient));
            updated.store_slice(gradient);
            best.offer(updated + load::<S, T>(simd, rise));
            highest = highest.max(updated + load::<S, T>(simd, fall));
        }
        let (riser, lowest) = best.finish(simd);
        Violation { riser, gap: highest.reduce_max().into() - lowest }
    }

    /// The variable whose fall, against the rise of `riser`, lowers the objective most by the
    /// second-order estimate, and twice that estimate. `row` is the riser's kernel row.
    #[inline(always)]
    pub fn partner<S: Simd>(&self, simd: S, riser: usize, row: &[T]) -> (usize, f64) {
        let lanes = T::Native::<S>::LEN;
        let own_gradient = splat::<S, T>(simd, self.gradient[riser].into());
        let own_diagonal = splat::<S, T>(simd, self.diagonal[riser].into());
        let mut best = Best::<S, T>::new(simd);
        let slopes = self.gradient.chunks_exact(lanes).zip(self.fall_barrier.chunks_exact(lanes));
        let curves = self.diagonal.chunks_exact(lanes).zip(row.chunks_exact(lanes));
        for ((gradient, fall), (diagonal, row)) in slopes.zip(curves) {
            let slope = load::<S, T>(simd, gradient) + load::<S, T>(simd, fall) - own_gradient;
            let slope = slope.max(splat::<S, T>(simd, 0.0));
            // Negated, so that the best partner has the lowest score.
            let bend = load::<S, T>(simd, row)
                .mul_sub(splat::<S, T>(simd, 2.0), own_diagonal + load::<S, T>(simd, diagonal));
            best.offer(slope * slope / bend.min(splat::<S, T>(simd, -LEAST_CURVATURE)));
        }
        let (partner, score) = best.finish(simd);
        (partner, -score)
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

#[inline(always)]
fn splat<S: Simd, T: Real>(simd: S, value: f64) -> T::Native<S> {
    T::Native::<S>::splat(simd, T::round(value))
}

#[inline(always)]
fn load<S: Simd, T: Real>(simd: S, values: &[T]) -> T::Native<S> {
    T::Native::<S>::from_slice(simd, values)
}
