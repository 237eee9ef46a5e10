//! The kernel matrix of a training problem, its row cache, and the memory budget of all caches.

mod block;
mod budget;
mod cache;
mod context;
mod problem;
mod table;
#[cfg(test)]
mod tests;

pub use block::Block;
pub use budget::Budget;
pub use context::Context;
pub use problem::{Gram, Move};
pub use table::tabulate;
