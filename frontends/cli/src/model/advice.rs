//! What to change when a job does not fit the memory. An option with a value is named only once it is known to fit.

use crate::memory::Room;
use crate::report::size;
use inference::larger_errors;
use pozzolan::need;
use pozzolan::prelude::{
    Device, Explanation, ModelClientPlan, ModelCompiler, ModelServerPlan, Runtime,
};
use std::time::{Duration, Instant};

/// What makes trees cheaper, where no option of a plan does.
const FEWER_TREES: &str =
    "train fewer or shallower trees, or give a --grid if the inputs are integers";
const MEGABYTE: u64 = 1_000_000;
/// After this long the search for a milder setting ends, so that the refusal of a large model comes soon.
const PATIENCE: Duration = Duration::from_secs(5);

/// Returns the largest `--memory` that fits the room, as a user types it, if it is at least `least`.
fn budget(room: &Room, least: u64) -> Option<String> {
    let megabytes = room.assured() / MEGABYTE;
    (megabytes * MEGABYTE >= least).then(|| format!("--memory {megabytes}MB"))
}

/// Advises `evaluate`, which needs a budget of `least` bytes or more.
pub(super) fn for_evaluate(room: &Room, least: u64) -> String {
    match budget(room, least) {
        Some(option) => format!("use {option}, which keeps the rest on disk"),
        None => format!(
            "allow more memory, or compile a smaller plan: under any budget this one holds {} at once",
            size(least)
        ),
    }
}

/// Advises `keygen`. The client has no model, so it cannot try other plans.
pub(super) fn for_keygen(plan: &ModelClientPlan) -> String {
    if plan.has_trees() {
        return format!("allow more memory, or ask the server to {FEWER_TREES}");
    }
    "allow more memory, or ask the server for a plan with a smaller evaluation key, which `compile` \
     may find with a larger --error or with --memory"
        .into()
}

/// Advises `encrypt`, whose batch shrinks with its rows until they fill one ciphertext.
pub(super) fn for_encrypt(room: &Room, plan: &ModelClientPlan) -> String {
    let mut smaller = plan.plan().explain();
    let rows = smaller.rows_per_ciphertext;
    smaller.held_input_bytes /= plan.rows().div_ceil(rows) as u64;
    if rows < plan.rows() && need::encrypt(&smaller) <= room.assured() {
        return format!("ask the server to compile the model with --rows {rows}");
    }
    if plan.has_trees() {
        return "allow more memory, or ask the server to compile the model with fewer --rows, or with a --grid".into();
    }
    "allow more memory, or ask the server for a plan with smaller inputs, which `compile` may find \
     with fewer --rows or a larger --error"
        .into()
}

/// Advises `run`, by trying other plans. `compiler` has the settings that gave `plan`, which took `planning`.
pub(super) fn for_run(
    room: &Room,
    device: Device,
    plan: ModelServerPlan,
    compiler: ModelCompiler,
    planning: Duration,
) -> String {
    let rows = plan.client().rows();
    let error = plan.client().error();
    let has_trees = plan.client().has_trees();
    let in_steps = two_party_budget(room, &plan);
    // Another plan may take as much time and memory as this one.
    if let Some(steps) = in_steps.as_ref().filter(|_| planning > PATIENCE) {
        return steps.clone();
    }
    drop(plan);
    let fits = |rows: usize, error: f64| {
        let plan = compiler.clone().rows(rows).error(error).compile();
        plan.is_ok_and(|plan| need::run(&plan.plan().explain(), device) <= room.assured())
    };

    let fewer = (0..usize::BITS).step_by(2).map(|bits| 1 << bits).take_while(|&fewer| fewer < rows);
    if let Some(fewer) = mildest(fewer, |&fewer| fits(fewer, error)) {
        return format!("use --rows {fewer}");
    }
    let larger = larger_errors(error).rev();
    let larger = mildest(larger, |text| text.parse().is_ok_and(|error| fits(rows, error)));
    match (larger, in_steps) {
        (Some(error), None) => format!("use --error {error}, if the results may be that far off"),
        (Some(error), Some(steps)) => {
            format!("use --error {error}, if the results may be that far off, or {steps}")
        }
        (None, Some(steps)) => steps,
        (None, None) if has_trees => format!("allow more memory, or {FEWER_TREES}"),
        (None, None) => "allow more memory: no --rows or --error that was tried fits".into(),
    }
}

/// Tries settings from the most drastic on, for as long as they fit, and gives the last that did.
fn mildest<T>(settings: impl Iterator<Item = T>, fits: impl Fn(&T) -> bool) -> Option<T> {
    let start = Instant::now();
    let mut found = None;
    for setting in settings {
        if start.elapsed() > PATIENCE || !fits(&setting) {
            break;
        }
        found = Some(setting);
    }
    found
}

/// Returns the advice to run the parties' steps one by one, if each of them then fits.
fn two_party_budget(room: &Room, plan: &ModelServerPlan) -> Option<String> {
    let explanation = plan.plan().explain();
    if need::keygen(&explanation).max(need::encrypt(&explanation)) > room.assured() {
        return None;
    }
    let option = budget(room, Runtime::least_memory(plan.plan()).ok()?)?;
    Some(format!("go through `compile`, `keygen` and `encrypt`, and give `evaluate` {option}"))
}

/// Warns of a plan that this process could not evaluate whole. It may be meant for another machine.
pub(super) fn warn_unless_it_fits(plan: &Explanation) {
    let need = need::evaluate(plan, Device::Cpu);
    if let Some(shortage) = Room::measure().shortage("evaluating", need) {
        eprintln!("warning: {shortage}. Here `evaluate` would need --memory, or a smaller plan.");
    }
}
