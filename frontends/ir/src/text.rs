//! The text form of a list, for people and for tests. Nothing parses it.
//!
//! ```text
//! the product at model.rs:12
//!   v3 = MultiplyRelinearize v1, v2                 ; level 4, scale 2^40.0, noise 2^17.2 (error 1.4e-7)
//! ```

use crate::id::ValueId;
use crate::instruction::{Instruction, IntegerInstruction, Operand, RlweInstruction};
use crate::list::{BootstrapRegion, InstructionList, Region};
use crate::types::{IntegerType, ValueType};
use backend_default::rlwe::trimmed::is_blank;
use client::tfhe::dynamic::Width;
use commons::rlwe::Scalar;
use specification::prelude::RlweScale;
use std::fmt::{self, Display, Formatter};
use std::iter::zip;

/// The most terms, steps or items that a line shows.
const SHOWN: usize = 8;

/// Joins the first items of a list by commas, and counts the rest.
fn abridge<T: Display>(items: impl ExactSizeIterator<Item = T>) -> String {
    let count = items.len();
    let shown = Vec::from_iter(items.take(SHOWN).map(|item| item.to_string())).join(", ");
    if count > SHOWN { format!("{shown}, and {} more", count - SHOWN) } else { shown }
}

fn scalar(scalar: Scalar) -> String {
    match scalar {
        Scalar::Real(value) => format!("{value:?}"),
        Scalar::Integer(value) => value.to_string(),
    }
}

fn scale(scale: RlweScale) -> String {
    if let RlweScale::Real(scale) = scale {
        format!("2^{:.1}", scale.log2())
    } else {
        scale.to_string()
    }
}

fn width(width: Width) -> String {
    width.type_().to_string()
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value(value) => value.fmt(f),
            Self::Plaintext(plaintext) => plaintext.fmt(f),
            Self::Scalar(value) => scalar(value).fmt(f),
        }
    }
}

impl Display for ValueType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let state = match self {
            Self::Integer(IntegerType { width: bits, rows }) => {
                return write!(f, "{rows} x {}", width(*bits));
            }
            Self::Rlwe(_, state) if is_blank(state) => {
                return write!(f, "{} x {} coefficients", state.count, state.context.ring.size());
            }
            Self::Rlwe(_, state) => state,
        };
        write!(
            f,
            "level {}, scale {}, noise 2^{:.1}",
            state.level,
            scale(state.scale),
            state.noise.0
        )?;
        match state.context.is_approximate() {
            true => write!(f, " (error {:.1e})", state.error_bound())?,
            false => write!(f, " of 2^{:.1}", state.limit().0)?,
        }
        if state.count > 1 {
            write!(f, ", {} ciphertexts", state.count)?;
        }
        if state.components > 2 {
            write!(f, ", {} components", state.components)?;
        }
        Ok(())
    }
}

impl InstructionList {
    /// Writes each instruction with the type of its result, under a heading for each run of regions that `label`
    /// gives the same text.
    pub fn write_text(
        &self,
        f: &mut Formatter<'_>,
        label: impl Fn(&Region) -> String,
    ) -> fmt::Result {
        let mut heading = String::new();
        let mut regions = self.regions.iter().filter(|region| !region.span.is_empty()).peekable();
        let boundaries = self
            .bootstraps
            .iter()
            .flat_map(|bootstrap| zip(bootstrap.boundaries, BootstrapRegion::PHASES));
        let mut phases = boundaries.peekable();
        let mut bootstraps = self.bootstraps.iter().peekable();
        for index in 0..self.instructions.len() {
            if let Some(region) = regions.next_if(|region| region.span.start == index)
                && label(region) != heading
            {
                heading = label(region);
                writeln!(f, "{heading}")?;
            }
            while let Some((_, phase)) = phases.next_if(|&(start, _)| start == index) {
                writeln!(f, "  bootstrap: {phase}")?;
            }
            while bootstraps.next_if(|bootstrap| bootstrap.span().end <= index).is_some() {}
            let is_nested =
                bootstraps.peek().is_some_and(|bootstrap| bootstrap.span().contains(&index));
            let indent = if is_nested { "    " } else { "  " };
            let text = self.instruction_text(index);
            let Some(last) = self.results(index).last() else {
                writeln!(f, "{indent}{text}")?;
                continue;
            };
            let results = match ValueId::new(self.values_before(index)) {
                first if first == last => last.to_string(),
                first => format!("{first}..={last}"),
            };
            write!(f, "{:<56} ; ", format!("{indent}{results} = {text}"))?;
            if self.domains.len() > 1 {
                write!(f, "{}, ", self.domain_of(last))?;
            }
            writeln!(f, "{}", self.type_of(last))?;
        }
        Ok(())
    }

    /// Returns the name and the operands of an instruction.
    fn instruction_text(&self, index: usize) -> String {
        match &self.instructions[index] {
            Instruction::Input(part) => format!("Input {}.{}", part.port, part.part),
            Instruction::Output(part, value) => {
                format!("Output {}.{}, {value}", part.port, part.part)
            }
            Instruction::Rlwe(instruction) => self.rlwe_text(instruction),
            Instruction::Integer(instruction) => integer_text(instruction),
        }
    }

