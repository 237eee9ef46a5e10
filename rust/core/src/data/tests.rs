use super::{Dense, Matrix, Offset, Values};
use crate::simd::level::on_every_instruction_set;

#[test]
fn both_memory_orders_read_alike() {
    let entry = |i: usize, j: usize| (100 * i + j) as f32;
    on_every_instruction_set(|| {
        for (n, p) in [(1, 1), (3, 7), (9, 8), (2, 19)] {
            let by_rows: Vec<f32> = (0..n * p).map(|k| entry(k / p, k % p)).collect();
            let by_columns: Vec<f32> = (0..n * p).map(|k| entry(k % n, k / n)).collect();
            let c = Dense::new(Values::F32(&by_rows), n, p).expect("a matrix");
            let fortran =
                Dense::new(Values::F32(&by_columns), p, n).expect("a matrix").transposed();
            for (x, i) in [c, fortran].into_iter().flat_map(|x| (0..n).map(move |i| (x, i))) {
                let expected: Vec<f64> = (0..p).map(|j| entry(i, j).into()).collect();
                let mut rows = [(); 4].map(|()| vec![0.0; p]);
                x.read_row(i, &mut rows[0]);
                x.read([i..i + 1, 0..p], Offset::Zero, &mut rows[1], p);
                Matrix::Dense(x).gather(i, &(0..p as u32).collect::<Vec<_>>(), &mut rows[2]);
                Matrix::Dense(x).for_each_in_row(i, |j, value| rows[3][j] = value);
                rows.iter().for_each(|row| assert_eq!(*row, expected));
            }
        }
    });
}
