//! A whole computation, and the means to rewrite one.

use super::node::{Node, Output};
use super::op::Op;
use super::table::ByNode;
use client::plan::declaration::{Declaration, Form};
use client::plan::number::gcd;
use commons::interval::Interval;
use ir::{ClearTensor, NodeId};
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ops::Index;
use std::sync::Arc;
use vector::{Corner, Rectifier};

/// The most elements that planning may go through, in all the maps and ranges of a program.
pub(crate) const MAX_WORK: usize = 1 << 27;

/// A computation on tensors.
#[derive(Clone, Default)]
pub struct Graph {
    /// The operations, each after its operands.
    pub nodes: ByNode<Node>,
    /// The results.
    pub outputs: Vec<Output>,
}

/// Returns the least common multiple, which is the length of a result whose operands repeat.
pub(crate) fn lcm(left: usize, right: usize) -> usize {
    left / gcd(left, right) * right
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    /// Appends a node, which is encrypted if any operand is.
    pub(crate) fn push(&mut self, mut node: Node) -> NodeId {
        node.encrypted = matches!(&node.op, Op::Input(input) if input.encrypted)
            || node.operands.iter().any(|&operand| self[operand].encrypted);
        self.nodes.push(node)
    }

    /// Appends one step of the work of `whole`. It has that node's type and origin, and is as short as its operands
    /// allow.
    pub(crate) fn step(&mut self, whole: &Node, op: Op, operands: &[NodeId]) -> NodeId {
        let len = operands.iter().fold(1, |len, &operand| lcm(len, self[operand].len));
        let node = Node::new(op, operands.to_vec(), whole.kind, len, whole.origin.clone());
        self.push(Node { party: whole.party, ..node })
    }

    /// Appends a number, for the work of `whole`.
    pub(crate) fn scalar(&mut self, whole: &Node, word: u64) -> NodeId {
        self.step(whole, Op::Constant([word].into()), &[])
    }

    /// Returns a new graph. `replace(new, node, id)` gets each node with its operands in the new graph and its id in
    /// this one, and returns what stands for it in the new graph.
    pub(crate) fn try_rewrite<E>(
        &self,
        mut replace: impl FnMut(&mut Self, Node, NodeId) -> Result<NodeId, E>,
    ) -> Result<Self, E> {
        let mut new = Self::default();
        let mut new_ids = ByNode::default();
        for (id, node) in self.nodes.entries() {
            let mut node = node.clone();
            for operand in &mut node.operands {
                *operand = new_ids[*operand];
            }
            new_ids.push(replace(&mut new, node, id)?);
        }
        new.outputs = self
            .outputs
            .iter()
            .map(|old| Output { node: new_ids[old.node], ..old.clone() })
            .collect();
        Ok(new)
    }

    /// Returns a new graph as [`Self::try_rewrite`] does, where nothing can fail.
    pub(crate) fn rewrite(
        &self,
        mut replace: impl FnMut(&mut Self, Node, NodeId) -> NodeId,
    ) -> Self {
        let Ok(graph) =
            self.try_rewrite(|new, node, id| Ok::<_, Infallible>(replace(new, node, id)));
        graph
    }

    /// Returns a side table that has one value for every node.
    pub fn table<T: Clone>(&self, value: T) -> ByNode<T> {
        std::iter::repeat_n(value, self.nodes.len()).collect()
    }

    /// Returns how often each node is an operand or an output.
    pub fn uses(&self) -> ByNode<usize> {
        let mut uses = self.table(0);
        let operands = self.nodes.iter().flat_map(|node| &node.operands);
        for &id in operands.chain(self.outputs.iter().map(|output| &output.node)) {
            uses[id] += 1;
        }
        uses
    }

    /// Returns, for each node, whether it is no output and only maps of it alone read it.
    pub(crate) fn read_by_maps_alone(&self) -> ByNode<bool> {
        let mut flags = self.table(true);
        let others =
            self.nodes.iter().filter(|node| node.map().is_none() || node.operands.len() > 1);
        let operands = others.flat_map(|node| &node.operands);
        for &id in operands.chain(self.outputs.iter().map(|output| &output.node)) {
            flags[id] = false;
        }
        flags
    }

    /// Returns the number of outputs and terms in all the graph's maps.
    pub(crate) fn map_size(&self) -> usize {
        self.nodes.iter().filter_map(Node::map).map(|map| map.size()).sum()
    }

    /// Returns each encrypted input with its node.
    pub(crate) fn encrypted_inputs(&self) -> impl Iterator<Item = (NodeId, &Arc<Declaration>)> {
        self.nodes.entries().filter_map(|(id, node)| {
            let Op::Input(input) = &node.op else { return None };
            input.encrypted.then_some((id, input))
        })
    }

    /// Returns whether some input is encrypted as digits.
    pub(crate) fn has_digits(&self) -> bool {
        self.encrypted_inputs().any(|(_, input)| input.planes().is_some())
    }

    /// Returns whether some input is a column of a table.
    pub(crate) fn has_columns(&self) -> bool {
        self.encrypted_inputs().any(|(_, input)| input.is_column())
    }

    /// Adds an output of one axis.
    pub(crate) fn add_output(&mut self, name: &str, node: NodeId) {
        self.outputs.push(Output::new(name.to_owned(), [self[node].len].into(), node));
    }

    /// Returns the same graph with each encrypted input in a form.
    pub(crate) fn with_inputs_in(&self, form: &Form) -> Self {
        self.rewrite(|new, mut node, _| {
            if let (Op::Input(input), true) = (&mut node.op, node.encrypted) {
                *input = input.in_form(form).into();
            }
            new.push(node)
        })
    }

    /// Returns the corners of a rectifier, which repeat over its elements, unless its operands give none that it has.
    pub(crate) fn corners(&self, node: &Node, rectifier: Rectifier) -> Option<Vec<Corner>> {
        match node.operands[..] {
            [_] => Some(vec![Corner::MIDDLE]),
            [_, corners] if rectifier.has_corners() => self[corners]
                .constant()?
                .iter()
                .map(|&word| Corner::of_number(f64::from_bits(word)))
                .collect(),
            _ => None,
        }
    }

    /// Returns whether a node assumes a range that a flag checks. That range holds of the values as they are computed.
    pub(crate) fn is_checked(&self, id: NodeId) -> bool {
        let Node { op: Op::AssumeRange(ranges), operands, .. } = &self[id] else { return false };
        let checks = |radius: f64| {
            ranges.iter().all(|range| range.contains(Interval::Real(-radius, radius)))
        };
        let mut readers = self.nodes.iter().filter(|node| node.operands == *operands);
        readers.any(|node| matches!(node.op, Op::Flag(flag) if checks(flag.radius)))
    }

    /// Returns the clear nodes that a run must keep: the outputs, and the operands of encrypted nodes.
    pub(crate) fn kept_clear_nodes(&self) -> BTreeSet<NodeId> {
        let operands =
            self.nodes.iter().filter(|node| node.encrypted).flat_map(|node| &node.operands);
        let outputs = self.outputs.iter().map(|output| &output.node);
        operands.chain(outputs).copied().filter(|&id| !self[id].encrypted).collect()
    }

    /// Returns a clear node as instructions refer to it.
    pub(crate) fn clear_tensor(&self, id: NodeId) -> ClearTensor {
        ClearTensor { node: id, kind: self[id].kind, constant: self[id].constant().cloned() }
    }
}
