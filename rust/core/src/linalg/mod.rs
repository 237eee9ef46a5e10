//! Dense linear algebra: products, QR, Cholesky, symmetric eigenproblems and singular values.
//!
//! Every routine can be interrupted, returns an error if memory runs out, and gives the same bits
//! on any number of threads. `docs/pca.md` compares them with faer, against which they are tested.

mod mat;
mod random;
mod split;

mod affine;
mod centered;
mod cross_products;
mod products;
mod symmetric;
mod tile;

mod cholesky;
mod eigen {
    pub mod problem;
    mod reduce;
    mod rotations;
    mod tridiagonal;
}
mod qr {
    pub mod gram_schmidt;
    pub mod householder;
}

mod lanczos;
mod operator;
mod randomized;
mod spectrum;

#[cfg(test)]
mod tests;

pub use affine::{Affine, BLOCK_ROWS, map_few_rows, product_cost};
pub use centered::{Centered, NanRule};
pub use cholesky::{Cholesky, PivotedCholesky};
pub use cross_products::CrossProducts;
pub use eigen::problem::Eigenproblem;
pub use lanczos::Lanczos;
pub use mat::{Mat, MatMut, MatRef};
pub use operator::Operator;
pub use products::transposed_product;
pub use qr::gram_schmidt::orthonormalize_against;
pub use qr::householder::Reflectors;
pub use randomized::Randomized;
pub use spectrum::{HALF_DIGITS, NULL, RELIABLE, Resolution, Spectrum};
pub use split::{cut, row_ranges};
pub use symmetric::{RANK, Triangle};
pub use tile::{PANEL, STRIP};
