//! The type rules. A list is verified by applying them to each instruction in turn.
//!
//! An RLWE rule calls the functions of [`State`] that its engine calls, in the same order. So the type of a value is
//! the state that its ciphertexts will have, and what is accepted here is not refused in a run.

use crate::domain::Domain;
use crate::id::{PlaintextId, ValueId};
use crate::instruction::{IntegerInstruction, Operand, RlweInstruction};
use crate::types::IntegerType;
use client::error::circuit::Outcome;
use client::tfhe::dynamic::Width;
use commons::file::FileError;
use commons::rlwe::State;
use specification::prelude::{RlweError, RlweKeyUse, RlweScale};
use std::iter::zip;

/// The most entries in the table of a lookup.
pub const MAX_TABLE: usize = 256;

/// Refuses a list that no compiler makes, unless something holds of it.
pub(crate) fn require(holds: bool, otherwise: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(FileError::invalid(otherwise).into()) }
}

/// The states of the operands of an RLWE instruction, which all are in one domain.
pub(crate) trait Operands {
    fn value(&self, id: ValueId) -> Outcome<&State>;
    fn plaintext(&self, id: PlaintextId) -> Outcome<State>;
}

/// Gives `define` the state of each result of an RLWE instruction.
pub(crate) fn rlwe(
    instruction: &RlweInstruction,
    domain: &Domain,
    operands: &impl Operands,
    mut define: impl FnMut(State),
) -> Outcome<()> {
    let context = domain.context();
    let state = |id: &ValueId| operands.value(*id);
    let result = match instruction {
        RlweInstruction::Add(left, right) | RlweInstruction::Subtract(left, right) => {
            let left = state(left)?;
            let subtracts = matches!(instruction, RlweInstruction::Subtract(..));
            let (sum, _) = match right {
                Operand::Value(right) => left.sum(state(right)?, subtracts)?,
                Operand::Plaintext(right) => left.sum(&operands.plaintext(*right)?, subtracts)?,
                Operand::Scalar(right) => left.sum(&left.scalar(*right, true)?.0, subtracts)?,
            };
            sum
        }
        RlweInstruction::Negate(input) => state(input)?.negated()?,
        RlweInstruction::Multiply(left, right) => {
            let left = state(left)?;
            let mut sum = SumOfProducts::default();
            match right {
                Operand::Value(right) => sum.add_polynomial(left, state(right)?)?,
                Operand::Plaintext(right) => {
                    sum.add_polynomial(left, &operands.plaintext(*right)?)?
                }
                Operand::Scalar(right) => sum.add(left, &left.scalar(*right, false)?.0)?,
            }
            sum.finish()?
        }
        RlweInstruction::MultiplyRelinearize(left, right) => {
            let product = state(left)?.product(state(right)?)?;
            let switched = switch_key(domain, &product, RlweKeyUse::Relinearize)?;
            match context.is_scale_invariant() {
                true => switched.divided(product.level),
                false => switched.rescaled()?,
            }
        }
        RlweInstruction::MultiplyByI(input) => state(input)?.turned()?,
        RlweInstruction::DotPlain(terms) => {
            let mut sum = SumOfProducts::default();
            for (value, plaintext) in terms {
                sum.add_polynomial(state(value)?, &operands.plaintext(*plaintext)?)?;
            }
            sum.finish()?
        }
        RlweInstruction::DotScalar(values, scalars) => {
            require(values.len() == scalars.words.len(), "a term has no scalar")?;
            let mut sum = SumOfProducts::default();
            for (value, scalar) in zip(values, scalars.iter(context)) {
                let value = state(value)?;
                sum.add(value, &value.scalar(scalar, false)?.0)?;
            }
            sum.finish()?
        }
        RlweInstruction::Dot(pairs) => {
            let mut sum = SumOfProducts::default();
            for (left, right) in pairs {
                sum.add_polynomial(state(left)?, state(right)?)?;
            }
            sum.finish()?
        }
        RlweInstruction::SumBlocks(input, count) => {
            require(
                (1..=u32::MAX as usize).contains(count),
                "a table has no such number of blocks",
            )?;
            state(input)?.summed(*count)?
        }
        RlweInstruction::Relinearize(input) => match state(input)? {
            input @ State { components: 2, .. } => input.clone(),
            input => switch_key(domain, input, RlweKeyUse::Relinearize)?.divided(input.level),
        },
        RlweInstruction::RelinearizeRescale(input) => match state(input)? {
            input @ State { components: 2, .. } => input.rescaled()?,
            input => switch_key(domain, input, RlweKeyUse::Relinearize)?.rescaled()?,
        },
        RlweInstruction::Rotate(input, steps) => {
            permute(domain, state(input)?, RlweKeyUse::RotateLeft(*steps))?
        }
        RlweInstruction::RotateHoisted(input, steps) => {
            let input = state(input)?;
            require(!steps.is_empty(), "a hoisted rotation has no step")?;
            context.check_rows(&[
                steps.len(),
                input.count,
                input.components,
                input.limb_count(),
            ])?;
            for &steps in steps {
                define(permute(domain, input, RlweKeyUse::RotateLeft(steps))?.checked()?);
            }
            return Ok(());
        }
        RlweInstruction::Conjugate(input) => {
            context.require(context.is_approximate(), "conjugate: it swaps rows")?;
            permute(domain, state(input)?, RlweKeyUse::Conjugate)?
        }
        RlweInstruction::SwapRows(input) => {
            context.require(!context.is_approximate(), "swap rows: it has one, and conjugates")?;
            permute(domain, state(input)?, RlweKeyUse::Conjugate)?
        }
        RlweInstruction::Rescale(input) => state(input)?.rescaled()?,
        RlweInstruction::ModSwitch(input, level) => {
            let input = state(input)?;
            let dropped = input.dropped(*level)?;
            if *level == input.level { dropped } else { input.lowering(*level).state }
        }
        RlweInstruction::DropLevels(input, level) => state(input)?.dropped(*level)?,
        RlweInstruction::ModRaise(input) => {
            context.require(context.settings.bootstrapping.is_some(), "raise its modulus")?;
            domain.key_level(RlweKeyUse::RaiseModulus, context.highest_level())?;
            state(input)?.check_linear()?;
            state(input)?.raised()?
        }
        RlweInstruction::Gather(input, indices) => {
            let input = state(input)?;
            indices.first().ok_or(RlweError::Empty)?;
            if let Some(&index) = indices.iter().find(|&&index| index >= input.count) {
                return Err(RlweError::NoSuchItem { index, count: input.count }.into());
            }
            State { count: indices.len(), ..input.clone() }
        }
        RlweInstruction::Concatenate(inputs) => {
            let (first, others) = inputs.split_first().ok_or(RlweError::Empty)?;
            let mut all = state(first)?.clone();
            for next in others {
                all = all.concatenation(state(next)?)?;
            }
            all
        }
        RlweInstruction::AssumeRange(input, range) => state(input)?.assumed(*range)?,
        RlweInstruction::AssumeError(input, error) => state(input)?.with_error(*error)?,
        RlweInstruction::SetScale(input, scale) => state(input)?.reinterpreted(*scale)?,
    };
    define(result.checked()?);
    Ok(())
}

