//! TFHE parameter sets, checked for security and for their probability of failure.

mod stored;

pub use stored::{read_parameters, write_parameters};

use crate::gadget::Gadget;
use crate::noise::{self, Arithmetic};
use crate::security;
use specification::prelude::{
    DecompositionBaseLog, DecompositionLevelCount, GlweDimension, LweDimension, Noise,
    PolynomialSize, Variance,
};

/// Every parameter set fails at most this often for each lookup, as a power of two.
const LOG2_FAILURE_TARGET: f64 = -128.0;

/// The numbers in a TFHE parameter set, unchecked.
///
/// Words have 64 bits and keys are binary. Values rest under the flattened GLWE key, and a lookup
/// is a keyswitch to the LWE key and then a bootstrap. To write your own, change fields of
/// [`TfheParameters::settings`] and pass the result to [`TfheParameters::new`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TfheSettings {
    /// The width of the integers that a lookup takes: 2, 4, 6 or 8.
    pub message_bits: u32,
    /// The dimension `n` of the LWE key.
    pub lwe_dimension: LweDimension,
    /// The number of polynomials `k` in the GLWE key.
    pub glwe_dimension: GlweDimension,
    /// The size `N` of each polynomial in the GLWE key.
    pub polynomial_size: PolynomialSize,
    /// The noise of encryptions under the LWE key.
    pub lwe_noise: Noise,
    /// The noise of encryptions under the GLWE key.
    pub glwe_noise: Noise,
    /// The decomposition in the bootstrap.
    pub bootstrap: (DecompositionBaseLog, DecompositionLevelCount),
    /// The decomposition in the keyswitch.
    pub keyswitch: (DecompositionBaseLog, DecompositionLevelCount),
    /// Whether the bootstrap takes two bits of the LWE key at a time, so that `n` must be even.
    /// On the CPU that is faster only with `k = 1`, one level and `N` up to 8192.
    pub paired: bool,
}

/// A TFHE parameter set whose lookups fail with probability at most `2^-128`.
///
/// The default is [`Self::BITS_4`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TfheParameters(TfheSettings);

/// Why a parameter set was refused.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TfheParameterError {
    /// No named set has lookups that wide.
    #[error("no parameter set has lookups of {requested} bits: ask for 1 to 6")]
    #[non_exhaustive]
    Precision {
        /// The bits asked for.
        requested: u32,
    },
    /// A field is out of its range.
    #[error("`{field}` is {found}, but must be {allowed}")]
    #[non_exhaustive]
    Invalid {
        /// The field of [`TfheSettings`].
        field: &'static str,
        /// The field's value.
        found: String,
        /// The range that the field must be in.
        allowed: &'static str,
    },
    /// A key is below the security curve.
    #[error(
        "a key of dimension {dimension} with {noise:?} has less than 132 bits of security: \
         raise the dimension (to {} at least) or the noise",
        security::MIN_DIMENSION
    )]
    #[non_exhaustive]
    Insecure {
        /// The number of bits in the key.
        dimension: usize,
        /// The noise used with it.
        noise: Noise,
    },
    /// Lookups would fail too often.
    #[error("a lookup would fail with probability 2^{log2_probability:.1}, above 2^-128")]
    #[non_exhaustive]
    Unreliable {
        /// The base-2 logarithm of that probability.
        log2_probability: f64,
    },
}

crate::debug_as_message!(TfheParameterError);

impl TfheParameters {
    /// Lookups on 2 bits.
    pub const BITS_2: Self = Self::named(2, [879, 4, 512], [46, 17], [23, 1], [5, 3]);
    /// Lookups on 4 bits: the fastest for most work.
    pub const BITS_4: Self = Self::named(4, [918, 1, 2048], [45, 17], [23, 1], [4, 4]);
    /// Lookups on 4 bits, with a multi-bit bootstrap. On the CPU it is faster where each thread has
    /// several lookups to do at once. A lone lookup is slower there, and the key is larger.
    /// On a GPU it is faster for any batch.
    pub const BITS_4_PAIRED: Self = Self(TfheSettings {
        paired: true,
        keyswitch: (DecompositionBaseLog(3), DecompositionLevelCount(5)),
        ..Self::BITS_4.0
    });
    /// Lookups on 6 bits.
    pub const BITS_6: Self = Self::named(6, [1077, 1, 8192], [41, 3], [15, 2], [4, 5]);

