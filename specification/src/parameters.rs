//! Sizes and counts, each with a type of its own so that arguments cannot be swapped.

macro_rules! parameters {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
    /// The number of encoders in a vector.
    EncoderCount;
    /// A number of ciphertexts of any kind.
    CiphertextCount;
    /// The number of LWE ciphertexts in a vector.
    LweCiphertextCount;
    /// The number of GLWE ciphertexts in a vector.
    GlweCiphertextCount;
    /// The number of GSW ciphertexts in a vector.
    GswCiphertextCount;
    /// The number of GGSW ciphertexts in a vector.
    GgswCiphertextCount;
    /// The position of an LWE ciphertext in a vector, from 0.
    LweCiphertextIndex;
    /// The number of encryptions of zero in a public key.
    LwePublicKeyZeroEncryptionCount;
    /// The number of private functional packing keyswitch keys in a set.
    FunctionalPackingKeyswitchKeyCount;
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
    /// The base-2 logarithm of a [`PolynomialSize`].
    PolynomialSizeLog;
    /// A number of polynomials.
    PolynomialCount;
    /// The power of `X` in a monomial.
    MonomialDegree;
    /// The position of a coefficient in a polynomial, from 0 for the constant one.
    MonomialIndex;
    /// The number of bits in one digit of a decomposition.
    DecompositionBaseLog;
    /// The number of digits in a decomposition.
    DecompositionLevelCount;
    /// The position in a word of a message's lowest bit, from 0.
    DeltaLog;
    /// The number of bits to extract from a ciphertext.
    ExtractedBitsCount;
    /// The base-2 logarithm of a number of lookup tables.
    LutCountLog;
    /// The number of leading bits that a modulus switch skips.
    ModulusSwitchOffset;
    /// The base-2 logarithm of the modulus of a ciphertext.
    CiphertextModulusLog;
}

/// The ciphertexts of a vector from the first index up to, but not including, the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LweCiphertextRange(pub usize, pub usize);

impl LweCiphertextRange {
    /// Returns whether the range starts before it ends, and so holds at least one ciphertext.
    pub fn is_ordered(&self) -> bool {
        self.0 < self.1
    }
}

impl PolynomialSize {
    /// The base-2 logarithm, rounded up.
    pub fn log2(&self) -> PolynomialSizeLog {
        PolynomialSizeLog((usize::BITS - self.0.saturating_sub(1).leading_zeros()) as usize)
    }
}

impl PolynomialSizeLog {
    /// Two to this power. It saturates.
    pub fn to_polynomial_size(&self) -> PolynomialSize {
        PolynomialSize(crate::violation::power_of_two(self.0))
    }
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
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct CompressionSeed(pub u128);
