//! Training data, and the checks that it passes before any work is done.

use super::classes::Classes;
use super::naming::Parameter;
use super::params::{ClassWeights, Params, SvmType};
use crate::data::{Matrix, check_vector, numbers};
use crate::error::ensure;
use crate::memory::Headroom;
use crate::{Error, Result};

pub struct Samples<'a> {
    pub x: &'a Matrix<'a>,
    pub y: &'a [f64],
    /// A row of weight `k` counts as `k` copies.
    pub weights: Option<&'a [f64]>,
    /// Whether column 0 was index 0 in a file, if that is known.
    pub zero_based: Option<bool>,
}

/// Samples and parameters that have been checked, alone and against each other.
pub struct TrainingSet<'a> {
    pub x: &'a Matrix<'a>,
    pub y: &'a [f64],
    pub zero_based: Option<bool>,
    /// With the automatic gamma filled in.
    pub params: Params,
    /// Each row's sample weight times its class weight.
    pub weights: Vec<f64>,
    /// The rows whose weight is not zero. The others are treated as absent.
    pub rows: Vec<u32>,
    /// The number of rows in the two largest classes, or of all rows if there are no classes.
    pub largest_problem: usize,
    pub warnings: Vec<String>,
    /// Each label, and the sum of its rows' sample weights.
    class_totals: Vec<(f64, f64)>,
    sample_weights: Option<&'a [f64]>,
    _headroom: Headroom,
}

impl<'a> TrainingSet<'a> {
    pub fn new(samples: &Samples<'a>, params: &Params) -> Result<Self> {
        /// Regression has two variables a row, numbered in 32 bits.
        const MAX_ROWS: usize = i32::MAX as usize;
        /// Targets and weights enter gradients, whose squares must stay finite.
        const LARGEST: f64 = 1e100;
        let Samples { x, y, weights, zero_based } = *samples;
        params.check()?;
        let count = x.rows();
        ensure!(
            (1..=MAX_ROWS).contains(&count),
            "X must have 1 to {MAX_ROWS} rows, but has {count}"
        );
        ensure!(x.cols() > 0 || matches!(x, Matrix::Sparse(_)), "X has no columns");
        check_vector("y", y, count, "finite", f64::is_finite)?;
        if let Some(weights) = weights {
            let rule = "finite and not negative";
            check_vector("sample_weight", weights, count, rule, |w| w.is_finite() && w >= 0.0)?;
        }

        if params.svm_type.is_regression() {
            check_vector("y", y, count, "at most 1e100 in size", |target| target.abs() <= LARGEST)?;
        }

        let mut set = Self {
            _headroom: Headroom::for_rows(count)?,
            x,
            y,
            zero_based,
            params: params.clone(),
            weights: weights.map_or_else(|| vec![1.0; count], <[f64]>::to_vec),
            rows: numbers(count),
            largest_problem: count,
            warnings: Vec::new(),
            sample_weights: weights,
            class_totals: Vec::new(),
        };
        if params.kernel.gamma == 0.0 {
            set.params.kernel.gamma =
                params.automatic_gamma.unwrap_or(1.0 / x.cols().max(1) as f64);
        }
        let ClassWeights { given, balanced } = &params.class_weights;
        if params.svm_type != SvmType::CSvc && (*balanced || !given.is_empty()) {
            let [own, other] = [params.svm_type, SvmType::CSvc].map(|t| t.title(params.naming));
            set.warnings.push(format!("class weights have no effect on {own}, only on {other}"));
        }
        set.drop_weightless_rows()?;
        if params.svm_type.is_classifier() {
            set.weigh_classes()?;
            set.drop_weightless_rows()?;
        }
        let rule = "at most 1e100, with the class's weight";
        check_vector("sample_weight", &set.weights, count, rule, |weight| weight <= LARGEST)?;
        Ok(set)
    }

