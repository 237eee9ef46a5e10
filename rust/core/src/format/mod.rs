//! LIBSVM's text formats. Readers take a file's bytes; writers replace a file whole or not at all.

mod check;
mod data;
mod model;
mod output;
mod predictions;
mod printf;
mod ranges;
mod rows;
mod scaled;
mod subset;
mod text;

pub use check::Checker;
pub use data::{Dataset, parse_data, write_data};
pub use model::{parse_model, write_model};
pub use output::write_file;
pub use predictions::PredictionWriter;
pub use ranges::{parse_ranges, ranges_text};
pub use scaled::write_scaled;
pub use subset::write_subset;
pub use text::Text;
