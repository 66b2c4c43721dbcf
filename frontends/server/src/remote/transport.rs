//! One request to a server, and its response within a limit.

use super::address::Address;
use super::error::{AskError, Outcome};
use crate::protocol::problem::{Problem, printable};
use crate::protocol::{FILE_TYPE, tls_provider};
use rustls::pki_types::CertificateDer;
use serde::de::DeserializeOwned;
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};
use ureq::http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, EXPECT, RETRY_AFTER};
use ureq::http::{HeaderValue, Method, Request};
use ureq::tls::{Certificate, TlsConfig};
use ureq::{Agent, SendBody};

/// The most bytes of a JSON document from a server.
pub(super) const DOCUMENT_BYTES: u64 = 1 << 20;
/// A longer body is sent only once the server has agreed to take it, which costs a round trip.
const UNANNOUNCED_BYTES: u64 = 2 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest silence of a server. It may take this long to check and store a key of gigabytes.
const SILENCE: Duration = Duration::from_secs(120);
/// An idle connection is dropped before the server would close it.
const IDLE: Duration = Duration::from_secs(5);

pub(super) struct Transport {
    agent: Agent,
    pub base: String,
    authorization: Option<HeaderValue>,
    /// Whether a proxy has timed a request out. The server is then asked to answer at once.
    is_hurried: AtomicBool,
}

/// The body of a request.
pub(super) struct Payload<'a> {
    pub reader: &'a mut dyn Read,
    pub length: u64,
}

/// A response that is no refusal.
pub(super) struct Response {
    pub status: u16,
    pub body: Vec<u8>,
}

impl Response {
    pub(super) fn document<T: DeserializeOwned>(&self) -> Outcome<T> {
        serde_json::from_slice(&self.body).map_err(|error| AskError::malformed("a document", error))
    }
}

impl Transport {
    /// Makes a transport that trusts these certificates, or else the system's.
    pub(super) fn new(
        address: &Address,
        token: Option<&str>,
        roots: Option<&[CertificateDer]>,
    ) -> Outcome<Self> {
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect could take the token or a key elsewhere.
            .max_redirects(0)
            .user_agent(concat!("pozzolan/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(SILENCE))
            .timeout_per_write(Some(SILENCE))
            .max_idle_age(IDLE);
        if address.is_loopback() {
            config = config.proxy(None);
        }
        if address.has_tls() {
            let system = if roots.is_none() {
                rustls_native_certs::load_native_certs().certs
            } else {
                Vec::new()
            };
            let roots =
                roots.unwrap_or(&system).iter().map(|root| Certificate::from_der(root).to_owned());
            let tls = TlsConfig::builder()
                .root_certs(roots.into())
                .unversioned_rustls_crypto_provider(tls_provider());
            config = config.tls_config(tls.build());
        }
        Ok(Self {
            agent: config.build().into(),
            base: address.base(),
            authorization: token.map(authorization).transpose()?,
            is_hurried: AtomicBool::new(false),
        })
    }

    /// Sends a request with no body once, for a response of at most `limit` bytes.
    pub(super) fn call(&self, method: Method, path: &str, limit: u64) -> Outcome<Response> {
        self.send(method, path, None, limit)
    }

    /// Sends a request once.
    pub(super) fn send(
        &self,
        method: Method,
        path: &str,
        payload: Option<Payload>,
        limit: u64,
    ) -> Outcome<Response> {
        // A second's wait keeps a quick job to one request, and lets a long one show its progress.
        let wait = if self.is_hurried.load(Ordering::Relaxed) { "wait=0" } else { "wait=1" };
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base))
            .header("prefer", wait);
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let response = match payload {
            Some(Payload { reader, length }) => {
                request = request.header(CONTENT_TYPE, FILE_TYPE).header(CONTENT_LENGTH, length);
                if length > UNANNOUNCED_BYTES {
                    request = request.header(EXPECT, "100-continue");
                }
                request.body(SendBody::from_reader(reader)).map(|request| self.agent.run(request))
            }
            None => request.body(()).map(|request| self.agent.run(request)),
        };
        let response = response.map_err(|_| AskError::Url("it is too long"))?;
        let mut response = response.map_err(|error| self.failure(error))?;

        let status = response.status();
        // The reader refuses a body that reaches its limit.
        let limit = if status == 200 { limit.max(DOCUMENT_BYTES) } else { DOCUMENT_BYTES };
        let body = response.body_mut().with_config().limit(limit.saturating_add(1)).read_to_vec();
        if status.is_success() {
            return Ok(Response {
                status: status.as_u16(),
                body: body.map_err(|error| self.failure(error))?,
            });
        }
        self.is_hurried.fetch_or(status == 504, Ordering::Relaxed);
        let retry_after = response.headers().get(RETRY_AFTER).and_then(delay);
        Err(match body.ok().and_then(|body| Problem::from_json(&body)) {
            Some(problem) => Problem { retry_after, ..problem }.into(),
            None => {
                AskError::Status { url: self.base.clone(), status: status.as_u16(), retry_after }
            }
        })
    }

    fn failure(&self, error: ureq::Error) -> AskError {
        let cause = match &error {
            ureq::Error::Io(error) => error.to_string(),
            other => other.to_string(),
        };
        match error {
            ureq::Error::BodyExceedsLimit(_) => AskError::malformed("a response", "it is too long"),
            ureq::Error::Protocol(_) | ureq::Error::LargeResponseHeader(..) => {
                AskError::malformed("a response", cause)
            }
            ureq::Error::Rustls(_) | ureq::Error::Tls(_) => AskError::Tls(printable(&cause)),
            ureq::Error::Io(error)
                if error.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) =>
            {
                AskError::Tls(printable(&cause))
            }
            _ => AskError::Unreachable { url: self.base.clone(), cause },
        }
    }
}

fn authorization(token: &str) -> Outcome<HeaderValue> {
    let is_token = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    let value = HeaderValue::try_from(format!("Bearer {token}"));
    let mut value = value.ok().filter(|_| is_token).ok_or(AskError::Token)?;
    value.set_sensitive(true);
    Ok(value)
}

/// Reads a `Retry-After`, which is a number of seconds or a date.
fn delay(value: &HeaderValue) -> Option<Duration> {
    let text = value.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => Some(
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        ),
    }
}
