//! Why parties could not meet or talk.

use commons::file::FileError;
use commons::fingerprint::Fingerprint;
use std::net::SocketAddr;
use std::time::Duration;

/// Why parties could not meet or talk. A link that has failed stays closed.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum LinkError {
    /// A party's name is unusable.
    #[error(
        "{0:?} is not a party's name: use up to 64 of a-z, 0-9, '-' and '_', and none that Windows \
         reserves, such as aux or nul"
    )]
    Name(String),
    /// The meeting was described wrongly.
    #[error("the meeting cannot be held: {0}")]
    Meeting(String),
    /// An address cannot be used.
    #[error("{address}: {reason}")]
    #[non_exhaustive]
    Address { address: String, reason: String },
    /// Someone showed a certificate that was not given for the meeting, or did not speak its protocol.
    #[error("the peer at {address} is unknown: {reason}")]
    #[non_exhaustive]
    UnknownPeer { address: SocketAddr, reason: String },
    /// A peer was not given this party's certificate.
    #[error("{peer} does not know this party's certificate: give it a copy")]
    #[non_exhaustive]
    NotKnown { peer: String },
    /// A peer has another plan.
    #[error("{peer} has plan {theirs}, and this party has plan {ours}: both need the same one")]
    #[non_exhaustive]
    Plan { peer: String, ours: Fingerprint, theirs: Fingerprint },
    /// A peer did not come, or a message did not pass, in time.
    #[error("gave up on {peer} after waiting {wait:?}: start it sooner, or wait longer")]
    #[non_exhaustive]
    Timeout { peer: String, wait: Duration },
    /// A peer did not come in time, and a caller that may have been that peer was turned away because of a certificate.
    #[error("gave up on {peer} after waiting {wait:?}. A caller was turned away, for {cause}")]
    #[non_exhaustive]
    TurnedAway { peer: String, wait: Duration, cause: Box<LinkError> },
    /// The connection ended early.
    #[error("the connection to {peer} was cut: {reason}")]
    #[non_exhaustive]
    Cut { peer: String, reason: String },
    /// A peer gave up, and said why.
    #[error("{peer} stopped: {reason}")]
    #[non_exhaustive]
    Aborted { peer: String, reason: String },
    /// A message is larger than this party's plan allows.
    #[error("{peer} sends a message of {bytes} bytes, and the limit for it is {limit}")]
    #[non_exhaustive]
    TooLarge { peer: String, bytes: u64, limit: u64 },
    /// A message is not what the protocol has at this point.
    #[error("{peer} sent something unexpected: {cause}")]
    #[non_exhaustive]
    Unexpected { peer: String, cause: FileError },
    /// The value is a secret key, which a link never sends.
    #[error("a secret key is never sent")]
    Secret,
    /// This party has no link to a party of this name.
    #[error("there is no link to {0:?}")]
    NoLink(String),
    /// This party's own keys or message could not be made.
    #[error("{0}")]
    Own(String),
}

commons::debug_as_message!(LinkError);

pub(crate) type LinkResult<T = ()> = Result<T, LinkError>;

impl LinkError {
    /// Wraps a failure on this party's own side.
    pub(super) fn own(cause: impl ToString) -> Self {
        Self::Own(cause.to_string())
    }
}
