//! Emitting the nodes of an expansion, each of which has the same rows.

use crate::graph::{Graph, Map, Node, NodeId, Op, Test};
use client::error::program::{Outcome, within};
use client::plan::declaration::Declaration;
use client::plan::limits::{MAX_ELEMENTS, MAX_NODES};
use client::plan::number::ElementType;
use client::plan::planes::{Digit, Planes};
use client::prelude::{Origin, ProgramError};
use commons::interval::Interval;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

const KIND: ElementType = ElementType::Exact;

/// The range of a flag.
pub(super) const FLAG: Interval = Interval::Integer(0, 1);

/// One element of each row of a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Element {
    pub node: NodeId,
    pub index: usize,
}

/// A constant plus some elements, each times a weight. No node has computed it yet.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Sum {
    pub constant: i128,
    pub terms: BTreeMap<Element, i128>,
}

impl Sum {
    pub(super) fn of(node: NodeId, index: usize) -> Self {
        Self { constant: 0, terms: [(Element { node, index }, 1)].into() }
    }

    pub(super) fn constant(constant: i128) -> Self {
        Self { constant, terms: BTreeMap::new() }
    }

    /// Adds a multiple of another sum.
    pub(super) fn add(&mut self, factor: i128, other: &Self) {
        self.constant += factor * other.constant;
        for (&element, weight) in &other.terms {
            let total = self.terms.entry(element).or_default();
            *total += factor * weight;
            if *total == 0 {
                self.terms.remove(&element);
            }
        }
    }

    pub(super) fn plus(mut self, other: &Self) -> Self {
        self.add(1, other);
        self
    }

    pub(super) fn minus(mut self, other: &Self) -> Self {
        self.add(-1, other);
        self
    }
}

/// An input that forests read, with all that they compare it with.
pub(super) struct Source<'a> {
    pub declared: &'a Declaration,
    /// For each column of a row, the cuts that have integers of its range on both sides.
    pub cuts: Vec<BTreeSet<i128>>,
    /// Whether most tests read their column's last cut beside another, as those do that send a missing value with the
    /// small ones.
    pub shares_last_cuts: bool,
}

impl Source<'_> {
    pub(super) fn range(&self, column: usize) -> Interval {
        self.declared.ranges[column % self.declared.ranges.len()]
    }

    /// Returns the least integer of each column.
    pub(super) fn least(&self) -> Vec<i128> {
        (0..self.cuts.len()).map(|column| self.range(column).integers().0).collect()
    }

    pub(super) fn digit(&self, column: usize, place: usize) -> Digit {
        Digit { column, range: self.range(column), place }
    }
}

/// The flags that say whether a column is below a cut.
pub(super) struct Comparisons {
    /// The flag of each column and each of its [cuts](Source::cuts).
    pub flags: FxHashMap<(usize, i128), Sum>,
    /// The least integer of each column.
    pub least: Vec<i128>,
    /// Some encrypted element, whose product by 0 makes a constant encrypted.
    pub any: Element,
    /// The levels that the flags took.
    pub depth: usize,
}

impl Comparisons {
    /// Returns the flag that says whether a row passes a test.
    pub(super) fn passes(&self, test: &Test) -> Sum {
        let mut sum = Sum::constant(test.cuts.len().is_multiple_of(2).into());
        for (index, &cut) in test.cuts.iter().enumerate() {
            let is_below = match self.flags.get(&(test.column, cut)) {
                Some(flag) => flag.clone(),
                None => Sum::constant((cut > self.least[test.column]).into()),
            };
            sum.add(if index % 2 == 0 { 1 } else { -1 }, &is_below);
        }
        sum
    }
}

/// Appends nodes to a graph, on behalf of one operation of the user's.
pub(super) struct Circuit<'a> {
    pub graph: &'a mut Graph,
    pub origin: &'a Origin,
    pub rows: usize,
}

