//! The least parameters for one packing: ask for a guess, lower the program with it, and ask for what that lacked.

use crate::graph::{AlignedGraph, Approximant, Node, Op};
use crate::lower::rlwe::Spare;
use crate::packed::bootstraps::Bootstraps;
use crate::packed::transforms::{BabySteps, Transforms, least_products};
use crate::packed::{KEY_COSTS, PackedProgram, bootstraps, pack_for_rlwe, placement};
use crate::passes::levels;
use crate::ports::output_ports;
use crate::release::{check_moduli, required_span};
use crate::search::candidate::{Best, Candidate};
use crate::search::fitting::{self, Fitting};
use crate::search::settings::{Arrangement, Packing, Settings};
use crate::search::shortfall::{Shortfall, bits};
use crate::search::traffic::FREE_SECONDS;
use backend_default::prelude::{RlweParameters, RlweRequest};
use client::error::program::{Outcome, require};
use client::plan::interface::FLOODING_BITS;
use client::plan::layout::SlotLayout;
use client::plan::number::ElementType;
use client::prelude::{ProgramError, Scheme};
use commons::interval::Interval;
use commons::rlwe::Context;
use std::sync::Arc;

/// The most lowerings for one packing.
const TRIES: usize = 60;
/// The most times that parameters which work are cut down.
const TRIMS: usize = 4;
/// The most bits of precision.
const MOST_PRECISION: u32 = 43;
/// The most bits of precision that a bootstrap keeps.
const MOST_BOOTSTRAP_PRECISION: u32 = 26;
/// The most bits of precision that one refusal adds, in a program with rectifiers.
const MOST_RECTIFIER_BITS: u32 = 5;
/// The most levels between two bootstraps.
const MOST_LEVELS: usize = 14;
/// The slots of the least ring that can bootstrap.
const BOOTSTRAP_SLOTS: usize = 1 << 15;
/// A plan that takes fewer seconds than this is not polished.
const POLISH_SECONDS: f64 = 1.0;
/// Neither is a plan that takes this many times as long as the best other one.
const POLISH_RATIO: f64 = 4.0;
/// A layout is not made if its products alone take this many times as long as another plan. A later try on a
/// smaller ring could not make up for that.
const HOPELESS: f64 = 4.0;
/// Fitting its parameters leaves a plan at least this share of its time, since it may halve its ring.
const FITTED_SHARE: f64 = 0.4;
/// Fitting gains about as much in each layout, so one that costs this many times as much as another is left as it is.
const FITTED_SPREAD: f64 = 1.4;

/// How many rows go side by side.
#[derive(Clone, Copy)]
pub(super) enum Lanes {
    /// As many as there are, so that short batches leave room for several elements of a row.
    Rows,
    /// All that the slots allow.
    Most,
    /// As many as leave room for the widest row.
    Fewest,
}

impl Lanes {
    pub(super) fn choices(packing: Option<Packing>) -> &'static [Self] {
        match packing {
            None => &[Self::Rows, Self::Most, Self::Fewest],
            Some(Packing::AcrossRows) => &[Self::Most],
            Some(Packing::WithinRow) => &[Self::Fewest],
        }
    }
}

/// What is asked of the parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
struct ParameterRequest {
    depth: usize,
    /// With bootstraps, `depth` is the fewest levels between two, and this is the most.
    most: usize,
    precision: u32,
    magnitude: f64,
    growth: u32,
}

/// How far the requests for one layout have come.
struct Progress {
    trims: usize,
    /// How often in a row more precision has hardly helped.
    stalls: u32,
    /// How many times too large the outputs' error last was.
    excess_error: f64,
}

