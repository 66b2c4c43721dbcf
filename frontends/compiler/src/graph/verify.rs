//! The verifier of the tensor IR.

use super::dag::{Graph, lcm};
use super::node::{Node, Output};
use super::op::{Approximant, Op};
use client::error::program::{Outcome, require, within};
use client::plan::number::ElementType;
use commons::file::MAX_TEXT;
use ir::MAX_TABLE;
use std::collections::{HashMap, HashSet};

impl Graph {
    /// Refuses a graph unless each node fits its operands and comes after them, and its names are in order.
    pub(crate) fn verify(&self) -> Outcome {
        for (id, node) in self.nodes.entries() {
            let is_ordered = node.operands.iter().all(|&operand| operand < id);
            node.origin
                .require(is_ordered && self.accepts(node), "it does not fit its operands")?;
        }
        self.check_names()
    }

    /// Returns whether a node has the number, the types and the lengths of operands that its operation takes.
    pub(super) fn accepts(&self, node: &Node) -> bool {
        let operands = Vec::from_iter(node.operands.iter().map(|&id| &self[id]));
        let is_typed = matches!(node.op, Op::Cast | Op::Forest(_))
            || operands.iter().all(|operand| operand.kind == node.kind);
        if node.len == 0 || !is_typed {
            return false;
        }
        let is_real = node.kind == ElementType::Real;
        let is_elementwise = |count: usize| {
            operands.len() == count
                && operands.iter().all(|operand| node.len.is_multiple_of(operand.len))
                && operands.iter().fold(1, |len, operand| lcm(len, operand.len)) == node.len
        };
        match &node.op {
            Op::Input(input) => {
                operands.is_empty() && (input.kind, input.len()) == (node.kind, node.len)
            }
            Op::Constant(words) => operands.is_empty() && words.len() == node.len,
            Op::Linear(map) => {
                let runs = node.len.checked_div(map.output_count()).unwrap_or(0);
                runs * map.output_count() == node.len
                    && !operands.is_empty()
                    && operands.iter().all(|operand| operand.encrypted == operands[0].encrypted)
                    && map
                        .widths
                        .iter()
                        .map(|width| width * runs)
                        .eq(operands.iter().map(|operand| operand.len))
            }
            Op::SumRows => operands.len() == 1 && operands[0].len.is_multiple_of(node.len),
            Op::Cast => is_elementwise(1) && operands[0].kind != ElementType::Real,
            Op::Add | Op::Subtract | Op::Multiply | Op::Max | Op::Min | Op::Greater(_) => {
                is_elementwise(2)
            }
            Op::Equal | Op::Divide | Op::Remainder => is_elementwise(2) && !is_real,
            Op::Dot => {
                is_elementwise(operands.len().max(2) & !1) && operands.iter().all(|it| it.encrypted)
            }
            Op::SumBlocks(count) => is_elementwise(1) && operands[0].encrypted && *count > 0,
            Op::Forest(forest) => {
                matches!(operands[..], [input] if input.len * forest.outputs == node.len * forest.columns)
            }
            Op::Flag(flag) => {
                is_real
                    && [flag.radius, flag.unit].iter().all(|size| size.is_normal() && *size > 0.0)
                    && matches!(operands[..], [rows] if rows.encrypted && rows.len.is_multiple_of(node.len))
            }
            Op::IsZero => is_elementwise(1) && node.kind == ElementType::Exact,
            Op::Select => is_elementwise(3),
            Op::Lookup(table) => is_elementwise(1) && !is_real && table.len() <= MAX_TABLE,
            Op::Approximate(Approximant::Max(_)) => {
                is_elementwise(2) && is_real && operands.iter().all(|operand| operand.encrypted)
            }
            Op::Approximate(Approximant::Rectifier(rectifier)) => {
                is_real
                    && self.corners(node, *rectifier).is_some()
                    && is_elementwise(operands.len())
                    && operands[0].len == node.len
            }
            Op::Function(_)
            | Op::Approximate(
                Approximant::Polynomial(..)
                | Approximant::AddError(_)
                | Approximant::AssumeExact(_)
                | Approximant::Relu(_)
                | Approximant::Step { .. },
            ) => is_elementwise(1) && is_real,
            Op::AssumeRange(_) | Op::Transfer => is_elementwise(1),
        }
    }

    /// Refuses a graph with no output, with a clear output, or with one name for two things.
    pub(crate) fn check_names(&self) -> Outcome {
        require(!self.outputs.is_empty(), "the program has no output")?;
        let check_length = |name: &str| within("bytes in a name", &[name.len()], MAX_TEXT);
        let mut outputs = HashSet::new();
        for Output { name, node, .. } in &self.outputs {
            check_length(name)?;
            require(outputs.insert(name), format_args!("two outputs are named {name:?}"))?;
            let reason = format_args!("the output {name:?} depends on no encrypted input");
            require(self[*node].encrypted, reason)?;
        }
        let mut inputs = HashMap::new();
        for node in &self.nodes {
            let Op::Input(input) = &node.op else { continue };
            check_length(&input.name)?;
            let reason =
                format_args!("another input named {:?} is declared differently", input.name);
            node.origin.require(*inputs.entry(&input.name).or_insert(input) == input, reason)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::{NodeId, Op};
    use crate::passes::testing::*;
    use client::plan::number::ElementType;

    #[test]
    fn a_node_with_the_wrong_order_length_type_or_arity_is_refused() {
        let graph = traced(&(real("x", &[4]) * real("y", &[4])).exp());
        graph.verify().unwrap();
        let product = NodeId::new(2);
        for fault in 0..4 {
            let mut graph = graph.clone();
            let node = &mut graph.nodes[product];
            match fault {
                0 => node.operands[0] = product,
                1 => node.len = 8,
                2 => node.kind = ElementType::Exact,
                _ => node.op = Op::Select,
            }
            assert!(graph.verify().unwrap_err().to_string().contains("does not fit its operands"));
        }
    }
}