/// Returns the state after a keyswitch, but before its division by the special primes.
fn switch_key(domain: &Domain, input: &State, purpose: RlweKeyUse) -> Outcome<State> {
    Ok(input.switched(&*domain.digits(purpose, input.level)?))
}

/// Returns the state after a rotation or a conjugation.
fn permute(domain: &Domain, input: &State, purpose: RlweKeyUse) -> Outcome<State> {
    input.check_linear()?;
    match domain.context().normal_use(purpose) {
        Some(purpose) => Ok(switch_key(domain, input, purpose)?.divided(input.level)),
        None => Ok(input.clone()),
    }
}

/// The state of a sum of products, term by term.
#[derive(Default)]
struct SumOfProducts {
    sum: Option<State>,
    /// Whether the sum will have to be rescaled.
    takes_a_level: bool,
}

impl SumOfProducts {
    fn add(&mut self, left: &State, right: &State) -> Outcome<()> {
        let product = left.product(right)?;
        self.takes_a_level |= matches!(right.scale, RlweScale::Real(scale) if scale > 1.0);
        self.sum = Some(match &self.sum {
            Some(sum) => sum.sum(&product, false)?.0,
            None => product,
        });
        Ok(())
    }

    fn add_polynomial(&mut self, left: &State, right: &State) -> Outcome<()> {
        self.takes_a_level = true;
        self.add(left, right)
    }

