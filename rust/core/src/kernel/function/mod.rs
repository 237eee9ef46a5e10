//! What a kernel is: one of LIBSVM's, or a formula that combines several.

mod formula;
mod standard;

pub use formula::Formula;
pub use standard::{Kernel, KernelType};
