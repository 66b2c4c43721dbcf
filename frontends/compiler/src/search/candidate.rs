//! The plans that a search compares.

use super::traffic::FREE_SECONDS;
use crate::cost::{CostModel, Work};
use crate::graph::file::PackingChoices;
use crate::graph::{AlignedGraph, NodeId};
use crate::lower::lower_as_chosen;
use crate::lower::rlwe::Spare;
use crate::plan::Contents;
use client::error::program::Outcome;
use client::plan::interface::Interface;
use client::prelude::ProgramError;
use ir::InstructionList;
use ir::analysis::{WorkKind, keys_of};
use specification::prelude::RlweKeyUse;
use std::collections::BTreeMap;
use std::iter::zip;
use std::sync::Arc;

/// The bytes of memory past which a plan counts as slower than it is.
const ROOMY: f64 = 8e9;
/// A plan that fits a budget wins unless it is slower by the square of this.
const OVER_BUDGET: f64 = 10.0;

/// A candidate keeps its list only if its maps have fewer terms than this. A larger winner is lowered once more, so
/// that the search holds one copy of the weights at a time.
pub(super) const SMALL_MAPS: usize = 1 << 19;

/// A plan that keeps its promise, with what was chosen and found on the way to it.
pub(crate) struct Candidate {
    pub interface: Arc<Interface>,
    pub tensors: Arc<AlignedGraph>,
    pub choices: PackingChoices,
    /// What the planner makes least, in seconds.
    pub cost: f64,
    /// The seconds of its query, its reply and its share of the key. The cost has those past the free ones.
    pub link_seconds: f64,
    /// The number of its instructions and plaintexts.
    pub list_size: usize,
    pub key_uses: KeyUses,
    pub resident_memory: u64,
    pub failure_probability: f64,
    pub spare: Spare,
    /// How each transfer between parties travels.
    pub transfers: BTreeMap<NodeId, Vec<(usize, u32)>>,
    contents: Option<Contents>,
}

/// How many ciphertexts the keys of a plan switch in a run.
#[derive(Clone, Copy, Default)]
pub(crate) struct KeyUses {
    pub relinearizations: usize,
    /// The mean over the other keys.
    pub rotations_of_each: usize,
}

impl KeyUses {
    fn of(list: &InstructionList) -> Self {
        let mut counts = BTreeMap::new();
        for index in 0..list.instructions().len() {
            for ((purpose, _), result) in zip(keys_of(list, index), list.results(index)) {
                *counts.entry(purpose).or_default() += list.state(result).count;
            }
        }
        Self {
            relinearizations: counts.remove(&RlweKeyUse::Relinearize).unwrap_or(0),
            rotations_of_each: counts.values().sum::<usize>() / counts.len().max(1),
        }
    }
}

impl Candidate {
    /// Returns a candidate with nothing to spare, and no transfer.
    pub(super) fn new(
        contents: Contents,
        choices: PackingChoices,
        model: &CostModel,
        memory: Option<u64>,
        link_seconds: f64,
    ) -> Self {
        let list = &contents.list;
        let is_small = contents.list.is_on_tfhe() || contents.tensors.graph.map_size() < SMALL_MAPS;
        Self {
            interface: contents.interface.clone(),
            tensors: contents.tensors.clone(),
            choices,
            cost: objective(&contents, model, memory, link_seconds),
            link_seconds,
            list_size: list.instructions().len() + list.plaintext_ids().len(),
            key_uses: if link_seconds > FREE_SECONDS {
                KeyUses::of(list)
            } else {
                KeyUses::default()
            },
            resident_memory: contents.resident_memory(),
            failure_probability: contents.estimate.failure_probability,
            spare: Spare { levels: 0, bits: 0.0 },
            transfers: BTreeMap::new(),
            contents: is_small.then_some(contents),
        }
    }

    /// Returns the candidate's list, if it has kept that.
    pub(super) fn list(&self) -> Option<&InstructionList> {
        self.contents.as_ref().map(|contents| &contents.list)
    }

