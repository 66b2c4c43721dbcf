//! Scheme switching, from CKKS, BGV or BFV to the LWE ciphertexts of TFHE.
//!
//! The constant coefficient of an RLWE ciphertext is an LWE ciphertext under the coefficients of its secret. Those are cut
//! into *runs* as long as a polynomial of TFHE, so that one polynomial product switches a whole run, as in the ring
//! switching of Chen, Dai, Kim and Song (ePrint 2020/015).

use super::{AbstractEngine, kept_bits};
use crate::declare::engines;
use crate::entities::{
    GlweSecretKeyEntity, GlweSeededCiphertextVectorEntity, LweCiphertextVectorEntity,
    RlweCiphertextEntity, RlweSecretKeyEntity,
};
use crate::noise::Noise;
use crate::parameters::{DecompositionBaseLog, DecompositionLevelCount};
use crate::rlwe::RlweError;

engines! {
    /// Makes the key that switches ciphertexts under `input_key` to the flattened `output_key`. For each run of
    /// the input key's coefficients it has a ciphertext at each level, from the least significant.
    trait RlweToLweKeyswitchKeyGenerationEngine<
        InputKey: RlweSecretKeyEntity,
        OutputKey: GlweSecretKeyEntity,
        Key: GlweSeededCiphertextVectorEntity,
    >;
    fn generate_new_rlwe_to_lwe_keyswitch_key(
        input_key: &InputKey,
        output_key: &OutputKey,
        level_count: DecompositionLevelCount,
        base_log: DecompositionBaseLog,
        noise: impl Into<Noise> => Noise,
    ) -> Key;
    requires {
        NullDecompositionBaseLog: at_least(base_log, 1);
        NullDecompositionLevelCount: at_least(level_count, 1);
        DecompositionTooLarge: at_most(kept_bits(base_log, level_count), Key::word_bits());
        InvalidNoise: samplable(noise, Key::word_bits());
    }

    /// Returns, for each factor and then each item, an LWE ciphertext of the factor times the mean of the item's slots,
    /// as a fraction of the torus. BGV and BFV take that mean modulo `t`, and round each factor to a multiple of `1 / t`.
    ///
    /// A phase is off by the noise of a keyswitch, by the factor times the error on CKKS, and by at most 2^-11 more.
    /// It refuses an input that fills its modulus too far for that.
    trait RlweCiphertextToLweKeyswitchEngine<
        Key: GlweSeededCiphertextVectorEntity,
        Input: RlweCiphertextEntity,
        Output: LweCiphertextVectorEntity,
    >;
    fn keyswitch_rlwe_ciphertext_to_lwe(
        input: &Input,
        factors: &[f64],
        key: &Key,
        level_count: DecompositionLevelCount,
        base_log: DecompositionBaseLog,
    ) -> Output;
    refuses RlweError;
}
