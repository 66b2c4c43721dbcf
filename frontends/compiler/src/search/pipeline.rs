//! The passes in order, and the loops over what they may choose.
//!
//! Once for a program:
//!
//! 1. simplify the tensor IR, and infer a range for each element.
//!
//! For each scheme, and each share of the error that approximations may take:
//!
//! 2. turn choices into arithmetic, functions and [ReLUs](crate::activations) into polynomials, and forests into products of [digits](crate::digits);
//! 3. align the rows, in each way that is worth trying, and [multiplex] the inner tensors.
//!
//! For each of those, with and without bootstraps, and for each layout and set of [parameters](super::parameters):
//!
//! 4. pack, which gives the packed IR;
//! 5. lower, which gives instructions;
//! 6. check the outputs' errors, and estimate the cost.
//!
//! A small affine program is also packed in [coefficients], which takes no search.

use super::candidate::{Best, Candidate};
use super::coefficients;
use super::parameters::{Lanes, Search};
use super::privacy::Privacy;
use super::settings::{Packing, Settings};
use super::{forests, scheme};
use crate::activations;
use crate::digits::forest_rows;
use crate::graph::{AlignedGraph, Approximant, Graph, Node, Op};
use crate::passes::{choices, levels, optimise, polynomials, ranges, rows};
use crate::{multiplex, support};
use backend_default::prelude::{RlweParameters, Security};
use client::error::program::{Outcome, require, within};
use client::plan::limits::MAX_ELEMENTS;
use client::plan::number::ElementType;
use client::prelude::{CircuitError, Operator, PlacementError, ProgramError, Scheme};
use specification::prelude::RlweError;
use std::sync::Arc;

/// The shares of the error that approximations get. Each is tried if the one before it left too little for noise.
const SHARES: [f64; 4] = [0.5, 0.2, 0.03, 0.002];
/// The shares that they get beside rectifiers, whose noise is bounded apart from their error.
const RECTIFIER_SHARES: [f64; 2] = [0.9, 0.4];

/// Up to this depth, no bootstrap could pay for its ring.
const SHALLOW: usize = 24;
/// Past this many rows, their maps have too many diagonals for them to be packed as one.
const FEW_ROWS: usize = 64;

/// Returns the cheapest candidate that it finds for a graph.
pub(super) fn search(settings: &Settings, privacy: Privacy, graph: Graph) -> Outcome<Candidate> {
    let _span = tracing::info_span!("plan").entered();
    settings.check()?;
    let fixed = settings.rlwe.as_ref().map(Scheme::of);

    for node in &graph.nodes {
        within("elements in a tensor", &[node.len], MAX_ELEMENTS)?;
    }
    let graph = optimise::run(&{ graph })?;
    let scheme = fixed.or(settings.scheme);
    let mut groups = scheme::candidates(&graph, &settings.model, scheme)?;
    groups.retain(|group| !settings.policy.is_placed || group[..] != [Scheme::Tfhe]);
    if groups.is_empty() {
        let obstacle = support::obstacle(Scheme::Bgv, &graph, &settings.model);
        let origin = obstacle.unwrap_or(&graph[graph.outputs[0].node]).origin.clone();
        return Err(PlacementError::NeedsTfhe { origin }.into());
    }
    let mut best = Best::default();
    for group in groups {
        for scheme in group {
            best.offer(
                privacy.search(settings, scheme, &graph, |settings| {
                    on_scheme(settings, scheme, &graph)
                }),
            );
        }
        if best.is_found() {
            break;
        }
    }
    best.result().map_err(|error| restate(error, settings))
}

/// Restates the refusal of one operation in terms of what the user can change.
fn restate(error: ProgramError, settings: &Settings) -> ProgramError {
    let ProgramError::At { origin, cause } = error else { return error };
    if let CircuitError::ErrorOutOfReach { .. } = *cause {
        // Its figures are one node's share of the error, which the user cannot set.
        ProgramError::PrecisionOutOfReach { origin }
    } else if let CircuitError::Rlwe(RlweError::NoRoomToFlood { missing_bits }) = *cause
        && !settings.policy.is_placed
    {
        ProgramError::NoRoomToFlood { origin, missing_bits: missing_bits.ceil() }
    } else {
        ProgramError::At { origin, cause }
    }
}

