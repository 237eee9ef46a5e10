//! The working copy of the data, and the kernel values between its points.
//!
//! An [`Encoder`] turns rows into [`Points`]. Up to 128 points, transposed, form a [`Panel`]. Rows
//! that are *swept* past a panel give their kernel values with it, a [`Patch`] at a time.

mod distance;
mod encoder;
mod lattice;
mod packer;
mod panel;
mod patch;
mod points;

pub use encoder::{Encoder, Layout, Origin};
pub use packer::Packers;
pub use panel::Panel;
pub use patch::{AnyPatch, AnySink, PATCH_ROWS, Patch, PatchBuffer, Sink};
pub use points::{Encode, Encoding, Points};
