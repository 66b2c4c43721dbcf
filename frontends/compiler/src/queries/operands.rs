//! Finding the operations whose operands are inputs as they came, give or take a constant.
//!
//! Such an operation is taken one *position* at a time: its elements repeat with a short period, and at each position of that
//! period an operand is one column of one source, one number, or a clear tensor.

use crate::graph::{Graph, Node, NodeId, Op, lcm};
use client::plan::codes::Source;
use client::plan::number::ElementType;
use commons::interval::Interval;
use std::sync::Arc;

/// The longest period.
const MOST_POSITIONS: usize = 1 << 12;

/// One element from each run of a source's elements.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SourceColumn {
    pub source: Arc<Source>,
    pub stride: usize,
    pub place: usize,
}

/// An operand at one position.
#[derive(Clone)]
pub(super) enum Side {
    /// A column, plus a constant.
    Encrypted(SourceColumn, i128),
    Constant(i128),
    /// The element at a place in each run of a clear node.
    Clear {
        node: NodeId,
        stride: usize,
        place: usize,
    },
}

/// An operation with a column of as many elements on one side.
pub(super) struct Operation {
    /// At each position, that column and the constant that is added to it, and then the other operand if there is one.
    pub positions: Vec<(SourceColumn, i128, Option<Side>)>,
    /// Whether the column is the second operand.
    pub is_swapped: bool,
}

/// Some elements from each run of a source, each plus a constant.
struct Picked {
    source: Arc<Source>,
    stride: usize,
    elements: Vec<(usize, i128)>,
}

impl SourceColumn {
    /// Returns the least and the greatest integer that the column may have.
    pub(super) fn bounds(&self) -> (i128, i128) {
        let ranges = &self.source.ranges;
        match self.stride.is_multiple_of(ranges.len()) {
            true => ranges[self.place % ranges.len()].integers(),
            false => Interval::of_all(ranges.iter().copied()).integers(),
        }
    }

    /// Returns what tells the column from all others.
    pub(super) fn key(&self) -> (String, usize, usize) {
        (self.source.name.clone(), self.stride, self.place)
    }
}

impl Picked {
    /// Returns the element at an index of the node, as its place in the source and its constant.
    fn at(&self, index: usize) -> (usize, i128) {
        let (place, offset) = self.elements[index % self.elements.len()];
        (index / self.elements.len() * self.stride + place, offset)
    }

    /// Returns the same elements with a period that is a multiple of their own.
    fn with_period(&self, period: usize) -> Self {
        let stride = period / self.elements.len() * self.stride;
        Self {
            source: self.source.clone(),
            stride,
            elements: (0..period).map(|it| self.at(it)).collect(),
        }
    }

    /// Returns the elements of an encrypted input that a node copies and shifts, if it does no more than that.
    fn of(graph: &Graph, id: NodeId, steps_left: usize) -> Option<Self> {
        let node = &graph[id];
        let operand =
            |place: usize| Self::of(graph, node.operands[place], steps_left.checked_sub(1)?);
        let bounded = |period: usize| (period <= MOST_POSITIONS).then_some(period);
        match (&node.op, &node.operands[..]) {
            _ if node.kind == ElementType::Real || node.wraps || !node.encrypted => None,
            (Op::Input(_), _) => {
                let source = node.plain_source()?;
                let stride = bounded(source.ranges.len())?;
                Some(Self {
                    source,
                    stride,
                    elements: (0..stride).map(|place| (place, 0)).collect(),
                })
            }
            (Op::Cast, _) => operand(0),
            (Op::Linear(map), [_]) => {
                let inner = operand(0)?;
                let period = lcm(inner.elements.len(), map.widths[0]);
                let outputs = bounded(period / map.widths[0] * map.output_count())?;
                let element = |output: usize| {
                    let column = map.copied_column(node.kind, output % map.output_count())?;
                    Some(inner.at(output / map.output_count() * map.widths[0] + column))
                };
                let elements = (0..outputs).map(element).collect::<Option<_>>()?;
                let stride = period / inner.elements.len() * inner.stride;
                Some(Self { source: inner.source, stride, elements })
            }
            (Op::Add | Op::Subtract, &[first, second]) => {
                let place =
                    usize::from(matches!(node.op, Op::Add) && graph[first].constant().is_some());
                let words = graph[[second, first][place]].constant()?;
                let inner =
                    operand(place).filter(|_| graph[node.operands[place]].len == node.len)?;
                let mut picked =
                    inner.with_period(bounded(lcm(inner.elements.len(), words.len()))?);
                let sign = if let Op::Subtract = node.op { -1 } else { 1 };
                for ((_, offset), &word) in picked.elements.iter_mut().zip(words.iter().cycle()) {
                    *offset += sign * node.kind.integer(word);
                }
                Some(picked)
            }
            _ => None,
        }
    }

    /// Returns the column at each position of a period.
    fn columns(&self, period: usize) -> Vec<(SourceColumn, i128)> {
        let Self { source, stride, elements } = self.with_period(period);
        let column =
            |(place, offset)| (SourceColumn { source: source.clone(), stride, place }, offset);
        elements.into_iter().map(column).collect()
    }
}

impl Operation {
    /// Returns a node as such an operation, if it is one.
    pub(super) fn of(graph: &Graph, node: &Node) -> Option<Self> {
        let picked = Vec::from_iter(node.operands.iter().map(|&id| Picked::of(graph, id, 16)));
        // Planes are of the narrower of two columns.
        let span = |place: &usize| {
            let (min, max) = graph[node.operands[*place]].range.integers();
            max - min
        };
        let is_column = |place: &usize| {
            picked[*place].is_some() && graph[node.operands[*place]].len == node.len
        };
        let place = (0..picked.len()).filter(is_column).min_by_key(span)?;
        let own = picked[place].as_ref()?;

        let other = node.operands.get(1 - place).map(|&id| (id, &graph[id], &picked[1 - place]));
        let other_period = match other {
            Some((_, other, _)) if other.len < node.len => other.len,
            Some((_, _, Some(picked))) => picked.elements.len(),
            Some(_) | None => 1,
        };
        let period =
            Some(lcm(own.elements.len(), other_period)).filter(|&it| it <= MOST_POSITIONS)?;
        let sides = match other {
            None => vec![None],
            Some((_, other, Some(picked))) => {
                let columns = picked.columns(period.min(other.len)).into_iter();
                columns.map(|(column, offset)| Some(Side::Encrypted(column, offset))).collect()
            }
            Some((_, other, None)) if other.encrypted => return None,
            Some((id, other, None)) => {
                let stride = period.min(other.len);
                let side = |place: usize| match other.constant().filter(|_| other.len == stride) {
                    Some(words) => Side::Constant(other.kind.integer(words[place])),
                    None => Side::Clear { node: id, stride, place },
                };
                (0..stride).map(|place| Some(side(place))).collect()
            }
        };
        let positions = own.columns(period).into_iter().zip(sides.into_iter().cycle());
        let positions = positions.map(|((column, offset), side)| (column, offset, side)).collect();
        Some(Self { positions, is_swapped: place == 1 })
    }
}
