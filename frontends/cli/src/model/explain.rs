//! `pozzolan explain`.

use super::{advice, contract, kinds};
use crate::error::{Error, about, refusal};
use crate::files::server_plan_loader;
use crate::report::aligned;
use pozzolan::prelude::*;
use serde_json::json;
use std::io::{BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A client.plan or server.plan, or a plan that a program saved, for one server or for one party
    plan: PathBuf,
    /// Print one JSON object, which also has the inputs' ranges
    #[arg(long)]
    json: bool,
    /// Print the instructions on ciphertexts, with each value's level, scale and noise bound. They show the
    /// model's weights, so only a server's plan or a program's has them
    #[arg(long, conflicts_with = "json")]
    instructions: bool,
}

/// Lists the first few of some names, and the last.
pub(super) fn listed(names: &[String]) -> String {
    // A label that was not left out is most often the last.
    match names {
        [a, b, c, _, _, .., last] => format!("{a:?}, {b:?}, {c:?}, ..., {last:?}"),
        _ => Vec::from_iter(names.iter().map(|name| format!("{name:?}"))).join(", "),
    }
}

/// Returns the most that a printed real is off by. Where a flood adds to the plan's error, it is rounded up to
/// three digits.
pub(super) fn error_bound(plan: &ModelClientPlan) -> f64 {
    match plan.flooded_error() {
        bound if bound == plan.error() => bound,
        bound => format!("{:.2e}", 1.005 * bound).parse().expect("it is a number"),
    }
}

fn output_error(plan: &ModelClientPlan) -> String {
    match plan.is_label_only() {
        true => format!(
            "no wrong label, and none where the best score leads by under about {:.1e}",
            2.0 * plan.error()
        ),
        false => {
            format!("{} at most, printed to the nearest 1e{}", error_bound(plan), -plan.decimals())
        }
    }
}

/// Returns what `explain` prints of a plan, and of its model if it has one.
pub fn text(explanation: &Explanation, model: Option<&ModelClientPlan>) -> String {
    let Some(plan) = model else { return explanation.to_string() };
    let inputs = match plan.input_names() {
        [] => "in the table's order".into(),
        names => listed(names),
    };
    let mut lines = vec![("input columns", format!("{}: {inputs}", plan.inputs().len()))];
    for (index, kind) in input_kinds(plan).into_iter().enumerate() {
        lines.push((if index == 0 { "they take" } else { "" }, kind));
    }
    lines.extend([
        ("output columns", format!("{}: {}", plan.columns().len(), listed(plan.columns()))),
        ("output error", output_error(plan)),
    ]);
    lines.push(("contract", contract::promise(plan)));
    if !plan.has_trees() {
        lines.push(("inner ranges", contract::inner_ranges(plan)));
    }
    lines
        .push(("rows in a batch", format!("{}; the figures below are for one batch", plan.rows())));
    format!("{}{explanation}{}\n", aligned(&lines), plan.disclosures().join("\n"))
}

/// Returns a line for each kind of input. If there are several, each line names its inputs.
fn input_kinds(plan: &ModelClientPlan) -> Vec<String> {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for (index, input) in plan.inputs().iter().enumerate() {
        let kind = kinds::describe(input);
        let name =
            plan.input_names().get(index).cloned().unwrap_or_else(|| (index + 1).to_string());
        match groups.iter_mut().find(|(other, _)| *other == kind) {
            Some((_, names)) => names.push(name),
            None => groups.push((kind, vec![name])),
        }
    }
    match &groups[..] {
        [(kind, _)] => vec![kind.clone()],
        _ => groups.iter().map(|(kind, names)| format!("{kind}: {}", listed(names))).collect(),
    }
}

fn ring(set: &RlweParameters) -> serde_json::Value {
    json!({"polynomial_size": set.settings().polynomial_size.0, "top_level": set.top_level()})
}

fn operation(cost: &OperationCost) -> serde_json::Value {
    json!({"operation": cost.origin.to_string(), "seconds": cost.time.as_secs_f64()})
}

fn measurement(contract: Contract) -> serde_json::Value {
    let Contract::Measured(seen) = contract else { return serde_json::Value::Null };
    json!({"largest_error": seen.largest_error, "rows": seen.rows, "refused_rows": seen.refused_rows})
}