    const fn named(
        message_bits: u32,
        [n, k, polynomial_size]: [usize; 3],
        [lwe_bound, glwe_bound]: [u32; 2],
        bootstrap: [usize; 2],
        keyswitch: [usize; 2],
    ) -> Self {
        Self(TfheSettings {
            message_bits,
            lwe_dimension: LweDimension(n),
            glwe_dimension: GlweDimension(k),
            polynomial_size: PolynomialSize(polynomial_size),
            lwe_noise: Noise::TUniform(lwe_bound),
            glwe_noise: Noise::TUniform(glwe_bound),
            bootstrap: (DecompositionBaseLog(bootstrap[0]), DecompositionLevelCount(bootstrap[1])),
            keyswitch: (DecompositionBaseLog(keyswitch[0]), DecompositionLevelCount(keyswitch[1])),
            paired: false,
        })
    }

    /// Returns the cheapest named set whose lookups take at least `bits` bits.
    pub fn for_bits(bits: u32) -> Result<Self, TfheParameterError> {
        match bits {
            1..=2 => Ok(Self::BITS_2),
            3..=4 => Ok(Self::BITS_4),
            5..=6 => Ok(Self::BITS_6),
            requested => Err(TfheParameterError::Precision { requested }),
        }
    }

    /// Accepts settings that are on the 132-bit curve and fail at most once in `2^128` lookups.
    pub fn new(settings: TfheSettings) -> Result<Self, TfheParameterError> {
        let parameters = Self::new_insecure(settings)?;
        let lwe = (settings.lwe_dimension.0, settings.lwe_noise);
        for (dimension, noise) in [lwe, (parameters.flat_dimension(), settings.glwe_noise)] {
            if !security::is_secure(dimension, noise, u64::BITS) {
                return Err(TfheParameterError::Insecure { dimension, noise });
            }
        }
        Ok(parameters)
    }

    /// Accepts settings as [`Self::new`] does, but does not check their security. Use this only in tests, which small
    /// keys make fast.
    pub fn new_insecure(settings: TfheSettings) -> Result<Self, TfheParameterError> {
        settings.check_ranges()?;
        let log2_probability = Self(settings).log2_failure_probability();
        if log2_probability > LOG2_FAILURE_TARGET {
            return Err(TfheParameterError::Unreliable { log2_probability });
        }
        Ok(Self(settings))
    }

    /// Returns the numbers in the parameter set.
    pub fn settings(&self) -> TfheSettings {
        self.0
    }

    /// Returns the width of the integers that a lookup takes.
    pub fn message_bits(&self) -> u32 {
        self.0.message_bits
    }

    /// Returns the most noise that a lookup's input may have, in standard deviations of a lookup's output. This is
    /// enough to pack two half-width values into one.
    pub fn max_noise(&self) -> f64 {
        f64::from(1 + (1 << (self.0.message_bits / 2)))
    }

    /// Returns the variance of the noise in a lookup's output.
    pub fn lookup_variance(&self) -> Variance {
        Variance(self.bootstrap_variance(Arithmetic::OURS))
    }

    /// Returns the base-2 logarithm of the chance that a lookup at [`Self::max_noise`] is wrong.
    pub fn log2_failure_probability(&self) -> f64 {
        self.log2_failure_with(Arithmetic::OURS)
    }

    fn flat_dimension(&self) -> usize {
        self.0.glwe_dimension.0 * self.0.polynomial_size.0
    }

    fn bootstrap_variance(&self, arithmetic: Arithmetic) -> f64 {
        let TfheSettings { glwe_dimension, polynomial_size, bootstrap, .. } = self.0;
        let gadget = Gadget::new(bootstrap.0, bootstrap.1);
        let key_variance = noise::fresh(self.0.glwe_noise, u64::BITS);
        let k = glwe_dimension.0;
        let size = polynomial_size.0;
        let n = self.0.lwe_dimension.0 as f64;
        match self.0.paired {
            true => n / 2.0 * noise::cmux_pair(k, size, gadget, key_variance, arithmetic),
            false => n * noise::cmux(k, size, gadget, key_variance, arithmetic),
        }
    }

