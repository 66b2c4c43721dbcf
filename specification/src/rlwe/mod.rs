//! The vocabulary of CKKS, BGV and BFV.

mod error;
mod privacy;
mod range;

pub use error::RlweError;
pub use privacy::{PrivateValues, Sanitizing, SharedValues, SharingBudget};
pub use range::RlweRange;

use crate::fingerprint::Fingerprint;
use std::fmt;

/// How vectors are encrypted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RlweScheme {
    /// Approximate real or complex numbers. A product takes a level.
    Ckks {
        /// The base-2 logarithm of the scale at level 0.
        scale_bits: u32,
    },
    /// Exact integers. A product takes a level, so each is cheaper than the last.
    Bgv {
        /// How many values a slot can tell apart.
        plaintext_modulus: u64,
    },
    /// Exact integers. A product is slower than BGV's, and takes only noise.
    Bfv {
        /// How many values a slot can tell apart.
        plaintext_modulus: u64,
    },
}

impl RlweScheme {
    /// Returns the plaintext modulus, or `None` for CKKS.
    pub fn plaintext_modulus(self) -> Option<u64> {
        match self {
            Self::Ckks { .. } => None,
            Self::Bgv { plaintext_modulus } | Self::Bfv { plaintext_modulus } => {
                Some(plaintext_modulus)
            }
        }
    }
}

impl fmt::Display for RlweScheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ckks { .. } => "CKKS",
            Self::Bgv { .. } => "BGV",
            Self::Bfv { .. } => "BFV",
        })
    }
}

/// What the slots of a value have been multiplied by. Decoding divides by it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum RlweScale {
    /// The scale of a CKKS value.
    Real(f64),
    /// The scale of a BGV or BFV value, which is a unit modulo the plaintext modulus.
    Modular(u64),
}

impl fmt::Display for RlweScale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(scale) => write!(f, "2^{}", scale.log2()),
            Self::Modular(scale) => write!(f, "{scale}"),
        }
    }
}

/// How to encode values.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RlweEncoding {
    /// The range that the values are declared to lie in.
    pub range: RlweRange,
    /// The level, if not the highest.
    pub level: Option<usize>,
    /// The scale, if not the level's own (or 1, for BFV).
    pub scale: Option<RlweScale>,
    /// Whether the values repeat to fill the slots.
    pub periodic: bool,
}

impl RlweEncoding {
    /// Returns an encoding for values in `range`. The range is public, so take it from what the values could be, never
    /// from what they are. Unused slots hold the point of the range that is nearest to 0.
    pub fn new(range: impl Into<RlweRange>) -> Self {
        Self { range: range.into(), level: None, scale: None, periodic: false }
    }

    /// Encodes at this level.
    #[must_use]
    pub fn level(self, level: usize) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Encodes at this scale.
    #[must_use]
    pub fn scale(self, scale: RlweScale) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Repeats the values, whose number must be a power of two, through all the slots. The
    /// plaintext keeps only one period, so it is smaller by as much.
    #[must_use]
    pub fn periodic(self) -> Self {
        Self { periodic: true, ..self }
    }
}

/// One thing that an evaluation key can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RlweKeyUse {
    /// Turn the 3 components of a product into 2.
    Relinearize,
    /// Rotate left by this many slots.
    RotateLeft(usize),
    /// Rotate right by this many slots.
    RotateRight(usize),
    /// Conjugate complex slots, or swap the two rows of integer slots.
    Conjugate,
    /// Take ciphertexts from the secret key with this fingerprint.
    SwitchFrom(Fingerprint),
    /// Raise the modulus, through an ephemeral sparse secret. The parameters must be for bootstrapping.
    RaiseModulus,
}

impl fmt::Display for RlweKeyUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Relinearize => write!(f, "relinearize"),
            Self::RotateLeft(steps) => write!(f, "rotate left by {steps}"),
            Self::RotateRight(steps) => write!(f, "rotate right by {steps}"),
            Self::Conjugate => write!(f, "conjugate or swap rows"),
            Self::SwitchFrom(key) => write!(f, "switch from key {key}"),
            Self::RaiseModulus => write!(f, "raise the modulus"),
        }
    }
}
