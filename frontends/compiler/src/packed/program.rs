//! The operations of the packed IR, their verifier and their text form.

use super::transforms::Transform;
use crate::graph::{AlignedGraph, Approximant, Flag, Map, Node, NodeId};
use client::error::program::Outcome;
use client::plan::layout::{SlotLayout, TensorLayout};
use client::plan::number::Words;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;
use std::sync::Arc;
use vector::Sharing;

ir::ids! {
    /// Names a node of a packed program.
    pub(crate) PackedId "n";
}

/// A computation on packed tensors, each node after its operands.
pub(crate) struct PackedProgram {
    /// The tensor IR that it computes, which has each node's type, range and origin.
    pub tensors: Arc<AlignedGraph>,
    /// How tensors lie in the slots of a ciphertext. On TFHE a ciphertext has one slot.
    pub slots: SlotLayout,
    pub nodes: Vec<PackedNode>,
    /// The node of each output of the tensor IR.
    pub outputs: Vec<PackedId>,
    /// For each input that comes with rotated copies, the positions that those are rotated by.
    pub shifts: BTreeMap<NodeId, Vec<usize>>,
}

pub(crate) struct PackedNode {
    pub op: PackedOp,
    pub operands: Vec<PackedId>,
    /// The node of the tensor IR whose elements it holds.
    pub source: NodeId,
    /// Where those elements lie.
    pub layout: TensorLayout,
    /// Whether it leaves relinearization and rescaling to the one sum that reads it.
    pub is_lazy: bool,
    /// The level that its operands are first switched down to, if they have levels that nothing needs.
    pub start_level: Option<usize>,
}

/// What a node does.
pub(crate) enum PackedOp {
    /// Stands for a tensor that is not encrypted, which its readers encode as they need it.
    Clear,
    /// Takes in the encrypted input with this number.
    Input(usize),
    /// Computes on CKKS, BGV or BFV.
    Rlwe(RlweOp),
    /// Computes on TFHE.
    Integer(IntegerOp),
}

/// An operation on CKKS, BGV or BFV.
pub(crate) enum RlweOp {
    /// Adds slot by slot.
    Add,
    /// Subtracts slot by slot.
    Subtract,
    /// Multiplies slot by slot.
    Multiply,
    /// Multiplies by a matrix, through its diagonals.
    LinearTransform(Arc<Transform>),
    /// Sums the rows of a batch, by rotations.
    RotateSum,
    /// Sums the products of each two operands in turn, and relinearizes once.
    Dot,
    /// Sums a block's ciphertexts over at most so many blocks.
    SumBlocks(usize),
    /// Evaluates a polynomial, or a chain of them.
    Polynomial(Approximant),
    /// Evaluates the polynomial modulo `t` that is 1 at 0, and 0 at each other integer of its operand's range.
    IsZero,
    /// Sums the eighth powers in each row, at a low level.
    Flag(Flag),
    /// Bootstraps, if fewer than this many levels are left.
    Bootstrap(usize, Sharing),
    /// Changes only the type or the range.
    Relabel,
    /// Passes to another party.
    Transfer,
}

/// An operation on TFHE, which applies to each column of rows.
pub(crate) enum IntegerOp {
    Add,
    Subtract,
    Multiply,
    Linear(Arc<Map>),
    SumRows,
    Cast,
    Greater,
    Equal,
    Divide,
    Remainder,
    Max,
    Min,
    Select,
    Lookup(Words),
}

impl Index<PackedId> for PackedProgram {
    type Output = PackedNode;

    fn index(&self, id: PackedId) -> &PackedNode {
        &self.nodes[id.index()]
    }
}

impl PackedProgram {
    /// Returns the node of the tensor IR that a packed node holds.
    pub(crate) fn source(&self, node: &PackedNode) -> &Node {
        &self.tensors.graph[node.source]
    }

