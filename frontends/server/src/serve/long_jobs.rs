//! A job that outlives its first request. Its replica keeps the job's folder up to date, and watches there for the client.

use super::evaluation::Reply;
use super::failure::{Outcome, blocking};
use super::state::State;
use super::store::jobs::OwnedJob;
use crate::protocol::JobProgress;
use crate::protocol::problem::{Problem, ProblemKind};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tokio::time::sleep;

/// How often the folder is looked at, and so how soon a deleted job stops.
const TICK: Duration = Duration::from_millis(200);
/// How long a drain waits for a client to fetch a reply. After that it needs another replica, or this one's restart.
const HANDOVER: Duration = Duration::from_secs(3);

/// Runs an evaluation to its end and leaves the result in the job's folder, unless the job is deleted or abandoned first.
pub(super) async fn supervise(
    state: Arc<State>,
    job: OwnedJob,
    evaluation: impl Future<Output = Outcome<Reply>>,
    progress: watch::Receiver<JobProgress>,
) {
    let job = Arc::new(job);
    let outcome = tokio::select! {
        outcome = evaluation => outcome,
        Err(stop) = watch_client(&state, &job, progress) => Err(stop),
    };
    let ended = job.clone();
    let record = move || {
        // A job that was deleted since the last look counts no rows.
        if ended.folder.last_asked()?.is_some()
            && let Err(problem) =
                outcome.and_then(|reply| Ok(ended.answer(reply.release()?.reader()?)?))
        {
            ended.fail(&problem)?;
        }
        Ok(())
    };
    // A failure here is logged, and the client finds the job lost.
    let _logged = blocking(record).await;

    let folder = job.folder.clone();
    drop(job);
    let deadline = Instant::now() + HANDOVER;
    while Instant::now() < deadline {
        let folder = folder.clone();
        if blocking(move || Ok(folder.last_asked()?)).await.ok().flatten().is_none() {
            break;
        }
        sleep(TICK).await;
    }
}

/// Reports the job's progress for as long as its client wants it, and then returns why it stops.
async fn watch_client(
    state: &State,
    job: &Arc<OwnedJob>,
    progress: watch::Receiver<JobProgress>,
) -> Outcome<Infallible> {
    let mut reported = JobProgress::default();
    // Replicas' clocks may differ, so only a change of the file's time counts, and is timed here.
    let mut stamp = None;
    let mut last_seen = Instant::now();
    let (cause, detail) = loop {
        let now = *progress.borrow();
        let has_moved = std::mem::replace(&mut reported, now) != now;
        let job = job.clone();
        let look = move || {
            if has_moved {
                job.report(now)?;
            }
            Ok(job.folder.last_asked()?)
        };
        match blocking(look).await? {
            None => break ("deleted", "the job was deleted".to_owned()),
            asked if asked != stamp => {
                stamp = asked;
                last_seen = Instant::now();
            }
            _ if last_seen.elapsed() > state.patience.abandonment => {
                let patience = state.patience.abandonment;
                break (
                    "abandoned",
                    format!("nobody asked for the job for {patience:?}, so it was stopped"),
                );
            }
            _ => {}
        }
        sleep(TICK).await;
    };
    state.metrics.count_stopped_job(cause);
    tracing::info!(cause, "stopped a job");
    Err(Problem::new(
        ProblemKind::JobLost,
        detail,
        "send the query again, and keep asking for its job",
    ))
}
