//! CKKS, BGV and BFV. Evaluation is written once, over the few jobs of [`RnsEngine`], and
//! [`rlwe_engines!`](crate::rlwe_engines) gives a backend every engine from it. The client's side is
//! only on the host, but for the NTTs that end an encoding.

pub(crate) mod client;
mod engines;
mod entities;
mod evaluation;
mod evaluation_key;
pub(crate) mod extraction;
mod host;
mod limbs;
mod recorder;
mod slot;
#[cfg(test)]
mod tests;
pub mod trimmed;

pub use crate::files::rlwe::{Unguarded, ciphertext_bytes, measure_public_key};
pub use crate::files::rlwe_keys::{read_evaluation_keys, write_evaluation_keys};
pub use crate::files::trimmed::trimmed_bytes;
pub use client::polynomials::Polynomials;
pub use client::{coefficients, joint, joint_relinearization, product};
pub use entities::{Batch, Ciphertext, Plaintext, RlwePublicKey, RlweSecretKey};
pub use evaluation::{Evaluation, Operand, RnsEngine};
pub(crate) use evaluation_key::SwitchKey;
pub use evaluation_key::{EvaluationKey, KeyRequest};
pub(crate) use host::Host;
pub use limbs::{RlweLimbs, RlweLimbsError};
pub use recorder::{Graph, GraphInputs, Recorder};
pub use slot::{Approximate, Exact, Slot};

use commons::rns::Row;

/// A batch of CKKS, BGV or BFV ciphertexts in host memory. Clones share that memory.
pub type RlweCiphertext = Ciphertext<Row>;
/// A batch of CKKS, BGV or BFV plaintexts in host memory. Clones share that memory.
pub type RlwePlaintext = Plaintext<Row>;
/// Relinearization, rotation or keyswitch keys in host memory. Clones share that memory. The file of such keys has
/// seeds in place of their masks.
pub type RlweEvaluationKey = EvaluationKey<Row>;
