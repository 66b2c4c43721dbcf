//! Adding up the leaves that a row reaches.
//!
//! One sparse map gives each leaf its *path cost*, which is the number of wrong turns on the way to it (Tai, Ma, Zhao
//! and Chow, ESORICS 2017). They send those costs to the client. Here a polynomial finds the cost of 0, and only the sum of
//! the leaves is sent.

use super::GROUP_ELEMENTS;
use super::running_sums::{self, Placed};
use crate::digits::circuit::{Circuit, Comparisons, Sum};
use crate::graph::{Forest, NodeId, Op, Scores, Tree};
use crate::passes::levels::for_product;
use client::error::program::Outcome;
use commons::interval::Interval;
use std::collections::BTreeMap;
use std::iter::zip;

/// A leaf whose scores are not the usual ones of its tree.
struct Leaf<'a> {
    /// The number of wrong turns that a row takes on the way to it.
    cost: Sum,
    depth: usize,
    scores: &'a Scores,
    usual: &'a Scores,
}

impl Leaf<'_> {
    /// Adds what a row gains by ending here to each output, given the flag that says whether it does.
    fn add_to(&self, outputs: &mut [Sum], indicator: &Sum) {
        for (sign, scores) in [(1, self.scores), (-1, self.usual)] {
            for &(output, score) in scores {
                outputs[output].add(sign * i128::from(score), indicator);
            }
        }
    }
}

/// Returns the scores that most leaves of a tree have, and its other leaves from left to right. Those alone need an
/// indicator.
fn unusual_leaves<'a>(tree: &'a Tree, comparisons: &Comparisons) -> (&'a Scores, Vec<Leaf<'a>>) {
    let turns = tree.turns();
    let path = |leaf: usize| std::iter::successors(turns[leaf], |turn| turns[turn.parent]);
    let mut work_saved = BTreeMap::<&Scores, usize>::new();
    for (leaf, scores) in tree.leaves() {
        *work_saved.entry(scores).or_default() += path(leaf).count();
    }
    let (usual, _) =
        work_saved.into_iter().max_by_key(|&(_, work)| work).expect("a tree has a leaf");

    let mut others = Vec::from_iter(tree.leaves().filter(|&(_, scores)| scores != usual));
    others.sort_by_cached_key(|&(leaf, _)| {
        let mut goes_right = Vec::from_iter(path(leaf).map(|turn| turn.passed_sibling.is_some()));
        goes_right.reverse();
        goes_right
    });
    let mut leaves = Vec::new();
    for (leaf, scores) in others {
        let mut cost = Sum::default();
        for turn in path(leaf) {
            let passes = comparisons.passes(turn.test);
            let is_wrong = if turn.passed_sibling.is_some() {
                passes
            } else {
                Sum::constant(1).minus(&passes)
            };
            cost.add(1, &is_wrong);
        }
        leaves.push(Leaf { cost, depth: path(leaf).count(), scores, usual });
    }
    (usual, leaves)
}

/// Returns the node that has a forest's outputs, and the levels that it takes after the comparisons.
pub(in crate::digits) fn sum_trees(
    circuit: &mut Circuit,
    forest: &Forest,
    comparisons: &Comparisons,
    positions: usize,
) -> Outcome<(NodeId, usize)> {
    let mut outputs = vec![Sum::default(); forest.outputs];
    let mut leaves = Vec::new();
    for tree in &forest.trees {
        let (usual, others) = unusual_leaves(tree, comparisons);
        for &(output, score) in usual {
            outputs[output].constant += i128::from(score);
        }
        leaves.extend(others);
    }

    let depth = leaves.iter().map(|leaf| leaf.depth).max().unwrap_or(0);
    if depth <= 1 {
        for leaf in &leaves {
            leaf.add_to(&mut outputs, &Sum::constant(1).minus(&leaf.cost));
        }
        return Ok((circuit.compute(&outputs, comparisons.any)?, 1));
    }
    let mut total = None;
    for group in leaves.chunks_mut((GROUP_ELEMENTS / circuit.rows.next_power_of_two()).max(1)) {
        let costs = Vec::from_iter(group.iter_mut().map(|leaf| std::mem::take(&mut leaf.cost)));
        let Placed { node: costs, indices } =
            running_sums::compute(circuit, &costs, positions, comparisons.any)?;
        let costs = circuit.assume(costs, &[Interval::Integer(0, depth as i128)])?;
        let indicators = circuit.apply(Op::IsZero, &[costs])?;
        for (index, leaf) in zip(indices, &*group) {
            leaf.add_to(&mut outputs, &Sum::of(indicators, index));
        }
        let sums = circuit.compute(&outputs, comparisons.any)?;
        circuit.accumulate(&mut total, sums)?;
        outputs.fill(Sum::default());
    }
    Ok((total.expect("there is a leaf"), 2 + for_product(depth)))
}
