//! The instructions.

use crate::id::{PlaintextId, ValueId};
use crate::plaintext::ClearTensor;
use crate::shared::SharedSlice;
use crate::types::IntegerType;
use client::plan::encoding::integer_slot;
use client::plan::number::ElementType;
use client::tfhe::dynamic::Width;
use commons::rlwe::{Context, Scalar};
use specification::prelude::{RlweRange, RlweScale};
use std::sync::Arc;

/// One step of a computation on ciphertexts.
#[derive(Clone, Debug)]
pub enum Instruction {
    /// Takes a value in.
    Input(PortPart),
    /// Gives a value out. It has no result.
    Output(PortPart, ValueId),
    /// Computes on CKKS, BGV or BFV.
    Rlwe(RlweInstruction),
    /// Computes on TFHE.
    Integer(IntegerInstruction),
}

/// One part of an input or an output: its batch in one domain, or one of its columns on TFHE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PortPart {
    /// The number of the input or of the output.
    pub port: usize,
    /// The number of the domain or of the column.
    pub part: usize,
}

/// One call of an RLWE engine, on whole batches.
#[derive(Clone, Debug)]
pub enum RlweInstruction {
    /// Adds an operand that has the same level and scale.
    Add(ValueId, Operand),
    /// Subtracts an operand that has the same level and scale.
    Subtract(ValueId, Operand),
    /// Changes the sign.
    Negate(ValueId),
    /// Multiplies, and neither relinearizes nor rescales.
    Multiply(ValueId, Operand),
    /// Multiplies two ciphertexts, relinearizes and, except in BFV, rescales.
    MultiplyRelinearize(ValueId, ValueId),
    /// Multiplies by the imaginary unit, which takes no level.
    MultiplyByI(ValueId),
    /// Sums products of ciphertexts and plaintexts, and does not rescale.
    DotPlain(Box<[(ValueId, PlaintextId)]>),
    /// Sums products of ciphertexts and scalars, and does not rescale.
    DotScalar(Box<[ValueId]>, Box<Scalars>),
    /// Sums products of two ciphertexts each, and neither relinearizes nor rescales.
    Dot(Box<[(ValueId, ValueId)]>),
    /// Sums a value over the [blocks](crate::analysis::phases) of a table, of which there are at most so many.
    SumBlocks(ValueId, usize),
    /// Turns three components into two.
    Relinearize(ValueId),
    /// Relinearizes if that is needed, and rescales.
    RelinearizeRescale(ValueId),
    /// Rotates the slots to the left.
    Rotate(ValueId, usize),
    /// Rotates by each of several steps with one gadget decomposition. It has a result for each step.
    RotateHoisted(ValueId, Box<[usize]>),
    /// Conjugates the slots of CKKS.
    Conjugate(ValueId),
    /// Swaps the two rows of BGV or BFV.
    SwapRows(ValueId),
    /// Divides by the primes of the top level.
    Rescale(ValueId),
    /// Goes down to a level, and to that level's own scale: it drops primes, multiplies by a constant and rescales once.
    ModSwitch(ValueId, usize),
    /// Forgets the primes above a level, which keeps the scale.
    DropLevels(ValueId, usize),
    /// Reads a value at level 0 under the whole modulus, as a bootstrap does.
    ModRaise(ValueId),
    /// Picks items of a batch.
    Gather(ValueId, Box<[usize]>),
    /// Joins batches, end to end.
    Concatenate(Box<[ValueId]>),
    /// Replaces the range by one that the algorithm vouches for.
    AssumeRange(ValueId, RlweRange),
    /// Replaces the error bound by one that the algorithm vouches for.
    AssumeError(ValueId, f64),
    /// Reads the same ciphertexts at another scale, which multiplies their slots.
    SetScale(ValueId, RlweScale),
}

/// The right operand of a sum, a difference or a product.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// A batch of ciphertexts.
    Value(ValueId),
    /// An entry of the constant pool.
    Plaintext(PlaintextId),
    /// One number for every slot.
    Scalar(Scalar),
}

