//! Plaintexts. Each is a formula for its slots, and nothing is encoded until a run needs it.

use crate::dft::DftMatrix;
use crate::id::DomainId;
use crate::id::NodeId;
use crate::shared::SharedSlice;
use backend_default::rlwe::trimmed::blank_state;
use client::plan::coefficients::CoefficientLayout;
use client::plan::encoding::tensor_slots;
use client::plan::layout::{SlotLayout, TensorLayout};
use client::plan::number::{ElementType, Words};
use client::rlwe::slots::Slots;
use commons::rlwe::{Context, State};
use specification::prelude::{RlweEncoding, RlweError};
use std::collections::HashMap;
use std::sync::Arc;

/// A plaintext of the constant pool.
#[derive(Clone, Debug)]
pub struct Plaintext {
    /// The domain that it is encoded for.
    pub domain: DomainId,
    /// Its range, level and scale, and whether its values repeat to fill a ciphertext.
    pub encoding: RlweEncoding,
    /// What its slots hold.
    pub values: SlotValues,
}

/// A formula for the slots of a plaintext.
#[derive(Clone, Debug)]
pub enum SlotValues {
    /// The values themselves.
    Explicit(Slots),
    /// One period of a diagonal of a linear map.
    Diagonal(Diagonal),
    /// One period of a diagonal of a bootstrap's DFT, by its index.
    Dft(Arc<DftMatrix>, usize),
    /// A clear tensor that is alike in every row, for one period of a chunk of a layout.
    RowPeriod(Box<(ClearTensor, TensorLayout)>, usize),
    /// A clear tensor, for all the ciphertexts of a chunk of a layout.
    Chunk(Box<(ClearTensor, TensorLayout)>, usize),
    /// A mask of `len` slots, which keeps the first `rows` rows of a block.
    FirstRows {
        /// How the rows lie in the slots.
        layout: Box<SlotLayout>,
        /// How many rows have ones.
        rows: usize,
        /// The number of slots.
        len: usize,
    },
    /// A mask that keeps one slot for each element of a tensor, in the rows that a run uses.
    OwnElements(Box<TensorLayout>),
    /// No slots, but the coefficients that hold the weights of one chunk for one group of outputs.
    Weights(Box<CoefficientLayout>, Arc<[f64]>),
    /// No slots, but the coefficients that hold the offsets of one group of outputs.
    Offsets(Box<CoefficientLayout>, Arc<[f64]>),
}

/// The weights on one diagonal of a linear map.
#[derive(Clone, Debug)]
pub struct Diagonal {
    /// The type of the weights.
    pub kind: ElementType,
    /// The weights. Every other position holds 0.
    pub weights: SharedSlice<Weight>,
    /// The number of positions in a period.
    pub span: u32,
    /// How many positions the weights move to the right, which undoes their giant step.
    pub shift: u32,
    /// How many slots each position has.
    pub lanes: u32,
}

/// A weight, and its position on its diagonal. A map may have millions, so it has no padding.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub struct Weight {
    /// Its position.
    pub position: u32,
    /// Its value.
    pub word: u64,
}

/// A tensor of the program that is not encrypted.
#[derive(Clone, Debug)]
pub struct ClearTensor {
    /// The node in the tensor IR.
    pub node: NodeId,
    /// The type of its elements.
    pub kind: ElementType,
    /// Its elements, unless they depend on a clear input.
    pub constant: Option<Words>,
}

/// What one run gives a list beside its ciphertexts.
#[derive(Clone, Debug, Default)]
pub struct ClearInputs {
    /// The elements of each [`ClearTensor`] that is no constant, by its node.
    pub tensors: HashMap<NodeId, Words>,
    /// How many rows of the batch are in use, unless all are.
    pub rows: Option<usize>,
    /// Whether no run will follow, so that no plaintext is worth keeping for one.
    pub is_last: bool,
}

impl ClearTensor {
    /// Returns the tensor's elements in one run.
    pub fn words<'a>(&'a self, inputs: &'a ClearInputs) -> &'a [u64] {
        self.constant.as_ref().unwrap_or_else(|| &inputs.tensors[&self.node])
    }
}

impl SlotValues {
    /// Returns the number of values.
    pub fn slot_count(&self) -> usize {
        match self {
            Self::Explicit(slots) => slots.count(),
            Self::Diagonal(diagonal) => diagonal.span as usize * diagonal.lanes as usize,
            Self::Dft(matrix, _) => matrix.stage.period(),
            Self::RowPeriod(tensor, chunk) => {
                let (_, layout) = **tensor;
                layout.places(*chunk).len().next_power_of_two() * layout.slot_layout.lanes
            }
            Self::Chunk(tensor, _) => tensor.1.blocks * tensor.1.slot_layout.slots,
            Self::FirstRows { len, .. } => *len,
            Self::OwnElements(layout) => layout.slot_count(),
            Self::Weights(layout, _) | Self::Offsets(layout, _) => layout.size / 2,
        }
    }

