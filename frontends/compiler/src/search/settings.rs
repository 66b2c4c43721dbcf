//! What a search is told, and the steps that every candidate goes through.

use super::candidate::Candidate;
use super::traffic::Link;
use crate::cost::CostModel;
use crate::graph::AlignedGraph;
use crate::graph::file::{PackingChoices, Placement};
use crate::lower::rlwe::{self, Lowered};
use crate::lower::{domains, lower_as_chosen};
use crate::packed::bootstraps::Bootstraps;
use crate::packed::transforms::Transforms;
use crate::packed::{PackedProgram, Prices, basis, pack_for_rlwe};
use crate::passes::polynomials::{Accuracy, Outside};
use crate::plan::Contents;
use crate::ports::{input_ports, other_inputs, output_ports};
use crate::release::{ReleaseBounds, check_outputs, divergence};
use backend_default::prelude::{RlweParameters, Security};
use client::error::program::{Outcome, require};
use client::plan::flooding::Flooding;
use client::plan::interface::{Interface, OutputPolicy, Parameters, Port};
use client::plan::layout::SlotLayout;
use client::plan::number::ElementType;
use client::prelude::Scheme;
use client::rlwe::bootstrap::BootstrapShape;
use client::rlwe::dft::BabyKeys;
use client::rlwe::key_levels::KeyLevels;
use commons::parameters::TfheParameters;
use commons::rlwe::Context;
use ir::{Domain, InstructionList, analysis};
use specification::prelude::{PolynomialSize, RlweKeyUse};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;
use std::sync::Arc;

/// A multi-bit lookup is the faster only where a thread has several at once. A plan may run on more threads than its model has.
const PAIRED_ROWS_FOR_EACH_LANE: usize = 16;
/// Fewer lookups than this save less time than it takes to send the multi-bit set's larger key.
const LEAST_PAIRED_LOOKUPS: f64 = 1000.0;

/// How the rows of a batch, which is the first axis of an input, go into ciphertexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// A ciphertext holds one element of many rows. Matrix products need no rotations.
    AcrossRows,
    /// A ciphertext holds whole rows, as far as they fit.
    WithinRow,
}

/// What the user has fixed, and what the outputs are to promise.
#[derive(Clone)]
pub(super) struct Settings {
    pub policy: OutputPolicy,
    pub security: Security,
    pub scheme: Option<Scheme>,
    pub packing: Option<Packing>,
    /// One plaintext modulus holds under 2 to this power of integers. Wider outputs take two.
    pub modulus_bits: u32,
    /// Whether the primes of BGV are fitted to each list.
    pub fits_primes: bool,
    /// What each approximation may be off by, if their error is measured and not proved.
    pub tolerance: Option<f64>,
    /// The part of its limit that the noise may come to, wherever a value is taken to be exact.
    pub noise_share: f64,
    /// How many holders' secrets add up to the key.
    pub holders: usize,
    pub rlwe: Option<RlweParameters>,
    pub tfhe: Option<TfheParameters>,
    pub insecure_size: Option<PolynomialSize>,
    pub memory: Option<u64>,
    pub model: CostModel,
    pub link: Link,
    /// The names of the inputs of the program that is being planned, before any pass drops one.
    pub input_names: Arc<[String]>,
}

/// A graph that is packed in one slot layout, with its bootstraps placed or on offer.
pub(super) struct Arrangement {
    pub transforms: Transforms,
    pub offers: Bootstraps,
    pub placement: Placement,
    pub program: PackedProgram,
}

impl Settings {
    /// Refuses settings that make no sense, or that contradict each other.
    pub(super) fn check(&self) -> Outcome {
        let error = self.policy.error;
        require(
            error > 0.0 && error.is_finite(),
            format_args!("the error is {error}: it must be finite, and above 0"),
        )?;
        let fixed = self.rlwe.as_ref().map(Scheme::of);
        let agree = fixed.zip(self.scheme).is_none_or(|(fixed, asked)| fixed == asked);
        require(agree, "the scheme that was asked for is not that of the parameters")
    }

    /// Returns a candidate with its cost. TFHE has only one, the parties of a placed program have other links, and the
    /// query of a forest is so large that the link would outweigh any time.
    pub(super) fn candidate(&self, contents: Contents, choices: PackingChoices) -> Candidate {
        let is_weighed = !contents.list.is_on_tfhe()
            && !self.policy.is_placed
            && !contents.tensors.graph.has_digits();
        let link_seconds = if is_weighed { self.link.seconds(&contents.interface) } else { 0.0 };
        Candidate::new(contents, choices, &self.model, self.memory, link_seconds)
    }