fn on_scheme(settings: &Settings, scheme: Scheme, graph: &Graph) -> Outcome<Candidate> {
    let _span = tracing::debug_span!("scheme", %scheme).entered();
    if scheme == Scheme::Tfhe {
        require(
            settings.security == Security::Bits128,
            "the program needs TFHE, which has only 128-bit security",
        )?;
        return settings.tfhe_candidate(alignments(graph, None)?.remove(0));
    }
    let graph = choices::run(graph)?;
    if let Some(rows) = forest_rows(&graph) {
        return forests::search(settings, scheme, &graph, rows);
    }
    if let Some(found) = with_rectifiers(settings, scheme, &graph) {
        return found;
    }
    let mut best = Best::default();
    for share in SHARES {
        let approximated = polynomials::run(&graph, settings.accuracy(share), settings.outside());
        best.offer(approximated.and_then(|graph| on_rlwe(settings, scheme, &graph)));
        if !best.lacks_precision()
            || polynomials::count(&graph) == 0
            || settings.tolerance.is_some()
        {
            break;
        }
    }
    best.result()
}

/// Returns a graph with a rectifier for each ReLU and maximum, if those are near enough and take no more levels than chains.
fn rectified(settings: &Settings, graph: &Graph, share: f64) -> Outcome<Option<Graph>> {
    let has_maxima = |node: &Node| {
        matches!(node.op, Op::Approximate(Approximant::Relu(_) | Approximant::Max(_)))
    };
    if !graph.nodes.iter().any(has_maxima) {
        return Ok(None);
    }
    let accuracy = settings.accuracy(share);
    let with_chains = polynomials::run(graph, accuracy, settings.outside())?;
    let is_shallower = |graph: &Graph| {
        settings.tolerance.is_some() || levels::depth(graph) <= levels::depth(&with_chains)
    };
    Ok(activations::run(&with_chains, accuracy)?.filter(is_shallower))
}

/// Returns the outcome of planning a graph with rectifiers, unless chains are to be tried instead.
fn with_rectifiers(
    settings: &Settings,
    scheme: Scheme,
    graph: &Graph,
) -> Option<Outcome<Candidate>> {
    for share in RECTIFIER_SHARES {
        let found = rectified(settings, graph, share)
            .transpose()?
            .and_then(|graph| on_rlwe(settings, scheme, &graph));
        match found {
            // A caller has measured those very polynomials.
            _ if settings.tolerance.is_some() => return Some(found),
            Ok(_) | Err(ProgramError::OutOfMemory { .. } | ProgramError::TooLarge { .. }) => {
                return Some(found);
            }
            Err(ProgramError::ErrorOutOfReach { .. }) => {}
            Err(_) => break,
        }
    }
    None
}

/// Returns a graph with the polynomials that the search tries first.
pub(super) fn approximate(settings: &Settings, graph: &Graph) -> Outcome<Graph> {
    let graph = choices::run(&optimise::run(graph)?)?;
    match rectified(settings, &graph, RECTIFIER_SHARES[0]) {
        Ok(Some(rectified)) => Ok(rectified),
        Err(refusal) if settings.tolerance.is_some() => Err(refusal),
        Ok(None) | Err(_) => {
            polynomials::run(&graph, settings.accuracy(SHARES[0]), settings.outside())
        }
    }
    .map_err(|error| restate(error, settings))
}

/// Returns a graph with a part of each of its limits on noise.
fn quieter(graph: &Graph, share: f64) -> Graph {
    graph.rewrite(|new, mut node, _| {
        if let Op::Approximate(Approximant::AssumeExact(limit)) = &mut node.op {
            *limit *= share;
        }
        new.push(node)
    })
}

fn on_rlwe(settings: &Settings, scheme: Scheme, graph: &Graph) -> Outcome<Candidate> {
    let graph = &quieter(graph, settings.noise_share);
    let alignments = alignments(graph, settings.packing)?;
    let alignments = multiplexed(settings, scheme, alignments)?;
    for tensors in &alignments {
        support::check(scheme, &tensors.graph, &settings.model)?;
    }
    let fixed =
        settings.rlwe.as_ref().map(|parameters| parameters.settings().bootstrapping.is_some());
    let can_bootstrap = scheme == Scheme::Ckks
        && !settings.policy.is_placed
        && settings.policy.flooding.is_none_or(|flooding| !flooding.is_proved)
        && settings.security == Security::Bits128
        && settings.model.has(scheme, Operator::Refresh, ElementType::Real);
    let mut best = Best::default();
    for bootstraps in [false, true] {
        let could_help = can_bootstrap && (!best.is_found() || levels::depth(graph) > SHALLOW);
        if fixed.map_or(!bootstraps || could_help, |fixed| fixed == bootstraps) {
            for tensors in &alignments {
                try_lanes(
                    settings,
                    &mut Search::new(settings, scheme, tensors.clone(), bootstraps),
                    &mut best,
                );
            }
        }
    }
    coefficients::or_cheaper(settings, &alignments, best.result())
}

