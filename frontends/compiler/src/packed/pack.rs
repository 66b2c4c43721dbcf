//! From the tensor IR to the packed IR: each node gets its layout and its homomorphic method.

use super::bootstraps::{Bootstraps, levels_needed};
use super::laziness;
use super::placement::sharing;
use super::program::{IntegerOp, PackedId, PackedNode, PackedOp, PackedProgram, RlweOp};
use super::transforms::Transforms;
use crate::graph::file::Placement;
use crate::graph::{AlignedGraph, ByNode, NodeId, Op};
use client::error::program::Outcome;
use client::plan::layout::SlotLayout;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use vector::Sharing;

/// Packs a graph for CKKS, BGV or BFV. It is refused if it has an operation that only TFHE has.
pub(crate) fn pack_for_rlwe(
    tensors: &Arc<AlignedGraph>,
    transforms: &Transforms,
    bootstraps: &Bootstraps,
    placement: &Placement,
) -> Outcome<PackedProgram> {
    let graph = &tensors.graph;
    let mut packer = Packer::new(tensors, transforms.slots);
    let mut bootstrapped = HashMap::new();
    let sharing = sharing(tensors, transforms.slots);
    for (id, node) in graph.nodes.entries() {
        let mut operands = packer.operands(id);
        for (operand, &source) in operands.iter_mut().zip(&node.operands) {
            if let Some(&levels) = bootstraps.get(&source)
                && levels_needed(graph, node) > 0
            {
                let bootstrap = || {
                    packer.push(
                        PackedOp::Rlwe(RlweOp::Bootstrap(levels, Sharing::Apart)),
                        vec![*operand],
                        source,
                    )
                };
                *operand = *bootstrapped.entry(source).or_insert_with(bootstrap);
            }
        }
        let op = match &node.op {
            Op::Add => Some(RlweOp::Add),
            Op::Subtract => Some(RlweOp::Subtract),
            Op::Multiply => Some(RlweOp::Multiply),
            Op::Linear(_) => transforms.of(id).cloned().map(RlweOp::LinearTransform),
            Op::SumRows => Some(RlweOp::RotateSum),
            Op::Dot => Some(RlweOp::Dot),
            Op::SumBlocks(count) => Some(RlweOp::SumBlocks(*count)),
            Op::Approximate(approximant) => Some(RlweOp::Polynomial(approximant.clone())),
            Op::Cast | Op::AssumeRange(_) => Some(RlweOp::Relabel),
            Op::IsZero => Some(RlweOp::IsZero),
            Op::Flag(flag) => Some(RlweOp::Flag(*flag)),
            Op::Transfer => Some(RlweOp::Transfer),
            Op::Input(_)
            | Op::Constant(_)
            | Op::Function(_)
            | Op::Max
            | Op::Min
            | Op::Greater(_)
            | Op::Equal
            | Op::Divide
            | Op::Remainder
            | Op::Select
            | Op::Lookup(_)
            | Op::Forest(_) => None,
        };
        packer.pack(id, op.map(PackedOp::Rlwe), operands)?;
        packer.program.nodes[packer.ids[id].index()].start_level =
            placement.drops.get(&id).copied();
        if let Some(&levels) = placement.bootstraps.get(&id) {
            let bootstrap = PackedOp::Rlwe(RlweOp::Bootstrap(levels, sharing));
            packer.ids[id] = packer.push(bootstrap, vec![packer.ids[id]], id);
        }
    }
    let mut program = packer.finish();
    program.shifts.clone_from(&transforms.shifts);
    laziness::run(&mut program);
    program.verify()?;
    tracing::trace!(%program, "packed");
    Ok(program)
}

/// Packs a graph of integers for TFHE, where a tensor is a column of rows for each place in a row.
pub(crate) fn pack_for_tfhe(
    tensors: &Arc<AlignedGraph>,
    slots: SlotLayout,
) -> Outcome<PackedProgram> {
    let mut packer = Packer::new(tensors, slots);
    for (id, node) in tensors.graph.nodes.entries() {
        let op = match &node.op {
            Op::Add => Some(IntegerOp::Add),
            Op::Subtract => Some(IntegerOp::Subtract),
            Op::Multiply => Some(IntegerOp::Multiply),
            Op::Linear(map) => Some(IntegerOp::Linear(map.clone())),
            Op::SumRows => Some(IntegerOp::SumRows),
            Op::Cast | Op::AssumeRange(_) => Some(IntegerOp::Cast),
            Op::Greater(_) => Some(IntegerOp::Greater),
            Op::Equal => Some(IntegerOp::Equal),
            Op::Divide => Some(IntegerOp::Divide),
            Op::Remainder => Some(IntegerOp::Remainder),
            Op::Max => Some(IntegerOp::Max),
            Op::Min => Some(IntegerOp::Min),
            Op::Select => Some(IntegerOp::Select),
            Op::Lookup(table) => Some(IntegerOp::Lookup(table.clone())),
            Op::Input(_)
            | Op::Constant(_)
            | Op::Function(_)
            | Op::Forest(_)
            | Op::IsZero
            | Op::Dot
            | Op::SumBlocks(_)
            | Op::Flag(_)
            | Op::Approximate(_)
            | Op::Transfer => None,
        };
        packer.pack(id, op.map(PackedOp::Integer), packer.operands(id))?;
    }
    let program = packer.finish();
    program.verify()?;
    tracing::trace!(%program, "packed");
    Ok(program)
}

