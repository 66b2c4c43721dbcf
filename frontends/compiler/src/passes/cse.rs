//! Common subexpression elimination (CSE).

use crate::graph::{Graph, Map, Op};
use client::plan::number::Words;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What sets an operation apart from others of its operator.
#[derive(PartialEq, Eq, Hash)]
enum Detail {
    None,
    Name(String),
    Words(Words),
    Map(Arc<Map>),
}

pub(super) fn run(graph: &Graph) -> Graph {
    let mut known = FxHashMap::default();
    graph.rewrite(|new, node, _| {
        let mut operands = node.operands.clone();
        let detail = match &node.op {
            Op::Input(input) => Detail::Name(input.name.clone()),
            Op::Constant(words) | Op::Lookup(words) => Detail::Words(words.clone()),
            Op::Linear(map) => Detail::Map(map.clone()),
            Op::Function(function) => Detail::Words([function.number() as u64].into()),
            Op::Flag(flag) => Detail::Words([flag.radius, flag.unit].map(f64::to_bits).into()),
            Op::Greater(gap) => Detail::Words([gap.to_bits()].into()),
            Op::AssumeRange(ranges) => {
                Detail::Words(ranges.iter().flat_map(|range| range.words()).collect())
            }
            Op::Add | Op::Multiply | Op::Max | Op::Min | Op::Equal => {
                operands.sort_unstable();
                Detail::None
            }
            Op::SumBlocks(count) => Detail::Words([*count as u64].into()),
            Op::Dot => Detail::Words([].into()),
            Op::Divide
            | Op::Remainder
            | Op::Subtract
            | Op::SumRows
            | Op::Cast
            | Op::Select
            | Op::IsZero
            | Op::Transfer => Detail::None,
            // Equal comparisons inside forests are shared when they are expanded.
            Op::Forest(_) => return new.push(node),
            // An approximant comes from a node that was already shared.
            Op::Approximate(_) => return new.push(node),
        };
        let key = (node.op.operator(), detail, operands, node.kind, node.len, node.party);
        *known.entry(key).or_insert_with(|| new.push(node))
    })
}

#[cfg(test)]
mod tests {
    use crate::passes::testing::*;
    use client::prelude::Operator;

    #[test]
    fn equal_work_is_done_once_and_different_work_is_not_merged() {
        let x = real("x", &[2]);
        let y = real("y", &[2]);
        let sum = (&x * &y).tanh() + (&y * real("x", &[2])).tanh() + (&x - &y) * (&y - &x).exp();
        let shared = through(&traced(&(sum + x.map(|x| x) + x.map(|x| -x))), super::run);
        let counts = [Operator::Input, Operator::Multiply, Operator::Subtract, Operator::Function];
        assert_eq!(counts.map(|operator| count(&shared, operator)), [2, 2, 2, 4]);
    }
}