    /// Returns the number of TFHE lookups in a run.
    pub(super) fn lookups(&self) -> f64 {
        self.contents.as_ref().map_or(0.0, |contents| contents.estimate.total.lookups)
    }

    /// Returns the winner's contents, with its list simplified. On TFHE the backend does `lanes` lookups at once.
    pub(super) fn into_contents(self, lanes: usize) -> Outcome<Contents> {
        let (list, noise) = match self.contents {
            // TFHE has one candidate, which was simplified before its lookups were counted.
            Some(contents) if contents.list.is_on_tfhe() => return Ok(contents),
            Some(contents) => (contents.list, contents.noise),
            None => lower_as_chosen(&self.tensors, &self.interface, &self.choices)?,
        };
        Contents::new(self.interface, self.tensors, ir::simplify(list), noise, lanes)
    }
}

/// Returns what the planner makes least: the time of a run, with that of encrypting its inputs and of reading its
/// keys once, and the seconds on the link that are not free. Memory past a budget counts against it, and else memory that few machines have.
fn objective(
    contents: &Contents,
    model: &CostModel,
    memory: Option<u64>,
    link_seconds: f64,
) -> f64 {
    let Contents { interface, list, estimate, .. } = contents;
    let inputs = list.inputs().filter(|(input, _)| input.port < interface.inputs.len());
    let input_bytes: u64 = inputs.map(|(_, value)| estimate.bytes(list, value)).sum();
    let mut work: Work = estimate.total;
    work.rlwe[WorkKind::Encoding] += (input_bytes / 8) as f64;
    work.rlwe[WorkKind::Sum] += (contents.key_memory() / 8) as f64 / 4.0;
    let excess = match memory.map(|budget| contents.resident_memory() as f64 / budget.max(1) as f64)
    {
        Some(ratio) if ratio > 1.0 => OVER_BUDGET * ratio,
        Some(_) => 1.0,
        None => (contents.peak_memory() as f64 / ROOMY).max(1.0),
    };
    let seconds = model.rates(&interface.parameters).time(&work).as_secs_f64();
    (seconds + (link_seconds - FREE_SECONDS).max(0.0)) * excess * excess
}

/// The cheapest candidate so far, or else the most telling refusal.
#[derive(Default)]
pub(super) struct Best(Option<Outcome<Candidate>>);

impl Best {
    /// Keeps an offer if it is better, and returns whether it is.
    pub(super) fn offer(&mut self, offer: Outcome<Candidate>) -> bool {
        let excess = |error: &ProgramError| {
            if let ProgramError::ErrorOutOfReach { requested, reached, .. } = error {
                reached / requested
            } else if let ProgramError::Parameters(_) = error {
                f64::INFINITY
            } else {
                f64::MAX
            }
        };
        let is_better = match (&offer, &self.0) {
            (Ok(candidate), Some(Ok(known))) => candidate.cost < known.cost,
            (Err(_), Some(Ok(_))) => false,
            (Err(error), Some(Err(known))) => excess(error) < excess(known),
            (Ok(_), Some(Err(_))) | (_, None) => true,
        };
        if is_better {
            self.0 = Some(offer);
        }
        is_better
    }

    /// Returns the cost of the best candidate, which is infinite if there is none.
    pub(super) fn cost(&self) -> f64 {
        if let Some(Ok(candidate)) = &self.0 { candidate.cost } else { f64::INFINITY }
    }

    /// Returns the best candidate's seconds on the link, which are 0 if there is none.
    pub(super) fn link_seconds(&self) -> f64 {
        if let Some(Ok(candidate)) = &self.0 { candidate.link_seconds } else { 0.0 }
    }

    pub(super) fn is_found(&self) -> bool {
        matches!(self.0, Some(Ok(_)))
    }

    /// Returns whether there is no candidate only because the outputs' error was too large.
    pub(super) fn lacks_precision(&self) -> bool {
        matches!(self.0, Some(Err(ProgramError::ErrorOutOfReach { .. })))
    }

    pub(super) fn result(self) -> Outcome<Candidate> {
        self.0.expect("something was tried")
    }
}
