//! Encryption and decryption of GLWE ciphertexts and their vectors.

use super::*;
use crate::kernels::encryption::decrypt_glwe;

impl DefaultEngine {
    fn encrypt_glwe<W: Word>(
        &mut self,
        key: &GlweSecretKey<W>,
        words: &mut [W],
        plaintexts: &[W],
        noise: Noise,
    ) -> Outcome {
        self.encryptor(noise)?.glwe(&self.spectra(key)?, Rows::Whole(words), |row, body| {
            body.copy_from_slice(&plaintexts[row * key.size..][..key.size]);
        });
        Ok(())
    }
}

/// One ciphertext and a vector differ only in how they record the shape that `key` gives.
macro_rules! encryption {
    ($($entity:ident: |$key:ident| { $($field:ident: $value:expr),* })*) => { pastey::paste! {$(
        impl<W: Word> [<$entity EncryptionImpl>]<GlweSecretKey<W>, PlaintextVector<W>, $entity<Vec<W>>>
            for DefaultEngine
        {
            fn execute(
                &mut self,
                _: Checked,
                $key: &GlweSecretKey<W>,
                input: &PlaintextVector<W>,
                noise: Noise,
            ) -> Outcome<$entity<Vec<W>>> {
                let mut words = zeroed(&[input.0.len(), $key.glwe_dimension().0 + 1])?;
                self.encrypt_glwe($key, &mut words, &input.0, noise)?;
                Ok($entity { words, $($field: $value),* })
            }
        }

        impl<W: Word, S: StorageMut<Word = W>>
            [<$entity DiscardingEncryptionImpl>]<GlweSecretKey<W>, PlaintextVector<W>, $entity<S>>
            for DefaultEngine
        {
            fn execute(
                &mut self,
                _: Checked,
                key: &GlweSecretKey<W>,
                output: &mut $entity<S>,
                input: &PlaintextVector<W>,
                noise: Noise,
            ) -> Outcome {
                self.encrypt_glwe(key, output.words.as_mut(), &input.0, noise)
            }
        }

        impl<W: Word, S: Storage<Word = W>>
            [<$entity DecryptionImpl>]<GlweSecretKey<W>, $entity<S>, PlaintextVector<W>>
            for DefaultEngine
        {
            fn execute(
                &mut self,
                _: Checked,
                key: &GlweSecretKey<W>,
                input: &$entity<S>,
            ) -> Outcome<PlaintextVector<W>> {
                let mut phases = zeroed(&[input.as_words().len() / (key.glwe_dimension().0 + 1)])?;
                decrypt_glwe(&self.spectra(key)?, &mut phases, input.as_words());
                Ok(PlaintextVector(phases.into()))
            }
        }

        impl<W: Word, S: Storage<Word = W>>
            [<$entity DiscardingDecryptionImpl>]<GlweSecretKey<W>, $entity<S>, PlaintextVector<W>>
            for DefaultEngine
        {
            fn execute(
                &mut self,
                _: Checked,
                key: &GlweSecretKey<W>,
                output: &mut PlaintextVector<W>,
                input: &$entity<S>,
            ) -> Outcome {
                decrypt_glwe(&self.spectra(key)?, &mut output.0, input.as_words());
                Ok(())
            }
        }
    )*}};
}

encryption! {
    GlweCiphertext: |key| { size: key.size }
    GlweCiphertextVector: |key| { width: key.expose_secret().len() + key.size, size: key.size }
}

impl<W: Word> GlweCiphertextTrivialEncryptionImpl<PlaintextVector<W>, GlweCiphertext<Vec<W>>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        GlweSize(polys): GlweSize,
        input: &PlaintextVector<W>,
    ) -> Outcome<GlweCiphertext<Vec<W>>> {
        let size = input.0.len();
        Ok(GlweCiphertext { words: trivial(&input.0, polys, size)?, size })
    }
}

impl<W: Word>
    GlweCiphertextVectorTrivialEncryptionImpl<PlaintextVector<W>, GlweCiphertextVector<Vec<W>>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        GlweSize(polys): GlweSize,
        count: GlweCiphertextCount,
        input: &PlaintextVector<W>,
    ) -> Outcome<GlweCiphertextVector<Vec<W>>> {
        let size = input.0.len() / count.0;
        let words = trivial(&input.0, polys, size)?;
        Ok(GlweCiphertextVector { words, width: polys * size, size })
    }
}
