//! A server's refusals, which travel as problem details (RFC 9457).

use serde::{Deserialize, Serialize};
use std::time::Duration;

pub(crate) const PROBLEM_TYPE: &str = "application/problem+json";
/// What the `type` of each problem starts with.
const TYPE_PREFIX: &str = "/v1/problems/";

/// Declares each kind with its name in the protocol, its status, and its title, which is also its documentation.
macro_rules! problem_kinds {
    ($($kind:ident = $name:literal, $status:literal, $title:literal;)*) => {
        /// What a server refused, and why.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ProblemKind {
            $(#[doc = $title] $kind,)*
        }

        impl ProblemKind {
            pub(crate) const ALL: &[Self] = &[$(Self::$kind),*];

            /// Returns the last part of the problem's `type`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            pub(crate) fn status(self) -> u16 {
                match self { $(Self::$kind => $status,)* }
            }

            pub(crate) fn title(self) -> &'static str {
                match self { $(Self::$kind => $title,)* }
            }
        }
    };
}

problem_kinds! {
    BadRequest = "bad-request", 400, "The request is malformed.";
    DamagedBody = "damaged-body", 400, "The body is not a whole and intact file.";
    Unauthorized = "unauthorized", 401, "The request has no valid token.";
    Forbidden = "forbidden", 403, "The server does not answer such a request.";
    RowQuota = "row-quota", 403, "The quota of rows is spent.";
    KeyQuota = "key-quota", 403, "The quota of stored keys is spent.";
    NotFound = "not-found", 404, "The protocol has no such path.";
    NoSuchModel = "no-such-model", 404, "The server has no such model.";
    NoSuchKey = "no-such-key", 404, "The server has no such key.";
    NoSuchJob = "no-such-job", 404, "The server has no such job.";
    WrongMethod = "wrong-method", 405, "The path does not take this method.";
    TooSlow = "too-slow", 408, "The body arrives too slowly.";
    WrongPlan = "wrong-plan", 409, "The file was made for another plan.";
    KeyExists = "key-exists", 409, "Another key has this name.";
    JobLost = "job-lost", 410, "The job stopped before its end.";
    LengthRequired = "length-required", 411, "The body has no declared length.";
    TooLarge = "too-large", 413, "The body is larger than the plan or the server allows.";
    WrongFile = "wrong-file", 422, "The body is not the file that is needed.";
    SecretKey = "secret-key", 422, "The body holds a secret key.";
    TooManyJobs = "too-many-jobs", 429, "The client has its share of the queue.";
    Internal = "internal", 500, "The server failed.";
    Busy = "busy", 503, "The queue is full.";
    Draining = "draining", 503, "The server is shutting down.";
    StoreFull = "store-full", 507, "The server's disk is full.";
}

/// A server's refusal, with its remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{detail}")]
#[non_exhaustive]
pub struct Problem {
    /// The class of the refusal.
    pub kind: ProblemKind,
    /// What was wrong with this request.
    pub detail: String,
    /// What the client can do about the refusal.
    pub remedy: String,
    /// How long to wait before the same request is worth sending again.
    pub retry_after: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
struct Document {
    r#type: String,
    title: String,
    status: u16,
    detail: String,
    remedy: String,
}

impl Problem {
    pub(crate) fn new(kind: ProblemKind, detail: impl ToString, remedy: impl ToString) -> Self {
        Self { kind, detail: detail.to_string(), remedy: remedy.to_string(), retry_after: None }
    }

    pub(crate) fn retry_after(self, delay: Duration) -> Self {
        Self { retry_after: Some(delay), ..self }
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let document = Document {
            r#type: format!("{TYPE_PREFIX}{}", self.kind.name()),
            title: self.kind.title().into(),
            status: self.kind.status(),
            detail: self.detail.clone(),
            remedy: self.remedy.clone(),
        };
        serde_json::to_vec(&document).expect("texts and numbers always serialize")
    }

    /// Reads a problem of a kind that this release knows. Its texts are safe to print.
    pub(crate) fn from_json(bytes: &[u8]) -> Option<Self> {
        let document: Document = serde_json::from_slice(bytes).ok()?;
        let name = document.r#type.strip_prefix(TYPE_PREFIX)?;
        let kind = *ProblemKind::ALL.iter().find(|kind| kind.name() == name)?;
        Some(Self::new(kind, printable(&document.detail), printable(&document.remedy)))
    }
}

/// Returns the start of the other side's text, with nothing that a terminal would act on.
pub(crate) fn printable(text: &str) -> String {
    const MOST_CHARACTERS: usize = 1000;
    let harmless = |character: char| if character.is_control() { '\u{fffd}' } else { character };
    text.chars().take(MOST_CHARACTERS).map(harmless).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::OPENAPI;

    #[test]
    fn the_description_lists_every_kind_of_problem() {
        let description: serde_json::Value = serde_json::from_str(OPENAPI).unwrap();
        let listed = &description["components"]["schemas"]["Problem"]["properties"]["type"]["enum"];
        let kinds = ProblemKind::ALL.iter().map(|kind| format!("{TYPE_PREFIX}{}", kind.name()));
        assert_eq!(listed, &serde_json::Value::from_iter(kinds));
    }

    #[test]
    fn a_problem_from_a_server_cannot_drive_the_terminal() {
        let sent = Problem::new(ProblemKind::Busy, "\x1b[2Jfull\r", "wait");
        let read = Problem::from_json(&sent.to_json()).unwrap();
        assert_eq!(read, Problem::new(ProblemKind::Busy, "\u{fffd}[2Jfull\u{fffd}", "wait"));
    }
}
