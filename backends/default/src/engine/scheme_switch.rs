//! From CKKS, BGV and BFV to TFHE.

use super::Outcome;
use crate::kernels::ring_keyswitch::RingKey;
use crate::prelude::{DefaultEngine, DefaultError, RlweCiphertext, RlweSecretKey};
use crate::rlwe::extraction::extract;
use crate::{GlweSecretKey, GlweSeededCiphertextVector, LweCiphertextVector, Shape, expand, wrap};
use commons::fft;
use commons::gadget::Gadget;
use commons::memory::zeroed;
use specification::backend::{
    Checked, Failure, RlweCiphertextToLweKeyswitchImpl, RlweToLweKeyswitchKeyGenerationImpl,
};
use specification::prelude::{DecompositionBaseLog, DecompositionLevelCount, Noise};
use std::iter::zip;

type Key = GlweSeededCiphertextVector<u64>;
type Samples = LweCiphertextVector<Vec<u64>>;

impl RlweToLweKeyswitchKeyGenerationImpl<RlweSecretKey, GlweSecretKey<u64>, Key> for DefaultEngine {
    fn execute(
        &mut self,
        _: Checked,
        input_key: &RlweSecretKey,
        output_key: &GlweSecretKey<u64>,
        level_count: DecompositionLevelCount,
        base_log: DecompositionBaseLog,
        noise: Noise,
    ) -> Outcome<Key> {
        let gadget = Gadget::new(base_log, level_count);
        let secret = input_key.expose_secret();
        let shape = output_key.row().times(secret.len().div_ceil(output_key.size) * level_count.0);
        self.encrypt(shape, (output_key, noise), |row, body| {
            let weight: u64 = gadget.weight(row % level_count.0);
            let run = &secret[row / level_count.0 * body.len()..];
            for (word, &coefficient) in zip(body, run) {
                *word = weight.wrapping_mul(coefficient as i64 as u64);
            }
        })
    }
}

impl RlweCiphertextToLweKeyswitchImpl<Key, RlweCiphertext, Samples> for DefaultEngine {
    fn execute(
        &mut self,
        _: Checked,
        input: &RlweCiphertext,
        factors: &[f64],
        key: &Key,
        level_count: DecompositionLevelCount,
        base_log: DecompositionBaseLog,
    ) -> Result<Samples, Failure<DefaultError>> {
        let context = &input.state.context;
        let runs = context.ring.size().div_ceil(key.shape.size);
        input.state.check_extractable()?;
        let has_digits = (1..=64).contains(&base_log.0.saturating_mul(level_count.0));
        context.require(
            has_digits && key.shape.count == runs * level_count.0 && fft::has_size(key.shape.size),
            "switch to TFHE with a key for another ring or another decomposition",
        )?;
        context.require(
            !factors.is_empty() && factors.iter().all(|factor| factor.abs() <= 2f64.powi(64)),
            "switch to TFHE with no factor, or with one that is past 2^64 or is not a number",
        )?;
        let shape = key.shape.with(base_log, level_count);
        self.switch_to_lwe(input, factors, key, shape).map_err(Failure::Engine)
    }
}

impl DefaultEngine {
    /// Switches with a key whose shape, with its decomposition, fits the input.
    fn switch_to_lwe(
        &mut self,
        input: &RlweCiphertext,
        factors: &[f64],
        key: &Key,
        shape: Shape,
    ) -> Outcome<Samples> {
        let key = RingKey::new(self.isa, self.ffts.get(shape.size), shape, expand(key)?.as_words());
        let width = shape.mask_words() + 1;
        let count = input.state.count;
        let mut words = zeroed(&[factors.len(), count, width])?;
        for (index, output) in words.chunks_mut(width).enumerate() {
            let (mask, body) =
                extract(&mut self.rns, input, index % count, factors[index / count])?;
            key.switch(output, &mask, body);
        }
        Ok(wrap(words, Shape::row(width, 1).times(factors.len() * count)))
    }
}
