//! A plan's contract, and its cheaper alternatives, in words.

use crate::report::{ROWS, count, size};
use pozzolan::prelude::{CheaperPlan, Contract, Explanation, ModelClientPlan, ModelCompiler};
use std::time::Duration;

/// After this long no more alternatives are forecast, so that a refusal comes soon.
const PATIENCE: Duration = Duration::from_secs(4);

/// A measured plan that took longer than this gets no forecasts of its alternatives.
const SLOW_PLANNING: Duration = Duration::from_secs(15);

/// A plan is large if its keys or its memory come to so many bytes.
const LARGE_BYTES: u64 = 1_000_000_000;

/// Returns the contract's name, and what it promises.
pub(super) fn promise(plan: &ModelClientPlan) -> String {
    let contract = plan.contract();
    let meaning = match contract {
        Contract::Checked => "the error is proved for each row that passes the range check".into(),
        Contract::Measured(seen) => format!(
            "a logit was off by {} at most on {}, of which the range check refused {:.1}%; unlike rows have no bound",
            seen.largest_error,
            count(seen.rows, ROWS),
            100.0 * seen.refused_rows as f64 / seen.rows as f64
        ),
        Contract::Trusted => {
            "this plan of release 0.1 has no range check, so compile the model again".into()
        }
        _ => "the error holds for every row that `encrypt` accepts".into(),
    };
    format!("{contract}: {meaning}")
}

/// Returns where the ranges inside a model that has some are from.
pub(super) fn inner_ranges(plan: &ModelClientPlan) -> String {
    match plan.contract() {
        Contract::Proved => "proved from the inputs' ranges".into(),
        Contract::Trusted => "taken from the sample, so the error bound is statistical".into(),
        _ => format!(
            "taken from the sample, and checked under encryption by {} for each row",
            count(plan.flag_count(), ["flag", "flags"])
        ),
    }
}

/// Returns whether a plan takes gigabytes.
pub(super) fn is_large(plan: &Explanation) -> bool {
    plan.evaluation_key_bytes.max(plan.peak_memory) >= LARGE_BYTES
}

/// Returns a line for each other way to compile a model, with its cost. Each starts with a line break.
pub(super) fn alternatives(compiler: &ModelCompiler, known: Option<&Explanation>) -> String {
    let is_cheaper = |other: &CheaperPlan| {
        known.is_none_or(|known| {
            other.time < known.time || other.evaluation_key_bytes < known.evaluation_key_bytes / 2
        })
    };
    let line = |CheaperPlan { is_measured, error, time, evaluation_key_bytes, .. }| {
        let option = if is_measured { "--measured " } else { "" };
        let seconds = time.as_secs_f64().ceil();
        format!(
            "\n  {option}--error {error} would take roughly {seconds} s of one core for each batch, with keys of {}",
            size(evaluation_key_bytes)
        )
    };
    compiler.alternatives(PATIENCE).into_iter().filter(is_cheaper).map(line).collect()
}

/// Warns of a plan that takes gigabytes, and names the cheaper choices. Making the plan took `planning`.
pub(super) fn warn_if_large(
    compiler: &ModelCompiler,
    plan: &ModelClientPlan,
    cost: &Explanation,
    remedies: &str,
    planning: Duration,
) {
    if !is_large(cost) {
        return;
    }
    // Measuring once more would take a good part of the time that planning did.
    let is_slow = matches!(plan.contract(), Contract::Measured(_)) && planning > SLOW_PLANNING;
    let choices = if is_slow { String::new() } else { alternatives(compiler, Some(cost)) };
    eprintln!(
        "warning: this plan takes {} of keys and {} of memory; to take less, {remedies}{choices}",
        size(cost.evaluation_key_bytes),
        size(cost.peak_memory)
    );
}
