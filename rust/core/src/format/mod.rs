//! LIBSVM's text formats: data, model and range files, and the output of the programs.
//!
//! Readers take a file a block at a time ([`Input`]), so they never hold its text whole. Writers
//! format lines in parallel (`lines`), and leave the old file whole if they fail (`output`).

mod check;
mod data;
mod input;
mod lines;
mod model;
mod output;
mod platform;
mod precomputed;
mod predictions;
mod printf;
mod ranges;
mod rounding;
mod rows;
mod scaled;
mod subset;
mod text;

pub use check::check_data;
pub use data::{Dataset, parse_data, write_data};
pub use input::Input;
pub use model::{parse_model, write_model};
pub use output::write_file;
pub use predictions::write_predictions;
pub use ranges::{parse_ranges, ranges_text};
pub use rounding::rounding_warning;
pub use scaled::write_scaled;
pub use subset::write_subset;

/// The longest line that is read or written. It holds ten million features with every digit, or
/// the `rho` of a model with the most classes.
const MAX_LINE_BYTES: usize = 256 << 20;
/// The bytes of text in one parallel task: enough to be worth a thread, and few enough to stay in
/// the processor's cache.
const PIECE_BYTES: usize = 256 << 10;
/// Within a long line, Ctrl-C is checked for after this many numbers.
const POLL_NUMBERS: usize = 1 << 16;
/// The time to read or write one byte, in multiply-adds.
const BYTE_COST: f64 = 30.0;
/// The time to write one number, in multiply-adds.
const NUMBER_COST: f64 = 10.0 * BYTE_COST;
