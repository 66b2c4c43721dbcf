//! Computing many sums that resemble their neighbours, each as the one before it plus their difference.
//!
//! Neighbouring leaves share most of their paths. So the differences of their path costs have three terms for each
//! split of a tree, however deep it is. Neighbours are put in the same position of successive ciphertexts, where adding
//! them up takes no rotation and no level.

use crate::digits::circuit::{Circuit, Element, Sum};
use crate::graph::NodeId;
use client::error::program::Outcome;

/// The most sums in a run. Their noise adds up, and the first has all its terms.
const RUN: usize = 8;

/// A node that has some sums.
pub(super) struct Placed {
    pub node: NodeId,
    /// The index of each sum in a row of the node. Any other element repeats a sum, or is 0.
    pub indices: Vec<usize>,
}

/// Computes some sums, by their differences if that saves a quarter of the terms. A ciphertext has so many elements of
/// each row, and `any` is as for [`Circuit::compute`].
pub(super) fn compute(
    circuit: &mut Circuit,
    sums: &[Sum],
    positions: usize,
    any: Element,
) -> Outcome<Placed> {
    let mut differences = Vec::new();
    let mut indices = Vec::new();
    for block in sums.chunks(RUN * positions) {
        let start = differences.len();
        let ciphertexts = block.len().div_ceil(positions);
        differences.resize(start + ciphertexts * positions, Sum::default());
        for (position, run) in block.chunks(ciphertexts).enumerate() {
            let mut previous = &Sum::default();
            for (ciphertext, sum) in run.iter().enumerate() {
                let index = start + ciphertext * positions + position;
                differences[index] = sum.clone().minus(previous);
                indices.push(index);
                previous = sum;
            }
        }
    }
    let terms = |sums: &[Sum]| sums.iter().map(|sum| sum.terms.len()).sum::<usize>();
    if 4 * terms(&differences) >= 3 * terms(sums) {
        let node = circuit.compute(sums, any)?;
        return Ok(Placed { node, indices: (0..sums.len()).collect() });
    }

    let steps = circuit.compute(&differences, any)?;
    let mut totals = Vec::<Sum>::new();
    for index in 0..differences.len() {
        let mut total = Sum::of(steps, index);
        if index % (RUN * positions) >= positions {
            total.add(1, &totals[index - positions]);
        }
        totals.push(total);
    }
    Ok(Placed { node: circuit.compute(&totals, any)?, indices })
}
