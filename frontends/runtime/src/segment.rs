//! A stretch of a list that can be one graph, and all that goes into it and comes out of it.

use client::error::program::Outcome;
use compiler::prelude::Plan;
use ir::analysis::Phases;
use ir::{Instruction, InstructionList, PlaintextId, ValueId};
use std::collections::BTreeSet;
use vector::device::RlweDevice;

/// Some instructions of a list on RLWE: a whole plan, or one phase of the loop over a table.
#[derive(Default)]
pub(crate) struct Segment {
    /// The inputs, which are copied before the graph runs.
    pub uploads: Vec<usize>,
    /// The instructions of the graph.
    pub body: Vec<usize>,
    /// The outputs, which are copied after it.
    pub downloads: Vec<usize>,
    /// The values that the body reads and does not compute, once for each read.
    pub reads: Vec<ValueId>,
    /// The values that the body computes and other instructions read.
    pub writes: BTreeSet<ValueId>,
    /// The plaintexts that the body reads, of those that are the same in every run.
    pub constants: BTreeSet<PlaintextId>,
    /// Its plaintexts that follow from a run's clear inputs or rows.
    pub variables: BTreeSet<PlaintextId>,
}

impl Segment {
    fn new(list: &InstructionList, indices: impl IntoIterator<Item = usize>) -> Self {
        let instructions = list.instructions();
        let mut segment = Self::default();
        let mut is_in_body = vec![false; instructions.len()];
        for index in indices {
            match instructions[index] {
                Instruction::Input(_) => segment.uploads.push(index),
                Instruction::Output(..) => segment.downloads.push(index),
                Instruction::Rlwe(_) => is_in_body[*segment.body.push_mut(index)] = true,
                Instruction::Integer(_) => unreachable!("the list is on RLWE"),
            }
        }
        for (instruction, &is_inside) in instructions.iter().zip(&is_in_body) {
            instruction.for_each_operand(|value| {
                match (is_in_body[list.definition(value)], is_inside) {
                    (false, true) => segment.reads.push(value),
                    (true, false) => _ = segment.writes.insert(value),
                    (true, true) | (false, false) => {}
                }
            });
        }
        let plaintexts = segment.body.iter().flat_map(|&index| instructions[index].plaintexts());
        (segment.constants, segment.variables) =
            plaintexts.partition(|&id| list.plaintext_shape(id).is_constant);
        segment
    }

    /// Returns all of its instructions.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = usize> {
        [&self.uploads, &self.body, &self.downloads].into_iter().flatten().copied()
    }
}

/// Returns the segments of a plan: its whole list, or else the three phases of its loop. If the plan is not to run as graphs
/// on this device, it returns the reason.
pub(crate) fn segments(
    plan: &Plan,
    phases: Option<&Phases>,
    device: &dyn RlweDevice,
) -> Outcome<Result<Vec<Segment>, &'static str>> {
    let list = plan.list();
    let Some(free_memory) = device.free_memory()? else { return Ok(Err("it needs a GPU")) };
    if list.is_on_tfhe() {
        return Ok(Err("it is on TFHE"));
    }
    // A graph needs all its plaintexts at once, and it keeps values longer than the list does.
    let plaintexts: u64 = list.plaintext_ids().map(|id| list.plaintext_shape(id).bytes()).sum();
    if plaintexts + plan.explain().peak_memory > free_memory / 2 {
        return Ok(Err("with all its plaintexts it needs over half of the GPU's free memory"));
    }
    Ok(Ok(match phases {
        Some(phases) => phases.all().map(|phase| Segment::new(list, phase.iter().copied())).into(),
        None => vec![Segment::new(list, 0..list.instructions().len())],
    }))
}
