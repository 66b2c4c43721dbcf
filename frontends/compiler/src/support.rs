//! Which operations a scheme has on a backend.

use crate::cost::CostModel;
use crate::graph::{Graph, Node};
use client::error::program::Outcome;
use client::prelude::{ProgramError, Scheme};

/// Returns the first encrypted node that a scheme cannot compute on a backend. Only TFHE's integers wrap.
pub(crate) fn obstacle<'a>(
    scheme: Scheme,
    graph: &'a Graph,
    model: &CostModel,
) -> Option<&'a Node> {
    graph.nodes.iter().find(|node| lacks(scheme, node, model))
}

/// Returns whether a node is encrypted, and is one that a scheme cannot compute on a backend.
pub(crate) fn lacks(scheme: Scheme, node: &Node, model: &CostModel) -> bool {
    let has_operator = model.has(scheme, node.op.operator(), node.kind);
    node.encrypted && !(has_operator && (!node.wraps || scheme == Scheme::Tfhe))
}

/// Refuses a graph that a scheme cannot compute on a backend.
pub(crate) fn check(scheme: Scheme, graph: &Graph, model: &CostModel) -> Outcome {
    match obstacle(scheme, graph, model) {
        Some(node) => Err(ProgramError::Unsupported { origin: node.origin.clone(), scheme }),
        None => Ok(()),
    }
}
