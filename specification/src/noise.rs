//! Ways to say how much noise an encryption adds.

/// The spread of a random variable, as a fraction of the torus or in units of a modulus.
pub trait DispersionParameter: Copy {
    /// The variance, as a fraction of the torus squared.
    fn get_variance(&self) -> f64;

    /// The standard deviation, as a fraction of the torus.
    fn get_standard_dev(&self) -> f64 {
        self.get_variance().sqrt()
    }

    /// The base-2 logarithm of the standard deviation.
    fn get_log_standard_dev(&self) -> f64 {
        self.get_standard_dev().log2()
    }

    /// The variance of the integers modulo `2^log2_modulus`.
    fn get_modular_variance(&self, log2_modulus: u32) -> f64 {
        self.get_variance() * (2.0 * f64::from(log2_modulus)).exp2()
    }

    /// The standard deviation of the integers modulo `2^log2_modulus`.
    fn get_modular_standard_dev(&self, log2_modulus: u32) -> f64 {
        self.get_standard_dev() * f64::from(log2_modulus).exp2()
    }

    /// The base-2 logarithm of [`Self::get_modular_standard_dev`].
    fn get_modular_log_standard_dev(&self, log2_modulus: u32) -> f64 {
        self.get_log_standard_dev() + f64::from(log2_modulus)
    }
}

/// A variance, as a fraction of the torus squared.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Variance(pub f64);

/// A standard deviation, as a fraction of the torus.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct StandardDev(pub f64);

/// The base-2 logarithm of a [`StandardDev`].
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LogStandardDev(pub f64);

impl Variance {
    /// Makes a variance from a fraction of the torus squared.
    pub fn from_variance(variance: f64) -> Self {
        Self(variance)
    }

    /// Makes a variance from that of integers modulo `2^log2_modulus`.
    pub fn from_modular_variance(variance: f64, log2_modulus: u32) -> Self {
        Self(variance / (2.0 * f64::from(log2_modulus)).exp2())
    }
}

impl StandardDev {
    /// Makes a standard deviation from a fraction of the torus.
    pub fn from_standard_dev(deviation: f64) -> Self {
        Self(deviation)
    }

    /// Makes a standard deviation from that of integers modulo `2^log2_modulus`.
    pub fn from_modular_standard_dev(deviation: f64, log2_modulus: u32) -> Self {
        Self(deviation / f64::from(log2_modulus).exp2())
    }
}

impl LogStandardDev {
    /// Makes the value from the logarithm of a fraction of the torus.
    pub fn from_log_standard_dev(log_deviation: f64) -> Self {
        Self(log_deviation)
    }

    /// Makes the value from the logarithm of the standard deviation of integers modulo `2^log2_modulus`.
    pub fn from_modular_log_standard_dev(log_deviation: f64, log2_modulus: u32) -> Self {
        Self(log_deviation - f64::from(log2_modulus))
    }
}

impl DispersionParameter for Variance {
    fn get_variance(&self) -> f64 {
        self.0
    }
}

impl DispersionParameter for StandardDev {
    fn get_variance(&self) -> f64 {
        // The sign survives, so that engines refuse a negative deviation.
        self.0 * self.0.abs()
    }
}

impl DispersionParameter for LogStandardDev {
    fn get_variance(&self) -> f64 {
        (2.0 * self.0).exp2()
    }
}

/// The law of encryption noise. Any [`DispersionParameter`] converts to a Gaussian.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Noise {
    /// A rounded Gaussian, whose variance must be from 0 to 1. Sampling it is not constant-time.
    Gaussian(Variance),
    /// `TUniform(b)` is uniform on the integers from `-2^b` to `2^b`, with both ends at half
    /// weight. `b` must be at least 2 below the word's width. Sampling it is branch-free.
    TUniform(u32),
}

impl<D: DispersionParameter> From<D> for Noise {
    fn from(dispersion: D) -> Self {
        Self::Gaussian(Variance(dispersion.get_variance()))
    }
}
