//! Bootstrap keys.

use super::*;
use crate::kernels::bootstrap::{FourierKey, GgswShape};
use rayon::prelude::*;
use std::marker::PhantomData;

/// The shape of a key, if it is within the size limit once expanded.
fn shape_of<W: Word>(
    (input_key, output_key): (&LweSecretKey<W>, &GlweSecretKey<W>),
    gadget: Gadget,
) -> Outcome<GgswShape> {
    let (polys, size) = (output_key.glwe_dimension().0 + 1, output_key.size);
    checked_count::<W>(&[input_key.lwe_dimension().0, gadget.level_count, polys, polys, size])?;
    Ok(GgswShape { polys, size, gadget })
}

impl DefaultEngine {
    fn encrypt_bootstrap_key<W: Word>(
        &mut self,
        (input_key, output_key): (&LweSecretKey<W>, &GlweSecretKey<W>),
        shape: GgswShape,
        rows: Rows<W>,
        noise: Noise,
    ) -> Outcome<CompressionSeed> {
        let plaintext = |row: usize, body: &mut [W]| {
            let (bit, level) = (row / shape.rows(), row % shape.rows() / shape.polys);
            let factor = input_key.expose_secret()[bit].times(shape.gadget.weight(level));
            body.fill(W::default());
            match output_key.expose_secret().chunks_exact(shape.size).nth(row % shape.polys) {
                Some(secret) => commons::word::add_scaled(body, secret, factor.opposite()),
                None => body[0] = factor,
            }
        };
        Ok(self.encryptor(noise)?.glwe(&self.spectra(output_key)?, rows, plaintext))
    }

    fn prepare_bootstrap_key<W: Word>(
        &mut self,
        shape: GgswShape,
        LweDimension(count): LweDimension,
        read: impl Fn(usize, &mut [W]) + Sync,
    ) -> Outcome<FftFourierLweBootstrapKey<W>> {
        if !shape.size.is_power_of_two() || shape.size < fft::MIN_SIZE {
            return Err(DefaultError::UnsupportedPolynomialSize(shape.size));
        }
        let key = FourierKey::new((self.isa, &mut self.ffts), shape, count, read)?;
        Ok(FftFourierLweBootstrapKey(key, PhantomData))
    }
}

impl<W: Word>
    LweBootstrapKeyGenerationImpl<LweSecretKey<W>, GlweSecretKey<W>, LweBootstrapKey<Vec<W>>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        input_key: &LweSecretKey<W>,
        output_key: &GlweSecretKey<W>,
        base_log: DecompositionBaseLog,
        level_count: DecompositionLevelCount,
        noise: Noise,
    ) -> Outcome<LweBootstrapKey<Vec<W>>> {
        let keys = (input_key, output_key);
        let shape = shape_of(keys, Gadget::new(base_log, level_count))?;
        let mut words = zeroed(&[input_key.lwe_dimension().0, shape.ggsw_words()])?;
        self.encrypt_bootstrap_key(keys, shape, Rows::Whole(&mut words), noise)?;
        Ok(LweBootstrapKey { words, shape })
    }
}

impl<W: Word>
    LweSeededBootstrapKeyGenerationImpl<LweSecretKey<W>, GlweSecretKey<W>, LweSeededBootstrapKey<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        input_key: &LweSecretKey<W>,
        output_key: &GlweSecretKey<W>,
        base_log: DecompositionBaseLog,
        level_count: DecompositionLevelCount,
        noise: Noise,
    ) -> Outcome<LweSeededBootstrapKey<W>> {
        let keys = (input_key, output_key);
        let shape = shape_of(keys, Gadget::new(base_log, level_count))?;
        let mut bodies = zeroed(&[input_key.lwe_dimension().0, shape.rows(), shape.size])?;
        let seed = self.encrypt_bootstrap_key(keys, shape, Rows::Bodies(&mut bodies), noise)?;
        Ok(LweSeededBootstrapKey { bodies, seed, shape })
    }
}

impl<W: Word>
    LweSeededBootstrapKeyToLweBootstrapKeyTransformationImpl<
        LweSeededBootstrapKey<W>,
        LweBootstrapKey<Vec<W>>,
    > for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: LweSeededBootstrapKey<W>,
    ) -> Outcome<LweBootstrapKey<Vec<W>>> {
        let (shape, expand) = (key.shape, key.expander());
        let mut words = zeroed(&[key.input_lwe_dimension().0, shape.ggsw_words()])?;
        let ggsws = words.par_chunks_exact_mut(shape.ggsw_words());
        ggsws.enumerate().for_each(|(index, ggsw)| expand(index, ggsw));
        Ok(LweBootstrapKey { words, shape })
    }
}

impl<S: Storage> LweBootstrapKeyCreationImpl<S, LweBootstrapKey<S>> for DefaultEngine {
    fn execute(
        &mut self,
        _: Checked,
        words: S,
        GlweSize(polys): GlweSize,
        PolynomialSize(size): PolynomialSize,
        base_log: DecompositionBaseLog,
        level_count: DecompositionLevelCount,
    ) -> Outcome<LweBootstrapKey<S>> {
        let shape = GgswShape { polys, size, gadget: Gadget::new(base_log, level_count) };
        Ok(LweBootstrapKey { words, shape })
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweBootstrapKeyConversionImpl<LweBootstrapKey<S>, FftFourierLweBootstrapKey<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweBootstrapKey<S>,
    ) -> Outcome<FftFourierLweBootstrapKey<W>> {
        self.prepare_bootstrap_key(key.shape, key.input_lwe_dimension(), reader(key.as_words()))
    }
}

impl<W: Word>
    LweSeededBootstrapKeyConversionImpl<LweSeededBootstrapKey<W>, FftFourierLweBootstrapKey<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSeededBootstrapKey<W>,
    ) -> Outcome<FftFourierLweBootstrapKey<W>> {
        self.prepare_bootstrap_key(key.shape, key.input_lwe_dimension(), key.expander())
    }
}
