//! The CUDA backend: entities in a GPU's memory, and [`GpuEngine`](prelude::GpuEngine).

mod cache;
mod engine;
mod entities;
mod kernels;
mod rns;
mod transfer;

pub use entities::{GpuFourierLweBootstrapKey, GpuGgswCiphertext, GpuLweKeyswitchKey};
pub use entities::{GpuGlweCiphertext, GpuGlweCiphertextVector};
pub use entities::{GpuLweCiphertext, GpuLweCiphertextVector};
#[doc(hidden)]
pub use kernels::MultiBitForm;
pub use rns::GpuRow;

/// What the `pozzolan` crate exports: the engine, and each entity for 32 and 64 bits.
pub mod prelude {
    pub use crate::engine::GpuEngine;
    pub use crate::entities::aliases::*;
    pub use gpu_sys::{Error as GpuError, Properties as GpuProperties};

    /// A batch of CKKS, BGV or BFV ciphertexts on a GPU. Clones share its memory.
    pub type GpuRlweCiphertext = backend_default::rlwe::Ciphertext<crate::GpuRow>;
    /// A batch of plaintexts on a GPU.
    pub type GpuRlwePlaintext = backend_default::rlwe::Plaintext<crate::GpuRow>;
    /// Relinearization, rotation or keyswitch keys on a GPU.
    pub type GpuRlweEvaluationKey = backend_default::rlwe::EvaluationKey<crate::GpuRow>;
}

type Outcome<T = ()> = Result<T, gpu_sys::Error>;
