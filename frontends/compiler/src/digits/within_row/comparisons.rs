//! Forests on few rows. The cuts of a row lie side by side in its ciphertexts, and then its leaves do.
//!
//! An input is `[plane][digit][column]`, and its comparisons are `[cut][digit][column]`. So the plane that a cut needs is
//! a whole number of planes away, and 16 diagonals fetch it for all the cuts at once. Digits in different inputs are merged
//! slot by slot, and those in one input by rotations.
//!
//! One sparse map then gives each leaf its *path cost*, which is the number of wrong turns on the way to it (Tai, Ma, Zhao
//! and Chow, ESORICS 2017). They send those costs to the client. Here a polynomial finds the cost of 0, and only the sum of
//! the leaves is sent.

use super::circuit::{Circuit, Comparisons, Element, FLAG, Source, Sum};
use crate::graph::{Forest, NodeId, Op, Scores, Tree};
use crate::passes::levels::for_product;
use client::error::program::Outcome;
use client::plan::planes::{RADIX, digit_count};
use commons::interval::Interval;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// About the most elements in a tensor of comparisons or of leaves, over all its rows. More are taken in groups.
const GROUP_ELEMENTS: usize = 1 << 20;

/// Where the digits of a row lie.
#[derive(Clone, Copy)]
struct Layout {
    /// The number of columns, as a power of two.
    columns: usize,
    /// The number of inputs. Digit `input + inputs * turn` of a column is in that input, at that turn.
    inputs: usize,
    /// The number of digits of each column in one input.
    turns: usize,
    /// The number of elements of a row in a ciphertext.
    positions: usize,
}

impl Layout {
    fn new(source: &Source, positions: usize) -> Self {
        let count = source.cuts.len();
        let digits = (0..count).map(|column| digit_count(source.range(column))).fold(1, usize::max);
        let columns = count.next_power_of_two();
        let turns = (positions / (RADIX * columns)).clamp(1, digits.next_power_of_two());
        Self { columns, inputs: digits.div_ceil(turns), turns, positions }
    }

    /// Returns the distance from one plane to the next, and from one cut of a column to the next.
    fn stride(self) -> usize {
        self.turns * self.columns
    }

    /// Returns the place of the digit at an index of an input's plane. The most significant turn comes first.
    fn place(self, input: usize, index: usize) -> usize {
        input + self.inputs * (self.turns - 1 - index / self.columns)
    }
}

/// The flags that say how some digits relate to those of each cut.
#[derive(Clone, Copy)]
struct Relations {
    less: NodeId,
    /// Nothing reads this for the least significant digits, so they lack it.
    equal: Option<NodeId>,
}

/// Compares all the columns of a source with some of their cuts.
struct Comparator<'a, 'b> {
    circuit: &'a mut Circuit<'b>,
    source: &'a Source<'a>,
    layout: Layout,
    inputs: &'a [NodeId],
    /// The cut for each `[cut][column]`, where there is one.
    cuts: &'a [Option<i128>],
}

impl Comparator<'_, '_> {
    /// Returns the flags that say whether each digit of an input is below that of its cut plus a margin.
    fn is_below(&mut self, input: usize, margin: usize) -> Outcome<NodeId> {
        let layout = self.layout;
        let mut flags = Vec::new();
        for cuts in self.cuts.chunks(layout.columns) {
            for index in 0..layout.stride() {
                let column = index % layout.columns;
                let digit = |cut| self.source.digit(column, layout.place(input, index)).of(cut);
                let plane = cuts[column].and_then(|cut| (digit(cut) + margin).checked_sub(1));
                let flag = |plane| Sum::of(self.inputs[input], plane * layout.stride() + index);
                flags.push(plane.map(flag).unwrap_or_default());
            }
        }
        self.circuit.compute(&flags, Element { node: self.inputs[input], index: 0 })
    }

