//! The blind rotation for every shape that the fused kernel does not cover, on concrete-fft and a
//! 64-bit accumulator.

use super::bootstrap::{GgswShape, Powers, Rotation};
use commons::fft::{self, Fft};
use commons::simd::Isa;
use commons::word::Word;
use commons::{dispatch, polynomial};
use std::sync::Arc;

/// The tables for one shape. A GGSW keeps its raw order, with a spectrum for each polynomial.
#[derive(Clone)]
pub(super) struct General {
    pub shape: GgswShape,
    pub fft: Arc<Fft>,
}

impl Rotation for General {
    type Word = u64;

    fn transform(&self, isa: Isa, ggsw: &mut [f64], spectrum: &mut [f64]) {
        let (size, mut scratch) = (self.shape.size, self.fft.scratch());
        for (poly, spectrum) in ggsw.chunks_exact(size).zip(spectrum.chunks_exact_mut(size)) {
            self.fft.forward(isa, poly, spectrum, &mut scratch);
        }
    }

    fn blind_rotate(&self, isa: Isa, key: &[f64], batch: &mut [u64], source: Powers) {
        let GgswShape { polys, size, gadget } = self.shape;
        let (glwe_words, mut scratch) = (self.shape.glwe_words(), self.fft.scratch());
        let (mut rotated, mut rests) = (vec![0; size], vec![0; size]);
        let (mut reals, mut spectrum) = (vec![0.0; size], vec![0.0; size]);
        let (mut sums, mut powers) = (vec![0.0; glwe_words], vec![0; batch.len() / glwe_words]);
        for (index, ggsw) in key.chunks_exact(self.shape.ggsw_words()).enumerate() {
            source(index, &mut powers);
            for (acc, &power) in batch.chunks_exact_mut(glwe_words).zip(&powers) {
                sums.fill(0.0);
                for (input, poly) in acc.chunks_exact(size).enumerate() {
                    dispatch!(isa, |_| {
                        polynomial::rotate(&mut rotated, poly, power);
                        for ((rest, new), &old) in rests.iter_mut().zip(&rotated).zip(poly) {
                            *rest = gadget.round(new.minus(old));
                        }
                    });
                    for row in ggsw.chunks_exact(glwe_words).skip(input).step_by(polys) {
                        dispatch!(isa, |_| {
                            for (real, rest) in reals.iter_mut().zip(&mut rests) {
                                *real = gadget.take_digit(rest) as f64;
                            }
                        });
                        self.fft.forward(isa, &reals, &mut spectrum, &mut scratch);
                        for (sum, key) in sums.chunks_exact_mut(size).zip(row.chunks_exact(size)) {
                            fft::add_product(isa, sum, &spectrum, key);
                        }
                    }
                }
                for (poly, sum) in acc.chunks_exact_mut(size).zip(sums.chunks_exact_mut(size)) {
                    self.fft.inverse(isa, sum, &mut reals, &mut scratch);
                    dispatch!(isa, |_| {
                        for (word, &real) in poly.iter_mut().zip(&reals) {
                            *word = word.plus(u64::from_real(real));
                        }
                    });
                }
            }
        }
    }
}
