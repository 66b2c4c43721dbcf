//! The public part of a client key, which says what every value is encrypted under.

use crate::error::{CircuitError, OrEngineError, Outcome};
use backend_default::prelude::*;
use commons::noise;
use commons::parameters::TfheParameters;
use specification::prelude::*;
use std::fmt;

/// Names a client key: a hash of public data, which tells nothing of the secret.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 16]);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub parameters: TfheParameters,
    pub fingerprint: Fingerprint,
    /// `k` GLWE encryptions of zero.
    zeros: GlweCiphertextVector64,
}

impl Identity {
    pub(crate) fn generate(parameters: TfheParameters, key: &GlweSecretKey64) -> Outcome<Self> {
        let mut engine = host()?;
        let zeros = vec![0; key.glwe_dimension().0 * key.polynomial_size().0];
        let zeros = engine.create_plaintext_vector_from(&zeros).or_engine_error()?;
        let zeros: GlweCiphertextVector64 = engine
            .encrypt_glwe_ciphertext_vector(key, &zeros, parameters.settings().glwe_noise)
            .or_engine_error()?;
        let bytes: Vec<_> = zeros.as_words().iter().flat_map(|word| word.to_le_bytes()).collect();
        let hash = blake3::derive_key("pozzolan TFHE key fingerprint", &bytes);
        let fingerprint = Fingerprint(std::array::from_fn(|index| hash[index]));
        Ok(Self { parameters, fingerprint, zeros })
    }

    pub(crate) fn check(&self, found: Fingerprint) -> Outcome<()> {
        if found != self.fingerprint {
            return Err(CircuitError::KeyMismatch { expected: self.fingerprint, found });
        }
        Ok(())
    }

    /// The number of words in a ciphertext.
    pub(crate) fn lwe_size(&self) -> usize {
        self.zeros.glwe_dimension().0 * self.zeros.polynomial_size().0 + 1
    }

    /// The noise of a fresh encryption. Like all noise at this level, it is a standard deviation
    /// in units of a lookup's output's.
    pub(crate) fn fresh_noise(&self) -> f64 {
        let variance = noise::fresh(self.parameters.settings().glwe_noise, u64::BITS);
        (variance / self.parameters.lookup_variance().0).sqrt()
    }

    /// What `noise` becomes after [`Self::rerandomize`], whose own is uncorrelated with it.
    pub(crate) fn rerandomized_noise(&self, noise: f64) -> f64 {
        noise.hypot(noise::rerandomization(self.lwe_size() - 1, self.fresh_noise().powi(2)).sqrt())
    }

    pub(crate) fn rerandomize(&self, ciphertexts: &mut LweCiphertextVector64) -> Outcome<()> {
        let noise = self.parameters.settings().glwe_noise;
        host()?
            .fuse_rerandomize_lwe_ciphertext_vector(ciphertexts, &self.zeros, noise)
            .or_engine_error()
    }
}

/// An engine for the client's side.
pub(crate) fn host() -> Outcome<DefaultEngine> {
    DefaultEngine::new().or_engine_error()
}
