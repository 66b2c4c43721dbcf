//! Replacing the forests of a graph by sums and products, and the inputs that they read by planes.

use super::circuit::{Circuit, Comparisons, Source};
use super::{across_rows, within_row};
use crate::graph::{Forest, Graph, NodeId, Op, Test, lcm};
use client::error::program::{Outcome, within};
use client::plan::limits::MAX_ELEMENTS;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// How the planes of a batch go into ciphertexts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    /// Each ciphertext has one plane of all the rows.
    AcrossRows,
    /// Each ciphertext has this many elements of every row. With any other number the result is right, but slower.
    WithinRow { positions: usize },
}

/// A graph without forests. It has no ranges yet, and its order is one that keeps few values live.
pub(crate) struct Expansion {
    pub graph: Graph,
    /// The most levels that a forest takes, in the layout that its method is for.
    pub depth: usize,
}

/// Returns the forests that read each input.
fn forests(graph: &Graph) -> BTreeMap<NodeId, Vec<&Forest>> {
    let mut by_input = BTreeMap::<_, Vec<_>>::new();
    for node in &graph.nodes {
        if let Op::Forest(forest) = &node.op {
            by_input.entry(node.operands[0]).or_default().push(&**forest);
        }
    }
    by_input
}

/// Returns the length of the shortest rows that an input's ranges and all its forests repeat over.
fn row_len(graph: &Graph, input: NodeId, forests: &[&Forest]) -> usize {
    let Op::Input(declared) = &graph[input].op else { unreachable!("a forest reads an input") };
    forests.iter().fold(declared.ranges.len(), |len, forest| lcm(len, forest.columns))
}

/// Returns the most rows that a forest of a graph has, if it has one.
pub(crate) fn forest_rows(graph: &Graph) -> Option<usize> {
    let rows =
        |(input, forests): (NodeId, Vec<_>)| graph[input].len / row_len(graph, input, &forests);
    forests(graph).into_iter().map(rows).max()
}

/// Returns an input with all the cuts of its forests, each of which is repeated to fill a row.
fn source<'a>(graph: &'a Graph, input: NodeId, forests: &[&Forest]) -> Outcome<Source<'a>> {
    let Op::Input(declared) = &graph[input].op else { unreachable!("a forest reads an input") };
    let columns = row_len(graph, input, forests);
    let mut source =
        Source { declared, cuts: vec![BTreeSet::new(); columns], shares_last_cuts: false };
    for forest in forests {
        within("nodes in a forest", &[columns / forest.columns, forest.size()], MAX_ELEMENTS)?;
        for test in forest.trees.iter().flat_map(|tree| tree.tests()) {
            for column in (test.column..columns).step_by(forest.columns) {
                let (min, max) = source.range(column).integers();
                source.cuts[column]
                    .extend(test.cuts.iter().filter(|&&cut| min < cut && cut <= max));
            }
        }
    }
    let tests = || forests.iter().flat_map(|forest| &forest.trees).flat_map(|tree| tree.tests());
    let shares =
        |test: &&Test| test.cuts.len() > 1 && test.cuts.last() == source.cuts[test.column].last();
    source.shares_last_cuts = 3 * tests().filter(shares).count() > 2 * tests().count();
    Ok(source)
}

/// Expands every forest of a graph. All the forests of one input share its planes and its comparisons.
pub(crate) fn expand(graph: &Graph, method: Method) -> Outcome<Expansion> {
    let forests = forests(graph);
    let uses = graph.uses();
    let mut compared = BTreeMap::<NodeId, Comparisons>::new();
    let mut depth = 0;
    let expanded = graph.try_rewrite(|new, node, id| {
        if forests.get(&id).is_some_and(|readers| readers.len() == uses[id]) {
            // Only its planes are sent, so nothing will read this id.
            return Outcome::Ok(id);
        }
        let Op::Forest(forest) = &node.op else { return Ok(new.push(node)) };
        let input = graph[id].operands[0];
        let columns = row_len(graph, input, &forests[&input]);
        let mut circuit =
            Circuit { graph: new, origin: &node.origin, rows: graph[input].len / columns };
        let comparisons = match compared.entry(input) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let source = source(graph, input, &forests[&input])?;
                unknown.insert(match method {
                    Method::AcrossRows => across_rows::compare(&mut circuit, &source)?,
                    Method::WithinRow { positions } => {
                        within_row::compare(&mut circuit, &source, positions)?
                    }
                })
            }
        };

        let forest = forest.repeat(columns / forest.columns);
        let (sums, levels) = match method {
            Method::AcrossRows => across_rows::sum_trees(&mut circuit, &forest, comparisons)?,
            Method::WithinRow { positions } => {
                within_row::sum_trees(&mut circuit, &forest, comparisons, positions)?
            }
        };
        depth = depth.max(comparisons.depth + levels);
        circuit.assume(sums, &forest.ranges())
    })?;
    Ok(Expansion { graph: expanded, depth })
}
