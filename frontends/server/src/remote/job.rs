//! One batch, from its query to its reply.

use super::error::{AskError, Outcome};
use super::options::{AskOptions, Event};
use super::retry::Patience;
use super::transport::{DOCUMENT_BYTES, Payload, Response, Transport};
use crate::protocol::{JobProgress, JobState, JobStatus};
use inference::BatchWriter;
use pozzolan::prelude::{EncryptedRows, FileError, Fingerprint, Loader};
use std::io::Seek;
use std::time::{Duration, Instant};
use tempfile::SpooledTempFile;
use ureq::http::Method;

/// The most bytes of a key or a query that wait in memory to be sent. More wait in a file with no name.
pub(super) const IN_MEMORY: usize = 32 << 20;
/// The least time from one request for a job to the next.
const POLL: Duration = Duration::from_millis(200);
const ACCEPTED: u16 = 202;

/// A query of one batch, as its file.
pub(super) struct Query {
    /// The batch's place among the caller's.
    pub batch: usize,
    file: SpooledTempFile,
    length: u64,
    name: Fingerprint,
    rows: usize,
}

/// Where queries under one key are sent.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub transport: &'a Transport,
    pub patience: Patience,
    pub key_path: &'a str,
    /// The loader of a reply, and the most bytes of its file.
    pub loader: Loader,
    pub reply_bytes: u64,
}

impl Query {
    pub(super) fn new(batch: usize, rows: EncryptedRows) -> Result<Self, FileError> {
        let mut file = SpooledTempFile::new(IN_MEMORY);
        let mut writer = BatchWriter::new()?;
        let count = rows.row_count();
        writer.write(rows, true, &mut file)?;
        Ok(Self { batch, length: file.stream_position()?, file, name: writer.name(), rows: count })
    }
}

impl Route<'_> {
    /// Sends a query, follows its job if it gets one, and returns the reply.
    pub(super) fn run(self, query: &mut Query, options: AskOptions) -> Outcome<EncryptedRows> {
        let path = format!("{}/jobs", self.key_path);
        let mut response = self.patience.persist(options, || {
            query.file.rewind().map_err(FileError::from)?;
            let payload = Payload { reader: &mut query.file, length: query.length };
            self.transport.send(Method::POST, &path, Some(payload), self.reply_bytes)
        })?;
        if response.status == ACCEPTED {
            let JobStatus { job, progress } = response.document()?;
            if job.is_empty() || !job.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                return Err(AskError::malformed("a job", "its id is not letters and digits"));
            }
            let path = format!("/v1/jobs/{job}");
            let ending = self.follow(&path, query.batch, progress, options);
            if !matches!(ending, Err(AskError::Unreachable { .. })) {
                let _or_it_expires = self.transport.call(Method::DELETE, &path, DOCUMENT_BYTES);
            }
            response = ending?;
        }
        let reply: EncryptedRows = self
            .loader
            .read_bytes(&response.body)
            .map_err(|error| AskError::malformed("a reply", error))?;
        if reply.query() != Some(query.name) || reply.row_count() != query.rows {
            return Err(AskError::malformed("a reply", "it answers another query"));
        }
        options.report(Event::Evaluated { batch: query.batch, share: 1.0 });
        Ok(reply)
    }

    /// Asks for a job until it has ended, which also tells the server that it is still wanted.
    fn follow(
        self,
        path: &str,
        batch: usize,
        mut now: JobProgress,
        options: AskOptions,
    ) -> Outcome<Response> {
        loop {
            options.report(match now.state {
                JobState::Queued => Event::Queued { batch },
                JobState::Running => {
                    Event::Evaluated { batch, share: now.progress.clamp(0.0, 0.99) }
                }
            });
            let start = Instant::now();
            let response = self
                .patience
                .persist(options, || self.transport.call(Method::GET, path, self.reply_bytes))?;
            if response.status != ACCEPTED {
                return Ok(response);
            }
            now = response.document::<JobStatus>()?.progress;
            options.pause(POLL.saturating_sub(start.elapsed()))?;
        }
    }
}
