//! The hot loops, each written once and compiled for every instruction set.

pub(crate) mod level;

pub(crate) use level::vectorized;
pub use level::{available, instruction_set};
