//! Choosing the maps that multiply by a *unit mask* for each weight, in place of a diagonal for each offset.
//!
//! A forest's maps route flags, so they have thousands of diagonals with a few small weights each. Encoding a
//! diagonal takes several times as long as multiplying by it. But such a diagonal is a weighted sum of unit masks, which
//! are 1 in one position and 0 in the others. A ciphertext has only so many positions, so each mask is encoded once and
//! serves every map of its level.

use super::diagonals::{Band, BandWeights, Diagonals};
use client::plan::number::ElementType;
use ir::Weight;

/// About what encoding a plaintext costs, in products by one.
const ENCODING_COST: usize = 3;

/// The most positions in a ciphertext. A run holds a mask for each, and a mask takes megabytes.
const MOST_POSITIONS: usize = 512;

/// Fewer diagonals than this are all kept from run to run, so a server encodes them only once.
const LEAST_DIAGONALS: usize = 1024;

/// The greatest weight that is split off. The sum of a weight's products is multiplied by it, and so is their noise.
const GREATEST_WEIGHT: u128 = 2;

/// Returns the weights of a diagonal of exact integers, if their products by unit masks cost less than the diagonal.
pub(crate) fn split(band: &Band, diagonal: usize) -> Option<&[Weight]> {
    let BandWeights::Sparse { weights, starts } = &band.weights else { return None };
    let own = &weights[starts[diagonal] as usize..starts[diagonal + 1] as usize];
    let is_small =
        |weight: &Weight| ElementType::Exact.integer(weight.word).unsigned_abs() <= GREATEST_WEIGHT;
    ((1..=ENCODING_COST).contains(&own.len()) && own.iter().all(is_small)).then_some(own)
}

/// Returns whether unit masks save a third of the work of some maps of exact integers, which run at one level.
pub(super) fn are_worthwhile<'a>(
    maps: impl Iterator<Item = &'a Diagonals>,
    positions: usize,
) -> bool {
    let mut diagonals = 0;
    let mut with_masks = positions * ENCODING_COST;
    for band in maps.flat_map(|map| &map.bands) {
        diagonals += band.diagonals.len();
        for diagonal in 0..band.diagonals.len() {
            with_masks += split(band, diagonal).map_or(ENCODING_COST + 1, <[Weight]>::len);
        }
    }
    let without = diagonals * (ENCODING_COST + 1);
    positions <= MOST_POSITIONS && diagonals >= LEAST_DIAGONALS && 3 * with_masks <= 2 * without
}
