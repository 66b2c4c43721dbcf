//! Markers for the law of a secret key's coefficients. Every TFHE key here is binary.

use crate::backend::EntitySeal;

/// A marker that names the law of a secret key's coefficients. Sealed.
pub trait KeyKind: EntitySeal + Sync + Clone {}

macro_rules! key_kinds {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name;
        impl EntitySeal for $name {}
        impl KeyKind for $name {}
    )*};
}

key_kinds! {
    /// Uniform on 0 and 1.
    BinaryKeyKind;
    /// Uniform on -1, 0 and 1.
    TernaryKeyKind;
    /// A rounded Gaussian.
    GaussianKeyKind;
    /// Uniform on all words.
    UniformKeyKind;
    /// All zero.
    ZeroKeyKind;
}
