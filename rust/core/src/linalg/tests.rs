//! The products against naive loops, and the decompositions against faer and their definitions.

use super::products::{product, subtract_product};
use super::qr::gram_schmidt::orthonormalize;
use super::random::Uniform;
use super::*;
use crate::Result;
use crate::control::{Control, Job};
use crate::data::{Dense, Values};
use crate::simd::level::on_every_instruction_set;

/// Runs `test` on the calling thread, once for each instruction set.
fn check(test: impl Fn(&Job) -> Result<()> + Sync) {
    on_every_instruction_set(|| Control::default().run(0.0, &test).expect("no error"));
}

fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Mat {
    let mut a = Mat::zeros(rows, cols).expect("memory");
    (0..cols).for_each(|j| (0..rows).for_each(|i| a.column_mut(j)[i] = entry(i, j)));
    a
}

fn random(rows: usize, cols: usize) -> Mat {
    let mut uniform = Uniform::seeded((1000 * rows + cols) as u64);
    from_fn(rows, cols, |_, _| uniform.draw())
}

fn naive_product(a: Dense, b: Dense) -> Mat {
    from_fn(a.rows(), b.cols(), |i, j| (0..a.cols()).map(|t| a.get(i, t) * b.get(t, j)).sum())
}

fn naive_cross_products(a: &Mat) -> Mat {
    naive_product(a.dense().transposed(), a.dense())
}

#[track_caller]
fn assert_close(found: Dense, expected: &Mat, tolerance: f64) {
    assert_eq!((found.rows(), found.cols()), (expected.rows(), expected.cols()));
    for (i, j) in (0..found.cols()).flat_map(|j| (0..found.rows()).map(move |i| (i, j))) {
        let (found, expected) = (found.get(i, j), expected.column(j)[i]);
        assert!((found - expected).abs() <= tolerance, "({i}, {j}) is {found}, not {expected}");
    }
}

#[track_caller]
fn assert_orthonormal(q: &Mat, tolerance: f64) {
    let identity = from_fn(q.cols(), q.cols(), |i, j| f64::from(i == j));
    assert_close(naive_cross_products(q).dense(), &identity, tolerance);
}

/// Rows, depth and columns, on both sides of the sizes of vectors, tiles and blocks.
const SHAPES: [(usize, usize, usize); 10] = [
    (1, 1, 1),
    (5, 0, 3),
    (7, 9, 2),
    (8, 257, 24),
    (17, 5, 9),
    (25, 33, 25),
    (65, 17, 200),
    (400, 49, 5),
    (1100, 35, 7),
    (3, 4200, 13),
];

#[test]
fn products_of_stored_matrices() {
    check(|job| {
        for (rows, depth, cols) in SHAPES {
            let (a, w) = (random(rows, depth), random(depth, cols));
            let mut expected = naive_product(a.dense(), w.dense());
            assert_close(product(job, a.view(), w.view())?.dense(), &expected, 1e-12);
            let at = Mat::copy_of(job, a.dense().transposed())?;
            assert_close(transposed_product(job, at.view(), w.view())?.dense(), &expected, 1e-12);
            subtract_product(job, expected.view_mut(), a.view(), w)?;
            assert_close(expected.dense(), &Mat::zeros(rows, cols)?, 1e-12);
        }
        Ok(())
    });
}

