//! A list of instructions, with the types of its values, its constant pool and its regions.

use crate::domain::Domain;
use crate::id::NodeId;
use crate::id::{DomainId, PlaintextId, ValueId};
use crate::instruction::{Instruction, PortPart, RlweInstruction};
use crate::plaintext::{Plaintext, PlaintextShape};
use crate::pool::{Diagonals, Entry, Pool};
use crate::types::{IntegerType, ValueType};
use commons::rlwe::{Context, State};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// Instructions that have been verified, each after the ones whose results it reads. A [`Builder`](crate::Builder)
/// makes one.
///
/// An instruction is named by its index, and a *position* is the number of instructions that have run.
#[derive(Clone, Debug, Default)]
pub struct InstructionList {
    pub(crate) domains: Vec<Arc<Domain>>,
    pub(crate) instructions: Vec<Instruction>,
    /// The number of values that are defined once each instruction has run.
    pub(crate) value_counts: Vec<u32>,
    pub(crate) types: Vec<ValueType>,
    pub(crate) pool: Pool,
    pub(crate) regions: Vec<Region>,
    pub(crate) bootstraps: Vec<BootstrapRegion>,
}

/// The instructions that one operation of a program became, in one domain or for one column on TFHE.
///
/// Unlike MLIR's, a region is only a span: a plan's regions follow one another and cover its list. An executor runs each on one thread, and several at once.
#[derive(Clone, Debug)]
pub struct Region {
    /// The node in the tensor IR, which has its origin in the user's code.
    pub node: NodeId,
    /// What the region does for that node.
    pub role: Role,
    /// The indices of its instructions.
    pub span: Range<usize>,
    /// The value that holds the node's elements after it.
    pub result: ValueId,
}

/// What a [`Region`] does for its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It computes the node.
    Compute,
    /// It bootstraps the node's result.
    Bootstrap,
    /// It prepares the node's result to leave, or gives it out.
    Output,
}

/// The bootstrap of one ciphertext or of a pair, inside a [`Region`].
///
/// Its last value holds the slots of its input again. No other value of it is read after it.
#[derive(Clone, Debug)]
pub struct BootstrapRegion {
    /// The value that it refreshes.
    pub input: ValueId,
    /// The index at which each of its four phases starts, and then the index at which it ends.
    pub boundaries: [usize; 5],
}

impl BootstrapRegion {
    /// The names of the phases, in order.
    pub(crate) const PHASES: [&str; 4] = ["SlotsToCoeffs", "ModRaise", "CoeffsToSlots", "EvalMod"];

    /// Returns the indices of its instructions.
    pub fn span(&self) -> Range<usize> {
        self.boundaries[0]..self.boundaries[4]
    }
}

impl InstructionList {
    /// Returns the instructions, in order.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// Returns the regions, in order. A list that is run as soon as it is built has none.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// Returns the bootstraps, in order.
    pub fn bootstraps(&self) -> &[BootstrapRegion] {
        &self.bootstraps
    }

    /// Returns the id of each plaintext of the constant pool.
    pub fn plaintext_ids(&self) -> impl ExactSizeIterator<Item = PlaintextId> + use<> {
        (0..self.pool.len()).map(PlaintextId::new)
    }

    /// Returns a plaintext of the constant pool.
    pub fn plaintext(&self, id: PlaintextId) -> Cow<'_, Plaintext> {
        match self.pool.find(id) {
            (Entry::One(plaintext), _) => Cow::Borrowed(plaintext),
            (Entry::Diagonals(diagonals), index) => {
                Cow::Owned(diagonals.plaintext(index, self.context(diagonals.domain)))
            }
        }
    }

    /// Returns what analyses need of a plaintext, without reading its values.
    pub fn plaintext_shape(&self, id: PlaintextId) -> PlaintextShape<'_> {
        match self.pool.find(id).0 {
            Entry::One(plaintext) => plaintext.shape(self.context(plaintext.domain)),
            Entry::Diagonals(Diagonals { domain, level, all, .. }) => PlaintextShape {
                domain: *domain,
                context: self.context(*domain),
                level: *level,
                slot_count: all.span as usize * all.lanes as usize,
                is_constant: true,
                is_table: false,
            },
        }
    }

    /// Returns the domains. A list on TFHE has none.
    pub fn domains(&self) -> &[Arc<Domain>] {
        &self.domains
    }

    /// Returns whether the list is on TFHE, and not on CKKS, BGV or BFV.
    pub fn is_on_tfhe(&self) -> bool {
        self.domains.is_empty()
    }

    /// Returns whether the list sums values over the blocks of a table.
    pub(crate) fn has_blocks(&self) -> bool {
        let is_sum =
            |it: &Instruction| matches!(it, Instruction::Rlwe(RlweInstruction::SumBlocks(..)));
        self.instructions.iter().any(is_sum)
    }

    /// Returns the parameters of a domain.
    pub fn context(&self, domain: DomainId) -> &Arc<Context> {
        self.domains[domain.index()].context()
    }

    /// Returns about how many bytes the list takes, without the terms of its sums.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.instructions)
            + size_of_val(&*self.types)
            + size_of_val(&*self.pool.entries)
    }

    /// Returns the number of values.
    pub fn value_count(&self) -> usize {
        self.types.len()
    }

    /// Returns the number of values that are defined before a position.
    pub fn values_before(&self, position: usize) -> usize {
        position.checked_sub(1).map_or(0, |last| self.value_counts[last] as usize)
    }

    /// Returns the values that an instruction defines.
    pub fn results(&self, index: usize) -> impl ExactSizeIterator<Item = ValueId> + use<> {
        (self.values_before(index)..self.values_before(index + 1)).map(ValueId::new)
    }

    /// Returns the index of the instruction that defines a value.
    pub fn definition(&self, value: ValueId) -> usize {
        self.value_counts.partition_point(|&count| count as usize <= value.index())
    }

    /// Returns the index of the region that has an instruction.
    pub fn region_of(&self, index: usize) -> usize {
        self.regions.partition_point(|region| region.span.end <= index)
    }

    /// Returns the type of a value.
    pub fn type_of(&self, value: ValueId) -> &ValueType {
        &self.types[value.index()]
    }

    /// Returns the state of an RLWE value.
    pub fn state(&self, value: ValueId) -> &State {
        let ValueType::Rlwe(_, state) = self.type_of(value) else { panic!("{value} is on TFHE") };
        state
    }

    /// Returns the domain of an RLWE value.
    pub fn domain_of(&self, value: ValueId) -> DomainId {
        let ValueType::Rlwe(domain, _) = self.type_of(value) else { panic!("{value} is on TFHE") };
        *domain
    }

    /// Returns the type of a TFHE value.
    pub fn integer_type(&self, value: ValueId) -> IntegerType {
        let ValueType::Integer(column) = self.type_of(value) else { panic!("{value} is on RLWE") };
        *column
    }

    /// Returns each part of each input in the order of the list, with its value.
    pub fn inputs(&self) -> impl Iterator<Item = (PortPart, ValueId)> {
        self.instructions.iter().enumerate().filter_map(|(index, instruction)| {
            let Instruction::Input(part) = instruction else { return None };
            Some((*part, ValueId::new(self.values_before(index))))
        })
    }

    /// Returns each part of each output in the order of the list, with its value.
    pub fn outputs(&self) -> impl Iterator<Item = (PortPart, ValueId)> {
        self.instructions.iter().filter_map(|instruction| {
            let Instruction::Output(part, value) = instruction else { return None };
            Some((*part, *value))
        })
    }
}
