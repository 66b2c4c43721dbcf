//! The loop of a list that reads a table: what runs before its blocks, on each of them, and after them.
//!
//! The list has the instructions of one block, and [`SumBlocks`](RlweInstruction::SumBlocks) ends the loop. An instruction's
//! phase follows from its operands, so whatever depends on no block is hoisted out of the loop.

use crate::id::ValueId;
use crate::instruction::{Instruction, RlweInstruction};
use crate::list::InstructionList;
use std::collections::BTreeSet;

/// When an instruction runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// It runs once, before the first block.
    Before,
    /// It runs for each block.
    Block,
    /// It runs once, after the last block.
    After,
}

/// The instructions of each phase, in the order to run them.
#[derive(Default)]
pub struct Phases {
    /// The instructions that depend on no block.
    pub before: Vec<usize>,
    /// The instructions of each block. An input comes just before its first reader, and is left out if it has none.
    pub block: Vec<usize>,
    /// The instructions that depend on sums over the blocks.
    pub after: Vec<usize>,
    /// The values from before the loop that each block reads.
    pub shared: BTreeSet<ValueId>,
    /// The values of a block that are summed over all blocks.
    pub summed: BTreeSet<ValueId>,
}

impl Phases {
    /// Returns the instructions of each [`Phase`], in order.
    pub fn all(&self) -> [&[usize]; 3] {
        [&self.before, &self.block, &self.after]
    }
}

/// Returns the phases of a list, given which input ports are columns of its table. It returns `None` if a value of a block
/// leaves the loop without being summed, or if a block reads a sum.
pub fn phases(list: &InstructionList, is_column: impl Fn(usize) -> bool) -> Option<Phases> {
    let mut phases = Phases::default();
    let mut of_values = Vec::with_capacity(list.value_count());
    let mut waiting_inputs = BTreeSet::new();
    for (index, instruction) in list.instructions().iter().enumerate() {
        let operands = instruction.operands();
        let read = BTreeSet::from_iter(operands.iter().map(|value| of_values[value.index()]));
        let mut phase = read.last().copied().unwrap_or(Phase::Before);
        if read.contains(&Phase::Block) {
            let inputs = operands.iter().filter(|&value| waiting_inputs.remove(value));
            phases.block.extend(inputs.map(|&value| list.definition(value)));
        }
        let is_output = matches!(instruction, Instruction::Output(..));
        if let Instruction::Rlwe(RlweInstruction::SumBlocks(value, _)) = instruction {
            (phase == Phase::Block).then_some(())?;
            phases.summed.insert(*value);
            phase = Phase::After;
        } else if read.contains(&Phase::Block) && (phase == Phase::After || is_output) {
            return None;
        }

        if matches!(instruction, Instruction::Input(input) if is_column(input.port)) {
            waiting_inputs.extend(list.results(index));
            phase = Phase::Block;
        } else if phase == Phase::Block {
            let is_shared = |value: &&ValueId| of_values[value.index()] == Phase::Before;
            phases.shared.extend(operands.iter().filter(is_shared));
            phases.block.push(index);
        } else if phase == Phase::After {
            phases.after.push(index);
        } else {
            phases.before.push(index);
        }
        of_values.extend(list.results(index).map(|_| phase));
    }
    Some(phases)
}
