//! Constant folding, and the removal of operations that change nothing.

use crate::graph::{Graph, Node, NodeId, Op};

pub(super) fn run(graph: &Graph) -> Graph {
    graph.rewrite(|new, mut node, _| {
        let constants: Option<Vec<_>> =
            node.operands.iter().map(|&id| new[id].constant().map(|words| &**words)).collect();
        // What overflows stays, for range analysis to refuse.
        if let Some(constants) = constants
            && !constants.is_empty()
            && let Ok(words) = new.evaluate(&node, &constants)
        {
            node.op = Op::Constant(words);
            node.operands.clear();
        }
        match unchanged_operand(new, &node) {
            Some(operand) if new[operand].len == node.len => operand,
            _ => new.push(node),
        }
    })
}

/// Returns the operand that a node equals, if there is one.
fn unchanged_operand(graph: &Graph, node: &Node) -> Option<NodeId> {
    let beside = |place: usize, neutral| {
        graph[node.operands[place]].is_all(neutral).then(|| node.operands[1 - place])
    };
    match &node.op {
        Op::Add => beside(1, 0).or_else(|| beside(0, 0)),
        Op::Subtract => beside(1, 0),
        Op::Multiply => beside(1, 1).or_else(|| beside(0, 1)),
        Op::Cast => Some(node.operands[0]).filter(|&operand| graph[operand].kind == node.kind),
        Op::Linear(map) => {
            let is_identity = (0..map.output_count())
                .all(|output| map.copied_column(node.kind, output) == Some(output));
            (is_identity && node.operands.len() == 1).then(|| node.operands[0])
        }
        Op::Input(_)
        | Op::Constant(_)
        | Op::SumRows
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
        | Op::AssumeRange(_)
        | Op::Approximate(_)
        | Op::Transfer => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::passes::testing::*;
    use crate::passes::{dead_code, reassociate};
    use crate::tensor::Tensor;
    use client::prelude::Operator;

    #[test]
    fn what_changes_nothing_goes_and_constants_are_computed() {
        let x = real("x", &[3]);
        let idle = traced(&(1.0 * (0.0 + &x - 0.0)).rotate_left(0, 3));
        assert_eq!(dead_code::run(&through(&idle, super::run)).nodes.len(), 1);
        let hoisted = reassociate::run(&traced(&(&x * 4.0 * 0.5)));
        let folded = dead_code::run(&through(&hoisted, super::run));
        assert!(folded.nodes.len() == 3 && folded.nodes.iter().any(|node| node.is_all(2)));
    }

    #[test]
    fn a_sum_with_zeros_that_broadcasts_stays() {
        let graph = traced(&(real("x", &[1]) + Tensor::new(&[2], &[0.0; 2])));
        assert_eq!(count(&through(&graph, super::run), Operator::Add), 1);
    }
}
