//! Progress and cancellation, for one call of a client.

use super::error::{AskError, Outcome};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How soon a pause notices a cancellation.
const CANCEL_CHECK: Duration = Duration::from_millis(50);

/// A step that a client has reached. Batches count from 0, and a few may be under way at once.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Event<'a> {
    /// The server lacks the evaluation key, so it is being made.
    MakingKey,
    /// The evaluation key is being uploaded, and `sent` of its `total` bytes have gone.
    Uploading { sent: u64, total: u64 },
    /// A batch waits for its turn on the server.
    Queued { batch: usize },
    /// The server has done this share of a batch's work. The share is 1 once the reply has arrived.
    Evaluated { batch: usize, share: f64 },
    /// A request failed, and will be sent again after a delay.
    Retrying { cause: &'a AskError, delay: Duration },
}

/// The options of one call to a [`RemoteModel`](crate::RemoteModel): progress reports and cancellation.
#[derive(Clone, Copy, Default)]
pub struct AskOptions<'a> {
    progress: Option<&'a (dyn Fn(Event) + Sync)>,
    cancel: Option<&'a AtomicBool>,
    /// It is set when another batch of the call has failed.
    pub(super) abort: Option<&'a AtomicBool>,
}

impl<'a> AskOptions<'a> {
    /// Returns options with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `report` with each [`Event`], from any thread. `report` should return at once.
    #[must_use]
    pub fn progress(self, report: &'a (dyn Fn(Event) + Sync)) -> Self {
        Self { progress: Some(report), ..self }
    }

    /// Cancels the call when `flag` is set. The call then deletes its jobs on the server, and ends with
    /// [`AskError::Cancelled`].
    #[must_use]
    pub fn cancel(self, flag: &'a AtomicBool) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    pub(super) fn report(&self, event: Event) {
        if let Some(report) = self.progress {
            report(event);
        }
    }

    pub(super) fn check_not_cancelled(&self) -> Outcome {
        let mut flags = self.cancel.iter().chain(&self.abort);
        if flags.any(|flag| flag.load(Ordering::Relaxed)) {
            Err(AskError::Cancelled)
        } else {
            Ok(())
        }
    }

    /// Sleeps for so long, or until the call is cancelled.
    pub(super) fn pause(&self, delay: Duration) -> Outcome {
        let start = Instant::now();
        while let Some(left) = delay.checked_sub(start.elapsed()) {
            self.check_not_cancelled()?;
            std::thread::sleep(left.min(CANCEL_CHECK));
        }
        Ok(())
    }
}

impl fmt::Debug for AskOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AskOptions").finish_non_exhaustive()
    }
}
