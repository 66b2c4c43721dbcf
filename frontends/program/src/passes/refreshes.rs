//! Placing bootstraps: as late as the levels allow, and once for all the uses of a value.

use super::levels;
use crate::*;

/// The levels that a node needs of its operands. A ReLU or a step refreshes on its way.
fn needed(graph: &Graph, node: &Node) -> usize {
    match node.op {
        Op::Relu(_) | Op::Greatest(_) | Op::Step { .. } => 1,
        Op::SumRows => 2,
        _ => levels::of(graph, node),
    }
}

/// The fewest levels that must lie between two bootstraps. A sign's polynomials take 4.
pub(crate) fn least_depth(graph: &Graph) -> usize {
    graph.nodes.iter().map(|node| needed(graph, node)).fold(4, usize::max)
}

/// Offers a refresh to each value that a level is taken from. An audit tells which of them happen.
pub(crate) fn run(graph: &Graph) -> Graph {
    let (mut most, mut refreshed) = (vec![0; graph.nodes.len()], HashMap::new());
    for node in &graph.nodes {
        node.operands.iter().for_each(|&id| most[id] = most[id].max(needed(graph, node)));
    }
    graph.rewrite(|new, mut node, id| {
        let takers =
            zip(&mut node.operands, &graph[id].operands).filter(|_| needed(graph, &graph[id]) > 0);
        for (operand, &old) in takers.filter(|(_, old)| graph[**old].encrypted) {
            let refresh = Node {
                op: Op::Refresh(most[old]),
                operands: vec![*operand],
                ..new[*operand].clone()
            };
            *operand = *refreshed.entry(old).or_insert_with(|| new.push(refresh));
        }
        new.push(node)
    })
}

/// Removes those that do not.
pub(crate) fn without_idle(graph: &Graph, happens: impl Fn(usize) -> bool) -> Graph {
    graph.rewrite(|new, node, id| match node.op {
        Op::Refresh(_) if !happens(id) => node.operands[0],
        _ => new.push(node),
    })
}

#[cfg(test)]
mod tests {
    use crate::passes::testing::*;

    #[test]
    fn uses_share_a_refresh_and_sums_need_none() {
        let (x, y) = (real("x", &[2]), real("y", &[2]));
        let offered = through(&traced(&(&x * &x + &x * 0.5 + &y * 2.0)), super::run);
        assert_eq!(count(&offered, Operator::Refresh), 1);
        assert_eq!(
            count(&through(&offered, |it| super::without_idle(it, |_| false)), Operator::Refresh),
            0
        );
    }
}
