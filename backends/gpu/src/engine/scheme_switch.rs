//! From CKKS, BGV and BFV to TFHE. A sample takes a few dozen small FFTs, so the host computes it.

use super::{GpuEngine, host};
use crate::GpuLweCiphertextVector;
use crate::prelude::GpuRlweCiphertext;
use backend_default::Expand;
use backend_default::prelude::{
    GlweSeededCiphertextVector64, LweCiphertextVector64, RlweCiphertext,
};
use gpu_sys::Error;
use specification::backend::{Checked, Failure, RlweCiphertextToLweKeyswitchImpl};
use specification::prelude::{DecompositionBaseLog, DecompositionLevelCount};

type Key = GlweSeededCiphertextVector64;

impl RlweCiphertextToLweKeyswitchImpl<Key, GpuRlweCiphertext, GpuLweCiphertextVector<u64>>
    for GpuEngine
{
    fn execute(
        &mut self,
        checked: Checked,
        input: &GpuRlweCiphertext,
        factors: &[f64],
        key: &Key,
        level_count: DecompositionLevelCount,
        base_log: DecompositionBaseLog,
    ) -> Result<GpuLweCiphertextVector<u64>, Failure<Error>> {
        let input: RlweCiphertext = input
            .map_rows(|rows, ring, len| self.download_rows(rows, ring, len))
            .map_err(Failure::Engine)?;
        let switched = RlweCiphertextToLweKeyswitchImpl::execute(
            &mut host(),
            checked,
            &input,
            factors,
            key,
            level_count,
            base_log,
        );
        let samples: LweCiphertextVector64 = switched.map_err(|failure| match failure {
            Failure::Refused(reason) => Failure::Refused(reason),
            // The host's engine fails here only for memory.
            Failure::Engine(_) => {
                let words = factors.len() * key.shape().polys * key.shape().size;
                Failure::Engine(Error::HostMemory { bytes: words * size_of::<u64>() })
            }
        })?;
        let words = self.uploaded(samples.as_words()).map_err(Failure::Engine)?;
        Ok(GpuLweCiphertextVector { words, width: samples.shape().polys })
    }
}
