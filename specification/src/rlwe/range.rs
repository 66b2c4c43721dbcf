//! What is declared of a vector's values.

use std::fmt;
use std::ops::RangeInclusive;

/// What every slot of a value lies in. Write it as `-1.0..=1.0` or `0..=100`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum RlweRange {
    /// Reals.
    Real {
        /// The least.
        min: f64,
        /// The greatest.
        max: f64,
    },
    /// Complex numbers.
    Complex {
        /// The greatest absolute value.
        radius: f64,
    },
    /// Integers. There may be as many of them as the plaintext modulus, wherever they start.
    Integer {
        /// The least.
        min: i64,
        /// The greatest.
        max: i64,
    },
    /// Integers modulo the plaintext modulus `t`. They decode from 0 up as `u64`, and from
    /// `-t/2` up as `i64`. Whatever is computed from them wraps too.
    Wrapping,
}

impl From<RangeInclusive<f64>> for RlweRange {
    fn from(range: RangeInclusive<f64>) -> Self {
        Self::Real { min: *range.start(), max: *range.end() }
    }
}

impl From<RangeInclusive<i64>> for RlweRange {
    fn from(range: RangeInclusive<i64>) -> Self {
        Self::Integer { min: *range.start(), max: *range.end() }
    }
}

impl fmt::Display for RlweRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real { min, max } => write!(f, "{min:?}..={max:?}"),
            Self::Complex { radius } => write!(f, "the disc of radius {radius:?}"),
            Self::Integer { min, max } => write!(f, "{min}..={max}"),
            Self::Wrapping => write!(f, "the residues of the plaintext modulus"),
        }
    }
}
