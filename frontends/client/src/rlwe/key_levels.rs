//! Evaluation keys that have exactly the keys which a plan uses.

use crate::error::circuit::Outcome;
use crate::rlwe::files::read_head;
use crate::rlwe::key_plan::{VectorKeyPlan, key_bytes};
use crate::rlwe::keys::{VectorClientKey, VectorEvaluationKey, VectorPublicKey};
use backend_default::prelude::{RlweEvaluationKey, RlweParameters};
use backend_default::rlwe::{KeyRequest, measure_public_key, read_evaluation_keys};
use commons::file::{self, Reader, Writer};
use commons::rlwe::Context;
use specification::prelude::{RlweEvaluationKeyEntity, RlweKeyUse};
use std::collections::BTreeMap;

/// Each key that a computation uses, and the highest level that it is used at.
pub type KeyLevels = BTreeMap<RlweKeyUse, usize>;

fn requests(keys: &KeyLevels) -> Vec<KeyRequest> {
    keys.iter().map(|(&purpose, &level)| KeyRequest::new(purpose, level)).collect()
}

/// Returns how many slots an evaluation key with these keys bootstraps, which is all of them or none.
fn bootstrapped_slots(parameters: &RlweParameters, keys: &KeyLevels) -> usize {
    if keys.contains_key(&RlweKeyUse::RaiseModulus) { parameters.slot_count() } else { 0 }
}

/// Returns the length of the payload of an evaluation key with these keys, and what it takes in an evaluator.
pub(crate) fn evaluation_key_bytes(
    parameters: &RlweParameters,
    keys: &KeyLevels,
) -> Outcome<[u64; 2]> {
    let slots = bootstrapped_slots(parameters, keys);
    key_bytes(Context::of(parameters), slots, &requests(keys))
}

/// Returns the length of a public key's payload, and of what its seed stands for.
pub fn public_key_bytes(parameters: &RlweParameters) -> file::Outcome<[u64; 2]> {
    Writer::measure(|output| measure_public_key(output, Context::of(parameters)))
}

impl VectorClientKey {
    /// Makes an evaluation key with just these keys.
    #[doc(hidden)]
    pub fn evaluation_key_with(&self, keys: &KeyLevels) -> Outcome<VectorEvaluationKey> {
        let slots = bootstrapped_slots(&self.public.parameters(), keys);
        VectorKeyPlan::new(self, slots, requests(keys))?.generate(|_, _| ())
    }
}

impl VectorEvaluationKey {
    /// Returns whether the key has these parameters, and keys for just these uses.
    pub(crate) fn is_for(&self, parameters: &RlweParameters, keys: &KeyLevels) -> bool {
        self.public.parameters() == *parameters
            && self.keys.uses().iter().eq(keys.keys())
            && self.slots == bootstrapped_slots(parameters, keys)
    }
}

/// Reads the payload of an evaluation key that must have these parameters and keys. It gives `take` a key with no
/// use, and then one with each use in turn, and stops if `take` returns `false`.
pub(crate) fn read_key_parts(
    input: &mut Reader,
    parameters: &RlweParameters,
    keys: &KeyLevels,
    take: &mut dyn FnMut(RlweEvaluationKey) -> bool,
) -> file::Outcome<VectorPublicKey> {
    let check =
        |holds| Reader::require(holds, "it does not have the parameters and the keys of its plan");
    let (slots, public) = read_head(input)?;
    check(slots == bootstrapped_slots(parameters, keys) && public.parameters() == *parameters)?;
    let mut expected = keys.keys();
    read_evaluation_keys(input, |part| {
        let is_next = part.uses().iter().all(|purpose| expected.next() == Some(purpose));
        check(part.parameters() == *parameters && is_next)?;
        check(take(part))
    })?;
    check(expected.next().is_none())?;
    Ok(public)
}
