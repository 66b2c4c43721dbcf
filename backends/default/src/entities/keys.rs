//! Keyswitch and bootstrap keys, each in three forms: raw, seeded and prepared.

use super::storage::Storage;
use super::{entity, stored};
use crate::kernels::bootstrap::{FourierKey, GgswShape};
use crate::kernels::keyswitch::{KeyswitchShape, PreparedKey};
use commons::random::MaskStream;
use commons::word::Word;
use specification::prelude::*;
use std::marker::PhantomData;

stored! {
    /// A keyswitch key as raw words. Keyswitching with it is exact, and slower than with a
    /// [`PreparedLweKeyswitchKey`].
    LweKeyswitchKey { shape: KeyswitchShape }
}

/// A keyswitch key as a seed and one body for each row.
#[derive(Clone, PartialEq)]
pub struct LweSeededKeyswitchKey<W> {
    pub(crate) bodies: Vec<W>,
    pub(crate) seed: CompressionSeed,
    pub(crate) shape: KeyswitchShape,
}

/// A keyswitch key laid out for the CPU's matrix product.
#[derive(Clone, PartialEq)]
pub struct PreparedLweKeyswitchKey<W: Word>(pub(crate) PreparedKey<W>);

stored! {
    /// A bootstrap key as raw words. Convert it to an [`FftFourierLweBootstrapKey`] to use it.
    LweBootstrapKey { shape: GgswShape }
}

/// A bootstrap key as a seed and one body polynomial for each row.
#[derive(Clone, PartialEq)]
pub struct LweSeededBootstrapKey<W> {
    pub(crate) bodies: Vec<W>,
    pub(crate) seed: CompressionSeed,
    pub(crate) shape: GgswShape,
}

/// A bootstrap key in the Fourier domain, laid out for the CPU's blind rotation.
#[derive(Clone, PartialEq)]
pub struct FftFourierLweBootstrapKey<W>(pub(crate) FourierKey, pub(crate) PhantomData<W>);

/// A seeded key, which a backend can expand piece by piece.
pub trait Expand<W> {
    /// A function that takes an index and a buffer of whole ciphertexts, and writes that piece of
    /// the raw key, in pieces as long as the buffer.
    fn expander(&self) -> impl Fn(usize, &mut [W]) + Sync;
}

impl<W: Word> Expand<W> for LweSeededKeyswitchKey<W> {
    fn expander(&self) -> impl Fn(usize, &mut [W]) + Sync {
        expander(self.seed, &self.bodies, self.shape.output_dimension, 1)
    }
}

impl<W: Word> Expand<W> for LweSeededBootstrapKey<W> {
    fn expander(&self) -> impl Fn(usize, &mut [W]) + Sync {
        expander(self.seed, &self.bodies, self.shape.mask_words(), self.shape.size)
    }
}

fn expander<W: Word>(
    seed: CompressionSeed,
    bodies: &[W],
    mask_words: usize,
    body_words: usize,
) -> impl Fn(usize, &mut [W]) + Sync {
    let stream = MaskStream::new(seed);
    move |index, buffer| {
        let rows = buffer.chunks_exact_mut(mask_words + body_words);
        for (row, words) in (index * rows.len()..).zip(rows) {
            let (mask, body) = words.split_at_mut(mask_words);
            stream.fill(row, mask);
            body.copy_from_slice(&bodies[row * body_words..][..body_words]);
        }
    }
}

/// The accessors that every form of every key has, given its shape.
macro_rules! decomposition {
    ($($shape:tt)+) => {
        fn decomposition_base_log(&self) -> DecompositionBaseLog {
            DecompositionBaseLog(self.$($shape)+.gadget.base_log as usize)
        }

        fn decomposition_level_count(&self) -> DecompositionLevelCount {
            DecompositionLevelCount(self.$($shape)+.gadget.level_count)
        }
    };
}

macro_rules! keyswitch_accessors {
    ($($shape:tt)+) => {
        decomposition!($($shape)+);

        fn input_lwe_dimension(&self) -> LweDimension {
            LweDimension(self.$($shape)+.input_dimension)
        }

        fn output_lwe_dimension(&self) -> LweDimension {
            LweDimension(self.$($shape)+.output_dimension)
        }
    };
}

macro_rules! bootstrap_accessors {
    ($($shape:tt)+) => {
        decomposition!($($shape)+);

        fn glwe_dimension(&self) -> GlweDimension {
            GlweDimension(self.$($shape)+.polys - 1)
        }

        fn polynomial_size(&self) -> PolynomialSize {
            PolynomialSize(self.$($shape)+.size)
        }
    };
}

macro_rules! key {
    ($name:ident<$param:ident: $bound:ident> is $kind:ident, modulo $word:ty) => {
        entity! {
            $name<$param: $bound> is $kind, modulo $word;
            shows input_lwe_dimension, output_lwe_dimension, decomposition_base_log,
                decomposition_level_count
        }
    };
}

key!(LweKeyswitchKey<S: Storage> is LweKeyswitchKeyKind, modulo S::Word);
key!(LweSeededKeyswitchKey<W: Word> is LweSeededKeyswitchKeyKind, modulo W);
key!(PreparedLweKeyswitchKey<W: Word> is LweKeyswitchKeyKind, modulo W);
key!(LweBootstrapKey<S: Storage> is LweBootstrapKeyKind, modulo S::Word);
key!(LweSeededBootstrapKey<W: Word> is LweSeededBootstrapKeyKind, modulo W);
key!(FftFourierLweBootstrapKey<W: Word> is LweBootstrapKeyKind, modulo W);

impl<S: Storage> LweKeyswitchKeyEntity for LweKeyswitchKey<S> {
    keyswitch_accessors!(shape);
}

impl<W: Word> LweSeededKeyswitchKeyEntity for LweSeededKeyswitchKey<W> {
    keyswitch_accessors!(shape);

    fn compression_seed(&self) -> CompressionSeed {
        self.seed
    }
}

impl<W: Word> LweKeyswitchKeyEntity for PreparedLweKeyswitchKey<W> {
    keyswitch_accessors!(0.shape);
}

impl<S: Storage> LweBootstrapKeyEntity for LweBootstrapKey<S> {
    bootstrap_accessors!(shape);

    fn input_lwe_dimension(&self) -> LweDimension {
        LweDimension(self.as_words().len() / self.shape.ggsw_words())
    }
}

impl<W: Word> LweSeededBootstrapKeyEntity for LweSeededBootstrapKey<W> {
    bootstrap_accessors!(shape);

    fn input_lwe_dimension(&self) -> LweDimension {
        LweDimension(self.bodies.len() / (self.shape.rows() * self.shape.size))
    }

    fn compression_seed(&self) -> CompressionSeed {
        self.seed
    }
}

impl<W: Word> LweBootstrapKeyEntity for FftFourierLweBootstrapKey<W> {
    bootstrap_accessors!(0.shape);

    fn input_lwe_dimension(&self) -> LweDimension {
        LweDimension(self.0.input_dimension())
    }
}
