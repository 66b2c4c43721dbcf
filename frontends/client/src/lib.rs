//! The key owner's side of pozzolan: keys, ciphertexts in host memory, the interfaces of plans, and the errors that
//! every frontend shares. It evaluates nothing.
//!
//! Users need only the [`prelude`]. The other modules serve the crates above this one, and may change in any release.
//! Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `origin`, `scheme`, `units` | what an error names: an operation and its line, a scheme, a size |
//! | `stored` | the macro that gives a type its kind of file and its fingerprints |
//! | [`error`] | the errors of circuits, programs and placements |
//! | [`host`], [`engines`] | the CPU engine and the system's randomness; a pool of engines for threads |
//! | [`tfhe`] | the keys of TFHE, and encrypted Booleans and integers |
//! | [`rlwe`] | the keys of CKKS, BGV and BFV, and encrypted vectors |
//! | [`plan`] | a plan's interface, and the keys that encrypt its inputs and decrypt its outputs |

#![forbid(unsafe_code)]

pub mod engines;
pub mod error;
pub mod host;
mod origin;
pub mod plan;
pub mod rlwe;
mod scheme;
mod stored;
pub mod tfhe;
mod units;

/// What the `pozzolan` crate exports.
pub mod prelude {
    pub use crate::error::circuit::CircuitError;
    pub use crate::error::placement::PlacementError;
    pub use crate::error::program::ProgramError;
    pub use crate::origin::{Operator, Origin};
    pub use crate::plan::client_plan::ClientPlan;
    pub use crate::plan::encryption::ProgramPublicKey;
    pub use crate::plan::explanation::{Explanation, OperationCost, SchemePart};
    pub use crate::plan::flooding::ReplyBudget;
    pub use crate::plan::keys::{EncryptedValues, ProgramClientKey, ProgramEvaluationKey};
    pub use crate::plan::number::Number;
    pub use crate::plan::table::TableShape;
    pub use crate::plan::values::Values;
    pub use crate::rlwe::element::Element;
    pub use crate::rlwe::key_plan::{VectorKeyPlan, VectorUse};
    pub use crate::rlwe::keys::{
        EncryptedVector, VectorClientKey, VectorEvaluationKey, VectorPublicKey,
    };
    pub use crate::scheme::Scheme;
    pub use crate::tfhe::encrypted::Encrypted;
    pub use crate::tfhe::keys::{ClientKey, EvaluationKey, PublicKey};
    pub use crate::tfhe::types::{Bounded, Plain};
    pub use commons::parameters::{TfheParameterError, TfheParameters, TfheSettings};
}
