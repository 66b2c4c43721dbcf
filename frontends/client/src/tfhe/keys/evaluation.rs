//! The public key that a server computes with.

use crate::tfhe::keys::public::PublicKey;
use backend_default::prelude::{LweSeededBootstrapKey64, LweSeededKeyswitchKey64};

/// A key that lets its holder compute on encrypted Booleans and integers, and never decrypt them.
///
/// The key consists of the keyswitch key and the bootstrap key. It stores seeds in place of their masks, so it takes 30
/// MB at the default parameters. An `Evaluator` expands the key for one backend.
#[derive(Clone, Debug, PartialEq)]
pub struct EvaluationKey {
    pub(crate) public: PublicKey,
    /// The key that switches from the large key to the small one.
    #[doc(hidden)]
    pub keyswitch: LweSeededKeyswitchKey64,
    /// The GGSW encryptions of the small key.
    #[doc(hidden)]
    pub bootstrap: LweSeededBootstrapKey64,
}

impl EvaluationKey {
    /// Returns the public key, which has the parameters and the fingerprint.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }
}
