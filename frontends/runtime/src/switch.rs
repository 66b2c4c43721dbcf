//! Switching some outputs of a plan's RLWE part to TFHE, as the inputs of its tail.

use backend_default::prelude::GlweSeededCiphertextVector64;
use client::error::program::Outcome;
use client::plan::encoding::integer_width;
use client::plan::interface::Interface;
use client::plan::keys::EncryptedTensor;
use integer::Integers;
use integer::prelude::Evaluator;
use std::iter::zip;

/// Returns the columns of each input of a tail, from all the bare outputs before it and the keyswitch key of each domain.
pub(crate) fn inputs<'a>(
    interface: &'a Interface,
    bare: &'a [EncryptedTensor],
    keys: &'a [GlweSeededCiphertextVector64],
    evaluator: &'a Evaluator,
) -> impl Iterator<Item = Outcome<Vec<Integers>>> + 'a {
    let tail = interface.tail.as_deref().expect("the plan has a tail");
    let conversions = interface.conversions().expect("the plan was verified");
    zip(conversions, &tail.inputs).map(move |(conversion, input)| {
        let parameters = evaluator.public_key().parameters();
        let windows = conversion.windows(&bare[conversion.ports.clone()], keys, parameters)?;
        let (_, places) = input.frame(tail.slot_layout.rows);
        let shape = (places, integer_width(input.range()));
        Ok(Integers::from_windows(evaluator, &conversion, &windows, shape)?)
    })
}
