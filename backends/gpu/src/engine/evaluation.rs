//! Keyswitching and bootstrapping.

use super::GpuEngine;
use crate::kernels::{Batch, KeyKind, as_many_as_fit};
use crate::{
    GpuFourierLweBootstrapKey, GpuGlweCiphertext, GpuGlweCiphertextVector, GpuLweCiphertext,
    GpuLweCiphertextVector, GpuLweKeyswitchKey, Outcome,
};
use commons::word::Word;
use gpu_sys::DeviceBuffer;
use specification::backend::{
    Checked, LweCiphertextDiscardingBootstrapImpl, LweCiphertextDiscardingKeyswitchImpl,
    LweCiphertextVectorDiscardingBootstrapImpl, LweCiphertextVectorDiscardingKeyswitchImpl,
    LweCiphertextVectorLookupImpl, LweCiphertextVectorPairedLookupImpl,
};
use specification::prelude::{LweBootstrapKeyEntity, LweLookup};

/// The most keyswitched ciphertexts that a lookup holds at once.
const LOOKUP_CHUNK: usize = 1 << 15;

macro_rules! evaluation {
    ($($host:ident: $gpu:ident, $tables:ident;)*) => { pastey::paste! {$(
        impl<W: Word> [<$host DiscardingKeyswitchImpl>]<GpuLweKeyswitchKey<W>, $gpu<W>, $gpu<W>>
            for GpuEngine
        {
            fn execute(
                &mut self,
                _: Checked,
                output: &mut $gpu<W>,
                input: &$gpu<W>,
                ksk: &GpuLweKeyswitchKey<W>,
            ) -> Outcome {
                let stream = &self.stream;
                let rows = 0..output.words.len() / ksk.width;
                let input = ksk.words.read(stream).and(input.words.read(stream))?;
                output.words.write(stream, |out| self.kernels.keyswitch(stream, out, (input, rows), ksk))
            }
        }

        impl<W: Word>
            [<$host DiscardingBootstrapImpl>]<GpuFourierLweBootstrapKey<W>, $tables<W>, $gpu<W>, $gpu<W>>
            for GpuEngine
        {
            fn execute(
                &mut self,
                _: Checked,
                output: &mut $gpu<W>,
                input: &$gpu<W>,
                acc: &$tables<W>,
                bsk: &GpuFourierLweBootstrapKey<W>,
            ) -> Outcome {
                let stream = &self.stream;
                let rows = 0..input.words.len() / (bsk.fourier.dimension + 1);
                bsk.words.read(stream)?;
                let input = input.words.read(stream)?;
                let tables = acc.words.read(stream)?;
                output.words.write(stream, |output| {
                    let batch = Batch { output, rows, input, tables, jobs: None, kind: KeyKind::Classic };
                    self.kernels.bootstrap(stream, batch, &bsk.fourier)
                })
            }
        }
    )*}};
}

evaluation! {
    LweCiphertext: GpuLweCiphertext, GpuGlweCiphertext;
    LweCiphertextVector: GpuLweCiphertextVector, GpuGlweCiphertextVector;
}

macro_rules! lookups {
    ($($engine:ident: |$this:pat_param| $kind:expr;)*) => {$(
        impl<W: Word>
            $engine<
                GpuLweKeyswitchKey<W>,
                GpuFourierLweBootstrapKey<W>,
                GpuGlweCiphertextVector<W>,
                GpuLweCiphertextVector<W>,
            > for GpuEngine
        {
            fn execute(
                &mut self,
                _: Checked,
                input: &GpuLweCiphertextVector<W>,
                acc: &GpuGlweCiphertextVector<W>,
                lookups: &[LweLookup],
                ksk: &GpuLweKeyswitchKey<W>,
                bsk: &GpuFourierLweBootstrapKey<W>,
            ) -> Outcome<GpuLweCiphertextVector<W>> {
                bsk.words.read(&self.stream)?;
                let input = input.words.read(&self.stream)?;
                let tables = acc.words.read(&self.stream)?;
                let count = lookups.len();
                let width = bsk.output_lwe_dimension().0 + 1;
                let mut total = 0;
                let job = |&LweLookup { table, outputs, stride }| {
                    total += outputs;
                    [table, total - outputs, outputs, stride].map(|field| field as u64)
                };
                let jobs = self.kernels.resident(&mut self.staging, lookups.iter().flat_map(job).collect())?;
                let $this = &*self;
                let kind = $kind;
                let mut words = self.allocate(&[total, width])?;
                let run = |output: &mut DeviceBuffer<W>, chunk: usize| {
                    let mut switched = DeviceBuffer::for_stream(&self.stream, chunk * ksk.width)?;
                    (0..count).step_by(chunk).try_for_each(|first| {
                        let rows = first..count.min(first + chunk);
                        self.kernels.keyswitch(&self.stream, &mut switched, (input, rows.clone()), ksk)?;
                        let input = &switched;
                        let jobs = Some(&*jobs);
                        let batch = Batch { output, rows, input, tables, jobs, kind };
                        self.kernels.bootstrap(&self.stream, batch, &bsk.fourier)
                    })
                };
                words.write(&self.stream, |output| {
                    as_many_as_fit(count.min(LOOKUP_CHUNK), |chunk| run(output, chunk))
                })?;
                Ok(GpuLweCiphertextVector { width, words })
            }
        }
    )*};
}

lookups! {
    LweCiphertextVectorLookupImpl: |_| KeyKind::Classic;
    LweCiphertextVectorPairedLookupImpl: |engine| KeyKind::MultiBit(engine.multi_bit_form);
}
