//! What a plan promises and takes.

use crate::origin::Origin;
use crate::plan::answers::Answer;
use crate::plan::files::parts::{all_key_bytes, input_bytes, port_bytes, reply_bytes};
use crate::plan::flooding::ReplyBudget;
use crate::plan::interface::{Interface, Parameters};
use crate::plan::spool::HELD_BYTES;
use crate::plan::table::TableShape;
use crate::scheme::Scheme;
use backend_default::prelude::{RlweParameters, Security};
use commons::parameters::TfheParameters;
use specification::prelude::RlweScheme;
use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

pub use crate::units::size;

/// The guarantees and the estimated costs of a `Plan`, which are known before any key exists. `Display` prints them as
/// a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The scheme that the plan's inputs are encrypted in, and that it runs on up to any switch to TFHE.
    pub scheme: Scheme,
    /// The scheme of each part of the plan, in the order that they run.
    pub parts: Vec<SchemePart>,
    /// The table whose columns stream through the plan, if it has one. The time and the inputs are for all of its rows.
    pub table: Option<TableShape>,
    /// The totals, such as counts and sums, that the key's owner decrypts and then computes the outputs from.
    pub totals: Vec<String>,
    /// The parameters for CKKS, BGV or BFV. With two sets, each computes a residue of every integer.
    pub rlwe_parameters: Vec<RlweParameters>,
    /// The parameters for TFHE, if a part runs on it.
    pub tfhe_parameters: Option<TfheParameters>,
    /// The level of security, unless the parameters are insecure.
    pub security: Option<Security>,
    /// The base-2 logarithm of the probability that a run gives a wrong integer, or a real outside the error bound.
    pub log2_failure_probability: f64,
    /// How far any real output can be from its exact value. Integers are exact.
    pub error_bound: f64,
    /// How many replies one key may decrypt for others to see.
    pub reply_budget: ReplyBudget,
    /// Whether the server floods its replies, so that their noise hides its constants (circuit privacy).
    pub hides_program: bool,
    /// How many rows of a batch lie side by side in a ciphertext.
    pub rows_per_ciphertext: usize,
    /// Whether the plan is an affine map that is packed in coefficients. Only the rows in use are then sent.
    pub is_in_coefficients: bool,
    /// The number of parts in the evaluation key, for CKKS, BGV or BFV.
    pub key_count: usize,
    /// About how many bootstraps a run takes: TFHE's lookups, or CKKS's refreshes.
    pub bootstraps: u64,
    /// The estimated time of a run.
    pub time: Duration,
    /// The extra time of an executor's first run, which encodes the constants.
    pub preparation_time: Duration,
    /// The estimated bytes of keys, constants and values that a run on one thread holds at once.
    pub peak_memory: u64,
    /// The part of the peak memory that holds encoded constants, which are kept for later runs. This is 0 in a client's
    /// plan, which hides the figure.
    pub kept_memory: u64,
    /// The length of the evaluation key's file.
    pub evaluation_key_bytes: u64,
    /// The length of the encrypted inputs' file.
    pub input_bytes: u64,
    /// The part of that length which is for the inputs that are in memory at once.
    #[doc(hidden)]
    pub held_input_bytes: u64,
    /// The length of the encrypted outputs' file.
    pub output_bytes: u64,
    /// The three slowest operations of your program, with the slowest first. The list is empty in a client's plan.
    pub costliest: Vec<OperationCost>,
}

/// One part of a plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SchemePart {
    /// The scheme that the part runs on.
    pub scheme: Scheme,
    /// The first operation that needs this scheme. This is `None` for a part that only adds and multiplies integers,
    /// and in a client's plan.
    pub forced_by: Option<Origin>,
}

/// The estimated time of all the instructions that one operation of your program was compiled to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OperationCost {
    /// The operation and its place in your code. A bootstrap is attributed to the value that it refreshes.
    pub origin: Origin,
    /// The operation's estimated time in a run.
    pub time: Duration,
}

impl OperationCost {
    /// Returns the cost of an operation that takes this long.
    #[doc(hidden)]
    pub fn new(origin: Origin, time: Duration) -> Self {
        Self { origin, time }
    }
}

