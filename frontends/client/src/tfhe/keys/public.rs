//! The public key, which encrypts and says what every value is encrypted under.

use crate::error::circuit::{CircuitError, OrEngineError, Outcome};
use crate::host::host;
use crate::tfhe::encrypted::{Column, Digits, Encrypted, encode};
use crate::tfhe::types::{Bits, Bounded, Native, Plain, Type};
use backend_default::expand;
use backend_default::prelude::{
    GlweCiphertextVector64, GlweSeededCiphertextVector64, LweCiphertextVector64, MemoryError,
};
use commons::parameters::TfheParameters;
use commons::{fingerprint, noise};
use specification::prelude::{
    Fingerprint, GlweCiphertextCount, GlweCiphertextVectorEntity,
    GlweCiphertextVectorFusingRerandomizationEngine, GlweCiphertextVectorTrivialEncryptionEngine,
    LweCiphertextVectorFusingRerandomizationEngine, PlaintextVectorEntity,
};

/// A key that lets anyone encrypt for the holder of a [`ClientKey`](super::ClientKey). Its file takes 17 kB at the
/// default parameters.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let client = ClientKey::generate(TfheParameters::default())?;
/// let public = client.public_key().clone();
///
/// let votes = public.encrypt(&[true, false, true])?;
/// assert_eq!(votes.key_fingerprint(), public.fingerprint());
/// assert_eq!(client.decrypt(&votes)?, [true, false, true]);
/// # Ok::<(), CircuitError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct PublicKey {
    parameters: TfheParameters,
    fingerprint: Fingerprint,
    /// `k` GLWE encryptions of zero, as they are stored.
    pub(crate) seeded_zeros: GlweSeededCiphertextVector64,
    /// The encryptions of zero, with their masks.
    zeros: GlweCiphertextVector64,
}

impl PublicKey {
    pub(crate) fn new(
        parameters: TfheParameters,
        seeded_zeros: GlweSeededCiphertextVector64,
    ) -> Result<Self, MemoryError> {
        let zeros = expand(&seeded_zeros)?;
        let fingerprint =
            fingerprint::derive("pozzolan TFHE key", parameters.into(), zeros.as_words());
        Ok(Self { parameters, fingerprint, seeded_zeros, zeros })
    }

    /// Returns the key's parameters.
    pub fn parameters(&self) -> TfheParameters {
        self.parameters
    }

    /// Returns the public name of the client key, which every value under it carries.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// Encrypts a column of Booleans or integers, as [`ClientKey::encrypt`](super::ClientKey::encrypt) does.
    /// At the default parameters, each 4,096 bits of integers take 33 kB.
    pub fn encrypt<T: Native>(&self, values: &[T]) -> Result<Encrypted<T>, CircuitError> {
        self.encrypt_as(T::TYPE, values)
    }

    /// Encrypts values from 0 to a public `max`, as
    /// [`ClientKey::encrypt_bounded`](super::ClientKey::encrypt_bounded) does.
    pub fn encrypt_bounded(
        &self,
        values: &[u64],
        max: u64,
    ) -> Result<Encrypted<Bounded>, CircuitError> {
        self.encrypt_as(Type::Bounded { max }, values)
    }

    fn encrypt_as<T>(&self, type_: Type, values: &[impl Bits]) -> Outcome<Encrypted<T>> {
        let mut engine = host()?;
        let settings = self.parameters.settings();
        let glwe_size = settings.glwe_dimension.to_glwe_size();
        let size = settings.polynomial_size.0;
        let plaintexts = encode(&mut engine, &self.parameters, type_, values, size)?;
        let count = GlweCiphertextCount(plaintexts.plaintext_count().0 / size);
        let mut rings = engine
            .trivially_encrypt_glwe_ciphertext_vector(glwe_size, count, &plaintexts)
            .or_engine_error()?;
        engine
            .fuse_rerandomize_glwe_ciphertext_vector(&mut rings, &self.zeros, settings.glwe_noise)
            .or_engine_error()?;
        let noise = self.rerandomization_variance().sqrt();
        Ok(self.label(type_, values.len(), noise, Digits::Packed(rings)))
    }

    /// Returns the same values under fresh masks.
    ///
    /// Apply this to each input whose maker could have chosen its randomness: a crafted mask makes
    /// a lookup fail far more often than `2^-128`, and failures tell about the key.
    ///
    /// # Errors
    ///
    /// Fails if the values are under another key, are shrunk, or have no room for the little noise that
    /// this adds.
    pub fn rerandomize<T: Plain>(
        &self,
        values: &Encrypted<T>,
    ) -> Result<Encrypted<T>, CircuitError> {
        let column = values.column();
        self.check(column.parameters, column.key)?;
        let mut whole = column.expand()?.into_owned();
        let noise = self.add_zeros(&mut whole, column.noise)?;
        Ok(self.label(column.type_, column.len, noise, Digits::Whole(whole)))
    }
}

#[doc(hidden)]
impl PublicKey {
    /// Re-randomises ciphertexts that have the given noise, and returns their new noise.
    pub fn add_zeros(&self, ciphertexts: &mut LweCiphertextVector64, noise: f64) -> Outcome<f64> {
        let noise = noise.hypot(self.rerandomization_variance().sqrt());
        let limit = self.parameters.max_noise();
        if noise > limit {
            return Err(CircuitError::Noise { noise, limit });
        }
        let law = self.parameters.settings().glwe_noise;
        host()?
            .fuse_rerandomize_lwe_ciphertext_vector(ciphertexts, &self.zeros, law)
            .or_engine_error()?;
        Ok(noise)
    }

    /// Labels ciphertexts as a column of `len` values under this key.
    pub fn label<T>(&self, type_: Type, len: usize, noise: f64, digits: Digits) -> Encrypted<T> {
        let Self { parameters, fingerprint: key, .. } = *self;
        Encrypted::new(Column { parameters, key, type_, len, noise, digits })
    }

    /// Refuses a value that is not under this key.
    pub fn check(&self, parameters: TfheParameters, key: Fingerprint) -> Outcome<()> {
        if key != self.fingerprint {
            return Err(CircuitError::KeyMismatch { expected: self.fingerprint, found: key });
        }
        if parameters != self.parameters {
            let expected = self.parameters.into();
            return Err(CircuitError::ParameterMismatch { expected, found: parameters.into() });
        }
        Ok(())
    }

    /// Returns the variance of a secret-key encryption, in units of a lookup's.
    pub fn fresh_variance(&self) -> f64 {
        noise::fresh(self.parameters.settings().glwe_noise, u64::BITS)
            / self.parameters.lookup_variance().0
    }

    /// Returns the variance that re-randomising adds, which is uncorrelated with the noise that was there.
    pub fn rerandomization_variance(&self) -> f64 {
        let dimension = self.zeros.glwe_dimension().0 * self.zeros.polynomial_size().0;
        noise::rerandomization(dimension, self.fresh_variance())
    }
}
