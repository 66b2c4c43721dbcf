//! The trace behind a tensor: a graph of operations, each of which holds its operands.

use super::source::Source;
use crate::graph::{self, MAX_WORK, Map, Node, Op};
use client::error::program::{Outcome, within};
use client::plan::answers::Formula;
use client::plan::declaration::Declaration;
use client::plan::limits::{MAX_ELEMENTS, MAX_RANK, MAX_ROWS};
use client::plan::number::ElementType;
use client::prelude::Origin;
use std::sync::{Arc, OnceLock};

/// The most elements in a row of a table, so that a block of its rows is a tensor like any other.
const MAX_ROW_LEN: usize = MAX_ELEMENTS >> 15;

/// The result of a traced operation, and a shape to read its elements in.
#[derive(Clone)]
pub(crate) struct View {
    pub traced: Arc<Traced>,
    pub shape: Arc<[usize]>,
}

/// One operation of a trace.
#[derive(Clone)]
pub(crate) struct Traced {
    /// The operation. Its own list of operands is empty.
    pub node: Node,
    pub operands: Vec<View>,
    /// An importer's name for the operation, which replaces the importer's own line of code in messages.
    pub(super) label: OnceLock<Arc<str>>,
    /// If the operation only marks its operand, the party that computes that operand.
    pub party: Option<Arc<str>>,
    /// The constants that the operation is, or that it holds as weights.
    pub source: Option<Arc<Source>>,
    /// Whether the operation is a constant of our own, which is no secret of the user's.
    pub is_public: bool,
    /// The totals that the result may travel as, if it is an output.
    pub statistic: Option<Arc<Statistic>>,
    /// The most terms in the linear maps along one path that ends here. The whole program has at least as many.
    chained_terms: usize,
}

/// How the key's owner can finish a result from totals.
#[derive(Clone)]
pub(crate) struct Statistic {
    pub formula: Formula,
    /// The number of rows that the result is of, unless the first view has it.
    pub known_count: Option<u64>,
    /// Any count, and then the totals that the formula takes.
    pub views: Vec<View>,
    /// The result as the server finds it from the totals, if it was traced in another way.
    pub by_counting: Option<View>,
}

impl Traced {
    /// Returns the place that messages give for the operation: its label, or else the user's line of code.
    pub(crate) fn origin(&self) -> Origin {
        match self.label.get() {
            Some(label) => Origin::new(self.node.origin.operator, label.clone(), 0),
            None => self.node.origin.clone(),
        }
    }
}

impl Drop for Traced {
    /// A long chain would overflow the stack if each link dropped the next.
    fn drop(&mut self) {
        let mut pending = std::mem::take(&mut self.operands);
        while let Some(view) = pending.pop() {
            if let Some(mut unshared) = Arc::into_inner(view.traced) {
                pending.append(&mut unshared.operands);
                let statistic = unshared.statistic.take().and_then(Arc::into_inner);
                pending.extend(
                    statistic.into_iter().flat_map(|it| it.views.into_iter().chain(it.by_counting)),
                );
            }
        }
    }
}

/// Returns the number of elements in a shape, if a tensor can have that shape. Past [`MAX_ELEMENTS`] it must be the rows of a
/// table, which the planner checks.
pub(super) fn element_count(origin: &Origin, shape: &[usize]) -> Outcome<usize> {
    origin.require(!shape.contains(&0), format_args!("the shape {shape:?} is empty"))?;
    within("axes", &[shape.len()], MAX_RANK)?;
    if let [rows, row @ ..] = shape
        && *rows <= MAX_ROWS
        && let Ok(row_len) = within("elements in a row", row, MAX_ROW_LEN)
    {
        return Ok(rows * row_len);
    }
    within("elements in a tensor", shape, MAX_ELEMENTS)
}

