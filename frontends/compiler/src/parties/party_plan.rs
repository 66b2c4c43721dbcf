//! What one party is given of a placed program.

use crate::graph::{Graph, Node};
use crate::plan::Plan;
use client::error::program::{Outcome, require};
use client::plan::declaration::{Declaration, Form};
use client::plan::interface::{Interface, Parameters, Port};
use client::plan::number::ElementType;
use client::rlwe::key_levels::KeyLevels;
use specification::prelude::Fingerprint;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::mem::replace;
use std::sync::Arc;

/// One party's part of a placed program: what it sends and receives, and the operations that it does itself. It
/// has no constant and no operation of another party's, and no key.
///
/// Clones are cheap. It can be saved, and is checked again when it is loaded.
#[derive(Clone)]
pub struct PartyPlan {
    pub(crate) name: Arc<str>,
    pub(crate) key_owner: Arc<str>,
    /// An interface with no keys. Its ports are those of the steps, and its outputs are the sanitized ones.
    #[doc(hidden)]
    pub interface: Arc<Interface>,
    /// The whole program fails with a probability of at most `2^-failure_bits`.
    pub(crate) failure_bits: u32,
    #[doc(hidden)]
    pub steps: Arc<[Step]>,
    /// What the party computes in the clear. The outputs are what it encrypts.
    #[doc(hidden)]
    pub clear: Option<Arc<Graph>>,
    /// What the party computes on ciphertexts.
    #[doc(hidden)]
    pub plan: Option<Plan>,
}

/// One message, at one of its two ends.
#[derive(Clone)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Step {
    pub peer: String,
    pub sends: bool,
    pub cargo: Cargo,
}

/// What a message holds.
#[derive(Clone)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Cargo {
    PublicKey,
    /// Just the keys that these parameters list, and the public key.
    EvaluationKey(Parameters),
    PublicInput(Arc<Declaration>),
    Encrypted(Port),
    ClearOutput(Arc<Declaration>),
}

impl Cargo {
    /// Returns whether the message is sent once, and not in each run.
    #[doc(hidden)]
    pub fn is_key(&self) -> bool {
        matches!(self, Self::PublicKey | Self::EvaluationKey(_))
    }
}

/// What the plans of all parties have in common.
pub(super) struct Common {
    pub key_owner: String,
    /// Gives the parameters, the output policy and the fingerprint.
    pub interface: Interface,
    pub failure_bits: u32,
}

/// What one party computes.
pub(super) struct Part {
    pub clear: Option<Graph>,
    pub plan: Option<Plan>,
}

impl PartyPlan {
    pub(super) fn new(name: &str, common: &Common, steps: Vec<Step>, part: Part) -> Outcome<Self> {
        let ports = steps.iter().filter_map(|step| {
            if let Cargo::Encrypted(port) = &step.cargo { Some(port.clone()) } else { None }
        });
        let (outputs, inputs) = ports.partition(|port| port.declared.form == Form::Sanitized);
        let sets = common.interface.parameters.sets().map(|set| (set.clone(), KeyLevels::new()));
        let parameters = Parameters::Rlwe(sets.collect());
        let new = Self {
            name: name.into(),
            key_owner: common.key_owner.as_str().into(),
            interface: Interface { parameters, inputs, outputs, ..common.interface.clone() }.into(),
            failure_bits: common.failure_bits,
            steps: steps.into(),
            clear: part.clear.map(Arc::new),
            plan: part.plan,
        };
        require(new.is_playable(), "a party's transfers do not fit its part")?;
        Ok(new)
    }

    /// Returns the name of the party that the plan is for.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the parties that this one sends to or receives from, in alphabetical order.
    pub fn peers(&self) -> Vec<&str> {
        let peers = self.steps.iter().map(|step| step.peer.as_str());
        Vec::from_iter(BTreeSet::from_iter(peers))
    }

    /// Returns the fingerprint that the plans of all parties share. It is random, so it tells nothing of the
    /// program, and another compilation has another.
    pub fn fingerprint(&self) -> Fingerprint {
        self.interface.fingerprint
    }

    #[doc(hidden)]
    pub fn owns_key(&self) -> bool {
        self.name == self.key_owner
    }

