//! Noise formulas for TFHE with binary keys. Variances are fractions of the torus squared, and
//! are averaged over keys.

use crate::gadget::Gadget;
use specification::prelude::{Noise, Variance};

/// The variance of rounding to 32 bits.
const ROUNDING_TO_32_BITS: f64 = 1.0 / 12.0 / (1u128 << 64) as f64;

/// What a backend's arithmetic adds to the noise of the scheme itself.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    /// The constant of [`fft_error`].
    pub fft_constant: f64,
    /// Whether it keeps 32 bits of accumulators and keyswitch keys, where
    /// [`accumulator_fits_32_bits`] and [`keyswitch_fits_32_bits`] allow.
    pub narrows: bool,
}

impl Arithmetic {
    /// What tfhe-rs's published failure probabilities assume.
    pub const PUBLISHED: Self = Self { fft_constant: 0.00705, narrows: false };
    /// Our kernels. The constant bounds what their tests measure, on every path of every backend.
    pub const OURS: Self = Self { fft_constant: 0.0105, narrows: true };
}

/// The variance of a fresh encryption modulo `2^word_bits`.
pub fn fresh(noise: Noise, word_bits: u32) -> f64 {
    match noise {
        Noise::Gaussian(Variance(variance)) => variance,
        Noise::TUniform(bound_log) => {
            let integers = ((2.0 * f64::from(bound_log) + 1.0).exp2() + 1.0) / 6.0;
            integers / (2.0 * f64::from(word_bits)).exp2()
        }
        _ => f64::NAN,
    }
}

/// How much an independent error in each word of a ciphertext grows on its way to the phase.
fn key_gain(dimension: usize) -> f64 {
    1.0 + dimension as f64 / 2.0
}

/// The expected sum of the squares of a word's digits.
fn digit_energy(gadget: Gadget) -> f64 {
    gadget.level_count as f64 * ((2.0 * f64::from(gadget.base_log)).exp2() + 2.0) / 12.0
}

/// The variance of the bits that a decomposition drops, times a key bit.
fn dropped(gadget: Gadget) -> f64 {
    (-2.0 * f64::from(gadget.kept_bits())).exp2() / 24.0
}

/// What a keyswitch adds, given the variance of each row of its key.
pub fn keyswitch(input_dimension: usize, gadget: Gadget, key_variance: f64) -> f64 {
    input_dimension as f64 * (digit_energy(gadget) * key_variance + dropped(gadget))
}

/// What the keyswitch from a ternary RLWE secret of `input_size` coefficients adds, given the variance of its key.
pub fn ring_keyswitch(
    input_size: usize,
    (glwe_dimension, polynomial_size): (usize, usize),
    gadget: Gadget,
    key_variance: f64,
) -> f64 {
    // Two thirds of that secret are not zero, and `dropped` is for a half.
    let of_each = digit_energy(gadget) * key_variance + 4.0 / 3.0 * dropped(gadget);
    // An external product sums `k + 1` polynomials at each level, and this one for each run.
    let products = input_size.div_ceil(polynomial_size) as f64 / (glwe_dimension + 1) as f64;
    let of_fft = Arithmetic::OURS.fft_constant * fft_error(glwe_dimension, polynomial_size, gadget);
    input_size as f64 * of_each + products * of_fft
}

/// What rounding an LWE ciphertext to 32 bits adds.
pub fn narrowing(dimension: usize) -> f64 {
    key_gain(dimension) * ROUNDING_TO_32_BITS
}

/// Whether a keyswitch key has 32 bits already, or rounding it to them adds under 1/64 of what its
/// decomposition does. Every backend must ask this, or their keyswitches would differ.
pub fn keyswitch_fits_32_bits(word_bits: u32, output_dimension: usize, gadget: Gadget) -> bool {
    word_bits == 32 || 64.0 * digit_energy(gadget) * narrowing(output_dimension) <= dropped(gadget)
}

