//! The public key that a server computes with.

use super::*;

/// Lets its holder compute on encrypted values, and never decrypt them.
///
/// It keeps seeds in place of its masks, so the default one takes 30 MB. An
/// [`Evaluator`](crate::prelude::Evaluator) expands it for one backend.
#[derive(Clone, Debug, PartialEq)]
pub struct EvaluationKey {
    pub(crate) public: PublicKey,
    pub(crate) keyswitch: LweSeededKeyswitchKey64,
    pub(crate) bootstrap: LweSeededBootstrapKey64,
}

impl EvaluationKey {
    /// The public key that it includes, which has its parameters and its fingerprint.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }
}
