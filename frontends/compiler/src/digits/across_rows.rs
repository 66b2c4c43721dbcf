//! Forests on many rows. Each ciphertext has one flag of all the rows, so nothing rotates, and constants are scalars.
//!
//! A node's *indicator* says whether a row passes through it, and is the product of the turns on its way. That product
//! is split at a power of two, so a tree of depth `d` takes `ceil(log2 d)` levels, and its nodes share their first halves.

use super::circuit::{Circuit, Comparisons, Element, FLAG, Source, Sum};
use crate::graph::{Forest, NodeId, Op, Turn};
use crate::passes::levels::for_product;
use client::error::program::Outcome;
use client::plan::planes::{DIGIT_BITS, Digit, RADIX, digit_count};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Multiplies flags, and computes each factor once.
struct Products<'a, 'b> {
    circuit: &'a mut Circuit<'b>,
    computed: FxHashMap<Sum, NodeId>,
    any: Element,
}

impl Products<'_, '_> {
    fn compute(&mut self, sum: &Sum) -> Outcome<NodeId> {
        if let Some(&node) = self.computed.get(sum) {
            return Ok(node);
        }
        let node = self.circuit.compute(std::slice::from_ref(sum), self.any)?;
        self.computed.insert(sum.clone(), node);
        Ok(node)
    }

