//! Each vector loop against a naive one, on every instruction set and for every length of tail.
//!
//! The inputs are small integers, so both compute exactly and must agree to the last bit.

use std::array;
use std::fmt::Debug;

use super::level::{on_every_instruction_set, vectorized};
use super::products::{self, ROWS_AT_ONCE, Row, Word};
use super::real::Real;
use super::scans::Group;
use super::vectors::{self, add_rows, dot, for_each_nonzero, store_rounded};
use super::widths::{Line, MOST_LANES, WIDTH};

/// An integer from −5 to 5 that varies irregularly with both arguments.
fn entry(i: usize, j: usize) -> f64 {
    ((i * 7919 + j * 104_729 + i * j * 31) % 1009 % 11) as f64 - 5.0
}

fn row<T: Real>(i: usize, len: usize) -> Vec<T> {
    (0..len).map(|j| T::round(entry(i, j))).collect()
}

fn lines<T: Real>(first: usize, count: usize) -> Vec<Line<T>> {
    (first..first + count).map(|i| array::from_fn(|j| T::round(entry(i, j)))).collect()
}

/// `word(point, k)` packs the `k`th word of a point, whose features are `entry(point, ..)`.
fn check_panel_products<W: Word, P: Real>(word: fn(usize, usize) -> W) {
    // The depths cross the block of 128 lines, and the lanes each switch of tile.
    let cases: [(usize, usize, usize); 7] =
        [(1, 0, 5), (1, 3, 1), (2, 9, 128), (5, 130, 3), (6, 7, 17), (7, 257, 65), (13, 5, 127)];
    for (count, depth, live) in cases {
        let panel: Vec<Line<W>> = (0..depth).map(|k| array::from_fn(|j| word(j, k))).collect();
        for step in [1, 3] {
            let positions: Vec<u32> = (0..depth as u32).step_by(step).collect();
            let words_of = |r| positions.iter().map(|&k| word(500 + r, k as usize)).collect();
            let words: Vec<Vec<W>> = (0..count).map(words_of).collect();
            let row = |words| Row { positions: &positions, words, norm: 0.0, outside: 0.0 };
            let rows: Vec<Row<W>> = words.iter().map(Vec::as_slice).map(row).collect();
            let mut out = vec![[P::round(f64::NAN); WIDTH]; count.next_multiple_of(ROWS_AT_ONCE)];
            if step == 1 {
                products::dense(&rows, &panel, live, &mut out);
            } else {
                products::sparse(&rows, &panel, |position| position, live, &mut out);
            }
            for (r, j) in (0..count).flat_map(|r| (0..live).map(move |j| (r, j))) {
                let features =
                    (0..depth * W::FEATURES).filter(|f| (f / W::FEATURES).is_multiple_of(step));
                let expected: f64 = features.map(|f| entry(500 + r, f) * entry(j, f)).sum();
                assert_eq!(out[r][j].into(), expected, "{count} rows, depth {depth}, step {step}");
            }
        }
    }
}

#[test]
fn products_with_a_panel() {
    let pair = |i, k| bytemuck::cast([entry(i, 2 * k) as i16, entry(i, 2 * k + 1) as i16]);
    on_every_instruction_set(|| {
        check_panel_products::<f64, f64>(entry);
        check_panel_products::<f32, f32>(|i, k| entry(i, k) as f32);
        check_panel_products::<i32, f32>(pair);
        check_panel_products::<i32, f64>(pair);
    });
}

fn check_weighted_sums<T: Real>() {
    let lines = lines::<T>(0, 13);
    for (count, len) in (0..=13).flat_map(|count| [0, 1, 2, 7, 9, 33, 125].map(|len| (count, len)))
    {
        let weights = (0..count).map(|r| (r, entry(r, 999)));
        let expected = |j: usize| 1.0 + weights.clone().map(|(r, w)| w * entry(r, j)).sum::<f64>();

        let mut sum = [1.0; WIDTH];
        vectorized!(simd => products::add_lines(simd, &weights, &lines, len, &mut sum));
        assert_eq!(sum[..len], (0..len).map(expected).collect::<Vec<_>>());

        let terms: Vec<_> = weights.clone().map(|(r, w)| (&lines[r][..], w)).collect();
        let mut sum = vec![1.0; len];
        vectorized!(simd => add_rows(simd, &terms, 3, &mut sum));
        assert_eq!(sum, (3..len + 3).map(expected).collect::<Vec<_>>());
    }
}

#[test]
fn weighted_sums_of_rows() {
    on_every_instruction_set(|| {
        check_weighted_sums::<f32>();
        check_weighted_sums::<f64>();
    });
}