    /// Returns the clear tensor that the values are taken from, if there is one.
    fn tensor(&self) -> Option<&ClearTensor> {
        match self {
            Self::RowPeriod(tensor, _) | Self::Chunk(tensor, _) => Some(&tensor.0),
            Self::Explicit(_)
            | Self::Diagonal(_)
            | Self::Dft(..)
            | Self::FirstRows { .. }
            | Self::OwnElements(_)
            | Self::Weights(..)
            | Self::Offsets(..) => None,
        }
    }

    /// Returns whether the values are the same in every run.
    fn is_constant(&self) -> bool {
        !matches!(self, Self::OwnElements(_))
            && self.tensor().is_none_or(|tensor| tensor.constant.is_some())
    }

    /// Returns the values in one run.
    pub fn evaluate(&self, context: &Context, inputs: &ClearInputs) -> Slots {
        match self {
            Self::Explicit(slots) => slots.clone(),
            Self::Diagonal(Diagonal { kind, weights, span, shift, lanes }) => {
                let mut period = vec![0; *span as usize];
                for &Weight { position, word } in &**weights {
                    period[((position + shift) % span) as usize] = word;
                }
                tensor_slots(context, *kind, period.into_iter()).repeat_each(*lanes as usize)
            }
            Self::Dft(matrix, index) => Slots::Complex(matrix.diagonal(*index)),
            Self::RowPeriod(tensor, chunk) => {
                let (tensor, layout) = &**tensor;
                let words = tensor.words(inputs);
                let period = layout.period(*chunk).into_iter().map(|at| words[at % words.len()]);
                tensor_slots(context, tensor.kind, period).repeat_each(layout.slot_layout.lanes)
            }
            Self::Chunk(tensor, chunk) => {
                let (tensor, layout) = &**tensor;
                let words = tensor.words(inputs);
                let elements = layout.elements(*chunk).map(|element| words[element % words.len()]);
                tensor_slots(context, tensor.kind, elements)
            }
            Self::FirstRows { layout, rows, len } => {
                let mask = (0..*len).map(|slot| u64::from(layout.lane(slot) < *rows));
                tensor_slots(context, ElementType::Exact, mask)
            }
            Self::OwnElements(layout) => {
                let elements = layout.own_elements(inputs.rows.unwrap_or(usize::MAX));
                let mask = elements.map(|element| u64::from(element.is_some()));
                tensor_slots(context, ElementType::Exact, mask)
            }
            Self::Weights(layout, reals) => Slots::Coefficients(layout.weight_polynomial(reals)),
            Self::Offsets(layout, reals) => Slots::Coefficients(layout.offset_polynomial(reals)),
        }
    }
}

/// The size of a plaintext, and whether it lasts.
#[derive(Clone, Copy, Debug)]
pub struct PlaintextShape<'a> {
    /// The domain that it is encoded for.
    pub domain: DomainId,
    /// The parameters of that domain.
    pub context: &'a Context,
    /// The level that it is encoded at.
    pub level: usize,
    /// The number of its values.
    pub slot_count: usize,
    /// Whether those are the same in every run.
    pub is_constant: bool,
    /// Whether it is one of a bootstrap's tables, which are counted with the keys and always kept.
    pub is_table: bool,
}

impl PlaintextShape<'_> {
    /// Returns the number of polynomials that it is encoded as.
    pub(crate) fn count(self) -> usize {
        self.slot_count.div_ceil(self.context.slot_count())
    }

    /// Returns the coefficients that each polynomial keeps. Values with a short period have few that are not 0.
    fn coefficient_count(self) -> usize {
        match self.context.slot_count() {
            1 => 1,
            _ => self.context.ring.size().min(2 * self.slot_count),
        }
    }

    /// Returns the bytes that it takes once it is encoded.
    pub fn bytes(self) -> u64 {
        8 * (self.count() * self.context.limb_count(self.level)) as u64
            * self.coefficient_count() as u64
    }
}

impl Plaintext {
    /// Returns the plaintext of some weights or offsets. Such a plan has one domain, and its encoding says nothing.
    pub fn in_coefficients(values: SlotValues) -> Self {
        Self { domain: DomainId::new(0), encoding: RlweEncoding::new(0.0..=0.0), values }
    }

    pub(crate) fn shape<'a>(&self, context: &'a Context) -> PlaintextShape<'a> {
        PlaintextShape {
            domain: self.domain,
            context,
            level: self.encoding.level.unwrap_or(context.top_level()),
            slot_count: self.values.slot_count(),
            is_constant: self.values.is_constant(),
            is_table: matches!(self.values, SlotValues::Dft(..)),
        }
    }

    /// Returns the state that the encoder will give it.
    pub(crate) fn state(&self, context: &Arc<Context>) -> Result<State, RlweError> {
        if matches!(self.values, SlotValues::Weights(..) | SlotValues::Offsets(..)) {
            return Ok(blank_state(context, 1, 1));
        }
        let shape = self.shape(context);
        State::encoded(context, self.encoding, shape.count(), shape.coefficient_count())?.checked()
    }
}
