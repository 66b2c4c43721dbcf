//! The search for a program that has forests: each method that could be the cheapest, with primes that fit it.

use super::candidate::{Best, Candidate};
use super::chain::Chain;
use super::parameters::{Lanes, Search};
use super::settings::{Packing, Settings};
use super::shortfall::Shortfall;
use crate::digits::{Method, expand};
use crate::graph::{AlignedGraph, Graph};
use crate::passes::{levels, ranges, rows};
use crate::support;
use client::error::program::Outcome;
use client::plan::limits::MAX_ELEMENTS;
use client::prelude::{ProgramError, Scheme};

/// With no more rows than this, a ciphertext for each plane is too empty to be the cheapest.
const LEAST_ROWS_ACROSS: usize = 256;

/// With more rows than this, masks cost more than the slots that they save.
const MOST_ROWS_WITHIN: usize = 2048;

/// The slots of the ring that most forests need, when their cuts lie side by side.
const USUAL_SLOTS: usize = 1 << 15;

/// The most lowerings with fitted primes on one ring.
const FITTINGS: usize = 3;

/// Plans a graph whose forests have so many rows.
pub(super) fn search(
    settings: &Settings,
    scheme: Scheme,
    graph: &Graph,
    rows: usize,
) -> Outcome<Candidate> {
    let plan = |method, best: &mut Best| by_method(settings, scheme, graph, (rows, method), best);
    let packing = settings.packing;
    let mut best = Best::default();
    if packing.map_or(rows > LEAST_ROWS_ACROSS, |packing| packing == Packing::AcrossRows) {
        plan(Method::AcrossRows, &mut best);
    }
    let could_win = rows <= MOST_ROWS_WITHIN || !best.is_found();
    if packing.map_or(could_win, |packing| packing == Packing::WithinRow) {
        // The method depends on the ring, and the ring on the method. So a guess is corrected once.
        let positions = (USUAL_SLOTS / rows.max(2).next_power_of_two()).max(1);
        let settled = plan(Method::WithinRow { positions }, &mut best);
        if let Some(positions) = settled.filter(|&settled| settled != positions) {
            plan(Method::WithinRow { positions }, &mut best);
        }
    }
    best.result()
}

/// Offers the plan by one method, and returns how many elements of a row its ciphertexts have.
fn by_method(
    settings: &Settings,
    scheme: Scheme,
    graph: &Graph,
    (rows, method): (usize, Method),
    best: &mut Best,
) -> Option<usize> {
    let rival = best.cost();
    let found = expand(graph, method).and_then(|expansion| {
        let aligned = [rows, 1]
            .into_iter()
            .find_map(|rows| rows::align(&expansion.graph, rows, MAX_ELEMENTS));
        let aligned = aligned.ok_or_else(|| {
            ProgramError::Invalid("its sums and broadcasts have too many terms".into())
        })?;
        let tensors = AlignedGraph { graph: ranges::run(aligned.graph)?, ..aligned };
        support::check(scheme, &tensors.graph, &settings.model)?;
        let mut search = Search::for_forests(
            settings,
            scheme,
            tensors.into(),
            expansion.depth + levels::depth(graph),
        );
        let lanes = if method == Method::AcrossRows { Lanes::Most } else { Lanes::Rows };
        let first = search.settle(lanes, 1, rival)?;
        Ok(with_fitted_primes(settings, &mut search, lanes, first))
    });
    let positions = found.as_ref().map(|found| found.interface.slot_layout.positions()).ok();
    best.offer(found);
    positions
}

/// Returns the same plan with primes that fit its list, on a ring of half the size if they fit that, unless it is dearer.
pub(super) fn with_fitted_primes(
    settings: &Settings,
    search: &mut Search,
    lanes: Lanes,
    first: Candidate,
) -> Candidate {
    let is_open = settings.rlwe.is_none() && settings.insecure_size.is_none();
    let Some(mut chain) = Chain::of(&first, search.span()).filter(|_| is_open) else {
        return first;
    };
    for size in [chain.size() / 2, chain.size()] {
        for _ in 0..FITTINGS {
            let Some(sets) = chain.parameters(size, &settings.model) else { break };
            match search.attempt_with(sets, lanes) {
                Ok(fitted) => return if fitted.cost < first.cost { fitted } else { first },
                Err(refusal) => match Shortfall::of(&refusal) {
                    Some(Shortfall::FloodBits(bits) | Shortfall::NoiseBits(bits)) => {
                        chain.base_bits += f64::from(bits + 2)
                    }
                    _ => break,
                },
            }
        }
    }
    first
}
