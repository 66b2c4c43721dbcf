//! What CKKS, BGV and BFV know without touching a ciphertext: parameters, and the public state of
//! each value through each operation. `docs/rlwe.md` gives the formulas.

mod bootstrapping;
mod context;
mod digits;
mod joint;
mod noise;
mod parameters;
mod product;
mod range;
mod request;
mod sizing;
mod slots;
mod state;
mod stored;
#[cfg(test)]
mod tests;

pub use bootstrapping::{
    RlweBootstrapping, SERIES_LEVELS, SPARSE_WEIGHT, overflow_bound, overflow_log2,
};
#[cfg(test)]
pub(crate) use bootstrapping::{SPARSE_MODULUS_BITS, SPARSE_SIZE};
pub use context::Context;
pub use digits::Digits;
pub use joint::{JointPlan, JointRequest};
pub use noise::{Log2Bound, NoiseModel, TAIL};
pub use parameters::{RlweParameterError, RlweParameters, RlweSettings, Security};
pub use product::{ProductPlan, ProductRequest};
pub use range::{
    Operation, combine, nearest_to_zero, range_contains, round_integer_up, round_real_up,
    rounded_range,
};
pub use request::RlweRequest;
pub use sizing::{KeySizing, MOST_LOG2_USES};
pub use slots::Slots;
pub use state::{EXTRACTION_BITS, FFT_ERROR, Lowering, Scalar, State};
pub use stored::{STATE_WORDS, read_context, read_state, write_context, write_state};

use specification::prelude::RlweError;

type Outcome<T = ()> = Result<T, RlweError>;
