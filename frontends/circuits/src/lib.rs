//! Computation on encrypted integers, with keys, ranges and noise checked at every step.
//!
//! The client's side runs on the host. Evaluation is written against
//! [`TfheBackend`](backend_default::TfheBackend), so every backend runs the same code.

#![forbid(unsafe_code)]

mod client_key;
mod column;
mod encoding;
mod encrypted;
mod error;
mod evaluation_key;
mod evaluator;
mod expression;
mod files;
mod identity;

/// What the `pozzolan` crate exports.
pub mod prelude {
    pub use crate::client_key::ClientKey;
    pub use crate::column::Column;
    pub use crate::encrypted::EncryptedColumn;
    pub use crate::error::CircuitError;
    pub use crate::evaluation_key::EvaluationKey;
    pub use crate::evaluator::Evaluator;
    pub use commons::parameters::{ParameterError, TfheParameters, TfheSettings};
}
