//! The part of a graph that is affine but for its maxima. It does the same to each row, so one row stands for all.

use crate::graph::{Approximant, ByNode, Graph, MAX_WORK, Node, NodeId, Op};
use crate::passes::polynomials::Accuracy;
use crate::passes::{dead_code, ranges, rows};
use client::error::program::Outcome;
use client::plan::number::{ElementType, gcd};
use client::prelude::Operator;
use commons::interval::Interval;

/// What a node is to the network.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It is no part of the network. If the network reads it, then only its ranges are known.
    Outside,
    /// It is a sum of [terms](Network::for_each_term) and an [offset](Network::offset).
    Affine,
    /// It is the greater of its two operands, or of its one operand and 0.
    Maximum,
}

/// A graph, and which of its nodes are joined to a maximum by affine steps.
pub(super) struct Network {
    pub graph: Graph,
    pub accuracy: Accuracy,
    pub roles: ByNode<Role>,
    /// The ranges of the elements of each node outside, which repeat.
    outside_ranges: ByNode<ranges::Ranges>,
    rows: usize,
}

/// Returns the role that a node would have in a network.
fn role(graph: &Graph, node: &Node) -> Role {
    let is_whole = |&id: &NodeId| graph[id].encrypted && graph[id].len == node.len;
    let wholes = node.operands.iter().filter(|id| is_whole(id)).count();
    let constants = node.operands.iter().filter(|&&id| graph[id].constant().is_some()).count();
    let is_plain = wholes + constants == node.operands.len();
    match &node.op {
        _ if !node.encrypted || node.kind != ElementType::Real => Role::Outside,
        Op::Linear(_) | Op::AssumeRange(_) | Op::Approximate(Approximant::AssumeExact(_)) => {
            Role::Affine
        }
        Op::Add | Op::Subtract if is_plain => Role::Affine,
        Op::Multiply if is_plain && constants == 1 => Role::Affine,
        Op::Approximate(Approximant::Relu(_) | Approximant::Max(_)) if is_plain => Role::Maximum,
        Op::Input(_)
        | Op::Constant(_)
        | Op::Add
        | Op::Subtract
        | Op::Multiply
        | Op::SumRows
        | Op::Cast
        | Op::Function(_)
        | Op::Max
        | Op::Min
        | Op::Greater(_)
        | Op::Equal
        | Op::Dot
        | Op::Divide
        | Op::Remainder
        | Op::SumBlocks(_)
        | Op::Select
        | Op::Lookup(_)
        | Op::Forest(_)
        | Op::IsZero
        | Op::Flag(_)
        | Op::Approximate(_)
        | Op::Transfer => Role::Outside,
    }
}

/// Returns a graph without the maxima whose winner is known, and without the ranges that were assumed of the others' true
/// results, which a polynomial leaves.
fn simplify(graph: &Graph) -> Graph {
    dead_code::run(&graph.rewrite(|new, node, _| {
        let is_derived = matches!(node.op, Op::AssumeRange(_))
            && matches!(node.origin.operator, Operator::Max | Operator::Min);
        if is_derived {
            return node.operands[0];
        }
        if role(new, &node) != Role::Maximum {
            return new.push(node);
        }
        let left = new[node.operands[0]].range.reals();
        let right = node.operands.get(1).map_or((0.0, 0.0), |&id| new[id].range.reals());
        match node.operands[..] {
            [winner, ..] if left.0 >= right.1 => winner,
            [_, winner] if left.1 <= right.0 => winner,
            [loser] if left.1 <= 0.0 => {
                let zero = new.scalar(&node, 0);
                new.step(&node, Op::Multiply, &[loser, zero])
            }
            _ => new.push(node),
        }
    }))
}

/// Returns the role of each node, where an affine one counts only if it leads to a maximum or follows the network.
fn roles(graph: &Graph) -> ByNode<Role> {
    let own = ByNode::from_iter(graph.nodes.iter().map(|node| role(graph, node)));
    let mut roles = graph.table(Role::Outside);
    let mut leads = graph.table(false);
    for (id, node) in graph.nodes.entries().rev() {
        if own[id] == Role::Maximum || own[id] == Role::Affine && leads[id] {
            roles[id] = own[id];
            node.operands.iter().for_each(|&operand| leads[operand] = true);
        }
    }
    for (id, node) in graph.nodes.entries() {
        if node.operands.iter().any(|&operand| roles[operand] != Role::Outside) {
            roles[id] = own[id];
        }
    }
    roles
}

impl Network {
    /// Returns the network of a graph, if it has one that the rows of a batch can share.
    pub(super) fn of(graph: &Graph, accuracy: Accuracy) -> Outcome<Option<Self>> {
        if !graph.nodes.iter().any(|node| role(graph, node) == Role::Maximum) {
            return Ok(None);
        }
        let graph = simplify(graph);
        let roles = roles(&graph);
        let mut outside_ranges = ByNode::default();
        let graph = ranges::run_and_visit(graph, |id, ranges| {
            outside_ranges.push(if roles[id] == Role::Outside {
                ranges.clone()
            } else {
                [].into()
            });
        })?;
        let mut network = Self { graph, accuracy, roles, outside_ranges, rows: 0 };
        network.rows = network.nodes().map(|(id, _)| network.repeats(id)).fold(0, gcd);
        let is_usable =
            network.maxima().next().is_some() && network.keeps_rows() && network.size() <= MAX_WORK;
        Ok(is_usable.then_some(network))
    }

