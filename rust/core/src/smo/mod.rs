//! The quadratic programme behind every SVM formulation, and its solver:
//!
//! minimise `½ bᵀKb + pᵀb`, with `lower <= b <= upper` and the sum of each group of `b` fixed.
//!
//! To keep the sums, one variable rises as another of its group falls. Let `g = Kb + p` be the
//! gradient. Two variables are a *violating pair* if one can rise, the other can fall, and the
//! second has the higher gradient. The *KKT gap* is the largest such difference of gradients, and
//! `b` is optimal when it is zero. A variable strictly between its bounds is *free*.
//!
//! `solver` runs the main loop, `decomposition`, and then certifies the gap in float64. The loop
//! hands each `working_set` to `pairwise` (SMO), or to `active_set` if SMO stalls.

mod active_set;
mod decomposition;
mod error_bound;
mod pairwise;
mod progress;
mod solution;
mod solver;
mod stopping;
#[cfg(test)]
mod testing;
mod variables;
mod working_set;

pub use progress::Progress;
pub use solution::DualSolution;
pub use solver::{Method, Solver};
pub use stopping::Stopping;
pub use variables::Variables;
