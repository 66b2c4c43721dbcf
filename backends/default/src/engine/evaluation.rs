//! Keyswitching and bootstrapping. Batches spread over the threads.

use super::{DefaultEngine, Outcome, Owned};
use crate::entities::forms::Blank;
use crate::kernels::batch_size;
use crate::kernels::bootstrap::Table;
use crate::kernels::keyswitch::switch_exactly;
use crate::{
    FftFourierLweBootstrapKey, GlweCiphertext, GlweCiphertextVector, LweCiphertext,
    LweCiphertextVector, LweKeyswitchKey, PreparedLweKeyswitchKey, Shape, Storage, StorageMut,
};
use commons::simd::Isa;
use commons::word::Word;
use rayon::prelude::*;
use specification::backend::{
    Checked, LweCiphertextDiscardingBootstrapImpl, LweCiphertextDiscardingKeyswitchImpl,
    LweCiphertextVectorDiscardingBootstrapImpl, LweCiphertextVectorDiscardingKeyswitchImpl,
    LweCiphertextVectorLookupImpl, LweCiphertextVectorPairedLookupImpl,
};
use specification::prelude::{LweCiphertextVectorEntity, LweKeyswitchKeyEntity, LweLookup};

/// Runs `work(index of the first ciphertext, outputs, inputs)` on each batch of rows.
pub(super) fn in_batches<W: Word>(
    (outputs, output_width): (&mut [W], usize),
    inputs: &LweCiphertextVector<impl Storage<Word = W>>,
    work: impl Fn(usize, &mut [W], &[W]) + Sync,
) -> Outcome {
    let batch = batch_size(inputs.lwe_ciphertext_count().0);
    let inputs = inputs.as_words().par_chunks(batch * inputs.shape.polys);
    let batches = outputs.par_chunks_mut(batch * output_width).zip(inputs).enumerate();
    batches.with_max_len(1).for_each(|(index, (out, inputs))| work(index * batch, out, inputs));
    Ok(())
}

/// A form of keyswitch key that this engine can use.
pub trait HostKeyswitchKey: LweKeyswitchKeyEntity {
    /// `u32` or `u64`.
    type Word: Word;

    /// Switches a batch on this thread.
    fn switch(&self, isa: Isa, outputs: &mut [Self::Word], inputs: &[Self::Word]);
}

impl<S: Storage> HostKeyswitchKey for LweKeyswitchKey<S> {
    type Word = S::Word;

    fn switch(&self, isa: Isa, outputs: &mut [S::Word], inputs: &[S::Word]) {
        switch_exactly(isa, (self.shape.keyswitch(), self.as_words()), outputs, inputs);
    }
}

impl<W: Word> HostKeyswitchKey for PreparedLweKeyswitchKey<W> {
    type Word = W;

    fn switch(&self, isa: Isa, outputs: &mut [W], inputs: &[W]) {
        self.key.switch(isa, outputs, inputs);
    }
}

impl<K: HostKeyswitchKey, I: Storage<Word = K::Word>, O: StorageMut<Word = K::Word>>
    LweCiphertextDiscardingKeyswitchImpl<K, LweCiphertext<I>, LweCiphertext<O>> for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        output: &mut LweCiphertext<O>,
        input: &LweCiphertext<I>,
        ksk: &K,
    ) -> Outcome {
        ksk.switch(self.isa, output.words.as_mut(), input.as_words());
        Ok(())
    }
}

impl<K: HostKeyswitchKey, I: Storage<Word = K::Word>, O: StorageMut<Word = K::Word>>
    LweCiphertextVectorDiscardingKeyswitchImpl<K, LweCiphertextVector<I>, LweCiphertextVector<O>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        output: &mut LweCiphertextVector<O>,
        input: &LweCiphertextVector<I>,
        ksk: &K,
    ) -> Outcome {
        in_batches((output.words.as_mut(), output.shape.polys), input, |_, outputs, inputs| {
            ksk.switch(self.isa, outputs, inputs);
        })
    }
}

impl<W: Word, A: Storage<Word = W>, I: Storage<Word = W>, O: StorageMut<Word = W>>
    LweCiphertextDiscardingBootstrapImpl<
        FftFourierLweBootstrapKey<W>,
        GlweCiphertext<A>,
        LweCiphertext<I>,
        LweCiphertext<O>,
    > for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        output: &mut LweCiphertext<O>,
        input: &LweCiphertext<I>,
        acc: &GlweCiphertext<A>,
        bsk: &FftFourierLweBootstrapKey<W>,
    ) -> Outcome {
        bsk.key.bootstrap(output.words.as_mut(), (1, input.as_words()), false, |_| {
            acc.as_words().into()
        });
        Ok(())
    }
}

impl<W: Word, A: Storage<Word = W>, I: Storage<Word = W>, O: StorageMut<Word = W>>
    LweCiphertextVectorDiscardingBootstrapImpl<
        FftFourierLweBootstrapKey<W>,
        GlweCiphertextVector<A>,
        LweCiphertextVector<I>,
        LweCiphertextVector<O>,
    > for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        output: &mut LweCiphertextVector<O>,
        input: &LweCiphertextVector<I>,
        acc: &GlweCiphertextVector<A>,
        bsk: &FftFourierLweBootstrapKey<W>,
    ) -> Outcome {
        in_batches((output.words.as_mut(), output.shape.polys), input, |first, outputs, inputs| {
            let inputs = (inputs.len() / input.shape.polys, inputs);
            bsk.key.bootstrap(outputs, inputs, false, |index| acc.row(first + index).into());
        })
    }
}

macro_rules! lookups {
    ($($engine:ident: paired = $paired:literal;)*) => {$(
        impl<W: Word, A: Storage<Word = W>>
            $engine<
                PreparedLweKeyswitchKey<W>,
                FftFourierLweBootstrapKey<W>,
                GlweCiphertextVector<A>,
                LweCiphertextVector<Vec<W>>,
            > for DefaultEngine
        {
            fn execute(
                &mut self,
                _: Checked,
                input: &LweCiphertextVector<Vec<W>>,
                acc: &GlweCiphertextVector<A>,
                lookups: &[LweLookup],
                ksk: &PreparedLweKeyswitchKey<W>,
                bsk: &FftFourierLweBootstrapKey<W>,
            ) -> Outcome<LweCiphertextVector<Vec<W>>> {
                let width = bsk.shape.mask_words() + 1;
                let batch = batch_size(lookups.len());
                let count = |lookups: &[LweLookup]| lookups.iter().map(|lookup| lookup.outputs).sum();
                let mut vector = Owned::zeroed(Shape::row(width, 1).times(count(lookups)))?;
                let mut rest = vector.as_mut_words();
                let outputs = lookups.chunks(batch).map(|batch| rest.split_off_mut(..count(batch) * width));
                let outputs: Vec<_> = outputs.flatten().collect();
                let inputs = input.as_words().par_chunks(batch * input.shape.polys);
                let batches = outputs.into_par_iter().zip(inputs).zip(lookups.par_chunks(batch));
                batches.with_max_len(1).for_each(|(words, lookups)| {
                    commons::interrupt::check();
                    ksk.key.lookup(self.isa, (&bsk.key, $paired), words, |index| {
                        let LweLookup { table, outputs, stride } = lookups[index];
                        Table { words: acc.row(table), outputs, stride }
                    });
                });
                Ok(vector)
            }
        }
    )*};
}

lookups! {
    LweCiphertextVectorLookupImpl: paired = false;
    LweCiphertextVectorPairedLookupImpl: paired = true;
}
