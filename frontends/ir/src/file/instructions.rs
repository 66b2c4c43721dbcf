//! An instruction as words: its number, then its operands. A number is never given to another instruction.

use super::fields::{
    Signature, read_count, read_list, read_range, read_scale, read_value, write_range, write_scale,
};
use crate::id::{NodeId, PlaintextId, ValueId};
use crate::instruction::{
    ClearColumn, Instruction, IntegerDot, IntegerInstruction as Int, Operand, PortPart,
    RlweInstruction as Rlwe, Scalars,
};
use crate::types::IntegerType;
use client::plan::files::fields::{read_kind, read_values, write_kind};
use client::plan::limits::MAX_ELEMENTS;
use client::plan::number::ElementType;
use client::tfhe::dynamic::Width;
use commons::file::{Cursor, FileError, Outcome, Reader, Record};
use commons::rlwe::Scalar;
use specification::prelude::{RlweRange, RlweScale};
use std::sync::Arc;

/// An operand of an instruction, which can be written and read back.
trait Field: Sized {
    fn write(&self, record: &mut Record);
    fn read(words: &mut Cursor, signature: &impl Signature) -> Outcome<Self>;
}

/// Declares the number and the operands of each instruction, once for writing and for reading.
macro_rules! numbers {
    ($($number:literal => [$($instruction:tt)*] $($field:ident)*;)*) => {
        /// Adds an instruction to a record.
        pub(crate) fn write_instruction(record: &mut Record, instruction: &Instruction) {
            match instruction {
                $($($instruction)* => {
                    record.0.push($number);
                    $($field.write(record);)*
                })*
            }
        }

        pub(super) fn read_instruction(words: &mut Cursor, signature: &impl Signature) -> Outcome<Instruction> {
            match words.word()? {
                $($number => {
                    $(let $field = Field::read(words, signature)?;)*
                    Ok($($instruction)*)
                })*
                other => Err(FileError::invalid(format_args!("there is no instruction {other}"))),
            }
        }
    };
}

numbers! {
    1 => [Instruction::Input(part)] part;
    2 => [Instruction::Output(part, value)] part value;
    10 => [Instruction::Rlwe(Rlwe::Add(left, right))] left right;
    11 => [Instruction::Rlwe(Rlwe::Subtract(left, right))] left right;
    12 => [Instruction::Rlwe(Rlwe::Negate(input))] input;
    13 => [Instruction::Rlwe(Rlwe::Multiply(left, right))] left right;
    14 => [Instruction::Rlwe(Rlwe::MultiplyRelinearize(left, right))] left right;
    15 => [Instruction::Rlwe(Rlwe::MultiplyByI(input))] input;
    16 => [Instruction::Rlwe(Rlwe::DotPlain(terms))] terms;
    17 => [Instruction::Rlwe(Rlwe::DotScalar(inputs, scalars))] inputs scalars;
    18 => [Instruction::Rlwe(Rlwe::Dot(pairs))] pairs;
    19 => [Instruction::Rlwe(Rlwe::SumBlocks(input, count))] input count;
    20 => [Instruction::Rlwe(Rlwe::Relinearize(input))] input;
    21 => [Instruction::Rlwe(Rlwe::RelinearizeRescale(input))] input;
    22 => [Instruction::Rlwe(Rlwe::Rotate(input, steps))] input steps;
    23 => [Instruction::Rlwe(Rlwe::RotateHoisted(input, steps))] input steps;
    24 => [Instruction::Rlwe(Rlwe::Conjugate(input))] input;
    25 => [Instruction::Rlwe(Rlwe::SwapRows(input))] input;
    30 => [Instruction::Rlwe(Rlwe::Rescale(input))] input;
    31 => [Instruction::Rlwe(Rlwe::ModSwitch(input, level))] input level;
    32 => [Instruction::Rlwe(Rlwe::DropLevels(input, level))] input level;
    33 => [Instruction::Rlwe(Rlwe::ModRaise(input))] input;
    40 => [Instruction::Rlwe(Rlwe::Gather(input, items))] input items;
    41 => [Instruction::Rlwe(Rlwe::Concatenate(inputs))] inputs;
    50 => [Instruction::Rlwe(Rlwe::AssumeRange(input, range))] input range;
    51 => [Instruction::Rlwe(Rlwe::AssumeError(input, error))] input error;
    52 => [Instruction::Rlwe(Rlwe::SetScale(input, scale))] input scale;
    60 => [Instruction::Integer(Int::Constant(value))] value;
    61 => [Instruction::Integer(Int::Clear(column))] column;
    62 => [Instruction::Integer(Int::Cast(input, width))] input width;
    63 => [Instruction::Integer(Int::Add(left, right))] left right;
    64 => [Instruction::Integer(Int::Subtract(left, right))] left right;
    65 => [Instruction::Integer(Int::Multiply(left, right))] left right;
    66 => [Instruction::Integer(Int::Greater(left, right))] left right;
    67 => [Instruction::Integer(Int::Equal(left, right))] left right;
    68 => [Instruction::Integer(Int::Select(flag, yes, no))] flag yes no;
    69 => [Instruction::Integer(Int::Lookup(input, table, width))] input table width;
    70 => [Instruction::Integer(Int::Sum(input))] input;
    71 => [Instruction::Integer(Int::Dot(dot))] dot;
    72 => [Instruction::Integer(Int::Divide(left, right))] left right;
    73 => [Instruction::Integer(Int::Remainder(left, right))] left right;
}

