//! The CUDA backend: entities in a GPU's memory, and [`GpuEngine`](prelude::GpuEngine).

mod engine;
mod entities;
mod kernels;
mod transfer;

pub use entities::{GpuFourierLweBootstrapKey, GpuGgswCiphertext, GpuLweKeyswitchKey};
pub use entities::{GpuGlweCiphertext, GpuGlweCiphertextVector};
pub use entities::{GpuLweCiphertext, GpuLweCiphertextVector};

/// What the `pozzolan` crate exports: the engine, and each entity for 32 and 64 bits.
pub mod prelude {
    pub use crate::engine::GpuEngine;
    pub use crate::entities::aliases::*;
    pub use gpu_sys::{Error as GpuError, Properties as GpuProperties};
}

type Outcome<T = ()> = Result<T, gpu_sys::Error>;
