//! The kernel matrix of a training problem, and its cache.

pub mod block;
pub mod budget;
pub mod cache;
pub mod engine;
pub mod problem;
pub mod table;
