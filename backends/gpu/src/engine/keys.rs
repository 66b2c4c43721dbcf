//! Conversions of keyswitch and bootstrap keys.

use super::{GpuEngine, downloads};
use crate::entities::{Fourier, Resident};
use crate::kernels::twiddles;
use crate::{GpuFourierLweBootstrapKey, GpuLweKeyswitchKey, Outcome};
use backend_default::{
    Expand, LweBootstrapKey, LweKeyswitchKey, LweSeededBootstrapKey, LweSeededKeyswitchKey, Shape,
    Storage, StorageMut, wrap,
};
use commons::gadget::Gadget;
use commons::word::Word;
use gpu_sys::{DeviceBuffer, Error};
use specification::backend::{
    Checked, LweBootstrapKeyConversionImpl, LweBootstrapKeyDiscardingConversionImpl,
    LweKeyswitchKeyConversionImpl, LweKeyswitchKeyDiscardingConversionImpl,
    LweSeededBootstrapKeyConversionImpl, LweSeededKeyswitchKeyConversionImpl,
};
use specification::prelude::{
    GlweDimension, LweBootstrapKeyEntity, LweDimension, LweKeyswitchKeyEntity,
    LweSeededBootstrapKeyEntity, LweSeededKeyswitchKeyEntity, PolynomialSize,
};

/// The kernels index one GGSW's coefficients with 32 bits.
const MAX_GGSW_WORDS: usize = 1 << 30;

downloads! {
    LweKeyswitchKey from GpuLweKeyswitchKey: |key|
    Shape { count: key.input_lwe_dimension().0, polys: key.width, size: 1, gadget: key.gadget }
}

downloads! {
    LweBootstrapKey from GpuFourierLweBootstrapKey: |key| {
        let Fourier { dimension, polys, size, gadget, .. } = key.fourier;
        Shape { count: dimension, polys, size, gadget }
    }
}

macro_rules! gadget {
    ($key:ident) => {
        Gadget::new($key.decomposition_base_log(), $key.decomposition_level_count())
    };
}

impl GpuEngine {
    /// The raw words of a seeded key: `count` pieces of `piece` words.
    fn expanded<W: Word>(
        &mut self,
        key: &impl Expand<W>,
        count: usize,
        piece: usize,
    ) -> Outcome<Resident<W>> {
        let mut words = self.allocate(&[count, piece])?;
        words.write(&self.stream, |buffer| self.staging.expand(buffer, piece, key.expander()))?;
        Ok(words)
    }

    /// A bootstrap key whose raw words come from `words(engine, words in a GGSW)`.
    fn bootstrap_key<W: Word>(
        &mut self,
        (dimension, k, size): (LweDimension, GlweDimension, PolynomialSize),
        gadget: Gadget,
        words: impl FnOnce(&mut Self, usize) -> Outcome<Resident<W>>,
    ) -> Outcome<GpuFourierLweBootstrapKey<W>> {
        let dimension = dimension.0;
        let polys = k.0 + 1;
        let size = size.0;
        let ggsw_words = gadget.level_count * polys * polys * size;
        if !size.is_power_of_two() || size < commons::fft::MIN_SIZE || ggsw_words > MAX_GGSW_WORDS {
            return Err(Error::UnsupportedKey { polynomial_size: size, ggsw_words });
        }
        let words = words(self, ggsw_words)?;
        let spectra = DeviceBuffer::for_stream(&self.stream, words.len() / 2)?;
        let twiddles = self.staging.buffer(&twiddles(size))?;
        let mut fourier = Fourier { dimension, polys, size, gadget, spectra, twiddles };
        self.kernels.transform_key(&self.stream, &mut fourier, words.valid()?)?;
        Ok(GpuFourierLweBootstrapKey { fourier, words })
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweKeyswitchKeyConversionImpl<LweKeyswitchKey<S>, GpuLweKeyswitchKey<W>> for GpuEngine
{
    fn execute(&mut self, _: Checked, key: &LweKeyswitchKey<S>) -> Outcome<GpuLweKeyswitchKey<W>> {
        let width = key.output_lwe_dimension().0 + 1;
        let words = self.uploaded(key.as_words())?;
        Ok(GpuLweKeyswitchKey { width, gadget: gadget!(key), words })
    }
}

impl<W: Word> LweSeededKeyswitchKeyConversionImpl<LweSeededKeyswitchKey<W>, GpuLweKeyswitchKey<W>>
    for GpuEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSeededKeyswitchKey<W>,
    ) -> Outcome<GpuLweKeyswitchKey<W>> {
        let width = key.output_lwe_dimension().0 + 1;
        let gadget = gadget!(key);
        let words = self.expanded(key, key.input_lwe_dimension().0 * gadget.level_count, width)?;
        Ok(GpuLweKeyswitchKey { width, gadget, words })
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweKeyswitchKeyDiscardingConversionImpl<LweKeyswitchKey<S>, GpuLweKeyswitchKey<W>>
    for GpuEngine
{
    fn execute(
        &mut self,
        _: Checked,
        output: &mut GpuLweKeyswitchKey<W>,
        input: &LweKeyswitchKey<S>,
    ) -> Outcome {
        self.upload(&mut output.words, input.as_words())
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweBootstrapKeyConversionImpl<LweBootstrapKey<S>, GpuFourierLweBootstrapKey<W>> for GpuEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweBootstrapKey<S>,
    ) -> Outcome<GpuFourierLweBootstrapKey<W>> {
        let shape = (key.input_lwe_dimension(), key.glwe_dimension(), key.polynomial_size());
        self.bootstrap_key(shape, gadget!(key), |engine, _| engine.uploaded(key.as_words()))
    }
}

impl<W: Word>
    LweSeededBootstrapKeyConversionImpl<LweSeededBootstrapKey<W>, GpuFourierLweBootstrapKey<W>>
    for GpuEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSeededBootstrapKey<W>,
    ) -> Outcome<GpuFourierLweBootstrapKey<W>> {
        let shape = (key.input_lwe_dimension(), key.glwe_dimension(), key.polynomial_size());
        self.bootstrap_key(shape, gadget!(key), |engine, ggsw| {
            engine.expanded(key, shape.0.0, ggsw)
        })
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweBootstrapKeyDiscardingConversionImpl<LweBootstrapKey<S>, GpuFourierLweBootstrapKey<W>>
    for GpuEngine
{
    fn execute(
        &mut self,
        _: Checked,
        output: &mut GpuFourierLweBootstrapKey<W>,
        input: &LweBootstrapKey<S>,
    ) -> Outcome {
        output.words.write(&self.stream, |words| {
            self.staging.upload(words, input.as_words())?;
            self.kernels.transform_key(&self.stream, &mut output.fourier, words)
        })
    }
}
