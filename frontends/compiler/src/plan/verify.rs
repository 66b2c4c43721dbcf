//! Checking that a graph and a list belong to an interface. The `ir` crate has already verified each instruction.

use crate::coefficients;
use crate::cost::{CostModel, phases};
use crate::graph::{AlignedGraph, ByNode, Exit, Graph, NodeId};
use crate::passes::polynomials::has_provable_noise;
use crate::passes::ranges;
use crate::ports::{input_ports, output_ports};
use crate::release::check_moduli;
use crate::support;
use client::error::program::{Outcome, require};
use client::plan::declaration::Form;
use client::plan::encoding::integer_width;
use client::plan::interface::{Interface, Port};
use client::plan::layout::TensorLayout;
use ir::{
    Instruction, InstructionList, PortPart, RlweInstruction, Role, SlotValues, ValueId, ValueType,
};
use std::iter::zip;

/// Gives a stored graph its ranges, and refuses it unless it has the interface's inputs and outputs.
pub(crate) fn check_graph(
    mut graph: Graph,
    by_rows: ByNode<bool>,
    interface: &Interface,
) -> Outcome<AlignedGraph> {
    graph.verify()?;
    // Like an assumed range, the range of such an output is the compiler's word.
    for (output, port) in zip(&mut graph.outputs, &interface.outputs) {
        output.exit = match port.declared.form {
            Form::Shares => Exit::Shares(port.range()),
            Form::Switched => Exit::Switched(port.range()),
            Form::SwitchedSign => Exit::Sign(port.range()),
            Form::Usual | Form::Public | Form::Sanitized | Form::Flag | Form::Relayed(_) => {
                Exit::Usual
            }
        };
    }
    let rows = interface.slot_layout.rows;
    let divides = zip(&graph.nodes, &by_rows)
        .all(|(node, &by_rows)| !by_rows || node.len.is_multiple_of(rows));
    require(divides && by_rows.len() == graph.nodes.len(), "its graph is not packed as it says")?;
    let tensors = AlignedGraph { graph: ranges::run(graph)?, rows, by_rows };
    support::check(interface.parameters.scheme(), &tensors.graph, &CostModel::default())?;

    let is_like = |(stated, found): (&Port, Port)| {
        let [stated_head, found_head] = [stated, &found].map(|port| {
            (
                &port.declared.name,
                &port.declared.shape,
                port.declared.kind,
                port.by_rows,
                port.is_flag(),
            )
        });
        stated_head == found_head && stated.range().contains(found.range())
    };
    let outputs = output_ports(&tensors, interface.policy);
    let has_outputs =
        outputs.len() == interface.outputs.len() && zip(&interface.outputs, outputs).all(is_like);
    let unshifted = interface.inputs.iter().map(|port| Port { shifts: Vec::new(), ..port.clone() });
    require(
        has_outputs && unshifted.eq(input_ports(&tensors)),
        "its inputs and outputs are not those of its graph",
    )?;

    let claims_proof = interface.policy.flooding.is_some_and(|flooding| flooding.is_proved);
    let has_bootstraps =
        interface.parameters.sets().any(|set| set.settings().bootstrapping.is_some());
    require(
        !claims_proof || has_provable_noise(&tensors.graph) && !has_bootstraps,
        "its budget cannot be proved",
    )?;
    check_moduli(interface.parameters.sets(), &tensors.graph, &interface.outputs)?;
    Ok(tensors)
}

/// Returns how many parts a tensor has: a batch in each domain, or else a column for each place in a row.
fn part_count(list: &InstructionList, layout: TensorLayout) -> usize {
    if list.is_on_tfhe() { layout.width } else { list.domains().len() }
}

/// Returns whether a value can hold a part of a tensor.
fn holds_part(list: &InstructionList, value: ValueId, layout: TensorLayout, part: usize) -> bool {
    match list.type_of(value) {
        ValueType::Rlwe(domain, state) => domain.index() == part && state.count == layout.count(),
        ValueType::Integer(column) => column.rows == layout.rows,
    }
}

