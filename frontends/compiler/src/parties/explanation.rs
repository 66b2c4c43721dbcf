//! What a placed program promises, and what its parties send one another.

use crate::parties::party_plan::{Cargo, PartyPlan, Step};
use backend_default::prelude::{RlweParameters, Security};
use client::plan::declaration::Form;
use client::plan::explanation::{CostSummary, size, write_promise, write_scheme};
use client::plan::files::parts::{key_bytes, port_bytes};
use client::plan::interface::Interface;
use client::prelude::{Explanation, Scheme};
use client::rlwe::key_levels::public_key_bytes;
use commons::file::ENVELOPE_BYTES;
use std::collections::BTreeSet;
use std::fmt;

/// What a message holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Payload {
    /// The public key, for a party that only encrypts.
    PublicKey,
    /// The keys that one evaluator needs, with the public key.
    EvaluationKey,
    /// An input that was declared public, in the clear.
    PublicInput,
    /// An input, or what its owner has computed from it, encrypted.
    EncryptedInput,
    /// One evaluator's result, re-randomised, for another.
    Intermediate,
    /// An output, for the key's owner.
    SanitizedOutput,
    /// An output that the key's owner has decrypted.
    ClearOutput,
}

/// One message between two parties.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The sender.
    pub from: String,
    /// The receiver.
    pub to: String,
    /// What the message holds.
    pub payload: Payload,
    /// The input or the output, or `#1` and so on for a value that has no name. A key has none, and is sent only once.
    pub name: Option<String>,
    /// The message's exact length, without the link's own framing.
    pub bytes: u64,
}

/// What a placed program promises and sends, known before any key exists. `Display` gives it as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlacedExplanation {
    /// The program's scheme.
    pub scheme: Scheme,
    /// The scheme's parameters. With two sets, each computes a residue of every integer.
    pub rlwe_parameters: Vec<RlweParameters>,
    /// The level of security, unless the parameters are insecure.
    pub security: Option<Security>,
    /// The base-2 logarithm of the chance that a run breaks its promise.
    pub log2_failure_probability: f64,
    /// How far any real output can be from its exact value. Integers are exact.
    pub error_bound: f64,
    /// The keys, and then the messages of one run, in the order that they are sent in.
    pub transfers: Vec<Transfer>,
}

/// Returns the length of a public key's message. Each set of parameters has a message of its own.
pub fn public_key_file_bytes(set: &RlweParameters) -> u64 {
    ENVELOPE_BYTES + public_key_bytes(set).expect("nothing is written")[0]
}

impl Cargo {
    /// Returns the length of the message that holds this cargo.
    pub fn bytes(&self, interface: &Interface) -> u64 {
        match self {
            Self::PublicKey => interface.parameters.sets().map(public_key_file_bytes).sum(),
            Self::EvaluationKey(keys) => key_bytes(keys).expect("the keys were checked")[0],
            Self::PublicInput(input) | Self::ClearOutput(input) => {
                ENVELOPE_BYTES + 8 * (1 + input.len() as u64)
            }
            Self::Encrypted(port) => {
                let is_output = port.declared.form == Form::Sanitized;
                port_bytes(interface, std::slice::from_ref(port), is_output)
            }
        }
    }
}

impl Transfer {
    pub(super) fn new(from: &str, to: &str, cargo: &Cargo, interface: &Interface) -> Self {
        let (payload, declared) = match cargo {
            Cargo::PublicKey => (Payload::PublicKey, None),
            Cargo::EvaluationKey(_) => (Payload::EvaluationKey, None),
            Cargo::PublicInput(input) => (Payload::PublicInput, Some(input)),
            Cargo::ClearOutput(output) => (Payload::ClearOutput, Some(output)),
            Cargo::Encrypted(port) => match port.declared.form {
                Form::Usual | Form::Public => (Payload::EncryptedInput, Some(&port.declared)),
                Form::Relayed(_) => (Payload::Intermediate, Some(&port.declared)),
                Form::Sanitized
                | Form::Flag
                | Form::Shares
                | Form::Switched
                | Form::SwitchedSign => (Payload::SanitizedOutput, Some(&port.declared)),
            },
        };
        let name = declared.map(|declared| declared.name.clone());
        let bytes = cargo.bytes(interface);
        Self { from: from.to_owned(), to: to.to_owned(), payload, name, bytes }
    }
}

impl PartyPlan {
    /// Returns what the program promises, and what this party sends and receives.
    pub fn explain(&self) -> PlacedExplanation {
        let interface = &self.interface;
        let transfers = self.steps.iter().map(|Step { peer, sends, cargo }| {
            let [from, to] = if *sends { [self.name(), peer] } else { [peer, self.name()] };
            Transfer::new(from, to, cargo, interface)
        });
        let cost = CostSummary([self.failure_bits.into(), 0.0, 0.0, 0.0, 0.0]);
        let Explanation { scheme, rlwe_parameters, security, log2_failure_probability, .. } =
            Explanation::new(interface, cost, 0.0);
        PlacedExplanation {
            scheme,
            rlwe_parameters,
            security,
            log2_failure_probability,
            error_bound: if scheme == Scheme::Ckks { interface.policy.error } else { 0.0 },
            transfers: transfers.collect(),
        }
    }
}

impl PlacedExplanation {
    /// Returns the bytes that one party sends another, for the keys and one run.
    pub fn bytes(&self, from: &str, to: &str) -> u64 {
        self.between(from, to).map(|transfer| transfer.bytes).sum()
    }

    /// Returns each sender and receiver that has a message, in alphabetical order.
    pub fn directions(&self) -> Vec<(&str, &str)> {
        let all =
            self.transfers.iter().map(|Transfer { from, to, .. }| (from.as_str(), to.as_str()));
        Vec::from_iter(BTreeSet::from_iter(all))
    }

    fn between(&self, from: &str, to: &str) -> impl Iterator<Item = &Transfer> {
        self.transfers.iter().filter(move |transfer| transfer.from == from && transfer.to == to)
    }
}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PublicKey => "public key",
            Self::EvaluationKey => "evaluation key",
            Self::PublicInput => "public input",
            Self::EncryptedInput => "encrypted input",
            Self::Intermediate => "encrypted value",
            Self::SanitizedOutput => "sanitized output",
            Self::ClearOutput => "clear output",
        })
    }
}

impl fmt::Display for PlacedExplanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_scheme(f, self.scheme, &self.rlwe_parameters)?;
        write_promise(f, self.security, self.log2_failure_probability, self.error_bound)?;
        for (from, to) in self.directions() {
            let direction = format!("{} to {}", from.escape_debug(), to.escape_debug());
            writeln!(f, "{direction:<20} {}", size(self.bytes(from, to)))?;
            for Transfer { payload, name, bytes, .. } in self.between(from, to) {
                let name = name.as_ref().map_or(", once".into(), |name| format!(" {name:?}"));
                writeln!(f, "  {:<19}{payload}{name}", size(*bytes))?;
            }
        }
        Ok(())
    }
}
