//! LIBSVM's text formats. Readers take a file's bytes; writers replace a file whole or not at all.

mod data;
mod model;
mod output;
mod rows;
mod text;

pub use data::{Dataset, parse_data, write_data};
pub use model::{parse_model, write_model};
pub use text::Text;
