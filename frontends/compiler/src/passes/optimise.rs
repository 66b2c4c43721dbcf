//! The passes that hold for every scheme, in order.

use super::{balance, cse, dead_code, flags, fold, fuse, ranges, reassociate};
use crate::graph::{Graph, Map};
use client::error::program::Outcome;

/// Returns the same computation with less work and depth, and with its ranges.
pub(crate) fn run(graph: &Graph) -> Outcome<Graph> {
    let _span = tracing::debug_span!("optimise", nodes = graph.nodes.len()).entered();
    // A product that the first round moves into a map may let the second move a sum past it.
    let graph = regroup(
        graph,
        &[flags::run, reassociate::run, fuse::run, reassociate::run, fuse::run, balance::run],
    )?;
    tracing::trace!(%graph, "optimised");
    Ok(graph)
}

/// Applies some passes, unless their new grouping could overflow or wrap where the old one does not. It returns the
/// graph with its ranges.
pub(super) fn regroup(graph: &Graph, passes: &[fn(&Graph) -> Graph]) -> Outcome<Graph> {
    let plain = ranges::run(tidy(graph))?;
    let mut graph = plain.clone();
    for pass in passes {
        // A pass may make each map anew while the old one is still held.
        Map::require_memory(0, graph.map_size())?;
        graph = tidy(&pass(&graph));
    }
    let wraps = |graph: &Graph| graph.nodes.iter().any(|node| node.encrypted && node.wraps);
    Ok(match ranges::run(graph) {
        Ok(regrouped) if !wraps(&regrouped) || wraps(&plain) => regrouped,
        _ => plain,
    })
}

/// Folds constants, and removes common subexpressions and dead code.
pub(crate) fn tidy(graph: &Graph) -> Graph {
    dead_code::run(&cse::run(&fold::run(graph)))
}

#[cfg(test)]
mod tests {
    use crate::passes::testing::*;
    use crate::tensor::Tensor;

    #[test]
    fn a_scaled_layer_becomes_one_map_and_one_sum() {
        let weights = Tensor::new(&[3, 2], &[0.5, -1.0, 0.25, 2.0, 0.0, 1.5]);
        let layer = ((real("x", &[4, 3]) * 2.0).matmul(&weights) + 1.0) * 0.5;
        assert_eq!(
            through(&traced(&layer.tanh()), |graph| super::run(graph).unwrap()).to_string(),
            "t0 = Input[\"x\"] : 12 encrypted f64\n\
             t1 = Linear[5 terms] t0 : 8 encrypted f64\n\
             t2 = Constant : 1 clear f64\n\
             t3 = Add t1 t2 : 8 encrypted f64\n\
             t4 = Function[tanh] t3 : 8 encrypted f64\n\
             Output[\"y\"] t4\n"
        );
    }
}
