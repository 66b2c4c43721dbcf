//! Rotating a vector of any length.
//!
//! The slots' own rotation is cyclic only on a vector that fills a period. Any other vector is cut into runs that each move by
//! one distance. Each run is rotated into place and masked, and the runs are added up.

use super::{Vector, VectorBuilder};
use client::error::circuit::Outcome;
use client::rlwe::element::{Element, hull};
use client::rlwe::layout::VectorLayout;
use commons::rlwe::{Operation, combine};
use ir::{SlotValues, ValueId};
use specification::prelude::{RlweKeyUse, RlweRange};
use std::collections::BTreeMap;

/// How some values reach their slots in one ciphertext of the result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Move {
    item: usize,
    is_swapped: bool,
    steps: usize,
}

/// Returns the moves into one ciphertext of a rotated vector, each with 1 in the slots that it fills.
fn moves_into<T: Element>(
    layout: VectorLayout,
    item: usize,
    steps: usize,
) -> BTreeMap<Move, Vec<T>> {
    let slots = layout.span().min(layout.slots);
    let row = slots.min(layout.row);
    let mut moves = BTreeMap::new();
    for to in item * slots..layout.len.min((item + 1) * slots) {
        let from = (to + steps) % layout.len;
        let way = Move {
            item: from / slots,
            is_swapped: from % slots / row != to % slots / row,
            steps: (row + from % row - to % row) % row,
        };
        moves.entry(way).or_insert_with(|| vec![T::ZERO; slots])[to % slots] = T::ONE;
    }
    moves
}

impl VectorBuilder {
    /// Returns the vector whose value `i` is this one's value `i + steps`, cyclically.
    pub(crate) fn rotate_left<T: Element>(
        &mut self,
        vector: Vector<T>,
        steps: usize,
    ) -> Outcome<Vector<T>> {
        let layout = self.layout(vector);
        let steps = steps % vector.len;
        if steps == 0 || vector.len == layout.period() {
            return Ok(Vector { value: self.rotate_slots(vector.value, steps)?, ..vector });
        }
        let vector = self.ensure_levels(vector, 1)?;
        let state = self.ir.state(vector.value);
        if state.level == 0 && !state.context.is_scale_invariant() {
            return Err(state.out_of_levels().into());
        }
        let context = self.context(vector.value);
        let range = combine(&context, state.range, Operation::Either, hull::<T>(&context, [])?)?;
        let bits = if context.is_approximate() {
            hull(&context, [T::ZERO, T::ONE])?
        } else {
            RlweRange::Wrapping
        };
        let input = self.allow_wrapping(vector.value)?;
        let encoding = layout.repeat(self.operand_encoding(input, Operation::Multiply, bits));

        let mut moved = BTreeMap::new();
        let mut items = Vec::new();
        for item in 0..layout.count() {
            let mut terms = Vec::new();
            for (way, mask) in moves_into::<T>(layout, item, steps) {
                let source = match moved.get(&way) {
                    Some(&source) => source,
                    None => self.apply_move(input, way)?,
                };
                moved.insert(way, source);
                terms.push((
                    source,
                    self.constant(input, encoding, SlotValues::Explicit(T::to_slots(mask)))?,
                ));
            }
            let sum = self.ir.dot_plain(terms)?;
            items.push(self.ir.assume_range(sum, range)?);
        }
        let all = self.ir.concatenate(items)?;
        Ok(Vector {
            value: self.rescale_clear_product(all)?,
            len: vector.len,
            padding: Some(T::ZERO),
        })
    }

    fn apply_move(&mut self, input: ValueId, way: Move) -> Outcome<ValueId> {
        let mut value = self.ir.gather(input, vec![way.item])?;
        if way.is_swapped {
            value = self.ir.swap_rows(value)?;
        }
        self.rotate_slots(value, way.steps)
    }

    /// Rotates the slots with one key if there is one for the distance, and otherwise by powers of two.
    fn rotate_slots(&mut self, value: ValueId, steps: usize) -> Outcome<ValueId> {
        if self.ir.domains()[self.ir.domain_of(value).index()]
            .has_key(RlweKeyUse::RotateLeft(steps))
        {
            return self.ir.rotate(value, steps);
        }
        let mut powers = (0..usize::BITS).map(|bit| 1 << bit).filter(|power| steps & power != 0);
        powers.try_fold(value, |value, power| self.ir.rotate(value, power))
    }
}
