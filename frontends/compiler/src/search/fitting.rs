//! Fitting the parameters of CKKS to one plan that sends much.
//!
//! The levels get [the least scales](super::scales) that will do, on a smaller ring if they then fit that. Every
//! bit that this saves goes to the special primes, and each key takes as many of those as pay for its uses.

use super::candidate::{Best, Candidate};
use super::chain::primes;
use super::loads;
use super::parameters::{Lanes, Search};
use super::scales::{LEAST_PRIME_BITS, Scales};
use super::shortfall::Shortfall;
use crate::graph::{Approximant, Graph, Node, Op};
use backend_default::prelude::{RlweParameters, RlweSettings};
use client::plan::declaration::Form;
use client::plan::interface::Port;
use commons::rlwe::{Context, KeySizing, MOST_LOG2_USES};
use commons::rns::MAX_PRIME_BITS;
use ir::Domain;
use std::iter::successors;

/// The bits that are added to each scale in turn, until the noise of real keys fits too.
const MARGINS: [f64; 7] = [0.15, 0.4, 0.15, 0.4, 0.8, 1.5, 3.0];
/// If the margin with this index does not do, the scales are measured again.
const REMEASURED: usize = 1;
/// With so many bits more than all the other primes, the special ones let every key have one digit.
const SPECIAL_MARGIN_BITS: u32 = 8;
/// So many rings are tried, from the smallest up to that of the unfitted plan.
const RINGS: usize = 3;
/// The bits that level 0 gains in each try, while a flag lacks room.
const FLAG_BITS: u32 = 12;
/// About the seconds that lowering takes for each instruction and plaintext.
const LOWERING_SECONDS: f64 = 1.5e-6;
/// Measuring scales may take about this share of the plan's cost.
const PROBING_SHARE: f64 = 0.025;
/// No plan is worth more probes than this.
const MOST_PROBES: usize = 200;

/// Returns whether a graph has the same instructions at any scales. A chain of signs adapts to its noise.
pub(super) fn has_fixed_depth(graph: &Graph) -> bool {
    use Approximant::{Max, Relu, Step};
    let is_chain = |node: &Node| matches!(node.op, Op::Approximate(Relu(_) | Max(_) | Step { .. }));
    !graph.nodes.iter().any(is_chain)
}

/// Returns how a candidate's keys are used, rounded so that it tells little of the program.
fn sizing(candidate: &Candidate, public_level: usize) -> KeySizing {
    let log2 = |uses: usize| (uses.max(1).ilog2() as u8 & !1).min(MOST_LOG2_USES - 1) + 1;
    KeySizing {
        log2_relinearizations: log2(candidate.key_uses.relinearizations),
        log2_rotations: log2(candidate.key_uses.rotations_of_each),
        public_level: public_level as u8,
    }
}

/// Returns some levels with all the special primes that are secure and of use, if there is room for one.
fn with_special_primes(mut settings: RlweSettings) -> Option<RlweParameters> {
    let own: u32 = settings.levels.iter().flatten().sum();
    let room = settings.security.modulus_budget(settings.polynomial_size).checked_sub(own)?;
    // One small prime will do where every key can borrow others.
    (room >= settings.polynomial_size.0.ilog2() + LEAST_PRIME_BITS).then_some(())?;
    settings.special = primes(room.min(own + SPECIAL_MARGIN_BITS));
    RlweParameters::new(settings).ok()
}

/// The search for parameters that fit one candidate.
pub(super) struct Fitting<'a, 'b> {
    search: &'a mut Search<'b>,
    lanes: Lanes,
    /// The candidate's settings, with the sizing of its keys.
    template: RlweSettings,
    /// The most lowerings that one search for scales is worth.
    probes: usize,
}

impl<'a, 'b> Fitting<'a, 'b> {
    pub(super) fn new(search: &'a mut Search<'b>, lanes: Lanes, first: &Candidate) -> Self {
        let parameters = first.interface.parameters.sets().next().expect("it is on CKKS");
        // A flag's room may take one more of the smaller primes.
        let level = |port: &Port| port.levels[0] + usize::from(port.is_flag());
        let leaving = first.interface.outputs.iter().map(level).fold(0, usize::max);
        // Contributors encrypt at the top.
        let is_public =
            first.interface.inputs.iter().any(|port| port.declared.form == Form::Public);
        let leaving = if is_public { parameters.top_level() } else { leaving };
        let mut template = parameters.settings().clone();
        template.key_sizing = Some(sizing(first, leaving.min(parameters.top_level())));
        let probes = PROBING_SHARE * first.cost / (LOWERING_SECONDS * first.list_size as f64);
        Self { search, lanes, template, probes: (probes as usize).min(MOST_PROBES) }
    }

