//! Cutting a whole plan at its transfers, and putting those in the one order that every party follows.

use crate::graph::file::PackingChoices;
use crate::graph::{AlignedGraph, Graph, Node, NodeId, Op, Output};
use crate::lower::lower_as_chosen;
use crate::parties::assign::Assigned;
use crate::parties::explanation::Transfer;
use crate::parties::party_plan::{Cargo, Common, Part, PartyPlan, Step};
use crate::parties::placement::{PartyId, Roles, UNNAMED};
use crate::plan::Contents;
use crate::plan::verify::check_graph;
use crate::ports::input_ports;
use crate::search::{Candidate, Planner};
use client::error::circuit::OrEngineError;
use client::error::program::Outcome;
use client::plan::declaration::{Declaration, Form, InputEncoding};
use client::plan::interface::{Interface, Parameters, Port};
use commons::random::Seeder;
use specification::prelude::Fingerprint;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;
use std::sync::Arc;

/// What one party sends another.
struct Delivery {
    from: PartyId,
    to: PartyId,
    cargo: Cargo,
}

/// Returns each party's plan, and the messages of all parties.
pub(super) fn run(
    planner: &Planner,
    whole: &Candidate,
    assigned: &Assigned,
) -> Outcome<(Vec<PartyPlan>, Vec<Transfer>)> {
    let roles = &assigned.roles;
    // The fingerprint is random, so that it tells nothing, and no two compilations pass for one.
    let seed = Seeder::system().seed().or_engine_error()?;
    let fingerprint = Fingerprint::from_bytes(seed.mask_seed().0.to_le_bytes());
    let common = Common {
        key_owner: roles.name(roles.key_owner),
        interface: Interface { fingerprint, ..(*whole.interface).clone() },
        failure_bits: -whole.failure_probability.log2() as u32,
    };
    let relays = relays(whole, assigned.unnamed_count + 1);
    let mut parts = Vec::new();
    for party in 0..roles.names.len() {
        let contents = encrypted_part(whole, &common.interface, &relays, party)?;
        let plan = contents.map(|contents| planner.finish(contents)).transpose()?;
        parts.push(Part { clear: None, plan });
    }
    for (party, part) in parts.iter_mut().enumerate() {
        part.clear = assigned.clear_part(party)?;
    }

    let mut steps = vec![Vec::new(); parts.len()];
    let mut transfers = Vec::new();
    for Delivery { from, to, cargo } in deliveries(whole, roles, &relays, &parts) {
        transfers.push(Transfer::new(
            &roles.names[from],
            &roles.names[to],
            &cargo,
            &common.interface,
        ));
        steps[from].push(Step { peer: roles.name(to), sends: true, cargo: cargo.clone() });
        if to != from {
            steps[to].push(Step { peer: roles.name(from), sends: false, cargo });
        }
    }
    let mut plans = Vec::new();
    for (name, (steps, part)) in zip(&roles.names, zip(steps, parts)) {
        plans.push(PartyPlan::new(name, &common, steps, part)?);
    }
    Ok((plans, transfers))
}

/// Returns the input that each transfer is to the party that gets it. Their names count up from `first_number`.
fn relays(whole: &Candidate, first_number: usize) -> BTreeMap<NodeId, Port> {
    let tensors = &whole.tensors;
    let mut ports = BTreeMap::new();
    for (number, (&id, travels)) in zip(first_number.., &whole.transfers) {
        let node = &tensors.graph[id];
        let declared = Arc::new(Declaration {
            name: format!("{UNNAMED}{number}"),
            shape: <[usize; 2]>::from(tensors.frame(id)).into(),
            kind: node.kind,
            encrypted: true,
            ranges: [node.range].into(),
            form: Form::Relayed(travels[..].into()),
            encoding: InputEncoding::Plain,
        });
        ports.insert(
            id,
            Port { declared, by_rows: tensors.by_rows[id], levels: Vec::new(), shifts: Vec::new() },
        );
    }
    ports
}

