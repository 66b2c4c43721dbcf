//! What a list tells of its runs. Each analysis reads the instructions and their types, and returns a side table.

mod keys;
mod liveness;
mod memory;
mod noise;
mod phases;
mod work;

pub use keys::{keys, keys_of};
pub use liveness::{last_uses, live_bytes, live_values};
pub use memory::{Retention, peak_bytes, retentions, value_bytes};
pub use noise::{BOUND_FAILURE, added_noise, failure_probability, fresh_state, state_of};
pub use phases::{Phase, Phases, phases};
pub use work::{WORK_KINDS, WorkCounts, WorkKind, encoding_work, work};
