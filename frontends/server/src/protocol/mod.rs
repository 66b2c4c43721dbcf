//! Version 1 of the protocol, as `openapi.json` describes it. Keys, queries and replies travel as their files, and all else
//! is one of these JSON documents.

pub(crate) mod problem;

use inference::BATCH_HEAD_BYTES;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pozzolan::prelude::{Explanation, ModelClientPlan};
use rustls::crypto::CryptoProvider;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub(crate) const OPENAPI: &str = include_str!("openapi.json");
/// The path of the list of models. Each model's own path is below it.
pub(crate) const MODELS: &str = "/v1/models";
/// The media type of the library's files.
pub(crate) const FILE_TYPE: &str = "application/octet-stream";

/// Returns the cryptography of TLS, for both sides.
#[allow(deprecated, reason = "its key exchange is not post-quantum, which SECURITY.md says")]
pub(crate) fn tls_provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Returns the path of the model with this name.
pub(crate) fn model_path(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    format!("{MODELS}/{}", utf8_percent_encode(name, ESCAPED))
}

/// Returns the most bytes that one batch of a query takes.
pub(crate) fn query_bytes(plan: &Explanation) -> u64 {
    plan.input_bytes.saturating_add(BATCH_HEAD_BYTES)
}

/// Returns the most bytes that one batch of a reply takes.
pub(crate) fn reply_bytes(plan: &Explanation) -> u64 {
    plan.output_bytes.saturating_add(BATCH_HEAD_BYTES)
}

/// Returns what a batch that declares so many rows takes from a quota.
///
/// The server cannot see how many rows a batch really holds. Most plans clear the results of all but the declared rows.
/// A plan of trees answers them all, so each of its batches counts as full.
pub(crate) fn charged_rows(plan: &ModelClientPlan, declared: usize) -> u64 {
    if plan.plan().is_discreet() { declared as u64 } else { plan.rows() as u64 }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Catalogue {
    pub models: Vec<ModelSummary>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ModelSummary {
    pub name: String,
    /// The fingerprint of the plan, which its keys and queries carry.
    pub plan: String,
    pub rows_per_batch: u64,
    pub max_batches: u64,
    pub seconds_per_batch: f64,
    pub evaluation_key_bytes: u64,
    pub query_bytes_per_batch: u64,
    pub reply_bytes_per_batch: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct KeySummary {
    /// The fingerprint of the key's plan.
    pub plan: String,
    /// The fingerprint of the secret key, which its queries carry.
    pub fingerprint: String,
}

/// A job that has not ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct JobStatus {
    pub job: String,
    #[serde(flatten)]
    pub progress: JobProgress,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct JobProgress {
    pub state: JobState,
    /// The share of the estimated work that is done, from 0 to 1.
    pub progress: f64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum JobState {
    #[default]
    Queued,
    Running,
}

/// What a token has used of its quotas.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Account {
    /// The name of the token, unless the server has no tokens.
    pub name: Option<String>,
    /// The rows that the server has answered, over all its models. It counts none unless it has tokens.
    pub rows: Allowance,
    /// The evaluation keys that the server keeps.
    pub keys: Allowance,
}

/// How much of one quota is used.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Allowance {
    /// The amount that is used.
    pub used: u64,
    /// The most that may be used, if there is a limit.
    pub limit: Option<u64>,
}

impl Allowance {
    /// Returns how much may still be used, if there is a limit.
    pub fn left(self) -> Option<u64> {
        Some(self.limit?.saturating_sub(self.used))
    }
}