impl View {
    /// Traces an operation. If all its operands are constants, it is folded into a constant at once.
    pub(crate) fn new(
        origin: &Origin,
        op: Op,
        mut operands: Vec<Self>,
        kind: ElementType,
        shape: &[usize],
    ) -> Outcome<Self> {
        let len = element_count(origin, shape)?;
        let mut node = Node::new(op, Vec::new(), kind, len, origin.clone());
        node.encrypted = matches!(&node.op, Op::Input(input) if input.encrypted)
            || operands.iter().any(Self::is_encrypted);
        if !node.encrypted {
            within("elements in a tensor", &[len], MAX_ELEMENTS)?;
        }
        let is_public = !operands.is_empty() && operands.iter().all(|view| view.traced.is_public);
        let mut source = None;
        let constants: Option<Vec<_>> = operands.iter().map(Self::constant).collect();
        if let Some(constants) = constants
            && !constants.is_empty()
        {
            let words = graph::evaluate(&node, operands[0].kind(), &constants)?;
            if let Op::AssumeRange(ranges) = &node.op {
                Declaration::assumed(&node.origin, node.kind, shape, ranges).check(&words)?;
            }
            node.op = Op::Constant(words);
            source = Source::join(origin, operands.iter().map(|view| &view.traced.source));
            operands = Vec::new();
        }
        let own_terms = if let Op::Linear(map) = &node.op { map.size() } else { 0 };
        let prior_terms = operands.iter().map(|view| view.traced.chained_terms).max().unwrap_or(0);
        let chained_terms = within("products in all", &[prior_terms + own_terms], MAX_WORK)?;
        let label = OnceLock::new();
        let traced = Traced {
            node,
            operands,
            label,
            party: None,
            source,
            is_public,
            statistic: None,
            chained_terms,
        };
        Ok(Self { traced: Arc::new(traced), shape: shape.into() })
    }

    /// Returns the elements, if they are known.
    pub(crate) fn constant(&self) -> Option<&[u64]> {
        self.traced.node.constant().map(|words| &**words)
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.traced.node.encrypted
    }

    pub(super) fn kind(&self) -> ElementType {
        self.traced.node.kind
    }

    pub(crate) fn len(&self) -> usize {
        self.traced.node.len
    }

    /// Returns the length of an axis, or refuses an axis that the shape lacks.
    pub(super) fn axis_len(&self, origin: &Origin, axis: usize) -> Outcome<usize> {
        let reason = format_args!("the shape {:?} has no axis {axis}", self.shape);
        origin.require(axis < self.shape.len(), reason)?;
        Ok(self.shape[axis])
    }

    pub(crate) fn reshape(&self, shape: &[usize]) -> Self {
        Self { traced: self.traced.clone(), shape: shape.into() }
    }

    /// Applies a linear map to each run of elements that is as long as the map's input.
    pub(super) fn apply(&self, origin: &Origin, map: Map, shape: &[usize]) -> Outcome<Self> {
        Self::new(origin, Op::Linear(map.into()), vec![self.clone()], self.kind(), shape)
    }

    /// Returns a copy of the last operation, with another source of constants.
    pub(super) fn with_source(&self, source: Option<Arc<Source>>) -> Self {
        self.with(|traced| traced.source = source)
    }

    /// Returns a copy of the last operation, which may travel as some totals.
    pub(crate) fn with_statistic(&self, statistic: Statistic) -> Self {
        self.with(|traced| traced.statistic = self.is_encrypted().then(|| statistic.into()))
    }

    /// Returns a copy of the last operation, with a change.
    pub(super) fn with(&self, change: impl FnOnce(&mut Traced)) -> Self {
        let mut traced = Traced::clone(&self.traced);
        change(&mut traced);
        Self { traced: Arc::new(traced), shape: self.shape.clone() }
    }

    /// Records that the last operation holds the constants of `weights`.
    pub(crate) fn weighted(self, weights: &Self) -> Self {
        let own = &self.traced.source;
        let theirs = &weights.traced.source;
        if theirs.is_none() || own.as_ref().map(Arc::as_ptr) == theirs.as_ref().map(Arc::as_ptr) {
            return self;
        }
        self.with_source(Source::join(&self.traced.node.origin, [own, theirs]))
    }

    /// Marks the value as computed by a party, or gives a constant to that party.
    pub(crate) fn at(&self, origin: &Origin, party: &Arc<str>) -> Self {
        let party = Some(party.clone());
        let operator = self.traced.node.origin.operator;
        let origin = Origin::new(operator, origin.file.clone(), origin.line);
        if self.constant().is_some() {
            let from = Vec::from_iter(self.traced.source.clone());
            return self.with_source(Some(Arc::new(Source { origin, party, from })));
        }
        let mark = Traced {
            // No graph has the mark itself, so its operation is never run.
            node: Node { op: Op::Cast, origin, ..self.traced.node.clone() },
            operands: vec![self.clone()],
            label: OnceLock::new(),
            party,
            source: None,
            is_public: false,
            statistic: None,
            chained_terms: self.traced.chained_terms,
        };
        Self { traced: Arc::new(mark), shape: self.shape.clone() }
    }
}
