//! Support vector machines: five formulations, one-against-one, probabilities and prediction.
//!
//! `train` checks the data (`samples`) and chooses how to compute (`plan`). `trainer` then sets up
//! a quadratic programme (`formulation`) for each pair of classes, and passes it to SMO (`solve`)
//! or to the linear solver (`linear`). Last, `calibration` fits the probabilities.

mod baseline;
mod calibration;
mod classes;
mod decision;
mod duplicates;
mod evaluator;
pub mod flags;
mod formulation;
mod linear;
mod model;
mod naming;
mod one_against_rest;
mod options;
mod params;
mod plan;
mod predict;
mod predictor;
mod probability;
mod rounding;
mod samples;
mod score;
mod shuffle;
mod solve;
mod train;
mod trainer;
mod warnings;

pub use decision::Output;
pub use model::{ModelParts, Report};
pub use naming::{Naming, Parameter};
pub use one_against_rest::{LinearModel, LinearParams, train_linear};
pub use options::TrainOptions;
pub use params::{ClassWeights, Params, SvmType};
pub use predict::{Model, Prediction};
pub use samples::Samples;
pub use score::{Score, Tally};
pub use train::{Trained, train};

pub(crate) use classes::{Classes, MAX_CLASSES};
pub(crate) use decision::DecisionRule;
pub(crate) use evaluator::Evaluator;
pub(crate) use plan::Plan;
pub(crate) use rounding::SWAMPED;
pub(crate) use samples::TrainingSet;
pub(crate) use shuffle::Shuffler;
pub(crate) use trainer::{Trainer, model_header};
pub(crate) use warnings::{about_functions, about_kernel, about_symmetry, require_margins};
