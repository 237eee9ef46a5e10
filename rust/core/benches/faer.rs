//! Times `linalg` beside faer, for the table in `docs/pca.md`:
//!
//! ```text
//! cargo bench -p margrave-core --bench faer --features faer/std,faer/rayon
//! ```

use std::hint::black_box;
use std::time::Instant;

use faer::Side;
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use margrave_core::Result;
use margrave_core::control::Control;
use margrave_core::data::{Dense, Values};
use margrave_core::linalg::{Centered, Eigenproblem, Mat, Operator, transposed_product};

/// The least of five times, in milliseconds.
fn time<T>(mut task: impl FnMut() -> T) -> f64 {
    let once = |_| {
        let start = Instant::now();
        black_box(task());
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..5).map(once).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<()> {
    let report = |name: &str, ours: f64, faer: f64| println!("| {name} | {ours:.1} | {faer:.1} |");
    for (n, p) in [(10_000, 400), (10_000, 1000)] {
        let values: Vec<f64> = (0..n * p).map(|i| (i as f64).powi(2).sin()).collect();
        let x = Dense::new(Values::F64(&values), n, p)?;
        let y = faer::MatRef::from_row_major_slice(&values, n, p);
        let (mut products, columns) = (faer::Mat::zeros(p, p), y.to_owned());
        let (upper, whole) = (BlockStructure::TriangularUpper, BlockStructure::Rectangular);
        let (replace, threads) = (faer::Accum::Replace, faer::get_global_parallelism());
        let cross = time(|| {
            matmul(&mut products, upper, replace, y.transpose(), whole, y, whole, 1.0, threads);
        });
        let thin = time(|| columns.transpose() * columns.subcols(0, 8));
        let eigen = time(|| products.self_adjoint_eigen(Side::Upper));

        Control::default().run(f64::MAX, |job| {
            let (a, stored) = (Centered::from(x), Mat::copy_of(job, x)?);
            report(&format!("AᵀA, {n} × {p}"), time(|| a.cross_products(job)), cross);
            let ours = time(|| transposed_product(job, stored.view(), stored.columns(0..8)));
            report(&format!("AᵀB, {n} × {p} and 8 columns"), ours, thin);
            let products = a.cross_products(job)?;
            for count in [p, p / 10] {
                let ours =
                    time(|| Eigenproblem::new(job, products.view())?.vectors(job, count, 0.0));
                report(&format!("Order {p}, {count} eigenvectors"), ours, eigen);
            }
            Ok(())
        })?;
    }
    Ok(())
}
