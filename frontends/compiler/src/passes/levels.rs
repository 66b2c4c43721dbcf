//! About how many levels each node takes. It guides the search, and lowering has the last word.

use crate::graph::{Approximant, ByNode, Graph, Node, NodeId, Op};
use client::plan::number::ElementType;

/// The levels of a flag: one for its weights, and three squarings.
pub(crate) const FLAG_LEVELS: usize = 4;

/// Returns whether a weight is an integer, which multiplies with no level.
pub(crate) fn is_integer(kind: ElementType, weight: u64) -> bool {
    kind != ElementType::Real || kind.real(weight).fract() == 0.0 && kind.real(weight).abs() < 1e15
}

/// Returns the levels that a balanced product of so many factors takes.
pub(crate) fn for_product(factors: usize) -> usize {
    factors.next_power_of_two().ilog2() as usize
}

/// Returns about how many levels a node takes.
pub(crate) fn of(graph: &Graph, node: &Node) -> usize {
    if !node.encrypted {
        return 0;
    }
    // A chain of sign polynomials takes about a level for each halving of its operand's range.
    let halvings =
        |to: f64| (graph[node.operands[0]].range.magnitude() / to).log2().clamp(0.0, 60.0) as usize;
    let is_free = |&id: &NodeId| matches!(graph[id].constant().map(|words| &**words), Some(&[word]) if is_integer(node.kind, word));
    match &node.op {
        Op::Multiply => usize::from(!node.operands.iter().any(is_free)),
        // A weighted sum of whole operands takes no plaintext.
        Op::Linear(map)
            if node.kind == ElementType::Exact
                && map.widths.iter().all(|&it| it == 1)
                && map.output_count() == 1 =>
        {
            0
        }
        Op::Dot
        | Op::Linear(_)
        | Op::SumRows
        | Op::Function(_)
        | Op::Select
        | Op::Max
        | Op::Min => 1,
        Op::Approximate(Approximant::Polynomial(polynomial, _)) => polynomial.levels(),
        Op::Approximate(Approximant::Rectifier(rectifier)) => rectifier.depth(),
        Op::Approximate(Approximant::Relu(error)) => 4 + halvings(*error),
        Op::Approximate(Approximant::Max(error)) => 5 + halvings(*error),
        Op::Approximate(Approximant::Step { gap, .. }) => 4 + halvings(*gap),
        // Its operand's level must also leave it room.
        Op::Flag(_) => FLAG_LEVELS + 1,
        Op::IsZero => for_product(graph[node.operands[0]].range.magnitude() as usize),
        Op::Input(_)
        | Op::Constant(_)
        | Op::Add
        | Op::Subtract
        | Op::Cast
        | Op::Greater(_)
        | Op::Equal
        | Op::Divide
        | Op::Remainder
        | Op::SumBlocks(_)
        | Op::Lookup(_)
        | Op::Forest(_)
        | Op::AssumeRange(_)
        | Op::Approximate(Approximant::AddError(_) | Approximant::AssumeExact(_))
        | Op::Transfer => 0,
    }
}

/// Adds the depth of each node that has none yet.
pub(crate) fn extend_depths(graph: &Graph, depths: &mut ByNode<usize>) {
    for node in graph.nodes.iter().skip(depths.len()) {
        let deepest_operand = node.operands.iter().map(|&id| depths[id]).max().unwrap_or(0);
        depths.push(deepest_operand + of(graph, node));
    }
}

/// Returns the multiplicative depth of the deepest output.
pub(crate) fn depth(graph: &Graph) -> usize {
    let mut depths = ByNode::default();
    extend_depths(graph, &mut depths);
    graph.outputs.iter().map(|output| depths[output.node]).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use crate::passes::testing::*;
    use crate::tensor::Tensor;

    #[test]
    fn integer_factors_sums_and_clear_work_take_no_level() {
        let x = real("x", &[2]);
        let p = Tensor::clear("p", &[2], -1.0..=1.0);
        assert_eq!(super::depth(&traced(&(&x * 3.0 + &p * &p * &p))), 0);
        assert_eq!(super::depth(&traced(&(&x * 0.5 * &x + &x))), 2);
    }
}
