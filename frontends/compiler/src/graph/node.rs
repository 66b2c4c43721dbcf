//! One operation of a graph, and a graph's named results.

use super::map::Map;
use super::op::Op;
use client::plan::codes::{Code, CodeFunction, Source};
use client::plan::declaration::{Declaration, InputEncoding};
use client::plan::number::{ElementType, Words};
use client::prelude::Origin;
use commons::interval::Interval;
use ir::NodeId;
use std::sync::Arc;

/// One operation, with its type and what range analysis has found of it.
#[derive(Clone)]
pub struct Node {
    /// The operation.
    pub op: Op,
    /// The nodes that it reads.
    pub operands: Vec<NodeId>,
    /// The type of its elements.
    pub kind: ElementType,
    /// The number of its elements.
    pub len: usize,
    /// Whether it depends on an encrypted input.
    pub encrypted: bool,
    /// The user's operation that it is part of.
    pub origin: Origin,
    /// The interval that all its elements lie in.
    pub range: Interval,
    /// Whether an element could have wrapped.
    pub(crate) wraps: bool,
    /// For a maximum, a minimum or a selection, the range of each element.
    pub(crate) ranges: Option<Arc<[Interval]>>,
    /// While a program is being partitioned, the party that holds its result.
    pub(crate) party: usize,
}

/// A named result.
#[derive(Clone)]
pub struct Output {
    /// The name that the user gave it.
    pub name: String,
    pub(crate) shape: Arc<[usize]>,
    /// The node that has its elements.
    pub node: NodeId,
    pub(crate) exit: Exit,
}

/// How an output leaves its graph. A range takes the place of the node's own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exit {
    /// It goes to the key's owner as it is.
    Usual,
    /// Its rows go to the key's owner as shares of their total, which is in this range.
    Shares(Interval),
    /// It is switched to the plan's tail, as an integer in this range.
    Switched(Interval),
    /// Its sign is switched to the plan's tail.
    Sign(Interval),
}

impl Output {
    /// Returns an output that goes to the key's owner as it is.
    pub(crate) fn new(name: String, shape: Arc<[usize]>, node: NodeId) -> Self {
        Self { name, shape, node, exit: Exit::Usual }
    }
}

impl Node {
    pub(crate) fn new(
        op: Op,
        operands: Vec<NodeId>,
        kind: ElementType,
        len: usize,
        origin: Origin,
    ) -> Self {
        Self {
            op,
            operands,
            kind,
            len,
            encrypted: false,
            origin,
            range: kind.point(0),
            wraps: false,
            ranges: None,
            party: 0,
        }
    }

    /// Returns an input that is a function of one element from each run of a source, given the run's length and the place.
    pub(crate) fn coded(
        origin: &Origin,
        source: &Arc<Source>,
        (stride, place): (usize, usize),
        function: CodeFunction,
        range: Interval,
    ) -> Self {
        let input =
            Declaration::of_code(Code { source: source.clone(), stride, place, function }, range);
        let kind = input.kind;
        let len = input.len();
        Self::new(Op::Input(input.into()), Vec::new(), kind, len, origin.clone())
    }

    /// Returns the source whose own values the node is, if it is such an encrypted input.
    pub(crate) fn plain_source(&self) -> Option<Arc<Source>> {
        let Op::Input(input) = &self.op else { return None };
        let code = match &input.encoding {
            InputEncoding::Plain => input.plain_code(),
            InputEncoding::Code(code) => Code::clone(code),
            InputEncoding::Planes(_) => return None,
        };
        (input.encrypted && code.function == CodeFunction::Value).then_some(code.source)
    }

    /// Returns this node with another type, for the steps of its work that have that type.
    pub(crate) fn of_kind(&self, kind: ElementType) -> Self {
        Self { kind, ..self.clone() }
    }

    /// Returns one step of this node's work that has a length of its own.
    pub(crate) fn made(&self, op: Op, operands: Vec<NodeId>, len: usize) -> Self {
        Self::new(op, operands, self.kind, len, self.origin.clone())
    }

    /// Returns the node's elements, if they are known before the program runs.
    pub fn constant(&self) -> Option<&Words> {
        if let Op::Constant(words) = &self.op { Some(words) } else { None }
    }

    /// Returns the node's matrix, if it is a linear map.
    pub(crate) fn map(&self) -> Option<&Arc<Map>> {
        if let Op::Linear(map) = &self.op { Some(map) } else { None }
    }

    /// Returns the hull of the ranges that the node assumes, if it does.
    pub(crate) fn assumed_range(&self) -> Option<Interval> {
        if let Op::AssumeRange(ranges) = &self.op {
            Some(Interval::of_all(ranges.iter().copied()))
        } else {
            None
        }
    }

    /// Returns whether every element is known to be `value`.
    pub(crate) fn is_all(&self, value: i128) -> bool {
        self.constant()
            .is_some_and(|words| words.iter().all(|&word| self.kind.real(word) == value as f64))
    }
}