fn as_json(explanation: &Explanation, model: Option<&ModelClientPlan>) -> serde_json::Value {
    let model = model.map(|plan| {
        let input = |(index, range): (usize, RangeInclusive<f64>)| {
            json!({"name": plan.input_names().get(index), "min": range.start(), "max": range.end()})
        };
        let kind = |input: &ModelInput| {
            json!({"holds": kinds::holds(input), "missing": kinds::missing(input), "takes_infinities": input.takes_infinities})
        };
        json!({
            "inputs": Vec::from_iter(plan.ranges().into_iter().enumerate().map(input)),
            "input_kinds": Vec::from_iter(plan.inputs().iter().map(kind)),
            "has_trees": plan.has_trees(),
            "outputs": plan.columns(),
            "rows": plan.rows(),
            "error": error_bound(plan),
            "decimals": plan.decimals(),
            "bound": if plan.is_statistical() { "statistical" } else { "proved" },
            "contract": plan.contract().to_string(),
            "label_only": plan.is_label_only(),
            "flags": plan.flag_count(),
            "measurement": measurement(plan.contract()),
            "tail": plan.tail(),
            "disclosure": plan.disclosures().join(" "),
            "disclosures": plan.disclosures(),
        })
    });
    json!({
        "model": model,
        "scheme": explanation.scheme.to_string(),
        "parameters": Vec::from_iter(explanation.rlwe_parameters.iter().map(ring)),
        "security_bits": explanation.security.map(|level| level as u32),
        "log2_failure_probability": explanation.log2_failure_probability,
        "error_bound": explanation.error_bound,
        "server_floods_replies": explanation.hides_program,
        "replies_for_each_key": explanation.reply_budget.replies(),
        "budget_is_proved": matches!(explanation.reply_budget, ReplyBudget::Proved(_) | ReplyBudget::Unlimited),
        "rows_per_ciphertext": explanation.rows_per_ciphertext,
        "key_count": explanation.key_count,
        "bootstraps": explanation.bootstraps,
        "seconds": explanation.time.as_secs_f64(),
        "preparation_seconds": explanation.preparation_time.as_secs_f64(),
        "peak_memory_bytes": explanation.peak_memory,
        "evaluation_key_bytes": explanation.evaluation_key_bytes,
        "input_bytes": explanation.input_bytes,
        "output_bytes": explanation.output_bytes,
        "costliest": Vec::from_iter(explanation.costliest.iter().map(operation)),
    })
}

fn party_as_json(plan: &PartyPlan) -> serde_json::Value {
    let explanation = plan.explain();
    let mut traffic = Vec::new();
    for (from, to) in explanation.directions() {
        let mut transfers = Vec::new();
        for transfer in
            explanation.transfers.iter().filter(|sent| sent.from == from && sent.to == to)
        {
            let payload = transfer.payload.to_string();
            transfers
                .push(json!({"payload": payload, "name": transfer.name, "bytes": transfer.bytes}));
        }
        let bytes = explanation.bytes(from, to);
        traffic.push(json!({"from": from, "to": to, "bytes": bytes, "transfers": transfers}));
    }
    json!({
        "party": plan.name(),
        "fingerprint": plan.fingerprint().to_string(),
        "scheme": explanation.scheme.to_string(),
        "parameters": Vec::from_iter(explanation.rlwe_parameters.iter().map(ring)),
        "security_bits": explanation.security.map(|level| level as u32),
        "log2_failure_probability": explanation.log2_failure_probability,
        "error_bound": explanation.error_bound,
        "traffic": traffic,
    })
}

fn party_text(plan: &PartyPlan) -> String {
    let lines = [
        ("party", plan.name().escape_debug().to_string()),
        ("fingerprint", plan.fingerprint().to_string()),
    ];
    format!("{}{}", aligned(&lines), plan.explain())
}

/// Explains a file that holds any kind of plan but a party's.
fn read(path: &Path) -> Result<(Explanation, Option<ModelClientPlan>), FileError> {
    let is_other_kind = |error: &FileError| matches!(error, FileError::Kind { .. });
    match ModelClientPlan::load(path) {
        Err(error) if is_other_kind(&error) => {}
        model => return model.map(|model| (model.plan().explain(), Some(model))),
    }
    match server_plan_loader().load::<ModelServerPlan>(path) {
        Err(error) if is_other_kind(&error) => {}
        model => return model.map(|model| (model.plan().explain(), Some(model.client().clone()))),
    }
    match ClientPlan::load(path) {
        Err(error) if is_other_kind(&error) => Ok((Plan::load(path)?.explain(), None)),
        plan => Ok((plan?.explain(), None)),
    }
}

/// Returns the plan that a file holds for an evaluator to run, if it holds one.
fn read_runnable(path: &Path) -> Result<Option<Plan>, FileError> {
    Ok(match FileSummary::of(path)?.kind {
        Some(FileKind::ModelServerPlan) => {
            Some(server_plan_loader().load::<ModelServerPlan>(path)?.plan().clone())
        }
        Some(FileKind::PartyPlan) => PartyPlan::load(path)?.plan,
        Some(FileKind::ModelClientPlan | FileKind::ClientPlan) => None,
        _ => Some(Plan::load(path)?),
    })
}

fn print_instructions(path: &Path) -> Result<(), Error> {
    let Some(plan) = read_runnable(path).map_err(|error| about(path, error))? else {
        let cause = format!("{} has no instructions", path.display());
        return Err(refusal(
            cause,
            "give the plan of a side that computes on ciphertexts, such as server.plan",
        ));
    };
    let mut output = BufWriter::new(std::io::stdout().lock());
    write!(output, "{}", plan.instructions())?;
    Ok(output.flush()?)
}

pub(crate) fn run(Options { plan, json, instructions }: &Options) -> Result<(), Error> {
    if *instructions {
        return print_instructions(plan);
    }
    let shown = match PartyPlan::load(plan) {
        Ok(plan) if *json => format!("{}\n", party_as_json(&plan)),
        Ok(plan) => party_text(&plan),
        Err(FileError::Kind { .. } | FileError::Secret { .. }) => {
            let (explanation, model) = read(plan).map_err(|error| about(plan, error))?;
            advice::warn_unless_it_fits(&explanation);
            match json {
                true => format!("{}\n", as_json(&explanation, model.as_ref())),
                false => text(&explanation, model.as_ref()),
            }
        }
        Err(error) => return Err(about(plan, error)),
    };
    Ok(std::io::stdout().write_all(shown.as_bytes())?)
}
