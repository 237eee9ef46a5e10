//! A checksum that tells whether a matrix has been changed since it was last seen.

use std::ops::Range;

use super::affine::{BLOCK, work};
use super::array::Array;
use super::{MIXER, cut};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::Values;
use crate::simd::vectorized;

/// Independent states: enough to keep the widest vector multipliers busy.
const LANES: usize = 64;

pub fn fingerprint(x: Array, control: &Control) -> Result<u64> {
    control.run(work(x.rows(), x.cols(), 0), |job| of_matrix(job, x))
}

pub(super) fn of_matrix(job: &Job, x: Array) -> Result<u64> {
    job.map(cut(0..x.rows(), BLOCK), |rows| Ok(of_block(x, rows))).map(combine)
}

/// Of the memory that `rows` would take in row-major order.
pub(super) fn of_block(x: Array, rows: Range<usize>) -> u64 {
    let entries = rows.start * x.cols()..rows.end * x.cols();
    let bytes: &[u8] = match x.values() {
        Values::F64(all) => bytemuck::cast_slice(&all[entries]),
        Values::F32(all) => bytemuck::cast_slice(&all[entries]),
        Values::U8(all) => &all[entries],
    };
    let (chunks, rest) = bytes.as_chunks::<{ 4 * LANES }>();
    let states = vectorized!(_ => {
        let mut states = [0_u32; LANES];
        for chunk in chunks {
            for (state, &word) in states.iter_mut().zip(chunk.as_chunks().0) {
                let mixed = (*state ^ u32::from_le_bytes(word)).wrapping_mul((MIXER >> 32) as u32);
                *state = mixed ^ (mixed >> 15);
            }
        }
        states
    });
    combine(states.map(u64::from).into_iter().chain(rest.iter().map(|&byte| byte.into())))
}

pub(super) fn combine(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(0, |state, part| (state ^ part).wrapping_mul(MIXER).rotate_left(29))
}
