//! One quadratic programme and its solver:
//!
//! minimise `½ bᵀKb + pᵀb` with `lower <= b <= upper` and the sum of each group of `b` fixed.
//!
//! The sums allow only exchanges: one variable rises as another of its group falls. With the
//! gradient `g = Kb + p`, `b` is optimal when no variable that can fall has a higher gradient
//! than one that can rise. The largest such difference is the *gap*.
//!
//! `descent` picks a part of the problem, solves it and updates the gradient, until the gap is
//! closed, and `solver` makes sure of that gap where `drift` leaves it in doubt. `selection` picks
//! the parts. `pairwise` solves the small ones by sequential minimal optimisation, and `conjugate`
//! takes a turn if that stalls.

mod conjugate;
mod descent;
mod drift;
mod pairwise;
mod progress;
mod selection;
mod solver;
mod time_limit;
mod variables;

pub use descent::TINY;
pub use solver::{Solver, Stopping};
pub use time_limit::TimeLimit;
pub use variables::Variables;
