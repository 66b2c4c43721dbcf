//! Receiving a key or a query.
//!
//! The declared length is checked before a byte is read, and each envelope's header before its payload. So a secret key never
//! gets past its header, which has nothing secret, even if it follows a query.

use crate::protocol::problem::{Problem, ProblemKind};
use crate::serve::failure::{Outcome, secret_key, unreadable, wrong_plan};
use crate::serve::spool::Spool;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::EXPECT;
use bytes::Bytes;
use commons::file::HEADER_BYTES;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use pozzolan::prelude::{FileError, FileKind, FileSummary, Fingerprint};
use std::time::{Duration, Instant};
use tokio::time::timeout;

/// The least rate of a body, on average, so that a trickle cannot hold a place in the queue.
const LEAST_BYTES_PER_SECOND: f64 = 16_000.0;
/// How long a body that is too large is given to show whether it is a secret key.
const GLANCE: Duration = Duration::from_millis(100);

/// What a body must be.
pub(super) struct Expected {
    pub kind: FileKind,
    /// What that is called in a message.
    pub name: &'static str,
    pub plan: Fingerprint,
    /// The key that the file must be under, if one is known.
    pub key: Option<Fingerprint>,
    pub envelope_bytes: u64,
    pub envelopes: u64,
    /// What to send in place of a body that is something else.
    pub remedy: String,
}

/// A body of an allowed length, which has not been read.
pub(super) struct Upload {
    incoming: Incoming,
    expected: Expected,
    pub length: u64,
}

struct Incoming {
    body: Body,
    /// What has arrived and has not been taken.
    pending: Bytes,
    taken: u64,
    silence: Duration,
    start: Option<Instant>,
}

impl Upload {
    /// Refuses a request unless it declares a length that the plan allows. `silence` is the longest pause in its body.
    pub(super) async fn new(
        request: Request,
        expected: Expected,
        silence: Duration,
    ) -> Outcome<Self> {
        let awaits_consent = request.headers().contains_key(EXPECT);
        let body = request.into_body();
        let Some(length) = body.size_hint().exact() else {
            let remedy = "send it from a file, with a Content-Length, and not in chunks";
            return Err(Problem::new(
                ProblemKind::LengthRequired,
                "the body's length is not declared",
                remedy,
            ));
        };
        let mut incoming = Incoming { body, pending: Bytes::new(), taken: 0, silence, start: None };
        let limit = expected.envelope_bytes.saturating_mul(expected.envelopes);
        if length <= limit {
            return Ok(Self { incoming, expected, length });
        }
        // A secret key may be longer than an evaluation key, and its owner must learn that it is on its way.
        if !awaits_consent
            && let Ok(Ok(header)) = timeout(GLANCE, incoming.header()).await
            && FileSummary::read_header(&header[..]).is_ok_and(|file| file.is_secret)
        {
            return Err(secret_key());
        }
        let detail =
            format!("the body has {length} bytes, and {} has at most {limit}", expected.name);
        Err(Problem::new(ProblemKind::TooLarge, detail, expected.remedy))
    }

    /// Copies the body to a spool. The checksums of its payloads are left to the caller.
    pub(super) async fn receive(mut self, spool: &mut Spool) -> Outcome {
        for _ in 0..self.expected.envelopes {
            let offset = self.incoming.taken;
            let header = self.incoming.header().await?;
            let envelope = FileSummary::read_header(&header[..])
                .map_err(|error| unreadable(error.after(offset)))?;
            self.expected.check(&envelope)?;
            spool.append(header).await?;
            let end = offset + envelope.bytes;
            while self.incoming.taken < end {
                let piece = self.incoming.take(end - self.incoming.taken).await?;
                if piece.is_empty() {
                    return Err(self.truncated());
                }
                spool.append(piece).await?;
            }
            if end == self.length {
                return Ok(());
            }
        }
        let Expected { name, envelopes, remedy, .. } = self.expected;
        Err(match envelopes {
            1 => unreadable(FileError::Trailing),
            _ => Problem::new(
                ProblemKind::TooLarge,
                format!("{name} has at most {envelopes} batches"),
                remedy,
            ),
        })
    }

    fn truncated(&self) -> Problem {
        unreadable(FileError::Empty.after(self.incoming.taken))
    }
}

impl Expected {
    fn check(&self, found: &FileSummary) -> Outcome {
        let Self { name, remedy, .. } = self;
        if found.is_secret {
            return Err(secret_key());
        }
        if found.kind != Some(self.kind) {
            let detail = format!("the body holds {}, and {name} is needed", found.contents);
            return Err(Problem::new(ProblemKind::WrongFile, detail, remedy));
        }
        if found.parameters != Some(self.plan) {
            return Err(wrong_plan("the file", found.parameters.unwrap_or_default(), self.plan));
        }
        if let Some(key) = self.key.filter(|&key| found.key != Some(key)) {
            let own = found.key.unwrap_or_default();
            let detail =
                format!("the query is under the secret key {own}, and the stored key is for {key}");
            return Err(Problem::new(
                ProblemKind::WrongFile,
                detail,
                "use keys and queries from the same `pozzolan keygen`",
            ));
        }
        if found.bytes > self.envelope_bytes {
            let detail = format!(
                "a part of the body has {} bytes, and the plan allows {}",
                found.bytes, self.envelope_bytes
            );
            return Err(Problem::new(ProblemKind::TooLarge, detail, remedy));
        }
        Ok(())
    }
}

impl Incoming {
    /// Takes the bytes of a header, or fewer if the body ends.
    async fn header(&mut self) -> Outcome<Bytes> {
        let mut header = Vec::with_capacity(HEADER_BYTES);
        while header.len() < HEADER_BYTES {
            let piece = self.take((HEADER_BYTES - header.len()) as u64).await?;
            if piece.is_empty() {
                break;
            }
            header.extend_from_slice(&piece);
        }
        Ok(header.into())
    }

    /// Takes at most so many bytes. It returns none only at the end, or once the client has gone.
    async fn take(&mut self, most: u64) -> Outcome<Bytes> {
        while self.pending.is_empty() {
            let earned = Duration::from_secs_f64(self.taken as f64 / LEAST_BYTES_PER_SECOND);
            let spent = self.start.get_or_insert_with(Instant::now).elapsed();
            let wait = (self.silence + earned).saturating_sub(spent).min(self.silence);
            let frame = timeout(wait, self.body.frame()).await.map_err(|_| {
                let detail = format!(
                    "the body paused, or fell below 16 kB a second, after {} bytes",
                    self.taken
                );
                Problem::new(
                    ProblemKind::TooSlow,
                    detail,
                    "send it again, over a better connection",
                )
            })?;
            let Some(Ok(frame)) = frame else { return Ok(Bytes::new()) };
            self.pending = frame.into_data().unwrap_or_default();
        }
        let piece = self.pending.split_to(most.min(self.pending.len() as u64) as usize);
        self.taken += piece.len() as u64;
        Ok(piece)
    }
}
