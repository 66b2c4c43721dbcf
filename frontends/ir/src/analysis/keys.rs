//! The keys that a list uses.

use crate::instruction::{Instruction, RlweInstruction};
use crate::list::InstructionList;
use client::rlwe::key_levels::KeyLevels;
use specification::prelude::RlweKeyUse;

/// Returns the keys that one instruction uses, in the order of its keyswitches, each with the level that it is used at.
pub fn keys_of(list: &InstructionList, index: usize) -> Vec<(RlweKeyUse, usize)> {
    let Instruction::Rlwe(instruction) = &list.instructions()[index] else { return Vec::new() };
    let (input, uses) = match instruction {
        RlweInstruction::MultiplyRelinearize(input, _) => (input, vec![RlweKeyUse::Relinearize]),
        RlweInstruction::Relinearize(input) | RlweInstruction::RelinearizeRescale(input) => {
            let is_needed = list.state(*input).components > 2;
            (input, Vec::from_iter(is_needed.then_some(RlweKeyUse::Relinearize)))
        }
        RlweInstruction::Rotate(input, steps) => (input, vec![RlweKeyUse::RotateLeft(*steps)]),
        RlweInstruction::RotateHoisted(input, steps) => {
            (input, steps.iter().copied().map(RlweKeyUse::RotateLeft).collect())
        }
        RlweInstruction::Conjugate(input) | RlweInstruction::SwapRows(input) => {
            (input, vec![RlweKeyUse::Conjugate])
        }
        RlweInstruction::ModRaise(input) => {
            return vec![(RlweKeyUse::RaiseModulus, list.state(*input).context.highest_level())];
        }
        RlweInstruction::Add(..)
        | RlweInstruction::Subtract(..)
        | RlweInstruction::Negate(_)
        | RlweInstruction::Multiply(..)
        | RlweInstruction::MultiplyByI(_)
        | RlweInstruction::DotPlain(_)
        | RlweInstruction::DotScalar(..)
        | RlweInstruction::Rescale(_)
        | RlweInstruction::ModSwitch(..)
        | RlweInstruction::DropLevels(..)
        | RlweInstruction::Gather(..)
        | RlweInstruction::Concatenate(_)
        | RlweInstruction::AssumeRange(..)
        | RlweInstruction::AssumeError(..)
        | RlweInstruction::Dot(_)
        | RlweInstruction::SumBlocks(..)
        | RlweInstruction::SetScale(..) => return Vec::new(),
    };
    let state = list.state(*input);
    let moving = uses.into_iter().filter_map(|purpose| state.context.normal_use(purpose));
    moving.map(|purpose| (purpose, state.level)).collect()
}

/// Returns the keys of each domain that a list uses, each at the highest level that it is used at.
pub fn keys(list: &InstructionList) -> Vec<KeyLevels> {
    let mut all = vec![KeyLevels::new(); list.domains().len()];
    for (index, instruction) in list.instructions().iter().enumerate() {
        for (purpose, level) in keys_of(list, index) {
            let input = instruction.first_operand().expect("a keyswitch has an operand");
            let highest = all[list.domain_of(input).index()].entry(purpose).or_default();
            *highest = level.max(*highest);
        }
    }
    all
}
