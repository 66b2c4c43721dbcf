//! The inputs and outputs of a graph, as its interface lists them.

use crate::graph::{AlignedGraph, Exit, Op};
use client::plan::declaration::{Declaration, Form};
use client::plan::interface::{OutputPolicy, Port};
use client::plan::number::ElementType;
use std::collections::BTreeSet;

/// Returns the port of each encrypted input, with no shifts yet.
pub(crate) fn input_ports(tensors: &AlignedGraph) -> Vec<Port> {
    let inputs = tensors.graph.encrypted_inputs();
    inputs
        .map(|(id, input)| Port {
            declared: input.clone(),
            by_rows: tensors.by_rows[id],
            levels: Vec::new(),
            shifts: Vec::new(),
        })
        .collect()
}

/// Returns the port of each output, with no levels yet.
pub(crate) fn output_ports(tensors: &AlignedGraph, policy: OutputPolicy) -> Vec<Port> {
    let mut ports = Vec::new();
    for output in &tensors.graph.outputs {
        let node = &tensors.graph[output.node];
        let form = if let Op::Flag(_) = node.op {
            Form::Flag
        } else if policy.is_placed {
            Form::Sanitized
        } else {
            Form::Usual
        };
        let whole = if node.kind == ElementType::Real { ElementType::Exact } else { node.kind };
        let (form, kind, range) = match output.exit {
            Exit::Usual => (form, node.kind, policy.range(node.kind, node.range)),
            Exit::Shares(range) => (Form::Shares, node.kind, policy.range(node.kind, range)),
            Exit::Switched(range) => (Form::Switched, whole, range),
            Exit::Sign(range) => (Form::SwitchedSign, whole, range),
        };
        let declared =
            Declaration::plain(output.name.clone(), output.shape.clone(), kind, [range].into());
        let declared = declared.in_form(&form);
        ports.push(Port {
            declared: declared.into(),
            by_rows: tensors.by_rows[output.node],
            levels: Vec::new(),
            shifts: Vec::new(),
        });
    }
    ports
}

/// Returns the names that an interface lists beside its encrypted inputs, of all those that its program `declared`.
pub(crate) fn other_inputs(
    tensors: &AlignedGraph,
    declared: &[String],
    policy: OutputPolicy,
) -> Vec<String> {
    let encrypted =
        BTreeSet::from_iter(tensors.graph.encrypted_inputs().map(|(_, input)| input.source_name()));
    let is_listed =
        |name: &&String| policy.flooding.is_some() && !encrypted.contains(name.as_str());
    BTreeSet::from_iter(declared.iter().filter(is_listed)).into_iter().cloned().collect()
}