    /// Returns the sum. If it overflows for want of a level, the refusal says so.
    fn finish(self) -> Outcome<State> {
        let sum = self.sum.ok_or(RlweError::Empty)?;
        let lacks_a_level =
            self.takes_a_level && sum.level == 0 && !sum.context.is_scale_invariant();
        if lacks_a_level && sum.clone().checked().is_err() {
            return Err(sum.out_of_levels().into());
        }
        Ok(sum)
    }
}

/// Returns the type of the result of a TFHE instruction, given the type of each value.
pub(crate) fn integer(
    instruction: &IntegerInstruction,
    type_of: impl Fn(ValueId) -> Outcome<IntegerType>,
) -> Outcome<IntegerType> {
    let paired_rows = |left: usize, right: usize| {
        require(left == right || left.min(right) == 1, "two columns differ in length")?;
        Outcome::Ok(left.max(right))
    };
    let pair = |left: &ValueId, right: &ValueId| {
        let left = type_of(*left)?;
        let right = type_of(*right)?;
        require(left.width == right.width, "two columns differ in width")?;
        Outcome::Ok(IntegerType { rows: paired_rows(left.rows, right.rows)?, ..left })
    };
    let result = match instruction {
        IntegerInstruction::Constant(value) => {
            IntegerType { width: Width::holding(**value, **value), rows: 1 }
        }
        IntegerInstruction::Clear(column) => column.result,
        IntegerInstruction::Cast(input, width) => IntegerType { width: *width, ..type_of(*input)? },
        IntegerInstruction::Add(left, right)
        | IntegerInstruction::Subtract(left, right)
        | IntegerInstruction::Divide(left, right)
        | IntegerInstruction::Remainder(left, right)
        | IntegerInstruction::Multiply(left, right) => pair(left, right)?,
        IntegerInstruction::Greater(left, right) | IntegerInstruction::Equal(left, right) => {
            IntegerType { width: Width::holding(0, 1), ..pair(left, right)? }
        }
        IntegerInstruction::Select(flag, yes, no) => {
            let choices = pair(yes, no)?;
            IntegerType { rows: paired_rows(type_of(*flag)?.rows, choices.rows)?, ..choices }
        }
        IntegerInstruction::Lookup(input, table, width) => {
            require((1..=MAX_TABLE).contains(&table.len()), "a table is empty, or too long")?;
            IntegerType { width: *width, ..type_of(*input)? }
        }
        IntegerInstruction::Sum(input) => IntegerType { rows: 1, ..type_of(*input)? },
        IntegerInstruction::Dot(dot) => {
            require(dot.columns.len() == dot.weights.len(), "a term has no weight")?;
            for (&column, weight) in zip(&dot.columns, &dot.weights) {
                let fits =
                    type_of(column)?.rows == dot.result.rows && weight.unsigned_abs() >> 64 == 0;
                require(fits, "a term does not fit its sum")?;
            }
            dot.result
        }
    };
    let Width { bits, .. } = result.width;
    require((2..=128).contains(&bits) && bits % 2 == 0 && result.rows > 0, "a column has no type")?;
    Ok(result)
}
