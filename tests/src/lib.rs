//! The conformance suite: what every backend must do, written once against the traits.
//!
//! A backend implements [`Backend`] and calls [`conformance_suite!`] in a test binary, and
//! [`rlwe_suite!`] and [`program_suite!`] if it has CKKS, BGV and BFV. Keys,
//! encryption and decryption always come from the host's engine.

#![allow(missing_docs, reason = "a test's name says what it checks")]

pub mod circuits;
pub mod engines;
pub mod files;
pub mod programs;
pub mod rlwe;
pub mod support;

use backend_default::*;
use commons::word::Word;
use pozzolan::prelude::*;

pub type HostLwe<W> = LweCiphertext<Vec<W>>;
pub type HostVector<W> = LweCiphertextVector<Vec<W>>;
pub type HostGlwe<W> = GlweCiphertext<Vec<W>>;
pub type HostTables<W> = GlweCiphertextVector<Vec<W>>;

/// The engines that a backend must have, beyond those that circuits use.
pub trait Backend<W: Word = u64>:
    TfheBackend<W>
    + LweCiphertextConversionEngine<HostLwe<W>, Self::Lwe>
    + LweCiphertextConversionEngine<Self::Lwe, HostLwe<W>>
    + LweCiphertextDiscardingConversionEngine<HostLwe<W>, Self::Lwe>
    + LweCiphertextDiscardingConversionEngine<Self::Lwe, HostLwe<W>>
    + LweCiphertextVectorDiscardingConversionEngine<HostVector<W>, Self::Vector>
    + LweCiphertextVectorDiscardingConversionEngine<Self::Vector, HostVector<W>>
    + GlweCiphertextConversionEngine<HostGlwe<W>, Self::Glwe>
    + GlweCiphertextConversionEngine<Self::Glwe, HostGlwe<W>>
    + GlweCiphertextDiscardingConversionEngine<HostGlwe<W>, Self::Glwe>
    + GlweCiphertextDiscardingConversionEngine<Self::Glwe, HostGlwe<W>>
    + GlweCiphertextVectorConversionEngine<Self::Tables, HostTables<W>>
    + GlweCiphertextVectorDiscardingConversionEngine<HostTables<W>, Self::Tables>
    + GlweCiphertextVectorDiscardingConversionEngine<Self::Tables, HostTables<W>>
    + LweKeyswitchKeyConversionEngine<LweKeyswitchKey<Vec<W>>, Self::KeyswitchKey>
    + LweBootstrapKeyConversionEngine<LweBootstrapKey<Vec<W>>, Self::BootstrapKey>
    + LweCiphertextDiscardingAdditionEngine<Self::Lwe, Self::Lwe>
    + LweCiphertextDiscardingSubtractionEngine<Self::Lwe, Self::Lwe>
    + LweCiphertextDiscardingOppositeEngine<Self::Lwe, Self::Lwe>
    + LweCiphertextFusingAdditionEngine<Self::Lwe, Self::Lwe>
    + LweCiphertextFusingSubtractionEngine<Self::Lwe, Self::Lwe>
    + LweCiphertextFusingOppositeEngine<Self::Lwe>
    + LweCiphertextPlaintextDiscardingAdditionEngine<Self::Lwe, Plaintext<W>, Self::Lwe>
    + LweCiphertextPlaintextDiscardingSubtractionEngine<Self::Lwe, Plaintext<W>, Self::Lwe>
    + LweCiphertextCleartextDiscardingMultiplicationEngine<Self::Lwe, Cleartext<W>, Self::Lwe>
    + LweCiphertextPlaintextFusingAdditionEngine<Self::Lwe, Plaintext<W>>
    + LweCiphertextPlaintextFusingSubtractionEngine<Self::Lwe, Plaintext<W>>
    + LweCiphertextCleartextFusingMultiplicationEngine<Self::Lwe, Cleartext<W>>
    + LweCiphertextVectorDiscardingAdditionEngine<Self::Vector, Self::Vector>
    + LweCiphertextVectorDiscardingSubtractionEngine<Self::Vector, Self::Vector>
    + LweCiphertextVectorDiscardingOppositeEngine<Self::Vector, Self::Vector>
    + LweCiphertextVectorFusingAdditionEngine<Self::Vector, Self::Vector>
    + LweCiphertextVectorFusingSubtractionEngine<Self::Vector, Self::Vector>
    + LweCiphertextVectorFusingOppositeEngine<Self::Vector>
    + LweCiphertextVectorDiscardingAffineTransformationEngine<
        Self::Vector,
        CleartextVector<W>,
        Plaintext<W>,
        Self::Lwe,
    > + GlweCiphertextFusingAdditionEngine<Self::Glwe, Self::Glwe>
    + GlweCiphertextFusingSubtractionEngine<Self::Glwe, Self::Glwe>
    + GlweCiphertextFusingOppositeEngine<Self::Glwe>
    + GlweCiphertextVectorFusingAdditionEngine<Self::Tables, Self::Tables>
    + GlweCiphertextVectorFusingSubtractionEngine<Self::Tables, Self::Tables>
    + GlweCiphertextVectorFusingOppositeEngine<Self::Tables>
    + LweCiphertextDiscardingKeyswitchEngine<Self::KeyswitchKey, Self::Lwe, Self::Lwe>
    + LweCiphertextDiscardingBootstrapEngine<Self::BootstrapKey, Self::Glwe, Self::Lwe, Self::Lwe>
    + LweCiphertextVectorDiscardingBootstrapEngine<
        Self::BootstrapKey,
        Self::Tables,
        Self::Vector,
        Self::Vector,
    >
{
    /// One LWE ciphertext, where the backend computes on it.
    type Lwe: LweCiphertextEntity;
    /// One GLWE ciphertext, where the backend computes on it.
    type Glwe: GlweCiphertextEntity;
}

