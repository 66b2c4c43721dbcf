//! What a plan promises and takes, as the fields of `pozzolan.Explanation`.

use client::plan::explanation::SchemePart;
use pozzolan::prelude::{Explanation, ModelClientPlan};
use pyo3::prelude::*;

/// The width of the names in the table that `pozzolan explain` prints.
const NAME_WIDTH: usize = 21;

#[derive(IntoPyObject)]
pub(crate) struct Facts {
    scheme: String,
    /// The scheme of each part, with the place of the first operation that needs it.
    parts: Vec<(String, Option<String>)>,
    security: Option<u32>,
    error_bound: f64,
    seconds: f64,
    peak_memory: u64,
    evaluation_key_bytes: u64,
    query_bytes: u64,
    reply_bytes: u64,
    bootstraps: u64,
    /// The name and the value of each line of the table.
    table: Vec<(String, String)>,
    disclosures: Vec<String>,
}

impl Facts {
    pub(crate) fn new(plan: &Explanation, model: Option<&ModelClientPlan>) -> Self {
        let disclosures = model.map_or_else(Vec::new, ModelClientPlan::disclosures);
        let text = cli::explain(plan, model);
        let lines = text.lines().filter(|line| !disclosures.iter().any(|own| own == line));
        let table = lines.filter_map(|line| line.split_at_checked(NAME_WIDTH));
        let part = |part: &SchemePart| {
            (part.scheme.to_string(), part.forced_by.as_ref().map(|origin| origin.place()))
        };
        Self {
            scheme: plan.scheme.to_string(),
            parts: plan.parts.iter().map(part).collect(),
            security: plan.security.map(|level| level as u32),
            error_bound: model.map_or(plan.error_bound, ModelClientPlan::flooded_error),
            seconds: plan.time.as_secs_f64(),
            peak_memory: plan.peak_memory,
            evaluation_key_bytes: plan.evaluation_key_bytes,
            query_bytes: plan.input_bytes,
            reply_bytes: plan.output_bytes,
            bootstraps: plan.bootstraps,
            table: table.map(|(name, value)| (name.trim_end().into(), value.into())).collect(),
            disclosures,
        }
    }
}
