//! The tensor IR as words, as `docs/files.md` specifies it. What is read has well-formed nodes, and no ranges yet.

use super::dag::Graph;
use super::flag::Flag;
use super::function::Function;
use super::map::Map;
use super::node::{Node, Output};
use super::op::{Approximant, Op};
use client::plan::files::fields::{
    read_declaration, read_kind, read_ranges, read_shape, read_values, write_declaration,
    write_kind, write_ranges,
};
use client::plan::limits::{MAX_ELEMENTS, MAX_NODES, MAX_ROWS};
use client::plan::number::ElementType;
use client::prelude::{Operator, Origin};
use commons::file::{Cursor, FileError, Outcome, Reader, Record};
use ir::NodeId;
use std::collections::BTreeMap;
use std::sync::Arc;
use vector::{Approximation, Rectifier};

/// The number of a bootstrap among the operations of a version 1 plan.
const BOOTSTRAP: u64 = 23;

/// What the graph of a version 1 plan has beyond the tensor IR, by node.
#[derive(Default)]
pub(crate) struct PackingChoices {
    /// The number of baby steps of each map.
    pub baby_steps: BTreeMap<NodeId, usize>,
    /// The levels that each bootstrapped node must have.
    pub bootstraps: BTreeMap<NodeId, usize>,
    /// What a newer plan may have in place of those bootstraps. No file holds it.
    pub placement: Placement,
    /// The keys that the maps share, which those of version 1 never do.
    pub shared_keys: SharedKeys,
}

/// Where a graph's values are bootstrapped, and where levels are dropped, by node.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Placement {
    /// The results that are bootstrapped for all their readers, each with the levels that those need.
    pub bootstraps: BTreeMap<NodeId, usize>,
    /// The nodes that start below the level of their operands, each with the level that it starts at.
    pub drops: BTreeMap<NodeId, usize>,
}

/// The few rotation keys that some maps make all their rotations from. Each distance is in positions.
#[derive(Clone, Default)]
pub(crate) struct SharedKeys {
    /// The steps that each map has keys for.
    pub steps: BTreeMap<NodeId, Vec<usize>>,
    /// The shifts of each input that has any.
    pub shifts: BTreeMap<NodeId, Vec<usize>>,
}

/// Returns the words of a graph.
pub(crate) fn record(graph: &Graph) -> Record {
    let mut record = Record::default();
    let mut last_file = None;
    record.sizes([graph.nodes.len()]);
    for node in &graph.nodes {
        let Origin { operator, file, line, .. } = &node.origin;
        let is_new_file = last_file.replace(file) != Some(file);
        record.sizes([*operator as usize, *line as usize, is_new_file.into()]);
        if is_new_file {
            record.text(file);
        }
        write_kind(&mut record, node.kind);
        record.sizes([node.len]);
        record.list(node.operands.iter().map(|operand| operand.index() as u64));
        record_op(&mut record, &node.op);
    }
    record.sizes([graph.outputs.len()]);
    for output in &graph.outputs {
        record.text(&output.name);
        record.size_list(&output.shape);
        record.sizes([output.node.index()]);
    }
    record
}

