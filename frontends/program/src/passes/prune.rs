//! Dead code.

use crate::*;

/// It also puts each node just before its first use, so that values live no longer than they must.
pub(crate) fn run(graph: &Graph) -> Graph {
    let (mut new, mut ids) = (Graph::default(), vec![None; graph.nodes.len()]);
    let mut stack = Vec::from_iter(graph.outputs.iter().rev().map(|output| (output.node, false)));
    while let Some((id, is_ready)) = stack.pop() {
        if is_ready {
            let operands = graph[id].operands.iter().filter_map(|&operand| ids[operand]).collect();
            ids[id] = Some(new.push(Node { operands, ..graph[id].clone() }));
        } else if ids[id].is_none() {
            stack.push((id, true));
            stack.extend(graph[id].operands.iter().rev().map(|&operand| (operand, false)));
        }
    }
    new.outputs = graph.outputs.clone();
    new.outputs.iter_mut().for_each(|output| output.node = ids[output.node].expect("it is live"));
    new
}

#[cfg(test)]
mod tests {
    use crate::passes::testing::*;

    #[test]
    fn what_no_output_needs_goes() {
        let square = real("x", &[2]) * real("y", &[2]);
        let both = Program::new().output("dead", &(&square + 1.0).exp()).output("live", &square);
        let mut graph = both.graph().unwrap();
        graph.outputs.remove(0);
        assert_eq!((graph.nodes.len(), through(&graph, super::run).nodes.len()), (6, 3));
    }
}
