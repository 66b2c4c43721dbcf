//! Lowering: from the packed IR to instructions.
//!
//! | File | Job |
//! |---|---|
//! | [`rlwe`] | a whole program on CKKS, BGV or BFV, and how its outputs leave |
//! | [`node`] | one node of it, in one domain |
//! | [`arithmetic`], [`flag`], [`linear`], [`rectifier`], [`rows`], [`zero_test`] | the nodes that take more than one call |
//! | [`unit_masks`] | the plaintexts that sparse maps share |
//! | [`tfhe`] | a whole program on TFHE |
//!
//! A version 1 plan is lowered by this code when it is loaded, and must get the instructions that it always had.
//! `tests/golden/v1-plans` pins those. Write a better method beside the old one.

mod arithmetic;
mod flag;
mod linear;
mod node;
mod rectifier;
pub(crate) mod rlwe;
mod rows;
pub(crate) mod tfhe;
mod unit_masks;
mod zero_test;

use crate::graph::AlignedGraph;
use crate::graph::file::PackingChoices;
use crate::packed::transforms::{BabySteps, Transforms};
use crate::packed::{pack_for_rlwe, pack_for_tfhe};
use client::error::program::Outcome;
use client::plan::interface::{Interface, Parameters};
use commons::rlwe::Context;
use ir::{Domain, InstructionList};
use std::sync::Arc;

/// Returns the domains of an interface, each with only its own keys. TFHE has none.
pub(crate) fn domains(parameters: &Parameters) -> Vec<Arc<Domain>> {
    let Parameters::Rlwe(sets) = parameters else { return Vec::new() };
    sets.iter()
        .map(|(parameters, keys)| Domain::new(Context::of(parameters), keys.clone()))
        .collect()
}

/// Packs and lowers a graph whose interface and packing are settled. It returns the list, and the
/// [noise](rlwe::Lowered::noise) of each output.
pub(crate) fn lower_as_chosen(
    tensors: &Arc<AlignedGraph>,
    interface: &Interface,
    choices: &PackingChoices,
) -> Outcome<(InstructionList, Vec<f64>)> {
    if let Parameters::Tfhe(parameters) = &interface.parameters {
        tfhe::check_size(tensors, parameters)?;
        let list =
            tfhe::lower(&pack_for_tfhe(tensors, interface.slot_layout)?, &interface.outputs)?;
        return Ok((list, vec![0.0; interface.outputs.len()]));
    }
    let transforms =
        Transforms::new(tensors, interface.slot_layout, BabySteps::Given(&choices.baby_steps))?
            .with_shared_keys(&choices.shared_keys);
    let program = pack_for_rlwe(tensors, &transforms, &choices.bootstraps, &choices.placement)?;
    let lowered = rlwe::lower(
        &program,
        &domains(&interface.parameters),
        interface.policy,
        interface.outputs.clone(),
    )?;
    Ok((lowered.list, lowered.noise))
}
