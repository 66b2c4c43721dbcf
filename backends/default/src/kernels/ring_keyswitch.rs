//! A keyswitch of LWE ciphertexts whose key has a GLWE ciphertext for each run of the input key's coefficients.
//!
//! The inner product of a run of the mask with a run of the secret is the constant coefficient of a product of two
//! polynomials. So the key is `N` times smaller than a matrix of LWE ciphertexts, and the work is a few FFTs.

use crate::Shape;
use crate::rlwe::extraction::to_word;
use commons::fft::{Fft, add_product};
use commons::gadget::Gadget;
use commons::polynomial;
use commons::simd::Isa;
use std::iter::zip;
use std::sync::Arc;

/// The key, in the Fourier domain.
pub(crate) struct RingKey {
    isa: Isa,
    fft: Arc<Fft>,
    gadget: Gadget,
    /// The words in a row.
    width: usize,
    /// By run, then level, then polynomial.
    spectra: Vec<f64>,
}

impl RingKey {
    /// Transforms the raw words of a key, whose rows have a shape.
    pub(crate) fn new(isa: Isa, fft: Arc<Fft>, shape: Shape, words: &[u64]) -> Self {
        let mut scratch = fft.scratch();
        let mut spectra = vec![0.0; words.len()];
        for (spectrum, words) in zip(spectra.chunks_mut(shape.size), words.chunks(shape.size)) {
            let fractions = words.iter().map(|&word| word as i64 as f64 / 2f64.powi(64));
            fft.forward(isa, &Vec::from_iter(fractions), spectrum, &mut scratch);
        }
        Self { isa, fft, gadget: shape.gadget, width: shape.width(), spectra }
    }

    /// Writes the LWE ciphertext, under the flattened output key, of `body + <mask, input key>`.
    pub(crate) fn switch(&self, output: &mut [u64], mask: &[u64], body: u64) {
        let Self { isa, fft, gadget, width, .. } = self;
        let size = fft.size();
        let mut scratch = fft.scratch();
        let mut sums = vec![0.0; *width];
        let mut digits = vec![0.0; gadget.level_count * size];
        let mut spectrum = vec![0.0; size];
        for (run, rows) in zip(mask.chunks(size), self.spectra.chunks(gadget.level_count * width)) {
            digits.fill(0.0);
            for (index, &word) in run.iter().enumerate() {
                // `X^-i` is `-X^(N - i)`.
                let word = if index == 0 { word } else { word.wrapping_neg() };
                for (level, digit) in gadget.digits(word).enumerate() {
                    digits[level * size + (size - index) % size] = digit as f64;
                }
            }
            for (digits, row) in zip(digits.chunks(size), rows.chunks(*width)) {
                fft.forward(*isa, digits, &mut spectrum, &mut scratch);
                for (sum, key) in zip(sums.chunks_mut(size), row.chunks(size)) {
                    add_product(*isa, sum, &spectrum, key);
                }
            }
        }

        let mut glwe = Vec::with_capacity(*width);
        for sum in sums.chunks_mut(size) {
            fft.inverse(*isa, sum, &mut spectrum, &mut scratch);
            glwe.extend(spectrum.iter().map(|turns| to_word(turns - turns.round())));
        }
        glwe[width - size] = glwe[width - size].wrapping_add(body);
        polynomial::extract(output, &glwe, size, 0);
    }
}