struct Packer {
    program: PackedProgram,
    /// The packed node of each node of the tensor IR so far.
    ids: ByNode<PackedId>,
    input_count: usize,
}

impl Packer {
    fn new(tensors: &Arc<AlignedGraph>, slots: SlotLayout) -> Self {
        let program = PackedProgram {
            tensors: tensors.clone(),
            slots,
            nodes: Vec::new(),
            outputs: Vec::new(),
            shifts: BTreeMap::new(),
        };
        Self { program, ids: ByNode::default(), input_count: 0 }
    }

    fn operands(&self, id: NodeId) -> Vec<PackedId> {
        self.program.tensors.graph[id].operands.iter().map(|&operand| self.ids[operand]).collect()
    }

    fn push(&mut self, op: PackedOp, operands: Vec<PackedId>, source: NodeId) -> PackedId {
        let layout = self.program.tensors.layout(source, self.program.slots);
        self.program.nodes.push(PackedNode {
            op,
            operands,
            source,
            layout,
            is_lazy: false,
            start_level: None,
        });
        PackedId::new(self.program.nodes.len() - 1)
    }

    /// Adds the next node of the tensor IR, given the scheme's method for it if it has one.
    fn pack(&mut self, id: NodeId, method: Option<PackedOp>, operands: Vec<PackedId>) -> Outcome {
        let node = &self.program.tensors.graph[id];
        let packed = if !node.encrypted {
            self.push(PackedOp::Clear, Vec::new(), id)
        } else if let Op::Input(_) = node.op {
            self.input_count += 1;
            self.push(PackedOp::Input(self.input_count - 1), Vec::new(), id)
        } else {
            node.origin.require(method.is_some(), "it is not an operation that its scheme runs")?;
            self.push(method.expect("it was checked"), operands, id)
        };
        self.ids.push(packed);
        Ok(())
    }

    fn finish(mut self) -> PackedProgram {
        let outputs = &self.program.tensors.graph.outputs;
        self.program.outputs = outputs.iter().map(|output| self.ids[output.node]).collect();
        self.program
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::packed::bootstraps;
    use crate::packed::transforms::BabySteps;
    use crate::passes::rows::align;
    use crate::passes::testing::*;
    use crate::tensor::Tensor;

    fn packed(output: &Tensor<f64>, can_bootstrap: bool) -> String {
        let tensors = Arc::new(align(&analysed(output), 1, 99).unwrap());
        let slots = SlotLayout { rows: 1, lanes: 1, row: 8, slots: 8 };
        let transforms =
            Transforms::new(&tensors, slots, BabySteps::Choose { key_cost: 1 }).unwrap();
        let bootstraps = if can_bootstrap {
            bootstraps::offer(&tensors.graph, Default::default(), 0)
        } else {
            Bootstraps::new()
        };
        pack_for_rlwe(&tensors, &transforms, &bootstraps, &Placement::default())
            .unwrap()
            .to_string()
    }

    #[test]
    fn only_the_terms_of_a_sum_of_products_are_lazy() {
        let x = real("x", &[2]);
        let y = real("y", &[2]);
        assert_eq!(
            packed(&(&x * &y + &x * &x - &y), false),
            "n0 = Input 0 : 1 x 2 in 1\n\
             n1 = Input 1 : 1 x 2 in 1\n\
             n2 = lazy Multiply n0 n1 : 1 x 2 in 1\n\
             n3 = lazy Multiply n0 n0 : 1 x 2 in 1\n\
             n4 = Add n2 n3 : 1 x 2 in 1\n\
             n5 = Subtract n4 n1 : 1 x 2 in 1\n"
        );
        let shared = &x * &y;
        assert!(!packed(&((&shared + &x * &x) * &shared), false).contains("lazy"));
    }

    #[test]
    fn uses_share_a_bootstrap_and_the_last_two_levels_need_none() {
        let x = real("x", &[2]);
        let sum = &x * &x + &x * 0.5 + real("y", &[2]) * 2.0;
        assert!(!packed(&(&sum * 0.5), true).contains("Bootstrap"));
        let text = packed(&(sum * 0.5 * 0.5), true);
        assert_eq!(text.matches("Bootstrap").count(), 1);
        assert!(
            text.contains("n1 = Bootstrap[under 1 levels] n0") && text.contains("Multiply n1 n1"),
            "{text}"
        );
    }
}
