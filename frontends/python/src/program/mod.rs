//! Programs: tracing tensors, planning them, and running the plan.

pub(crate) mod cost;
pub(crate) mod plan;
pub(crate) mod tensor;
mod values;