    /// Returns the product of two flags. `finish` is given its node, unless a factor is constant.
    fn multiply(
        &mut self,
        factors: [&Sum; 2],
        finish: impl FnOnce(&mut Circuit, NodeId) -> Outcome<NodeId>,
    ) -> Outcome<Sum> {
        if let Some(place) = factors.iter().position(|factor| factor.terms.is_empty()) {
            let mut product = Sum::default();
            product.add(factors[place].constant, factors[1 - place]);
            return Ok(product);
        }
        let operands = [self.compute(factors[0])?, self.compute(factors[1])?];
        let product = self.circuit.apply(Op::Multiply, &operands)?;
        Ok(Sum::of(finish(self.circuit, product)?, 0))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Relation {
    Less,
    Equal,
}

/// Compares one column with its cuts. Cuts that have a run of digits in common share its flags.
struct Column<'a, 'b> {
    products: Products<'a, 'b>,
    /// Each digit from the least significant up, with the input that has its planes.
    digits: Vec<(Digit, NodeId)>,
    known: FxHashMap<(Relation, Range<usize>, Vec<usize>), Sum>,
}

impl Column<'_, '_> {
    /// Returns the flag that says whether a digit is below a value.
    fn is_below(&mut self, place: usize, value: usize) -> Outcome<Sum> {
        let (_, planes) = self.digits[place];
        if value == 0 || value > self.products.circuit.width(planes) {
            return Ok(Sum::constant((value > 0).into()));
        }
        // With a node of its own, the plane goes down a level without the digit's others.
        Ok(Sum::of(self.products.compute(&Sum::of(planes, value - 1))?, 0))
    }

    /// Returns the flag that says whether a run of digits is in a relation with the same digits of a cut.
    fn relate(&mut self, relation: Relation, places: Range<usize>, cut: i128) -> Outcome<Sum> {
        let values =
            Vec::from_iter(self.digits[places.clone()].iter().map(|(digit, _)| digit.of(cut)));
        let key = (relation, places.clone(), values);
        if let Some(flag) = self.known.get(&key) {
            return Ok(flag.clone());
        }
        let flag = match (&key.2[..], relation) {
            (&[value], Relation::Less) => self.is_below(places.start, value)?,
            (&[value], Relation::Equal) => {
                self.is_below(places.start, value + 1)?.minus(&self.is_below(places.start, value)?)
            }
            _ => self.merge(relation, places, cut)?,
        };
        self.known.insert(key, flag.clone());
        Ok(flag)
    }

    fn merge(&mut self, relation: Relation, places: Range<usize>, cut: i128) -> Outcome<Sum> {
        let middle = places.start + places.len().next_power_of_two() / 2;
        let low = self.relate(relation, places.start..middle, cut)?;
        let mut flag = Sum::default();
        if low != flag {
            let is_equal = self.relate(Relation::Equal, middle..places.end, cut)?;
            flag = self.products.multiply([&is_equal, &low], |_, product| Ok(product))?;
        }
        if relation == Relation::Less {
            flag.add(1, &self.relate(relation, middle..places.end, cut)?);
        }
        Ok(flag)
    }
}

/// Takes in every column of a source, and compares it with its cuts before the next is taken in.
pub(super) fn compare(circuit: &mut Circuit, source: &Source) -> Outcome<Comparisons> {
    let mut flags = FxHashMap::default();
    let mut any = None;
    let mut depth = 0;
    for (column, cuts) in source.cuts.iter().enumerate() {
        let range = source.range(column);
        let (min, max) = range.integers();
        let mut digits = Vec::new();
        for place in 0..digit_count(range) {
            let digit = source.digit(column, place);
            // The plane of a digit's greatest value would always be 1.
            let greatest =
                ((max - min) >> (DIGIT_BITS as usize * place)).clamp(1, RADIX as i128 - 1);
            digits.push((digit, circuit.input(source, greatest as usize, vec![digit])?));
        }
        let places = 0..digits.len();
        depth = depth.max(for_product(places.len()));
        let any = *any.get_or_insert(Element { node: digits[0].1, index: 0 });
        let products = Products { circuit, computed: FxHashMap::default(), any };
        let mut comparator = Column { products, digits, known: FxHashMap::default() };
        for &cut in cuts {
            let is_below = comparator.relate(Relation::Less, places.clone(), cut)?;
            let node = comparator.products.compute(&is_below)?;
            let node = comparator.products.circuit.assume(node, &[FLAG])?;
            flags.insert((column, cut), Sum::of(node, 0));
        }
    }
    Ok(Comparisons { flags, least: source.least(), any: any.expect("there is a column"), depth })
}

/// The indicators of one tree.
struct Paths<'a, 'b> {
    products: Products<'a, 'b>,
    comparisons: &'a Comparisons,
    turns: Vec<Option<Turn<'a>>>,
    known: FxHashMap<(usize, usize), Sum>,
}

impl Paths<'_, '_> {
    /// Returns the flag that says whether a row takes the last `length` turns on the way to a node.
    fn follows(&mut self, node: usize, length: usize) -> Outcome<Sum> {
        let Some(turn) = self.turns[node].filter(|_| length > 0) else {
            return Ok(Sum::constant(1));
        };
        if let Some(flag) = self.known.get(&(node, length)) {
            return Ok(flag.clone());
        }
        let flag = if let Some(sibling) = turn.passed_sibling {
            self.follows(turn.parent, length - 1)?.minus(&self.follows(sibling, length)?)
        } else if length == 1 {
            self.comparisons.passes(turn.test)
        } else {
            let head = length.next_power_of_two() / 2;
            let parent = |node: usize| self.turns[node].expect("it is below the root").parent;
            let middle = (head..length).fold(node, |node, _| parent(node));
            let halves = [self.follows(middle, head)?, self.follows(node, length - head)?];
            self.products
                .multiply(halves.each_ref(), |circuit, product| circuit.assume(product, &[FLAG]))?
        };
        self.known.insert((node, length), flag.clone());
        Ok(flag)
    }
}

/// Returns the node that has a forest's outputs, and the levels that it takes after the comparisons.
pub(super) fn sum_trees(
    circuit: &mut Circuit,
    forest: &Forest,
    comparisons: &Comparisons,
) -> Outcome<(NodeId, usize)> {
    let mut total = None;
    let mut pending = vec![Sum::default(); forest.outputs];
    for tree in &forest.trees {
        let products = Products { circuit, computed: FxHashMap::default(), any: comparisons.any };
        let mut paths =
            Paths { products, comparisons, turns: tree.turns(), known: FxHashMap::default() };
        for (leaf, scores) in tree.leaves().filter(|(_, scores)| !scores.is_empty()) {
            let indicator = paths.follows(leaf, paths.turns[leaf].map_or(0, |turn| turn.depth))?;
            for &(output, score) in scores {
                pending[output].add(score.into(), &indicator);
            }
        }
        // Adding each tree to the total frees its indicators. A stump has none.
        if tree.0.len() > 3 {
            let sums = circuit.compute(&pending, comparisons.any)?;
            circuit.accumulate(&mut total, sums)?;
            pending.fill(Sum::default());
        }
    }
    if total.is_none() || pending.iter().any(|sum| *sum != Sum::default()) {
        let sums = circuit.compute(&pending, comparisons.any)?;
        circuit.accumulate(&mut total, sums)?;
    }
    Ok((total.expect("a sum was added"), for_product(forest.depth())))
}