/// Returns each alignment of a graph with its inner tensors in the orders that suit the ring that it will likely need.
fn multiplexed(
    settings: &Settings,
    scheme: Scheme,
    alignments: Vec<Arc<AlignedGraph>>,
) -> Outcome<Vec<Arc<AlignedGraph>>> {
    let is_across = settings.packing == Some(Packing::AcrossRows);
    if scheme != Scheme::Ckks || settings.policy.is_placed || is_across {
        return Ok(alignments);
    }
    let fixed = settings.rlwe.as_ref().map(RlweParameters::slot_count);
    let given = fixed.or(settings.insecure_size.map(|size| size.0 / 2));
    let reorder = |tensors: Arc<AlignedGraph>| {
        // A ring holds about a level for each 800 of its slots.
        let likely = (800 * (levels::depth(&tensors.graph) + 2)).next_power_of_two().min(1 << 15);
        Ok(multiplex::run(&tensors, given.unwrap_or(likely))?.map_or(tensors, Arc::new))
    };
    alignments.into_iter().map(reorder).collect()
}

/// Tries each way to lay rows side by side, on the smallest ring and, if that takes several ciphertexts, on the next.
fn try_lanes(settings: &Settings, search: &mut Search, best: &mut Best) {
    let mut tried = Vec::new();
    for &lanes in Lanes::choices(settings.packing) {
        if tried.iter().any(|&slots| search.repeats(lanes, slots)) {
            continue;
        }
        let mut found = search.settle(lanes, 1, best.cost());
        if settings.fits_primes {
            found = found.map(|first| forests::with_fitted_primes(settings, search, lanes, first));
        }
        let layout = found.as_ref().ok().map(|candidate| candidate.interface.slot_layout);
        best.offer(found);
        let Some(slots) = layout else { continue };
        let ring_is_free = settings.rlwe.is_none() && settings.insecure_size.is_none();
        // The block of a table follows its ring.
        let ring_is_free = ring_is_free && !search.has_table();
        if ring_is_free && slots.slots < 1 << 15 && search.is_split(slots) {
            best.offer(search.settle(lanes, 2 * slots.slots, best.cost()));
        }
        tried.push(slots);
    }
}

/// Returns a graph aligned for each number of rows that is worth trying, with its ranges. There is at least one.
fn alignments(graph: &Graph, packing: Option<Packing>) -> Outcome<Vec<Arc<AlignedGraph>>> {
    let budget = 2 * MAX_ELEMENTS;
    let mut all = Vec::from_iter(
        rows::row_counts(graph).into_iter().filter_map(|count| rows::align(graph, count, budget)),
    );

    // As one row, a batch wastes no slot, but its maps repeat for every row.
    let is_wide =
        all.iter().all(|tensors| tensors.encrypted_nodes().any(|id| tensors.frame(id).1 > 1));
    let mut terms = 0;
    let mut has_maps = false;
    for node in graph.nodes.iter().filter(|node| node.encrypted) {
        if let Op::Linear(map) = &node.op {
            terms += map.size_for(node.len);
            has_maps = true;
        } else if let Op::SumRows = node.op {
            terms += graph[node.operands[0]].len;
        }
    }
    let is_short = !has_maps || all.iter().all(|tensors| tensors.rows <= FEW_ROWS);
    if all.is_empty() || is_wide && is_short && terms <= MAX_ELEMENTS / 64 {
        all.extend(rows::align(graph, 1, budget));
    }
    require(
        !all.is_empty(),
        format_args!("its sums and broadcasts have over {budget} terms: split the computation"),
    )?;
    if packing.is_some() {
        all.truncate(1);
    }
    let with_ranges = |tensors: AlignedGraph| {
        Ok(AlignedGraph { graph: ranges::run(tensors.graph)?, ..tensors }.into())
    };
    all.into_iter().map(with_ranges).collect()
}
