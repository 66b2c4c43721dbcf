//! The memory of a run: its values while they are live, and the plaintexts that are kept from run to run.

use super::liveness::{last_uses, live_bytes};
use crate::id::ValueId;
use crate::instruction::{Instruction, RlweInstruction};
use crate::list::InstructionList;
use commons::rlwe::State;

/// The most bytes of plaintexts that are kept for each domain, beside a bootstrap's. The rest are encoded in each run.
const KEPT_BYTES: u64 = 2 << 30;

/// Returns the bytes of a batch of RLWE ciphertexts.
pub fn value_bytes(state: &State) -> u64 {
    let rows = state.count * state.components * state.limb_count();
    8 * rows as u64 * state.context.ring.size() as u64
}

/// How long an entry of the constant pool is held once it is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// It is freed after the instruction that reads it.
    None,
    /// It is kept for the next run, if there is one.
    BetweenRuns,
    /// Several instructions read it, so even the last run keeps it.
    Always,
}

/// Returns how long each entry of the constant pool is held. Those that several instructions read get room first.
pub fn retentions(list: &InstructionList) -> Vec<Retention> {
    let count = list.plaintext_ids().len();
    let mut first_readers = vec![None; count];
    let mut wishes = vec![Retention::BetweenRuns; count];
    for (index, instruction) in (0_u32..).zip(list.instructions()) {
        for id in instruction.plaintexts() {
            if *first_readers[id.index()].get_or_insert(index) != index {
                wishes[id.index()] = Retention::Always;
            }
        }
    }

    let mut room = vec![KEPT_BYTES; list.domains().len()];
    let mut retentions = vec![Retention::None; count];
    for wish in [Retention::Always, Retention::BetweenRuns] {
        for id in list.plaintext_ids().filter(|id| wishes[id.index()] == wish) {
            let shape = list.plaintext_shape(id);
            let bytes = if shape.is_table { 0 } else { shape.bytes() };
            let room = &mut room[shape.domain.index()];
            if shape.is_constant && bytes <= *room {
                *room -= bytes;
                retentions[id.index()] = wish;
            }
        }
    }
    retentions
}

/// Returns whether the result of an instruction shares the rows of its one operand.
fn is_view(list: &InstructionList, instruction: &Instruction) -> bool {
    use RlweInstruction::{AssumeError, AssumeRange, DropLevels, Gather, ModSwitch, SetScale};
    let Instruction::Rlwe(instruction) = instruction else { return false };
    matches!(
        instruction,
        DropLevels(..) | Gather(..) | AssumeRange(..) | AssumeError(..) | SetScale(..)
    ) || matches!(instruction, ModSwitch(input, level) if list.state(*input).level == *level)
}

/// Returns the most bytes of values and temporaries that a run in the order of the list holds at once, given the
/// bytes of each value and the temporaries of each instruction.
pub fn peak_bytes(
    list: &InstructionList,
    bytes: impl Fn(ValueId) -> u64,
    temporaries: impl Fn(usize) -> u64,
) -> u64 {
    let instructions = list.instructions();
    // A view takes no memory, and keeps its operand's alive.
    let mut last_uses = last_uses(list);
    let mut own_bytes = vec![0; list.value_count()];
    for (index, instruction) in instructions.iter().enumerate().rev() {
        for result in list.results(index) {
            match instruction.first_operand().filter(|_| is_view(list, instruction)) {
                Some(viewed) => {
                    last_uses[viewed.index()] =
                        last_uses[viewed.index()].max(last_uses[result.index()])
                }
                None => own_bytes[result.index()] = bytes(result),
            }
        }
    }
    let live = live_bytes(list, &last_uses, |value| own_bytes[value.index()]);
    let held_during = |index: usize| {
        let results: u64 = list.results(index).map(|result| own_bytes[result.index()]).sum();
        live[index] + results + temporaries(index)
    };
    (0..instructions.len())
        .filter(|&index| !is_view(list, &instructions[index]))
        .map(held_during)
        .max()
        .unwrap_or(0)
}
