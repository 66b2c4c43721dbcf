//! Lowering a program on TFHE. A tensor is a column of rows for each place in a row, and is as wide as its range needs.

use crate::cost::lwe_bytes;
use crate::graph::{AlignedGraph, Map, NodeId, Op, Term};
use crate::memory::require_memory;
use crate::packed::{IntegerOp, PackedNode, PackedOp, PackedProgram};
use client::error::circuit;
use client::error::program::{Outcome, within};
use client::plan::encoding::integer_width;
use client::plan::interface::Port;
use client::tfhe::dynamic::Width;
use commons::interval::Interval;
use commons::memory::ENTITY_LIMIT;
use commons::parameters::TfheParameters;
use ir::IntegerInstruction::{
    Add, Cast, Clear, Constant, Divide, Dot, Equal, Greater, Lookup, Multiply, Remainder, Select,
    Subtract, Sum,
};
use ir::{
    Builder, ClearColumn, Instruction, InstructionList, IntegerDot, IntegerType, PortPart, Role,
    ValueId, ValueType,
};
use std::sync::Arc;

/// The most operations on digits that one row of a program may take.
const MAX_DIGITS: usize = 1 << 22;
/// About the bytes of the instructions of one column.
const COLUMN_BYTES: usize = 1024;

/// Refuses a graph that is too large for TFHE.
pub(crate) fn check_size(tensors: &AlignedGraph, parameters: &TfheParameters) -> Outcome {
    let graph = &tensors.graph;
    let digits = |id: NodeId| integer_width(graph[id].range).digits(parameters);
    let mut total = 0;
    for id in tensors.encrypted_nodes() {
        let node = &graph[id];
        let widest =
            node.operands.iter().map(|&operand| digits(operand)).fold(digits(id), usize::max);
        let passes = if let Op::Linear(map) = &node.op {
            map.size().div_ceil(map.output_count()) * widest
        } else if let Op::Lookup(table) = &node.op {
            table.len().div_ceil(16)
        } else if let Op::Multiply = node.op {
            widest
        } else if let Op::Divide | Op::Remainder = node.op {
            2 * widest
        } else {
            1
        };
        total += within("digits in a row", &[tensors.frame(id).1, widest, passes], MAX_DIGITS)?;
        within("digits in a row", &[total], MAX_DIGITS)?;
        check_bytes(*parameters, node.len, digits(id))?;
    }
    Ok(())
}

/// Refuses a list that is too large for TFHE, before its lookups are counted. A graph that [`check_size`] accepts gives
/// a smaller one.
pub(crate) fn check_list_size(list: &InstructionList, parameters: TfheParameters) -> Outcome {
    let digits = |value| list.integer_type(value).width.digits(&parameters);
    let mut total = 0;
    for (index, instruction) in list.instructions().iter().enumerate() {
        let Some(result) = list.results(index).next() else { continue };
        let own = digits(result);
        check_bytes(parameters, list.integer_type(result).rows, own)?;
        let mut work = own;
        instruction.for_each_operand(|operand| work += digits(operand));
        if let Instruction::Integer(Multiply(..) | Divide(..) | Remainder(..)) = instruction {
            work += own * own;
        } else if let Instruction::Integer(Dot(dot)) = instruction {
            work += own * own * dot.columns.len();
        } else if let Instruction::Integer(Lookup(_, table, _)) = instruction {
            work += own * table.len().div_ceil(16);
        }
        // A node becomes a few instructions, each of which reads a few operands.
        total = within("digits in a row", &[total + work], 32 * MAX_DIGITS)?;
    }
    Ok(())
}

fn check_bytes(parameters: TfheParameters, integers: usize, digits: usize) -> Outcome {
    let limit = usize::try_from(ENTITY_LIMIT).unwrap_or(usize::MAX);
    within(
        "bytes in an encrypted tensor",
        &[lwe_bytes(parameters) as usize, integers, digits],
        limit,
    )
    .map(drop)
}

/// Lowers a program whose outputs have these ports.
pub(crate) fn lower(program: &PackedProgram, outputs: &[Port]) -> Outcome<InstructionList> {
    let encrypted = program.nodes.iter().filter(|node| program.source(node).encrypted);
    require_memory(encrypted.map(|node| node.layout.width).sum(), COLUMN_BYTES)?;
    let mut builder = Builder::new(Vec::new());
    let mut columns = Vec::<Vec<ValueId>>::new();
    for node in &program.nodes {
        let source = program.source(node);
        let mut own = Vec::new();
        for place in 0..if source.encrypted { node.layout.width } else { 0 } {
            let width = integer_width(source.range);
            let mut lowering = ColumnLowering {
                builder: &mut builder,
                program,
                columns: &columns,
                node,
                place,
                width,
            };
            let column = lowering.lower().map_err(|cause| source.origin.blame(cause))?;
            builder.end_region(node.source, Role::Compute, column);
            own.push(column);
        }
        columns.push(own);
    }
    for (port, (output, id)) in outputs.iter().zip(&program.outputs).enumerate() {
        for (part, &column) in columns[id.index()].iter().enumerate() {
            let stated = cast(&mut builder, column, integer_width(output.range()))?;
            builder.output(PortPart { port, part }, stated)?;
            builder.end_region(program[*id].source, Role::Output, stated);
        }
    }
    Ok(builder.finish())
}

