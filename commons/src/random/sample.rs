//! Samplers for key bits and noise.

use super::SecretGenerator;
use crate::word::Word;
use chacha20::rand_core::Rng;
use specification::prelude::{Noise, Variance};
use zeroize::Zeroize;

impl SecretGenerator {
    /// Writes a uniform bit to each word. Branch-free.
    pub fn fill_bits<W: Word>(&mut self, words: &mut [W]) {
        for words in words.chunks_mut(64) {
            let bits = self.0.next_u64();
            for (index, word) in words.iter_mut().enumerate() {
                *word = W::wrap(bits >> index & 1);
            }
        }
    }

    /// Writes an integer below `bound` to each word, which is uniform to within `bound / 2^128`.
    pub fn fill_below(&mut self, words: &mut [u64], bound: u64) {
        for word in words {
            let [low, high] = [(); 2].map(|()| u128::from(self.0.next_u64()) * u128::from(bound));
            *word = ((high + (low >> 64)) >> 64) as u64;
        }
    }

    /// Adds a sample to each word. The law must be one that the engines accept.
    pub fn add_noise<W: Word>(&mut self, words: &mut [W], noise: Noise) {
        match noise {
            Noise::Gaussian(Variance(variance)) => self.add_gaussian(words, variance.sqrt()),
            Noise::TUniform(bound_log @ ..=30) => self.add_tuniform::<W, u32>(words, bound_log),
            Noise::TUniform(bound_log) => self.add_tuniform::<W, u64>(words, bound_log),
            _ => unreachable!("{noise:?} has no sampler"),
        }
    }

    fn add_tuniform<W: Word, Draw: Word>(&mut self, words: &mut [W], bound_log: u32) {
        let mut draws = [Draw::default(); 128];
        for words in words.chunks_mut(draws.len()) {
            self.0.fill_bytes(bytemuck::cast_slice_mut(&mut draws[..words.len()]));
            for (word, draw) in words.iter_mut().zip(&draws) {
                *word = word.plus(W::wrap(tuniform(draw.little_endian().widen(), bound_log)));
            }
        }
        draws.zeroize();
    }

    /// Box and Muller's method.
    fn add_gaussian<W: Word>(&mut self, words: &mut [W], deviation: f64) {
        // A wide sample has more bits than a float. Were the low ones left at zero, the key would
        // follow by linear algebra modulo 2, so those under 2^-32 deviations are made uniform.
        let dither_bits = (deviation.log2() + f64::from(W::BITS) - 32.0) as u32;
        for pair in words.chunks_mut(2) {
            let radius = deviation * (-2.0 * libm::log(self.unit())).sqrt();
            let (sin, cos) = libm::sincos(std::f64::consts::TAU * self.unit());
            for (word, direction) in pair.iter_mut().zip([sin, cos]) {
                *word = word.plus(W::from_real(radius * direction));
                if dither_bits > 0 {
                    *word = word.plus(W::wrap(tuniform(self.0.next_u64(), dither_bits)));
                }
            }
        }
    }

    /// Uniform above 0 and up to 1.
    fn unit(&mut self) -> f64 {
        ((self.0.next_u64() >> 11) + 1) as f64 / (1u64 << 53) as f64
    }
}

/// Halving `bound_log + 2` uniform bits, and rounding up, reaches each end once and all else twice.
#[inline(always)]
fn tuniform(draw: u64, bound_log: u32) -> u64 {
    let bits = draw & (u64::MAX >> (62 - bound_log));
    ((bits >> 1) + (bits & 1)).wrapping_sub(1 << bound_log)
}
