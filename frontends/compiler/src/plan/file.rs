//! A plan in a file, as `docs/files.md` specifies it: its interface, its tensor IR and its instructions.
//!
//! Loading verifies the instructions and never compiles, so a better search, packing or polynomial cannot break a
//! stored plan. The verifier does use today's ranges and noise formulas: `tests/golden/v2-plans` holds them to that.

use super::contents::{Contents, Plan};
use super::verify::{check_graph, check_list};
use crate::coefficients;
use crate::cost::CostModel;
use crate::graph::{self, AlignedGraph, ByNode, NodeId};
use crate::lower::{domains, lower_as_chosen};
use crate::release::input_state;
use crate::v1;
use client::plan::coefficients::CoefficientLayout;
use client::plan::encoding::integer_width;
use client::plan::files::interface;
use client::plan::interface::{Interface, Parameters};
use client::plan::layout::SlotLayout;
use client::plan::limits::MAX_NODES;
use commons::file::{
    Cursor, Decode, Encode, FileError, Fingerprints, Kind, Outcome, Reader, Record, Stored,
    WordType, Writer,
};
use commons::rlwe::Context;
use ir::file::Signature;
use ir::{ClearTensor, DomainId, InstructionList, IntegerType, PortPart, ValueType};
use specification::prelude::Fingerprint;
use std::collections::BTreeSet;
use std::sync::Arc;

commons::serde_as_file!([] Plan);

impl Stored for Plan {
    const KIND: Kind = Kind::Plan;
    const WORD: WordType = WordType::U64;

    fn fingerprints(&self) -> Fingerprints {
        Fingerprints { parameters: self.fingerprint(), key: Fingerprint::default() }
    }

    fn version(&self) -> u32 {
        if self.contents.version_1.is_some() { 1 } else { 2 }
    }
}

impl Encode for Plan {
    fn encode(&self, output: &mut Writer) -> Outcome {
        interface::write(self.interface(), output)?;
        if let Some(words) = &self.contents.version_1 {
            return Record(words.clone()).write(output);
        }
        for Contents { tensors, list, noise, .. } in
            [&self.contents].into_iter().chain(&self.contents.tail).map(|it| &**it)
        {
            record_tensors(&tensors.graph, &tensors.by_rows).write(output)?;
            record_list(list, noise).write(output)?;
        }
        Ok(())
    }
}

impl Decode for Plan {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let interface = interface::read(input)?;
        read_after_interface(input, interface)
    }
}

fn record_tensors(graph: &graph::Graph, by_rows: &[bool]) -> Record {
    let mut record = graph::file::record(graph);
    record.list(by_rows.iter().map(|&flag| flag.into()));
    record
}

fn record_list(list: &InstructionList, noise: &[f64]) -> Record {
    let mut record = Record::default();
    ir::file::write(&mut record, list);
    record.0.extend(noise.iter().map(|noise| noise.to_bits()));
    record
}

/// Reads what follows a plan's interface.
pub(crate) fn read_after_interface(input: &mut Reader, interface: Interface) -> Outcome<Plan> {
    let model = CostModel::default();
    let mut contents = read_contents(input, interface, model.lanes)?;
    if let Some(tail) = contents.interface.tail.as_deref() {
        let tail = read_contents(input, tail.clone(), model.lanes)?.into_tail(model.lanes);
        contents.tail = Some(tail.map_err(FileError::invalid)?.into());
    }
    Ok(Plan { contents: contents.into(), model })
}

