//! Samplers for the polynomials of CKKS, BGV and BFV. The secret ones are branch-free integer code.

use super::{MaskStream, SecretGenerator};
use crate::dispatch;
use crate::rns::Modulus;
use crate::simd::Isa;
use chacha20::rand_core::Rng;
use std::cell::Cell;
use zeroize::Zeroize;

/// The words of a mask that are drawn and checked at once: 960 whole blocks of the stream, and parts of two more.
const DRAWN_WORDS: usize = 1922;

const COIN_PAIRS: u32 = 21;
/// The variance of [`SecretGenerator::fill_binomial`], a deviation of 3.24.
pub const BINOMIAL_VARIANCE: f64 = COIN_PAIRS as f64 / 2.0;
/// The weight of each chunk of a flooding sample over the one before it, in bits.
pub const FLOOD_CHUNK_BITS: u32 = 32;
/// How many uniform numbers a flooding sample adds up. With 12, its deviation is the width of one.
pub const FLOOD_SUMMANDS: usize = 12;
/// How many deviations a flooding sample can be from 0. Unlike a Gaussian's, its tails end.
pub const FLOOD_REACH: f64 = FLOOD_SUMMANDS as f64 / 2.0;

impl SecretGenerator {
    /// Gives each run of outputs its own `DRAWS` random words.
    fn fill_runs<const DRAWS: usize>(
        &mut self,
        output: &mut [f64],
        run: usize,
        make: impl Fn([u64; DRAWS], &mut [f64]),
    ) {
        let mut draws = [[0; DRAWS]; 64];
        for output in output.chunks_mut(run * draws.len()) {
            self.0.fill_bytes(bytemuck::cast_slice_mut(draws.as_flattened_mut()));
            for (output, draws) in output.chunks_mut(run).zip(&draws) {
                make(draws.map(u64::from_le), output);
            }
        }
        draws.as_flattened_mut().zeroize();
    }

    /// Writes -1, 0 or 1: 16 ternary digits of a 126-bit fraction, which are within 2^-100 of uniform.
    pub fn fill_ternary(&mut self, output: &mut [f64]) {
        self.fill_runs(output, 16, |[high, low], output| {
            let mut fraction = u128::from(high) << 64 | u128::from(low);
            for value in output {
                fraction = (fraction & u128::MAX >> 2) * 3;
                *value = f64::from((fraction >> 126) as i32 - 1);
            }
        });
    }

    /// Writes -1 or 1 in `weight` places, and 0 in the others. Each place is taken with the chance that
    /// leaves all choices equally likely, to within 2^-46.
    pub fn fill_sparse(&mut self, output: &mut [f64], weight: usize) {
        let places = Cell::new(output.len() as u128);
        let missing = Cell::new(weight as i64);
        self.fill_runs(output, 1, |[draw], output| {
            let rank = ((u128::from(draw >> 1) * places.replace(places.get() - 1)) >> 63) as i64;
            let taken = ((rank - missing.get()) >> 63) & 1;
            missing.set(missing.get() - taken);
            output[0] = (taken * (1 - 2 * (draw & 1) as i64)) as f64;
        });
    }

    /// Writes centred binomial noise.
    pub fn fill_binomial(&mut self, output: &mut [f64]) {
        self.fill_runs(output, 1, |[draw], output| {
            let heads = (draw >> (64 - 2 * COIN_PAIRS)).count_ones();
            output[0] = f64::from(heads as i32 - COIN_PAIRS as i32);
        });
    }

    /// Writes one chunk of flooding noise: the sum of 12 uniform numbers of `bits` bits, from 1 to
    /// 32, less its mean. Weighted chunks add up to the same law on wider numbers, which is close to
    /// a Gaussian, and whose low bits are uniform however wide it is.
    pub fn fill_flood(&mut self, output: &mut [f64], bits: u32) {
        let mask = (1u64 << bits) - 1;
        self.fill_runs(output, 1, |draws: [u64; FLOOD_SUMMANDS / 2], output| {
            let sum: u64 = draws.iter().map(|draw| (draw & mask) + (draw >> 32 & mask)).sum();
            output[0] = (sum as i64 - (FLOOD_SUMMANDS / 2) as i64 * mask as i64) as f64;
        });
    }

    /// Writes real flooding noise of deviation 1, with every bit of a double: the sum of 12 uniform
    /// numbers from -1/2 to 1/2, which is within [`FLOOD_REACH`] of 0.
    pub fn fill_real_flood(&mut self, output: &mut [f64]) {
        self.fill_runs(output, 1, |draws: [u64; FLOOD_SUMMANDS], output| {
            // Twelve numbers of 59 bits add up without overflow.
            let sum: i64 = draws.iter().map(|&draw| draw as i64 >> 5).sum();
            output[0] = sum as f64 / (1u64 << 59) as f64;
        });
    }
}

impl MaskStream {
    /// Writes mask number `index` of uniform residues, each in the low bits of a little-endian word. It reads such words
    /// from byte `1 + 2^64 * index`, takes as many low bits as the modulus has, and skips those not below it.
    pub fn fill_residues(&self, isa: Isa, index: u64, modulus: Modulus, output: &mut [u64]) {
        let mut start = 1 + (u128::from(index) << 64);
        let mask = (1 << modulus.bits()) - 1;
        let excess = |word: u64| (modulus.0 - 1).wrapping_sub(u64::from_le(word) & mask) >> 63;
        let mut done = 0;
        while done < output.len() {
            let end = output.len().min(done + DRAWN_WORDS);
            let words = &mut output[done..end];
            self.fill_bytes(start, bytemuck::cast_slice_mut(words));
            start += size_of_val(words) as u128;
            // A prime is usually so near a power of two that no word is skipped.
            if dispatch!(isa, |_| words.iter().fold(0, |any, &word| any | excess(word))) == 0 {
                done = end;
                continue;
            }
            let drawn = done..end;
            for place in drawn {
                output[done] = output[place];
                done += usize::from(excess(output[done]) == 0);
            }
        }
    }
}