    /// The variance at a lookup's modulus switch, beside that of its input.
    fn switching_variance(&self, arithmetic: Arithmetic) -> f64 {
        let TfheSettings { lwe_dimension: LweDimension(n), keyswitch, glwe_noise, .. } = self.0;
        let gadget = Gadget::new(keyswitch.0, keyswitch.1);
        let mut key_variance = noise::fresh(self.0.lwe_noise, u64::BITS);
        if arithmetic.narrows && noise::keyswitch_fits_32_bits(u64::BITS, n, gadget) {
            key_variance += noise::narrowing(n);
        }
        noise::keyswitch(self.flat_dimension(), gadget, key_variance)
            + noise::modulus_switch(n, self.0.polynomial_size.0)
            + noise::salt(self.flat_dimension(), noise::fresh(glwe_noise, u64::BITS))
    }

    fn log2_failure_with(&self, arithmetic: Arithmetic) -> f64 {
        let variance = self.max_noise().powi(2) * self.bootstrap_variance(arithmetic)
            + self.switching_variance(arithmetic);
        noise::log2_failure_probability(self.0.message_bits, variance)
    }
}

/// Like [`TfheParameters::max_noise`], for a table of only two boxes, whose width leaves room for
/// much more at the same probability of failure.
pub fn max_noise_of_a_bit(parameters: &TfheParameters) -> f64 {
    max_noise_of_bits(parameters, 1)
}

/// The most noise, in deviations of a lookup's output, with which a lookup in a table of `2^bits`
/// boxes fails with probability 2^-128. It is not a number if even no noise fails more often.
pub fn max_noise_of_bits(parameters: &TfheParameters, bits: u32) -> f64 {
    max_noise_of_margin(parameters, 0.25 / f64::from(1 << bits))
}

/// Like [`max_noise_of_bits`], for an input that is at least this fraction of the torus from the edges of its box.
pub fn max_noise_of_margin(parameters: &TfheParameters, margin: f64) -> f64 {
    // A Gaussian strays this many deviations less often than once in 2^128.
    const DEVIATIONS: f64 = 13.11;
    let room = (margin / DEVIATIONS).powi(2) - parameters.switching_variance(Arithmetic::OURS);
    (room / parameters.lookup_variance().0).sqrt()
}

impl Default for TfheParameters {
    fn default() -> Self {
        Self::BITS_4
    }
}

impl TfheSettings {
    fn check_ranges(&self) -> Result<(), TfheParameterError> {
        macro_rules! require {
            ($($field:ident),+: $holds:expr, $allowed:literal) => {$(
                if !$holds(self.$field) {
                    let (field, found) = (stringify!($field), format!("{:?}", self.$field));
                    return Err(TfheParameterError::Invalid { field, found, allowed: $allowed });
                }
            )+};
        }
        let size = |PolynomialSize(n)| n.is_power_of_two() && (1 << 9..=1 << 17).contains(&n);
        let law = |noise| match noise {
            Noise::Gaussian(Variance(variance)) => (0.0..=1.0).contains(&variance),
            Noise::TUniform(bound_log) => bound_log <= 62,
            _ => false,
        };
        let gadget = |(DecompositionBaseLog(base_log), DecompositionLevelCount(levels))| {
            (1..=64).contains(&usize::saturating_mul(base_log, levels))
        };
        require!(message_bits: |bits| matches!(bits, 2 | 4 | 6 | 8), "2, 4, 6 or 8");
        require!(lwe_dimension: |LweDimension(n)| (1..=4096).contains(&n), "from 1 to 4096");
        require!(lwe_dimension: |LweDimension(n)| !self.paired || n % 2 == 0, "even, to be paired");
        require!(glwe_dimension: |GlweDimension(k)| (1..=16).contains(&k), "from 1 to 16");
        require!(polynomial_size: size, "a power of two from 512 to 131072");
        require!(lwe_noise, glwe_noise: law, "a variance from 0 to 1, or at most TUniform(62)");
        require!(bootstrap, keyswitch: gadget, "a decomposition that keeps 1 to 64 bits");
        Ok(())
    }
}

#[cfg(test)]
mod tests;