    /// Returns whether each step has what it needs by its turn, and is one that the party's role allows.
    fn is_playable(&self) -> bool {
        let mut state = PartyState { has_public_key: self.owns_key(), ..PartyState::default() };
        if let Some(plan) = &self.plan {
            let own = plan.interface();
            if own.slot_layout != self.interface.slot_layout
                || own.policy.error != self.interface.policy.error
            {
                return false;
            }
            state.awaited_keys = Some(&own.parameters);
            state.inputs.extend(own.inputs.iter().map(|port| (&port.declared.name, port)));
            state.outputs.extend(own.outputs.iter().map(|port| (&port.declared.name, port)));
        }
        if let Some(graph) = &self.clear {
            if graph.nodes.iter().any(|node| node.encrypted) {
                return false;
            }
            // The first output of a name is the one that a run takes.
            for output in &graph.outputs {
                state.computed.entry(&output.name).or_insert(&graph[output.node]);
            }
        }
        self.steps.iter().all(|step| step.peer != *self.name && state.take(self, step))
            && state.awaited_keys.is_none()
            && state.inputs.is_empty()
            && state.outputs.is_empty()
    }
}

/// What a party has, and still waits for, after some of its steps.
#[derive(Default)]
struct PartyState<'a> {
    has_public_key: bool,
    /// Whether anything but a key has been sent or received.
    has_begun: bool,
    awaited_keys: Option<&'a Parameters>,
    /// The inputs of the party's plan that have not arrived.
    inputs: HashMap<&'a String, &'a Port>,
    /// The outputs of the party's plan that have not left.
    outputs: HashMap<&'a String, &'a Port>,
    /// The results of its part in the clear.
    computed: HashMap<&'a String, &'a Node>,
    decrypted: HashSet<&'a String>,
}

impl<'a> PartyState<'a> {
    /// Takes a party's next step, and returns whether that step is allowed.
    fn take(&mut self, party: &PartyPlan, Step { peer, sends, cargo }: &'a Step) -> bool {
        let owns_key = party.owns_key();
        let is_with_owner = **peer == *party.key_owner;
        self.has_begun |= !cargo.is_key();
        match cargo {
            _ if cargo.is_key() && (self.has_begun || *sends != owns_key) => false,
            _ if cargo.is_key() && owns_key => true,
            Cargo::PublicKey => is_with_owner && !replace(&mut self.has_public_key, true),
            Cargo::EvaluationKey(parameters) => {
                self.awaited_keys.take() == Some(parameters)
                    && is_with_owner
                    && !replace(&mut self.has_public_key, true)
            }
            Cargo::PublicInput(input) => !input.encrypted,
            Cargo::ClearOutput(output) => {
                let is_known =
                    if *sends { self.decrypted.contains(&output.name) } else { is_with_owner };
                is_known && !output.encrypted && output.kind != ElementType::Real
            }
            Cargo::Encrypted(port @ Port { declared, .. }) => match (&declared.form, sends) {
                (Form::Sanitized, false) => {
                    self.decrypted.insert(&declared.name);
                    owns_key
                }
                (Form::Flag | Form::Shares | Form::Switched | Form::SwitchedSign, _) => false,
                (_, false) => self.inputs.remove(&declared.name) == Some(port),
                (Form::Sanitized, true) => {
                    is_with_owner && self.outputs.remove(&declared.name) == Some(port)
                }
                (Form::Relayed(_), true) => {
                    let own = self.outputs.remove(&declared.name);
                    !is_with_owner && own.is_some_and(|own| own.declared == *declared)
                }
                (form @ (Form::Usual | Form::Public), true) => {
                    let node = self.computed.get(&declared.name);
                    node.is_some_and(|node| {
                        node.kind == declared.kind && node.len == declared.len()
                    }) && (*form == Form::Usual) == owns_key
                        && self.has_public_key
                        && !is_with_owner
                }
            },
        }
    }
}

impl From<&PartyPlan> for Fingerprint {
    fn from(plan: &PartyPlan) -> Self {
        plan.fingerprint()
    }
}

impl fmt::Debug for PartyPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartyPlan")
            .field("name", &self.name)
            .field("fingerprint", &self.fingerprint())
            .finish_non_exhaustive()
    }
}
