//! Row alignment: which nodes keep the rows of a batch side by side.
//!
//! A node is *by rows* if its elements are the program's rows, one after another, and each row comes only
//! from the same row of its operands. Any other is *shared* by all rows. With one row, all are shared.

use crate::graph::{AlignedGraph, ByNode, Graph, Map, Node, NodeId, Op};

/// The numbers of rows to try: the first axis of each encrypted input, or of each column if there are any.
pub(crate) fn row_counts(graph: &Graph) -> Vec<usize> {
    let has_columns = graph.has_columns();
    let inputs = graph.encrypted_inputs().filter(|(_, input)| input.is_column() == has_columns);
    let firsts = inputs.filter_map(|(_, input)| input.shape.first().copied());
    let counts = std::collections::BTreeSet::from_iter(firsts.filter(|&rows| rows > 1));
    counts.into_iter().rev().take(3).collect()
}

/// Aligns a graph for a number of rows, unless an operation mixes them or the new maps would pass a budget of terms.
/// The result has no ranges yet.
pub(crate) fn align(graph: &Graph, rows: usize, budget: usize) -> Option<AlignedGraph> {
    try_align(graph, rows, budget).ok()
}

/// Aligns a graph as [`align`] does, or returns the node that prevents it.
pub(crate) fn try_align(graph: &Graph, rows: usize, budget: usize) -> Result<AlignedGraph, NodeId> {
    let has_columns = graph.has_columns();
    let mut aligner = Aligner { rows, budget, has_columns, by_rows: ByNode::default() };
    let graph = graph.try_rewrite(|new, node, id| aligner.align(new, node).ok_or(id))?;
    Ok(AlignedGraph { graph, rows, by_rows: aligner.by_rows })
}

struct Aligner {
    rows: usize,
    budget: usize,
    /// Whether the graph has a table, whose columns are then the only inputs with rows.
    has_columns: bool,
    /// The flag of each node of the new graph.
    by_rows: ByNode<bool>,
}

impl Aligner {
    fn push(&mut self, graph: &mut Graph, node: Node, by_rows: bool) -> NodeId {
        self.by_rows.push(by_rows);
        graph.push(node)
    }

    fn align(&mut self, graph: &mut Graph, node: Node) -> Option<NodeId> {
        let by_rows = node.operands.iter().any(|&operand| self.by_rows[operand]);
        if !node.encrypted {
            return Some(self.push(graph, node, false));
        }
        match &node.op {
            Op::Input(input) => {
                let has_rows = self.rows > 1 && input.shape.first() == Some(&self.rows);
                let by_rows = has_rows && input.is_column() == self.has_columns;
                Some(self.push(graph, node, by_rows))
            }
            Op::Linear(map) => {
                let keeps_rows = (node.len / map.output_count()).is_multiple_of(self.rows)
                    && node.operands.iter().all(|&operand| self.by_rows[operand]);
                (keeps_rows || !by_rows).then(|| self.push(graph, node, by_rows))
            }
            Op::Forest(_) => unreachable!("forests are expanded before rows are aligned"),
            Op::Flag(_) => {
                let is_of_rows = node.len == self.rows && (by_rows || self.rows == 1);
                is_of_rows.then(|| self.push(graph, node, by_rows))
            }
            Op::SumRows => self.align_sum(graph, node, by_rows),
            Op::Constant(_)
            | Op::Add
            | Op::Subtract
            | Op::Multiply
            | Op::Cast
            | Op::Function(_)
            | Op::Max
            | Op::Min
            | Op::Greater(_)
            | Op::Equal
            | Op::Dot
            | Op::Divide
            | Op::Remainder
            | Op::SumBlocks(_)
            | Op::Select
            | Op::Lookup(_)
            | Op::IsZero
            | Op::AssumeRange(_)
            | Op::Approximate(_)
            | Op::Transfer => self.align_elementwise(graph, node, by_rows),
        }
    }

    /// Sums the batch's rows, if the operand has them, and leaves the rest of the sum to a map.
    fn align_sum(&mut self, graph: &mut Graph, mut node: Node, by_rows: bool) -> Option<NodeId> {
        let width = graph[node.operands[0]].len / if by_rows { self.rows } else { 1 };
        if !width.is_multiple_of(node.len) {
            return None;
        }
        if by_rows {
            let one_row = self.push(graph, Node { len: width, ..node.clone() }, false);
            if width == node.len {
                return Some(one_row);
            }
            node.operands[0] = one_row;
        }
        self.budget = self.budget.checked_sub(width)?;
        let outputs = (0..node.len).map(|first| (first..width).step_by(node.len));
        node.op = Op::Linear(Map::sums(node.kind, width, outputs).into());
        Some(self.push(graph, node, false))
    }

    /// Broadcasts each encrypted operand that is narrower than the result by a map.
    fn align_elementwise(
        &mut self,
        graph: &mut Graph,
        mut node: Node,
        by_rows: bool,
    ) -> Option<NodeId> {
        let width = node.len / if by_rows { self.rows } else { 1 };
        for operand in &mut node.operands {
            let Node { len, encrypted, .. } = graph[*operand];
            let is_shared = !self.by_rows[*operand];
            let fits = if is_shared { width.is_multiple_of(len) } else { len == node.len };
            if encrypted && !fits {
                return None;
            }
            if encrypted && is_shared && len != 1 && len != width {
                self.budget = self.budget.checked_sub(width)?;
                let op =
                    Op::Linear(Map::sums(node.kind, len, (0..width).map(|at| [at % len])).into());
                let broadcast = Node {
                    op,
                    operands: vec![*operand],
                    len: width,
                    wraps: false,
                    ..graph[*operand].clone()
                };
                *operand = self.push(graph, broadcast, false);
            }
        }
        Some(self.push(graph, node, by_rows))
    }
}

#[cfg(test)]
mod tests {
    use super::{align, row_counts};
    use crate::passes::testing::*;
    use client::prelude::Operator;

    #[test]
    fn rows_stay_side_by_side_until_they_are_summed() {
        let graph = traced(&(real("x", &[5, 2, 3]) + real("b", &[3])).reshape(&[10, 3]).sum(0));
        assert_eq!(row_counts(&graph), [5, 3]);
        through(&graph, |graph| align(graph, 5, 99).unwrap().graph);
        let aligned = align(&graph, 5, 99).unwrap();
        let frames = Vec::from_iter(aligned.graph.nodes.ids().map(|id| aligned.frame(id)));
        assert_eq!(frames, [(5, 6), (1, 3), (1, 6), (5, 6), (1, 6), (1, 3)]);
        assert!(align(&graph, 3, 99).is_none());
    }

    #[test]
    fn what_mixes_rows_is_packed_as_one() {
        let graph = traced(&real("x", &[4, 2]).rotate_left(0, 1).sum(0));
        assert!(align(&graph, 4, 99).is_none() && align(&graph, 1, 7).is_none());
        let flat = through(&graph, |graph| align(graph, 1, 99).unwrap().graph);
        assert_eq!(count(&flat, Operator::SumRows), 0);
    }
}
