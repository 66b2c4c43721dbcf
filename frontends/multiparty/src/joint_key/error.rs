//! Why a joint key could not be made or used.

use crate::link::LinkError;
use client::prelude::{CircuitError, ProgramError};
use commons::file::FileError;
use commons::rlwe::RlweParameterError;
use std::path::PathBuf;

/// Why a joint key could not be made, or could not decrypt.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum JointKeyError {
    /// The plan's list of parties is unusable.
    #[error("a joint key has from 2 to 64 parties, all of different names")]
    Parties,
    /// The meeting is of other parties than the plan.
    #[error("the plan is for {}, and the meeting is of {}", planned.join(", "), met.join(", "))]
    #[non_exhaustive]
    Absent { planned: Vec<String>, met: Vec<String> },
    /// A share is not the one that its party committed to, now or in an earlier attempt.
    #[error("{peer} has changed its share of the key: start again with a plan of another name")]
    #[non_exhaustive]
    ChangedShare { peer: String },
    /// A peer asks to decrypt something else.
    #[error(
        "{peer} would decrypt another ciphertext: all must compute the same, on the same inputs"
    )]
    #[non_exhaustive]
    OtherCiphertext { peer: String },
    /// The plan allows no more decryptions.
    #[error("that would make {needed} decrypted ciphertexts, and the plan allows {allowed}")]
    #[non_exhaustive]
    Spent { needed: u64, allowed: u64 },
    /// Another process holds the same share.
    #[error("{} is in use by another process", .0.display())]
    InUse(PathBuf),
    /// A record cannot be read, and making it again could give the secret away.
    #[error("{}: {cause}; restore it, or start again with a plan of another name", path.display())]
    #[non_exhaustive]
    Record { path: PathBuf, cause: FileError },
    /// A record could not be written, so nothing was sent.
    #[error(transparent)]
    File(#[from] FileError),
    /// No parameters do what the plan asks.
    #[error(transparent)]
    Parameters(#[from] RlweParameterError),
    /// The vector holds an error, is under another key, or has more noise than the plan hides.
    #[error(transparent)]
    Circuit(#[from] CircuitError),
    /// The plan is not for these holders, or the reply is not of the plan.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// The parties could not meet or talk.
    #[error(transparent)]
    Link(#[from] LinkError),
}

commons::debug_as_message!(JointKeyError);

pub(super) type JointResult<T = ()> = Result<T, JointKeyError>;
