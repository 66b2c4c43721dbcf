//! Bounds in the canonical norm: the largest absolute value of a polynomial at a root of `X^N + 1`.
//!
//! That norm bounds every coefficient, adds under sums and multiplies under products, however the
//! operands are related. Chance enters only where a random polynomial is born, and each is past its
//! bound with probability below 2^-158.

use crate::random::BINOMIAL_VARIANCE;
use std::ops::{Add, Div, Mul};

/// A complex Gaussian passes this many times its RMS with probability `exp(-121)`, or 2^-174.5. A
/// polynomial has at most 2^16 values up to conjugation.
pub const TAIL: f64 = 11.0;
/// A product of two complex Gaussians passes this many times its RMS as rarely. Its tail is about `sqrt(pi x) exp(-2x)`.
const PRODUCT_TAIL: f64 = 64.0;

/// A number that is not negative, kept as its base-2 logarithm since moduli pass 2^1024.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Log2Bound(pub f64);

impl Log2Bound {
    /// Zero.
    pub const ZERO: Self = Self(f64::NEG_INFINITY);

    /// The size of a number.
    pub fn of(value: f64) -> Self {
        Self(libm::log2(value.abs()))
    }

    /// The number, if a double can hold it.
    pub fn value(self) -> f64 {
        libm::exp2(self.0)
    }

    /// The larger of two.
    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

impl Add for Log2Bound {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (low, high) = if self < other { (self, other) } else { (other, self) };
        if low == Self::ZERO { high } else { high * Self::of(1.0 + (low / high).value()) }
    }
}

#[allow(clippy::suspicious_arithmetic_impl, reason = "they are logarithms")]
impl Mul for Log2Bound {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[allow(clippy::suspicious_arithmetic_impl, reason = "they are logarithms")]
impl Div for Log2Bound {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

/// The bounds for one ring and plaintext modulus.
#[derive(Clone, Copy, Debug)]
pub struct NoiseModel {
    size: f64,
    /// What all noise is a multiple of: the plaintext modulus, or 1 for CKKS.
    unit: Log2Bound,
    /// How many secrets add up to the key, and how many noises to that of a public key.
    shares: f64,
}

impl NoiseModel {
    /// For `size` coefficients.
    pub fn new(size: usize, plaintext_modulus: Option<u64>) -> Self {
        let unit = Log2Bound::of(plaintext_modulus.unwrap_or(1) as f64);
        Self { size: size as f64, unit, shares: 1.0 }
    }

    /// For a key that is the sum of so many.
    #[must_use]
    pub fn joint(self, shares: usize) -> Self {
        Self { shares: shares as f64, ..self }
    }

    /// The norm of one party's secret. One in 55 is past it, and is sampled again.
    pub fn share(self) -> f64 {
        (2.0 * self.size / 3.0 * (libm::log(self.size / 2.0) + 4.0)).sqrt()
    }

    /// The norm of the whole key.
    pub fn secret(self) -> f64 {
        self.shares * self.share()
    }

    /// A polynomial of independent coefficients with this deviation.
    pub fn random(self, deviation: Log2Bound) -> Log2Bound {
        self.unit * deviation * Log2Bound::of(TAIL * self.size.sqrt())
    }

    /// An encoding with this many coefficients, which need not be random: for integers the whole
    /// message, and for CKKS its rounding.
    pub fn encoding(self, coefficients: usize) -> Log2Bound {
        self.unit * Log2Bound::of(coefficients as f64 / 2.0)
    }

    /// What encryption with the secret key adds.
    pub fn fresh(self) -> Log2Bound {
        self.random(Log2Bound::of(BINOMIAL_VARIANCE.sqrt()))
    }

    /// What encryption with the public key adds: `u e + e0 + e1 s`, divided by a prime and rounded.
    pub fn public(self, prime: Log2Bound) -> Log2Bound {
        let product =
            self.shares * PRODUCT_TAIL * self.size * (BINOMIAL_VARIANCE * 2.0 / 3.0).sqrt();
        let before =
            self.unit * Log2Bound::of(product) + self.fresh() * Log2Bound::of(1.0 + self.secret());
        before / prime + self.rounding(2)
    }

    /// What rounding a ciphertext adds. The errors in its masks are taken to be uniform.
    pub fn rounding(self, components: usize) -> Log2Bound {
        let powers = (1..components).map(|power| self.secret().powi(2 * power as i32));
        self.encoding(self.size as usize)
            + self.random(Log2Bound::of((powers.sum::<f64>() / 12.0).sqrt()))
    }

    /// The sum of each digit, taken to be uniform, times the noise in its row of a key.
    pub fn key_product(self, digits: impl Iterator<Item = Log2Bound>) -> Log2Bound {
        let squares = digits.fold(Log2Bound::ZERO, |sum, digit| sum + digit * digit);
        let each = self.shares * PRODUCT_TAIL * self.size * (BINOMIAL_VARIANCE / 12.0).sqrt();
        self.unit * Log2Bound::of(each) * Log2Bound(squares.0 / 2.0)
    }

    /// How many times as noisy a key is for having been made by several holders. Its noise is then `s e0 + u e1 + e2`, where
    /// `u` is made as the secret `s` is.
    pub(crate) fn joint_key_factor(self) -> Log2Bound {
        Log2Bound::of(if self.shares > 1.0 { 2.0 * self.secret() + 1.0 } else { 1.0 })
    }
}
