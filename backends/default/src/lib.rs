//! The CPU backend: entities in host memory, and [`DefaultEngine`](prelude::DefaultEngine).

#![forbid(unsafe_code)]

mod bundle;
mod engine;
mod entities;
mod kernels;

pub use bundle::TfheBackend;
pub use engine::portable_engine;
pub use entities::ciphertexts::{GlweCiphertext, GlweCiphertextVector};
pub use entities::ciphertexts::{LweCiphertext, LweCiphertextVector};
pub use entities::clear::{Cleartext, CleartextVector, Plaintext, PlaintextVector};
pub use entities::keys::{Expand, LweSeededBootstrapKey, LweSeededKeyswitchKey};
pub use entities::keys::{FftFourierLweBootstrapKey, PreparedLweKeyswitchKey};
pub use entities::keys::{LweBootstrapKey, LweKeyswitchKey};
pub use entities::secret_keys::{GlweSecretKey, LweSecretKey};
pub use entities::storage::{Storage, StorageMut};

/// What the `pozzolan` crate exports: the engine, and each entity for 32 and 64 bits.
pub mod prelude {
    pub use crate::engine::{DefaultEngine, DefaultError};
    pub use crate::entities::aliases::*;
    pub use commons::memory::MemoryError;
    pub use commons::random::EntropyError;
}