/// What only a plan's graph tells: the bits of its failure probability, its bootstraps, the nanoseconds of a
/// run and of its preparation, and its peak memory.
#[derive(Clone, Copy, PartialEq)]
pub struct CostSummary(pub [f64; 5]);

impl CostSummary {
    /// Returns the costs rounded for the worse, to whole bits and to counts with 4 significant bits.
    pub fn rounded(self) -> Self {
        let mut rounded = self.0.map(|count| {
            let count = (count.ceil() as u64).min(1 << 62);
            count.next_multiple_of(1 << count.max(8).ilog2() >> 3) as f64
        });
        rounded[0] = f64::from(self.0[0] as u32);
        Self(rounded)
    }
}

impl Explanation {
    /// Returns the explanation of a plan with this interface and these costs. It names no costliest operation.
    #[doc(hidden)]
    pub fn new(interface: &Interface, cost: CostSummary, error_bound: f64) -> Self {
        let parameters = &interface.parameters;
        let [failure_bits, bootstraps, time, preparation, memory] = cost.0;
        let [evaluation_key_bytes, _] = all_key_bytes(interface).expect("it was checked");
        let of_parts =
            [parameters].into_iter().chain(interface.tail.iter().map(|it| &it.parameters));
        let mut tfhe_parameters = None;
        let mut key_count = 0;
        for parameters in of_parts.clone() {
            match parameters {
                Parameters::Tfhe(tfhe) => tfhe_parameters = Some(*tfhe),
                Parameters::Rlwe(sets) => key_count = sets.iter().map(|(_, keys)| keys.len()).sum(),
            }
        }
        let part =
            |parameters: &Parameters| SchemePart { scheme: parameters.scheme(), forced_by: None };
        let totals = BTreeSet::from_iter(interface.answers.iter().flat_map(Answer::outputs));
        Self {
            scheme: parameters.scheme(),
            parts: of_parts.clone().map(part).collect(),
            table: interface.table(),
            totals: totals.into_iter().map(String::from).collect(),
            rlwe_parameters: parameters.sets().cloned().collect(),
            tfhe_parameters,
            security: of_parts.map(security).min().flatten(),
            log2_failure_probability: -failure_bits,
            error_bound,
            reply_budget: interface.reply_budget(),
            hides_program: interface.policy.hides_program() && !interface.is_joint(),
            rows_per_ciphertext: match &interface.coefficients {
                Some(layout) => layout.block_rows(),
                None => interface.slot_layout.block_rows().min(interface.slot_layout.rows),
            },
            is_in_coefficients: interface.coefficients.is_some(),
            key_count,
            bootstraps: bootstraps as u64,
            time: Duration::from_nanos(time as u64),
            preparation_time: Duration::from_nanos(preparation as u64),
            peak_memory: memory as u64,
            kept_memory: 0,
            evaluation_key_bytes,
            input_bytes: input_bytes(interface),
            held_input_bytes: held_input_bytes(interface),
            output_bytes: reply_bytes(interface),
            costliest: Vec::new(),
        }
    }
}

/// Returns the length in a file of the inputs that a query holds in memory, with the largest that it spools.
fn held_input_bytes(interface: &Interface) -> u64 {
    let all = input_bytes(interface);
    let alone = |port| port_bytes(interface, std::slice::from_ref(port), false);
    match interface.inputs.iter().map(alone).max() {
        // An input takes at least twice its length in memory.
        Some(largest) if interface.parameters.scheme() != Scheme::Tfhe => {
            all.min(HELD_BYTES / 2 + 2 * largest)
        }
        _ => all,
    }
}

/// Returns the lowest level of security among the parameter sets, or `None` if the secure constructor refuses one.
fn security(parameters: &Parameters) -> Option<Security> {
    if let Parameters::Tfhe(tfhe) = parameters {
        return TfheParameters::new(tfhe.settings()).is_ok().then_some(Security::Bits128);
    }
    let level = |set: &RlweParameters| {
        RlweParameters::new(set.settings().clone()).is_ok().then_some(set.settings().security)
    };
    parameters.sets().map(level).min().flatten()
}