/// Returns the nodes of one party as a plan of their own, with only the keys that they use, if it has any.
fn encrypted_part(
    whole: &Candidate,
    common: &Interface,
    relays: &BTreeMap<NodeId, Port>,
    party: PartyId,
) -> Outcome<Option<Contents>> {
    let all = &whole.tensors;
    let mut graph = Graph::default();
    let mut outputs = Vec::new();
    // The party's own node for each of the whole program's that it holds, in order.
    let mut ids = BTreeMap::<NodeId, NodeId>::new();
    for (id, node) in all.graph.nodes.entries() {
        let own_operands: Option<Vec<_>> =
            node.operands.iter().map(|id| ids.get(id).copied()).collect();
        match (relays.get(&id), own_operands) {
            (Some(port), _) if node.party == party => {
                let op = Op::Input(port.declared.clone());
                ids.insert(id, graph.push(Node { op, operands: Vec::new(), ..node.clone() }));
            }
            (Some(port @ Port { declared, .. }), Some(operands)) => {
                graph.outputs.push(Output::new(
                    declared.name.clone(),
                    declared.shape.clone(),
                    operands[0],
                ));
                let levels = whole.transfers[&id].iter().map(|&(level, _)| level).collect();
                outputs.push(Port { levels, ..port.clone() });
            }
            (None, operands) if node.party == party => {
                let operands = operands.expect("no pass reaches across a transfer");
                ids.insert(id, graph.push(Node { operands, ..node.clone() }));
            }
            _ => {}
        }
    }
    for (output, port) in zip(&all.graph.outputs, &common.outputs) {
        if let Some(&node) = ids.get(&output.node) {
            graph.outputs.push(Output { node, ..output.clone() });
            outputs.push(port.clone());
        }
    }
    if outputs.is_empty() {
        return Ok(None);
    }

    let own = |by_node: &BTreeMap<NodeId, usize>| {
        by_node.iter().filter_map(|(id, &choice)| Some((*ids.get(id)?, choice))).collect()
    };
    let choices = PackingChoices {
        baby_steps: own(&whole.choices.baby_steps),
        bootstraps: own(&whole.choices.bootstraps),
        ..PackingChoices::default()
    };
    let unchecked = AlignedGraph {
        graph,
        rows: all.rows,
        by_rows: ids.keys().map(|&id| all.by_rows[id]).collect(),
    };
    let mut interface = Interface { inputs: input_ports(&unchecked), outputs, ..common.clone() };
    let tensors = Arc::new(check_graph(unchecked.graph, unchecked.by_rows, &interface)?);
    let (list, noise) = lower_as_chosen(&tensors, &interface, &choices)?;
    // A key keeps the level that it has in the whole, since its noise depends on that.
    let Parameters::Rlwe(sets) = &mut interface.parameters else {
        unreachable!("outputs are sanitized")
    };
    for ((_, keys), used) in zip(sets, ir::analysis::keys(&list)) {
        keys.retain(|key, _| used.contains_key(key));
    }
    Contents::new(interface.into(), tensors, ir::simplify(list), noise, 1).map(Some)
}

/// Lists the keys, public inputs, encrypted inputs, values between parts, outputs, and outputs that are passed on.
fn deliveries(
    whole: &Candidate,
    roles: &Roles,
    relays: &BTreeMap<NodeId, Port>,
    parts: &[Part],
) -> Vec<Delivery> {
    let graph = &whole.tensors.graph;
    let key_owner = roles.key_owner;
    let mut deliveries = Vec::new();
    let mut send = |from, to, cargo| deliveries.push(Delivery { from, to, cargo });
    for (party, part) in parts.iter().enumerate() {
        if let Some(plan) = &part.plan {
            send(key_owner, party, Cargo::EvaluationKey(plan.interface().parameters.clone()));
        } else if part.clear.is_some() && party != key_owner {
            send(key_owner, party, Cargo::PublicKey);
        }
    }
    for (party, Part { clear, plan }) in parts.iter().enumerate() {
        let graphs = clear.iter().chain(plan.as_ref().map(|plan| &plan.tensors().graph));
        let mut sent = BTreeSet::new();
        for node in graphs.flat_map(|graph| &graph.nodes).filter(|node| !node.encrypted) {
            let Op::Input(input) = &node.op else { continue };
            let owner = roles.owners[&input.name];
            if owner.is_public && owner.party != party && sent.insert(&input.name) {
                send(owner.party, party, Cargo::PublicInput(input.clone()));
            }
        }
    }
    for ((id, input), port) in zip(graph.encrypted_inputs(), &whole.interface.inputs) {
        send(roles.owners[&input.name].party, graph[id].party, Cargo::Encrypted(port.clone()));
    }
    for (&id, port) in relays {
        let sent = graph[id].operands[0];
        send(graph[sent].party, graph[id].party, Cargo::Encrypted(port.clone()));
    }
    for (output, port) in zip(&graph.outputs, &whole.interface.outputs) {
        send(graph[output.node].party, key_owner, Cargo::Encrypted(port.clone()));
    }
    for (port, learners) in zip(&whole.interface.outputs, &roles.learners) {
        let clear = Declaration { encrypted: false, form: Form::Usual, ..(*port.declared).clone() };
        let cargo = Cargo::ClearOutput(clear.into());
        for &party in learners {
            send(key_owner, party, cargo.clone());
        }
    }
    deliveries
}
