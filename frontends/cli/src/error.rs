//! Why a command fails, and the remedies that several commands share.

use pozzolan::prelude::*;
use runtime::batches::TeamError;
use server::ServeError;
use std::path::{Path, PathBuf};
use tables::TableError;

/// Why a command fails.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant is")]
pub enum Error {
    #[error("{cause}\nhelp: {remedy}")]
    Refused { cause: String, remedy: String },
    #[error(transparent)]
    Team(#[from] TeamError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Serve(#[from] ServeError),
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    Training(#[from] TrainingError),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Host(#[from] DefaultError),
    #[error(transparent)]
    Serialization(#[from] EntitySerializationError<DefaultError>),
    #[error("what was loaded differs from what was saved")]
    NotTheSame,
    #[error(transparent)]
    Circuit(#[from] CircuitError),
    #[error(transparent)]
    Program(#[from] ProgramError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error("{}: {source}", file.display())]
    Bristol { file: PathBuf, source: BristolError },
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("cannot write the results: {0}")]
    Output(#[from] std::io::Error),
    #[error("a result decrypted to {found}, not {expected}; this is a bug in pozzolan")]
    WrongResult { expected: String, found: String },
}

/// What is wrong with the values that `pozzolan circuit` is given.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("the circuit takes {} values, of {widths:?} bits, but {found} were given", widths.len())]
    Count { widths: Vec<usize>, found: usize },
    #[error("value {number} ({text}) is not hexadecimal")]
    NotHexadecimal { number: usize, text: String },
    #[error("value {number} ({text}) does not fit in its {width} bits")]
    TooWide { number: usize, text: String, width: usize },
}

pub(crate) fn refusal(cause: impl ToString, remedy: &str) -> Error {
    Error::Refused { cause: cause.to_string(), remedy: remedy.into() }
}

/// Names the file that an error is about, and the remedy.
pub(crate) fn about(path: &Path, error: FileError) -> Error {
    let remedy = match error {
        FileError::WouldReplaceSecret(_) => return error.into(),
        // The library names the path where it opened the file itself, and not where it was given a stream.
        FileError::Io { ref message, .. } => {
            let is_named = message.starts_with(&format!("{}: ", path.display()));
            return Error::File(if is_named { error } else { error.at(path) });
        }
        FileError::Parameters { expected, found, .. } => return mismatch(path, expected, found),
        FileError::Kind { .. } | FileError::Foreign => "check the order of the arguments",
        FileError::Version { .. } => "install a later release",
        FileError::Secret { .. } => "if it has left its owner, make new keys",
        FileError::TooLarge { .. } | FileError::Memory(_) => "compile the model with fewer --rows",
        _ => "get a new copy, or make it again",
    };
    refusal(format!("{}: {error}", path.display()), remedy)
}

fn mismatch(path: &Path, expected: Fingerprint, found: Fingerprint) -> Error {
    let cause =
        format!("{} was made for plan {found}, and not for plan {expected}", path.display());
    refusal(cause, "use the plan that it was made for, or make it again for this one")
}

/// Names the file of a key or a batch that a plan refuses, and the remedy.
pub(crate) fn refused(path: &Path, error: ProgramError) -> Error {
    let (cause, remedy) = match error {
        ProgramError::PlanMismatch { expected, found } => return mismatch(path, expected, found),
        ProgramError::BlownUp { .. } => (
            "its check slots show that an approximation blew up, so no result in this batch is right".into(),
            "a row left the ranges of the sample: compile the model again, with a larger sample",
        ),
        ProgramError::Invalid(_)
        | ProgramError::Circuit(CircuitError::KeyMismatch { .. })
        | ProgramError::Circuit(CircuitError::Rlwe(RlweError::KeyMismatch { .. })) => (
            error.to_string(),
            "`evaluate` takes a query and `decrypt` its reply, each with a key from the same `keygen`",
        ),
        other => return other.into(),
    };
    refusal(format!("{}: {cause}", path.display()), remedy)
}