fn line(f: &mut fmt::Formatter<'_>, name: &str, value: String) -> fmt::Result {
    writeln!(f, "{name:<21}{value}")
}

/// Writes the first lines of an explanation's table: the scheme and its RLWE parameters.
pub fn write_scheme(
    f: &mut fmt::Formatter<'_>,
    scheme: Scheme,
    sets: &[RlweParameters],
) -> fmt::Result {
    line(f, "scheme", scheme.to_string())?;
    for parameters in sets {
        let settings = parameters.settings();
        let bits: u32 = settings.levels.iter().flatten().chain(&settings.special).sum();
        let numbers = match settings.scheme {
            RlweScheme::Ckks { scale_bits } => format!("scale 2^{scale_bits}"),
            other => format!("t = {}", other.plaintext_modulus().unwrap_or(1)),
        };
        let size = settings.polynomial_size.0;
        let levels = parameters.top_level();
        line(f, "parameters", format!("N = {size}, top level {levels}, {bits} bits, {numbers}"))?;
    }
    Ok(())
}

/// Writes the lines that follow the parameters: the security, the failure probability and the error bound.
pub fn write_promise(
    f: &mut fmt::Formatter<'_>,
    security: Option<Security>,
    log2_failure_probability: f64,
    error_bound: f64,
) -> fmt::Result {
    line(f, "security", security.map_or("none".into(), |level| format!("{} bits", level as u32)))?;
    line(f, "failure probability", format!("2^{:.0}", log2_failure_probability.ceil()))?;
    let error = if error_bound > 0.0 { format!("{error_bound:.2e}") } else { "exact".into() };
    line(f, "error bound", error)
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_scheme(f, self.scheme, &self.rlwe_parameters)?;
        for (place, SchemePart { scheme, forced_by }) in self.parts.iter().enumerate() {
            if place > 0 {
                line(f, "then", scheme.to_string())?;
            }
            if let Some(origin) = forced_by.as_ref().filter(|_| self.tfhe_parameters.is_some()) {
                line(f, "because of", origin.one_line())?;
            }
        }
        if let Some(settings) = self.tfhe_parameters.map(|tfhe| tfhe.settings()) {
            let n = settings.lwe_dimension.0;
            let size = settings.polynomial_size.0;
            let bits = settings.message_bits;
            line(f, "parameters", format!("n = {n}, N = {size}, {bits}-bit lookups"))?;
        }
        write_promise(f, self.security, self.log2_failure_probability, self.error_bound)?;
        line(f, "server's flood", if self.hides_program { "yes" } else { "no" }.into())?;
        line(f, "replies for each key", self.reply_budget.to_string())?;
        let packing = if self.is_in_coefficients { ", in coefficients" } else { "" };
        line(f, "rows per ciphertext", format!("{}{packing}", self.rows_per_ciphertext))?;
        if let Some(table) = self.table {
            let most = if table.is_exact { "" } else { "up to " };
            line(
                f,
                "table",
                format!("{most}{} rows, in blocks of {}", table.rows, table.block_rows),
            )?;
        }
        if !self.totals.is_empty() {
            line(f, "totals in a reply", self.totals.len().to_string())?;
        }
        line(f, "bootstraps", self.bootstraps.to_string())?;
        let time = match self.preparation_time {
            Duration::ZERO => format!("{:.1?}", self.time),
            more => format!("{:.1?}, and {more:.1?} more the first time", self.time),
        };
        line(f, "time", time)?;
        line(f, "peak memory", size(self.peak_memory))?;
        line(f, "evaluation key", size(self.evaluation_key_bytes))?;
        line(f, "inputs", size(self.input_bytes))?;
        line(f, "outputs", size(self.output_bytes))?;
        for (place, OperationCost { origin, time }) in self.costliest.iter().enumerate() {
            let share = 100.0 * time.div_duration_f64(self.time.max(*time));
            let name = if place == 0 { "costliest" } else { "" };
            line(f, name, format!("{share:.0}%, {}", origin.one_line()))?;
        }
        Ok(())
    }
}
