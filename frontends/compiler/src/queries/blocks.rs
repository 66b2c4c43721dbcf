//! From a graph on all the rows of a table to the graph of one block, whose totals are summed over the blocks.

use super::padding::{Clearer, with_range_of};
use crate::graph::{AlignedGraph, ByNode, Exit, Graph, Node, NodeId, Op};
use crate::passes::{dead_code, ranges, rows};
use client::error::program::Outcome;
use client::plan::codes::{CodeFunction, Extent, Source};
use client::plan::declaration::Form;
use client::plan::limits::MAX_ELEMENTS;
use client::plan::number::ElementType;
use client::prelude::{Operator, ProgramError, TableShape};
use commons::interval::Interval;
use std::collections::HashMap;
use std::sync::Arc;

/// How the totals that are outputs leave a plan.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Totals {
    /// The server adds up the slots, by rotations.
    Summed,
    /// The key's owner adds up the slots, which the server has made [shares](client::plan::shares).
    InShares,
    /// The key's owner adds up the slots as they are.
    InSlots,
}

/// A graph whose rows are only ever summed, with its ranges.
pub(crate) struct Streamable(AlignedGraph);

fn refuse<T>(node: &Node, reason: &'static str) -> Outcome<T> {
    Err(ProgramError::NotOnRows { origin: node.origin.clone(), reason })
}

impl Streamable {
    /// Returns a graph aligned on its table, which is its columns or else its longest inputs, unless it cannot be streamed.
    pub(crate) fn of(graph: &Graph) -> Outcome<Self> {
        let (first, _) = graph.encrypted_inputs().next().expect("an output is encrypted");
        let Some(&count) = rows::row_counts(graph).first() else {
            return refuse(&graph[first], "it has no rows");
        };
        let tensors = match rows::try_align(graph, count, MAX_ELEMENTS) {
            Ok(tensors) => AlignedGraph { graph: ranges::run(tensors.graph)?, ..tensors },
            Err(id) => return refuse(&graph[id], "it mixes rows, and only a sum may"),
        };
        let graph = &tensors.graph;
        let has_reals =
            graph.nodes.iter().any(|node| node.encrypted && node.kind == ElementType::Real);
        let mut follows_total = ByNode::<bool>::default();
        for (id, node) in graph.nodes.entries() {
            let reads_total = node.operands.iter().any(|&it| follows_total[it]);
            let reads_rows = node.operands.iter().any(|&it| tensors.by_rows[it]);
            follows_total.push(reads_total || reads_rows && !tensors.by_rows[id]);
            if matches!(&node.op, Op::Input(input) if input.is_column()) && !tensors.by_rows[id] {
                return refuse(node, "its table has another number of rows than the others");
            }
            if !tensors.by_rows[id] {
                continue;
            }
            let (_, width) = tensors.frame(id);
            let differs_by_row =
                |&it: &NodeId| !graph[it].encrypted && !width.is_multiple_of(graph[it].len);
            if reads_total {
                return refuse(node, "it reads a total, which takes a second pass over them");
            } else if node.operands.iter().any(differs_by_row) {
                return refuse(node, "a clear operand of it differs from row to row");
            } else if has_reals && node.origin.operator == Operator::Assume {
                return refuse(
                    node,
                    "on reals, the range that it assumes might not hold of a block's padding",
                );
            }
        }
        match graph.outputs.iter().find(|output| tensors.by_rows[output.node]) {
            Some(output) => refuse(&graph[output.node], "it is an output, and only totals can be"),
            None => Ok(Self(tensors)),
        }
    }

    /// Returns the rows of the table.
    pub(crate) fn rows(&self) -> usize {
        self.0.rows
    }

    /// Returns the first operation on rows that passes a test.
    pub(crate) fn find_on_rows(&self, test: impl Fn(&Node) -> bool) -> Option<&Node> {
        let mut nodes = self.0.graph.nodes.entries();
        nodes.find(|&(id, node)| self.0.by_rows[id] && test(node)).map(|(_, node)| node)
    }

    /// Returns an input as one block of a column.
    fn column(&self, node: &Node, rows: usize) -> Node {
        let Op::Input(input) = &node.op else { unreachable!("it has no operand") };
        let mut code = input.code().cloned().unwrap_or_else(|| input.plain_code());
        if code.source.extent == Extent::Whole {
            code.source =
                Arc::new(Source { extent: Extent::AllRows, ..Source::clone(&code.source) });
        }
        let shape = [&[rows], &input.shape[1..]].concat();
        let mut block = input.with_code(code);
        block.shape = shape.into();
        let len = block.len();
        Node { op: Op::Input(block.into()), len, ..node.clone() }
    }

    /// Returns the graph of a block of so many rows. Its inputs have a form, and its totals leave in some way.
    pub(crate) fn block(&self, rows: usize, form: &Form, totals: Totals) -> Outcome<Graph> {
        let AlignedGraph { graph, by_rows, .. } = &self.0;
        let (first, input) =
            graph.encrypted_inputs().find(|&(id, _)| by_rows[id]).expect("it has rows");
        let source = input.code().cloned().unwrap_or_else(|| input.plain_code()).source;
        let stride = (source.row_len(), 0);
        let ones = Node::coded(
            &graph[first].origin,
            &source,
            stride,
            CodeFunction::One,
            Interval::Integer(0, 1),
        );
        let ones = self.column(&ones, rows);
        let Op::Input(declared) = &ones.op else { unreachable!("it is an input") };
        let table = TableShape::of(&declared.in_form(form)).expect("it is a column");

        let mut clearer = None;
        // For each total, its slots before they are added up.
        let mut slots = HashMap::new();
        let mut block = graph.rewrite(|new, node, id| {
            let clearer = clearer.get_or_insert_with(|| Clearer::new(new.push(ones.clone())));
            if by_rows[id] && node.operands.is_empty() {
                return new.push(self.column(&node, rows));
            } else if by_rows[id] {
                return new.push(Node { len: node.len / self.rows() * rows, ..node });
            } else if !graph[id].operands.iter().any(|&operand| by_rows[operand]) {
                return new.push(node);
            }
            let mut rows = clearer.clear(new, node.operands[0]);
            if matches!(new[rows].op, Op::Add | Op::Subtract) {
                rows = with_range_of(new, rows, node.operands[0]);
            }
            let whole = node.of_kind(if node.kind == ElementType::Real {
                node.kind
            } else {
                ElementType::Exact
            });
            let rows = new.step(&whole, Op::Cast, &[rows]);
            let summed = new.step(&whole, Op::SumBlocks(table.most_blocks), &[rows]);
            let range = node.range.hull(node.kind.point(0));
            let sum = new.push(whole.made(Op::SumRows, vec![summed], node.len));
            let sum = new.step(&whole, Op::AssumeRange([range].into()), &[sum]);
            let total = new.step(&node, Op::Cast, &[sum]);
            slots.extend((node.kind == ElementType::Exact).then_some((total, (summed, range))));
            total
        });
        for output in block.outputs.iter_mut().filter(|output| output.exit == Exit::Usual) {
            let Some(&(summed, range)) =
                slots.get(&output.node).filter(|_| totals != Totals::Summed)
            else {
                continue;
            };
            output.shape = [&[rows], &*output.shape].concat().into();
            output.node = summed;
            if totals == Totals::InShares {
                output.exit = Exit::Shares(range);
            }
        }
        Ok(dead_code::run(&block))
    }
}
