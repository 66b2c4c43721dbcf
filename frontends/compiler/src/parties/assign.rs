//! Giving each operation its party, and refusing whatever would reach the wrong one.
//!
//! A party has its own inputs in the clear, and computes on them in the clear until they meet a ciphertext or
//! leave the party. So the key's owner never needs a ciphertext but the outputs, and is refused any other.

use crate::graph::{Function, Graph, Map, Node, NodeId, Op, Output, Term};
use crate::parties::placement::{Owner, PartyId, Placement, Roles, UNNAMED};
use crate::passes::{dead_code, ranges};
use crate::program::Program;
use crate::tensor::{Source, Traced};
use client::error::program::{Outcome, require};
use client::plan::declaration::{Declaration, Form, InputEncoding};
use client::prelude::{Operator, Origin, PlacementError};
use std::collections::{BTreeMap, HashMap};
use std::iter::zip;
use std::sync::Arc;

/// A program in which each node has a party.
pub(super) struct Assigned {
    pub graph: Graph,
    pub roles: Roles,
    /// For each party, the clear nodes that it encrypts, by the names of the inputs that they become.
    to_encrypt: Vec<BTreeMap<String, Output>>,
    /// How many values the compiler has given a name.
    pub unnamed_count: usize,
}

/// An operation's place in the trace, where it comes after its operands. It becomes a node at each party that has it.
type OperationId = usize;

struct Operation {
    traced: Arc<Traced>,
    shape: Arc<[usize]>,
    operands: Vec<OperationId>,
}

pub(super) fn run(program: &Program, placement: &Placement) -> Outcome<Assigned> {
    let unplaced = program.graph()?;
    let mut operations = Vec::new();
    let (_, outputs) = program.fold(|view, operands| {
        operations.push(Operation {
            traced: view.traced.clone(),
            shape: view.shape.clone(),
            operands,
        });
        Ok(operations.len() - 1)
    })?;
    let marked = operations.iter().filter_map(|operation| operation.traced.party.as_deref());
    let roles = Roles::new(placement, &unplaced, &Vec::from_iter(marked))?;
    for (output, &id) in zip(&unplaced.outputs, &outputs) {
        let traced = &operations[id].traced;
        if traced.party.is_none() {
            let output = output.name.clone();
            return Err(PlacementError::Unplaced { origin: traced.origin(), output }.into());
        }
    }
    let parties = infer_parties(&roles, &operations)?;
    check_constants(&roles, &operations, &parties)?;

    let to_encrypt = vec![BTreeMap::new(); roles.names.len()];
    let mut assigned = Assigned { graph: Graph::default(), roles, to_encrypt, unnamed_count: 0 };
    let mut nodes = HashMap::<(OperationId, PartyId), NodeId>::new();
    for (id, Operation { traced, operands, .. }) in operations.iter().enumerate() {
        let Some(party) = parties[id] else { continue };
        for &operand in operands {
            if !nodes.contains_key(&(operand, party)) {
                let home = parties[operand].map(|home| nodes[&(operand, home)]);
                let node = assigned.bring(&operations[operand], home, party, traced.origin())?;
                nodes.insert((operand, party), node);
            }
        }
        let operands = Vec::from_iter(operands.iter().map(|&operand| nodes[&(operand, party)]));
        let node = match traced.party {
            Some(_) => operands[0],
            None => push_unmixed(&mut assigned.graph, Node { operands, ..node_at(traced, party) }),
        };
        nodes.insert((id, party), node);
    }
    for (output, id) in zip(unplaced.outputs, outputs) {
        let party = parties[id].expect("an output is marked");
        let node = nodes[&(id, party)];
        let reason = format_args!(
            "the output {:?} depends on no input that reaches {:?} encrypted",
            output.name, assigned.roles.names[party]
        );
        require(assigned.graph[node].encrypted, reason)?;
        assigned.graph.outputs.push(Output { node, ..output });
    }
    Ok(assigned)
}

