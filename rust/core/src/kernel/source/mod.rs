//! Where kernel values come from: a formula, a matrix in memory, or a function of the user's.

mod computed;
mod definition;
mod expansions;
mod external;
mod lookup;
pub mod precomputed;
mod training;
mod traits;

pub use computed::{Computed, SourceBuilder};
pub use definition::Definition;
pub use expansions::{Expansions, Sums, WeightedSum};
pub use external::Callback;
pub use lookup::{LOOKUP_COST, Lookup};
pub use training::KernelSource;
pub use traits::{Hints, KernelValues, Packing, columns_per_task};