/// Returns whether a value is a product by the mask of a layout's own elements, with nothing added since.
fn is_masked(list: &InstructionList, mut value: ValueId, layout: TensorLayout) -> bool {
    use RlweInstruction::{AssumeRange, DotPlain, ModSwitch, RelinearizeRescale};
    loop {
        let instruction = &list.instructions()[list.definition(value)];
        if let Instruction::Rlwe(
            ModSwitch(input, _) | AssumeRange(input, _) | RelinearizeRescale(input),
        ) = instruction
        {
            value = *input;
            continue;
        }
        let Instruction::Rlwe(DotPlain(terms)) = instruction else { return false };
        let &[(_, mask)] = &terms[..] else { return false };
        return matches!(&list.plaintext(mask).values, SlotValues::OwnElements(own) if (own.rows, own.width) == (layout.rows, layout.width));
    }
}

/// Refuses a list unless it takes each part of each input once and in order, gives out each part of each output
/// likewise, and has regions for each encrypted node.
pub(crate) fn check_list(
    list: &InstructionList,
    tensors: &AlignedGraph,
    interface: &Interface,
) -> Outcome {
    if let Some(layout) = &interface.coefficients {
        return coefficients::list::check(list, &tensors.graph, layout);
    }
    let is_on_tfhe = list.is_on_tfhe();
    let is_foreign =
        |instruction: &Instruction| matches!(instruction, Instruction::Integer(_)) && !is_on_tfhe;
    require(
        !list.instructions().iter().any(is_foreign),
        "it has an instruction of another scheme",
    )?;

    let has_room = |instruction: &Instruction| match (instruction, interface.table()) {
        (Instruction::Rlwe(RlweInstruction::SumBlocks(_, count)), table) => {
            table.is_some_and(|table| table.most_blocks <= *count)
        }
        _ => true,
    };
    let loops = interface.table().is_none() || phases(list, interface).is_some();
    require(
        loops && list.instructions().iter().all(has_room),
        "it does not sum its table's blocks",
    )?;

    let slots = interface.slot_layout;
    let layout = |port: &Port| slots.place(port.frame(slots.rows));
    let parts = |ports: &[Port]| {
        let counts = Vec::from_iter(ports.iter().map(|port| part_count(list, layout(port))));
        counts
            .into_iter()
            .enumerate()
            .flat_map(|(port, count)| (0..count).map(move |part| PortPart { port, part }))
    };
    let has_ports = list.inputs().map(|(part, _)| part).eq(parts(&interface.inputs))
        && list.outputs().map(|(part, _)| part).eq(parts(&interface.outputs));
    require(has_ports, "its instructions do not have its inputs and outputs")?;
    for (PortPart { port, part }, value) in list.outputs() {
        let port = &interface.outputs[port];
        let is_as_stated = match list.type_of(value) {
            ValueType::Rlwe(_, state) => state.components == 2 && state.level == port.levels[part],
            ValueType::Integer(column) => column.width == integer_width(port.range()),
        };
        require(
            is_as_stated && holds_part(list, value, layout(port), part),
            "an output is not as it is stated",
        )?;
        let needs_mask = interface.policy.is_discreet
            && !is_on_tfhe
            && !port.is_switched()
            && !matches!(port.declared.form, Form::Relayed(_));
        require(
            !needs_mask || is_masked(list, value, layout(port)),
            "a discreet output is not masked",
        )?;
    }

    let mut parts_done = tensors.graph.table(0);
    for region in list.regions() {
        let is_encrypted =
            tensors.graph.nodes.get(region.node.index()).is_some_and(|node| node.encrypted);
        require(is_encrypted, "a region has no encrypted node")?;
        if region.role == Role::Compute {
            let holds = holds_part(
                list,
                region.result,
                tensors.layout(region.node, slots),
                parts_done[region.node],
            );
            require(holds, "a region's result does not fit its node")?;
            parts_done[region.node] += 1;
        }
    }
    let is_whole = |id: NodeId| parts_done[id] == part_count(list, tensors.layout(id, slots));
    require(
        tensors.encrypted_nodes().all(is_whole),
        "a node does not have a region for each of its parts",
    )
}
