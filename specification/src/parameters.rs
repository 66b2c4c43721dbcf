//! Sizes and counts, each with a type of its own so that arguments cannot be swapped.

macro_rules! parameters {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);

        impl crate::violation::Quantity for $name {
            fn get(self) -> usize {
                self.0
            }
        }
    )*};
}

parameters! {
    /// The number of cleartexts in a vector.
    CleartextCount;
    /// The number of plaintexts in a vector.
    PlaintextCount;
    /// The number of LWE ciphertexts in a vector.
    LweCiphertextCount;
    /// The number of GLWE ciphertexts in a vector.
    GlweCiphertextCount;
    /// The number of words in the mask of an LWE ciphertext, and of bits in its key.
    LweDimension;
    /// The number of words in an LWE ciphertext: its dimension plus one.
    LweSize;
    /// The number of polynomials in the mask of a GLWE ciphertext, and in its key.
    GlweDimension;
    /// The number of polynomials in a GLWE ciphertext: its dimension plus one.
    GlweSize;
    /// The number of coefficients `N` of a polynomial modulo `X^N + 1`.
    PolynomialSize;
    /// The number of bits in one digit of a decomposition.
    DecompositionBaseLog;
    /// The number of digits in a decomposition.
    DecompositionLevelCount;
}

impl LweDimension {
    /// The dimension plus one.
    pub fn to_lwe_size(&self) -> LweSize {
        LweSize(self.0.saturating_add(1))
    }
}

impl LweSize {
    /// The size minus one.
    pub fn to_lwe_dimension(&self) -> LweDimension {
        LweDimension(self.0.saturating_sub(1))
    }
}

impl GlweDimension {
    /// The dimension plus one.
    pub fn to_glwe_size(&self) -> GlweSize {
        GlweSize(self.0.saturating_add(1))
    }
}

impl GlweSize {
    /// The size minus one.
    pub fn to_glwe_dimension(&self) -> GlweDimension {
        GlweDimension(self.0.saturating_sub(1))
    }
}

/// The public seed from which the masks of a seeded entity are expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CompressionSeed(pub u128);
