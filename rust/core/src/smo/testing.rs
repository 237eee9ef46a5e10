//! Small kernel matrices for the solver's tests.

use std::sync::Arc;

use crate::Result;
use crate::control::Control;
use crate::data::{Dense, Matrix, Values, numbers};
use crate::kernel::{
    Block, Budget, Context, Encode, Encoder, Formula, Gram, Points, SourceBuilder,
};
use crate::simd::Real;

/// A repeatable number between -1 and 1.
pub fn noise(i: usize) -> f64 {
    ((i * i) as f64).sin()
}

/// Lends `test` the matrix of `formula` on rows of so many `columns`, held and computed in `T`.
pub fn with_gram<T: Real + Encode, R: Send>(
    formula: &Formula,
    values: &[f64],
    columns: usize,
    test: impl FnOnce(&mut Gram<T>) -> Result<R> + Send,
) -> Result<R> {
    let rows = numbers(values.len() / columns);
    let x = &Matrix::Dense(Dense::new(Values::F64(values), rows.len(), columns)?);
    Control::default().run(0.0, |job| {
        let encoder = Encoder::survey(x, formula, false)?;
        let points = Points::<T>::encode(&encoder, x, &rows, job)?.expect("reals hold any row");
        let builder = SourceBuilder { formula: formula.clone(), x, encoder, linear: None };
        let context = Context {
            source: &builder.source::<T, T>(points),
            budget: &Budget::new(8.0),
            job,
            problem_work: 0.0,
        };
        test(&mut Gram::new(context, vec![Arc::new(Block::new(rows))]))
    })
}
