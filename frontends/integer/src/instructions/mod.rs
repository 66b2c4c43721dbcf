//! The TFHE instructions of a plan, each expanded into programmable bootstraps.

mod count;
mod execute;
mod switch;

pub use count::{InputNoise, LookupCounts, count_lookups, washing_lookups};
pub use execute::Integers;
pub use switch::{can_switch, switch_lookups};