/// Adds an operation's number, and then its fields. A number is never given to another operation.
fn record_op(record: &mut Record, op: &Op) {
    let mut start = |number: u64, reals: &[f64]| {
        record.0.push(number);
        record.0.extend(reals.iter().map(|real| real.to_bits()));
    };
    match op {
        Op::Add => start(1, &[]),
        Op::Subtract => start(2, &[]),
        Op::Multiply => start(3, &[]),
        Op::SumRows => start(4, &[]),
        Op::Cast => start(5, &[]),
        Op::Max => start(6, &[]),
        Op::Min => start(7, &[]),
        Op::Equal => start(8, &[]),
        Op::Select => start(9, &[]),
        Op::IsZero => start(10, &[]),
        Op::Dot => start(11, &[]),
        Op::Divide => start(12, &[]),
        Op::Remainder => start(13, &[]),
        Op::SumBlocks(count) => record.sizes([14, *count]),
        Op::Input(input) => {
            start(16, &[]);
            write_declaration(record, input);
        }
        Op::Constant(words) => {
            start(17, &[]);
            record.list(words.iter().copied());
        }
        Op::Lookup(table) => {
            start(18, &[]);
            record.list(table.iter().copied());
        }
        Op::Linear(map) => {
            start(19, &[]);
            record.size_list(&map.widths);
            // Only version 1 has a number of baby steps here.
            record.sizes([0, map.output_count()]);
            for output in 0..map.output_count() {
                record.list(map.row(output).flat_map(|(column, weight)| [column as u64, weight]));
            }
        }
        Op::AssumeRange(ranges) => {
            start(20, &[]);
            write_ranges(record, ranges);
        }
        Op::Approximate(Approximant::Polynomial(fit, _)) => {
            start(21, &[fit.interval.0, fit.interval.1, fit.values.0, fit.values.1, fit.distance]);
            record.list(fit.coefficients().iter().map(|coefficient| coefficient.to_bits()));
        }
        Op::Function(function) => record.sizes([22, function.number()]),
        Op::Greater(gap) => start(24, &[*gap]),
        Op::Approximate(Approximant::Relu(error)) => start(25, &[*error]),
        Op::Approximate(Approximant::Step { gap, error }) => start(26, &[*gap, *error]),
        Op::Approximate(Approximant::Max(error)) => start(27, &[*error]),
        Op::Approximate(Approximant::Rectifier(rectifier)) => record.sizes([28, rectifier.depth()]),
        Op::Approximate(Approximant::AddError(error)) => start(29, &[*error]),
        Op::Approximate(Approximant::AssumeExact(limit)) => start(30, &[*limit]),
        Op::Flag(flag) => start(40, &[flag.radius, flag.unit]),
        Op::Forest(_) => unreachable!("a plan has its forests expanded"),
        Op::Transfer => unreachable!("no party's own graph has a transfer"),
    }
}

/// Reads a graph that has no packing choices.
pub(crate) fn parse(words: &mut Cursor) -> Outcome<Graph> {
    let (graph, choices) = parse_with_choices(words)?;
    let is_plain = choices.baby_steps.is_empty() && choices.bootstraps.is_empty();
    Reader::require(is_plain, "its graph has the choices of a version 1 plan")?;
    Ok(graph)
}

/// Reads a graph, with any packing choices that version 1 kept among its nodes.
pub(crate) fn parse_with_choices(words: &mut Cursor) -> Outcome<(Graph, PackingChoices)> {
    let mut graph = Graph::default();
    let mut choices = PackingChoices::default();
    // The node that each stored one is. A bootstrap is its operand.
    let mut ids = Vec::<NodeId>::new();
    let mut file = Arc::<str>::default();
    for stored in 0..words.size(MAX_NODES)? {
        let operator = Operator::ALL[words.size(Operator::ALL.len() - 1)?];
        let line = words.size(u32::MAX as usize)? as u32;
        if words.flag()? {
            file = words.text()?.into();
        }
        let kind = read_kind(words)?;
        let len = words.size(MAX_ELEMENTS)?;
        let most_operands = if stored == 0 { 0 } else { MAX_ELEMENTS };
        let operands = words.several(most_operands, |words| Ok(ids[words.size(stored - 1)?]))?;
        let number = words.word()?;
        if let (BOOTSTRAP, &[operand]) = (number, &operands[..]) {
            choices.bootstraps.insert(operand, words.size(MAX_NODES)?);
            ids.push(operand);
            continue;
        }
        let (op, baby_steps) = parse_op(words, number, kind, len)?;
        let node = Node::new(op, operands, kind, len, Origin::new(operator, file.clone(), line));
        Reader::require(
            graph.accepts(&node),
            format_args!("node {stored} does not fit its operands"),
        )?;
        let id = graph.push(node);
        if baby_steps > 0 {
            choices.baby_steps.insert(id, baby_steps);
        }
        ids.push(id);
    }
    Reader::require(!ids.is_empty(), "it has no node")?;
    graph.outputs = words.several(MAX_NODES, |words| {
        let name = words.text()?;
        let shape = read_shape(words)?;
        let node = ids[words.size(ids.len() - 1)?];
        Reader::require(
            shape.iter().product::<usize>() == graph[node].len,
            "an output does not fit its node",
        )?;
        Ok(Output::new(name, shape, node))
    })?;
    Ok((graph, choices))
}

