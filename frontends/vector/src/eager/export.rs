//! Taking a vector out of its evaluator.
//!
//! What an evaluator tracks of a vector follows from the constants that went into it: `7 * x + 3` on
//! `0..=100` has the range `3..=703`, the padding 3, and 7 times the noise of `x`. So a vector leaves with
//! each of those rounded.

use super::value::FheVector;
use crate::builder::Vector;
use backend_default::prelude::RlweCiphertext;
use backend_default::rlwe::joint;
use client::error::circuit::{CircuitError, Outcome};
use client::rlwe::element::Element;
use client::rlwe::keys::{EncryptedVector, VectorPublicKey};
use commons::rlwe::{JointPlan, Log2Bound, range_contains, rounded_range};
use specification::prelude::{RlweError, RlweValue, Sanitizing};

impl<T: Element> FheVector<T> {
    /// Copies the vector to host memory, where it can be saved, sent or decrypted.
    ///
    /// The copy is re-randomised, so that even `x - x` has a mask. Its range and its noise bound are rounded out to
    /// powers of two, as far as the parameters have room.
    pub fn download(&self) -> Result<EncryptedVector<T>, CircuitError> {
        if !self.has_encrypted_padding()?
            && let Some(vector) = unless_refused(self.round()?.export())?
        {
            return Ok(vector);
        }
        self.round_range()?.export()
    }

    /// Copies a final result to host memory as [`Self::download`] does, at the lowest level that holds it (ciphertext
    /// compression). With a level to spare, this also clears padding that depends on an encrypted value.
    pub fn shrink(&self) -> Result<EncryptedVector<T>, CircuitError> {
        // Clearing is not worth a bootstrap.
        let would_bootstrap = self.floor().is_some() && self.level()? == 0;
        if !(would_bootstrap && self.has_encrypted_padding()?)
            && let Some(vector) = unless_refused(self.round()?.export_low())?
        {
            return Ok(vector);
        }
        self.round_range()?.export_low()
    }

    /// Copies the vector to host memory with its noise flooded (circuit privacy).
    ///
    /// The key's owner then sees only the length, the values and `sanitizing`, and not how the vector was computed.
    /// This holds if the keys and the inputs were made honestly.
    pub fn sanitize(&self, sanitizing: Sanitizing) -> Result<EncryptedVector<T>, CircuitError> {
        let tracked = self.range()?;
        let declared = sanitizing.range;
        if !range_contains(declared, tracked) {
            return Err(RlweError::RangeTooNarrow { tracked, declared }.into());
        }
        T::check_range(declared)?;
        let repadded = self.assume_range(declared);
        let ciphertext = self.evaluator.public_key().sanitize(&repadded.bare()?, sanitizing)?;
        Ok(EncryptedVector { ciphertext, len: self.len(), padding: repadded.contents()?.padding })
    }

    /// Returns whether there are slots past the vector's end whose value is not public.
    fn has_encrypted_padding(&self) -> Outcome<bool> {
        Ok(self.contents()?.padding.is_none() && self.layout().span() > self.len())
    }

    /// Gives the same values a rounded range, and the padding that any vector in that range has.
    fn round(&self) -> Outcome<Self> {
        Ok(self.assume_range(rounded_range(self.evaluator.context(), self.range()?)))
    }

    /// Gives the same slots a rounded range, if their level holds that, and leaves the padding as it is.
    fn round_range(&self) -> Outcome<Self> {
        let range = rounded_range(self.evaluator.context(), self.range()?);
        let wider = self.apply(|builder, vector| {
            Ok(Vector { value: builder.ir.assume_range(vector.value, range)?, ..vector })
        });
        Ok(if unless_refused(wider.check())?.is_some() { wider } else { self.clone() })
    }

    fn mod_switch(&self, level: usize) -> Self {
        self.apply(|builder, vector| {
            Ok(Vector { value: builder.ir.mod_switch(vector.value, level)?, ..vector })
        })
    }

    /// Returns the vector's ciphertexts in host memory, as they are.
    fn bare(&self) -> Outcome<RlweCiphertext> {
        self.evaluator.device().download(&self.contents()?.ciphertext)
    }

    /// Exports at the lowest level that holds the values.
    fn export_low(&self) -> Outcome<EncryptedVector<T>> {
        for level in 0..self.contents()?.ciphertext.level() {
            if let Some(vector) = unless_refused(self.mod_switch(level).export())? {
                return Ok(vector);
            }
        }
        self.export()
    }

    fn export(&self) -> Outcome<EncryptedVector<T>> {
        let context = self.evaluator.context();
        let bare = self.bare()?;
        let exact = self.evaluator.public_key().rerandomize(&bare)?;
        // The bound becomes the noise of re-randomising, and that noise doubled some times. An integer's costs
        // no precision, so it moves in steps of four.
        let fresh = context.public_noise();
        let step = if context.is_approximate() { 1.0 } else { 2.0 };
        let doublings = step * ((Log2Bound(bare.noise_log2()) / fresh).0 / step).ceil().max(0.0);
        let stated = fresh + fresh * Log2Bound(doublings);
        let ciphertext = exact.clone().with_wider_noise_bound(stated.0).unwrap_or(exact);
        Ok(EncryptedVector { ciphertext, len: self.len(), padding: self.contents()?.padding })
    }
}

/// Returns a vector's ciphertexts at the level of a joint decryption. Parties that did the same to the same inputs get
/// the same bits.
///
/// Shares open every slot, so padding that depends on an encrypted value is cleared first.
pub fn joint_ciphertext<T: Element>(
    plan: &JointPlan,
    key: &VectorPublicKey,
    vector: &FheVector<T>,
) -> Outcome<RlweCiphertext> {
    let under = vector.evaluator.public_key();
    key.check(under.parameters().fingerprint(), under.fingerprint())?;
    let take_out = |vector: &FheVector<T>| -> Outcome<RlweCiphertext> {
        let level = plan.level.min(vector.contents()?.ciphertext.level());
        let ciphertext = vector.mod_switch(level).bare()?;
        joint::check(plan, &ciphertext)?;
        Ok(ciphertext)
    };
    let uncleared = take_out(vector)?;
    if !vector.has_encrypted_padding()? {
        return Ok(uncleared);
    }
    let cleared = vector.assume_range(vector.range()?);
    unless_refused(take_out(&cleared))?.ok_or(CircuitError::UnclearedPadding)
}

/// Turns a refusal for want of levels, range or room for noise into `None`, and keeps any other error.
fn unless_refused<T>(result: Outcome<T>) -> Outcome<Option<T>> {
    match result {
        Err(CircuitError::Rlwe(_)) => Ok(None),
        other => other.map(Some),
    }
}
