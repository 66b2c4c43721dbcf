//! Totals that travel as the slots of a block, which the key's owner adds up.
//!
//! That saves the server the rotations of a sum, and the client their keys. If the plan hides anything from the key's owner,
//! the server first adds uniform residues that sum to zero. The slots are then *additive shares* of the total, and tell
//! nothing else.

use crate::error::circuit::{OrRefusal, Outcome};
use crate::host::{fresh_generator, host};
use crate::plan::layout::TensorLayout;
use crate::rlwe::slots::Slots;
use backend_default::prelude::RlweCiphertext;
use commons::rlwe::Context;
use specification::prelude::{RlweCiphertextAdditionEngine, RlweEncoding, RlweRange, RlweValue};
use std::iter::zip;

/// Returns a batch of BGV or BFV whose slots are uniform, but for the sum of the rows at each place of a layout.
pub fn into_shares(input: &RlweCiphertext, layout: TensorLayout) -> Outcome<RlweCiphertext> {
    let parameters = input.parameters();
    let context = Context::of(&parameters);
    let modulus = context.unit();
    let mut mask = vec![0; layout.slot_count()];
    fresh_generator()?.fill_below(&mut mask, modulus);

    let mut sums = vec![0; layout.width];
    let mut last_slots = vec![0; layout.width];
    for (slot, element) in layout.own_elements(usize::MAX).enumerate() {
        let Some(place) = element.map(|element| element % layout.width) else { continue };
        sums[place] = (sums[place] + mask[slot]) % modulus;
        last_slots[place] = slot;
    }
    for (sum, slot) in zip(sums, last_slots) {
        mask[slot] = (mask[slot] + modulus - sum) % modulus;
    }

    let encoding = RlweEncoding::new(RlweRange::Wrapping).level(input.level()).scale(input.scale());
    let mask = Slots::Unsigned(mask).encode(context, encoding)?;
    host()?.add_rlwe_ciphertext(input, &mask).or_refusal()
}
