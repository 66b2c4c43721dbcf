//! TFHE instructions on clear columns. They are exact, and wrap at their width.

use client::tfhe::dynamic::Width;
use ir::{ClearInputs, IntegerInstruction, IntegerType};
use std::iter::zip;
use std::sync::Arc;

/// The integers of a column.
pub(crate) type Column = Arc<[i128]>;

fn wrap(integer: i128, width: Width) -> i128 {
    let spare = 128 - width.bits;
    if width.signed {
        integer << spare >> spare
    } else {
        (integer.cast_unsigned() << spare >> spare).cast_signed()
    }
}

/// Returns the result of an instruction, which has this type.
pub(crate) fn execute(
    instruction: &IntegerInstruction,
    result: IntegerType,
    operands: &[Column],
    clear: &ClearInputs,
) -> Column {
    let element = |row: usize| {
        // A column of one is paired with every row.
        let operand = |place: usize| operands[place][row % operands[place].len()];
        match instruction {
            IntegerInstruction::Constant(value) => **value,
            IntegerInstruction::Clear(column) => {
                let words = column.tensor.words(clear);
                column
                    .tensor
                    .kind
                    .integer(words[(column.first + row * column.stride) % words.len()])
            }
            IntegerInstruction::Cast(..) => operand(0),
            IntegerInstruction::Add(..) => operand(0).wrapping_add(operand(1)),
            IntegerInstruction::Subtract(..) => operand(0).wrapping_sub(operand(1)),
            IntegerInstruction::Multiply(..) => operand(0).wrapping_mul(operand(1)),
            IntegerInstruction::Divide(..) => operand(0).checked_div(operand(1)).unwrap_or(-1),
            IntegerInstruction::Remainder(..) => {
                operand(0).checked_rem(operand(1)).unwrap_or(operand(0))
            }
            IntegerInstruction::Greater(..) => (operand(0) > operand(1)).into(),
            IntegerInstruction::Equal(..) => (operand(0) == operand(1)).into(),
            IntegerInstruction::Select(..) => operand(if operand(0) == 0 { 2 } else { 1 }),
            IntegerInstruction::Lookup(_, table, _) => {
                table[operand(0).clamp(0, table.len() as i128 - 1) as usize]
            }
            IntegerInstruction::Sum(_) => operands[0].iter().copied().fold(0, i128::wrapping_add),
            IntegerInstruction::Dot(dot) => {
                let terms = zip(0.., &dot.weights)
                    .map(|(place, weight)| operand(place).wrapping_mul(*weight));
                terms.fold(0, i128::wrapping_add)
            }
        }
    };
    (0..result.rows).map(|row| wrap(element(row), result.width)).collect()
}
