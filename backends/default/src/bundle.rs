//! The one bound that TFHE frontends put on an engine.

use crate::prelude::DefaultEngine;
use crate::{FftFourierLweBootstrapKey, LweSeededBootstrapKey, LweSeededKeyswitchKey};
use crate::{GlweCiphertextVector, LweCiphertextVector, PreparedLweKeyswitchKey};
use commons::word::Word;
use specification::prelude::*;

/// Names a backend's TFHE entities, and gathers the engines that move and evaluate them.
pub trait TfheBackend<W: Word = u64>:
    LweCiphertextVectorConversionEngine<LweCiphertextVector<Vec<W>>, Self::Vector>
    + LweCiphertextVectorConversionEngine<Self::Vector, LweCiphertextVector<Vec<W>>>
    + GlweCiphertextVectorConversionEngine<GlweCiphertextVector<Vec<W>>, Self::Tables>
    + LweSeededKeyswitchKeyConversionEngine<LweSeededKeyswitchKey<W>, Self::KeyswitchKey>
    + LweSeededBootstrapKeyConversionEngine<LweSeededBootstrapKey<W>, Self::BootstrapKey>
    + LweCiphertextVectorCombinationEngine<Self::Vector>
    + LweCiphertextVectorDiscardingKeyswitchEngine<Self::KeyswitchKey, Self::Vector, Self::Vector>
    + LweCiphertextVectorLookupEngine<
        Self::KeyswitchKey,
        Self::BootstrapKey,
        Self::Tables,
        Self::Vector,
    > + 'static
{
    /// LWE ciphertexts, where the backend computes on them.
    type Vector: LweCiphertextVectorEntity + 'static;
    /// GLWE ciphertexts, likewise.
    type Tables: GlweCiphertextVectorEntity + 'static;
    /// A keyswitch key, prepared for the backend.
    type KeyswitchKey: LweKeyswitchKeyEntity + 'static;
    /// A bootstrap key, prepared for the backend.
    type BootstrapKey: LweBootstrapKeyEntity + 'static;

    /// How many lookups it does at the same time. Circuits spend lookups to save depth by this.
    fn lanes(&self) -> usize;
}

impl<W: Word> TfheBackend<W> for DefaultEngine {
    type Vector = LweCiphertextVector<Vec<W>>;
    type Tables = GlweCiphertextVector<Vec<W>>;
    type KeyswitchKey = PreparedLweKeyswitchKey<W>;
    type BootstrapKey = FftFourierLweBootstrapKey<W>;

    fn lanes(&self) -> usize {
        rayon::current_num_threads()
    }
}
