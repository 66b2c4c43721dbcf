//! Executing one instruction on columns of integers whose width is chosen at run time.

use crate::arithmetic::{self, Division};
use crate::evaluator::Evaluator;
use crate::graph::{Circuit, Digit};
use crate::value::operation::{add_lazily, compute};
use crate::value::{Fhe, Value};
use client::error::circuit::Outcome;
use client::tfhe::dynamic::{StoredIntegers, Width};
use client::tfhe::types::Type;
use ir::{ClearColumn, ClearInputs, IntegerDot, IntegerInstruction};
use std::iter::zip;

/// A column of a plan, inside an evaluator. Clones are cheap.
#[derive(Clone)]
pub struct Integers(pub(super) Value);

impl Integers {
    /// Takes a column in.
    pub fn upload(evaluator: &Evaluator, stored: &StoredIntegers) -> Outcome<Self> {
        Ok(Self(evaluator.upload(&stored.0)?.0))
    }

    /// Takes the column out, compressed as by [`Fhe::shrink`].
    pub fn shrink(&self) -> Outcome<StoredIntegers> {
        Fhe::<i128>::new(self.0.clone()).shrink().map(StoredIntegers)
    }

    /// Takes the column out so that its noise tells the key's owner nothing of how it was computed.
    pub fn shrink_washed(&self) -> Outcome<StoredIntegers> {
        Fhe::<i128>::new(self.0.clone()).shrink_washed().map(StoredIntegers)
    }

    /// Returns the result of a verified instruction on its operands.
    pub fn execute(
        evaluator: &Evaluator,
        instruction: &IntegerInstruction,
        operands: &[Self],
        inputs: &ClearInputs,
    ) -> Outcome<Self> {
        let operands = Vec::from_iter(operands.iter().map(|operand| &operand.0));
        let result = match instruction {
            IntegerInstruction::Constant(value) => constant(evaluator, **value),
            IntegerInstruction::Clear(column) => clear_column(evaluator, column, inputs),
            IntegerInstruction::Cast(_, width) => cast(operands[0], *width),
            IntegerInstruction::Add(..) => add_lazily([(1, operands[0]), (1, operands[1])]),
            IntegerInstruction::Subtract(..) => add_lazily([(1, operands[0]), (-1, operands[1])]),
            IntegerInstruction::Multiply(..) => multiply(operands[0], operands[1]),
            IntegerInstruction::Divide(..) => divide(operands[0], operands[1], |it| it.quotient),
            IntegerInstruction::Remainder(..) => {
                divide(operands[0], operands[1], |it| it.remainder)
            }
            IntegerInstruction::Greater(..) => {
                let is_signed = operands[0].type_.is_signed();
                draw([operands[0], operands[1]], flag().type_(), |circuit, bits, [left, right]| {
                    vec![arithmetic::greater(circuit, bits, is_signed, &left, &right)]
                })
            }
            IntegerInstruction::Equal(..) => {
                draw([operands[0], operands[1]], flag().type_(), |circuit, bits, [left, right]| {
                    vec![arithmetic::equal(circuit, bits, &left, &right)]
                })
            }
            IntegerInstruction::Select(..) => {
                let chooser = cast(operands[0], flag());
                draw(
                    [&chooser, operands[1], operands[2]],
                    operands[1].type_,
                    |circuit, _, [chooser, yes, no]| {
                        let chooser = circuit.narrow(chooser[0].clone(), 0, 1);
                        arithmetic::select(circuit, &chooser, &yes, &no)
                    },
                )
            }
            IntegerInstruction::Lookup(_, table, width) => look_up(operands[0], table, *width),
            IntegerInstruction::Sum(_) => operands[0].sum_of_rows(),
            IntegerInstruction::Dot(terms) => dot(evaluator, terms, &operands),
        };
        result.digits()?;
        Ok(Self(result))
    }
}

fn flag() -> Width {
    Width::holding(0, 1)
}

