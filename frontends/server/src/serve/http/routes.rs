//! The table of routes, and those that only describe the server.

use super::{guard, jobs, keys, response};
use crate::protocol::problem::{Problem, ProblemKind};
use crate::protocol::{Account, Catalogue, MODELS, ModelSummary, OPENAPI};
use crate::serve::failure::{Outcome, blocking, internal};
use crate::serve::metrics::METRICS_TYPE;
use crate::serve::spool::Spooled;
use crate::serve::state::State;
use crate::serve::store::AccountFolder;
use axum::extract::{self, Path};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Extension, Json, Router, middleware};
use serde_json::json;
use std::sync::Arc;

type Shared = extract::State<Arc<State>>;

pub(super) fn router(state: Arc<State>) -> Router {
    let index = json!({"protocols": [1], "description": "/v1/openapi.json", "models": MODELS});
    Router::new()
        .route("/", get(Json(index)))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .route("/v1/openapi.json", get(([(CONTENT_TYPE, "application/json")], OPENAPI)))
        .route("/v1/account", get(account))
        .route("/v1/account/keys", delete(delete_all_keys))
        .route("/v1/models", get(catalogue))
        .route("/v1/models/{model}", get(summary))
        .route("/v1/models/{model}/plan", get(plan))
        .route(
            "/v1/models/{model}/keys/{key}",
            get(keys::find).put(keys::upload).delete(keys::delete),
        )
        .route("/v1/models/{model}/keys/{key}/jobs", post(jobs::submit))
        .route("/v1/jobs/{job}", get(jobs::fetch).delete(jobs::delete))
        .layer(middleware::from_fn_with_state(state.clone(), guard::guard))
        .with_state(state)
}

async fn health(state: Shared) -> Outcome<&'static str> {
    state.check_not_draining().map(|()| "ok\n")
}

async fn metrics(state: Shared) -> Outcome<Response> {
    let text = blocking(move || state.metrics.to_text().map_err(internal)).await?;
    Ok(([(CONTENT_TYPE, METRICS_TYPE)], text).into_response())
}

async fn account(Extension(account): Extension<AccountFolder>) -> Outcome<Json<Account>> {
    let name = account.holder.as_ref().map(|holder| holder.name.clone());
    blocking(move || Ok(Json(Account { name, rows: account.rows()?, keys: account.keys()? }))).await
}

async fn delete_all_keys(Extension(account): Extension<AccountFolder>) -> Outcome<StatusCode> {
    if account.holder.is_none() {
        let detail = "the server has no tokens, so it cannot tell which keys are yours";
        return Err(Problem::new(ProblemKind::Forbidden, detail, "delete each key by its name"));
    }
    blocking(move || account.delete_all_keys()).await.map(|()| StatusCode::NO_CONTENT)
}

async fn catalogue(state: Shared) -> Json<Catalogue> {
    Json(Catalogue { models: state.models.iter().map(|model| model.summary.clone()).collect() })
}

async fn summary(state: Shared, Path(model): Path<String>) -> Outcome<Json<ModelSummary>> {
    Ok(Json(state.model(&model)?.summary.clone()))
}

async fn plan(state: Shared, Path(model): Path<String>) -> Outcome<Response> {
    response::file(Spooled::Memory(state.model(&model)?.client_file.clone())).await
}