    /// Fails if this is a nu-SVC whose classes are too unequal for `nu`.
    pub fn check_nu(&self, nu: f64) -> Result<()> {
        let by_total = |a: &&(f64, f64), b: &&(f64, f64)| a.1.total_cmp(&b.1);
        let ends = self
            .class_totals
            .iter()
            .min_by(by_total)
            .zip(self.class_totals.iter().max_by(by_total));
        if let (SvmType::NuSvc, Some((small, large))) = (self.params.svm_type, ends)
            && nu * (small.1 + large.1) / 2.0 > small.1
        {
            let message = format!(
                "nu = {nu:?}{} is infeasible: the sizes of classes {} and {} allow at most {:?}",
                self.params.naming.choose(" (-n)", ""),
                small.0,
                large.0,
                2.0 * small.1 / (small.1 + large.1)
            );
            return Err(Error::Parameter { name: Parameter::NU.keyword, message });
        }
        Ok(())
    }

    /// The given rows by class. For regression and one-class, one group holds them all and a
    /// second is empty, so that they form one pair.
    pub fn classes(&self, rows: &[u32]) -> Result<Classes> {
        if !self.params.svm_type.is_classifier() {
            return Ok(Classes { labels: Vec::new(), members: vec![rows.to_vec(), Vec::new()] });
        }
        let classes = Classes::group(self.y, rows, self.params.naming)?;
        Ok(if self.params.sorted_classes { classes.sorted() } else { classes })
    }

    pub fn sample_weight(&self, row: usize) -> f64 {
        self.sample_weights.map_or(1.0, |weights| weights[row])
    }

    /// A rough count of the multiply-adds that training takes.
    pub fn work(&self) -> f64 {
        /// Up to this many rows, training ends before a second thread could start.
        const UNSHARED_ROWS: usize = 400;
        /// The cost of a kernel value beyond its dot product, with the solver's use of it.
        const EXTRA_COST: usize = 30;
        let rows = self.rows.len();
        let per_value =
            self.x.stored() / self.x.rows() + if rows > UNSHARED_ROWS { EXTRA_COST } else { 0 };
        (rows * rows) as f64 * per_value as f64
    }

    fn drop_weightless_rows(&mut self) -> Result<()> {
        self.rows.retain(|&row| self.weights[row as usize] > 0.0);
        ensure!(
            !self.rows.is_empty(),
            "every row has weight zero in sample_weight or class_weight"
        );
        Ok(())
    }

    fn weigh_classes(&mut self) -> Result<()> {
        let Params { svm_type, ref class_weights, .. } = self.params;
        let Classes { labels, members } = Classes::group(self.y, &self.rows, self.params.naming)?;
        let mut sizes: Vec<usize> = members.iter().map(Vec::len).collect();
        sizes.sort_unstable();
        self.largest_problem = sizes.iter().rev().take(2).sum();
        let total = |rows: &Vec<u32>| rows.iter().map(|&row| self.weights[row as usize]).sum();
        let totals: Vec<f64> = members.iter().map(total).collect();
        self.class_totals = labels.iter().copied().zip(totals.iter().copied()).collect();
        if svm_type == SvmType::NuSvc {
            return Ok(());
        }

        let share = totals.iter().sum::<f64>() / totals.len() as f64;
        let mut factors: Vec<f64> = totals
            .iter()
            .map(|total| if class_weights.balanced { share / total } else { 1.0 })
            .collect();
        for (label, weight) in &class_weights.given {
            if let Some(class) = labels.iter().position(|known| known == label) {
                factors[class] *= weight;
            } else if !self.y.contains(label) {
                self.warnings.push(format!("class {label} has a weight but does not occur in y"));
            }
        }
        for (rows, factor) in members.iter().zip(factors) {
            rows.iter().for_each(|&row| self.weights[row as usize] *= factor);
        }
        Ok(())
    }
}

/// The largest absolute value.
pub(super) fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}
