//! Rotating by powers of four alone, so that a plan's keys tell nothing of its linear maps.
//!
//! The key's owner sees which rotations have keys. The offsets of a comparison's diagonals are the digits of its
//! constants, so a plan on digits has a key for every power of four of positions, and for no other offset.

use crate::graph::Graph;
use crate::passes::levels::for_product;
use client::plan::layout::SlotLayout;
use client::plan::planes::{Planes, RADIX, digit_count};
use client::rlwe::key_levels::KeyLevels;
use specification::prelude::RlweKeyUse;
use std::iter::successors;

/// Returns the least of the powers of four that a distance is the sum of. The distance is not 0.
pub(crate) fn least_step(distance: usize) -> usize {
    1 << (distance.trailing_zeros() & !1)
}

/// Returns what is left of a distance after each rotation on the way, down to 0.
pub(crate) fn remainders(distance: usize) -> impl Iterator<Item = usize> {
    successors(Some(distance), |&left| (left > 0).then(|| left - least_step(left))).skip(1)
}

/// Returns the keys of the basis for a graph on digits, each with its level, or none for any other graph.
///
/// A key is only as large as its highest use could need, which follows from the shapes of the inputs.
pub(crate) fn keys(graph: &Graph, slots: SlotLayout, top_level: usize) -> KeyLevels {
    let inputs = Vec::from_iter(graph.encrypted_inputs().filter_map(|(_, input)| input.planes()));
    let key = |step: usize| {
        let levels_used = inputs.iter().map(|planes| levels_before(planes, step)).min()?;
        Some((RlweKeyUse::RotateLeft(step * slots.lanes), top_level.saturating_sub(levels_used)))
    };
    let steps = successors(Some(1), |step| Some(4 * step));
    steps.take_while(|&step| step < slots.positions()).filter_map(key).collect()
}

/// Returns the levels that are surely used up before an input is rotated by a step. Whole planes are fetched first, and
/// then whole digits are merged. Any other rotation comes after the comparisons.
fn levels_before(planes: &Planes, step: usize) -> usize {
    let plane = planes.digits.len().next_power_of_two();
    if (least_step(plane)..RADIX * plane).contains(&step) {
        0
    } else if (least_step(planes.columns.next_power_of_two())..plane).contains(&step) {
        1
    } else {
        let digits = planes.digits.iter().map(|digit| digit_count(digit.range));
        1 + for_product(digits.min().unwrap_or(1))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_distance_takes_a_rotation_for_each_unit_of_its_digits() {
        assert_eq!(Vec::from_iter(super::remainders(16 + 2 * 4 + 1)), [24, 20, 16, 0]);
        assert_eq!(super::remainders(0).count(), 0);
    }
}