    /// Returns the cheapest of the candidate and those with parameters that fit it, which have at least so many slots.
    pub(super) fn run(mut self, first: Candidate, slots: usize) -> Candidate {
        let parameters = first.interface.parameters.sets().next().expect("it is on CKKS");
        let has_scales =
            self.template.bootstrapping.is_none() && has_fixed_depth(&first.tensors.graph);
        let start = Scales::of(&self.template).filter(|_| has_scales);
        let scales = start.and_then(|start| self.least_scales(parameters, &start));
        let mut best = Best::default();
        best.offer(Ok(first));

        let mut is_fitted = false;
        let rings = successors(scales, |scales| Some(scales.on_half_the_ring()));
        let rings = Vec::from_iter(rings.take(RINGS).filter(|scales| scales.size / 2 >= slots));
        for scales in rings.into_iter().rev() {
            let Some(fitted) = self.with_scales(scales) else { continue };
            is_fitted = true;
            // A smaller ring wins, unless its keys have so many digits that they outweigh its time.
            let is_roomy = fitted.link_seconds < 4.0 * (fitted.cost - fitted.link_seconds).max(1.0);
            if best.offer(Ok(fitted)) && is_roomy {
                break;
            }
        }
        if !is_fitted && let Some(parameters) = with_special_primes(self.template) {
            self.search.forget_keys();
            best.offer(self.search.attempt_with(vec![parameters], self.lanes));
        }
        best.result().expect("the first was offered")
    }

    /// Returns the least scales that it finds near some others, for the program as it is packed under some parameters.
    fn least_scales(&mut self, parameters: &RlweParameters, start: &Scales) -> Option<Scales> {
        let settings = self.search.settings;
        let program = self.search.packed(parameters, self.lanes).ok()?;
        // These keys have too little noise to blur what a probe measures, and the public one serves any level.
        let mut template = self.template.clone();
        template.special = vec![MAX_PRIME_BITS; 6];
        template.digit_bits = Some(5 * MAX_PRIME_BITS);
        template.key_sizing.as_mut()?.public_level = parameters.top_level() as u8;
        start.fit(self.probes, |widths| {
            let set = RlweParameters::new_insecure(widths.settings(&template)).ok()?;
            let domain = Domain::with_any_key(Context::of(&set));
            let (lowered, outputs) = settings.lower(program, &[domain]).ok()?;
            Some(loads::of(&program.tensors.graph, settings.policy, &lowered, &outputs))
        })
    }

    /// Returns the plan with some scales, or with the least margin above them that will do.
    fn with_scales(&mut self, mut scales: Scales) -> Option<Candidate> {
        let mut template = self.template.clone();
        self.search.forget_keys();
        for (tries, margin) in MARGINS.into_iter().enumerate() {
            let parameters = with_special_primes(scales.widths(margin).settings(&template))?;
            let refusal = match self.search.attempt_with(vec![parameters.clone()], self.lanes) {
                Ok(fitted) => return Some(fitted),
                Err(refusal) => refusal,
            };
            tracing::trace!(margin, %refusal, "the fitted scales do not do");
            match Shortfall::of(&refusal) {
                // The new keys or the new ring have brought other rotations, whose noise has not been measured.
                Some(Shortfall::Precision(_) | Shortfall::OutputError(_))
                    if tries == REMEASURED =>
                {
                    scales = self.least_scales(&parameters, &scales).unwrap_or(scales);
                }
                Some(Shortfall::Precision(_) | Shortfall::OutputError(_)) => {}
                Some(Shortfall::Magnitude(ratio)) => scales.headroom += ratio.log2().ceil() as u32,
                // The lowest levels no longer have the room that a flag needs.
                Some(Shortfall::Levels(_)) => scales.headroom += FLAG_BITS,
                Some(Shortfall::NoiseBits(_) | Shortfall::FloodBits(_)) => break,
                // An output may now have to leave above the public key's level.
                None => {
                    let top = parameters.top_level() as u8;
                    let sizing = template.key_sizing.as_mut().filter(|it| it.public_level < top)?;
                    sizing.public_level = top;
                }
            }
        }
        None
    }
}