/// Returns a clear value for every row, which takes fewer lookups than a clear column.
fn constant(evaluator: &Evaluator, value: i128) -> Value {
    Value::constant(evaluator, Width::holding(value, value).type_(), value as u128)
}

fn clear_column(evaluator: &Evaluator, column: &ClearColumn, inputs: &ClearInputs) -> Value {
    let words = column.tensor.words(inputs);
    let element = |row: usize| {
        column.tensor.kind.integer(words[(column.first + row * column.stride) % words.len()])
    };
    Value::clear(
        evaluator,
        column.result.width.type_(),
        &Vec::from_iter((0..column.result.rows).map(element)),
    )
}

fn cast(column: &Value, width: Width) -> Value {
    if column.type_ == width.type_() { column.clone() } else { column.cast(width.type_()) }
}

/// Computes a column from the clean digits of each operand. Any digits above those that are drawn are zeros.
fn draw<const OPERANDS: usize>(
    operands: [&Value; OPERANDS],
    type_: Type,
    draw: impl FnOnce(&mut Circuit, u32, [Vec<Digit>; OPERANDS]) -> Vec<Digit>,
) -> Value {
    let layout = type_.layout(&operands[0].evaluator.parameters());
    let [result] = compute(&operands, [type_], |operation| {
        let digits = operands.map(|operand| operation.clean(operand));
        let mut digits = draw(&mut operation.circuit, layout.bits, digits);
        digits.resize(layout.count, operation.circuit.constant(0));
        [digits]
    });
    result
}

fn multiply(left: &Value, right: &Value) -> Value {
    draw([left, right], left.type_, |circuit, bits, [left, right]| {
        arithmetic::multiply(circuit, bits, &left, &right)
    })
}

/// Returns one result of a division. The lookups that only the other needs are dropped.
fn divide(left: &Value, right: &Value, result: fn(Division) -> Vec<Digit>) -> Value {
    let is_signed = left.type_.is_signed();
    draw([left, right], left.type_, |circuit, bits, [left, right]| {
        result(arithmetic::divide(circuit, bits, is_signed, &left, &right))
    })
}

/// Returns the entry of a table at each value, which must be one of its positions.
fn look_up(column: &Value, table: &[i128], width: Width) -> Value {
    let parameters = column.evaluator.parameters();
    let index = Width::holding(0, table.len() as i128 - 1);
    let index_bits = index.bits.max(parameters.message_bits());
    let entries = Vec::from_iter(
        (0..1 << index_bits).map(|at: usize| table[at.min(table.len() - 1)] as u128),
    );
    draw([&cast(column, index)], width.type_(), |circuit, bits, [digits]| {
        arithmetic::tabulate(circuit, bits, &digits, &entries, width.digits(&parameters))
    })
}

/// Sums the terms with positive weights, and subtracts the sum of the others.
fn dot(evaluator: &Evaluator, dot: &IntegerDot, columns: &[&Value]) -> Value {
    let width = dot.result.width;
    let mut added = Vec::new();
    let mut taken = Vec::new();
    for (column, &weight) in zip(columns, &dot.weights) {
        let column = cast(column, width);
        let term = match weight.abs() {
            1 => column,
            size => multiply(&column, &cast(&constant(evaluator, size), width)),
        };
        if weight < 0 { taken.push(term) } else { added.push(term) }
    }
    let total = |terms: &[Value]| match terms {
        [] => None,
        [only] => Some(only.clone()),
        _ => Some(Value::total(&Vec::from_iter(terms))),
    };
    // Zeros have the rows of the terms, which are fewer than the result's while lookups are only counted.
    let rows = columns.first().map_or(dot.result.rows, |column| column.len);
    let zeros = || Value { len: rows, ..cast(&constant(evaluator, 0), width) };
    let sum = total(&added).unwrap_or_else(zeros);
    match total(&taken) {
        Some(taken) => add_lazily([(1, &sum), (-1, &taken)]),
        None => sum,
    }
}