impl Circuit<'_> {
    /// Returns the number of elements in each row of a node.
    pub(super) fn width(&self, node: NodeId) -> usize {
        self.graph[node].len / self.rows
    }

    fn push(&mut self, op: Op, operands: Vec<NodeId>, len: usize) -> Outcome<NodeId> {
        within("nodes", &[self.graph.nodes.len() + 1], MAX_NODES)?;
        within("elements in a tensor", &[len], MAX_ELEMENTS)?;
        Ok(self.graph.push(Node::new(op, operands, KIND, len, self.origin.clone())))
    }

    /// Applies an operation on each element, whose first operand is as long as any.
    pub(super) fn apply(&mut self, op: Op, operands: &[NodeId]) -> Outcome<NodeId> {
        self.push(op, operands.to_vec(), self.graph[operands[0]].len)
    }

    /// Vouches for the ranges of a node, which interval analysis would lose.
    pub(super) fn assume(&mut self, node: NodeId, ranges: &[Interval]) -> Outcome<NodeId> {
        self.apply(Op::AssumeRange(ranges.into()), &[node])
    }

    /// Adds an input that has `count` planes of some digits of a source.
    pub(super) fn input(
        &mut self,
        source: &Source,
        count: usize,
        digits: Vec<Digit>,
    ) -> Outcome<NodeId> {
        let Declaration { name, shape, kind, .. } = source.declared;
        let Digit { column, place, .. } = digits[0];
        let planes = Planes {
            source: name.clone(),
            shape: shape.clone(),
            kind: *kind,
            columns: source.cuts.len(),
            count,
            digits,
        };
        let declared = Declaration::of_planes(format!("{name}, digit {place} of {column}"), planes);
        let len = declared.len();
        self.push(Op::Input(declared.into()), Vec::new(), len)
    }

    /// Returns a node whose rows are some sums. It reads `any` if they are all constant.
    pub(super) fn compute(&mut self, sums: &[Sum], any: Element) -> Outcome<NodeId> {
        let elements = sums.iter().flat_map(|sum| sum.terms.keys());
        let mut operands =
            Vec::from_iter(BTreeSet::from_iter(elements.map(|element| element.node)));
        if operands.is_empty() {
            operands.push(any.node);
        }
        let widths = Vec::from_iter(operands.iter().map(|&operand| self.width(operand)));
        let firsts = Map::first_columns(&widths);
        let column = |element: &Element| {
            firsts[operands.binary_search(&element.node).expect("it is an operand")] + element.index
        };
        let numbers = || sums.iter().flat_map(|sum| sum.terms.values().chain([&sum.constant]));
        if numbers().any(|&number| KIND.checked(number).is_none()) {
            return Err(ProgramError::Overflow {
                origin: self.origin.clone(),
                range: "a sum".into(),
            });
        }
        Map::require_memory(sums.len(), numbers().count())?;
        let outputs = sums.iter().map(|sum| {
            sum.terms.iter().map(|(element, &weight)| (column(element), KIND.word(weight)))
        });
        let map = Map::new(KIND, widths, outputs).expect("no column repeats");

        let is_copy = sums.len() == 1 && map.widths == [1] && map.copied_column(KIND, 0).is_some();
        let weighted = match is_copy {
            true => operands[0],
            false => self.push(Op::Linear(map.into()), operands, self.rows * sums.len())?,
        };
        if sums.iter().all(|sum| sum.constant == 0) {
            return Ok(weighted);
        }
        let words = sums.iter().map(|sum| KIND.word(sum.constant)).collect();
        let constants = self.push(Op::Constant(words), Vec::new(), sums.len())?;
        self.apply(Op::Add, &[weighted, constants])
    }

    /// Adds a node to a total, if there is one yet.
    pub(super) fn accumulate(&mut self, total: &mut Option<NodeId>, node: NodeId) -> Outcome {
        *total = Some(match *total {
            Some(earlier) => self.apply(Op::Add, &[earlier, node])?,
            None => node,
        });
        Ok(())
    }
}
