//! What to train, and the rules that the settings must obey.

use super::naming::{Naming, Parameter};
use crate::Result;
use crate::error::ensure;
use crate::kernel::{Definition, Formula, Kernel, KernelType};

/// In the order of LIBSVM's `-s` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SvmType {
    CSvc,
    NuSvc,
    OneClass,
    EpsilonSvr,
    NuSvr,
}

impl SvmType {
    pub const ALL: [Self; 5] =
        [Self::CSvc, Self::NuSvc, Self::OneClass, Self::EpsilonSvr, Self::NuSvr];

    /// The name in model files.
    pub fn name(self) -> &'static str {
        ["c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"][self as usize]
    }

    /// The name in messages.
    pub(super) fn title(self, naming: Naming) -> &'static str {
        naming.choose(
            ["C-SVC (-s 0)", "nu-SVC", "one-class", "epsilon-SVR", "nu-SVR"],
            ["SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR"],
        )[self as usize]
    }

    pub fn is_classifier(self) -> bool {
        matches!(self, Self::CSvc | Self::NuSvc)
    }

    pub fn is_regression(self) -> bool {
        matches!(self, Self::EpsilonSvr | Self::NuSvr)
    }

    pub(super) fn has_c(self) -> bool {
        !matches!(self, Self::NuSvc | Self::OneClass)
    }

    fn has_nu(self) -> bool {
        !matches!(self, Self::CSvc | Self::EpsilonSvr)
    }
}

/// Factors on C for the classes of a C-SVC. All that apply to a class are multiplied.
#[derive(Clone, Debug, Default)]
pub struct ClassWeights {
    /// Labels and their factors.
    pub given: Vec<(f64, f64)>,
    /// Whether to give every class the same total weight.
    pub balanced: bool,
}

#[derive(Clone, Debug)]
pub struct Params {
    pub svm_type: SvmType,
    pub kernel: Kernel,
    /// Replaces `kernel`; see [`Params::with_kernel`].
    pub custom_kernel: Option<Definition>,
    /// What a gamma of 0 stands for; by default, one over the number of columns.
    pub automatic_gamma: Option<f64>,
    pub c: f64,
    pub nu: f64,
    /// The half-width of the tube in epsilon-SVR.
    pub epsilon: f64,
    pub tolerance: f64,
    /// Megabytes for all threads together.
    pub memory: f64,
    pub shrinking: bool,
    pub probability: bool,
    pub class_weights: ClassWeights,
    /// Seeds the shuffles of cross-validation and probability fits.
    pub seed: u32,
    /// Whether classes are ordered by label, as in scikit-learn, or as they appear, as in LIBSVM.
    pub sorted_classes: bool,
    /// Replaces the solver's own limit on the steps of each fit.
    pub max_iterations: Option<u64>,
    pub naming: Naming,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            svm_type: SvmType::CSvc,
            kernel: Kernel { kind: KernelType::Rbf, degree: 3, gamma: 0.0, coef0: 0.0 },
            c: 1.0,
            nu: 0.5,
            epsilon: 0.1,
            tolerance: 0.001,
            memory: 1024.0,
            shrinking: true,
            probability: false,
            class_weights: ClassWeights::default(),
            seed: 1,
            automatic_gamma: None,
            custom_kernel: None,
            sorted_classes: false,
            max_iterations: None,
            naming: Naming::Keywords,
        }
    }
}

impl Params {
    /// Sets a kernel that the flags cannot describe. With a callback, `X` is just a column of
    /// serial numbers, and the model stores them as it does for a precomputed kernel.
    pub fn with_kernel(self, definition: Definition) -> Self {
        let kind = match definition {
            Definition::Formula(_) => KernelType::Combined,
            Definition::External(_) | Definition::Square => KernelType::Precomputed,
        };
        Self { kernel: Kernel { kind, ..self.kernel }, custom_kernel: Some(definition), ..self }
    }

    pub(crate) fn definition(&self) -> Definition {
        self.custom_kernel.clone().unwrap_or(Definition::Formula(Formula::Plain(self.kernel)))
    }

    /// As in LIBSVM, the range of a parameter is checked only if the formulation or kernel uses it.
    pub fn check(&self) -> Result<()> {
        let Self { svm_type, kernel, c, nu, epsilon, tolerance, memory, .. } = *self;
        let Kernel { kind, gamma, coef0, .. } = kernel;
        let at_least_0 = |value: f64| value >= 0.0 && value.is_finite();
        let (positive, not_negative) = ("be positive", "not be negative");
        for (parameter, value, applies, rule, obeys) in [
            (Parameter::GAMMA, gamma, kind.has_gamma(), not_negative, gamma >= 0.0),
            (Parameter::COEF0, coef0, true, "", true),
            (Parameter::CACHE_SIZE, memory, true, positive, memory > 0.0),
            (Parameter::TOLERANCE, tolerance, true, positive, tolerance > 0.0),
            (Parameter::C, c, svm_type.has_c(), positive, c > 0.0),
            (
                Parameter::NU,
                nu,
                svm_type.has_nu(),
                "be above 0 and at most 1",
                nu > 0.0 && nu <= 1.0,
            ),
            (
                Parameter::EPSILON,
                epsilon,
                svm_type == SvmType::EpsilonSvr,
                not_negative,
                epsilon >= 0.0,
            ),
        ] {
            self.naming.require(parameter, value, "be finite", value.is_finite())?;
            self.naming.require(parameter, value, rule, obeys || !applies)?;
        }
        for &(label, weight) in &self.class_weights.given {
            ensure!(
                at_least_0(weight),
                "the weight of class {label} ({}) must be finite and not negative, but is {weight}",
                self.naming.choose("-w or class_weight", "class_weight")
            );
        }
        Ok(())
    }

    /// Fails if the `objective` of a fit with these parameters has overflowed.
    pub(super) fn require_finite(&self, objective: f64) -> Result<()> {
        ensure!(
            objective.is_finite(),
            "the solution overflows: {} is too large at {:e}, or X needs scaling",
            self.naming.of(Parameter::C),
            self.c
        );
        Ok(())
    }
}
