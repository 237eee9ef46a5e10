use std::sync::Arc;

use super::cache::RowCache;
use super::{Block, Budget, Context, Gram, Move, tabulate};
use crate::Result;
use crate::control::{Control, Job};
use crate::data::numbers;
use crate::kernel::source::KernelSource;
use crate::kernel::tests::{Sample, noise, source};
use crate::kernel::{Encoding, Layout};

const MB: usize = 1 << 20;
/// A row of so many float64 values takes 512 kB, so a slab holds four.
const LONG: usize = 1 << 16;

#[test]
fn a_budget_counts_what_is_lent() -> Result<()> {
    let budget = Budget::new(3.0);
    let (charged, free) = (budget.lend::<f64>(MB / 8)?, budget.lend_free::<u8>(MB)?);
    assert_eq!((charged.len(), free.len(), budget.left()), (MB / 8, MB, 2 * MB));
    let beyond = budget.lend::<u8>(5 * MB)?;
    assert_eq!(budget.left(), 0);
    drop((beyond, free));
    assert_eq!(budget.left(), 2 * MB);
    drop(charged);
    assert_eq!(budget.left(), 3 * MB);
    Ok(())
}

#[test]
fn a_budget_reuses_buffers_of_a_similar_size_while_they_fit() -> Result<()> {
    let budget = Budget::new(1.0);
    // A new buffer is zeroed, and a reused one still has its mark.
    budget.lend::<u8>(1000)?[0] = 7;
    assert_eq!(budget.lend::<u8>(400)?[0], 0);
    assert_eq!(budget.lend::<u8>(600)?[0], 7);
    drop(budget.lend::<u8>(MB)?);
    assert_eq!(budget.lend::<u8>(600)?[0], 0);
    Ok(())
}

/// Admits `rows` and fills each new one with its number. Returns how many fit, and the new ones.
fn admit(cache: &mut RowCache<f64>, rows: &[u32]) -> Result<(usize, Vec<u32>)> {
    let mut admission = cache.admit(rows)?;
    admission.missing.iter_mut().for_each(|(row, values)| values.fill(f64::from(*row)));
    let mut new: Vec<u32> = admission.missing.iter().map(|row| row.0).collect();
    new.sort_unstable();
    Ok((admission.count, new))
}

/// The cached rows among the first hundred, each checked for its values.
fn held(cache: &RowCache<f64>) -> Vec<u32> {
    let rows = (0..100).filter_map(|row| Some((row, cache.get(row)?)));
    let check =
        |(row, values): &(u32, &[f64])| assert!(values.iter().all(|&v| v == f64::from(*row)));
    rows.inspect(check).map(|row| row.0).collect()
}

#[test]
fn the_cache_evicts_the_oldest_row_that_the_batch_does_not_use() -> Result<()> {
    let budget = Budget::new(0.0);
    let cache = &mut RowCache::new(&budget, LONG);
    assert_eq!(admit(cache, &[0, 1, 1, 2, 3])?, (5, vec![0, 1, 2, 3]));
    assert_eq!(admit(cache, &[4])?, (1, vec![4]));
    assert_eq!(held(cache), [1, 2, 3, 4]);
    assert_eq!(admit(cache, &[1, 5])?, (2, vec![5]));
    assert_eq!(held(cache), [1, 3, 4, 5]);
    Ok(())
}

#[test]
fn a_batch_that_does_not_fit_is_admitted_in_parts() -> Result<()> {
    let budget = Budget::new(0.0);
    let (cache, rows) = (&mut RowCache::new(&budget, LONG), numbers(6));
    assert_eq!(admit(cache, &rows)?, (4, vec![0, 1, 2, 3]));
    assert_eq!(admit(cache, &rows[4..])?, (2, vec![4, 5]));
    assert_eq!(held(cache), [2, 3, 4, 5]);
    // A row that is larger than a slab still gets a place.
    assert_eq!(admit(&mut RowCache::new(&budget, MB), &rows)?, (1, vec![0]));
    Ok(())
}

#[test]
fn a_cache_leaves_some_of_the_budget_to_others_and_returns_the_rest() -> Result<()> {
    let budget = Budget::new(40.0);
    let [mut first, mut second] = [(); 2].map(|()| RowCache::new(&budget, LONG));
    let (count, _) = admit(&mut first, &numbers(100))?;
    assert_eq!((held(&first), budget.left()), (numbers(count), 40 * MB - count * MB / 2));
    assert!((50..70).contains(&count));
    assert!(admit(&mut second, &numbers(100))?.0 > 4 && budget.left() > 0);
    drop((first, second));
    assert_eq!(budget.left(), 40 * MB);
    Ok(())
}

#[test]
fn rows_are_padded_with_zeros_even_in_reused_memory() -> Result<()> {
    let budget = Budget::new(1.0);
    budget.lend::<f64>(3 * 16)?.fill(9.0);
    let cache = &mut RowCache::new(&budget, 3);
    admit(cache, &[2])?;
    assert_eq!(cache.get(2).map(|row| row.iter().sum()), Some(6.0));
    Ok(())
}

#[test]
fn no_result_depends_on_the_budget_or_on_a_stored_matrix() -> Result<()> {
    // In float32, 900 rows are more than the one slab that an empty budget gives.
    let sample = Sample::new(900, Layout::Dense, 80, false);
    let x = sample.dense()?;
    Control::default().run(0.0, |job| {
        for encoding in [Encoding::Float32, Encoding::Float64] {
            let source = source(&x, "rbf 0.01", encoding, false, job)?;
            let [none, ample] = [0.0, 100.0].map(Budget::new);
            let context = |budget| Context { source: &source, budget, job, problem_work: 0.0 };
            assert!(tabulate(context(&none), &numbers(900))?.is_none());
            let stored = tabulate(context(&ample), &numbers(900))?.expect("the matrix fits");

            let (expected, cached) = exercise(&source, &ample, job)?;
            assert_eq!(cached, 900);
            let (found, cached) = exercise(&source, &none, job)?;
            assert!(found == expected && cached < 900);
            assert!(exercise(&stored, &ample, job)?.0 == expected);
        }
        Ok(())
    })
}

/// Uses a matrix of two blocks as a solver would. Returns its sums, and how many rows are cached.
fn exercise(source: &KernelSource, budget: &Budget, job: &Job) -> Result<(Vec<f64>, usize)> {
    let context = Context { source, budget, job, problem_work: 0.0 };
    let blocks = [0..400, 400..900].map(|ids| Arc::new(Block::shared(ids.collect(), context)));
    let mut gram = Gram::<f32>::new(context, blocks.to_vec());
    let moves = |size: u32, stride: usize| -> Vec<Move> {
        let step =
            |row| Move { row, delta: noise(row as usize + stride), may_move_again: row % 2 == 0 };
        (0..size).step_by(stride).map(step).collect()
    };
    let mut sums = vec![0.0; 900];
    gram.add(&moves(900, 7), &mut sums, |_| ())?;
    gram.subset((0..900).step_by(3).collect()).add(&moves(300, 2), &mut sums[..300], |_| ())?;
    gram = Gram::new(context, blocks.to_vec());
    gram.prefetch(&[], Some(900))?;
    gram.add(&moves(900, 1), &mut sums, |_| ())?;
    sums.extend(gram.exact_products(&numbers(200), &sums)?);
    Ok((sums, (0..900).filter(|&row| gram.row(row).is_some()).count()))
}
