//! The contents of a trained model.

use super::classes::{MAX_CLASSES, column_for, pairs};
use super::params::SvmType;
use super::probability::DENSITY_MARKS;
use crate::Result;
use crate::data::Csr;
use crate::error::ensure;
use crate::kernel::{Formula, Kernel, KernelType};

/// How the fit of one decision function ended.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub iterations: u64,
    pub objective: f64,
    /// The KKT gap that remains.
    pub gap: f64,
    pub converged: bool,
    pub support: usize,
    /// The number of support vectors whose coefficient is at its bound.
    pub bounded: usize,
    /// The parameter with which the equivalent formulation gives this solution: nu for C-SVC and
    /// epsilon-SVR, C for nu-SVC, epsilon for nu-SVR.
    pub equivalent: Option<f64>,
}

/// A model's contents, laid out as in LIBSVM. Lists that do not apply are empty.
#[derive(Clone, Debug)]
pub struct ModelParts {
    pub svm_type: SvmType,
    pub kernel: Kernel,
    /// What a combined kernel computes.
    pub formula: Option<Formula>,
    pub labels: Vec<f64>,
    /// The number of support vectors in each class.
    pub class_sizes: Vec<usize>,
    /// The support vectors, class by class. For a precomputed kernel, their serial numbers.
    pub vectors: Csr<'static>,
    /// For each support vector, a coefficient for each other class.
    pub coefficients: Vec<f64>,
    pub rho: Vec<f64>,
    pub prob_a: Vec<f64>,
    pub prob_b: Vec<f64>,
    pub density_marks: Vec<f64>,
    /// Whether column 0 is index 0 of a data file rather than index 1, if that is known.
    pub zero_based: Option<bool>,
    // The remaining fields are not stored in model files.
    /// The number of columns in the training data.
    pub width: Option<usize>,
    /// The training row of each support vector.
    pub rows: Vec<u32>,
    pub reports: Vec<Report>,
}

impl ModelParts {
    /// A model without support vectors or classes.
    pub fn new(svm_type: SvmType, kernel: Kernel) -> Self {
        Self {
            svm_type,
            kernel,
            formula: None,
            labels: Vec::new(),
            class_sizes: Vec::new(),
            vectors: Csr::empty(0),
            coefficients: Vec::new(),
            rho: Vec::new(),
            prob_a: Vec::new(),
            prob_b: Vec::new(),
            density_marks: Vec::new(),
            zero_based: None,
            width: None,
            rows: Vec::new(),
            reports: Vec::new(),
        }
    }

    /// LIBSVM counts two classes for the formulations that have none.
    pub fn class_count(&self) -> usize {
        if self.svm_type.is_classifier() { self.labels.len() } else { 2 }
    }

    /// The number of decision functions.
    pub fn function_count(&self) -> usize {
        self.class_count() * self.class_count().saturating_sub(1) / 2
    }

    pub fn has_probabilities(&self) -> bool {
        match self.svm_type {
            SvmType::OneClass => !self.density_marks.is_empty(),
            _ => self.prob_a.len() == self.function_count(),
        }
    }

    /// For each decision function, its support vectors and their nonzero coefficients.
    pub(super) fn functions(&self) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)>> {
        let (count, columns) = (self.vectors.rows(), self.class_count() - 1);
        let mut starts = vec![0, count, count];
        if self.svm_type.is_classifier() {
            starts.truncate(1);
            self.class_sizes.iter().for_each(|size| starts.push(starts[starts.len() - 1] + size));
        }
        pairs(self.class_count()).map(move |(i, j)| {
            let terms = |own: usize, other| {
                let term = move |v| (v, self.coefficients[v * columns + column_for(own, other)]);
                (starts[own]..starts[own + 1]).map(term)
            };
            terms(i, j).chain(terms(j, i)).filter(|term| term.1 != 0.0)
        })
    }

    /// For a linear kernel, the weight vector of each decision function.
    pub fn weight_vectors(&self) -> Result<Csr<'static>> {
        ensure!(self.kernel.kind == KernelType::Linear, "only a linear kernel has a weight vector");
        self.vectors.combinations(self.functions())
    }

    pub(super) fn check_counts(&self) -> Result<()> {
        let (classes, functions) = (self.class_count(), self.function_count());
        let (vectors, classifier) = (self.vectors.rows(), self.svm_type.is_classifier());
        ensure!(
            (1..=MAX_CLASSES).contains(&classes),
            "a model has 1 to {MAX_CLASSES} classes, not {classes}"
        );
        let only = |applies: bool, count: usize| if applies { count } else { 0 };
        let marked = self.svm_type == SvmType::OneClass && !self.density_marks.is_empty();
        for (name, found, expected) in [
            ("label", self.labels.len(), only(classifier, classes)),
            ("nr_sv", self.class_sizes.len(), only(classifier, classes)),
            ("rho", self.rho.len(), functions),
            ("sv_coef", self.coefficients.len(), vectors * (classes - 1)),
            ("probA", self.prob_a.len(), only(!self.prob_a.is_empty(), functions)),
            ("probB", self.prob_b.len(), only(classifier, self.prob_a.len())),
            ("prob_density_marks", self.density_marks.len(), only(marked, DENSITY_MARKS)),
            ("sv_indices", self.rows.len(), only(!self.rows.is_empty(), vectors)),
            ("reports", self.reports.len(), only(!self.reports.is_empty(), functions)),
        ] {
            ensure!(found == expected, "{name} has {found} values, but the model needs {expected}");
        }
        let total =
            self.class_sizes.iter().fold(0, |total: usize, &size| total.saturating_add(size));
        ensure!(
            !classifier || total == vectors,
            "nr_sv adds up to {total}, but there are {vectors} support vectors"
        );
        Ok(())
    }

    pub(super) fn check_values(&self) -> Result<()> {
        for (name, values) in [
            ("gamma or coef0", &[self.kernel.gamma, self.kernel.coef0][..]),
            ("label", &self.labels),
            ("sv_coef", &self.coefficients),
            ("SVs", self.vectors.values()),
            ("probA", &self.prob_a),
            ("probB", &self.prob_b),
            ("prob_density_marks", &self.density_marks),
        ] {
            let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
            ensure!(finite, "{name} holds NaN or infinity, so the model cannot predict");
        }
        // LIBSVM writes an infinite rho for a function that always gives one answer.
        ensure!(
            !self.rho.iter().any(|rho| rho.is_nan()),
            "rho holds NaN, so the model cannot predict"
        );
        let Kernel { kind, gamma, .. } = self.kernel;
        ensure!(
            kind != KernelType::Rbf || gamma >= 0.0,
            "gamma must not be negative, but is {gamma}"
        );
        ensure!(
            (kind == KernelType::Combined) == self.formula.is_some(),
            "a combined kernel, and no other, needs a formula"
        );
        if kind == KernelType::Precomputed {
            let (serials, end) =
                (self.vectors.values(), self.width.unwrap_or(Csr::MAX_COLS) as f64);
            ensure!(
                self.vectors.cols() <= 1
                    && serials.len() == self.vectors.rows()
                    && serials
                        .iter()
                        .all(|serial| serial.fract() == 0.0 && (1.0..end).contains(serial)),
                "with a precomputed kernel, each support vector must be just a serial number"
            );
        }
        Ok(())
    }
}
