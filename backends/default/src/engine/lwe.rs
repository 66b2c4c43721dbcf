//! Encryption and decryption of LWE ciphertexts and their vectors.

use super::*;
use crate::kernels::encryption::decrypt_lwe;
use std::slice::{from_mut, from_ref};

impl DefaultEngine {
    fn encrypt_lwe<W: Word>(
        &mut self,
        key: &LweSecretKey<W>,
        words: &mut [W],
        plaintexts: &[W],
        noise: Noise,
    ) -> Outcome {
        self.encryptor(noise)?.lwe(key.expose_secret(), Rows::Whole(words), |row| plaintexts[row]);
        Ok(())
    }
}

impl<W: Word> LweCiphertextEncryptionImpl<LweSecretKey<W>, Plaintext<W>, LweCiphertext<Vec<W>>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSecretKey<W>,
        input: &Plaintext<W>,
        noise: Noise,
    ) -> Outcome<LweCiphertext<Vec<W>>> {
        let mut words = zeroed(&[key.lwe_dimension().0 + 1])?;
        self.encrypt_lwe(key, &mut words, from_ref(&input.0), noise)?;
        Ok(LweCiphertext { words })
    }
}

impl<W: Word>
    LweCiphertextVectorEncryptionImpl<
        LweSecretKey<W>,
        PlaintextVector<W>,
        LweCiphertextVector<Vec<W>>,
    > for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSecretKey<W>,
        input: &PlaintextVector<W>,
        noise: Noise,
    ) -> Outcome<LweCiphertextVector<Vec<W>>> {
        let width = key.lwe_dimension().0 + 1;
        let mut words = zeroed(&[input.0.len(), width])?;
        self.encrypt_lwe(key, &mut words, &input.0, noise)?;
        Ok(LweCiphertextVector { words, width })
    }
}

impl<W: Word, S: StorageMut<Word = W>>
    LweCiphertextDiscardingEncryptionImpl<LweSecretKey<W>, Plaintext<W>, LweCiphertext<S>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSecretKey<W>,
        output: &mut LweCiphertext<S>,
        input: &Plaintext<W>,
        noise: Noise,
    ) -> Outcome {
        self.encrypt_lwe(key, output.words.as_mut(), from_ref(&input.0), noise)
    }
}

impl<W: Word, S: StorageMut<Word = W>>
    LweCiphertextVectorDiscardingEncryptionImpl<
        LweSecretKey<W>,
        PlaintextVector<W>,
        LweCiphertextVector<S>,
    > for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSecretKey<W>,
        output: &mut LweCiphertextVector<S>,
        input: &PlaintextVector<W>,
        noise: Noise,
    ) -> Outcome {
        self.encrypt_lwe(key, output.words.as_mut(), &input.0, noise)
    }
}

impl<W: Word> LweCiphertextTrivialEncryptionImpl<Plaintext<W>, LweCiphertext<Vec<W>>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        LweSize(width): LweSize,
        input: &Plaintext<W>,
    ) -> Outcome<LweCiphertext<Vec<W>>> {
        Ok(LweCiphertext { words: trivial(from_ref(&input.0), width, 1)? })
    }
}

impl<W: Word>
    LweCiphertextVectorTrivialEncryptionImpl<PlaintextVector<W>, LweCiphertextVector<Vec<W>>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        LweSize(width): LweSize,
        input: &PlaintextVector<W>,
    ) -> Outcome<LweCiphertextVector<Vec<W>>> {
        Ok(LweCiphertextVector { words: trivial(&input.0, width, 1)?, width })
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweCiphertextDecryptionImpl<LweSecretKey<W>, LweCiphertext<S>, Plaintext<W>> for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSecretKey<W>,
        input: &LweCiphertext<S>,
    ) -> Outcome<Plaintext<W>> {
        let mut phase = W::default();
        decrypt_lwe(self.isa, key.expose_secret(), from_mut(&mut phase), input.as_words());
        Ok(Plaintext(phase))
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweCiphertextVectorDecryptionImpl<LweSecretKey<W>, LweCiphertextVector<S>, PlaintextVector<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSecretKey<W>,
        input: &LweCiphertextVector<S>,
    ) -> Outcome<PlaintextVector<W>> {
        let mut phases = zeroed(&[input.lwe_ciphertext_count().0])?;
        decrypt_lwe(self.isa, key.expose_secret(), &mut phases, input.as_words());
        Ok(PlaintextVector(phases.into()))
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweCiphertextDiscardingDecryptionImpl<LweSecretKey<W>, LweCiphertext<S>, Plaintext<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSecretKey<W>,
        output: &mut Plaintext<W>,
        input: &LweCiphertext<S>,
    ) -> Outcome {
        decrypt_lwe(self.isa, key.expose_secret(), from_mut(&mut output.0), input.as_words());
        Ok(())
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweCiphertextVectorDiscardingDecryptionImpl<
        LweSecretKey<W>,
        LweCiphertextVector<S>,
        PlaintextVector<W>,
    > for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSecretKey<W>,
        output: &mut PlaintextVector<W>,
        input: &LweCiphertextVector<S>,
    ) -> Outcome {
        decrypt_lwe(self.isa, key.expose_secret(), &mut output.0, input.as_words());
        Ok(())
    }
}

impl<Z: Storage, S: StorageMut<Word = Z::Word>>
    LweCiphertextVectorFusingRerandomizationImpl<GlweCiphertextVector<Z>, LweCiphertextVector<S>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        output: &mut LweCiphertextVector<S>,
        zeros: &GlweCiphertextVector<Z>,
        noise: Noise,
    ) -> Outcome {
        let (dimension, words) = (zeros.glwe_dimension().0, output.words.as_mut());
        let ring = (SecretSpectra::fft(&mut self.ffts, dimension, zeros.size)?, zeros.size);
        self.encryptor(noise)?.rerandomize(ring, zeros.as_words(), dimension, words);
        Ok(())
    }
}
