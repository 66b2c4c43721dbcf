//! Circuit bootstrap keys of the wrong count, which no real backend can make, and their engine.

use specification::backend::*;
use specification::prelude::*;

#[derive(Debug)]
pub(super) struct Miscounted;

impl EntitySeal for Miscounted {}
impl EngineSeal for Miscounted {}

impl AbstractEntity for Miscounted {
    type Kind = LweCircuitBootstrapPrivateFunctionalPackingKeyswitchKeysKind;
}

impl Modular for Miscounted {
    fn word_bits() -> usize {
        64
    }
}

macro_rules! constants {
    ($($accessor:ident: $unit:ident($value:literal),)*) => {$(
        fn $accessor(&self) -> $unit {
            $unit($value)
        }
    )*};
}

impl LweCircuitBootstrapPrivateFunctionalPackingKeyswitchKeysEntity for Miscounted {
    constants! {
        input_lwe_dimension: LweDimension(32),
        output_glwe_dimension: GlweDimension(1),
        output_polynomial_size: PolynomialSize(32),
        decomposition_level_count: DecompositionLevelCount(1),
        decomposition_base_log: DecompositionBaseLog(1),
        key_count: FunctionalPackingKeyswitchKeyCount(5),
    }
}

impl AbstractEngine for Miscounted {
    type EngineError = std::fmt::Error;

    fn fork(&mut self) -> Result<Self, std::fmt::Error> {
        Ok(Self)
    }
}

impl<I: LweCiphertextEntity, O: GgswCiphertextEntity, K: LweBootstrapKeyEntity>
    LweCiphertextDiscardingCircuitBootstrapBooleanImpl<I, O, K, Self> for Miscounted
{
    fn execute(
        &mut self,
        _: Checked,
        _: &mut O,
        _: &I,
        _: DeltaLog,
        _: &K,
        _: &Self,
    ) -> Result<(), std::fmt::Error> {
        panic!("the keys were accepted")
    }
}
