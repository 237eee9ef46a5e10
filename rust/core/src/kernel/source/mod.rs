//! Where kernel values come from.

pub mod computed;
pub mod external;
pub mod lookup;
pub mod precomputed;
pub mod sums;
pub mod traits;
