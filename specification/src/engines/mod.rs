//! Engines: one trait for each operation, in one file for each family.
//!
//! A method with no verb prefix allocates its result, `discard_` overwrites an output, and
//! `fuse_` updates its first argument in place.

#![allow(clippy::too_many_arguments, reason = "the signatures are concrete-core's")]

use crate::backend::EngineSeal;
use crate::parameters::{DecompositionBaseLog, DecompositionLevelCount};
use crate::violation::product;

/// What all engines have in common. Sealed.
pub trait AbstractEngine: EngineSeal + Send + Sized {
    /// A failure of the engine itself, as opposed to a refusal of its arguments.
    type EngineError: std::error::Error + Send + Sync + 'static;

    /// Makes an engine for another thread. The two share tables, and never a random stream.
    fn fork(&mut self) -> Result<Self, Self::EngineError>;

    /// Waits for the operations that the engine has only queued, and reports their failure. Results
    /// are right without it: it is for timing, and for learning of a fault early.
    fn synchronize(&mut self) -> Result<(), Self::EngineError> {
        Ok(())
    }
}

macro_rules! families {
    ($($family:ident),* $(,)?) => {
        $(pub use $family::*;)*
        pub(crate) mod backend {
            $(pub use super::$family::backend::*;)*

            /// Every engine trait, under the name of its family.
            pub const DECLARATIONS: &[(&str, &[crate::backend::Declaration])] =
                &[$((stringify!($family), super::$family::DECLARATIONS)),*];
        }
    };
}

mod bootstrap_key;
mod cleartext;
mod encoding;
mod evaluation;
mod external_product;
mod ggsw;
mod glwe;
mod glwe_vector;
mod gsw;
mod keyswitch_key;
mod lwe;
mod lwe_linear;
mod lwe_loading;
mod lwe_vector;
mod lwe_vector_linear;
mod packing;
mod plaintext;
mod public_key;
mod rlwe_client;
mod rlwe_evaluation;
mod scheme_switch;
mod secret_key;
mod seeded;
mod serialization;
mod vertical_packing;

families!(
    bootstrap_key,
    cleartext,
    encoding,
    evaluation,
    external_product,
    ggsw,
    glwe,
    glwe_vector,
    gsw,
    keyswitch_key,
    lwe,
    lwe_linear,
    lwe_loading,
    lwe_vector,
    lwe_vector_linear,
    packing,
    plaintext,
    public_key,
    rlwe_client,
    rlwe_evaluation,
    scheme_switch,
    secret_key,
    seeded,
    serialization,
    vertical_packing
);

/// How many leading bits of a word a decomposition keeps.
fn kept_bits(base_log: DecompositionBaseLog, level_count: DecompositionLevelCount) -> usize {
    product([base_log.0, level_count.0])
}