/// Reads the graph and the list of one part of a plan.
fn read_contents(input: &mut Reader, interface: Interface, lanes: usize) -> Outcome<Contents> {
    let tensors;
    let (list, noise);
    let mut version_1 = None;
    if input.version() == 1 {
        Reader::require(interface.coefficients.is_none(), "version 1 packs only in slots")?;
        let is_whole =
            interface.tail.is_none() && interface.answers.is_empty() && interface.table().is_none();
        Reader::require(is_whole, "version 1 has no table, no tail and no answers")?;
        let is_unshifted = interface.inputs.iter().all(|port| port.shifts.is_empty());
        Reader::require(is_unshifted, "version 1 shifts no input")?;
        let stored = v1::read(input, interface.slot_layout)?;
        tensors = Arc::new(
            check_graph(stored.graph, stored.by_rows, &interface).map_err(FileError::invalid)?,
        );
        input.reserve(v1::lowering_bytes(&tensors, interface.slot_layout))?;
        (list, noise) =
            lower_as_chosen(&tensors, &interface, &stored.choices).map_err(FileError::invalid)?;
        version_1 = Some(stored.words);
    } else {
        let parse = |words: &mut Cursor| {
            Ok((
                graph::file::parse(words)?,
                ByNode::from_iter(words.several(MAX_NODES, Cursor::flag)?),
            ))
        };
        let (graph, by_rows) =
            Record::read(input, parse, |(graph, by_rows)| record_tensors(graph, by_rows))?;
        tensors = Arc::new(check_graph(graph, by_rows, &interface).map_err(FileError::invalid)?);
        let parse = |words: &mut Cursor| parse_list(words, &interface, &tensors);
        (list, noise) = Record::read(input, parse, |(list, noise)| record_list(list, noise))?;
    }
    check_list(&list, &tensors, &interface).map_err(FileError::invalid)?;
    let contents =
        Contents::new(interface.into(), tensors, list, noise, lanes).map_err(FileError::invalid)?;
    Ok(Contents { version_1, ..contents })
}

fn parse_list(
    words: &mut Cursor,
    interface: &Interface,
    tensors: &AlignedGraph,
) -> Outcome<(InstructionList, Vec<f64>)> {
    let signature =
        PlanSignature { interface, tensors, clear_nodes: tensors.graph.kept_clear_nodes() };
    let list = ir::file::read(words, domains(&interface.parameters), &signature)?;
    let noise = interface.outputs.iter().map(|_| words.real()).collect::<Outcome<Vec<_>>>()?;
    Reader::require(
        noise.iter().all(|noise| (0.0..f64::INFINITY).contains(noise)),
        "an output's noise is out of range",
    )?;
    Ok((list, noise))
}

/// What a stored list refers to.
struct PlanSignature<'a> {
    interface: &'a Interface,
    tensors: &'a AlignedGraph,
    clear_nodes: BTreeSet<NodeId>,
}

impl Signature for PlanSignature<'_> {
    fn slot_layout(&self) -> SlotLayout {
        self.interface.slot_layout
    }

    fn coefficients(&self) -> Option<CoefficientLayout> {
        self.interface.coefficients
    }

    fn input_type(&self, PortPart { port, part }: PortPart) -> Outcome<ValueType> {
        let missing = || FileError::invalid(format_args!("there is no input {port}.{part}"));
        let port = self.interface.inputs.get(port).ok_or_else(missing)?;
        let slots = self.interface.slot_layout;
        let layout = slots.place(port.frame(slots.rows));
        let Parameters::Rlwe(sets) = &self.interface.parameters else {
            return Ok(ValueType::Integer(IntegerType {
                width: integer_width(port.range()),
                rows: layout.rows,
            }));
        };
        let (parameters, _) = sets.get(part).ok_or_else(missing)?;
        if let Some(layout) = &self.interface.coefficients {
            return Ok(coefficients::list::input_type(Context::of(parameters), layout));
        }
        let state = input_state(
            Context::of(parameters),
            part,
            &port.declared.form,
            port.range(),
            port.ciphertext_count(slots),
        );
        Ok(ValueType::Rlwe(DomainId::new(part), state.map_err(FileError::invalid)?))
    }

    fn clear_tensor(&self, node: NodeId) -> Outcome<ClearTensor> {
        Reader::require(
            self.clear_nodes.contains(&node),
            format_args!("{node} is no clear operand"),
        )?;
        Ok(self.tensors.graph.clear_tensor(node))
    }
}
