//! ONNX's operators, on tensors.

mod arithmetic;
mod scores;
mod shapes;
mod windows;

use crate::error::invalid;
use crate::value::{element_count, position};
use crate::*;

/// A node and its operands.
#[derive(Clone, Copy)]
struct Call<'a> {
    node: &'a Node,
    operands: &'a [Option<Value>],
}

/// Operators by name.
type Table = &'static [(&'static str, fn(Call) -> Outcome<Value>)];

const TABLES: [Table; 4] =
    [arithmetic::OPERATORS, scores::OPERATORS, shapes::OPERATORS, windows::OPERATORS];

pub(crate) fn has(name: &str) -> bool {
    TABLES.iter().copied().flatten().any(|(own, _)| *own == name)
}

pub(crate) fn apply(node: &Node, operands: &[Option<Value>]) -> Outcome<Value> {
    let found = TABLES.iter().copied().flatten().find(|(name, _)| *name == node.operator);
    found.expect("the operators were checked").1(Call { node, operands })
}

impl<'a> Call<'a> {
    fn optional(self, index: usize) -> Option<&'a Value> {
        self.operands.get(index)?.as_ref()
    }

    fn operand(self, index: usize) -> Outcome<&'a Value> {
        self.optional(index).ok_or_else(|| invalid(format!("it lacks input {}", index + 1)))
    }

    /// All its operands, of which there is at least one.
    fn all(self) -> Outcome<Vec<&'a Value>> {
        (0..self.operands.len().max(1)).map(|index| self.operand(index)).collect()
    }

    /// Integers that were an attribute in early versions, and are an input in later ones.
    fn integers(self, name: &str, index: usize) -> Outcome<Option<Vec<i64>>> {
        self.optional(index)
            .map_or(Ok(self.node.integers(name)), |value| value.integers().map(Some))
    }
}
