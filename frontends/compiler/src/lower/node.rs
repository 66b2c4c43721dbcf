//! Lowering one node of a packed program, in one domain.

use super::unit_masks::UnitMasks;
use crate::graph::{Approximant, Node};
use crate::packed::diagonals::Factors;
use crate::packed::{PackedNode, PackedProgram, RlweOp};
use client::error::circuit::Outcome;
use client::plan::encoding::declared_range;
use client::plan::layout::TensorLayout;
use commons::interval::Interval;
use commons::rlwe::{Context, Operation};
use ir::{DomainId, Plaintext, PlaintextId, SlotValues, ValueId};
use specification::prelude::RlweEncoding;
use vector::VectorBuilder;

/// The ciphertexts of an encrypted node.
#[derive(Clone, Copy)]
pub(super) struct Ciphertexts {
    pub value: ValueId,
    /// Whether they are a product that is yet to be relinearized or rescaled.
    pub is_pending: bool,
}

impl From<ValueId> for Ciphertexts {
    fn from(value: ValueId) -> Self {
        Self { value, is_pending: false }
    }
}

/// Emits the instructions of one node.
pub(super) struct NodeLowering<'a> {
    pub builder: &'a mut VectorBuilder,
    pub unit_masks: &'a mut UnitMasks,
    pub program: &'a PackedProgram,
    pub node: &'a PackedNode,
    pub domain: DomainId,
    pub context: &'a Context,
}

impl<'a> NodeLowering<'a> {
    /// Returns the node's result, given the ciphertexts of each operand that is encrypted.
    pub(super) fn lower(
        &mut self,
        op: &RlweOp,
        operands: &[Option<Ciphertexts>],
    ) -> Outcome<Ciphertexts> {
        self.builder.forget_bootstraps();
        let operands = &self.drop_spare_levels(operands)?;
        let result = match op {
            RlweOp::Add => self.arithmetic(Operation::Add, operands)?,
            RlweOp::Subtract => self.arithmetic(Operation::Subtract, operands)?,
            RlweOp::Multiply => self.arithmetic(Operation::Multiply, operands)?,
            RlweOp::Dot => {
                let inputs = self.finish_all(operands)?;
                self.dot(&inputs)?
            }
            RlweOp::SumBlocks(count) => {
                // A product is relinearized after the loop, and so only once.
                let input = operands[0].expect("it is encrypted");
                Ciphertexts { value: self.builder.ir.sum_blocks(input.value, *count)?, ..input }
            }
            RlweOp::LinearTransform(transform) => {
                let inputs = self.finish_all(operands)?;
                self.linear_transform(transform, &inputs)?
            }
            RlweOp::RotateSum => {
                let input = self.finish_all(operands)?[0];
                self.rotate_sum(input)?.into()
            }
            RlweOp::Polynomial(approximant) => {
                let inputs = self.finish_all(operands)?;
                self.polynomial(approximant, &inputs)?.into()
            }
            RlweOp::Flag(flag) => {
                // Its range in the tensor IR is for the rows that fail, and its bounds are for those that pass.
                let input = self.finish_all(operands)?[0];
                return Ok(self.flag(*flag, input)?.into());
            }
            RlweOp::IsZero => {
                let input = self.finish_all(operands)?[0];
                self.zero_test(input)?.into()
            }
            RlweOp::Bootstrap(levels, sharing) => {
                self.builder.sharing = *sharing;
                let input = self.finish_all(operands)?[0];
                self.builder.ensure_levels(self.builder.whole_batch(input), *levels)?.value.into()
            }
            RlweOp::Relabel | RlweOp::Transfer => self.finish_all(operands)?[0].into(),
        };
        let result = if self.node.is_lazy { result } else { self.finish(result)?.into() };
        if !self.context.is_approximate() || matches!(op, RlweOp::Transfer) {
            return Ok(result);
        }
        // The tensor IR knows a tighter range than the engines track.
        let range = declared_range(self.context, self.source().range);
        Ok(Ciphertexts { value: self.builder.ir.assume_range(result.value, range)?, ..result })
    }

    /// Returns the operands at the level that the node starts at.
    fn drop_spare_levels(
        &mut self,
        operands: &[Option<Ciphertexts>],
    ) -> Outcome<Vec<Option<Ciphertexts>>> {
        let mut lowered = operands.to_vec();
        let Some(level) = self.node.start_level else { return Ok(lowered) };
        for (place, operand) in operands.iter().enumerate() {
            let Some(operand) = *operand else { continue };
            // The two factors of a square stay one value.
            if place > 0 && self.node.operands[place] == self.node.operands[0] {
                lowered[place] = lowered[0];
                continue;
            }
            let value = self.finish(operand)?;
            let value = self.builder.ir.mod_switch(value, self.level(value).min(level))?;
            lowered[place] = Some(value.into());
        }
        Ok(lowered)
    }

