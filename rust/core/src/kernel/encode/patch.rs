//! Patches of kernel values, the unit in which they are computed and consumed.

use crate::simd::products::ROWS_AT_ONCE;
use crate::simd::{Line, Real, WIDTH};

/// Rows in a patch, which then stays in the L1 cache beside its panel.
pub const PATCH_ROWS: usize = 4 * ROWS_AT_ONCE;

/// Kernel values of consecutive rows with the `live` points of one panel.
#[derive(Clone, Copy)]
pub struct Patch<'a, P = f64> {
    pub first_row: usize,
    pub first_column: usize,
    pub live: usize,
    pub lines: &'a [Line<P>],
}

pub type Sink<'a, P = f64> = &'a mut dyn FnMut(Patch<P>);

/// A patch in whichever precision it was computed.
#[derive(Clone, Copy)]
pub enum Patches<'a> {
    Single(Patch<'a, f32>),
    Double(Patch<'a, f64>),
}

pub trait Precision: Real {
    fn tag(patch: Patch<Self>) -> Patches;
}

impl Precision for f32 {
    fn tag(patch: Patch<Self>) -> Patches {
        Patches::Single(patch)
    }
}

impl Precision for f64 {
    fn tag(patch: Patch<Self>) -> Patches {
        Patches::Double(patch)
    }
}

/// Room for one patch, and on demand for the further ones that a formula's parts need.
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
