//! The one bound that a frontend puts on an engine, for each family of schemes.

use crate::prelude::{
    Complex64, DefaultEngine, RlweCiphertext, RlweEvaluationKey, RlweParameters, RlwePlaintext,
};
use crate::{
    FftFourierLweBootstrapKey, GlweCiphertextVector, LweCiphertextVector, LweSeededBootstrapKey,
    LweSeededKeyswitchKey, PreparedLweKeyswitchKey,
};
use commons::word::Word;
use specification::prelude::{
    GlweCiphertextVectorConversionEngine, GlweCiphertextVectorEntity, LweBootstrapKeyEntity,
    LweCiphertextVectorCombinationEngine, LweCiphertextVectorConversionEngine,
    LweCiphertextVectorDiscardingKeyswitchEngine, LweCiphertextVectorEntity,
    LweCiphertextVectorLookupEngine, LweCiphertextVectorPairedLookupEngine, LweKeyswitchKeyEntity,
    LweSeededBootstrapKeyConversionEngine, LweSeededKeyswitchKeyConversionEngine,
    RlweCiphertextAdditionEngine, RlweCiphertextConcatenationEngine,
    RlweCiphertextConjugationEngine, RlweCiphertextConversionEngine, RlweCiphertextEntity,
    RlweCiphertextErrorDeclarationEngine, RlweCiphertextFullMultiplicationEngine,
    RlweCiphertextFusingAdditionEngine, RlweCiphertextHoistedRotationEngine,
    RlweCiphertextImaginaryUnitMultiplicationEngine, RlweCiphertextKeyswitchEngine,
    RlweCiphertextLeftRotationEngine, RlweCiphertextLevelDroppingEngine,
    RlweCiphertextModulusRaisingEngine, RlweCiphertextModulusSwitchEngine,
    RlweCiphertextMultiplicationEngine, RlweCiphertextNegationEngine,
    RlweCiphertextProductFinishingEngine, RlweCiphertextRangeDeclarationEngine,
    RlweCiphertextRelinearizationEngine, RlweCiphertextRescalingEngine,
    RlweCiphertextRightRotationEngine, RlweCiphertextRowSwapEngine,
    RlweCiphertextScaleReinterpretationEngine, RlweCiphertextSelectionEngine,
    RlweCiphertextSubtractionEngine, RlweCiphertextSumOfProductsEngine,
    RlweEvaluationKeyConversionEngine, RlweEvaluationKeyEntity, RlweEvaluationKeyMergingEngine,
    RlwePlaintextConversionEngine, RlwePlaintextEncodingEngine, RlwePlaintextEntity,
};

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
    > + LweCiphertextVectorPairedLookupEngine<
        Self::KeyswitchKey,
        Self::BootstrapKey,
        Self::Tables,
        Self::Vector,
    > + 'static
{
    /// LWE ciphertexts, where the backend computes on them.
    type Vector: LweCiphertextVectorEntity + 'static;
    /// GLWE ciphertexts, where the backend computes on them.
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

/// Names a backend's CKKS, BGV and BFV entities, and gathers the engines that move and evaluate them.
pub trait RlweBackend:
    RlweCiphertextConversionEngine<RlweCiphertext, Self::Ciphertext>
    + RlweCiphertextConversionEngine<Self::Ciphertext, RlweCiphertext>
    + RlwePlaintextConversionEngine<RlwePlaintext, Self::Plaintext>
    + RlwePlaintextConversionEngine<Self::Plaintext, RlwePlaintext>
    + RlwePlaintextEncodingEngine<RlweParameters, f64, Self::Plaintext>
    + RlwePlaintextEncodingEngine<RlweParameters, Complex64, Self::Plaintext>
    + RlwePlaintextEncodingEngine<RlweParameters, i64, Self::Plaintext>
    + RlwePlaintextEncodingEngine<RlweParameters, u64, Self::Plaintext>
    + RlweEvaluationKeyConversionEngine<RlweEvaluationKey, Self::Key>
    + RlweEvaluationKeyConversionEngine<Self::Key, RlweEvaluationKey>
    + RlweArithmetic<Self::Ciphertext, Self::Ciphertext>
    + RlweArithmetic<Self::Ciphertext, Self::Plaintext>
    + RlweArithmetic<Self::Ciphertext, f64>
    + RlweArithmetic<Self::Ciphertext, i64>
    + RlweCiphertextNegationEngine<Self::Ciphertext>
    + RlweCiphertextFullMultiplicationEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextRelinearizationEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextRescalingEngine<Self::Ciphertext>
    + RlweCiphertextModulusSwitchEngine<Self::Ciphertext>
    + RlweCiphertextLevelDroppingEngine<Self::Ciphertext>
    + RlweCiphertextLeftRotationEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextRightRotationEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextHoistedRotationEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextConjugationEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextRowSwapEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextKeyswitchEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextRangeDeclarationEngine<Self::Ciphertext>
    + RlweCiphertextErrorDeclarationEngine<Self::Ciphertext>
    + RlweCiphertextScaleReinterpretationEngine<Self::Ciphertext>
    + RlweCiphertextImaginaryUnitMultiplicationEngine<Self::Ciphertext>
    + RlweCiphertextProductFinishingEngine<Self::Ciphertext, Self::Key>
    + RlweCiphertextModulusRaisingEngine<Self::Ciphertext, Self::Key>
    + RlweEvaluationKeyMergingEngine<Self::Key>
    + RlweCiphertextConcatenationEngine<Self::Ciphertext>
    + RlweCiphertextSelectionEngine<Self::Ciphertext>
    + 'static
{
    /// A batch of ciphertexts, where the backend computes on them. Clones share their memory.
    type Ciphertext: RlweCiphertextEntity + Clone + 'static;
    /// A batch of plaintexts, where the backend computes on them.
    type Plaintext: RlwePlaintextEntity + 'static;
    /// An evaluation key, where the backend computes with it.
    type Key: RlweEvaluationKeyEntity + 'static;
    /// Whether the ciphertexts, the plaintexts and the keys are in the host's memory.
    const IS_HOST: bool;

    /// Returns the engine as one that captures graphs, if it is one.
    fn recorder(&mut self) -> Option<&mut RecorderOf<Self>>;
}

type RecorderOf<E> = dyn crate::rlwe::Recorder<
        <E as RlweBackend>::Ciphertext,
        <E as RlweBackend>::Plaintext,
        <E as specification::prelude::AbstractEngine>::EngineError,
    >;

/// The engines that take a ciphertext and one kind of operand.
pub trait RlweArithmetic<C: RlweCiphertextEntity, Operand>:
    RlweCiphertextAdditionEngine<C, Operand>
    + RlweCiphertextFusingAdditionEngine<C, Operand>
    + RlweCiphertextSubtractionEngine<C, Operand>
    + RlweCiphertextMultiplicationEngine<C, Operand>
    + RlweCiphertextSumOfProductsEngine<C, Operand>
{
}
