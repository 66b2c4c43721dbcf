//! The problem that each failure of the library or the system becomes.

use crate::protocol::problem::{Problem, ProblemKind};
use pozzolan::need;
use pozzolan::prelude::{CircuitError, FileError, Fingerprint, ProgramError};
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::time::Duration;

pub(super) type Outcome<T = ()> = Result<T, Problem>;

pub(super) const SEND_A_QUERY: &str = "send the query that `pozzolan encrypt` wrote";

/// Logs a failure of the server's own. The client is not told the cause, which may name a path.
pub(super) fn internal(cause: impl Display) -> Problem {
    tracing::error!(%cause, "the server failed");
    Problem::new(
        ProblemKind::Internal,
        "the server failed",
        "ask its operator, whose log has the cause",
    )
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        if !matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) {
            return internal(error);
        }
        tracing::error!(cause = %error, "the store is full");
        let remedy = "ask its operator to free some disk";
        Problem::new(ProblemKind::StoreFull, "the server's disk is full", remedy)
    }
}

/// Does some work that blocks, on a thread that serves no connection.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    tokio::task::spawn_blocking(work).await.map_err(internal)?
}

pub(super) fn secret_key() -> Problem {
    Problem::new(
        ProblemKind::SecretKey,
        "the body holds a secret key, which the server has neither stored nor logged",
        "that key has left its owner, so make new keys; send only the evaluation key and queries",
    )
}

pub(super) fn wrong_plan(what: &str, found: Fingerprint, expected: Fingerprint) -> Problem {
    Problem::new(
        ProblemKind::WrongPlan,
        format!("{what} was made for plan {found}, and the model has plan {expected}"),
        "fetch the model's plan, and make new keys and queries for it",
    )
}

pub(super) fn no_such_key() -> Problem {
    let remedy = "upload the evaluation key under that name, with PUT";
    Problem::new(ProblemKind::NoSuchKey, "the server has no key of yours by that name", remedy)
}

fn out_of_memory(cause: impl Display) -> Problem {
    tracing::error!(%cause, "the system refused memory that the budget allows");
    let problem =
        Problem::new(ProblemKind::Busy, "the server is short of memory", "try again later");
    problem.retry_after(Duration::from_secs(5))
}

/// Returns the refusal of a client's file that does not load.
pub(super) fn unreadable(error: FileError) -> Problem {
    let (kind, remedy) = match error {
        FileError::Io { kind, message, .. } => return io::Error::new(kind, message).into(),
        FileError::Memory(cause) => return out_of_memory(cause),
        FileError::Secret { .. } => return secret_key(),
        FileError::Parameters { expected, found, .. } => {
            return wrong_plan("the file", found, expected);
        }
        FileError::TooLarge { .. } => {
            let detail = "the file would take more memory than the plan allows";
            return Problem::new(
                ProblemKind::TooLarge,
                detail,
                "make it again, with the model's plan",
            );
        }
        FileError::Empty | FileError::Foreign => (
            ProblemKind::DamagedBody,
            "send the file's own bytes, as curl's --data-binary or --upload-file does, and not a form",
        ),
        FileError::Truncated { .. } | FileError::Corrupt | FileError::Trailing => (
            ProblemKind::DamagedBody,
            "send the whole file again, unchanged, as curl's --data-binary does and --data does not",
        ),
        FileError::Version { .. } => {
            (ProblemKind::WrongFile, "ask the operator for a later release")
        }
        _ => (ProblemKind::WrongFile, "make the file again, with the model's plan"),
    };
    Problem::new(kind, error, remedy)
}

/// Returns the refusal of a key or a batch that loaded, and that the plan does not take.
pub(super) fn unfit(error: ProgramError) -> Problem {
    match error {
        ProgramError::OutOfMemory { .. } => out_of_memory(error),
        _ if need::is_gpu_shortage(&error) => out_of_memory(error),
        _ if error.engine_failure().is_some() => internal(error),
        ProgramError::Circuit(CircuitError::File(_)) => internal(error),
        // Nobody waits for the result of a job that was cancelled.
        ProgramError::Cancelled => {
            Problem::new(ProblemKind::JobLost, error, "send the query again")
        }
        // The other messages may name the server's nodes and ranges, which are its own.
        error => {
            tracing::info!(cause = %error, "a plan refused a file");
            let detail = "the file does not have the form that its plan gives it";
            Problem::new(
                ProblemKind::WrongFile,
                detail,
                "make the file again, with the model's plan",
            )
        }
    }
}
