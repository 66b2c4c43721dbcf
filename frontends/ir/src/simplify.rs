//! Common subexpression elimination (CSE) and dead code elimination, which keep every type and every bit of a result.

use crate::analysis::keys_of;
use crate::file::write_instruction;
use crate::id::ValueId;
use crate::instruction::{Instruction, IntegerInstruction, RlweInstruction};
use crate::list::InstructionList;
use commons::file::Record;
use rustc_hash::FxHashMap;

/// Returns a list without the instructions that change nothing, that repeat an earlier one, or that nothing reads.
///
/// Bootstraps stay as they are, since their phases are marked by position.
pub fn simplify(mut list: InstructionList) -> InstructionList {
    let mut in_bootstrap = vec![false; list.instructions.len()];
    for bootstrap in &list.bootstraps {
        in_bootstrap[bootstrap.span()].fill(true);
    }
    share_repeats(&mut list, &in_bootstrap);
    let is_live = find_live(&list, &in_bootstrap);
    retain(list, &is_live)
}

/// Returns the operand that an instruction gives back unchanged, if it does.
fn unchanged_operand(list: &InstructionList, instruction: &Instruction) -> Option<ValueId> {
    use RlweInstruction::{AssumeRange, DropLevels, ModSwitch};
    if let Instruction::Rlwe(ModSwitch(input, level) | DropLevels(input, level)) = instruction {
        (list.state(*input).level == *level).then_some(*input)
    } else if let Instruction::Rlwe(AssumeRange(input, range)) = instruction {
        (list.state(*input).range == *range).then_some(*input)
    } else {
        None
    }
}

/// Returns whether an instruction is worth waiting for another region, which ends before its values are read.
fn is_costly(list: &InstructionList, index: usize) -> bool {
    use IntegerInstruction::{Divide, Equal, Greater, Multiply, Remainder, Select};
    matches!(
        list.instructions[index],
        Instruction::Integer(
            Multiply(..) | Divide(..) | Remainder(..) | Greater(..) | Equal(..) | Select(..)
        )
    ) || !keys_of(list, index).is_empty()
}

/// Makes the readers of a repeated value read an earlier computation of it, by value numbering.
fn share_repeats(list: &mut InstructionList, in_bootstrap: &[bool]) {
    // Blocks run side by side and each in order, so nothing waits for a value that it shares.
    let has_blocks = list.has_blocks();
    // For each value, the first one that equals it, and the one that its readers are to read.
    let mut numbers = Vec::<ValueId>::with_capacity(list.value_count());
    let mut names = Vec::<ValueId>::with_capacity(list.value_count());
    // For the words of each instruction on numbers, its latest result that is kept, and that result's region.
    let mut seen = FxHashMap::<Vec<u64>, (ValueId, usize)>::default();
    for (index, &is_fixed) in in_bootstrap.iter().enumerate() {
        list.instructions[index].map_operands(|value| names[value.index()]);
        let instruction = &list.instructions[index];
        let own = ValueId::new(list.values_before(index));
        // Sums of products are long, and have weights of their own.
        let is_unique = is_fixed
            || matches!(
                instruction,
                Instruction::Input(_)
                    | Instruction::Output(..)
                    | Instruction::Rlwe(
                        RlweInstruction::DotPlain(_) | RlweInstruction::DotScalar(..)
                    )
                    | Instruction::Integer(
                        IntegerInstruction::Dot(_) | IntegerInstruction::Lookup(..)
                    )
            );
        let mut equal = own;
        let mut name = own;
        if let Some(operand) = unchanged_operand(list, instruction).filter(|_| !is_fixed) {
            equal = operand;
            name = operand;
        } else if !is_unique {
            let mut numbered = instruction.clone();
            numbered.map_operands(|value| numbers[value.index()]);
            let mut words = Record::default();
            write_instruction(&mut words, &numbered);
            let region = list.region_of(index);
            let latest = seen.entry(words.0).or_insert((own, region));
            equal = latest.0;
            if latest.1 != region && !is_costly(list, index) && !has_blocks {
                *latest = (own, region);
            }
            name = latest.0;
        }
        for offset in 0..list.results(index).len() {
            let equal = ValueId::new(equal.index() + offset);
            numbers.push(numbers.get(equal.index()).copied().unwrap_or(equal));
            names.push(ValueId::new(name.index() + offset));
        }
    }
    rename_in_regions(list, &names);
}

/// Returns, for each instruction, whether an output, a bootstrap or the result of a region depends on it.
fn find_live(list: &InstructionList, in_bootstrap: &[bool]) -> Vec<bool> {
    let mut is_read = vec![false; list.value_count()];
    for region in &list.regions {
        is_read[region.result.index()] = true;
    }
    let mut is_live = in_bootstrap.to_vec();
    for (index, instruction) in list.instructions.iter().enumerate().rev() {
        is_live[index] |= matches!(instruction, Instruction::Input(_) | Instruction::Output(..))
            || list.results(index).any(|result| is_read[result.index()]);
        if is_live[index] {
            instruction.for_each_operand(|value| is_read[value.index()] = true);
        }
    }
    is_live
}

/// Drops the other instructions, and numbers the values afresh.
fn retain(mut list: InstructionList, is_live: &[bool]) -> InstructionList {
    let mut is_defined = Vec::with_capacity(list.value_count());
    let mut new_ids = Vec::with_capacity(list.value_count());
    let mut new_positions = vec![0];
    let mut value_counts = Vec::new();
    let mut value_count = 0;
    for (index, &is_live) in is_live.iter().enumerate() {
        for _ in list.results(index) {
            is_defined.push(is_live);
            new_ids.push(ValueId::new(value_count));
            value_count += usize::from(is_live);
        }
        value_counts.extend(is_live.then_some(value_count as u32));
        new_positions.push(value_counts.len());
    }

    retain_marked(&mut list.instructions, is_live);
    retain_marked(&mut list.types, &is_defined);
    list.value_counts = value_counts;
    for instruction in &mut list.instructions {
        instruction.map_operands(|value| new_ids[value.index()]);
    }
    rename_in_regions(&mut list, &new_ids);
    for region in &mut list.regions {
        region.span = new_positions[region.span.start]..new_positions[region.span.end];
    }
    for bootstrap in &mut list.bootstraps {
        bootstrap.boundaries = bootstrap.boundaries.map(|position| new_positions[position]);
    }
    list
}

fn retain_marked<T>(items: &mut Vec<T>, marks: &[bool]) {
    let mut marks = marks.iter();
    items.retain(|_| marks.next() == Some(&true));
    items.shrink_to_fit();
}

fn rename_in_regions(list: &mut InstructionList, names: &[ValueId]) {
    for region in &mut list.regions {
        region.result = names[region.result.index()];
    }
    for bootstrap in &mut list.bootstraps {
        bootstrap.input = names[bootstrap.input.index()];
    }
}