    fn rlwe_text(&self, instruction: &RlweInstruction) -> String {
        match instruction {
            RlweInstruction::Add(left, right) => format!("Add {left}, {right}"),
            RlweInstruction::Subtract(left, right) => format!("Subtract {left}, {right}"),
            RlweInstruction::Dot(pairs) => {
                let terms = pairs.iter().map(|(left, right)| format!("{left} * {right}"));
                format!("Dot {}", Vec::from_iter(terms).join(", "))
            }
            RlweInstruction::SumBlocks(input, count) => format!("SumBlocks {input}, {count}"),
            RlweInstruction::Negate(input) => format!("Negate {input}"),
            RlweInstruction::Multiply(left, right) => format!("Multiply {left}, {right}"),
            RlweInstruction::MultiplyRelinearize(left, right) => {
                format!("MultiplyRelinearize {left}, {right}")
            }
            RlweInstruction::MultiplyByI(input) => format!("MultiplyByI {input}"),
            RlweInstruction::DotPlain(terms) => {
                let terms = terms.iter().map(|(value, plaintext)| format!("{value} * {plaintext}"));
                format!("DotPlain {}", abridge(terms))
            }
            RlweInstruction::DotScalar(values, scalars) => {
                let factors = Vec::from_iter(scalars.iter(&self.state(values[0]).context));
                let terms = zip(values, factors)
                    .map(|(value, factor)| format!("{value} * {}", scalar(factor)));
                format!("DotScalar {}", abridge(terms))
            }
            RlweInstruction::Relinearize(input) => format!("Relinearize {input}"),
            RlweInstruction::RelinearizeRescale(input) => format!("RelinearizeRescale {input}"),
            RlweInstruction::Rotate(input, steps) => format!("Rotate {input}, {steps}"),
            RlweInstruction::RotateHoisted(input, steps) => {
                format!("RotateHoisted {input}, [{}]", abridge(steps.iter()))
            }
            RlweInstruction::Conjugate(input) => format!("Conjugate {input}"),
            RlweInstruction::SwapRows(input) => format!("SwapRows {input}"),
            RlweInstruction::Rescale(input) => format!("Rescale {input}"),
            RlweInstruction::ModSwitch(input, level) => format!("ModSwitch {input}, {level}"),
            RlweInstruction::DropLevels(input, level) => format!("DropLevels {input}, {level}"),
            RlweInstruction::ModRaise(input) => format!("ModRaise {input}"),
            RlweInstruction::Gather(input, items) => {
                format!("Gather {input}, [{}]", abridge(items.iter()))
            }
            RlweInstruction::Concatenate(inputs) => {
                format!("Concatenate {}", abridge(inputs.iter()))
            }
            RlweInstruction::AssumeRange(input, range) => format!("AssumeRange {input}, {range}"),
            RlweInstruction::AssumeError(input, error) => {
                format!("AssumeError {input}, {error:.2e}")
            }
            RlweInstruction::SetScale(input, new) => format!("SetScale {input}, {}", scale(*new)),
        }
    }
}

fn integer_text(instruction: &IntegerInstruction) -> String {
    match instruction {
        IntegerInstruction::Constant(value) => format!("IntConstant {value}"),
        IntegerInstruction::Clear(column) => {
            format!("IntClear {}, from {} by {}", column.tensor.node, column.first, column.stride)
        }
        IntegerInstruction::Cast(input, to) => format!("IntCast {input}, {}", width(*to)),
        IntegerInstruction::Add(left, right) => format!("IntAdd {left}, {right}"),
        IntegerInstruction::Subtract(left, right) => format!("IntSubtract {left}, {right}"),
        IntegerInstruction::Multiply(left, right) => format!("IntMultiply {left}, {right}"),
        IntegerInstruction::Greater(left, right) => format!("IntGreater {left}, {right}"),
        IntegerInstruction::Divide(left, right) => format!("IntDivide {left}, {right}"),
        IntegerInstruction::Remainder(left, right) => format!("IntRemainder {left}, {right}"),
        IntegerInstruction::Equal(left, right) => format!("IntEqual {left}, {right}"),
        IntegerInstruction::Select(flag, yes, no) => format!("IntSelect {flag}, {yes}, {no}"),
        IntegerInstruction::Lookup(input, table, _) => {
            format!("IntLookup {input}, [{}]", abridge(table.iter()))
        }
        IntegerInstruction::Sum(input) => format!("IntSum {input}"),
        IntegerInstruction::Dot(dot) => {
            let terms = zip(&dot.columns, &dot.weights)
                .map(|(column, weight)| format!("{column} * {weight}"));
            format!("IntDot {}", abridge(terms))
        }
    }
}

impl Display for InstructionList {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_text(f, |region| format!("{:?} {}", region.role, region.node))
    }
}
