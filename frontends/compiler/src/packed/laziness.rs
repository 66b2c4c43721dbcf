//! Lazy relinearization and rescaling: a sum of products is finished once, and not term by term.

use super::program::{PackedOp, PackedProgram, RlweOp};

pub(super) fn run(program: &mut PackedProgram) {
    let uses = program.uses();
    let mut can_wait = Vec::<bool>::new();
    for index in 0..program.nodes.len() {
        let (earlier, rest) = program.nodes.split_at_mut(index);
        let node = &rest[0];
        let is_sum = matches!(
            node.op,
            PackedOp::Rlwe(RlweOp::Add | RlweOp::Subtract | RlweOp::SumBlocks(_))
        );
        let is_product = matches!(
            node.op,
            PackedOp::Rlwe(RlweOp::Multiply | RlweOp::Dot | RlweOp::LinearTransform(_))
        );
        let joins_products =
            is_sum && node.operands.iter().all(|id| can_wait[id.index()] && uses[id.index()] == 1);
        if joins_products {
            for operand in &node.operands {
                earlier[operand.index()].is_lazy = true;
            }
        }
        can_wait.push(is_product || joins_products);
    }
}
