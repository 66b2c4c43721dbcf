//! Short public names for keys and parameter sets.

use std::fmt;

/// The public name of a key, a parameter set or a plan. A fingerprint is a hash of public data, and reveals nothing
/// about a secret.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint([u8; 16]);

impl Fingerprint {
    /// Returns the fingerprint that prints as these bytes.
    pub const fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// Returns the fingerprint's bytes, in the order that they print.
    pub const fn to_bytes(self) -> [u8; 16] {
        self.0
    }
}

/// Stored ledgers and joint keys are found under names made of this text, so it must never change.
impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
