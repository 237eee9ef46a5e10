//! How points are stored and multiplied.

pub mod lattice;
pub mod packer;
pub mod panel;
pub mod patch;
pub mod points;
pub mod sharp;
pub mod space;
