//! The public key that a server computes with.

use crate::encrypted::EncryptedColumn;
use crate::error::CircuitError;
use crate::identity::Identity;
use backend_default::prelude::*;
use commons::parameters::TfheParameters;

/// Lets its holder compute on encrypted values, and never decrypt them.
///
/// It keeps seeds in place of its masks, so the default one takes 30 MB. An
/// [`Evaluator`](crate::prelude::Evaluator) expands it for one backend.
#[derive(Clone, Debug, PartialEq)]
pub struct EvaluationKey {
    pub(crate) identity: Identity,
    pub(crate) keyswitch: LweSeededKeyswitchKey64,
    pub(crate) bootstrap: LweSeededBootstrapKey64,
}

impl EvaluationKey {
    /// The key's parameters.
    pub fn parameters(&self) -> TfheParameters {
        self.identity.parameters
    }

    /// The public name of the client key that it came from.
    pub fn fingerprint(&self) -> Fingerprint {
        self.identity.fingerprint
    }

    /// The same values under fresh masks.
    ///
    /// Apply it to each input whose maker could have chosen its randomness: a crafted mask makes
    /// a lookup fail far more often than `2^-128`, and failures tell about the key.
    ///
    /// # Errors
    ///
    /// If the column is under another key, or has no room for the little noise that this adds.
    pub fn rerandomize(&self, column: &EncryptedColumn) -> Result<EncryptedColumn, CircuitError> {
        column.clone().rerandomized(&self.identity)
    }
}
