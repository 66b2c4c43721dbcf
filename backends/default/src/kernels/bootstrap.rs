//! The bootstrap: modulus switch, blind rotation and extraction, on a key in the Fourier domain.

use super::fused::Fused;
use super::general::General;
use commons::fft::FftCache;
use commons::gadget::Gadget;
use commons::memory::{MemoryError, Pages};
use commons::modulus_switch::switch_modulus;
use commons::polynomial;
use commons::simd::Isa;
use commons::word::Word;
use rayon::prelude::*;

/// The shape of each GGSW ciphertext in a bootstrap key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct GgswShape {
    /// The GLWE dimension plus one.
    pub polys: usize,
    /// The polynomial size.
    pub size: usize,
    pub gadget: Gadget,
}

impl GgswShape {
    /// The number of GLWE ciphertexts.
    pub(crate) fn rows(self) -> usize {
        self.gadget.level_count * self.polys
    }

    pub(crate) fn glwe_words(self) -> usize {
        self.polys * self.size
    }

    pub(crate) fn mask_words(self) -> usize {
        self.glwe_words() - self.size
    }

    pub(crate) fn ggsw_words(self) -> usize {
        self.rows() * self.glwe_words()
    }
}

/// One way to do a blind rotation, with its own layout of the key.
pub(super) trait Rotation: Sync {
    /// The words of its accumulators.
    type Word: Word;

    /// Turns a GGSW of torus reals in raw order, which it may destroy, into its own layout.
    fn transform(&self, isa: Isa, ggsw: &mut [f64], spectrum: &mut [f64]);

    /// Multiplies each accumulator by `X^(Σ powers[i] * s[i])`, where GGSW `i` encrypts `s[i]`.
    /// `powers` has an equal share for each accumulator, and each is below `2N`.
    fn blind_rotate(&self, isa: Isa, key: &[f64], batch: &mut [Self::Word], powers: &[u32]);
}

#[derive(Clone)]
pub(super) enum Kernel {
    Fused(Fused),
    General(General),
}

/// A bootstrap key in the Fourier domain, for words of either width.
#[derive(Clone)]
pub(crate) struct FourierKey {
    pub shape: GgswShape,
    pub(super) kernel: Kernel,
    pub(super) spectra: Pages<f64>,
}

impl PartialEq for FourierKey {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.spectra == other.spectra
    }
}

impl FourierKey {
    /// Transforms `count` GGSWs, whose raw words `read(index, buffer)` gives. The polynomial size
    /// must be one that [`commons::fft`] has.
    pub(crate) fn new<W: Word>(
        (isa, ffts): (Isa, &mut FftCache),
        shape: GgswShape,
        count: usize,
        read: impl Fn(usize, &mut [W]) + Sync,
    ) -> Result<Self, MemoryError> {
        let words = shape.ggsw_words();
        let mut spectra = Pages::zeroed(&[count, words])?;
        let kernel = match Fused::new(shape) {
            Some(fused) => Kernel::Fused(fused),
            None => Kernel::General(General { shape, fft: ffts.get(shape.size) }),
        };
        let buffers = || (vec![W::default(); words], vec![0.0; words]);
        let ggsws = spectra.par_chunks_exact_mut(words).enumerate();
        ggsws.for_each_init(buffers, |(ggsw, reals), (index, spectrum)| {
            read(index, ggsw);
            reals.iter_mut().zip(ggsw).for_each(|(real, word)| *real = word.to_real());
            match &kernel {
                Kernel::Fused(fused) => fused.transform(isa, reals, spectrum),
                Kernel::General(general) => general.transform(isa, reals, spectrum),
            }
        });
        Ok(Self { shape, kernel, spectra })
    }

    pub(crate) fn input_dimension(&self) -> usize {
        self.spectra.len() / self.shape.ggsw_words()
    }

    /// Bootstraps a batch on this thread. `table(i)` is the accumulator of input `i`.
    pub(crate) fn bootstrap<'a, W: Word>(
        &self,
        isa: Isa,
        outputs: &mut [W],
        inputs: &[W],
        table: impl Fn(usize) -> &'a [W],
    ) {
        match &self.kernel {
            Kernel::Fused(fused) => self.bootstrap_with(fused, isa, outputs, inputs, table),
            Kernel::General(general) => self.bootstrap_with(general, isa, outputs, inputs, table),
        }
    }

    fn bootstrap_with<'a, W: Word, R: Rotation>(
        &self,
        rotation: &R,
        isa: Isa,
        outputs: &mut [W],
        inputs: &[W],
        table: impl Fn(usize) -> &'a [W],
    ) {
        let (size, glwe_words) = (self.shape.size, self.shape.glwe_words());
        let width = self.input_dimension() + 1;
        // Aligned, so that no vector of the accumulators straddles two cache lines.
        let mut storage = vec![R::Word::default(); inputs.len() / width * glwe_words + 16];
        let skip = storage.as_ptr().align_offset(64).min(16);
        let batch = &mut storage[skip..][..inputs.len() / width * glwe_words];
        let (mut powers, mut converted) = (vec![0; inputs.len()], vec![R::Word::default(); size]);
        for (index, acc) in batch.chunks_exact_mut(glwe_words).enumerate() {
            let powers = &mut powers[index * width..][..width];
            switch_modulus(&inputs[index * width..][..width], size, powers);
            let undo_body = (2 * size - powers[width - 1] as usize) % (2 * size);
            for (poly, source) in acc.chunks_exact_mut(size).zip(table(index).chunks_exact(size)) {
                for (converted, word) in converted.iter_mut().zip(source) {
                    *converted = R::Word::from_torus(word.to_torus());
                }
                polynomial::rotate(poly, &converted, undo_body);
            }
        }
        rotation.blind_rotate(isa, &self.spectra, batch, &powers);
        let outputs = outputs.chunks_exact_mut(self.shape.mask_words() + 1);
        for (output, acc) in outputs.zip(batch.chunks_exact(glwe_words)) {
            polynomial::extract_constant(output, acc, size);
        }
    }
}
