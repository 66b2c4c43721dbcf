//! Entities: data that engines act on. Their traits give shapes, never contents.
//!
//! A word `x` modulo `q` stands for the torus element `x / q`. Polynomials are taken modulo
//! `X^N + 1`, constant coefficient first.

use crate::backend::{EntitySeal, Modular};
use crate::parameters::*;
use std::fmt::Debug;

/// What all entities have in common. Sealed.
pub trait AbstractEntity: EntitySeal + Debug + Send + Sync {
    /// The one kind of entity that this type is.
    type Kind: EntityKindMarker;
}

/// A marker that names a kind of entity. Sealed.
pub trait EntityKindMarker: EntitySeal {}

macro_rules! entities {
    ($($(#[$doc:meta])* trait $name:ident $(: $parent:ident)? { $($item:item)* })*) => {
        pastey::paste! {$(
            #[doc = concat!("The kind of [`", stringify!($name), "`].")]
            #[derive(Clone, Copy, Debug)]
            pub struct [<$name:replace("Entity", "Kind")>];
            impl EntitySeal for [<$name:replace("Entity", "Kind")>] {}
            impl EntityKindMarker for [<$name:replace("Entity", "Kind")>] {}

            $(#[$doc])*
            pub trait $name:
                AbstractEntity<Kind = [<$name:replace("Entity", "Kind")>]> $(+ $parent)?
            {
                $($item)*
            }
        )*}
    };
}

/// Declares a key trait and its seeded twin, which has the same shape and a seed.
macro_rules! seeded_pair {
    ($(#[$doc:meta])* trait $name:ident, $seeded:ident { $($item:item)* }) => {
        entities! {
            $(#[$doc])*
            trait $name: Modular { $($item)* }

            #[doc = concat!("A [`", stringify!($name), "`] that keeps a seed for its masks.")]
            trait $seeded: Modular {
                $($item)*
                /// The seed of the masks.
                fn compression_seed(&self) -> CompressionSeed;
            }
        }
    };
}

entities! {
    /// A clear number, such as a factor to multiply a ciphertext by.
    trait CleartextEntity {}

    /// One or more cleartexts.
    trait CleartextVectorEntity {
        /// The number of cleartexts.
        fn cleartext_count(&self) -> CleartextCount;
    }

    /// A torus element, ready to be encrypted.
    trait PlaintextEntity {}

    /// One or more plaintexts.
    trait PlaintextVectorEntity {
        /// The number of plaintexts.
        fn plaintext_count(&self) -> PlaintextCount;
    }

    /// A secret vector of bits `s`.
    trait LweSecretKeyEntity {
        /// The number of bits.
        fn lwe_dimension(&self) -> LweDimension;
    }

    /// A secret vector of polynomials `S` with binary coefficients.
    trait GlweSecretKeyEntity {
        /// The number of polynomials.
        fn glwe_dimension(&self) -> GlweDimension;
        /// The number of coefficients in each.
        fn polynomial_size(&self) -> PolynomialSize;
    }

    /// A mask `a`, then a body `<a, s> + plaintext + noise`.
    trait LweCiphertextEntity: Modular {
        /// The number of words in the mask.
        fn lwe_dimension(&self) -> LweDimension;
    }

    /// One or more LWE ciphertexts of the same dimension, end to end.
    trait LweCiphertextVectorEntity: Modular {
        /// The number of words in each mask.
        fn lwe_dimension(&self) -> LweDimension;
        /// The number of ciphertexts.
        fn lwe_ciphertext_count(&self) -> LweCiphertextCount;
    }

    /// Mask polynomials `A`, then a body polynomial `<A, S> + plaintexts + noise`.
    trait GlweCiphertextEntity: Modular {
        /// The number of polynomials in the mask.
        fn glwe_dimension(&self) -> GlweDimension;
        /// The number of coefficients in each polynomial.
        fn polynomial_size(&self) -> PolynomialSize;
    }

    /// One or more GLWE ciphertexts of the same shape, end to end.
    trait GlweCiphertextVectorEntity: Modular {
        /// The number of polynomials in each mask.
        fn glwe_dimension(&self) -> GlweDimension;
        /// The number of coefficients in each polynomial.
        fn polynomial_size(&self) -> PolynomialSize;
        /// The number of ciphertexts.
        fn glwe_ciphertext_count(&self) -> GlweCiphertextCount;
    }
}

seeded_pair! {
    /// Encryptions of `s[i] / B^j` under an output key, for each input key bit `i` and level `j`.
    ///
    /// The raw order is `[i][j, from the level count down to 1][LWE ciphertext]`.
    trait LweKeyswitchKeyEntity, LweSeededKeyswitchKeyEntity {
        /// The dimension of the ciphertexts that it takes.
        fn input_lwe_dimension(&self) -> LweDimension;
        /// The dimension of the ciphertexts that it gives.
        fn output_lwe_dimension(&self) -> LweDimension;
        /// The number of levels.
        fn decomposition_level_count(&self) -> DecompositionLevelCount;
        /// The logarithm of the base `B`.
        fn decomposition_base_log(&self) -> DecompositionBaseLog;
    }
}

seeded_pair! {
    /// A GGSW encryption of each bit `s[i]` of an LWE key, under a GLWE key `S`.
    ///
    /// The raw order is `[i][j, from the level count down to 1][row][GLWE ciphertext]`. The last
    /// row encrypts `s[i] / B^j`, and each row `r` before it `-S[r] * s[i] / B^j`.
    trait LweBootstrapKeyEntity, LweSeededBootstrapKeyEntity {
        /// The dimension of the GLWE key.
        fn glwe_dimension(&self) -> GlweDimension;
        /// The polynomial size of the GLWE key.
        fn polynomial_size(&self) -> PolynomialSize;
        /// The dimension of the ciphertexts that it takes.
        fn input_lwe_dimension(&self) -> LweDimension;
        /// The dimension of the ciphertexts that it gives, which are under the flattened GLWE key.
        fn output_lwe_dimension(&self) -> LweDimension {
            LweDimension(self.glwe_dimension().0 * self.polynomial_size().0)
        }
        /// The logarithm of the base `B`.
        fn decomposition_base_log(&self) -> DecompositionBaseLog;
        /// The number of levels.
        fn decomposition_level_count(&self) -> DecompositionLevelCount;
    }
}