/// The factors of a [`RlweInstruction::DotScalar`].
#[derive(Clone, Debug)]
pub struct Scalars {
    /// Whether they multiply as integers, which takes no level.
    pub are_integers: bool,
    /// The type of their words.
    pub kind: ElementType,
    /// One word for each term.
    pub words: SharedSlice<u64>,
}

/// One operation on columns of TFHE integers, which wraps at their width.
///
/// The `integer` crate expands it into programmable bootstraps at run time, because the best circuit depends on how
/// many the device does at once.
#[derive(Clone, Debug)]
pub enum IntegerInstruction {
    /// Makes a column of one clear constant, as narrow as that allows.
    Constant(Box<i128>),
    /// Makes a column from a clear tensor.
    Clear(Box<ClearColumn>),
    /// Cuts integers down, or extends them by their sign.
    Cast(ValueId, Width),
    /// Adds two columns of one width.
    Add(ValueId, ValueId),
    /// Subtracts two columns of one width.
    Subtract(ValueId, ValueId),
    /// Multiplies two columns of one width.
    Multiply(ValueId, ValueId),
    /// Divides two columns of one width, and rounds toward zero. The quotient by zero is all ones.
    Divide(ValueId, ValueId),
    /// Gives the remainder of that division, which by zero is the dividend.
    Remainder(ValueId, ValueId),
    /// Gives 1 where the first is greater, and 0 elsewhere.
    Greater(ValueId, ValueId),
    /// Gives 1 where the two are equal, and 0 elsewhere.
    Equal(ValueId, ValueId),
    /// Gives the second where the first is 1, and the third where it is 0.
    Select(ValueId, ValueId, ValueId),
    /// Gives the entry of a table at each integer, in a width.
    Lookup(ValueId, Arc<Vec<i128>>, Width),
    /// Sums the rows of a column.
    Sum(ValueId),
    /// Sums columns, each times a clear weight.
    Dot(Box<IntegerDot>),
}

/// Some elements of a clear tensor, which repeats as far as needed.
#[derive(Clone, Debug)]
pub struct ClearColumn {
    /// The tensor.
    pub tensor: ClearTensor,
    /// The element in the first row.
    pub first: usize,
    /// The distance from one row's element to the next one's.
    pub stride: usize,
    /// The type of the column.
    pub result: IntegerType,
}

/// The terms of an [`IntegerInstruction::Dot`], of which there may be none.
#[derive(Clone, Debug)]
pub struct IntegerDot {
    /// The columns, which are cast to the result's width.
    pub columns: Vec<ValueId>,
    /// The weight of each column.
    pub weights: Vec<i128>,
    /// The type of the sum.
    pub result: IntegerType,
}

impl Scalars {
    /// Returns factors that are encoded at the scale of their level.
    pub fn reals(factors: impl IntoIterator<Item = f64>) -> Self {
        let words = Vec::from_iter(factors.into_iter().map(f64::to_bits));
        Self { are_integers: false, kind: ElementType::Real, words: words.into() }
    }

    /// Returns factors that take no level.
    pub fn integers(factors: impl IntoIterator<Item = i64>) -> Self {
        let words = Vec::from_iter(factors.into_iter().map(i64::cast_unsigned));
        Self { are_integers: true, kind: ElementType::Exact, words: words.into() }
    }

    /// Returns each factor as the engines take it.
    pub fn iter(&self, context: &Context) -> impl Iterator<Item = Scalar> {
        self.words.iter().map(move |&word| match self.are_integers {
            true => Scalar::Integer(integer_slot(context, self.kind, word)),
            false => Scalar::Real(self.kind.real(word)),
        })
    }
}

impl From<ValueId> for Operand {
    fn from(value: ValueId) -> Self {
        Self::Value(value)
    }
}

impl From<PlaintextId> for Operand {
    fn from(plaintext: PlaintextId) -> Self {
        Self::Plaintext(plaintext)
    }
}

