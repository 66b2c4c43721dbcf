//! What a plan takes: its work, read from its list, and a model that turns work into time.

mod calibration;
mod estimate;
mod file;
mod model;

pub(crate) use estimate::{Estimate, clear_work, phases};
pub(crate) use model::Work;
pub(crate) use model::lwe_bytes;
pub use model::{BasicOperation, Cost, CostModel};