    /// Relates the digits of some inputs, turn by turn.
    fn relate(&mut self, inputs: Range<usize>) -> Outcome<Relations> {
        if inputs.len() > 1 {
            let middle = inputs.start + inputs.len().next_power_of_two() / 2;
            let low = self.relate(inputs.start..middle)?;
            let high = self.relate(middle..inputs.end)?;
            return self.merge(high, low);
        }
        let less = self.is_below(inputs.start, 0)?;
        if inputs.start == 0 && self.layout.turns == 1 {
            return Ok(Relations { less, equal: None });
        }
        let at_most = self.is_below(inputs.start, 1)?;
        Ok(Relations { less, equal: Some(self.circuit.apply(Op::Subtract, &[at_most, less])?) })
    }

    fn merge(&mut self, high: Relations, low: Relations) -> Outcome<Relations> {
        let is_tied = high.equal.expect("it is not the least significant");
        let decided_below = self.circuit.apply(Op::Multiply, &[is_tied, low.less])?;
        let less = self.circuit.apply(Op::Add, &[high.less, decided_below])?;
        let equal = low.equal.map(|equal| self.circuit.apply(Op::Multiply, &[is_tied, equal]));
        Ok(Relations { less, equal: equal.transpose()? })
    }

    /// Rotates each ciphertext of a node to the left, which takes no level.
    fn rotate(&mut self, node: NodeId, distance: usize) -> Outcome<NodeId> {
        let width = self.circuit.width(node);
        let block = width.min(self.layout.positions);
        let from = |to: usize| Sum::of(node, to / block * block + (to + distance) % block);
        self.circuit.compute(&Vec::from_iter((0..width).map(from)), Element { node, index: 0 })
    }

    /// Returns the flags that say whether each column is below each cut. They are at the first turn.
    fn run(&mut self) -> Outcome<NodeId> {
        let mut relations = self.relate(0..self.layout.inputs)?;
        for round in 0..self.layout.turns.ilog2() {
            let distance = self.layout.columns << round;
            let is_last = 2 * distance == self.layout.stride();
            let less = self.rotate(relations.less, distance)?;
            let equal =
                relations.equal.filter(|_| !is_last).map(|equal| self.rotate(equal, distance));
            relations = self.merge(relations, Relations { less, equal: equal.transpose()? })?;
        }
        self.circuit.assume(relations.less, &[FLAG])
    }
}

/// Takes in a source, and compares it with its cuts. A ciphertext has so many elements of each row.
pub(super) fn compare(
    circuit: &mut Circuit,
    source: &Source,
    positions: usize,
) -> Outcome<Comparisons> {
    let layout = Layout::new(source, positions);
    let stride = layout.stride();
    let mut inputs = Vec::new();
    for input in 0..layout.inputs {
        let digit = |index: usize| {
            source.digit(index % layout.columns % source.cuts.len(), layout.place(input, index))
        };
        inputs.push(circuit.input(source, RADIX, (0..stride).map(digit).collect())?);
    }

    let mut cuts = Vec::new();
    for (column, own) in source.cuts.iter().enumerate() {
        cuts.resize(cuts.len().max(own.len() * layout.columns), None);
        for (rank, &cut) in own.iter().enumerate() {
            cuts[rank * layout.columns + column] = Some(cut);
        }
    }
    if layout.turns > 1 && !cuts.is_empty() {
        // A rotation needs no mask only if each ciphertext is a whole period.
        let period = cuts.len().next_power_of_two().min(positions / layout.turns);
        cuts.resize(cuts.len().next_multiple_of(period), None);
    }

    let mut flags = FxHashMap::default();
    let group_width =
        (GROUP_ELEMENTS / circuit.rows.next_power_of_two()).max(positions).max(stride);
    for cuts in cuts.chunks(group_width / layout.turns) {
        let node = Comparator { circuit, source, layout, inputs: &inputs, cuts }.run()?;
        for (at, cut) in cuts.iter().enumerate() {
            let column = at % layout.columns;
            let index = at / layout.columns * stride + column;
            flags.extend(cut.map(|cut| ((column, cut), Element { node, index })));
        }
    }
    let depth = 1 + for_product(layout.inputs) + for_product(layout.turns);
    Ok(Comparisons {
        flags,
        least: source.least(),
        any: Element { node: inputs[0], index: 0 },
        depth,
    })
}

