//! Evaluation keys, over any backend's rows.

use commons::rlwe::{Context, Digits, KeySizing};
use commons::rns::{Automorphism, Ring};
use specification::prelude::{CompressionSeed, Fingerprint, RlweError, RlweKeyUse};
use std::collections::BTreeMap;
use std::sync::Arc;

/// One key that is to be made.
#[derive(Clone, Copy, Debug)]
pub struct KeyRequest {
    /// Its use, in normal form.
    pub purpose: RlweKeyUse,
    /// The highest level that it serves.
    pub level: usize,
    /// What chooses its digits, if the parameters do not.
    pub sizing: Option<KeySizing>,
}

impl KeyRequest {
    /// Returns the request for a key with the digits that the parameters give it.
    pub fn new(purpose: RlweKeyUse, level: usize) -> Self {
        Self { purpose, level, sizing: None }
    }
}

/// For each digit, an encryption of `P` times one key on the digit's limbs, under another key.
#[derive(Clone)]
pub(crate) struct SwitchKey<R> {
    pub digits: Digits,
    pub level: usize,
    pub seed: CompressionSeed,
    /// By digit, then body and mask, then limb: those of the level, and then the special ones.
    pub rows: Vec<R>,
    /// The automorphism that follows the keyswitch. The key leads to its inverse on the secret, so
    /// that it can come last, and rotations of one ciphertext can share their digits.
    pub automorphism: Option<Arc<Automorphism>>,
    /// In a key that raises the modulus, the one that first leads to the ephemeral secret.
    pub before: Option<Box<Self>>,
}

impl<R> SwitchKey<R> {
    /// With no seed or rows yet.
    pub(crate) fn new(
        context: &Context,
        purpose: RlweKeyUse,
        digits: Digits,
        level: usize,
    ) -> Self {
        let automorphism = context
            .power(purpose)
            .map(|power| Automorphism::new(power, context.ring.size()).into());
        Self {
            digits,
            level,
            seed: CompressionSeed(0),
            rows: Vec::new(),
            automorphism,
            before: None,
        }
    }

    /// The shape of a new key.
    pub(crate) fn outline(context: &Context, request: KeyRequest) -> Result<Self, RlweError> {
        let KeyRequest { purpose, level, sizing } = request;
        let highest = context.highest_level();
        (level <= highest).then_some(()).ok_or(RlweError::NoSuchLevel { level, highest })?;
        if purpose != RlweKeyUse::RaiseModulus {
            let digits = match sizing {
                Some(sizing) => sizing.digits(context, purpose, level),
                None => context.digits(purpose, level),
            };
            return Ok(Self::new(context, purpose, digits, level));
        }
        let what =
            "raise the modulus with these parameters: ask for `RlweParameters::bootstrapping`";
        context.require(context.settings.bootstrapping.is_some(), what)?;
        let [down, up] = context.raising_digits();
        let before = Some(Box::new(Self::new(context, purpose, down, 0)));
        Ok(Self { before, ..Self::new(context, purpose, up, highest) })
    }

    /// The limbs of each of its polynomials.
    pub(crate) fn own_limbs(&self, context: &Context) -> Vec<usize> {
        self.limbs(context.limb_count(self.level))
    }

    /// How many rows it has when it is whole.
    pub(crate) fn row_count(&self, context: &Context) -> usize {
        2 * self.digits.sets.len() * self.own_limbs(context).len()
            + self.before.as_ref().map_or(0, |key| key.row_count(context))
    }

    fn map_rows<S, E>(
        &self,
        convert: &mut impl FnMut(&[R]) -> Result<Vec<S>, E>,
    ) -> Result<SwitchKey<S>, E> {
        Ok(SwitchKey {
            digits: self.digits.clone(),
            level: self.level,
            seed: self.seed,
            rows: convert(&self.rows)?,
            automorphism: self.automorphism.clone(),
            before: self
                .before
                .as_ref()
                .map(|key| key.map_rows(convert).map(Box::new))
                .transpose()?,
        })
    }

    /// The limbs that it has for a ciphertext of `count`.
    pub(crate) fn limbs(&self, count: usize) -> Vec<usize> {
        (0..count).chain(self.digits.special.clone()).collect()
    }

    pub(crate) fn pair(&self, digit: usize, limb: usize) -> [&R; 2] {
        let special = &self.digits.special;
        let width = self.rows.len() / (2 * self.digits.sets.len());
        let index = if special.contains(&limb) { width - (special.end - limb) } else { limb };
        [0, 1].map(|part| &self.rows[(2 * digit + part) * width + index])
    }
}

impl<R: PartialEq> PartialEq for SwitchKey<R> {
    fn eq(&self, other: &Self) -> bool {
        (&self.digits, self.seed, &self.rows, &self.before)
            == (&other.digits, other.seed, &other.rows, &other.before)
    }
}

/// A key for each of some uses, in rows of type `R`.
#[derive(Clone, PartialEq)]
pub struct EvaluationKey<R> {
    pub(crate) context: Arc<Context>,
    pub(crate) key: Fingerprint,
    pub(crate) keys: BTreeMap<RlweKeyUse, SwitchKey<R>>,
}

impl<R> EvaluationKey<R> {
    /// Like [`Batch::map_rows`], for one use at a time.
    #[doc(hidden)]
    pub fn map_rows<S, E>(
        &self,
        mut convert: impl FnMut(&[R], &Ring, usize) -> Result<Vec<S>, E>,
    ) -> Result<EvaluationKey<S>, E> {
        let mut keys = BTreeMap::new();
        let ring = &self.context.ring;
        for (&purpose, key) in &self.keys {
            keys.insert(purpose, key.map_rows(&mut |rows| convert(rows, ring, ring.size()))?);
        }
        Ok(EvaluationKey { context: self.context.clone(), key: self.key, keys })
    }

    /// Returns the highest level that each of its keys serves.
    #[doc(hidden)]
    pub fn levels(&self) -> BTreeMap<RlweKeyUse, usize> {
        self.keys.iter().map(|(&purpose, key)| (purpose, key.level)).collect()
    }

    /// Returns the gadget decomposition of each of its keys.
    #[doc(hidden)]
    pub fn digits(&self) -> impl Iterator<Item = (RlweKeyUse, &Digits)> {
        self.keys.iter().map(|(&purpose, key)| (purpose, &key.digits))
    }

    /// Their uses together, each at its highest level.
    #[doc(hidden)]
    pub fn merge(inputs: &[&Self]) -> Result<Self, RlweError>
    where
        R: Clone,
    {
        let mut merged = (*inputs.first().ok_or(RlweError::Empty)?).clone();
        for Self { context, key, keys } in &inputs[1..] {
            merged.context.check_same(context)?;
            (*key == merged.key)
                .then_some(())
                .ok_or(RlweError::KeyMismatch { expected: merged.key, found: *key })?;
            for (purpose, key) in keys {
                if merged.keys.get(purpose).is_none_or(|known| known.level < key.level) {
                    merged.keys.insert(*purpose, key.clone());
                }
            }
        }
        merged.context.check_rows(&[merged
            .keys
            .values()
            .map(|key| key.row_count(&merged.context))
            .sum()])?;
        Ok(merged)
    }
}
