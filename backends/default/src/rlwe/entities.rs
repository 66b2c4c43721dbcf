//! The entities, over any backend's rows.

use super::EvaluationKey;
use super::trimmed::Trimmed;
use commons::rlwe::{Context, RlweParameters, State};
use commons::rns::{Ring, Row};
use specification::backend::EntitySeal;
use specification::prelude::{
    AbstractEntity, CompressionSeed, EntityKindMarker, Fingerprint, RlweCiphertextEntity,
    RlweCiphertextKind, RlweEntity, RlweError, RlweEvaluationKeyEntity, RlweEvaluationKeyKind,
    RlweKeyUse, RlwePlaintextEntity, RlwePlaintextKind, RlwePublicKeyEntity, RlwePublicKeyKind,
    RlweRange, RlweScale, RlweScheme, RlweSecretKeyEntity, RlweSecretKeyKind, RlweValue,
};
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

/// Plaintexts or ciphertexts, as `K` says, in rows of type `R`.
#[derive(Clone, PartialEq)]
pub struct Batch<K, R> {
    pub(crate) state: State,
    /// By item, then component, then limb.
    pub(crate) rows: Vec<R>,
    /// A plaintext's rows have `N >> shrink` residues.
    pub(crate) shrink: u32,
    /// What the masks of a fresh ciphertext were expanded from.
    pub(crate) seed: Option<CompressionSeed>,
    /// What travels of a ciphertext that is trimmed, and that its rows were expanded from.
    pub(crate) trimmed: Option<Arc<Trimmed>>,
    kind: PhantomData<K>,
}

/// A batch of ciphertexts.
pub type Ciphertext<R> = Batch<RlweCiphertextKind, R>;
/// A batch of plaintexts.
pub type Plaintext<R> = Batch<RlwePlaintextKind, R>;

impl<K, R> Batch<K, R> {
    pub(crate) fn new(state: State, rows: Vec<R>) -> Self {
        assert_eq!(rows.len(), state.count * state.components * state.limb_count());
        Self { state, rows, shrink: 0, seed: None, trimmed: None, kind: PhantomData }
    }

    pub(crate) fn with_form(self, shrink: u32, seed: Option<CompressionSeed>) -> Self {
        Self { shrink, seed, ..self }
    }

    pub(crate) fn view(&self) -> View<'_, R> {
        View { state: &self.state, rows: &self.rows }
    }

    /// Its parameters.
    pub fn parameters(&self) -> RlweParameters {
        self.state.context.parameters()
    }

    /// Its bounds, with no rows and no seed.
    #[doc(hidden)]
    pub fn outline(&self) -> Batch<K, ()> {
        Batch::new(self.state.clone(), vec![(); self.rows.len()]).with_form(self.shrink, None)
    }

    /// Returns this value with a bound on its noise of at least `2^noise_log2`, if it still decrypts with that.
    #[doc(hidden)]
    pub fn with_wider_noise_bound(mut self, noise_log2: f64) -> Result<Self, RlweError> {
        self.state.noise.0 = self.state.noise.0.max(noise_log2);
        self.state = self.state.checked()?;
        Ok(self)
    }

    /// Returns its rows, by item, then component, then limb.
    #[doc(hidden)]
    pub fn rows(&self) -> &[R] {
        &self.rows
    }

    /// Returns the number of residues in each row.
    #[doc(hidden)]
    pub fn row_len(&self) -> usize {
        self.state.context.ring.size() >> self.shrink
    }

    /// Returns this value in other rows, which `convert(rows, length of each)` makes.
    #[doc(hidden)]
    pub fn map_rows<S, E>(
        &self,
        convert: impl FnOnce(&[R], &Ring, usize) -> Result<Vec<S>, E>,
    ) -> Result<Batch<K, S>, E> {
        let ring = &self.state.context.ring;
        let rows = convert(&self.rows, ring, self.row_len())?;
        let batch = Batch::new(self.state.clone(), rows).with_form(self.shrink, self.seed);
        Ok(Batch { trimmed: self.trimmed.clone(), ..batch })
    }
}

/// A borrowed batch of either kind.
pub struct View<'a, R> {
    pub(crate) state: &'a State,
    rows: &'a [R],
}

impl<'a, R> View<'a, R> {
    /// The rows of one polynomial. A batch of one stands for every item.
    pub(crate) fn polynomial(&self, item: usize, component: usize) -> &'a [R] {
        let State { count, components, .. } = self.state;
        let limbs = self.state.limb_count();
        &self.rows[(item % count * components + component) * limbs..][..limbs]
    }
}

