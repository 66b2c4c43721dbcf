//! Dropping the selections that only ask for their operand to be a flag, once range analysis has seen that it is.

use crate::graph::{Graph, Op};

pub(super) fn run(graph: &Graph) -> Graph {
    graph.rewrite(|new, node, _| match node.operands[..] {
        [flag, yes, no]
            if matches!(node.op, Op::Select)
                && new[yes].is_all(1)
                && new[no].is_all(0)
                && new[flag].len == node.len =>
        {
            flag
        }
        _ => new.push(node),
    })
}
