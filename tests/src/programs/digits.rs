//! Decision trees on the digits of inputs.

use super::*;
use compiler::internals::{Forest, Test, Tree, TreeNode};

/// Returns a tree of depth 3 on two columns from -300 to 300, with two outputs.
pub fn small_forest() -> Forest {
    let split = |column, cuts: &[i128], children| {
        TreeNode::Split(Test { column, cuts: cuts.into() }, children)
    };
    let leaf = |first, second| TreeNode::Leaf(vec![(0, first), (1, second)]);
    let nodes = vec![
        split(0, &[-17], [1, 2]),
        leaf(5, -1),
        split(1, &[0, 300], [3, 4]),
        split(0, &[300], [5, 6]),
        leaf(0, 9),
        leaf(-40, 2),
        leaf(7, 7),
    ];
    Forest { columns: 2, outputs: 2, trees: vec![Tree(nodes)] }
}

pub fn forests_reach_their_leaves_in_either_packing<E: Engine>(engine: impl Fn() -> E) {
    let forest = small_forest().into();
    for (packing, rows) in
        [(Packing::AcrossRows, 70), (Packing::WithinRow, 1), (Packing::WithinRow, 5)]
    {
        let planner = small(64).packing(packing);
        let sums = |source: &mut Source| {
            vec![source.encrypted(&[rows, 2], -300..=300_i64).forest(&forest)]
        };
        assert_eq!(agree(engine(), &planner, 2, sums).unwrap().scheme, Scheme::Bgv);
    }
}
