//! The public part of a client key, which says what every value is encrypted under.

use crate::error::{CircuitError, OrEngineError, Outcome};
use backend_default::prelude::*;
use commons::file::Fingerprints;
use commons::parameters::TfheParameters;
use commons::{fingerprint, noise};
use specification::prelude::*;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Identity {
    pub parameters: TfheParameters,
    pub fingerprint: Fingerprint,
    /// `k` GLWE encryptions of zero.
    pub seeded_zeros: GlweSeededCiphertextVector64,
    zeros: GlweCiphertextVector64,
}

impl Identity {
    pub(crate) fn generate(parameters: TfheParameters, key: &GlweSecretKey64) -> Outcome<Self> {
        let mut engine = host()?;
        let zeros = vec![0; key.glwe_dimension().0 * key.polynomial_size().0];
        let zeros = engine.create_plaintext_vector_from(&zeros).or_engine_error()?;
        let noise = parameters.settings().glwe_noise;
        let zeros = engine.encrypt_glwe_seeded_ciphertext_vector(key, &zeros, noise);
        Self::new(parameters, zeros.or_engine_error()?).or_engine_error()
    }

    pub(crate) fn new(
        parameters: TfheParameters,
        seeded_zeros: GlweSeededCiphertextVector64,
    ) -> Result<Self, MemoryError> {
        let zeros = backend_default::expand(&seeded_zeros)?;
        let fingerprint =
            fingerprint::derive("pozzolan TFHE key", parameters.into(), zeros.as_words());
        Ok(Self { parameters, fingerprint, seeded_zeros, zeros })
    }

    pub(crate) fn fingerprints(&self) -> Fingerprints {
        Fingerprints { parameters: self.parameters.into(), key: self.fingerprint }
    }

    /// Refuses a value that is not under this key.
    pub(crate) fn check(&self, parameters: TfheParameters, key: Fingerprint) -> Outcome<()> {
        if key != self.fingerprint {
            return Err(CircuitError::KeyMismatch { expected: self.fingerprint, found: key });
        }
        if parameters != self.parameters {
            let (expected, found) = (self.parameters.into(), parameters.into());
            return Err(CircuitError::ParameterMismatch { expected, found });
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