    /// Returns how often each node is an operand or an output.
    pub(super) fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.len()];
        for id in self.nodes.iter().flat_map(|node| &node.operands).chain(&self.outputs) {
            uses[id.index()] += 1;
        }
        uses
    }

    /// Refuses a program whose nodes are out of order, or whose layouts cannot be paired.
    pub(super) fn verify(&self) -> Outcome {
        let uses = self.uses();
        for (index, node) in self.nodes.iter().enumerate() {
            let source = self.source(node);
            let is_ordered = node.operands.iter().all(|operand| operand.index() < index);
            source.origin.require(is_ordered, "it comes before its operand")?;
            let is_clear = matches!(node.op, PackedOp::Clear);
            source
                .origin
                .require(is_clear != source.encrypted, "it is packed with the wrong secrecy")?;
            source
                .origin
                .require(node.layout.len() == source.len, "its layout has another size")?;
            source.origin.require(
                !node.is_lazy || uses[index] == 1,
                "it is left unfinished for two readers",
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for RlweOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Add => write!(f, "Add"),
            Self::Subtract => write!(f, "Subtract"),
            Self::Multiply => write!(f, "Multiply"),
            Self::LinearTransform(transform) => {
                let diagonals: usize =
                    transform.diagonals.bands.iter().map(|band| band.diagonals.len()).sum();
                write!(
                    f,
                    "LinearTransform[{diagonals} diagonals, {} baby steps]",
                    transform.baby_steps
                )
            }
            Self::Dot => write!(f, "Dot"),
            Self::SumBlocks(count) => write!(f, "SumBlocks[{count}]"),
            Self::RotateSum => write!(f, "RotateSum"),
            Self::Polynomial(approximant) => write!(f, "Polynomial[{approximant}]"),
            Self::Bootstrap(levels, Sharing::InPairs) => {
                write!(f, "Bootstrap[under {levels} levels, in pairs]")
            }
            Self::Bootstrap(levels, Sharing::Apart) => {
                write!(f, "Bootstrap[under {levels} levels]")
            }
            Self::IsZero => write!(f, "IsZero"),
            Self::Flag(_) => write!(f, "Flag"),
            Self::Relabel => write!(f, "Relabel"),
            Self::Transfer => write!(f, "Transfer"),
        }
    }
}

impl fmt::Display for IntegerOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Add => "IntAdd",
            Self::Subtract => "IntSubtract",
            Self::Multiply => "IntMultiply",
            Self::Linear(_) => "IntLinear",
            Self::SumRows => "IntSumRows",
            Self::Cast => "IntCast",
            Self::Greater => "IntGreater",
            Self::Equal => "IntEqual",
            Self::Divide => "IntDivide",
            Self::Remainder => "IntRemainder",
            Self::Max => "IntMax",
            Self::Min => "IntMin",
            Self::Select => "IntSelect",
            Self::Lookup(_) => "IntLookup",
        })
    }
}

/// A line for each node, such as `n2 = lazy Multiply n0 n1 : 8 x 3 in 1`: 8 rows of 3 elements, in one ciphertext.
impl fmt::Display for PackedProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, node) in self.nodes.iter().enumerate() {
            write!(f, "{} = {}", PackedId::new(index), if node.is_lazy { "lazy " } else { "" })?;
            match &node.op {
                PackedOp::Clear => write!(f, "Clear {}", node.source)?,
                PackedOp::Input(port) => write!(f, "Input {port}")?,
                PackedOp::Rlwe(op) => write!(f, "{op}")?,
                PackedOp::Integer(op) => write!(f, "{op}")?,
            }
            for operand in &node.operands {
                write!(f, " {operand}")?;
            }
            if let Some(level) = node.start_level {
                write!(f, " from level {level}")?;
            }
            writeln!(
                f,
                " : {} x {} in {}",
                node.layout.rows,
                node.layout.width,
                node.layout.count()
            )?;
        }
        Ok(())
    }
}
