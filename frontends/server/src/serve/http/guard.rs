//! What every request passes through: the refusal of web pages, the check of its token, and its line in the log.

use crate::protocol::problem::{Problem, ProblemKind, printable};
use crate::serve::failure::Outcome;
use crate::serve::queue::ClientId;
use crate::serve::state::{Hosts, State};
use crate::serve::store::AccountFolder;
use crate::serve::store::keys::KeyName;
use axum::extract::{self, MatchedPath, Request};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, PoisonError};
use std::time::Instant;

/// The routes that need no token. They tell nothing of the models or the clients.
const OPEN_ROUTES: [&str; 3] = ["/", "/healthz", "/v1/openapi.json"];

/// Returns whom a request is counted against, for fairness.
pub(super) fn client_id(account: &AccountFolder, key: &KeyName) -> ClientId {
    account.holder.as_ref().map_or_else(|| key.0.clone(), |holder| holder.name.as_str().into())
}

/// Lets a request through with its [`AccountFolder`], or refuses it. Every refusal leaves as a problem.
pub(super) async fn guard(
    extract::State(state): extract::State<Arc<State>>,
    mut request: Request,
    next: Next,
) -> Response {
    let start = Instant::now();
    // A path holds the names of keys and jobs, which are secret, so only its pattern is recorded.
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let route = matched.as_ref().map_or("other", MatchedPath::as_str);
    let method = request.method().clone();
    let peer = request.extensions().get::<SocketAddr>().map(SocketAddr::ip);

    let admitted = refuse_web_pages(&state.hosts, request.headers()).and_then(|()| {
        let needs_token = !OPEN_ROUTES.contains(&route);
        needs_token.then(|| authenticate(&state, request.headers())).transpose()
    });
    let account = admitted.as_ref().ok().cloned().flatten();
    if let Some(account) = &account {
        request.extensions_mut().insert(account.clone());
    }
    let mut response = match admitted {
        Ok(_) => with_problem(next.run(request).await),
        Err(problem) => problem.into_response(),
    };
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));

    let status = response.status().as_u16();
    state.metrics.count_request(route, status, start.elapsed());
    let is_routine = status == 200 && matches!(route, "/healthz" | "/metrics");
    if !is_routine {
        tracing::info!(
            method = printable(method.as_str()),
            route,
            status,
            problem = response.extensions().get::<ProblemKind>().map(|kind| kind.name()),
            account = account.as_ref().map(AccountFolder::name),
            peer = peer.map(tracing::field::display),
            seconds = start.elapsed().as_secs_f64(),
            "request"
        );
    }
    response
}

/// Turns a refusal of the router's own into a problem.
fn with_problem(response: Response) -> Response {
    if !response.status().is_client_error() || response.extensions().get::<ProblemKind>().is_some()
    {
        return response;
    }
    let (kind, detail) = match response.status() {
        StatusCode::NOT_FOUND => (ProblemKind::NotFound, "nothing is at this path"),
        StatusCode::METHOD_NOT_ALLOWED => {
            (ProblemKind::WrongMethod, "this path takes other methods")
        }
        _ => (ProblemKind::BadRequest, "the path is not valid"),
    };
    Problem::new(kind, detail, "GET /v1/openapi.json describes the protocol").into_response()
}

/// Refuses what a web page has made a browser send.
///
/// A browser marks a page's requests with `Origin` or `Sec-Fetch-Site`, except for a GET of the page's own site. A site can make
/// its name lead to this machine (DNS rebinding), but `Host` then has that name.
fn refuse_web_pages(hosts: &Hosts, headers: &HeaderMap) -> Outcome {
    if headers.contains_key(ORIGIN)
        || headers.get("sec-fetch-site").is_some_and(|site| site != "none")
    {
        let remedy = "use `pozzolan ask`, curl, or another program";
        return Err(Problem::new(
            ProblemKind::Forbidden,
            "the server does not answer web pages",
            remedy,
        ));
    }
    // A browser always sends a host, and a load balancer's health check may not.
    let Some(host) = headers.get(HOST) else { return Ok(()) };
    let authority = Authority::try_from(host.as_bytes());
    let name = authority.as_ref().map_or("", Authority::host).to_ascii_lowercase();
    let is_local = name == "localhost" || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    let is_allowed = match hosts {
        Hosts::Any => true,
        Hosts::Listed(names) => is_local || names.contains(&name),
        Hosts::ListedOrLocal(names) => is_local || names.contains(&name) || !name.contains('.'),
    };
    if is_allowed {
        return Ok(());
    }
    let detail = format!(
        "the server does not answer under the name {name:?}, which a web page may have chosen"
    );
    let remedy = "use its numeric address, or have its operator add that name with --allow-host";
    Err(Problem::new(ProblemKind::Forbidden, detail, remedy))
}

fn authenticate(state: &State, headers: &HeaderMap) -> Outcome<AccountFolder> {
    let tokens = state.tokens.read().unwrap_or_else(PoisonError::into_inner);
    let Some(tokens) = &*tokens else { return Ok(state.store.account(None)) };
    let credentials =
        headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let detail = match token.map(|(_, token)| tokens.holder(token.trim())) {
        Some(Some(holder)) => return Ok(state.store.account(Some(holder))),
        Some(None) => "the server does not know this token",
        None => "the server needs a token",
    };
    let remedy = "get a token from its operator, and send it as `Authorization: Bearer TOKEN`";
    Err(Problem::new(ProblemKind::Unauthorized, detail, remedy))
}
