//! Why a server does not start.

use client::plan::explanation::size;
use pozzolan::prelude::ProgramError;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a server does not start, or a token cannot be made.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum ServeError {
    /// No model was given.
    #[error("there is no model to serve")]
    NoModel,
    /// A model's name cannot be part of a URL, or another model has it.
    #[error("{name:?} cannot name a model: {reason}")]
    ModelName { name: String, reason: &'static str },
    /// Other machines could reach the address, and nothing protects it.
    #[error("{address} is not a loopback address, and the server has no {lacking}")]
    Exposed { address: SocketAddr, lacking: &'static str },
    /// The certificate or its private key cannot be used.
    #[error("the certificate and its key cannot be used: {0}")]
    Tls(String),
    /// The file of tokens cannot be read or written.
    #[error("{}: {reason}", path.display())]
    TokenFile { path: PathBuf, reason: String },
    /// A token's name is not allowed, or another token has it.
    #[error("{name:?} cannot name a token: {reason}")]
    TokenName { name: String, reason: &'static str },
    /// No store was named, and the user has no folder for state.
    #[error("there is no folder for the store")]
    NoStore,
    /// The store cannot be written.
    #[error("the store {} cannot be used: {source}", path.display())]
    Store { path: PathBuf, source: io::Error },
    /// One batch of a model does not fit the memory.
    #[error("serving {model:?} takes at least {}, and the server may have {}", size(*needed), size(*budget))]
    Memory { model: String, needed: u64, budget: u64 },
    /// One batch of a model does not fit the GPU's memory.
    #[error("serving {model:?} takes at least {} on the GPU, and the server may have {}", size(*needed), size(*budget))]
    DeviceMemory { model: String, needed: u64, budget: u64 },
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {address}: {source}")]
    Listen { address: SocketAddr, source: io::Error },
    /// The system gave no threads, or no random bytes.
    #[error("the system refused: {0}")]
    System(String),
    /// A plan cannot be prepared for the device.
    #[error(transparent)]
    Program(#[from] ProgramError),
}

commons::debug_as_message!(ServeError);