impl From<Scalar> for Operand {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

/// Calls `$visit` on each value that an instruction reads, in order, by shared or by mutable reference.
macro_rules! visit_operands {
    ($instruction:expr, $visit:ident, $iter:ident) => {{
        use {IntegerInstruction as Int, RlweInstruction as Rlwe};
        match $instruction {
            Instruction::Input(_) => {}
            Instruction::Output(_, value) => $visit(value),
            Instruction::Rlwe(instruction) => match instruction {
                Rlwe::Add(left, right)
                | Rlwe::Subtract(left, right)
                | Rlwe::Multiply(left, right) => {
                    $visit(left);
                    if let Operand::Value(right) = right {
                        $visit(right);
                    }
                }
                Rlwe::MultiplyRelinearize(left, right) => {
                    [left, right].into_iter().for_each($visit)
                }
                Rlwe::DotPlain(terms) => terms.$iter().for_each(|(value, _)| $visit(value)),
                Rlwe::Dot(pairs) => pairs
                    .$iter()
                    .for_each(|(left, right)| [left, right].into_iter().for_each(&mut $visit)),
                Rlwe::DotScalar(values, _) | Rlwe::Concatenate(values) => {
                    values.$iter().for_each($visit)
                }
                Rlwe::Negate(value)
                | Rlwe::MultiplyByI(value)
                | Rlwe::SumBlocks(value, _)
                | Rlwe::Relinearize(value)
                | Rlwe::RelinearizeRescale(value)
                | Rlwe::Rotate(value, _)
                | Rlwe::RotateHoisted(value, _)
                | Rlwe::Conjugate(value)
                | Rlwe::SwapRows(value)
                | Rlwe::Rescale(value)
                | Rlwe::ModSwitch(value, _)
                | Rlwe::DropLevels(value, _)
                | Rlwe::ModRaise(value)
                | Rlwe::Gather(value, _)
                | Rlwe::AssumeRange(value, _)
                | Rlwe::AssumeError(value, _)
                | Rlwe::SetScale(value, _) => $visit(value),
            },
            Instruction::Integer(instruction) => match instruction {
                Int::Constant(_) | Int::Clear(_) => {}
                Int::Cast(value, _) | Int::Lookup(value, ..) | Int::Sum(value) => $visit(value),
                Int::Add(left, right)
                | Int::Subtract(left, right)
                | Int::Multiply(left, right)
                | Int::Divide(left, right)
                | Int::Remainder(left, right)
                | Int::Greater(left, right)
                | Int::Equal(left, right) => [left, right].into_iter().for_each($visit),
                Int::Select(flag, yes, no) => [flag, yes, no].into_iter().for_each($visit),
                Int::Dot(dot) => dot.columns.$iter().for_each($visit),
            },
        }
    }};
}

impl Instruction {
    /// Calls `visit` with each value that the instruction reads, in order and with repeats.
    pub fn for_each_operand(&self, mut visit: impl FnMut(ValueId)) {
        let mut visit = |value: &ValueId| visit(*value);
        visit_operands!(self, visit, iter);
    }

    /// Replaces each value that the instruction reads.
    pub(crate) fn map_operands(&mut self, replace: impl Fn(ValueId) -> ValueId) {
        let mut visit = |value: &mut ValueId| *value = replace(*value);
        visit_operands!(self, visit, iter_mut);
    }

    /// Returns the values that the instruction reads, in order and with repeats.
    pub fn operands(&self) -> Vec<ValueId> {
        let mut operands = Vec::new();
        self.for_each_operand(|value| operands.push(value));
        operands
    }

    /// Returns the first value that the instruction reads, if it reads any.
    pub fn first_operand(&self) -> Option<ValueId> {
        let mut first = None;
        self.for_each_operand(|value| first = first.or(Some(value)));
        first
    }

    /// Returns the entries of the constant pool that the instruction reads, in order.
    pub fn plaintexts(&self) -> Vec<PlaintextId> {
        use RlweInstruction::{Add, DotPlain, Multiply, Subtract};
        if let Self::Rlwe(DotPlain(terms)) = self {
            terms.iter().map(|&(_, plaintext)| plaintext).collect()
        } else if let Self::Rlwe(Add(_, right) | Subtract(_, right) | Multiply(_, right)) = self
            && let Operand::Plaintext(plaintext) = right
        {
            vec![*plaintext]
        } else {
            Vec::new()
        }
    }
}
