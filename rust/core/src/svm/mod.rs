//! Support vector machines: five formulations, one-against-one, probabilities and prediction.

mod baseline;
mod classes;
mod copies;
mod formulation;
mod judge;
mod model;
mod naming;
mod options;
mod params;
mod predict;
mod probability;
mod rounding;
mod samples;
mod score;
mod shuffle;
mod train;
mod trainer;
mod warnings;

pub use judge::Output;
pub use model::{Model, ModelParts, Report};
pub use naming::{Naming, Parameter};
pub use options::{
    CheckOptions, Options, PredictOptions, ScaleOptions, SubsetOptions, TrainOptions,
};
pub use params::{ClassWeights, Params, SvmType};
pub use predict::Prediction;
pub use samples::Samples;
pub use score::{Score, Tally};
pub use train::{Trained, train};

pub(crate) use classes::{Classes, MAX_CLASSES};
pub(crate) use judge::Judge;
pub(crate) use rounding::SWAMPED;
pub(crate) use samples::Task;
pub(crate) use shuffle::Shuffler;
pub(crate) use trainer::{Trainer, support};
pub(crate) use warnings::{about_functions, about_kernel, about_symmetry, require_margins};
