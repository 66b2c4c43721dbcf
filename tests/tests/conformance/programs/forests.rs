//! Deep forests on a few rows, whose path costs are running sums of products by shared masks.

use super::*;
use compiler::internals::{Forest, Test, Tree, TreeNode};
use ir::analysis::Retention;
use std::sync::Arc;

const COLUMNS: usize = 4;
const ROWS: usize = 8;
const TREES: usize = 40;
const DEPTH: usize = 16;
/// The greatest value of a column, which stands for a missing one.
const MISSING: i64 = 255;

/// Returns a tree with one leaf at each depth. Nine of its splits in ten send a missing value with the small ones.
fn lopsided_tree(random: &mut fastrand::Rng) -> Tree {
    let mut nodes = Vec::new();
    for _ in 0..DEPTH {
        let cut = random.i128(1..MISSING.into());
        let cuts = if random.u8(..10) > 0 { vec![cut, MISSING.into()] } else { vec![cut] };
        let [leaf, rest] = [nodes.len() + 1, nodes.len() + 2];
        // Most rows go on, so that deep leaves are reached.
        let children = if cut > 128 { [rest, leaf] } else { [leaf, rest] };
        nodes.push(TreeNode::Split(Test { column: random.usize(..COLUMNS), cuts }, children));
        nodes.push(TreeNode::Leaf(vec![(0, random.i64(-500..500))]));
    }
    nodes.push(TreeNode::Leaf(vec![(0, 7)]));
    Tree(nodes)
}

#[test]
fn a_deep_forest_takes_few_products_and_holds_only_its_masks() {
    let random = &mut fastrand::Rng::with_seed(1);
    let trees = (0..TREES).map(|_| lopsided_tree(random)).collect();
    let forest = Arc::new(Forest { columns: COLUMNS, outputs: 1, trees });
    let cell = |at: usize| if at.is_multiple_of(7) { MISSING } else { random.i64(60..200) };
    let cells = Vec::from_iter((0..ROWS * COLUMNS).map(cell));
    let expected = Tensor::new(&[ROWS, COLUMNS], &cells).forest(&forest).to_vec().unwrap();

    let sums = Tensor::encrypted("x", &[ROWS, COLUMNS], 0..=MISSING).forest(&forest);
    let plan = small(512).packing(Packing::WithinRow).plan(&program(&sums)).unwrap();
    let plan: Plan = Loader::default().parameters(&plan).read_bytes(&bytes(&plan)).unwrap();
    let list = plan.list();
    let products: usize = list.instructions().iter().map(|it| it.plaintexts().len()).sum();
    let turns = TREES * DEPTH * (DEPTH + 3) / 2;
    assert!(3 * products < 2 * turns, "{products} products for {turns} turns of two cuts each");

    let masks =
        list.plaintext_ids().filter(|id| plan.retentions()[id.index()] == Retention::Always);
    let masks = Vec::from_iter(masks.map(|id| list.plaintext_shape(id).bytes()));
    assert_eq!(masks.len(), 512 / ROWS);

    let client = ProgramClientKey::generate(&plan).unwrap();
    let prepared = Device::Cpu.prepare(&plan).unwrap();
    let executor = prepared.executor(&client.evaluation_key().unwrap()).unwrap();
    let inputs = client.encrypt(&Values::new().with("x", &cells)).unwrap();
    let reply = executor.run_with(&inputs, RunOptions::new().last()).unwrap();
    assert_eq!(client.decrypt(&reply).unwrap().get::<i64>("y").unwrap(), expected);
    assert_eq!(prepared.encoded_bytes(), masks.iter().sum::<u64>());
}