#[test]
fn products_of_centred_data_in_either_order() {
    check(|job| {
        for (rows, depth, cols) in SHAPES.into_iter().filter(|shape| (1..300).contains(&shape.1)) {
            // Blocks of entries equal the origin, so that terms are skipped.
            let entry = |i: usize, j: usize| if (i / 9 + j / 9) % 3 == 1 { 2 } else { (i * j + i) % 7 } as u8;
            let by_rows: Vec<u8> = (0..rows * depth).map(|k| entry(k / depth, k % depth)).collect();
            let by_columns: Vec<u8> =
                (0..rows * depth).map(|k| entry(k % rows, k / rows)).collect();
            let z = from_fn(rows, depth, |i, j| f64::from(entry(i, j)) - 2.0);
            let (v, origin, bias) = (random(depth, cols), vec![2.0; depth], vec![0.5; cols]);
            let image = naive_product(z.dense(), v.dense());
            let shifted = from_fn(rows, cols, |i, j| image.column(j)[i] + 0.5);
            for x in [
                Dense::new(Values::U8(&by_rows), rows, depth)?,
                Dense::new(Values::U8(&by_columns), depth, rows)?.transposed(),
            ] {
                let (a, mut out) = (Centered::new(x, &origin), vec![0.0; rows * cols]);
                Affine::new(job, v.dense().into(), &bias)?.write(
                    job,
                    a,
                    &mut out,
                    |_, _| Ok(()),
                )?;
                assert_close(Dense::strided(&out, (rows, cols), cols), &shifted, 1e-12);
                if rows <= STRIP {
                    let mut same = vec![0.0; rows * cols];
                    map_few_rows(job, a, v.dense().into(), &bias, &mut same)?;
                    assert_eq!(same, out);
                }

                let CrossProducts { sums, mut products } = CrossProducts::of(job, a)?;
                products.mirror(job)?;
                assert_close(products.dense(), &naive_cross_products(&z), 0.0);
                assert_eq!(
                    sums,
                    (0..depth).map(|j| z.column(j).iter().sum()).collect::<Vec<f64>>()
                );
                assert_eq!(a.column_squares(job)?, products.diagonal());
                let mut along = a.cross_products_along(job, v.view())?;
                along.mirror(job)?;
                assert_close(along.dense(), &naive_cross_products(&image), 1e-9);
            }
        }
        Ok(())
    });
}

#[test]
fn gram_schmidt_keeps_the_span_and_replaces_dependent_columns() {
    check(|job| {
        let base = random(70, 20);
        let a = from_fn(70, 45, |i, j| if j == 7 { 0.0 } else { base.column(j % 20)[i] });
        let mut q = Mat::copy_of(job, a.dense())?;
        orthonormalize(job, q.view_mut(), 0)?;
        assert_orthonormal(&q, 1e-14);
        let r = naive_product(q.dense().transposed(), a.dense());
        let upper = from_fn(45, 45, |i, j| if i <= j { r.column(j)[i] } else { 0.0 });
        assert_close(naive_product(q.dense(), upper.dense()).dense(), &a, 1e-13);
        Ok(())
    });
}

#[test]
fn cholesky_solves_and_notices_an_indefinite_matrix() {
    check(|job| {
        for n in [1, 7, 24, 25, 70] {
            let (mut a, x) = (naive_cross_products(&random(2 * n + 5, n)), random(n, 1));
            let mut b = naive_product(a.dense(), x.dense());
            let factor = Cholesky::new(job, Mat::copy_of(job, a.dense())?)?;
            factor.expect("positive definite").solve(b.column_mut(0));
            assert_close(b.dense(), &x, 1e-12);
            a.column_mut(n - 1)[n - 1] = 0.0;
            assert!(Cholesky::new(job, a)?.is_none());
        }
        Ok(())
    });
}

#[test]
fn pivoted_cholesky_finds_the_rank_and_keeps_small_entries() {
    check(|job| {
        let scale = |i: usize| 10_f64.powi((i * 7 % 30) as i32);
        let unscaled = naive_cross_products(&random(12, 30));
        let a = from_fn(30, 30, |i, j| unscaled.column(j)[i] * scale(i) * scale(j));
        let cholesky = PivotedCholesky::new(job, a.view())?;
        let l = cholesky.factor();
        let rebuilt = naive_product(l.dense(), l.dense().transposed());
        let rebuilt = from_fn(30, 30, |i, j| rebuilt.column(j)[i] / scale(i) / scale(j));
        assert_close(rebuilt.dense(), &unscaled, 1e-11);
        let real =
            cholesky.pivots.iter().filter(|&&j| cholesky.residuals[j] > 1e-10 * a.column(j)[j]);
        assert_eq!(real.count(), 12);
        Ok(())
    });
}

