//! Sums, differences and products, element by element.

use super::node::{Ciphertexts, NodeLowering};
use crate::packed::diagonals::Factors;
use client::error::circuit::Outcome;
use client::plan::encoding::{declared_range, integer_slot};
use commons::rlwe::{Operation, Scalar};
use ir::{Operand, SlotValues, ValueId};

impl NodeLowering<'_> {
    pub(super) fn arithmetic(
        &mut self,
        operation: Operation,
        operands: &[Option<Ciphertexts>],
    ) -> Outcome<Ciphertexts> {
        match *operands {
            [Some(left), Some(right)] => self.both_encrypted(left, operation, right),
            [Some(left), None] => {
                let left = self.finish(left)?;
                let left = self.broadcast(left, 0)?;
                self.with_clear(left, operation, 1)
            }
            [None, Some(right)] => {
                let mut right = self.finish(right)?;
                let subtracts = operation == Operation::Subtract;
                if subtracts {
                    right = self.builder.ir.negate(right)?;
                }
                let right = self.broadcast(right, 1)?;
                self.with_clear(right, if subtracts { Operation::Add } else { operation }, 0)
            }
            _ => unreachable!("it has two operands, and is encrypted"),
        }
    }

    /// Sums the products of each two values in turn.
    pub(super) fn dot(&mut self, inputs: &[ValueId]) -> Outcome<Ciphertexts> {
        let level = inputs.iter().map(|&input| self.level(input)).min().expect("it has operands");
        let mut factors = Vec::new();
        for (place, &input) in inputs.iter().enumerate() {
            let lowered = self.builder.ir.mod_switch(input, level)?;
            factors.push(self.broadcast(lowered, place)?);
        }
        let pairs = factors.as_chunks().0.iter().map(|&[left, right]| (left, right)).collect();
        Ok(Ciphertexts { value: self.builder.ir.dot(pairs)?, is_pending: true })
    }

    fn both_encrypted(
        &mut self,
        left: Ciphertexts,
        operation: Operation,
        right: Ciphertexts,
    ) -> Outcome<Ciphertexts> {
        let is_pending = left.is_pending
            && right.is_pending
            && self.level(left.value) == self.level(right.value);
        let mut values = [left.value, right.value];
        if !is_pending {
            values = [self.finish(left)?, self.finish(right)?];
        }
        let level = self.level(values[0]).min(self.level(values[1]));
        for (place, value) in values.iter_mut().enumerate() {
            let lowered = self.builder.ir.mod_switch(*value, level)?;
            *value = self.broadcast(lowered, place)?;
        }
        let [left, right] = values;
        if operation == Operation::Multiply && self.node.is_lazy {
            return Ok(Ciphertexts {
                value: self.builder.ir.multiply(left, right)?,
                is_pending: true,
            });
        }
        Ok(Ciphertexts { value: self.builder.apply(left, operation, right)?, is_pending })
    }

    /// Combines a value with the clear operand in a place: as scalars if each chunk has one number, and else as plaintexts.
    fn with_clear(
        &mut self,
        input: ValueId,
        operation: Operation,
        place: usize,
    ) -> Outcome<Ciphertexts> {
        let layout = self.node.layout;
        let clear = self.program.source(self.operand(place));
        let tensor = self.program.tensors.graph.clear_tensor(self.operand(place).source);
        let is_alike_in_rows = layout.width.is_multiple_of(clear.len);
        // A clear input is always a plaintext, so that no cost or bound depends on its values.
        let only_number = |chunk| {
            let words = clear.constant().filter(|_| is_alike_in_rows)?;
            let mut numbers =
                layout.places(chunk).take(clear.len).map(|place| words[place % clear.len]);
            let first = numbers.next()?;
            numbers.all(|word| word == first).then_some(first)
        };
        let numbers = Vec::from_iter((0..layout.chunks).map(only_number));
        let factors = numbers
            .iter()
            .map(|&number| Factors::of(clear.kind, number))
            .max()
            .expect("a tensor has a chunk");
        let context = self.context;
        let scalar = |word| match factors {
            Factors::Integers => Scalar::Integer(integer_slot(context, clear.kind, word)),
            Factors::Reals | Factors::Plaintexts => Scalar::Real(clear.kind.real(word)),
        };

        let value = if let (1, Some(word)) = (clear.len, numbers[0]) {
            self.builder.apply(input, operation, scalar(word))?
        } else {
            let encoding = self.builder.operand_encoding(
                input,
                operation,
                declared_range(context, clear.range),
            );
            let formula = if is_alike_in_rows { SlotValues::RowPeriod } else { SlotValues::Chunk };
            let mut chunks = Vec::new();
            for (chunk, number) in numbers.into_iter().enumerate() {
                let left = self.chunk(input, layout, chunk)?;
                let right: Operand = match number.filter(|_| factors != Factors::Plaintexts) {
                    Some(word) => scalar(word).into(),
                    None => self
                        .constant(encoding, formula(Box::new((tensor.clone(), layout)), chunk))?
                        .into(),
                };
                chunks.push(self.builder.apply(left, operation, right)?);
            }
            self.join(chunks)?
        };
        Ok(if operation == Operation::Multiply {
            self.product_by(factors, value)
        } else {
            value.into()
        })
    }
}
