//! The kernel of one training set, with everything that a solver may ask about it.

use std::sync::Arc;

use super::expansions::{Expansions, Sums};
use super::traits::{ErrorBounds, ExactSums, Hints, KernelValues, Packing, Query};
use crate::Result;
use crate::control::Job;
use crate::kernel::encode::{Encoding, Layout, Points};

/// Points are identified by their row number in the training set. Clones share their memory.
#[derive(Clone)]
pub struct KernelSource<'a> {
    pub values: Arc<dyn KernelValues + 'a>,
    pub exact: Arc<dyn ExactSums + 'a>,
    pub packing: Option<Arc<dyn Packing>>,
    /// Present if the values are computed in float32.
    pub errors: Option<Arc<dyn ErrorBounds>>,
    /// The points in float64, if the kernel is their plain dot product.
    pub linear: Option<Points<f64>>,
    /// How the points are held, if the values are computed from points.
    pub format: Option<(Encoding, Layout)>,
    pub hints: Hints,
    pub(super) diagonal: Arc<[f64]>,
    pub(super) bound: f64,
}

impl<'a> KernelSource<'a> {
    /// A source of float64 values that the user supplies.
    pub(super) fn supplied(
        values: impl KernelValues + ExactSums + 'a,
        diagonal: Arc<[f64]>,
        bound: f64,
        hints: Hints,
    ) -> Self {
        let values = Arc::new(values);
        let (exact, packing, errors, linear, format) = (values.clone(), None, None, None, None);
        Self { values, exact, packing, errors, linear, format, hints, diagonal, bound }
    }

    /// A bound on the absolute size of every kernel value.
    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// The kernel value of each point with itself.
    pub fn diagonal(&self, ids: &[u32]) -> Vec<f64> {
        ids.iter().map(|&id| self.diagonal[id as usize]).collect()
    }

    /// Whether the values are computed in float32.
    pub fn is_float32(&self) -> bool {
        self.errors.is_some()
    }

    /// Whether K(u, v) is known to equal K(v, u) to the last bit, as it does for any formula.
    pub fn is_symmetric(&self) -> bool {
        self.format.is_some()
    }

    pub fn linear(&self) -> Option<&Points<f64>> {
        self.linear.as_ref()
    }

    /// Evaluates `expansions`, whose terms refer to `rows`, at each of `columns`, in float64.
    pub fn exact_sums(
        &self,
        rows: &[u32],
        expansions: &Expansions,
        columns: &[u32],
        job: &Job,
    ) -> Result<Sums> {
        let mut sums = Sums::zeroed(expansions, columns.len())?;
        self.exact.add(Query { expansions, rows, first_row: 0, columns, job }, &mut sums.lines)?;
        Ok(sums)
    }
}