/// Whether a 32-bit accumulator adds at most 1/4 of what the decomposition does.
pub fn accumulator_fits_32_bits(gadget: Gadget) -> bool {
    gadget.kept_bits() <= 30
}

/// What the centred modulus switch adds.
pub fn modulus_switch(dimension: usize, polynomial_size: usize) -> f64 {
    dimension as f64 / (48.0 * (2.0 * polynomial_size as f64).powi(2))
}

/// What floating point adds to one external product, divided by a backend's constant. The
/// exponents are Zama's fit. The error is relative to the torus, so the word's width plays no part.
pub fn fft_error(glwe_dimension: usize, polynomial_size: usize, gadget: Gadget) -> f64 {
    let k = glwe_dimension as f64;
    let n = polynomial_size as f64;
    let levels = gadget.level_count as f64;
    let digit_times_epsilon = f64::from(gadget.base_log) - 53.0;
    (2.0 * digit_times_epsilon).exp2()
        * (levels * (k + 1.0)).powf(1.01827)
        * k.powf(1.22003)
        * n.powf(2.22003)
}

/// What each CMux of a blind rotation adds, given the variance of each row of the key.
pub fn cmux(
    glwe_dimension: usize,
    polynomial_size: usize,
    gadget: Gadget,
    key_variance: f64,
    arithmetic: Arithmetic,
) -> f64 {
    cmux_parts(glwe_dimension, polynomial_size, gadget, key_variance, arithmetic).iter().sum()
}

/// The most that each two bits of a paired key add. The CPU multiplies each of their three GGSWs by
/// `X^a - 1`, which doubles its variance, and three times in four one of them passes on the
/// dropped bits, doubled likewise. Three separate CMuxes add less.
pub fn cmux_pair(
    glwe_dimension: usize,
    polynomial_size: usize,
    gadget: Gadget,
    key_variance: f64,
    arithmetic: Arithmetic,
) -> f64 {
    let [of_key, of_rounding] =
        cmux_parts(glwe_dimension, polynomial_size, gadget, key_variance, arithmetic);
    6.0 * of_key + 3.0 * of_rounding
}

/// The part of [`cmux`] that grows with the GGSW, and the part that comes from rounding the accumulator.
fn cmux_parts(
    glwe_dimension: usize,
    polynomial_size: usize,
    gadget: Gadget,
    key_variance: f64,
    arithmetic: Arithmetic,
) -> [f64; 2] {
    let flat = glwe_dimension * polynomial_size;
    let narrows = arithmetic.narrows && accumulator_fits_32_bits(gadget);
    // A narrow accumulator rounds each product, and makes the dropped bits discrete, which costs as
    // much again.
    [
        (flat + polynomial_size) as f64 * digit_energy(gadget) * key_variance
            + arithmetic.fft_constant * fft_error(glwe_dimension, polynomial_size, gadget),
        key_gain(flat) * dropped(gadget) + if narrows { 2.0 * narrowing(flat) } else { 0.0 },
    ]
}

/// What re-randomising adds, given the variance of the public key's noise and of the fresh noise.
pub fn rerandomization(dimension: usize, variance: f64) -> f64 {
    (1.0 + dimension as f64) * variance
}

/// The circuits make each lookup's mask unique with a serial number of this many hexadecimal digits,
/// each the weight of one re-randomised zero.
pub const SALT_DIGITS: usize = 12;

/// The most that those zeros add, given the same variance.
pub fn salt(dimension: usize, variance: f64) -> f64 {
    (SALT_DIGITS * 15 * 15) as f64 * rerandomization(dimension, variance)
}

/// `log2` of the chance that Gaussian noise moves a message, under one padding bit, out of its box.
pub fn log2_failure_probability(message_bits: u32, variance: f64) -> f64 {
    let half_box = (-f64::from(message_bits + 2)).exp2();
    libm::erfc(half_box / (2.0 * variance).sqrt()).log2()
}