    fn polynomial(&mut self, approximant: &Approximant, inputs: &[ValueId]) -> Outcome<ValueId> {
        let input = self.builder.whole_batch(inputs[0]);
        let result = match approximant {
            Approximant::Polynomial(polynomial, _) => {
                self.builder.approximate(input, polynomial)?
            }
            Approximant::Rectifier(rectifier) => return self.rectifier(*rectifier, inputs[0]),
            Approximant::AddError(error) => self.builder.add_error(input, *error)?,
            Approximant::AssumeExact(limit) => self.builder.forget_error(input, *limit)?,
            Approximant::Relu(error) => self.builder.relu(input, *error)?,
            Approximant::Step { gap, error } => self.builder.step(input, *gap, *error)?,
            Approximant::Max(error) => {
                let left = self.broadcast(inputs[0], 0)?;
                let right = self.broadcast(inputs[1], 1)?;
                self.builder.max(
                    self.builder.whole_batch(left),
                    self.builder.whole_batch(right),
                    *error,
                )?
            }
        };
        Ok(result.value)
    }

    /// Returns the node of the tensor IR that is being computed.
    pub(super) fn source(&self) -> &'a Node {
        self.program.source(self.node)
    }

    pub(super) fn operand(&self, place: usize) -> &'a PackedNode {
        &self.program[self.node.operands[place]]
    }

    pub(super) fn level(&self, value: ValueId) -> usize {
        self.builder.ir.state(value).level
    }

    /// Relinearizes and rescales a value, if that is pending.
    pub(super) fn finish(&mut self, ciphertexts: Ciphertexts) -> Outcome<ValueId> {
        match (ciphertexts.is_pending, self.context.is_scale_invariant()) {
            (false, _) => Ok(ciphertexts.value),
            (true, false) => self.builder.ir.relinearize_rescale(ciphertexts.value),
            (true, true) => self.builder.ir.relinearize(ciphertexts.value),
        }
    }

    fn finish_all(&mut self, operands: &[Option<Ciphertexts>]) -> Outcome<Vec<ValueId>> {
        operands.iter().flatten().map(|&operand| self.finish(operand)).collect()
    }

    /// Returns a product by clear factors of a form, which may need rescaling.
    pub(super) fn product_by(&self, factors: Factors, value: ValueId) -> Ciphertexts {
        Ciphertexts {
            value,
            is_pending: factors != Factors::Integers && !self.context.is_scale_invariant(),
        }
    }

    /// Adds a plaintext to the pool. Its values repeat if they are fewer than a ciphertext's slots.
    pub(super) fn constant(
        &mut self,
        mut encoding: RlweEncoding,
        values: SlotValues,
    ) -> Outcome<PlaintextId> {
        encoding.periodic = values.slot_count() < self.context.slot_count();
        self.builder.ir.constant(Plaintext { domain: self.domain, encoding, values })
    }

    /// Adds a plaintext of zeros and ones to the pool, to multiply a value by.
    pub(super) fn mask(&mut self, masked: ValueId, values: SlotValues) -> Outcome<PlaintextId> {
        let range = declared_range(self.context, Interval::Integer(0, 1));
        self.constant(RlweEncoding::new(range).level(self.level(masked)), values)
    }

    /// Returns the batch of an operand with a ciphertext for each of the result's.
    pub(super) fn broadcast(&mut self, value: ValueId, place: usize) -> Outcome<ValueId> {
        let from = self.operand(place).layout;
        let to = self.node.layout;
        if from.count() == to.count() {
            return Ok(value);
        }
        self.builder
            .ir
            .gather(value, (0..to.count()).map(|item| item / to.blocks % from.chunks).collect())
    }

    /// Returns the ciphertexts of one chunk of a batch.
    pub(super) fn chunk(
        &mut self,
        value: ValueId,
        layout: TensorLayout,
        chunk: usize,
    ) -> Outcome<ValueId> {
        if layout.chunks == 1 {
            Ok(value)
        } else {
            self.builder.ir.gather(value, layout.items(chunk))
        }
    }

    /// Joins chunks, end to end.
    pub(super) fn join(&mut self, chunks: Vec<ValueId>) -> Outcome<ValueId> {
        if let [only] = chunks[..] { Ok(only) } else { self.builder.ir.concatenate(chunks) }
    }
}