    /// Returns how many times a node and its operands' ranges repeat.
    fn repeats(&self, id: NodeId) -> usize {
        let node = &self.graph[id];
        let own = if let Op::AssumeRange(ranges) = &node.op {
            node.len / gcd(node.len, ranges.len())
        } else {
            node.map().map_or(node.len, |map| node.len / map.output_count())
        };
        let of_operand = |&operand: &NodeId| {
            let len = self.graph[operand].len;
            match self.roles[operand] {
                _ if !self.graph[operand].encrypted => node.len / len,
                Role::Outside => len / gcd(len, self.outside_ranges[operand].len()),
                Role::Affine | Role::Maximum => len,
            }
        };
        node.operands.iter().map(of_operand).fold(own, gcd)
    }

    /// Returns whether the maps will still repeat for each row of a batch, once they have the scales.
    fn keeps_rows(&self) -> bool {
        let runs = self.nodes().filter_map(|(_, node)| Some(node.len / node.map()?.output_count()));
        let runs = runs.fold(0, gcd);
        let is_lost = |&rows: &usize| runs.is_multiple_of(rows) && !self.rows.is_multiple_of(rows);
        runs == 0 || !rows::row_counts(&self.graph).iter().any(is_lost)
    }

    /// Returns the nodes of the network, in order.
    pub(super) fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.graph.nodes.entries().filter(|&(id, _)| self.roles[id] != Role::Outside)
    }

    pub(super) fn maxima(&self) -> impl Iterator<Item = NodeId> {
        self.graph.nodes.ids().filter(|&id| self.roles[id] == Role::Maximum)
    }

    /// Returns the encrypted nodes outside that the network reads.
    pub(super) fn sources(&self) -> Vec<NodeId> {
        let operands = self.nodes().flat_map(|(_, node)| &node.operands).copied();
        let mut sources = Vec::from_iter(
            operands.filter(|&id| self.roles[id] == Role::Outside && self.graph[id].encrypted),
        );
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    /// Returns the nodes of the network that are outputs, or that a node outside reads. A flag is of whatever was computed, so
    /// it does not count.
    pub(super) fn exits(&self) -> Vec<NodeId> {
        let outside = self.graph.nodes.entries().filter(|&(id, _)| self.roles[id] == Role::Outside);
        let read = outside
            .filter(|(_, node)| !matches!(node.op, Op::Flag(_)))
            .flat_map(|(_, node)| &node.operands)
            .copied();
        let read = read.chain(self.graph.outputs.iter().map(|output| output.node));
        let mut exits = Vec::from_iter(read.filter(|&id| self.roles[id] != Role::Outside));
        exits.sort_unstable();
        exits.dedup();
        exits
    }

    /// Returns the number of elements in a row of a node of the network, or of a source.
    pub(super) fn width(&self, id: NodeId) -> usize {
        self.graph[id].len / self.rows
    }

    /// Returns the number of elements and of terms in a row of the network.
    pub(super) fn size(&self) -> usize {
        let size = |(id, node): (NodeId, &Node)| {
            node.map().map_or(self.width(id), |map| map.size_for(self.width(id)))
        };
        self.nodes().map(size).sum()
    }

    /// Returns the range of each element of a source.
    pub(super) fn source_ranges(&self, id: NodeId) -> Vec<Interval> {
        self.outside_ranges[id].iter().copied().cycle().take(self.width(id)).collect()
    }

    /// Returns an element of a node, if that is a constant.
    fn constant(&self, id: NodeId, element: usize) -> Option<f64> {
        self.graph[id].constant().map(|words| f64::from_bits(words[element % words.len()]))
    }

    /// Returns the operands of a sum with their signs. Those of a maximum are the terms of the difference that decides it.
    fn summands(node: &Node) -> impl Iterator<Item = (NodeId, f64)> {
        let second = if matches!(node.op, Op::Add) { 1.0 } else { -1.0 };
        node.operands.iter().copied().zip([1.0, second])
    }

    /// Gives `visit` each term of an element: an operand, an element of that, and a weight. The terms of a maximum are those
    /// of its first operand less its second.
    pub(super) fn for_each_term(
        &self,
        id: NodeId,
        element: usize,
        mut visit: impl FnMut(NodeId, usize, f64),
    ) {
        let node = &self.graph[id];
        if let Some(map) = node.map() {
            map.terms(element).for_each(|term| {
                visit(node.operands[term.operand], term.element, f64::from_bits(term.weight));
            });
            return;
        }
        let factor = node.operands.iter().find_map(|&operand| self.constant(operand, element));
        let factor = factor.filter(|_| matches!(node.op, Op::Multiply));
        for (operand, sign) in
            Self::summands(node).filter(|&(operand, _)| self.graph[operand].encrypted)
        {
            visit(operand, element, factor.unwrap_or(sign));
        }
    }

    /// Returns the constant that is added to an element's terms.
    pub(super) fn offset(&self, id: NodeId, element: usize) -> f64 {
        let node = &self.graph[id];
        let summands = Self::summands(node).filter(|_| matches!(node.op, Op::Add | Op::Subtract));
        summands.filter_map(|(operand, sign)| Some(sign * self.constant(operand, element)?)).sum()
    }
}
