//! Why a client gets no answer.

use crate::protocol::problem::Problem;
use client::plan::explanation::size;
use pozzolan::prelude::{FileError, ModelError, ProgramError};
use std::time::Duration;

/// Why a client gets no answer from a server.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum AskError {
    /// The text is not the URL of a server.
    #[error("the URL cannot be used: {0}")]
    Url(&'static str),
    /// The URL is plain HTTP to another machine, so anyone on the network path could steal the token or change the
    /// plan.
    #[error("{host} is another machine, and the URL does not start with https://")]
    Unencrypted { host: String },
    /// The token has characters that no token has.
    #[error("the token is empty, or has a space or a character that is not ASCII")]
    Token,
    /// The server's certificate is not trusted, or the certificates to trust cannot be read.
    #[error("TLS failed: {0}")]
    Tls(String),
    /// The server did not answer, however often it was tried.
    #[error("cannot reach {url}: {cause}")]
    Unreachable { url: String, cause: String },
    /// The URL does not say which of the server's models to ask.
    #[error("the URL names none of the server's models, which are at {}", urls.join(", "))]
    WhichModel { urls: Vec<String> },
    /// The server refused, and said why.
    #[error(transparent)]
    Refused(#[from] Problem),
    /// Something that is not a pozzolan server answered, such as a proxy.
    #[error("{url} answered with HTTP status {status}, and not as a pozzolan server does")]
    Status { url: String, status: u16, retry_after: Option<Duration> },
    /// What the server sent is not what the protocol says.
    #[error("the server sent {what} that cannot be used: {reason}")]
    Malformed { what: &'static str, reason: String },
    /// The server's plan would not keep the rows secret.
    #[error("the server's plan does not have 128-bit security")]
    InsecurePlan,
    /// The server's plan needs a larger key or batch than [`Client::max_size`](crate::Client::max_size) allows.
    #[error("{what} of the server's plan would take {}, and the limit is {}", size(*bytes), size(*limit))]
    PlanTooLarge { what: &'static str, bytes: u64, limit: u64 },
    /// The token's quota has too few rows left for all of the queries.
    #[error("the rows count as {needed} against the token's quota, which has {left} left")]
    Quota { needed: u64, left: u64 },
    /// The call was cancelled through [`AskOptions::cancel`](crate::AskOptions::cancel).
    #[error("it was cancelled")]
    Cancelled,
    /// The plan refused a key, a row or a reply.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A key or a query could not be written to a temporary file.
    #[error(transparent)]
    File(#[from] FileError),
}

commons::debug_as_message!(AskError);

pub(super) type Outcome<T = ()> = Result<T, AskError>;

impl From<ProgramError> for AskError {
    fn from(error: ProgramError) -> Self {
        Self::Model(ModelError::Program(error))
    }
}

impl AskError {
    pub(super) fn malformed(what: &'static str, reason: impl ToString) -> Self {
        Self::Malformed { what, reason: crate::protocol::problem::printable(&reason.to_string()) }
    }
}
