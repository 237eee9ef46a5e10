//! The solver against the definition of its problem: a primal and a dual point with the same
//! objective are both optimal.

use super::*;
use crate::Result;
use crate::control::Control;
use crate::data::{Csr, Dense, Matrix, Values, numbers};
use crate::routes::{Probe, Route, Thresholds};
use crate::smo::Stopping;

const TOLERANCE: f64 = 1e-7;

fn noise(i: usize) -> f64 {
    ((i * i) as f64 + 0.5).sin()
}

/// Rows in which one value of every `spacing` is not zero, on average.
fn values(rows: usize, cols: usize, spacing: usize) -> Vec<f64> {
    let is_kept = |i: usize| ((noise(i + 7) * 1e6).abs() as usize).is_multiple_of(spacing);
    (0..rows * cols).map(|i| if is_kept(i) { noise(i) } else { 0.0 }).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Solves one problem, checks that its two objectives meet, and returns the routes that it took.
fn check(
    values: &[f64],
    cols: usize,
    bias: Bias,
    (loss, squared): (Loss, bool),
    thresholds: Thresholds,
) -> Result<Vec<Route>> {
    let rows: Vec<&[f64]> = values.chunks(cols).collect();
    let signal = |i: usize| rows[i].iter().map(|x| x.sin()).sum::<f64>() + noise(3 * i) + 0.3;
    let target = |i| if loss == Loss::Hinge { signal(i).signum() } else { signal(i) };
    let targets: &[f64] = &(0..rows.len()).map(target).collect::<Vec<_>>();
    let costs: &[f64] = &(0..rows.len()).map(|i| (i % 4) as f64 / 2.0).collect::<Vec<_>>();
    let form = if bias == Bias::Free { ModelForm::Coefficients } else { ModelForm::Weights };
    let problem =
        &LinearProblem { rows: &numbers(rows.len()), targets, costs, loss, squared, form };

    let x = &Matrix::Dense(Dense::new(Values::F64(values), rows.len(), cols)?);
    let (probe, mut w) = (Probe { thresholds, ..Probe::default() }, vec![0.0; cols]);
    let (b, solution) = Control { probe: Some(&probe), ..Control::default() }.run(1.0, |job| {
        let data = LinearRows::new(x, bias, job)?;
        let stopping = Stopping { tolerance: TOLERANCE, max_steps: 100_000 };
        let solution = solve(&data, problem, None, stopping, (job, 1.0))?;
        Ok((data.read_weights(&solution, &mut w), solution))
    })?;
    let case = format!("{cols} columns, {bias:?}, {loss:?}, squared: {squared}");
    assert!(solution.converged && solution.dual.gap < TOLERANCE, "{case}");

    let (betas, mut sum) = (&solution.dual.coefficients, vec![0.0; cols]);
    let (mut primal, mut dual, total) = (dot(&w, &w) / 2.0, 0.0, betas.iter().sum::<f64>());
    for (((row, &y), &cost), &beta) in rows.iter().zip(targets).zip(costs).zip(betas) {
        let f = dot(row, &w) + b;
        let (shortfall, tube) = match loss {
            Loss::Hinge => (1.0 - y * f, 0.0),
            Loss::EpsilonInsensitive(epsilon) => ((y - f).abs() - epsilon, epsilon),
        };
        assert!(beta.abs() <= cost || (squared && cost > 0.0), "{case}");
        assert!(beta * y >= 0.0 || loss != Loss::Hinge, "{case}");
        primal += cost * shortfall.max(0.0).powi(1 + i32::from(squared));
        dual += beta * y - tube * beta.abs();
        dual -= if squared && cost > 0.0 { beta * beta / (4.0 * cost) } else { 0.0 };
        sum.iter_mut().zip(*row).for_each(|(sum, x)| *sum += beta * x);
    }
    dual -= dot(&sum, &sum) / 2.0;
    match bias {
        Bias::Free => assert!(total.abs() < 1e-10, "{case}"),
        Bias::Penalised(0.0) => assert!(b == 0.0, "{case}"),
        Bias::Penalised(constant) => {
            primal += (b / constant).powi(2) / 2.0;
            dual -= (total * constant).powi(2) / 2.0;
        }
    }
    assert!((primal - dual).abs() < 2.0 * TOLERANCE * rows.len() as f64, "{case}: {primal} {dual}");
    assert!((solution.dual.objective + dual).abs() < 1e-6 * dual, "{case}");
    Ok(probe.taken.into_inner().unwrap())
}

/// Checks every loss with every bias. Each must take the `route`.
fn check_all(values: &[f64], cols: usize, thresholds: Thresholds, route: Route) -> Result<()> {
    for bias in [Bias::Free, Bias::Penalised(0.0), Bias::Penalised(2.5)] {
        for loss in [Loss::Hinge, Loss::EpsilonInsensitive(0.0), Loss::EpsilonInsensitive(0.2)] {
            for squared in [false, true] {
                let routes = check(values, cols, bias, (loss, squared), thresholds)?;
                assert!(routes.contains(&route), "{bias:?}, {loss:?}, squared: {squared}");
            }
        }
    }
    Ok(())
}

#[test]
fn newtons_method_on_every_length_of_the_last_vector() -> Result<()> {
    (1..=17).try_for_each(|cols| {
        check_all(&values(150, cols, 1), cols, Thresholds::default(), Route::Newton)
    })
}

#[test]
fn a_sample_gives_the_start() -> Result<()> {
    let thresholds = Thresholds { sample_rows: 1, ..Thresholds::default() };
    check_all(&values(2000, 3, 1), 3, thresholds, Route::RowSample)
}

#[test]
fn sparse_rows_update_the_hessian_entry_by_entry() -> Result<()> {
    check_all(&values(900, 50, 12), 50, Thresholds::default(), Route::SparseHessian)
}

#[test]
fn wide_rows_take_coordinate_descent() -> Result<()> {
    let thresholds = Thresholds { hessian_columns: 0, ..Thresholds::default() };
    check_all(&values(80, 300, 20), 300, thresholds, Route::CoordinateDescent)?;
    check_all(&values(40, 90, 1), 90, thresholds, Route::CoordinateDescent)
}

#[test]
fn wide_rows_with_outsized_columns_take_conjugate_gradients() -> Result<()> {
    let mut values = values(200, 300, 20);
    values.iter_mut().step_by(100).enumerate().for_each(|(i, value)| *value = 200.0 * noise(i));
    let thresholds = Thresholds { hessian_columns: 0, ..Thresholds::default() };
    check_all(&values, 300, thresholds, Route::ConjugateGradients)
}

#[test]
fn functions_give_their_dot_products_in_every_layout() -> Result<()> {
    let (rows, cols) = (9, 21);
    let sparse = |values: &[f64], spread: u32| -> Result<Csr<'static>> {
        let mut x = Csr::empty(cols * spread as usize);
        for row in values.chunks(cols) {
            let entries = (0..).map(|j| j * spread).zip(row.iter().copied());
            x.push_row(&entries.filter(|entry| entry.1 != 0.0).collect::<Vec<_>>())?;
        }
        Ok(x)
    };
    let x = &values(rows, cols, 2);
    for (count, spacing, spread) in [(1, 1, 1), (3, 2, 1), (11, 1, 1), (30, 5, 1), (2, 2, 1 << 20)]
    {
        let weights = values(count, cols, spacing);
        let functions = LinearFunctions::new(sparse(&weights, spread)?)?;
        let dense = Matrix::Dense(Dense::new(Values::F64(x), rows, cols)?);
        let forms = [Some(Matrix::Sparse(sparse(x, spread)?)), (spread == 1).then_some(dense)];
        for form in forms.iter().flatten() {
            let mut out = vec![f64::NAN; (rows - 1) * functions.stride()];
            functions.evaluate(form, 1, &mut out);
            for (row, out) in x.chunks(cols).skip(1).zip(out.chunks(functions.stride())) {
                let mut pairs = weights.chunks(cols).zip(out);
                assert!(pairs.all(|(weights, value)| (dot(weights, row) - value).abs() < 1e-13));
            }
        }
    }
    Ok(())
}
