//! Both methods against the forests' own meaning, in the clear.

use super::{Method, expand};
use crate::graph::{ByNode, Forest, Graph, Op, Test, Tree, TreeNode};
use crate::passes::ranges;
use crate::program::Program;
use crate::tensor::Tensor;
use client::plan::number::Words;
use client::prelude::Values;
use fastrand::Rng;
use std::ops::RangeInclusive;

const METHODS: [Method; 5] = [
    Method::AcrossRows,
    Method::WithinRow { positions: 2 },
    Method::WithinRow { positions: 64 },
    Method::WithinRow { positions: 256 },
    Method::WithinRow { positions: 4096 },
];

/// Runs a graph in the clear, and checks that each element is in the range that was found or assumed for it.
fn run(graph: &Graph, inputs: &Values) -> Vec<Words> {
    graph.verify().unwrap();
    let graph = ranges::run(graph.clone()).unwrap();
    let mut values = ByNode::<Words>::default();
    for node in &graph.nodes {
        let operands = Vec::from_iter(node.operands.iter().map(|&id| &*values[id]));
        let words = if let Op::Input(input) = &node.op {
            inputs.input(input)
        } else {
            graph.evaluate(node, &operands)
        };
        let words = words.unwrap();
        assert!(words.iter().all(|&word| node.range.contains(node.kind.point(word))));
        values.push(words);
    }
    graph.outputs.iter().map(|output| values[output.node].clone()).collect()
}

fn grow(random: &mut Rng, marks: &[Vec<i64>], depth: usize, nodes: &mut Vec<TreeNode>) -> usize {
    let own = nodes.len();
    nodes.push(TreeNode::Leaf((random.usize(..3)..3).map(|to| (to, random.i64(-2..3))).collect()));
    if depth > 0 && random.u8(..5) > 0 {
        let column = random.usize(..marks.len());
        let cuts = (0..random.usize(..4)).map(|_| i128::from(marks[column][random.usize(..6)]));
        let cuts = Vec::from_iter(std::collections::BTreeSet::from_iter(cuts));
        let children = [0, 1].map(|_| grow(random, marks, depth - 1, nodes));
        nodes[own] = TreeNode::Split(Test { column, cuts }, children);
    }
    own
}

#[test]
fn random_forests_keep_their_sums_on_and_beside_their_cuts() {
    let kinds: [RangeInclusive<i64>; 5] =
        [0..=1, -3..=13, 0..=256, 0..=u32::MAX.into(), i64::MIN..=i64::MAX];
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let ranges =
            Vec::from_iter((0..random.usize(1..4)).map(|_| kinds[random.usize(..5)].clone()));
        let marks = Vec::from_iter(ranges.iter().map(|range| {
            let mut marks = vec![*range.start(), *range.end(), range.end().saturating_add(1)];
            let inner = random.i64(range.clone());
            marks.extend([inner, inner & !0xfff, random.i64(range.clone())]);
            marks
        }));
        let depth = random.usize(..7);
        let mut trees = vec![Tree(Vec::new()); random.usize(1..4)];
        for tree in &mut trees {
            grow(random, &marks, depth, &mut tree.0);
        }
        let forest = Forest { columns: ranges.len(), outputs: 3, trees };

        let cells = Vec::from_iter((0..16 * ranges.len()).map(|at| {
            let range = &ranges[at % ranges.len()];
            let mark = marks[at % ranges.len()][random.usize(..6)];
            mark.saturating_add(random.i64(-1..=1)).clamp(*range.start(), *range.end())
        }));
        let sums = Tensor::encrypted_in("x", &[16, ranges.len()], &ranges).forest(&forest.into());
        let graph = Program::new().output("y", &sums).graph().unwrap();
        let inputs = Values::new().with("x", &cells);
        for method in METHODS {
            assert_eq!(
                run(&expand(&graph, method).unwrap().graph, &inputs),
                run(&graph, &inputs),
                "{seed}"
            );
        }
    }
}