/// Returns the party of each operation, which is that of the marks that it leads to. Inputs and constants have none.
fn infer_parties(roles: &Roles, operations: &[Operation]) -> Outcome<Vec<Option<PartyId>>> {
    let marks = operations.iter().map(|operation| operation.traced.party.as_ref());
    let mut parties = Vec::from_iter(marks.map(|mark| mark.map(|name| roles.id(name))));
    for (id, operation) in operations.iter().enumerate().rev() {
        for &operand in &operation.operands {
            let party = parties[id].expect("every operation leads to an output");
            let traced = &operations[operand].traced;
            if traced.party.is_some() || traced.operands.is_empty() {
                continue;
            }
            let other = *parties[operand].get_or_insert(party);
            if other != party {
                let first = roles.name(party);
                let second = roles.name(other);
                return Err(
                    PlacementError::Ambiguous { origin: traced.origin(), first, second }.into()
                );
            }
        }
    }
    Ok(parties)
}

/// Refuses a constant that would be in the plans of two parties, or of another party than it was given to.
fn check_constants(
    roles: &Roles,
    operations: &[Operation],
    parties: &[Option<PartyId>],
) -> Outcome {
    let mut holders = HashMap::<*const Source, &str>::new();
    for (operation, party) in zip(operations, parties) {
        let Some(party) = party.map(|party| roles.names[party].as_str()) else { continue };
        let leaves = operation.operands.iter().filter(|&&id| parties[id].is_none());
        let held = leaves.map(|&id| &operations[id]).chain([operation]);
        let mut sources = Vec::from_iter(held.filter_map(|held| held.traced.source.as_ref()));
        while let Some(source) = sources.pop() {
            let holder = holders.insert(Arc::as_ptr(source), party);
            if let Some(owner) = source.party.as_deref().or(holder)
                && owner != party
            {
                let origin = source.origin.clone();
                let owner = owner.to_owned();
                return Err(
                    PlacementError::PrivateConstant { origin, owner, party: party.into() }.into()
                );
            }
            if holder.is_none() {
                sources.extend(source.from.iter());
            }
        }
    }
    Ok(())
}

fn node_at(traced: &Traced, party: PartyId) -> Node {
    Node { origin: traced.origin(), party, ..traced.node.clone() }
}

/// Adds a node. The operands of a map are all encrypted or all clear, so a map that joins a party's own input to a
/// ciphertext becomes a sum of two.
fn push_unmixed(graph: &mut Graph, node: Node) -> NodeId {
    let secrecy = Vec::from_iter(node.operands.iter().map(|&id| graph[id].encrypted));
    let Op::Linear(map) = &node.op else { return graph.push(node) };
    if !(secrecy.contains(&true) && secrecy.contains(&false)) {
        return graph.push(node);
    }
    let halves = [true, false].map(|encrypted| {
        let kept = Vec::from_iter((0..secrecy.len()).filter(|&place| secrecy[place] == encrypted));
        let mut first_columns = vec![None; secrecy.len()];
        let mut columns = 0;
        for &place in &kept {
            first_columns[place] = Some(columns);
            columns += map.widths[place];
        }
        let term = |term: Term| Some((first_columns[term.operand]? + term.element, term.weight));
        let rows = (0..map.output_count()).map(|output| map.terms(output).filter_map(term));
        let half = Map::new(node.kind, kept.iter().map(|&place| map.widths[place]).collect(), rows);
        let op = Op::Linear(half.expect("no column repeats").into());
        let operands = kept.iter().map(|&place| node.operands[place]).collect();
        graph.push(Node { op, operands, ..node.clone() })
    });
    graph.step(&node, Op::Add, &halves)
}