/// Implements [`Field`] for each type, from an expression that writes it and one that reads it.
macro_rules! fields {
    (|$record:ident, $words:ident, $signature:ident| $($type:ty: |$field:pat_param| $write:expr, $read:expr;)*) => {$(
        #[allow(unused_variables, reason = "few fields refer to the plan")]
        impl Field for $type {
            fn write(&self, $record: &mut Record) {
                let $field = self;
                $write;
            }

            fn read($words: &mut Cursor, $signature: &impl Signature) -> Outcome<Self> {
                Ok($read)
            }
        }
    )*};
}

fields! {
    |record, words, signature|
    usize: |size| record.sizes([*size]), read_count(words)?;
    f64: |real| record.0.push(real.to_bits()), words.real()?;
    i128: |integer| record.0.extend([*integer as u64, (integer >> 64) as u64]),
        i128::from(words.word()?) | i128::from(words.word()?) << 64;
    ValueId: |id| record.sizes([id.index()]), read_value(words)?;
    PlaintextId: |id| record.sizes([id.index()]), Self::new(read_count(words)?);
    (ValueId, PlaintextId): |(value, plaintext)| record.sizes([value.index(), plaintext.index()]),
        (read_value(words)?, Field::read(words, signature)?);
    (ValueId, ValueId): |(left, right)| record.sizes([left.index(), right.index()]),
        (read_value(words)?, read_value(words)?);
    PortPart: |part| record.sizes([part.port, part.part]),
        Self { port: read_count(words)?, part: read_count(words)? };
    RlweRange: |range| write_range(record, *range), read_range(words)?;
    RlweScale: |scale| write_scale(record, Some(*scale)),
        read_scale(words)?.ok_or_else(|| FileError::invalid("a scale is missing"))?;
    Width: |width| record.sizes([width.bits as usize, width.signed.into()]),
        Self { bits: words.size(128)? as u32, signed: words.flag()? };
    IntegerType: |column| { column.width.write(record); column.rows.write(record) },
        Self { width: Field::read(words, signature)?, rows: words.size(MAX_ELEMENTS)? };
    IntegerDot: |dot| { dot.columns.write(record); dot.weights.write(record); dot.result.write(record) },
        Self {
            columns: Field::read(words, signature)?,
            weights: Field::read(words, signature)?,
            result: Field::read(words, signature)?,
        };
}

fn write_items<T: Field>(record: &mut Record, items: &[T]) {
    record.sizes([items.len()]);
    for item in items {
        item.write(record);
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, record: &mut Record) {
        write_items(record, self);
    }

    fn read(words: &mut Cursor, signature: &impl Signature) -> Outcome<Self> {
        read_list(words, |words| T::read(words, signature))
    }
}

impl<T: Field> Field for Box<[T]> {
    fn write(&self, record: &mut Record) {
        write_items(record, self);
    }

    fn read(words: &mut Cursor, signature: &impl Signature) -> Outcome<Self> {
        Vec::read(words, signature).map(Vec::into_boxed_slice)
    }
}

impl<T: Field> Field for Box<T> {
    fn write(&self, record: &mut Record) {
        T::write(self, record);
    }

    fn read(words: &mut Cursor, signature: &impl Signature) -> Outcome<Self> {
        T::read(words, signature).map(Box::new)
    }
}

impl<T: Field> Field for Arc<T> {
    fn write(&self, record: &mut Record) {
        T::write(self, record);
    }

    fn read(words: &mut Cursor, signature: &impl Signature) -> Outcome<Self> {
        T::read(words, signature).map(Arc::new)
    }
}

impl Field for Operand {
    fn write(&self, record: &mut Record) {
        record.0.extend(match *self {
            Self::Value(value) => [0, value.index() as u64],
            Self::Plaintext(plaintext) => [1, plaintext.index() as u64],
            Self::Scalar(Scalar::Real(real)) => [2, real.to_bits()],
            Self::Scalar(Scalar::Integer(integer)) => [3, integer.cast_unsigned()],
        });
    }

    fn read(words: &mut Cursor, signature: &impl Signature) -> Outcome<Self> {
        Ok(match words.size(3)? {
            0 => Self::Value(read_value(words)?),
            1 => Self::Plaintext(Field::read(words, signature)?),
            2 => Self::Scalar(Scalar::Real(words.real()?)),
            _ => Self::Scalar(Scalar::Integer(words.word()?.cast_signed())),
        })
    }
}

impl Field for Scalars {
    fn write(&self, record: &mut Record) {
        record.sizes([self.are_integers.into()]);
        write_kind(record, self.kind);
        record.list(self.words.iter().copied());
    }

    fn read(words: &mut Cursor, _: &impl Signature) -> Outcome<Self> {
        let are_integers = words.flag()?;
        let kind = read_kind(words)?;
        Ok(Self { are_integers, kind, words: read_values(words, kind)?.to_vec().into() })
    }
}

impl Field for ClearColumn {
    fn write(&self, record: &mut Record) {
        record.sizes([self.tensor.node.index(), self.first, self.stride]);
        self.result.write(record);
    }

    fn read(words: &mut Cursor, signature: &impl Signature) -> Outcome<Self> {
        let tensor = signature.clear_tensor(NodeId::new(read_count(words)?))?;
        Reader::require(tensor.kind != ElementType::Real, "a column of integers has reals")?;
        let first = words.size(MAX_ELEMENTS)?;
        let stride = words.size(MAX_ELEMENTS)?;
        Ok(Self { tensor, first, stride, result: Field::read(words, signature)? })
    }
}
