//! Dead code elimination. It also puts each node just before its first use, so that values live no longer than they
//! must.

use crate::graph::{Graph, Node, Output};
use client::plan::codes::CodeFunction;
use client::plan::declaration::Declaration;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Returns the part of a graph that its outputs need. If it has planes, it keeps them all and the column of ones, and has its
/// inputs first and by name. Otherwise which planes are sent, and in what order, would show the program's constants.
pub(crate) fn run(graph: &Graph) -> Graph {
    let function = |input: &Declaration| input.code().map(|code| code.function);
    let is_plane = |input: &Declaration| matches!(function(input), Some(CodeFunction::AtMost(..)));
    if !graph.encrypted_inputs().any(|(_, input)| is_plane(input)) {
        return leading_to(graph, graph.outputs.clone());
    }
    let needed = leading_to(graph, graph.outputs.clone());
    let needed = BTreeSet::from_iter(needed.encrypted_inputs().map(|(_, input)| &input.name));
    let is_kept = |input: &Declaration| {
        is_plane(input)
            || function(input) == Some(CodeFunction::One)
            || needed.contains(&input.name)
    };
    let mut kept = Vec::from_iter(graph.encrypted_inputs().filter(|(_, input)| is_kept(input)));
    kept.sort_by_key(|&(_, input)| &input.name);
    let roots = kept.iter().map(|&(id, _)| Output::new(String::new(), [].into(), id));
    let mut new = leading_to(graph, roots.chain(graph.outputs.iter().cloned()).collect());
    new.outputs.drain(..kept.len());
    new
}

/// Returns the part of a graph that some outputs need. It takes no time for the rest.
pub(crate) fn leading_to(graph: &Graph, mut outputs: Vec<Output>) -> Graph {
    let mut new = Graph::default();
    let mut new_ids = FxHashMap::default();
    // A depth-first walk, which meets each node once before its operands and once after them.
    let mut stack = Vec::from_iter(outputs.iter().rev().map(|output| (output.node, false)));
    while let Some((id, has_operands)) = stack.pop() {
        if has_operands {
            let operands = graph[id].operands.iter().map(|operand| new_ids[operand]).collect();
            new_ids.insert(id, new.push(Node { operands, ..graph[id].clone() }));
        } else if !new_ids.contains_key(&id) {
            stack.push((id, true));
            stack.extend(graph[id].operands.iter().rev().map(|&operand| (operand, false)));
        }
    }
    for output in &mut outputs {
        output.node = new_ids[&output.node];
    }
    Graph { outputs, ..new }
}

#[cfg(test)]
mod tests {
    use crate::passes::testing::*;
    use crate::program::Program;

    #[test]
    fn what_no_output_needs_goes() {
        let square = real("x", &[2]) * real("y", &[2]);
        let both = Program::new().output("dead", &(&square + 1.0).exp()).output("live", &square);
        let mut graph = both.graph().unwrap();
        graph.outputs.remove(0);
        assert_eq!((graph.nodes.len(), through(&graph, super::run).nodes.len()), (6, 3));
    }
}
