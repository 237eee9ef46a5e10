//! Patches: the small rectangles in which kernel values are computed and consumed.

use bytemuck::cast_slice;

use crate::simd::products::ROWS_AT_ONCE;
use crate::simd::{Line, Real, WIDTH};

/// A patch of this many rows stays in the L1 cache beside its panel.
pub const PATCH_ROWS: usize = 4 * ROWS_AT_ONCE;

/// Kernel values of consecutive rows with one panel. Only the first `live` lanes hold points.
#[derive(Clone, Copy)]
pub struct Patch<'a, P = f64> {
    pub first_row: usize,
    pub first_column: usize,
    pub live: usize,
    pub lines: &'a [Line<P>],
}

/// Consumes the patches of a sweep.
pub type Sink<'a> = &'a mut dyn FnMut(Patch);

/// A patch in either precision.
#[derive(Clone, Copy)]
pub enum AnyPatch<'a> {
    Float32(Patch<'a, f32>),
    Float64(Patch<'a, f64>),
}

pub type AnySink<'a> = &'a mut dyn FnMut(AnyPatch);

impl<'a, P: Real> From<Patch<'a, P>> for AnyPatch<'a> {
    fn from(Patch { first_row, first_column, live, lines }: Patch<'a, P>) -> Self {
        if size_of::<P>() == size_of::<f32>() {
            Self::Float32(Patch { first_row, first_column, live, lines: cast_slice(lines) })
        } else {
            Self::Float64(Patch { first_row, first_column, live, lines: cast_slice(lines) })
        }
    }
}

/// Room for one patch. A sum or product of kernels chains further buffers to it for its parts.
#[repr(C, align(64))]
pub struct PatchBuffer<P = f64> {
    pub lines: [Line<P>; PATCH_ROWS],
    pub next: Option<Box<Self>>,
}

impl<P: Real> PatchBuffer<P> {
    pub fn new() -> Self {
        Self { lines: [[P::zeroed(); WIDTH]; PATCH_ROWS], next: None }
    }
}