impl<W: Word> Backend<W> for DefaultEngine {
    type Lwe = HostLwe<W>;
    type Glwe = HostGlwe<W>;
}

#[cfg(feature = "backend_gpu")]
impl<W: Word> Backend<W> for backend_gpu::prelude::GpuEngine {
    type Lwe = backend_gpu::GpuLweCiphertext<W>;
    type Glwe = backend_gpu::GpuGlweCiphertext<W>;
}

/// Defines every test of the suite, on engines that `$engine` makes.
#[macro_export]
macro_rules! conformance_suite {
    ($engine:expr) => {
        $crate::conformance_suite!(@words words_32, u32, $engine);
        $crate::conformance_suite!(@words words_64, u64, $engine);
        $crate::conformance_suite!(@circuits $engine;
            every_table_is_right_at_every_input
            a_column_longer_than_a_batch_is_right
            sums_wrap_only_on_request
            repeated_doubling_is_refused_before_it_is_wrong
            random_chains_equal_clear_arithmetic
            comparisons_equal_rusts
            integers_have_rusts_operators
            the_edges_of_arithmetic_are_as_documented
            gates_and_counts_equal_the_clear_ones
            others_encrypt_with_the_public_key_and_results_shrink
            noise_is_refreshed_only_when_it_must_be
            correlated_inputs_stay_within_the_tracked_noise
            downloads_and_rerandomized_inputs_have_fresh_masks
            eight_threads_share_one_key
            mismatches_are_refused_with_their_values
            the_2_bit_set_answers_a_query
            the_4_bit_set_answers_a_query
            the_paired_set_answers_a_query
            the_6_bit_set_answers_a_query
        );
    };
    (@words $module:ident, $word:ty, $engine:expr) => {
        mod $module {
            use super::*;
            $crate::conformance_suite!(@engines $word, $engine;
                conversions_keep_every_bit
                linear_operations_on_lwe_ciphertexts
                linear_operations_on_lwe_vectors
                linear_operations_on_glwe_ciphertexts
                combinations_gather_scale_and_sum
                keyswitches_keep_the_message_and_equal_the_hosts
                keyswitch_noise_follows_the_formula
                bootstraps_read_the_table_and_its_opposite
                bootstrap_noise_follows_the_formula
                lookups_use_the_table_of_their_index
                paired_lookups_read_the_same_coefficients
                paired_noise_is_within_the_formula
                mismatched_shapes_are_refused_and_change_nothing
            );
        }
    };
    (@engines $word:ty, $engine:expr; $($test:ident)*) => {$(
        #[test]
        fn $test() {
            $crate::engines::$test::<$word, _>($crate::support::Rig::new($engine));
        }
    )*};
    (@circuits $engine:expr; $($test:ident)*) => {$(
        #[test]
        fn $test() {
            $crate::circuits::$test(|| $engine);
        }
    )*};
}
