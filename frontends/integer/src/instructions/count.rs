//! Counting the programmable bootstraps of a list, by executing it on an evaluator that has no ciphertexts.

use super::execute::Integers;
use super::switch::digit_noise;
use crate::evaluator::backend::{Backend, Handle, Sums};
use crate::evaluator::{Evaluator, Table};
use crate::value::Value;
use crate::washing::Washing;
use backend_default::prelude::LweCiphertextVector64;
use client::error::circuit::{CircuitError, Outcome};
use client::prelude::ClientKey;
use client::tfhe::dynamic::Width;
use commons::parameters::TfheParameters;
use ir::{ClearInputs, Instruction, InstructionList, IntegerInstruction, IntegerType, Registers};

/// Lookups are counted on this many rows at most, and scaled.
const COUNTED_ROWS: usize = 32;

/// What the instructions of a list on TFHE take.
#[derive(Debug, Default)]
pub struct LookupCounts {
    /// The programmable bootstraps of each instruction.
    pub lookups: Vec<f64>,
    /// The keyswitches that compress the outputs.
    pub keyswitches: f64,
}

/// Where the inputs of a list come from, which decides how soon they must be refreshed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputNoise {
    /// The key's owner encrypts them.
    Fresh,
    /// They are switched from RLWE.
    Switched,
}

/// Counts the work of a list on TFHE, for a backend that does `lanes` lookups at once. A refusal comes with the index
/// of its instruction.
pub fn count_lookups(
    list: &InstructionList,
    parameters: TfheParameters,
    lanes: usize,
    inputs: InputNoise,
) -> Result<LookupCounts, (usize, CircuitError)> {
    let public = ClientKey::generate(parameters).map_err(|error| (0, error))?.public_key().clone();
    let counter = Evaluator::with_backend(Box::new(Idle { lanes }), public);
    let registers = Registers::new(list, 0);
    let mut counts = LookupCounts::default();
    for (index, instruction) in list.instructions().iter().enumerate() {
        let values = instruction.operands().into_iter().chain(list.results(index));
        let rows = values
            .map(|value| list.integer_type(value).rows)
            .max()
            .expect("it has an operand or a result");
        let before = counter.lookup_count();
        let step = registers.step(index, |operands: Vec<Integers>| match instruction {
            Instruction::Input(_) => {
                let fresh = counter.public_key().fresh_variance().sqrt();
                let noise = |position| match inputs {
                    InputNoise::Fresh => fresh,
                    InputNoise::Switched => digit_noise(position),
                };
                Ok(list
                    .results(index)
                    .map(|value| blank(&counter, list.integer_type(value), noise))
                    .collect())
            }
            Instruction::Output(..) => {
                let digits = operands[0].0.exported_digits(parameters.message_bits())?.len();
                counts.keyswitches += (digits * rows) as f64;
                Ok(Vec::new())
            }
            Instruction::Integer(instruction) => {
                Ok(vec![execute(&counter, instruction, &operands)?])
            }
            Instruction::Rlwe(_) => unreachable!("the list is on TFHE"),
        });
        step.map_err(|error| (index, error))?;
        let lookups = (counter.lookup_count() - before) as f64;
        counts.lookups.push(lookups * rows as f64 / rows.min(COUNTED_ROWS) as f64);
    }
    Ok(counts)
}

/// Returns how many lookups [`Integers::shrink_washed`] adds for a column of `len` values.
pub fn washing_lookups(parameters: &TfheParameters, width: Width, len: usize) -> usize {
    Washing::new(*parameters, width.type_(), len).lookup_count()
}

/// Executes an instruction on the rows that are counted.
fn execute(
    counter: &Evaluator,
    instruction: &IntegerInstruction,
    operands: &[Integers],
) -> Outcome<Integers> {
    if let IntegerInstruction::Clear(column) = instruction {
        return Ok(blank(counter, column.result, |_| 0.0));
    }
    let Integers(result) =
        Integers::execute(counter, instruction, operands, &ClearInputs::default())?;
    Ok(Integers(Value { len: result.len.min(COUNTED_ROWS), ..result }))
}

/// Returns a stand-in for a column with this noise, in deviations of a lookup's.
fn blank(counter: &Evaluator, column: IntegerType, noise: impl Fn(usize) -> f64) -> Integers {
    let rows = column.rows.min(COUNTED_ROWS);
    let digits = counter.digits_in(Box::new(()), rows, column.width.type_(), noise);
    Integers(Value::new(counter, rows, column.width.type_(), Ok(digits)))
}

/// A backend that does nothing, while its evaluator counts.
struct Idle {
    lanes: usize,
}

impl Backend for Idle {
    fn lanes(&self) -> Outcome<usize> {
        Ok(self.lanes)
    }

    fn upload(&self, _: &LweCiphertextVector64) -> Outcome<Handle> {
        Ok(Box::new(()))
    }

    fn combine(&self, _: Sums) -> Outcome<Handle> {
        Ok(Box::new(()))
    }

    fn download(&self, _: Sums) -> Outcome<LweCiphertextVector64> {
        unreachable!("a count ends before an output is downloaded")
    }

    fn keyswitch(&self, _: &LweCiphertextVector64) -> Outcome<LweCiphertextVector64> {
        unreachable!("a count ends before an output is compressed")
    }

    fn lookup(&self, _: Sums, _: &[&Table], _: &[usize]) -> Outcome<Handle> {
        Ok(Box::new(()))
    }
}
