//! When a failed request is sent again.
//!
//! Every request is safe to repeat. A stored key is never replaced, and a query has no effect but its count of rows, which
//! happens only once its reply is ready.

use super::error::{AskError, Outcome};
use super::options::{AskOptions, Event};
use crate::protocol::problem::ProblemKind;
use std::time::{Duration, Instant};

/// The first and the longest delay after a failure that names none. Each is twice the one before.
const FIRST_DELAY: Duration = Duration::from_millis(50);
const LONGEST_DELAY: Duration = Duration::from_secs(5);

/// How long one request is tried for.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// The time for a server that says when to come back.
    pub busy: Duration,
    /// The time for a server that does not answer.
    pub unreachable: Duration,
}

impl Patience {
    /// Makes attempts until one succeeds or fails for good, or until the time is up.
    pub(super) fn persist<T>(
        self,
        options: AskOptions,
        mut attempt: impl FnMut() -> Outcome<T>,
    ) -> Outcome<T> {
        let mut failing_since = None;
        let mut silent_since = None;
        let mut backoff = FIRST_DELAY;
        loop {
            options.check_not_cancelled()?;
            let error = match attempt() {
                Err(error) if is_passing(&error) => error,
                outcome => return outcome,
            };
            options.check_not_cancelled()?;
            let failing = failing_since.get_or_insert_with(Instant::now).elapsed();
            let (delay, left) = match retry_after(&error) {
                Some(delay) => {
                    silent_since = None;
                    (delay.max(FIRST_DELAY), self.busy.saturating_sub(failing))
                }
                None => {
                    let silent = silent_since.get_or_insert_with(Instant::now).elapsed();
                    let delay = backoff;
                    backoff = (2 * backoff).min(LONGEST_DELAY);
                    (
                        delay,
                        self.unreachable
                            .saturating_sub(silent)
                            .min(self.busy.saturating_sub(failing)),
                    )
                }
            };
            if delay > left {
                return Err(error);
            }
            // Clients that were turned away together must not come back together.
            let delay =
                delay.saturating_add(delay.min(LONGEST_DELAY).mul_f64(fastrand::f64() / 2.0));
            options.report(Event::Retrying { cause: &error, delay });
            options.pause(delay)?;
        }
    }
}

/// Returns whether the same request may succeed later.
fn is_passing(error: &AskError) -> bool {
    match error {
        AskError::Unreachable { .. } | AskError::Status { status: 408 | 429 | 502..=504, .. } => {
            true
        }
        AskError::Refused(problem) => {
            use ProblemKind::{Busy, Draining, TooManyJobs, TooSlow};
            matches!(problem.kind, Busy | Draining | TooManyJobs | TooSlow)
        }
        _ => false,
    }
}

fn retry_after(error: &AskError) -> Option<Duration> {
    match error {
        AskError::Status { retry_after, .. } => *retry_after,
        AskError::Refused(problem) => problem.retry_after,
        _ => None,
    }
}
