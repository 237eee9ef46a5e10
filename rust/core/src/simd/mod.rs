//! The hot loops, each written once and compiled for every instruction set.

pub(crate) mod elementary;
pub(crate) mod level;
pub(crate) mod products;
mod real;
pub(crate) mod scans;
pub(crate) mod vectors;
mod widths;

#[cfg(test)]
mod tests;

pub(crate) use level::vectorized;
pub use level::{available, instruction_set};
pub(crate) use real::{Real, load, splat};
pub(crate) use widths::{LANES, Lanes, Line, MOST_LANES, WIDTH, has_32_registers, vector_starts};