    /// Returns how near approximations must be, if they get a share of the error.
    pub(super) fn accuracy(&self, share: f64) -> Accuracy {
        self.tolerance
            .map_or(Accuracy::Proved(share * self.policy.inner_error()), Accuracy::Measured)
    }

    pub(super) fn outside(&self) -> Outside {
        if self.policy.is_discreet && self.tolerance.is_none() {
            Outside::BlowsUp
        } else {
            Outside::Unguarded
        }
    }

    /// Returns the one candidate on TFHE. Unless its parameters are fixed, it has the multi-bit set where that is faster.
    pub(super) fn tfhe_candidate(&self, tensors: Arc<AlignedGraph>) -> Outcome<Candidate> {
        let usual = self.tfhe_candidate_with(self.tfhe.unwrap_or_default(), tensors.clone())?;
        let is_wide = tensors.rows >= PAIRED_ROWS_FOR_EACH_LANE * self.model.lanes;
        if self.tfhe.is_some() || !is_wide || usual.lookups() < LEAST_PAIRED_LOOKUPS {
            return Ok(usual);
        }
        let paired = self.tfhe_candidate_with(TfheParameters::BITS_4_PAIRED, tensors);
        Ok(paired.ok().filter(|paired| paired.cost < usual.cost).unwrap_or(usual))
    }

    fn tfhe_candidate_with(
        &self,
        parameters: TfheParameters,
        tensors: Arc<AlignedGraph>,
    ) -> Outcome<Candidate> {
        let parameters = Parameters::Tfhe(parameters);
        let slots = parameters.slot_layout(tensors.rows, 1);
        let interface = self.interface(
            &tensors,
            (parameters, slots),
            self.policy,
            [input_ports(&tensors), output_ports(&tensors, self.policy)],
        );
        let choices = PackingChoices::default();
        let (list, noise) = lower_as_chosen(&tensors, &interface, &choices)?;
        let contents =
            Contents::new(interface, tensors, ir::simplify(list), noise, self.model.lanes)?;
        Ok(self.candidate(contents, choices))
    }

    /// Returns whether a key for each distance of some transforms would take too long to send. Forests have their basis.
    pub(super) fn should_share_keys(
        &self,
        tensors: &AlignedGraph,
        transforms: &Transforms,
        parameters: &RlweParameters,
    ) -> Outcome<bool> {
        let count = transforms.direct_key_count();
        let may_share = count > 0 && !self.policy.is_placed && !tensors.graph.has_digits();
        Ok(may_share && self.link.is_slow_for(parameters, count)?)
    }

    /// Makes some transforms share the keys that pay under some parameters, each for at least `key_cost` rotations.
    pub(super) fn share_keys(
        &self,
        tensors: &AlignedGraph,
        transforms: &mut Transforms,
        parameters: &RlweParameters,
        key_cost: u32,
    ) -> Outcome {
        let context = Context::of(parameters);
        let top = parameters.top_level();
        let lanes = transforms.slots.lanes;
        let bootstrapping = context.settings.bootstrapping;
        let mut free = BTreeSet::new();
        if bootstrapping.is_some() {
            for (purpose, level) in
                BootstrapShape::new(context, context.slot_count())?.keys(BabyKeys::Three)
            {
                if let RlweKeyUse::RotateLeft(slots @ 1..) = purpose
                    && level >= top
                    && slots.is_multiple_of(lanes)
                {
                    free.insert(slots / lanes);
                }
            }
        }
        let mut known = BTreeMap::new();
        transforms.share_keys(tensors, Vec::from_iter(free), |levels_used| {
            // Maps between bootstraps mostly end where the next one starts.
            let level = match bootstrapping {
                Some(split) => split.bottom_levels + 1,
                None => top.saturating_sub(levels_used).max(top.min(1)),
            };
            let prices = match known.entry(level) {
                Entry::Occupied(prices) => *prices.get(),
                Entry::Vacant(entry) => {
                    *entry.insert(self.link.prices(&self.model, parameters, level)?)
                }
            };
            Ok(Prices { key: prices.key.max(key_cost.into()), ..prices })
        })
    }