/// The secret of CKKS, BGV or BFV. It is wiped when its last clone drops, and `Debug` shows none of it.
#[derive(Clone)]
pub struct RlweSecretKey {
    pub(crate) context: Arc<Context>,
    pub(crate) key: Fingerprint,
    pub(crate) coefficients: Row,
    /// For every limb up to the last special one.
    pub(crate) rows: Vec<Row>,
}

impl RlweSecretKey {
    /// Returns the secret itself, as its coefficients from the constant one up.
    pub fn expose_secret(&self) -> &[f64] {
        &self.coefficients
    }
}

/// Lets anyone encrypt for CKKS, BGV or BFV. Its file has a seed in place of its mask.
#[derive(Clone, PartialEq)]
pub struct RlwePublicKey {
    pub(crate) context: Arc<Context>,
    pub(crate) key: Fingerprint,
    pub(crate) seed: CompressionSeed,
    /// The body, then the mask, for each of [`Self::limbs`].
    pub(crate) rows: Vec<Row>,
}

impl RlwePublicKey {
    /// The limbs of each level that it serves, and the first special one. Encryption divides by that, which takes its
    /// noise down to a rounding's.
    pub(crate) fn limbs(context: &Context) -> Vec<usize> {
        (0..context.limb_count(context.public_level()))
            .chain(context.special.clone().take(1))
            .collect()
    }
}

macro_rules! keys {
    ($([$($generics:tt)*] $type:ty: $kind:ty, $name:literal, $entity:ident { $($more:item)* })*) => {$(
        crate::entities::entities!([$($generics)*] $type: $kind;);

        impl<$($generics)*> $type {
            /// Its parameters.
            pub fn parameters(&self) -> RlweParameters {
                self.context.parameters()
            }
        }

        impl<$($generics)*> RlweEntity for $type {
            fn scheme(&self) -> RlweScheme {
                self.context.settings.scheme
            }

            fn parameters_fingerprint(&self) -> Fingerprint {
                self.context.fingerprint
            }
        }

        impl<$($generics)*> $entity for $type {
            fn key_fingerprint(&self) -> Fingerprint {
                self.key
            }

            $($more)*
        }

        impl<$($generics)*> Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct($name).field("parameters", &self.context).finish_non_exhaustive()
            }
        }
    )*};
}

keys! {
    [] RlweSecretKey: RlweSecretKeyKind, "RlweSecretKey", RlweSecretKeyEntity {}
    [] RlwePublicKey: RlwePublicKeyKind, "RlwePublicKey", RlwePublicKeyEntity {}
    [R: Send + Sync] EvaluationKey<R>: RlweEvaluationKeyKind, "RlweEvaluationKey", RlweEvaluationKeyEntity {
        fn uses(&self) -> Vec<RlweKeyUse> {
            self.keys.keys().copied().collect()
        }
    }
}

impl<K, R> EntitySeal for Batch<K, R> {}

impl<K: EntityKindMarker + Send + Sync, R: Send + Sync> AbstractEntity for Batch<K, R> {
    type Kind = K;
}

impl<K, R> RlweEntity for Batch<K, R> {
    fn scheme(&self) -> RlweScheme {
        self.state.context.settings.scheme
    }

    fn parameters_fingerprint(&self) -> Fingerprint {
        self.state.context.fingerprint
    }
}

impl<K, R> RlweValue for Batch<K, R> {
    fn count(&self) -> usize {
        self.state.count
    }

    fn level(&self) -> usize {
        self.state.level
    }

    fn scale(&self) -> RlweScale {
        self.state.scale
    }

    fn range(&self) -> RlweRange {
        self.state.range
    }

    fn noise_log2(&self) -> f64 {
        self.state.noise.0
    }

    fn error_bound(&self) -> f64 {
        self.state.error_bound()
    }
}

impl<R: Send + Sync> RlwePlaintextEntity for Plaintext<R> {
    fn byte_count(&self) -> usize {
        self.rows.len() * (self.state.context.ring.size() >> self.shrink) * size_of::<f64>()
    }
}

impl<R: Send + Sync> RlweCiphertextEntity for Ciphertext<R> {
    fn component_count(&self) -> usize {
        self.state.components
    }

    fn key_fingerprint(&self) -> Fingerprint {
        self.state.key
    }
}

impl<K, R> Debug for Batch<K, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.state.fmt(f)
    }
}
