//! The solver for linear SVMs. It minimises
//!
//! `½ |w|² + Σ c loss(target, w·x + b)`
//!
//! and also returns the solution of the dual problem, the coefficients β with `w = Σ β x`.
//!
//! Its work grows only linearly with the number of rows, because it keeps `w` instead of a kernel
//! matrix. Data with few columns goes to the augmented Lagrangian method of `stages`, whose
//! subproblems `newton` solves, starting from the solution for a `sample` of the rows. Wide data
//! goes to `coordinate` descent first. Either way, `dual` recomputes the gap from the coefficients.

mod conjugate;
mod coordinate;
mod dual;
mod functions;
mod hessian;
mod newton;
mod problem;
mod reader;
mod rows;
mod sample;
mod solve;
mod stages;
mod start;
#[cfg(test)]
mod tests;

pub use functions::LinearFunctions;
pub use problem::{Bias, LinearProblem, LinearSolution, Loss, ModelForm};
pub use rows::{LinearRows, mean_nonzeros};
pub use solve::solve;
