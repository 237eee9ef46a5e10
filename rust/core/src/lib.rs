//! Support vector machines and principal component analysis.
//!
//! This crate prints nothing and does not depend on Python. Each module uses only those declared
//! before it.

mod error;

pub mod memory;
pub mod routes;
pub mod threads;

pub mod control;
pub mod simd;

pub mod data;
pub mod linalg;
pub mod pixels;
pub mod scaling;

pub mod kernel;

mod smo;

mod linear;

pub mod svm;

pub mod format;
pub mod pca;
pub mod selection;

pub use error::{Error, Result};
