//! Offering bootstraps: as late as the levels allow, and once for all the uses of a value.
//!
//! That serves a graph with chains of sign polynomials, whose levels only lowering knows, and version 1 plans.
//! Every value that a level is taken from is offered one. Lowering emits it only if the value is short of levels.

use crate::graph::{Approximant, Graph, Node, NodeId, Op};
use crate::passes::levels;
use commons::rlwe::RlweBootstrapping;
use std::collections::BTreeMap;

/// The nodes that are bootstrapped if they have fewer than so many levels left.
pub(crate) type Bootstraps = BTreeMap<NodeId, usize>;

/// Returns how many of a bootstrap's own lowest levels the last steps of a program may spend. Level 0 alone has no room
/// for a large result.
pub(super) fn last_levels(split: RlweBootstrapping) -> usize {
    (split.bottom_levels - 1).min(2)
}

/// Returns the levels that a node needs of its operands. A chain of polynomials bootstraps on its way.
pub(super) fn levels_needed(graph: &Graph, node: &Node) -> usize {
    use Approximant::{Max, Relu, Step};
    if !node.encrypted {
        0
    } else if let Op::Approximate(Relu(_) | Max(_) | Step { .. }) = node.op {
        1
    } else if let Op::SumRows = node.op {
        2
    } else {
        levels::of(graph, node)
    }
}

/// Returns the fewest levels that must lie between two bootstraps. A sign's polynomials take 4.
pub(crate) fn least_depth(graph: &Graph) -> usize {
    graph.nodes.iter().map(|node| levels_needed(graph, node)).fold(4, usize::max)
}

/// Offers bootstraps to the values of a graph whose outputs take `output_levels` more on their way out.
pub(crate) fn offer(graph: &Graph, split: RlweBootstrapping, output_levels: usize) -> Bootstraps {
    // The levels that each value must have, and those that are taken after it.
    let mut needed = graph.table(0);
    let mut taken_after = graph.table(0);
    let mut is_rival = graph.table(false);
    for output in &graph.outputs {
        taken_after[output.node] = output_levels;
    }
    for (id, node) in graph.nodes.entries().rev() {
        let own = levels_needed(graph, node);
        let after = taken_after[id] + own.max(levels::of(graph, node));
        // The two sides of a maximum are bootstrapped together, before a map cuts them out.
        let ahead = usize::from(is_rival[id] && matches!(node.op, Op::Linear(_)));
        for &operand in &node.operands {
            is_rival[operand] |= matches!(node.op, Op::Approximate(Approximant::Max(_)));
            needed[operand] = needed[operand].max(own + ahead);
            taken_after[operand] = taken_after[operand].max(after);
        }
    }
    let is_offered = |&id: &NodeId| {
        graph[id].encrypted && needed[id] > 0 && taken_after[id] > last_levels(split)
    };
    graph.nodes.ids().filter(is_offered).map(|id| (id, needed[id])).collect()
}
