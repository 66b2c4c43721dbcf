//! Programs: tracing tensors, planning them, and running the plan.

pub(crate) mod cost;
pub(crate) mod parts;
pub(crate) mod plan;
pub(crate) mod statistics;
pub(crate) mod table;
pub(crate) mod tensor;
mod values;