#[test]
fn loops_over_one_slice() {
    on_every_instruction_set(|| {
        for len in 0..150 {
            let (a, b) = (row::<f64>(1, len), row::<f64>(2, len));
            assert_eq!(vectorized!(_ => dot(&a, &b)), a.iter().zip(&b).map(|(a, b)| a * b).sum());

            let mut rounded = vec![0.0_f32; len];
            vectorized!(_ => store_rounded(&row::<f64>(1, 150), &mut rounded));
            assert_eq!(rounded, row::<f32>(1, len));

            let (mut in_f64, mut in_f32) = (Vec::new(), Vec::new());
            vectorized!(simd => for_each_nonzero(simd, &a, |j| in_f64.push(j)));
            vectorized!(simd => for_each_nonzero(simd, &rounded, |j| in_f32.push(j)));
            assert_eq!(in_f64, (0..len).filter(|&j| a[j] != 0.0).collect::<Vec<_>>());
            assert_eq!(in_f32, in_f64);
        }
    });
}

fn check_entrywise<T: Real + Debug>(multiply: bool) {
    let (mut joined, mut outer) = (lines::<T>(0, 3), lines::<T>(0, 3));
    vectors::join(&mut joined, 2.0, &lines(3, 3), -3.0, multiply);
    vectors::with_outer(&mut outer, row(7, 3).into_iter(), &lines(8, 1)[0], multiply);
    for (i, j) in (0..3).flat_map(|i| (0..WIDTH).map(move |j| (i, j))) {
        let (a, b) = (2.0 * entry(i, j), -3.0 * entry(3 + i, j));
        assert_eq!(joined[i][j].into(), if multiply { a * b } else { a + b });
        let factor = if multiply { entry(i, j) } else { 1.0 };
        assert_eq!(outer[i][j].into(), factor * entry(7, i) * entry(8, j));
    }
}

#[test]
fn entrywise_sums_and_products() {
    on_every_instruction_set(|| {
        for multiply in [false, true] {
            check_entrywise::<f32>(multiply);
            check_entrywise::<f64>(multiply);
        }
    });
}

/// The last position of the least of `scores`, and that score.
fn last_least(scores: impl Iterator<Item = (usize, f64)>) -> (usize, f64) {
    scores.reduce(|best, next| if next.1 <= best.1 { next } else { best }).expect("a candidate")
}

fn check_scans<U: Real, T: Real>(len: usize) {
    const FIRST: usize = MOST_LANES;
    let (variables, padded) = (FIRST..FIRST + len, len.next_multiple_of(MOST_LANES));
    let (can_rise, can_fall) = (|v: &usize| !v.is_multiple_of(3), |v: &usize| !v.is_multiple_of(5));
    let mut memory = vec![U::round(0.0); Group::<U>::ARRAYS * padded];
    let mut group = Group::barred(FIRST, &mut memory);
    for v in variables.clone() {
        (group.gradient[v - FIRST], group.diagonal[v - FIRST]) =
            (U::round(entry(0, v)), U::round(6.0));
        group.set_barriers(v, can_rise(&v), can_fall(&v));
        group.set_loaded(v, v % 2 == 0);
    }
    let (up, down) = (row::<T>(1, FIRST + padded), row::<T>(2, FIRST + padded));
    let worst = vectorized!(simd => group.update(simd, [2.0, -2.0], &up, &down));

    let gradient = |v: usize| entry(0, v) + 2.0 * (entry(1, v) - entry(2, v));
    let (riser, lowest) = last_least(variables.clone().filter(can_rise).map(|v| (v, gradient(v))));
    let highest = variables.clone().filter(can_fall).map(gradient).fold(f64::MIN, f64::max);
    assert_eq!((worst.riser, worst.gap), (riser, highest - lowest));
    assert!(variables.clone().all(|v| group.gradient[v - FIRST].into() == gradient(v)));

    let gain = |v: usize| {
        U::round((gradient(v) - lowest).max(0.0).powi(2) / (12.0 - 2.0 * entry(1, v))).into()
    };
    let (partner, score) = last_least(variables.clone().filter(can_fall).map(|v| (v, -gain(v))));
    assert_eq!(vectorized!(simd => group.partner(simd, riser, &up)), (partner, -score));

    // Which other violators are listed depends on the number of lanes, but the worst always is.
    let violation = |v: usize| {
        let offset = (2.0 * gradient(v) - lowest - highest) / worst.gap;
        f64::max(if can_rise(&v) { -offset } else { 0.0 }, if can_fall(&v) { offset } else { 0.0 })
    };
    let mut listed = Vec::new();
    vectorized!(simd => group.absent_violators(simd, &worst, &mut listed));
    assert!(listed.iter().all(|&(size, v)| v % 2 == 1 && size == violation(v as usize)));
    let largest = variables.filter(|v| v % 2 == 1).map(violation).fold(0.0, f64::max);
    assert_eq!(listed.iter().map(|found| found.0).fold(0.0, f64::max), largest);
}

#[test]
fn scans_of_an_smo_step() {
    on_every_instruction_set(|| {
        for len in 4..70 {
            check_scans::<f64, f64>(len);
            check_scans::<f64, f32>(len);
            check_scans::<f32, f32>(len);
        }
    });
}
