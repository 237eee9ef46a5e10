//! The working copy of the data, and the kernel values between its points.
//!
//! An [`Encoder`] turns rows into [`Points`], which are arrays of *words*: a float, or a pair of
//! 16-bit integers. A [`Panel`] is up to 128 points, transposed for SIMD. Each point takes one
//! *lane*, and a *line* holds the same word of every point.
//!
//! A *sweep* multiplies rows with a panel and applies the kernel function. It delivers the values
//! one [`Patch`] of rows at a time.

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
