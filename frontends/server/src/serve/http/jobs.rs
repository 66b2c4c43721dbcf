//! The routes of a query and its job.
//!
//! A job that ends within the request's wait is answered there, and never touches the store. If the connection closes before
//! that, the job stops. Any other job gets an id, under which every replica answers for it.

use super::body::{Expected, Upload};
use super::keys::{KeyPath, session};
use super::response;
use crate::protocol::{JobProgress, JobStatus};
use crate::serve::failure::{Outcome, SEND_A_QUERY, blocking};
use crate::serve::long_jobs::supervise;
use crate::serve::spool::Spooled;
use crate::serve::state::State;
use crate::serve::store::AccountFolder;
use crate::serve::store::jobs::Report;
use axum::extract::{self, Path, Request};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use pozzolan::prelude::FileKind;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

/// How long a request waits for a job, unless it asks for another time. Proxies commonly allow 30 seconds or more.
const USUAL_WAIT_SECONDS: u64 = 10;
const LONGEST_WAIT_SECONDS: u64 = 60;
/// How often a waiting request looks at its job's folder.
const POLL: Duration = Duration::from_millis(50);

/// Returns the wait that a request asks for with `Prefer: wait=SECONDS` (RFC 7240).
fn wait(headers: &HeaderMap) -> Duration {
    let values = headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok());
    let seconds = values.flat_map(|value| value.split(',')).find_map(|preference| {
        let (name, value) = preference.split_once('=')?;
        name.trim().eq_ignore_ascii_case("wait").then(|| value.trim().parse().ok())?
    });
    Duration::from_secs(seconds.unwrap_or(USUAL_WAIT_SECONDS).min(LONGEST_WAIT_SECONDS))
}

fn unfinished(job: String, progress: JobProgress) -> Response {
    let location = [(LOCATION, format!("/v1/jobs/{job}"))];
    (StatusCode::ACCEPTED, location, Json(JobStatus { job, progress })).into_response()
}

pub(super) async fn submit(
    extract::State(state): extract::State<Arc<State>>,
    Extension(account): Extension<AccountFolder>,
    path: KeyPath,
    request: Request,
) -> Outcome<Response> {
    let wait = wait(request.headers());
    let session = session(state.clone(), account.clone(), path).await?;
    let model = &session.model.summary;
    let expected = Expected {
        kind: FileKind::EncryptedRows,
        name: "a query",
        plan: session.model.fingerprint(),
        key: Some(session.key.fingerprint),
        envelope_bytes: model.query_bytes_per_batch,
        envelopes: model.max_batches,
        remedy: format!(
            "{SEND_A_QUERY}, for at most {} rows; `pozzolan ask` takes a table of any length",
            model.rows_per_batch.saturating_mul(model.max_batches)
        ),
    };
    let upload = Upload::new(request, expected, state.patience.silence).await?;
    let batches = upload.length.div_ceil(model.query_bytes_per_batch);
    let mut admission = state.admit(&session.client, batches as f64 * model.seconds_per_batch)?;
    let mut spool = state.spools.open(upload.length).await?;
    upload.receive(&mut spool).await?;
    let checker = session.clone();
    let query = blocking(move || checker.check(spool.finish())).await?;
    // Batches that are not full are shorter, so the length only gave the least cost.
    admission.place.reprice(query.batches as f64 * model.seconds_per_batch);
    let client = session.client.clone();

    let (reporter, progress) = watch::channel(JobProgress::default());
    let mut evaluation = Box::pin(session.evaluate(query, reporter, admission));
    if let Ok(reply) = timeout(wait, &mut evaluation).await {
        return response::file(blocking(|| reply?.release()).await?).await;
    }
    let job = blocking(move || account.new_job(&client)).await?;
    let response = unfinished(job.id.clone(), *progress.borrow());
    state.work.spawn(supervise(state.clone(), job, evaluation, progress));
    Ok(response)
}

pub(super) async fn fetch(
    Extension(account): Extension<AccountFolder>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Outcome<Response> {
    let deadline = Instant::now() + wait(&headers);
    let job = account.job(&id)?;
    loop {
        let job = job.clone();
        match blocking(move || job.ask()).await? {
            Report::Answered(reply) => return response::file(Spooled::File(reply.into())).await,
            Report::Unfinished(progress) if Instant::now() >= deadline => {
                return Ok(unfinished(id, progress));
            }
            Report::Unfinished(_) => sleep(POLL).await,
        }
    }
}

pub(super) async fn delete(
    Extension(account): Extension<AccountFolder>,
    Path(id): Path<String>,
) -> Outcome<StatusCode> {
    blocking(move || account.job(&id)?.delete()).await.map(|()| StatusCode::NO_CONTENT)
}
