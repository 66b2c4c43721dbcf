//! The discrete Gaussian of differential privacy, sampled exactly.
//!
//! This is the method of Canonne, Kamath and Steinke (arXiv 2004.00010). It has only integers, so no rounding
//! bends the law. It rejects, so the time of one sample depends on its value.

use super::SecretGenerator;
use chacha20::rand_core::Rng;

impl SecretGenerator {
    /// A uniform number of up to 64 bits.
    pub fn bits(&mut self, count: u32) -> u64 {
        self.0.next_u64() & u64::MAX.unbounded_shr(64 - count)
    }

    /// A uniform number below a positive bound.
    fn below(&mut self, bound: u128) -> u128 {
        let count = u128::BITS - (bound - 1).leading_zeros();
        loop {
            let high = if count > 64 { self.bits(count - 64) } else { 0 };
            let draw = u128::from(high) << 64 | u128::from(self.bits(count.min(64)));
            if draw < bound {
                return draw;
            }
        }
    }

    /// True with probability `exp(-above / below)`.
    fn exponential_coin(&mut self, above: u128, below: u128) -> bool {
        // For `x` up to 1, the first of the coins `x`, `x/2`, `x/3`, ... to fail is at an odd place with chance `exp(-x)`.
        let mut small = |above: u128, below: u128| {
            let mut place = 1;
            while self.below(below * place) < above {
                place += 1;
            }
            place % 2 == 1
        };
        (0..above / below).all(|_| small(1, 1)) && small(above % below, below)
    }

    /// The integer `x` with probability in proportion to `exp(-x^2 / (2 sigma^2))`. `sigma` is below 2^48.
    pub fn discrete_gaussian(&mut self, sigma: u64) -> i64 {
        assert!((1..1 << 48).contains(&sigma), "callers bound the deviation");
        let sigma = u128::from(sigma);
        loop {
            // First a discrete Laplace sample of scale `sigma`, as a remainder, a quotient and a sign.
            let mut size = self.below(sigma);
            if !self.exponential_coin(size, sigma) {
                continue;
            }
            while self.exponential_coin(1, 1) {
                size += sigma;
            }
            let is_negative = self.bits(1) == 1;
            if !(is_negative && size == 0)
                && self.exponential_coin(size.abs_diff(sigma).pow(2), 2 * sigma * sigma)
            {
                return if is_negative { -(size as i64) } else { size as i64 };
            }
        }
    }
}
