//! The routes that a fit can take, and the sizes at which they change.
//!
//! `svm/plan.rs` chooses among them. A test passes a [`Probe`] to lower the thresholds, so that
//! small problems take every route, and to see which routes ran.

use std::sync::Mutex;

#[derive(Clone, Copy)]
pub struct Thresholds {
    /// Up to this many variables, plain SMO is faster than shrinking or the linear solver.
    pub tiny: usize,
    /// Up to this many variables, a step of SMO can afford to scan them all.
    pub small: usize,
    /// Up to this size, following LIBSVM's steps costs little, and float32 would gain little.
    pub medium: usize,
    /// The size of a working set.
    pub working_set: usize,
    /// The most SMO steps in one round, and so between two checks for an interruption.
    pub round_steps: usize,
    /// How often exact gradients may push the KKT gap back above the tolerance. After that, the
    /// precision counts as too low.
    pub corrections: usize,
    /// The linear solver forms its Hessian for up to this many columns, however few the rows are.
    pub hessian_columns: usize,
    /// The linear solver's smallest sample has this many rows, plus 16 for each column.
    pub sample_rows: usize,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            tiny: 320,
            small: 2048,
            medium: 4096,
            working_set: 1024,
            round_steps: 100_000,
            corrections: 10,
            hessian_columns: 1500,
            sample_rows: 500,
        }
    }
}

/// A way of computing that a fit may take. `docs/architecture.md` says when each is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Int16Points,
    Float32Points,
    Float64Points,
    DenseRows,
    SparseRows,
    WideRows,
    Float32Arithmetic,
    Float32Cache,
    Float64Retry,
    MergedDuplicates,
    KernelTable,
    WarmStart,
    LibsvmSteps,
    OverRelaxedSteps,
    Shrinking,
    WorkingSet,
    ActiveSet,
    ExactGradients,
    TighterTolerance,
    ZeroWidthTube,
    Newton,
    RowSample,
    SparseHessian,
    ConjugateGradients,
    CoordinateDescent,
    Extrapolation,
}

/// Replaces the thresholds of a call, and lists a route each time that the call takes it.
#[derive(Default)]
pub struct Probe {
    pub thresholds: Thresholds,
    pub taken: Mutex<Vec<Route>>,
}