/// The search for parameters, for one scheme and one alignment of the rows.
pub(super) struct Search<'a> {
    pub settings: &'a Settings,
    scheme: Scheme,
    tensors: Arc<AlignedGraph>,
    /// The width of the widest encrypted row, as a power of two.
    widest: usize,
    bootstraps: bool,
    /// About the levels that the graph takes.
    depth: usize,
    /// The latest arrangement, with its cost of a key. One takes as much memory as the program's maps.
    latest: Option<(u32, Arrangement)>,
    /// The cost of the best plan that is known.
    rival: f64,
    /// Whether the maps are to share keys that have not been chosen for the parameters at hand.
    has_stale_keys: bool,
    /// The least cost of any layout so far, before its parameters were fitted.
    least_unfitted: f64,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        scheme: Scheme,
        tensors: Arc<AlignedGraph>,
        bootstraps: bool,
    ) -> Self {
        let widest = tensors
            .encrypted_nodes()
            .map(|id| tensors.frame(id).1)
            .max()
            .unwrap_or(1)
            .next_power_of_two();
        let depth = levels::depth(&tensors.graph);
        Self {
            settings,
            scheme,
            tensors,
            widest,
            bootstraps,
            depth,
            latest: None,
            rival: f64::INFINITY,
            has_stale_keys: false,
            least_unfitted: f64::INFINITY,
        }
    }

    /// Returns the search for a graph on digits that takes about so many levels. Its bits are trimmed afterwards.
    pub(super) fn for_forests(
        settings: &'a Settings,
        scheme: Scheme,
        tensors: Arc<AlignedGraph>,
        depth: usize,
    ) -> Self {
        Self { depth, ..Self::new(settings, scheme, tensors, false) }
    }

    /// Returns the greatest difference between two integers that an output's receiver must tell apart.
    pub(super) fn span(&self) -> i128 {
        output_ports(&self.tensors, self.settings.policy)
            .iter()
            .filter(|port| port.declared.kind != ElementType::Real)
            .map(required_span)
            .fold(1, i128::max)
    }

    /// Returns whether the graph is one block of a table.
    pub(super) fn has_table(&self) -> bool {
        self.tensors.graph.has_columns()
    }

    /// Returns whether some tensor takes several ciphertexts in a layout.
    pub(super) fn is_split(&self, slots: SlotLayout) -> bool {
        self.tensors.encrypted_nodes().any(|id| self.tensors.layout(id, slots).count() > 1)
    }

    fn lanes(&self, lanes: Lanes, SlotLayout { row, slots, .. }: SlotLayout) -> usize {
        let needed = self.tensors.rows.div_ceil(slots / row).next_power_of_two().min(row);
        match lanes {
            Lanes::Most if self.tensors.rows > 1 && self.widest > 1 => row,
            Lanes::Fewest => needed.min(row / self.widest).max(1),
            Lanes::Rows | Lanes::Most => needed,
        }
    }

    /// Returns whether a way gives a slot layout that is already known.
    pub(super) fn repeats(&self, lanes: Lanes, known: SlotLayout) -> bool {
        self.lanes(lanes, known) == known.lanes
    }

    /// Returns the first guess, from the graph's depth and the error that is allowed.
    fn first_request(&self) -> ParameterRequest {
        let policy = self.settings.policy;
        let graph = &self.tensors.graph;
        let depth = self.depth;
        let is_flooded =
            (policy.is_placed || policy.hides_program()) && self.scheme != Scheme::Ckks;
        // A forest's last products are by its leaves, and those take no level.
        let leaf_bits = if graph.has_digits() { self.span().ilog2() + 8 } else { 0 };
        ParameterRequest {
            depth: if self.bootstraps {
                bootstraps::least_depth(graph)
            } else {
                depth + usize::from(policy.is_discreet)
            },
            most: depth.min(MOST_LEVELS),
            precision: bits(1.0 / policy.inner_error(), self.most_precision()).max(4),
            magnitude: self.output_ranges().map(Interval::magnitude).fold(1.0, f64::max),
            growth: leaf_bits + if is_flooded { FLOODING_BITS } else { 0 },
        }
    }

    /// Returns the levels between bootstraps that take the least time, if a shortest path can tell.
    fn best_depth(&self, lanes: Lanes, most: usize) -> Option<usize> {
        let row = self.settings.insecure_size.map_or(BOOTSTRAP_SLOTS, |size| size.0 / 2).max(1);
        let one_lane = SlotLayout { rows: self.tensors.rows, lanes: 1, row, slots: row };
        let slots = SlotLayout { lanes: self.lanes(lanes, one_lane), ..one_lane };
        placement::best_depth(&self.tensors, slots, most, self.settings.policy.is_discreet.into())
    }

    /// Returns the cheapest plan that it finds with at least so many slots. The best other plan costs `rival`.
    pub(super) fn settle(&mut self, lanes: Lanes, slots: usize, rival: f64) -> Outcome<Candidate> {
        self.rival = rival;
        let mut request = self.first_request();
        if let Some(depth) = self.bootstraps.then(|| self.best_depth(lanes, request.most)).flatten()
        {
            request.most = depth;
        }
        let mut best = Best::default();
        let mut chosen = request;
        let mut tried = Vec::new();
        let mut progress = Progress { trims: 0, stalls: 0, excess_error: f64::INFINITY };
        while tried.len() < TRIES && !tried.contains(&request) {
            tried.push(request);
            let found = self.attempt(request, slots, lanes);
            tracing::trace!(?request, found = ?found.as_ref().map(|found| found.cost).map_err(ToString::to_string));
            let next = match &found {
                _ if self.settings.rlwe.is_some() => None,
                Ok(candidate) => {
                    progress.trims += 1;
                    self.trim(request, candidate.spare).filter(|_| progress.trims <= TRIMS)
                }
                Err(refusal) => Shortfall::of(refusal)
                    .and_then(|shortfall| self.raise(request, shortfall, &mut progress)),
            };
            // Only the last refusal tells what is out of reach.
            let is_last = next.is_none_or(|next| tried.contains(&next)) || tried.len() == TRIES;
            let tells = matches!(found, Ok(_) | Err(ProgramError::ErrorOutOfReach { .. }));
            if (is_last || tells) && best.offer(found) {
                chosen = request;
            }
            request = next.unwrap_or(request);
        }
        let is_open = self.scheme == Scheme::Ckks && self.settings.rlwe.is_none();
        let may_fit = is_open && self.settings.insecure_size.is_none();
        let has_scales = !self.bootstraps && fitting::has_fixed_depth(&self.tensors.graph);
        if is_open
            && best.is_found()
            && !(may_fit && has_scales && best.link_seconds() > FREE_SECONDS)
            && (POLISH_SECONDS..POLISH_RATIO * rival).contains(&best.cost())
        {
            let lower = tried
                .iter()
                .map(|request| request.precision)
                .filter(|&bits| bits < chosen.precision);
            self.polish(chosen, lower.max(), (lanes, slots), &mut best);
        }
        let first = best.result()?;
        self.least_unfitted = self.least_unfitted.min(first.cost);
        let could_win = FITTED_SHARE * (first.cost - first.link_seconds) < rival
            && first.cost < FITTED_SPREAD * self.least_unfitted;
        if !(may_fit && could_win && first.link_seconds > FREE_SECONDS) {
            return Ok(first);
        }
        Ok(Fitting::new(self, lanes, &first).run(first, slots))
    }

    /// Returns the program as an attempt with some parameters packs it.
    pub(super) fn packed(
        &mut self,
        parameters: &RlweParameters,
        lanes: Lanes,
    ) -> Outcome<&PackedProgram> {
        Ok(&self.arrange(self.slot_layout(parameters, lanes), KEY_COSTS[0], parameters)?.program)
    }

    fn slot_layout(&self, parameters: &RlweParameters, lanes: Lanes) -> SlotLayout {
        let one_lane = SlotLayout::new(Context::of(parameters), self.tensors.rows, 1);
        SlotLayout { lanes: self.lanes(lanes, one_lane), ..one_lane }
    }

    /// Has the next attempt choose any shared keys afresh, at the prices of its own parameters.
    pub(super) fn forget_keys(&mut self) {
        self.has_stale_keys =
            self.latest.as_ref().is_some_and(|(_, it)| it.transforms.has_shared_keys());
    }

    /// Tries each precision above one that failed, by bisection, and then fewer levels between bootstraps,
    /// which leave room for a faster keyswitch.
    fn polish(
        &mut self,
        mut request: ParameterRequest,
        failed: Option<u32>,
        (lanes, slots): (Lanes, usize),
        best: &mut Best,
    ) {
        let mut too_low = failed.unwrap_or(request.precision);
        while too_low + 1 < request.precision {
            let next =
                ParameterRequest { precision: too_low.midpoint(request.precision), ..request };
            let found = self.attempt(next, slots, lanes);
            match found {
                Ok(_) => request = next,
                Err(_) => too_low = next.precision,
            }
            best.offer(found);
        }
        let mut stalls = 0;
        while self.bootstraps && request.most > request.depth && stalls < 3 {
            request.most -= 1;
            stalls = if best.offer(self.attempt(request, slots, lanes)) { 0 } else { stalls + 1 };
        }
    }

    fn most_precision(&self) -> u32 {
        if self.bootstraps { MOST_BOOTSTRAP_PRECISION } else { MOST_PRECISION }
    }

    /// Returns the range that each output's receiver is told.
    fn output_ranges(&self) -> impl Iterator<Item = Interval> {
        let graph = &self.tensors.graph;
        // A flag takes its room from the levels above the lowest.
        let results =
            graph.outputs.iter().filter(|output| !matches!(graph[output.node].op, Op::Flag(_)));
        results.map(|output| {
            self.settings.policy.range(graph[output.node].kind, graph[output.node].range)
        })
    }

    fn sharpen(&self, request: ParameterRequest, more: u32) -> ParameterRequest {
        ParameterRequest {
            precision: (request.precision + more).min(self.most_precision()),
            ..request
        }
    }

    /// Returns a request that might make up for a shortfall.
    fn raise(
        &self,
        mut request: ParameterRequest,
        shortfall: Shortfall,
        progress: &mut Progress,
    ) -> Option<ParameterRequest> {
        let is_rectifier =
            |node: &Node| matches!(node.op, Op::Approximate(Approximant::Rectifier(_)));
        match shortfall {
            Shortfall::Levels(levels) => request.depth += levels.max(1 + request.depth / 16),
            Shortfall::Magnitude(_) if self.bootstraps => return None,
            Shortfall::Magnitude(ratio) => request.magnitude *= ratio.max(2.0),
            Shortfall::NoiseBits(bits) => request.growth += request.growth / 4 + bits + 2,
            Shortfall::FloodBits(bits) => request.growth += bits + 2,
            // Noise that is nearly as large as a long polynomial's input blows up in it, and asks for far too much.
            Shortfall::Precision(bits) if self.tensors.graph.nodes.iter().any(is_rectifier) => {
                request = self.sharpen(request, bits.min(MOST_RECTIFIER_BITS));
            }
            Shortfall::Precision(bits) => request = self.sharpen(request, bits),
            Shortfall::OutputError(excess) => {
                // If more precision does not help, the rest is the approximations' own error.
                let before = std::mem::replace(&mut progress.excess_error, excess);
                progress.stalls = if excess < 0.9 * before { 0 } else { progress.stalls + 1 };
                return (progress.stalls < 3)
                    .then(|| self.sharpen(request, bits(excess, 64) + progress.stalls));
            }
        }
        Some(request)
    }

    /// Returns a request without what its candidate had to spare.
    fn trim(&self, request: ParameterRequest, spare: Spare) -> Option<ParameterRequest> {
        let spare_bits = (spare.bits - 4.0) as u32;
        if self.bootstraps {
            None
        } else if self.scheme != Scheme::Bfv && spare.levels > 0 {
            Some(ParameterRequest { depth: request.depth - spare.levels, ..request })
        } else if spare_bits > 4 && request.growth > 0 && !self.tensors.graph.has_digits() {
            Some(ParameterRequest { growth: request.growth.saturating_sub(spare_bits), ..request })
        } else if self.scheme == Scheme::Bfv && spare_bits > 20 {
            let depth = request.depth.checked_sub((spare_bits as usize / 70).max(1))?;
            Some(ParameterRequest { depth, ..request })
        } else {
            None
        }
    }

    /// Returns the parameters of each domain that a request comes to, with at least so many slots.
    fn sets(&self, request: ParameterRequest, mut slots: usize) -> Outcome<Vec<RlweParameters>> {
        if let Some(fixed) = &self.settings.rlwe {
            return Ok(vec![fixed.clone()]);
        }
        let build = |wanted: RlweRequest, slots: usize| {
            let wanted =
                wanted.security(self.settings.security).slots(slots).growth_bits(request.growth);
            let wanted = wanted.joint_with_products(self.settings.holders);
            self.settings
                .insecure_size
                .map_or_else(|| wanted.parameters(), |size| wanted.insecure_parameters(size))
        };
        if self.bootstraps {
            // There are as many levels between bootstraps as their least ring holds.
            let with_depth =
                |depth| build(RlweRequest::bootstrapping(depth, request.precision), slots);
            let mut deeper =
                (request.depth..=request.most).rev().filter_map(|depth| with_depth(depth).ok());
            let deepest = deeper.find(|set| set.slot_count() <= BOOTSTRAP_SLOTS);
            return Ok(vec![deepest.map_or_else(|| with_depth(request.depth), Ok)?]);
        }
        if self.scheme == Scheme::Ckks {
            let wanted =
                RlweRequest::ckks(request.depth, request.precision).magnitude(request.magnitude);
            return Ok(vec![build(wanted, slots)?]);
        }
        let exact = if self.scheme == Scheme::Bgv { RlweRequest::bgv } else { RlweRequest::bfv };
        let span = self.span();
        if span >> self.settings.modulus_bits == 0 {
            return Ok(vec![build(exact(request.depth, 0..=span as i64), slots)?]);
        }
        // The CRT joins two primes on one ring, each above the root of the span.
        loop {
            let first = build(exact(request.depth, 0..=span.isqrt() as i64 + 1), slots)?;
            let second = build(
                exact(request.depth, 0..=Context::of(&first).unit() as i64),
                first.slot_count(),
            )?;
            if second.slot_count() == first.slot_count() {
                return Ok(vec![first, second]);
            }
            slots = second.slot_count();
        }
    }

    /// Returns the candidate with the parameters of a request.
    fn attempt(
        &mut self,
        request: ParameterRequest,
        slots: usize,
        lanes: Lanes,
    ) -> Outcome<Candidate> {
        self.attempt_with(self.sets(request, slots)?, lanes)
    }

    /// Returns the candidate with some parameters. Under a budget of memory it takes more rotations for fewer keys, until
    /// it fits.
    pub(super) fn attempt_with(
        &mut self,
        sets: Vec<RlweParameters>,
        lanes: Lanes,
    ) -> Outcome<Candidate> {
        let settings = self.settings;
        check_moduli(
            sets.iter(),
            &self.tensors.graph,
            &output_ports(&self.tensors, settings.policy),
        )?;
        let slots = self.slot_layout(&sets[0], lanes);
        let mut best = Best::default();
        for key_cost in KEY_COSTS {
            let arrangement = self.arrange(slots, key_cost, &sets[0]);
            let found = arrangement
                .and_then(|arrangement| settings.rlwe_candidate(arrangement, sets.clone()));
            let is_over = match (&found, settings.memory) {
                (Ok(candidate), Some(memory)) => candidate.resident_memory > memory,
                _ => false,
            };
            best.offer(found);
            if !is_over {
                break;
            }
        }
        best.result()
    }

    fn arrange(
        &mut self,
        slots: SlotLayout,
        key_cost: u32,
        parameters: &RlweParameters,
    ) -> Outcome<&Arrangement> {
        self.latest.take_if(|(cost, latest)| (*cost, latest.program.slots) != (key_cost, slots));
        let mut transforms = if let Some((_, latest)) = self.latest.take() {
            latest.transforms
        } else {
            let least =
                self.settings.model.least_seconds(parameters, least_products(&self.tensors, slots));
            require(least <= HOPELESS * self.rival, "another packing is far cheaper")?;
            let transforms = Transforms::new(&self.tensors, slots, BabySteps::Choose { key_cost })?;
            self.has_stale_keys =
                self.settings.should_share_keys(&self.tensors, &transforms, parameters)?;
            transforms
        };
        if std::mem::take(&mut self.has_stale_keys) {
            self.settings.share_keys(&self.tensors, &mut transforms, parameters, key_cost)?;
        }
        let output_levels = self.settings.policy.is_discreet.into();
        let placed = placement::place(&self.tensors, slots, Context::of(parameters), output_levels);
        let offers = match parameters.settings().bootstrapping {
            Some(split) if self.bootstraps && placed.is_none() => {
                bootstraps::offer(&self.tensors.graph, split, output_levels)
            }
            _ => Bootstraps::new(),
        };
        let placement = placed.unwrap_or_default();
        let program = pack_for_rlwe(&self.tensors, &transforms, &offers, &placement)?;
        let arrangement = Arrangement { transforms, offers, placement, program };
        Ok(&self.latest.insert((key_cost, arrangement)).1)
    }
}
