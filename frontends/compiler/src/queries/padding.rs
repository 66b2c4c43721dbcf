//! Making a value 0 in the rows that pad a block, so that they add nothing to a total.
//!
//! A product by the column of ones would do, but takes a level. Planes and most columns are 0 on padding already, and so is
//! any product with one of them. So the column of ones mostly just takes the place of a constant, as in `1 - flag`.

use crate::graph::{ByNode, Graph, Map, Node, NodeId, Op};
use crate::passes::levels;
use commons::interval::Interval;
use std::collections::HashMap;

// These costs are in products of two ciphertexts.
const OF_CONSTANT: f64 = 0.01;
const OF_EACH_LEVEL: f64 = 0.3;

/// Past this many operations above a total, a value is multiplied by the ones.
const MOST_STEPS: usize = 64;

/// Clears the padding of the nodes of a graph that grows.
pub(super) struct Clearer {
    /// The input that is 1 in each row that is not padding.
    ones: NodeId,
    /// What it takes to clear each node, which is 0 if it is clear already.
    costs: ByNode<f64>,
    depths: ByNode<usize>,
    cleared: HashMap<(NodeId, usize), NodeId>,
}

impl Clearer {
    pub(super) fn new(ones: NodeId) -> Self {
        Self { ones, costs: ByNode::default(), depths: ByNode::default(), cleared: HashMap::new() }
    }

    /// Returns the cost of multiplying a node by the ones.
    fn direct_cost(&self, node: &Node, id: NodeId) -> f64 {
        if node.constant().is_some() {
            OF_CONSTANT
        } else {
            1.0 + OF_EACH_LEVEL * self.depths[id] as f64
        }
    }

    /// Returns the places of the operands that clear a node once they are cleared, if any do.
    fn places(&self, node: &Node) -> Option<Vec<usize>> {
        let cheaper = |first: usize| {
            first
                + usize::from(
                    self.costs[node.operands[first + 1]] < self.costs[node.operands[first]],
                )
        };
        if !node.encrypted {
            None
        } else if matches!(node.op, Op::Multiply | Op::Dot) {
            Some((0..node.operands.len()).step_by(2).map(cheaper).collect())
        } else {
            let is_linear = matches!(
                node.op,
                Op::Add | Op::Subtract | Op::Linear(_) | Op::Cast | Op::AssumeRange(_)
            );
            is_linear.then(|| (0..node.operands.len()).collect())
        }
    }

    fn cost_within(&self, node: &Node) -> Option<f64> {
        Some(self.places(node)?.iter().map(|&place| self.costs[node.operands[place]]).sum())
    }

    fn extend(&mut self, graph: &Graph) {
        levels::extend_depths(graph, &mut self.depths);
        for (id, node) in graph.nodes.entries().skip(self.costs.len()) {
            let is_zero = |input: &client::plan::declaration::Declaration| {
                input.is_column() && input.code().is_some_and(|code| code.pads_with_zeros())
            };
            let is_clear = node.is_all(0) || matches!(&node.op, Op::Input(input) if is_zero(input));
            let cost =
                self.cost_within(node).unwrap_or(f64::INFINITY).min(self.direct_cost(node, id));
            self.costs.push(if is_clear { 0.0 } else { cost });
        }
    }

    /// Returns a node of a block's rows, with 0 in the rows that are padding.
    pub(super) fn clear(&mut self, graph: &mut Graph, id: NodeId) -> NodeId {
        self.extend(graph);
        self.clear_as(graph, id, graph[id].len, MOST_STEPS)
    }

    /// Clears a node that repeats to `len` elements.
    fn clear_as(&mut self, graph: &mut Graph, id: NodeId, len: usize, steps_left: usize) -> NodeId {
        if self.costs[id] == 0.0 {
            return id;
        }
        if let Some(&cleared) = self.cleared.get(&(id, len)) {
            return cleared;
        }
        let mut node = graph[id].clone();
        let is_cheaper_within = self.cost_within(&node) == Some(self.costs[id]) && node.len == len;
        let cleared = match self.places(&node).filter(|_| is_cheaper_within && steps_left > 0) {
            Some(places) => {
                for place in places {
                    let operand = node.operands[place];
                    let own_len =
                        if let Op::Linear(_) = node.op { graph[operand].len } else { len };
                    node.operands[place] = self.clear_as(graph, operand, own_len, steps_left - 1);
                    if matches!(node.op, Op::Multiply | Op::Dot) && node.operands[place] != operand
                    {
                        node.operands[place] = with_range_of(graph, node.operands[place], operand);
                    }
                }
                if let Op::AssumeRange(ranges) = &mut node.op {
                    *ranges = ranges.iter().map(|range| range.hull(node.kind.point(0))).collect();
                }
                graph.push(node)
            }
            None => {
                let ones = graph[self.ones].clone();
                let spread = Map::sums(ones.kind, 1, (0..len / ones.len).map(|_| [0]));
                let spread = graph.push(ones.made(Op::Linear(spread.into()), vec![self.ones], len));
                let factor = graph.step(&node, Op::Cast, &[spread]);
                graph.step(&node, Op::Multiply, &[factor, id])
            }
        };
        self.cleared.insert((id, len), cleared);
        cleared
    }
}

/// Returns a cleared node with the range of the original, and 0, which interval analysis would lose.
pub(super) fn with_range_of(graph: &mut Graph, cleared: NodeId, original: NodeId) -> NodeId {
    let node = graph[original].clone();
    let range: Interval = node.range.hull(node.kind.point(0));
    graph.step(&node, Op::AssumeRange([range].into()), &[cleared])
}
