//! A checksum that tells whether a matrix has been changed since it was last seen.

use std::ops::Range;

use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Dense, Values};
use crate::linalg::{BLOCK_ROWS, cut, product_cost};
use crate::simd::vectorized;

/// Independent hash states: enough to keep the widest vector multipliers busy.
const STATES: usize = 64;
/// This is odd, as is its upper half, so multiplying by either loses no bit.
const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;

pub fn fingerprint(x: Dense, control: &Control) -> Result<u64> {
    control.run(product_cost(x.rows(), x.cols(), 0), |job| hash_matrix(job, x))
}

pub fn hash_matrix(job: &Job, x: Dense) -> Result<u64> {
    job.map(cut(0..x.rows(), BLOCK_ROWS), |rows| Ok(hash_rows(x, rows))).map(combine_hashes)
}

/// Hashes the memory that `rows` would take in C order. In Fortran order these are other entries,
/// but all rows together still cover the whole matrix.
pub fn hash_rows(x: Dense, rows: Range<usize>) -> u64 {
    let entries = rows.start * x.cols()..rows.end * x.cols();
    let bytes: &[u8] = match x.values() {
        Values::F64(all) => bytemuck::cast_slice(&all[entries]),
        Values::F32(all) => bytemuck::cast_slice(&all[entries]),
        Values::U8(all) => &all[entries],
    };
    let (chunks, rest) = bytes.as_chunks::<{ 4 * STATES }>();
    let states = vectorized!(_ => {
        let mut states = [0_u32; STATES];
        for chunk in chunks {
            for (state, &word) in states.iter_mut().zip(chunk.as_chunks().0) {
                let mixed = (*state ^ u32::from_le_bytes(word)).wrapping_mul((MIXER >> 32) as u32);
                *state = mixed ^ (mixed >> 15);
            }
        }
        states
    });
    combine_hashes(states.map(u64::from).into_iter().chain(rest.iter().map(|&byte| byte.into())))
}

pub fn combine_hashes(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(0, |state, part| (state ^ part).wrapping_mul(MIXER).rotate_left(29))
}