/// Reads the fields of the operation with a number. It also returns the number of baby steps, or else 0.
fn parse_op(
    words: &mut Cursor,
    number: u64,
    kind: ElementType,
    len: usize,
) -> Outcome<(Op, usize)> {
    let mut baby_steps = 0;
    let op = match number {
        1 => Op::Add,
        2 => Op::Subtract,
        3 => Op::Multiply,
        4 => Op::SumRows,
        5 => Op::Cast,
        6 => Op::Max,
        7 => Op::Min,
        8 => Op::Equal,
        11 => Op::Dot,
        12 => Op::Divide,
        13 => Op::Remainder,
        14 => Op::SumBlocks(words.size(MAX_ROWS)?),
        9 => Op::Select,
        10 => Op::IsZero,
        16 => Op::Input(read_declaration(words)?.into()),
        17 => Op::Constant(read_values(words, kind)?.into()),
        18 => Op::Lookup(read_values(words, kind)?.into()),
        19 => {
            let widths = words.several(MAX_ELEMENTS, |words| words.size(MAX_ELEMENTS))?;
            baby_steps = words.size(MAX_ELEMENTS)?;
            Op::Linear(parse_map(words, kind, widths)?.into())
        }
        20 => Op::AssumeRange(read_ranges(words, kind, len)?),
        21 => {
            let bounds =
                [words.real()?, words.real()?, words.real()?, words.real()?, words.real()?];
            let coefficients = words.list()?.iter().map(|&word| f64::from_bits(word)).collect();
            let fit = Approximation::new(coefficients, bounds)
                .ok_or_else(|| FileError::invalid("a polynomial is out of range"))?;
            Op::Approximate(Approximant::Polynomial(fit.into(), None))
        }
        22 => Op::Function(Function::NAMED[words.size(Function::NAMED.len() - 1)?].0.clone()),
        24 => Op::Greater(words.real()?),
        25 => Op::Approximate(Approximant::Relu(words.real()?)),
        26 => Op::Approximate(Approximant::Step { gap: words.real()?, error: words.real()? }),
        27 => Op::Approximate(Approximant::Max(words.real()?)),
        28 => {
            let rectifier = Rectifier::new(words.size(MAX_NODES)?);
            let rectifier =
                rectifier.ok_or_else(|| FileError::invalid("a rectifier is out of range"))?;
            Op::Approximate(Approximant::Rectifier(rectifier))
        }
        29 => Op::Approximate(Approximant::AddError(words.real()?)),
        30 => Op::Approximate(Approximant::AssumeExact(words.real()?)),
        40 => Op::Flag(Flag { radius: words.real()?, unit: words.real()? }),
        other => return Err(FileError::invalid(format!("there is no operation {other}"))),
    };
    Ok((op, baby_steps))
}

/// Reads the rows of a map. Each has its columns in ascending order, and no weight of 0.
fn parse_map(words: &mut Cursor, kind: ElementType, widths: Vec<usize>) -> Outcome<Map> {
    let out_of_range = || FileError::invalid("a map has a term that is out of range");
    let columns = widths.iter().sum::<usize>() as u64;
    let is_term = |&[column, weight]: &[u64; 2]| {
        column < columns && kind.holds(weight) && kind.real(weight) != 0.0
    };
    let rows = words.several(MAX_ELEMENTS, |words| match words.list()?.as_chunks() {
        (row, [])
            if row.iter().all(is_term) && row.is_sorted_by(|left, right| left[0] < right[0]) =>
        {
            Ok(row)
        }
        _ => Err(out_of_range()),
    })?;
    let outputs =
        rows.iter().map(|row| row.iter().map(|&[column, weight]| (column as usize, weight)));
    Map::new(kind, widths, outputs).ok_or_else(out_of_range)
}
