//! Maxima, minima, comparisons and selections as arithmetic, for the schemes that have no lookups.
//!
//! Each approximant gets an error of 0 here, which [`super::polynomials`] then sets.

use super::{optimise, ranges};
use crate::graph::{Approximant, Graph, Node, NodeId, Op};
use client::error::program::Outcome;
use client::plan::number::ElementType;

/// Returns a graph with no choice on encrypted values, tidied and with its ranges.
pub(crate) fn run(graph: &Graph) -> Outcome<Graph> {
    let expanded = graph
        .rewrite(|new, node, _| if node.encrypted { expand(new, node) } else { new.push(node) });
    ranges::run(optimise::tidy(&expanded))
}

fn expand(graph: &mut Graph, node: Node) -> NodeId {
    match node.op {
        Op::Greater(gap) => {
            let difference = graph.step(&node, Op::Subtract, &node.operands);
            graph.step(&node, Op::Approximate(Approximant::Step { gap, error: 0.0 }), &[difference])
        }
        Op::Max | Op::Min => {
            let extreme = expand_extreme(graph, &node);
            graph.step(&node, assume_own_ranges(&node), &[extreme])
        }
        Op::Select => expand_select(graph, &node),
        Op::Input(_)
        | Op::Constant(_)
        | Op::Add
        | Op::Subtract
        | Op::Multiply
        | Op::Linear(_)
        | Op::SumRows
        | Op::Cast
        | Op::Function(_)
        | Op::Equal
        | Op::Dot
        | Op::Divide
        | Op::Remainder
        | Op::SumBlocks(_)
        | Op::Lookup(_)
        | Op::Forest(_)
        | Op::IsZero
        | Op::Flag(_)
        | Op::AssumeRange(_)
        | Op::Approximate(_)
        | Op::Transfer => graph.push(node),
    }
}

/// Writes a maximum or a minimum with one approximate maximum, or with one ReLU if an operand is clear.
fn expand_extreme(graph: &mut Graph, node: &Node) -> NodeId {
    let is_max = matches!(node.op, Op::Max);
    let [left, right] = [node.operands[0], node.operands[1]];
    if graph[left].encrypted && graph[right].encrypted {
        let max = Op::Approximate(Approximant::Max(0.0));
        if is_max {
            return graph.step(node, max, &[left, right]);
        }
        let zero = graph.scalar(node, 0);
        let opposites = [left, right].map(|id| graph.step(node, Op::Subtract, &[zero, id]));
        let greatest = graph.step(node, max, &opposites);
        return graph.step(node, Op::Subtract, &[zero, greatest]);
    }
    // `max(x, c) = c + relu(x - c)`, and `min(x, c) = c - relu(c - x)`. The clear `c` has no error to count twice.
    let [x, c] = if graph[left].encrypted { [left, right] } else { [right, left] };
    let difference = graph.step(node, Op::Subtract, &if is_max { [x, c] } else { [c, x] });
    let excess = graph.step(node, Op::Approximate(Approximant::Relu(0.0)), &[difference]);
    graph.step(node, if is_max { Op::Add } else { Op::Subtract }, &[c, excess])
}

/// Writes a selection as `no + flag * (yes - no)`.
fn expand_select(graph: &mut Graph, node: &Node) -> NodeId {
    // The difference of two unsigned integers needs a sign.
    let kind = if node.kind == ElementType::Real { ElementType::Real } else { ElementType::Exact };
    let wide = Node { kind, ..node.clone() };
    let widen = |place: usize| match kind == node.kind {
        true => node.operands[place],
        false => graph.step(&wide, Op::Cast, &[node.operands[place]]),
    };
    let [flag, yes, no] = std::array::from_fn(widen);
    let difference = graph.step(&wide, Op::Subtract, &[yes, no]);
    let change = graph.step(&wide, Op::Multiply, &[flag, difference]);
    let sum = graph.step(&wide, Op::Add, &[no, change]);
    let bounded = graph.step(&wide, assume_own_ranges(node), &[sum]);
    if kind == node.kind { bounded } else { graph.step(node, Op::Cast, &[bounded]) }
}

/// Returns the operation that gives arithmetic the ranges of the choice that it stands for, which are tighter.
fn assume_own_ranges(node: &Node) -> Op {
    Op::AssumeRange(node.ranges.clone().expect("the analysis keeps those of a choice"))
}

#[cfg(test)]
mod tests {
    use crate::graph::{Graph, Op};
    use crate::passes::testing::*;
    use crate::tensor::Tensor;
    use std::num::Wrapping;

    #[test]
    fn choices_become_arithmetic_with_the_same_results_and_ranges() {
        let x = real("x", &[9]);
        let y = real("y", &[9]);
        let all = x.gt(&y, 0.01).select(x.max(&y), Tensor::from(0.25).min(&y)) + x.abs();
        let before = analysed(&all);
        let lower = |graph: &Graph| super::run(graph).unwrap();
        let after = through(&before, lower);
        assert!(
            after
                .nodes
                .iter()
                .all(|node| !matches!(node.op, Op::Max | Op::Min | Op::Select | Op::Greater(_)))
        );
        assert_eq!(after.nodes.last().unwrap().range, before.nodes.last().unwrap().range);

        let flag = Tensor::encrypted("f", &[9], Wrapping(0_u8)..=Wrapping(1));
        let bytes = through(&analysed(&flag.select(Wrapping(3), Wrapping(200))), lower);
        assert!(bytes.nodes.iter().all(|node| !node.wraps));
    }
}