impl Assigned {
    /// Adds the node by which a party gets an operand for the operation at `origin`. The operand is an input, a
    /// constant, or what another party has at `home`.
    fn bring(
        &mut self,
        operand: &Operation,
        home: Option<NodeId>,
        party: PartyId,
        origin: Origin,
    ) -> Outcome<NodeId> {
        let mut node = node_at(&operand.traced, party);
        let (home, input) = match home {
            Some(home) => (home, None),
            None => {
                let Op::Input(input) = node.op.clone() else { return Ok(self.graph.push(node)) };
                let owner = self.roles.owners[&input.name];
                node.op = Op::Input(Declaration { encrypted: false, ..(*input).clone() }.into());
                if owner.party == party || owner.is_public {
                    return Ok(self.graph.push(node));
                }
                (self.graph.push(Node { party: owner.party, ..node.clone() }), Some(input))
            }
        };
        let sender = self.graph[home].party;
        if !input.as_ref().map_or(node.encrypted, |input| input.encrypted) {
            let owner = self.roles.name(sender);
            let party = self.roles.name(party);
            let refusal = match input {
                Some(input) => {
                    PlacementError::PrivateInput { origin, name: input.name.clone(), owner, party }
                }
                None => PlacementError::PrivateValue { origin: node.origin, owner, party },
            };
            return Err(refusal.into());
        }
        if party == self.roles.key_owner {
            let from = self.roles.name(sender);
            let key_owner = self.roles.name(party);
            return Err(PlacementError::Unsanitized { origin, from, key_owner }.into());
        }

        // The receiver is not told which operation gave the value.
        node.origin = Origin::new(Operator::Input, node.origin.file.clone(), node.origin.line);
        if self.graph[home].encrypted {
            return Ok(self.graph.push(Node { op: Op::Transfer, operands: vec![home], ..node }));
        }
        let input = match input {
            Some(input) => input,
            None => self.declare(home, operand.shape.clone())?,
        };
        let output = Output::new(input.name.clone(), input.shape.clone(), home);
        self.to_encrypt[sender].insert(input.name.clone(), output);
        let form = if sender == self.roles.key_owner { Form::Usual } else { Form::Public };
        let op = Op::Input(Declaration { form, ..(*input).clone() }.into());
        Ok(self.graph.push(Node { op, ..node }))
    }

    /// Makes an encrypted input of what a party has computed in the clear.
    fn declare(&mut self, node: NodeId, shape: Arc<[usize]>) -> Outcome<Arc<Declaration>> {
        self.unnamed_count += 1;
        let name = format!("{UNNAMED}{}", self.unnamed_count);
        let alone = self.leading_to(vec![Output::new(name.clone(), shape.clone(), node)])?;
        let Node { kind, range, .. } = alone[alone.outputs[0].node];
        let owner = Owner { party: self.graph[node].party, is_public: false };
        self.roles.owners.insert(name.clone(), owner);
        let ranges = [kind.round_out(range)].into();
        Ok(Declaration {
            name,
            shape,
            kind,
            encrypted: true,
            ranges,
            form: Form::Usual,
            encoding: InputEncoding::Plain,
        }
        .into())
    }

    /// Returns the clear nodes that lead to some outputs, with their ranges.
    fn leading_to(&self, outputs: Vec<Output>) -> Outcome<Graph> {
        let graph = dead_code::leading_to(&self.graph, outputs);
        for Node { op, origin, .. } in &graph.nodes {
            let reason =
                "a plan cannot hold your own function of a clear input: apply it before the run";
            origin.require(!matches!(op, Op::Function(Function::Custom(_))), reason)?;
        }
        ranges::run(graph)
    }

    /// Returns what a party computes in the clear and then encrypts, if it encrypts anything.
    pub(super) fn clear_part(&self, party: PartyId) -> Outcome<Option<Graph>> {
        let outputs = Vec::from_iter(self.to_encrypt[party].values().cloned());
        if outputs.is_empty() { Ok(None) } else { self.leading_to(outputs).map(Some) }
    }
}
