//! Noise: the states that values start with, what each instruction adds, and the chance that a bound fails.

use super::keys::keys_of;
use crate::id::{PlaintextId, ValueId};
use crate::infer::{self, Operands};
use crate::instruction::{Instruction, Operand, RlweInstruction};
use crate::list::InstructionList;
use client::error::circuit::Outcome;
use commons::rlwe::{Context, Log2Bound, SPARSE_WEIGHT, State, overflow_bound, overflow_log2};
use specification::prelude::{
    Fingerprint, RlweCiphertextEntity, RlweEncoding, RlweError, RlweKeyUse, RlweRange, RlweScale,
};
use std::sync::Arc;

/// The base-2 logarithm of the chance that one noise bound of CKKS, BGV or BFV fails.
pub const BOUND_FAILURE: f64 = -158.0;

/// Returns the state of `count` ciphertexts that the secret key has just encrypted, at the top level.
pub fn fresh_state(
    context: &Arc<Context>,
    range: RlweRange,
    count: usize,
) -> Result<State, RlweError> {
    let encoding = RlweEncoding::new(range).scale(context.scale(context.top_level()));
    let encoded = State::encoded(context, encoding, count, context.ring.size())?;
    encoded.encrypted(Fingerprint::default(), context.noise.fresh()).checked()
}

/// Returns the state of a batch on any backend, as a list's types have it: with no key.
pub fn state_of(context: &Arc<Context>, batch: &(impl RlweCiphertextEntity + ?Sized)) -> State {
    State {
        context: context.clone(),
        key: Fingerprint::default(),
        count: batch.count(),
        components: batch.component_count(),
        level: batch.level(),
        scale: batch.scale(),
        range: batch.range(),
        noise: Log2Bound(batch.noise_log2()),
    }
}

/// Returns whether an instruction divides by some of its level's primes without a keyswitch, and so rounds.
fn rescales(list: &InstructionList, instruction: &RlweInstruction) -> bool {
    use RlweInstruction::{ModSwitch, RelinearizeRescale, Rescale};
    matches!(instruction, Rescale(_))
        || matches!(instruction, RelinearizeRescale(input) if list.state(*input).components == 2)
        || matches!(instruction, ModSwitch(input, level) if list.state(*input).level > *level)
}

/// Returns the chance that a run of a list's RLWE instructions breaks one of its noise bounds. It is a union bound.
pub fn failure_probability(list: &InstructionList) -> f64 {
    let mut bounds = 0;
    let mut overflows = 0.0;
    for (index, instruction) in list.instructions().iter().enumerate() {
        let result = || list.state(ValueId::new(list.values_before(index)));
        if matches!(instruction, Instruction::Input(_)) && !list.is_on_tfhe() {
            // Encryption with the public key rests on four bounds, and with the secret key on one.
            bounds += 4 * result().count;
        }
        let Instruction::Rlwe(instruction) = instruction else { continue };
        let State { context, count, .. } = result();
        let is_tensor = matches!(
            instruction,
            RlweInstruction::MultiplyRelinearize(..)
                | RlweInstruction::Multiply(_, Operand::Value(_))
        );
        let tensors = if let RlweInstruction::Dot(pairs) = instruction {
            pairs.len()
        } else {
            is_tensor.into()
        };
        bounds += count * usize::from(rescales(list, instruction));
        bounds += 4 * count * tensors * usize::from(context.is_scale_invariant());
        for (purpose, _) in keys_of(list, index) {
            bounds += 2 * count;
            if purpose == RlweKeyUse::RaiseModulus {
                let size = context.ring.size();
                let reach = overflow_bound(SPARSE_WEIGHT, size);
                overflows += *count as f64 * overflow_log2(SPARSE_WEIGHT, reach, size).exp2();
            }
        }
    }
    bounds as f64 * BOUND_FAILURE.exp2() + overflows
}

/// The operands of an instruction that has no plaintext, as if they had no noise.
struct Noiseless(Vec<(ValueId, State)>);

impl Operands for Noiseless {
    fn value(&self, id: ValueId) -> Outcome<&State> {
        Ok(&self.0.iter().find(|(own, _)| *own == id).expect("it is an operand").1)
    }

    fn plaintext(&self, _: PlaintextId) -> Outcome<State> {
        unreachable!("no keyswitch or rescaling has a plaintext")
    }
}

/// Returns the bound on the noise that a CKKS instruction adds to each slot of a result, by its keyswitch and its
/// rounding. It is 0 for an instruction that has neither, and on exact schemes.
pub fn added_noise(list: &InstructionList, index: usize) -> f64 {
    let instruction = &list.instructions()[index];
    let Instruction::Rlwe(rlwe) = instruction else { return 0.0 };
    if !rescales(list, rlwe) && keys_of(list, index).is_empty() {
        return 0.0;
    }
    let operands = instruction.operands();
    let domain = &list.domains()[list.domain_of(operands[0]).index()];
    let noiseless = |id: ValueId| (id, State { noise: Log2Bound::ZERO, ..list.state(id).clone() });
    let mut added = 0.0_f64;
    let inferred = infer::rlwe(
        rlwe,
        domain,
        &Noiseless(operands.into_iter().map(noiseless).collect()),
        |result| {
            if let RlweScale::Real(scale) = result.scale {
                added = added.max(result.noise.value() / scale);
            }
        },
    );
    inferred.expect("less noise breaks no rule");
    added
}