    /// Lowers an arrangement with some RLWE parameters, and returns the candidate if it keeps the promise.
    ///
    /// A key's noise depends on the highest level that it serves. So the first lowering finds the keys, and the
    /// second has them.
    pub(super) fn rlwe_candidate(
        &self,
        arrangement: &Arrangement,
        sets: Vec<RlweParameters>,
    ) -> Outcome<Candidate> {
        let Arrangement { transforms, offers, placement, program } = arrangement;
        let any_keys =
            Vec::from_iter(sets.iter().map(|set| Domain::with_any_key(Context::of(set))));
        let (mut lowered, mut bounds) = self.lower(program, &any_keys)?;
        let mut keys = analysis::keys(&lowered.list);
        for (keys, set) in zip(&mut keys, &sets) {
            for (key, level) in basis::keys(&program.tensors.graph, program.slots, set.top_level())
            {
                let highest = keys.entry(key).or_default();
                *highest = level.max(*highest);
            }
        }
        let is_final = offers.is_empty() && uses_keys_at_their_levels(&lowered.list, &keys);
        let parameters = Parameters::Rlwe(zip(sets, keys).collect());
        let mut bootstraps = offers.clone();
        bootstraps.retain(|node, _| lowered.bootstrapped.contains(node));
        if !is_final {
            drop(lowered);
            let repacked = (bootstraps != *offers)
                .then(|| pack_for_rlwe(&program.tensors, transforms, &bootstraps, placement))
                .transpose()?;
            (lowered, bounds) =
                self.lower(repacked.as_ref().unwrap_or(program), &domains(&parameters))?;
        }

        let Lowered { list, outputs, noise, spare, transfers, .. } = lowered;
        let policy = self.settle_budget(&parameters, &outputs, divergence(&bounds));
        let mut inputs = input_ports(&program.tensors);
        for (port, (id, _)) in zip(&mut inputs, program.tensors.graph.encrypted_inputs()) {
            port.shifts = program.shifts.get(&id).cloned().unwrap_or_default();
        }
        let interface = self.interface(
            &program.tensors,
            (parameters, program.slots),
            policy,
            [inputs, outputs],
        );
        let contents =
            Contents::new(interface, program.tensors.clone(), list, noise, self.model.lanes)?;
        let choices = PackingChoices {
            baby_steps: transforms.baby_steps(),
            bootstraps,
            placement: placement.clone(),
            shared_keys: transforms.shared_keys(),
        };
        let mut candidate = self.candidate(contents, choices);
        candidate.spare = spare;
        candidate.transfers = transfers;
        Ok(candidate)
    }

    /// Lowers a program and checks its outputs. It also returns the bounds of those.
    pub(super) fn lower(
        &self,
        program: &PackedProgram,
        domains: &[Arc<Domain>],
    ) -> Outcome<(Lowered, Vec<ReleaseBounds>)> {
        let lowered = rlwe::lower(
            program,
            domains,
            self.policy,
            output_ports(&program.tensors, self.policy),
        )?;
        let outputs = check_outputs(
            &lowered.list,
            &program.tensors.graph,
            (self.policy, program.slots),
            &lowered.outputs,
            &lowered.noise,
        )?;
        Ok((lowered, outputs))
    }

    fn interface(
        &self,
        tensors: &AlignedGraph,
        (parameters, slots): (Parameters, SlotLayout),
        policy: OutputPolicy,
        ports: [Vec<Port>; 2],
    ) -> Arc<Interface> {
        let others = other_inputs(tensors, &self.input_names, policy);
        Interface::new(parameters, slots, policy, ports, others).into()
    }

    /// Returns the policy of a plan that has been found, with the budget of replies that its noise supports.
    fn settle_budget(
        &self,
        parameters: &Parameters,
        outputs: &[Port],
        divergence: f64,
    ) -> OutputPolicy {
        let settle = |flooding: Flooding| match parameters.sets().next() {
            _ if flooding.is_proved => flooding.spend_slack(divergence),
            Some(set) if flooding.replies > 0 => {
                let reals = outputs
                    .iter()
                    .map(|port| &port.declared)
                    .filter(|output| output.kind == ElementType::Real);
                let replies = Flooding::estimated_replies(
                    Context::of(set).ring.size(),
                    reals.map(|output| output.len()).sum(),
                );
                Flooding { replies, ..flooding }
            }
            _ => flooding,
        };
        OutputPolicy { flooding: self.policy.flooding.map(settle), ..self.policy }
    }
}

/// Returns whether each key is used only at the level that it is made for. Lowering with just those keys would then
/// give the same list.
fn uses_keys_at_their_levels(list: &InstructionList, keys: &[KeyLevels]) -> bool {
    let mut uses = (0..list.instructions().len()).flat_map(|index| analysis::keys_of(list, index));
    uses.all(|(purpose, level)| keys.iter().all(|keys| keys.get(&purpose) == Some(&level)))
}