/// A symmetric matrix with these eigenvalues and random eigenvectors.
fn with_eigenvalues(n: usize, value: impl Fn(usize) -> f64) -> Mat {
    let mut q = random(n, n);
    Control::default().run(0.0, |job| orthonormalize(job, q.view_mut(), 0)).expect("no error");
    naive_cross_products(&from_fn(n, n, |i, j| value(i).sqrt() * q.column(i)[j]))
}

fn faer_eigenvalues(a: &Mat) -> Vec<f64> {
    let a = faer::Mat::from_fn(a.rows(), a.cols(), |i, j| a.column(j)[i]);
    a.self_adjoint_eigenvalues(faer::Side::Upper).expect("convergence").into_iter().rev().collect()
}

/// `found` must hold the leading `expected` values of `a`, and orthonormal eigenvectors for them.
#[track_caller]
fn assert_eigenpairs(a: &Mat, found: &Spectrum, expected: &[f64], tolerance: f64) {
    let (v, tolerance) = (&found.vectors, tolerance * expected[0]);
    for (j, expected) in expected.iter().enumerate().take(v.cols()) {
        let value = found.values.get(j).copied().unwrap_or(0.0);
        assert!((value - expected).abs() <= tolerance, "value {j} is {value}, not {expected}");
    }
    assert_orthonormal(v, 1e-12);
    let scaled = from_fn(v.rows(), v.cols(), |i, j| v.column(j)[i] * expected[j]);
    assert_close(naive_product(a.dense(), v.dense()).dense(), &scaled, tolerance);
}

#[test]
fn the_eigensolver_agrees_with_faer() {
    let full_rank = naive_cross_products(&random(90, 60));
    let scaled = |scale: fn(usize) -> f64| {
        from_fn(60, 60, |i, j| full_rank.column(j)[i] * scale(i) * scale(j))
    };
    let mut matrices = vec![
        // Exact and near clusters.
        with_eigenvalues(60, |i| [1.0, 0.5, 1e-3][i / 20]),
        with_eigenvalues(60, |i| 1.0 + 1e-13 * i as f64),
        with_eigenvalues(60, |i| 1.0 + 1e-11 * i as f64),
        from_fn(40, 40, |i, j| f64::from(i == j)),
        // Rank deficiency, and rows of zeros.
        naive_cross_products(&random(7, 60)),
        scaled(|i| f64::from(i % 3 != 0)),
        // Graded eigenvalues, and graded rows in both directions.
        with_eigenvalues(60, |i| 0.5_f64.powi(i as i32)),
        scaled(|i| 0.5_f64.powi(i as i32)),
        scaled(|i| 3_f64.powi(i as i32)),
    ];
    // The reduction of the largest is split into parts.
    matrices.extend([1, 2, 8, 9, 49, 260].map(|n| naive_cross_products(&random(n + 3, n))));
    for a in &matrices {
        let expected = faer_eigenvalues(a);
        check(|job| {
            let problem = Eigenproblem::new(job, a.view())?;
            for count in [a.cols().min(60), a.cols().div_ceil(4)] {
                assert_eigenpairs(a, &Spectrum::new(job, &problem, count)?, &expected, 1e-13);
            }
            Ok(())
        });
    }
}

#[test]
fn the_iterative_solvers_agree_with_faer() {
    // Ten copies of the largest value are more than a block of Lanczos can find at once.
    let root = with_eigenvalues(290, |i| 0.97_f64.powi(i.saturating_sub(9) as i32));
    let (products, a) = (naive_cross_products(&root), &Centered::from(root.dense()));
    let expected = faer_eigenvalues(&products);
    check(|job| {
        for stored in [None, Some(products.view())] {
            let lanczos = Lanczos { a, products: stored, count: 14, tolerance: 0.0, null: NULL };
            assert_eigenpairs(&products, &lanczos.solve(job)?, &expected, 1e-12);
        }
        let randomized = Randomized { seed: 1, oversamples: 30, iterations: 15 };
        assert_eigenpairs(&products, &randomized.solve(job, a, 14, NULL)?, &expected, 1e-10);
        Ok(())
    });
}
