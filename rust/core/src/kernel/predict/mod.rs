//! Kernel values and distances between stored points and new rows.

mod matrix;
mod nearest;
mod stored;

pub use matrix::kernel_matrix;
pub use nearest::{Neighbour, nearest};
pub use stored::StoredPoints;