/// A leaf whose scores are not the usual ones of its tree.
struct Leaf<'a> {
    /// The number of wrong turns that a row takes on the way to it.
    cost: Sum,
    depth: usize,
    scores: &'a Scores,
    usual: &'a Scores,
}

impl Leaf<'_> {
    /// Adds what a row gains by ending here to each output, given the flag that says whether it does.
    fn add_to(&self, outputs: &mut [Sum], indicator: &Sum) {
        for (sign, scores) in [(1, self.scores), (-1, self.usual)] {
            for &(output, score) in scores {
                outputs[output].add(sign * i128::from(score), indicator);
            }
        }
    }
}

/// Returns the scores that most leaves of a tree have, and its other leaves. Those alone need an indicator.
fn unusual_leaves<'a>(tree: &'a Tree, comparisons: &Comparisons) -> (&'a Scores, Vec<Leaf<'a>>) {
    let turns = tree.turns();
    let path = |leaf: usize| std::iter::successors(turns[leaf], |turn| turns[turn.parent]);
    let mut work_saved = BTreeMap::<&Scores, usize>::new();
    for (leaf, scores) in tree.leaves() {
        *work_saved.entry(scores).or_default() += path(leaf).count();
    }
    let (usual, _) =
        work_saved.into_iter().max_by_key(|&(_, work)| work).expect("a tree has a leaf");

    let mut leaves = Vec::new();
    for (leaf, scores) in tree.leaves().filter(|&(_, scores)| scores != usual) {
        let mut cost = Sum::default();
        for turn in path(leaf) {
            let passes = comparisons.passes(turn.test);
            let is_wrong = if turn.passed_sibling.is_some() {
                passes
            } else {
                Sum::constant(1).minus(&passes)
            };
            cost.add(1, &is_wrong);
        }
        leaves.push(Leaf { cost, depth: path(leaf).count(), scores, usual });
    }
    (usual, leaves)
}

/// Returns the node that has a forest's outputs, and the levels that it takes after the comparisons.
pub(super) fn sum_trees(
    circuit: &mut Circuit,
    forest: &Forest,
    comparisons: &Comparisons,
) -> Outcome<(NodeId, usize)> {
    let mut outputs = vec![Sum::default(); forest.outputs];
    let mut leaves = Vec::new();
    for tree in &forest.trees {
        let (usual, others) = unusual_leaves(tree, comparisons);
        for &(output, score) in usual {
            outputs[output].constant += i128::from(score);
        }
        leaves.extend(others);
    }

    let depth = leaves.iter().map(|leaf| leaf.depth).max().unwrap_or(0);
    if depth <= 1 {
        for leaf in &leaves {
            leaf.add_to(&mut outputs, &Sum::constant(1).minus(&leaf.cost));
        }
        return Ok((circuit.compute(&outputs, comparisons.any)?, 1));
    }
    let mut total = None;
    for group in leaves.chunks_mut((GROUP_ELEMENTS / circuit.rows.next_power_of_two()).max(1)) {
        let costs = Vec::from_iter(group.iter_mut().map(|leaf| std::mem::take(&mut leaf.cost)));
        let costs = circuit.compute(&costs, comparisons.any)?;
        let costs = circuit.assume(costs, &[Interval::Integer(0, depth as i128)])?;
        let indicators = circuit.apply(Op::IsZero, &[costs])?;
        for (index, leaf) in group.iter().enumerate() {
            leaf.add_to(&mut outputs, &Sum::of(indicators, index));
        }
        let sums = circuit.compute(&outputs, comparisons.any)?;
        circuit.accumulate(&mut total, sums)?;
        outputs.fill(Sum::default());
    }
    Ok((total.expect("there is a leaf"), 2 + for_product(depth)))
}