fn cast(builder: &mut Builder, column: ValueId, width: Width) -> circuit::Outcome<ValueId> {
    if builder.integer_type(column).width == width {
        Ok(column)
    } else {
        builder.integer(Cast(column, width))
    }
}

/// Emits the instructions of one column of a node.
struct ColumnLowering<'a> {
    builder: &'a mut Builder,
    program: &'a PackedProgram,
    /// The columns of each earlier node. A clear one has none.
    columns: &'a [Vec<ValueId>],
    node: &'a PackedNode,
    place: usize,
    width: Width,
}

impl ColumnLowering<'_> {
    fn lower(&mut self) -> circuit::Outcome<ValueId> {
        let result = IntegerType { width: self.width, rows: self.node.layout.rows };
        let op = match &self.node.op {
            PackedOp::Clear | PackedOp::Rlwe(_) => unreachable!("it has no column"),
            PackedOp::Input(port) => {
                return Ok(self.builder.input(
                    PortPart { port: *port, part: self.place },
                    ValueType::Integer(result),
                ));
            }
            PackedOp::Integer(op) => op,
        };
        // The low bits of a sum or a product follow from those of its operands.
        let width = self.width;
        let instruction = match op {
            IntegerOp::Add => Add(self.operand_as(0, width)?, self.operand_as(1, width)?),
            IntegerOp::Subtract => Subtract(self.operand_as(0, width)?, self.operand_as(1, width)?),
            IntegerOp::Multiply => Multiply(self.operand_as(0, width)?, self.operand_as(1, width)?),
            IntegerOp::Linear(map) => Dot(self.terms(map, result).into()),
            IntegerOp::SumRows => Sum(self.operand_as(0, width)?),
            IntegerOp::Cast => return self.operand_as(0, width),
            IntegerOp::Select => {
                Select(self.operand(0)?, self.operand_as(1, width)?, self.operand_as(2, width)?)
            }
            IntegerOp::Greater | IntegerOp::Equal => {
                let [left, right] = self.comparable_operands(None)?;
                if let IntegerOp::Equal = op { Equal(left, right) } else { Greater(left, right) }
            }
            IntegerOp::Divide | IntegerOp::Remainder => {
                // The least integer over -1 needs the room of the result.
                let [left, right] =
                    self.comparable_operands(Some(self.program.source(self.node).range))?;
                let whole = if let IntegerOp::Divide = op {
                    Divide(left, right)
                } else {
                    Remainder(left, right)
                };
                let whole = self.builder.integer(whole)?;
                return cast(self.builder, whole, width);
            }
            IntegerOp::Max | IntegerOp::Min => {
                let [left, right] = self.comparable_operands(None)?;
                let is_greater = self.builder.integer(Greater(left, right))?;
                let left = cast(self.builder, left, width)?;
                let right = cast(self.builder, right, width)?;
                if let IntegerOp::Max = op {
                    Select(is_greater, left, right)
                } else {
                    Select(is_greater, right, left)
                }
            }
            IntegerOp::Lookup(table) => {
                let kind = self.program.source(self.node).kind;
                let (_, last) =
                    self.program.source(&self.program[self.node.operands[0]]).range.integers();
                let entries = table[..=last as usize].iter().map(|&entry| kind.integer(entry));
                Lookup(self.operand(0)?, Arc::new(entries.collect()), width)
            }
        };
        self.builder.integer(instruction)
    }

    /// Returns what an operand has at this column's place in each row.
    fn operand(&mut self, index: usize) -> circuit::Outcome<ValueId> {
        let id = self.node.operands[index];
        if let columns @ [_, ..] = &self.columns[id.index()][..] {
            return Ok(columns[self.place % columns.len()]);
        }
        let clear = self.program.source(&self.program[id]);
        let stride = self.node.layout.width;
        let rows = if stride.is_multiple_of(clear.len) { 1 } else { self.node.layout.rows };
        if let (Some(words), 1) = (clear.constant(), rows) {
            return self
                .builder
                .integer(Constant(clear.kind.integer(words[self.place % clear.len]).into()));
        }
        let tensor = self.program.tensors.graph.clear_tensor(self.program[id].source);
        let result = IntegerType { width: integer_width(clear.range), rows };
        self.builder
            .integer(Clear(ClearColumn { tensor, first: self.place, stride, result }.into()))
    }

    fn operand_as(&mut self, index: usize, width: Width) -> circuit::Outcome<ValueId> {
        let column = self.operand(index)?;
        cast(self.builder, column, width)
    }

    /// Returns the two operands in a width that holds both, and any other range.
    fn comparable_operands(&mut self, other: Option<Interval>) -> circuit::Outcome<[ValueId; 2]> {
        let [left, right] =
            [0, 1].map(|index| self.program.source(&self.program[self.node.operands[index]]).range);
        let width = integer_width(Interval::of_all([left, right].into_iter().chain(other)));
        Ok([self.operand_as(0, width)?, self.operand_as(1, width)?])
    }

    fn terms(&self, map: &Map, result: IntegerType) -> IntegerDot {
        let kind = self.program.source(self.node).kind;
        let term = |Term { operand, element, weight }| {
            (self.columns[self.node.operands[operand].index()][element], kind.integer(weight))
        };
        let (columns, weights) = map.terms(self.place).map(term).unzip();
        IntegerDot { columns, weights, result }
    }
}
