//! Encrypted integers in host memory: what client and server exchange.

use crate::error::{CircuitError, Outcome};
use crate::identity::{Fingerprint, Identity};
use backend_default::prelude::*;
use commons::parameters::TfheParameters;
use specification::prelude::*;

/// One or more encrypted unsigned integers with a public maximum.
///
/// [`ClientKey::encrypt`](crate::prelude::ClientKey::encrypt) makes one, and
/// [`Evaluator::upload`](crate::prelude::Evaluator::upload) readies it for computation.
#[derive(Clone, Debug, PartialEq)]
pub struct EncryptedColumn {
    pub(crate) parameters: TfheParameters,
    pub(crate) key: Fingerprint,
    pub(crate) max: u64,
    /// Least significant first.
    pub(crate) digits: Vec<EncryptedDigits>,
}

/// The same digit of every value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EncryptedDigits {
    pub ciphertexts: LweCiphertextVector64,
    pub noise: f64,
}

impl EncryptedColumn {
    /// The number of values.
    #[allow(clippy::len_without_is_empty, reason = "a column is never empty")]
    pub fn len(&self) -> usize {
        self.digits[0].ciphertexts.lwe_ciphertext_count().0
    }

    /// The public bound on the values. It follows from declared maxima, never from the values.
    pub fn max_value(&self) -> u64 {
        self.max
    }

    /// The key that it is under.
    pub fn key_fingerprint(&self) -> Fingerprint {
        self.key
    }

    /// The public bound on the noise in any of its ciphertexts.
    pub fn noise_bound(&self) -> StandardDev {
        let noise = self.digits.iter().map(|digits| digits.noise).fold(0.0, f64::max);
        StandardDev(noise * self.parameters.lookup_variance().get_standard_dev())
    }

    pub(crate) fn rerandomized(mut self, identity: &Identity) -> Outcome<Self> {
        identity.check(self.key)?;
        let limit = self.parameters.max_noise();
        for EncryptedDigits { ciphertexts, noise } in &mut self.digits {
            *noise = identity.rerandomized_noise(*noise);
            if *noise > limit {
                return Err(CircuitError::Noise { noise: *noise, limit });
            }
            identity.rerandomize(ciphertexts)?;
        }
        Ok(self)
    }
}
