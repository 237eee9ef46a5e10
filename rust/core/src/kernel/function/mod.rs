//! What a kernel is.

pub mod formula;
pub mod standard;
