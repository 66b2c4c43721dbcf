//! Vectors under a key that several parties share: the steps of `pozzolan-multiparty`'s protocol, on vectors' types.

use crate::error::circuit::Outcome;
use crate::rlwe::keys::{VectorClientKey, VectorEvaluationKey, VectorPublicKey};
use backend_default::prelude::{RlweCiphertext, RlweEvaluationKey, RlwePlaintext};
use backend_default::rlwe::{joint, joint_relinearization};
use commons::rlwe::JointPlan;
use specification::prelude::{CompressionSeed, Fingerprint};

pub use crate::error::circuit::failed;

/// Samples a party's secret. Its public key is the party's share of the joint one, whose mask comes from `common`.
pub fn key_share(plan: &JointPlan, common: CompressionSeed) -> Outcome<VectorClientKey> {
    let (secret, public) = joint::key_share(plan, common).map_err(failed)?;
    Ok(VectorClientKey { secret, public: VectorPublicKey(public) })
}

/// Returns the joint key of all the shares, with `name` as its fingerprint. It has no key-switching keys.
pub fn join(
    plan: &JointPlan,
    shares: &[VectorPublicKey],
    name: Fingerprint,
) -> Outcome<VectorEvaluationKey> {
    let shares = Vec::from_iter(shares.iter().map(|share| &share.0));
    let public = joint::public_key(plan, &shares, name).map_err(failed)?;
    let keys = joint::empty_evaluation_key(&public);
    Ok(VectorEvaluationKey { slots: 0, public: VectorPublicKey(public), keys })
}

/// Returns one party's flooded share of the decryption of one ciphertext of a batch. `shifted` is the batch, plus any
/// plaintext that this party adds to the result.
pub fn decryption_share(
    plan: &JointPlan,
    key: &VectorClientKey,
    ciphertext: &RlweCiphertext,
    shifted: &RlweCiphertext,
    item: usize,
) -> Outcome<RlwePlaintext> {
    joint::decryption_share(plan, &key.secret, ciphertext, shifted, item).map_err(failed)
}

/// One party's secrets in the two rounds that make a joint relinearization key.
pub struct Relinearizer<'a>(joint_relinearization::Party<'a>);

impl<'a> Relinearizer<'a> {
    /// Returns the party with a share of the key and an ephemeral secret, for a key up to a level.
    pub fn new(share: &'a VectorClientKey, ephemeral: &'a VectorClientKey, level: usize) -> Self {
        Self(joint_relinearization::Party {
            secret: &share.secret,
            ephemeral: &ephemeral.secret,
            level,
        })
    }

    /// Returns the party's secret under its ephemeral one, for the first round.
    pub fn hidden_secret(&self, common: CompressionSeed) -> Outcome<RlweEvaluationKey> {
        self.0.hidden_secret(common).map_err(failed)
    }

    /// Returns zeros under the party's secret, for the first round.
    pub fn zeros(&self, common: CompressionSeed) -> Outcome<RlweEvaluationKey> {
        self.0.zeros(common).map_err(failed)
    }

    /// Returns the party's share of the key, from the sums of the first round.
    pub fn share(
        &self,
        common: CompressionSeed,
        first_round: [&RlweEvaluationKey; 2],
    ) -> Outcome<RlweEvaluationKey> {
        self.0.share(common, first_round).map_err(failed)
    }

    /// Returns the sum of one message from each party, as a key of that name.
    pub fn total(
        &self,
        messages: &[RlweEvaluationKey],
        name: Fingerprint,
    ) -> Outcome<RlweEvaluationKey> {
        self.0.total(messages, name).map_err(failed)
    }
}
