//! Comparing a row's columns with all their cuts at once.
//!
//! An input is `[plane][digit][column]`, and its comparisons are `[cut][digit][column]`. So the plane that a cut needs is
//! a whole number of planes away, and 16 diagonals fetch it for all the cuts at once. Digits in different inputs are merged
//! slot by slot, and those in one input by rotations.

use super::GROUP_ELEMENTS;
use crate::digits::circuit::{Circuit, Comparisons, Element, FLAG, Source, Sum};
use crate::graph::{NodeId, Op};
use crate::passes::levels::for_product;
use client::error::program::Outcome;
use client::plan::planes::{RADIX, digit_count};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// With fewer ciphertexts of comparisons, one more for the last cuts costs more than it saves.
const LEAST_CIPHERTEXTS_TO_SHARE: usize = 3;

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

    /// Returns the cut for each `[cut][column]`, and how many of those places the columns' last cuts fill.
    ///
    /// If most tests read the last cuts, then copies of those fill the first ciphertext. One subtraction of that
    /// ciphertext from each other one saves a term for every turn on the way to every leaf.
    fn arrange(self, source: &Source) -> (Vec<Option<i128>>, usize) {
        let in_ciphertext = self.positions.max(self.columns);
        let ranks = source.cuts.iter().map(BTreeSet::len).max().unwrap_or(0);
        let is_long =
            self.turns == 1 && ranks * self.columns >= LEAST_CIPHERTEXTS_TO_SHARE * in_ciphertext;
        let shared = if source.shares_last_cuts && is_long { in_ciphertext } else { 0 };

        let last = |at: usize| source.cuts.get(at % self.columns)?.last().copied();
        let mut cuts = Vec::from_iter((0..shared).map(last));
        for (column, own) in source.cuts.iter().enumerate() {
            let ranks = own.len().saturating_sub((shared > 0).into());
            cuts.resize(cuts.len().max(shared + ranks * self.columns), None);
            for (rank, &cut) in own.iter().take(ranks).enumerate() {
                cuts[shared + rank * self.columns + column] = Some(cut);
            }
        }
        if self.turns > 1 && !cuts.is_empty() {
            // A rotation needs no mask only if each ciphertext is a whole period.
            let period = cuts.len().next_power_of_two().min(self.positions / self.turns);
            cuts.resize(cuts.len().next_multiple_of(period), None);
        }
        if shared > 0 {
            // A subtraction takes no level only if it is alike in every position.
            cuts.resize(cuts.len().next_multiple_of(shared), None);
        }
        (cuts, shared)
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
pub(in crate::digits) fn compare(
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

    let any = Element { node: inputs[0], index: 0 };
    let (cuts, shared) = layout.arrange(source);
    let mut flags = FxHashMap::default();
    let mut last_cuts = None;
    let group_width =
        (GROUP_ELEMENTS / circuit.rows.next_power_of_two()).max(positions).max(stride);
    for cuts in cuts.chunks(group_width / layout.turns) {
        let mut node = Comparator { circuit, source, layout, inputs: &inputs, cuts }.run()?;
        let last_cuts = *last_cuts.get_or_insert(node);
        if shared > 0 {
            let less_last = |index| Sum::of(node, index).minus(&Sum::of(last_cuts, index % shared));
            let differences = Vec::from_iter((0..circuit.width(node)).map(less_last));
            node = circuit.compute(&differences, any)?;
        }
        for (at, cut) in cuts.iter().enumerate() {
            let Some(cut) = *cut else { continue };
            let column = at % layout.columns;
            let own = Sum::of(node, at / layout.columns * stride + column);
            let flag = match shared {
                0 => own,
                _ if source.cuts[column].last() == Some(&cut) => Sum::of(last_cuts, column),
                // The second term cancels in each test that reads both cuts.
                _ => own.plus(&Sum::of(last_cuts, column)),
            };
            flags.insert((column, cut), flag);
        }
    }
    let depth = 1 + for_product(layout.inputs) + for_product(layout.turns);
    Ok(Comparisons { flags, least: source.least(), any, depth })
}
