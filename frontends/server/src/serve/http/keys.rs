//! The routes of an evaluation key.

use super::body::{Expected, Upload};
use super::guard::client_id;
use crate::protocol::KeySummary;
use crate::protocol::problem::{Problem, ProblemKind};
use crate::serve::evaluation::Session;
use crate::serve::failure::{Outcome, blocking, no_such_key, unreadable, wrong_plan};
use crate::serve::spool::Spool;
use crate::serve::state::State;
use crate::serve::store::AccountFolder;
use crate::serve::store::keys::{KeyName, StoredKey};
use axum::extract::{self, Path, Request};
use axum::http::StatusCode;
use axum::{Extension, Json};
use pozzolan::prelude::{FileKind, FileSummary};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;

/// About how fast a key is checked, stored and loaded, which gives an upload its cost.
const BYTES_PER_SECOND: f64 = 200e6;
/// How long an upload waits for its key to be loaded, which shows whether it fits the plan.
const TRIAL: Duration = Duration::from_secs(5);

/// The names of a model and a key in a path.
pub(super) type KeyPath = Path<(String, String)>;

/// Returns the session of a stored key with a model, or refuses a key that is missing or is for another plan.
pub(super) async fn session(
    state: Arc<State>,
    account: AccountFolder,
    Path((model, name)): KeyPath,
) -> Outcome<Session> {
    let model = state.model(&model)?;
    let name = KeyName::parse(&name)?;
    let client = client_id(&account, &name);
    let folder = account.clone();
    let StoredKey { id, plan } =
        blocking(move || folder.find_key(&name)).await?.ok_or_else(no_such_key)?;
    if plan != model.fingerprint() {
        return Err(wrong_plan("the stored key", plan, model.fingerprint()));
    }
    Ok(Session { state, model, account, client, key: id })
}

fn summary(session: &Session) -> Json<KeySummary> {
    let plan = session.model.fingerprint().to_string();
    Json(KeySummary { plan, fingerprint: session.key.fingerprint.to_string() })
}

pub(super) async fn find(
    extract::State(state): extract::State<Arc<State>>,
    Extension(account): Extension<AccountFolder>,
    path: KeyPath,
) -> Outcome<Json<KeySummary>> {
    Ok(summary(&session(state, account, path).await?))
}

pub(super) async fn delete(
    Extension(account): Extension<AccountFolder>,
    Path((_, name)): KeyPath,
) -> Outcome<StatusCode> {
    // A key can be deleted even after its model has gone.
    let name = KeyName::parse(&name)?;
    let was_there = blocking(move || account.delete_key(&name)).await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(no_such_key)
}

pub(super) async fn upload(
    extract::State(state): extract::State<Arc<State>>,
    Extension(account): Extension<AccountFolder>,
    path: KeyPath,
    request: Request,
) -> Outcome<(StatusCode, Json<KeySummary>)> {
    let model = state.model(&path.0.0)?;
    let name = KeyName::parse(&path.0.1)?;
    let expected = Expected {
        kind: FileKind::ProgramEvaluationKey,
        name: "an evaluation key",
        plan: model.fingerprint(),
        key: None,
        envelope_bytes: model.summary.evaluation_key_bytes,
        envelopes: 1,
        remedy: "send the evaluation key that `pozzolan keygen` made for this model's plan, and never the secret key".into(),
    };
    let upload = Upload::new(request, expected, state.patience.silence).await?;
    let seconds = upload.length as f64 / BYTES_PER_SECOND;
    let _admission = state.admit(&client_id(&account, &name), seconds)?;
    if !store(&state, &account, name, upload).await? {
        return Ok((StatusCode::OK, summary(&session(state, account, path).await?)));
    }

    // A busy server acknowledges the key on its checksums alone, and finds any other fault at its first use.
    let session = session(state, account, path).await?;
    let trial = async { session.executor(&Arc::new(session.turn(seconds).await)).await.map(drop) };
    timeout(TRIAL, trial).await.unwrap_or(Ok(()))?;
    Ok((StatusCode::CREATED, summary(&session)))
}

/// Receives a key and stores it. Returns whether it is new, which it is not if the same secret's key has the name already.
async fn store(
    state: &State,
    account: &AccountFolder,
    name: KeyName,
    upload: Upload,
) -> Outcome<bool> {
    let place = (state.store.clone(), account.clone(), name.clone());
    let file = blocking(move || {
        let (store, account, name) = place;
        if account.find_key(&name)?.is_none() {
            account.check_room_for_key()?;
        }
        Ok(store.new_file()?)
    });
    let file = file.await?;
    upload.receive(&mut Spool::File(file.as_file().try_clone()?.into())).await?;

    let account = account.clone();
    blocking(move || {
        let sent = FileSummary::of(file.path()).map_err(unreadable)?;
        match account.add_key(&name, file)? {
            None => Ok(true),
            Some(earlier)
                if (sent.key, sent.parameters)
                    == (Some(earlier.id.fingerprint), Some(earlier.plan)) =>
            {
                Ok(false)
            }
            Some(_) => Err(Problem::new(
                ProblemKind::KeyExists,
                "another key has this name, and a stored key is never replaced",
                "draw a new name, or delete that key first",
            )),
        }
    })
    .await
}
