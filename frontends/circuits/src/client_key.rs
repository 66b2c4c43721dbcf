//! The secret key, and what only its holder can do.

use crate::encoding::Encoding;
use crate::encrypted::{Ciphertexts, EncryptedColumn, EncryptedDigits};
use crate::error::{CircuitError, OrEngineError, Outcome};
use crate::evaluation_key::EvaluationKey;
use crate::identity::{Identity, host};
use backend_default::prelude::*;
use commons::memory::checked_count;
use commons::parameters::TfheParameters;
use commons::word::Word;
use specification::prelude::*;
use zeroize::Zeroizing;

/// The secret that encrypts and decrypts. It is wiped on drop, and `Debug` shows none of it.
#[derive(Clone)]
pub struct ClientKey {
    pub(crate) identity: Identity,
    pub(crate) small: LweSecretKey64,
    pub(crate) glwe: GlweSecretKey64,
    /// `glwe`, flattened: the key that values rest under.
    large: LweSecretKey64,
}

impl ClientKey {
    /// Samples a new key.
    pub fn generate(parameters: TfheParameters) -> Result<Self, CircuitError> {
        let (mut engine, settings) = (host()?, parameters.settings());
        let small = engine.generate_new_lwe_secret_key(settings.lwe_dimension).or_engine_error()?;
        let glwe: GlweSecretKey64 = engine
            .generate_new_glwe_secret_key(settings.glwe_dimension, settings.polynomial_size)
            .or_engine_error()?;
        Ok(Self::new(Identity::generate(parameters, &glwe)?, small, glwe))
    }

    pub(crate) fn new(identity: Identity, small: LweSecretKey64, glwe: GlweSecretKey64) -> Self {
        Self { identity, small, large: backend_default::flatten(glwe.clone()), glwe }
    }

    /// The key's parameters.
    pub fn parameters(&self) -> TfheParameters {
        self.identity.parameters
    }

    /// The public name of the key, which every value under it carries.
    pub fn fingerprint(&self) -> Fingerprint {
        self.identity.fingerprint
    }

    /// Makes the public key that a server computes with.
    pub fn evaluation_key(&self) -> Result<EvaluationKey, CircuitError> {
        let (mut engine, settings) = (host()?, self.parameters().settings());
        let ((base_log, levels), noise) = (settings.keyswitch, settings.lwe_noise);
        let keyswitch = engine
            .generate_new_lwe_seeded_keyswitch_key(
                &self.large,
                &self.small,
                levels,
                base_log,
                noise,
            )
            .or_engine_error()?;
        let ((base_log, levels), noise) = (settings.bootstrap, settings.glwe_noise);
        let bootstrap = engine
            .generate_new_lwe_seeded_bootstrap_key(&self.small, &self.glwe, base_log, levels, noise)
            .or_engine_error()?;
        Ok(EvaluationKey { identity: self.identity.clone(), keyswitch, bootstrap })
    }

    /// Encrypts values from 0 to `max`.
    ///
    /// `max` is public, so take it from what the values could be, never from what they are. Each
    /// [`TfheParameters::message_bits`] bits of it take one ciphertext for each value.
    ///
    /// # Errors
    ///
    /// If there are no values, if one is above `max`, or if the ciphertexts would pass 16 GiB.
    pub fn encrypt(&self, values: &[u64], max: u64) -> Result<EncryptedColumn, CircuitError> {
        if values.is_empty() {
            return Err(CircuitError::Empty);
        }
        if let Some(index) = values.iter().position(|&value| value > max) {
            return Err(CircuitError::AboveMaximum { index, value: values[index], max });
        }
        let (mut engine, parameters) = (host()?, self.parameters());
        let encoding = Encoding::of(&parameters);
        let digit_count = encoding.digit_count(max);
        checked_count::<u64>(&[values.len(), digit_count as usize, self.identity.lwe_size()])
            .or_engine_error()?;
        let encrypt = |position| {
            let encoded =
                values.iter().map(|&value| encoding.encode(encoding.digit(value, position)));
            let encoded = Zeroizing::new(encoded.collect::<Vec<_>>());
            let plaintexts = engine.create_plaintext_vector_from(&encoded).or_engine_error()?;
            let ciphertexts = engine
                .encrypt_lwe_seeded_ciphertext_vector(
                    &self.large,
                    &plaintexts,
                    parameters.settings().glwe_noise,
                )
                .map(Ciphertexts::Seeded)
                .or_engine_error()?;
            Ok(EncryptedDigits { ciphertexts, noise: self.identity.fresh_noise() })
        };
        let digits = (0..digit_count).map(encrypt).collect::<Outcome<_>>()?;
        Ok(EncryptedColumn { parameters, key: self.fingerprint(), max, digits })
    }

    /// Decrypts a column.
    ///
    /// # Errors
    ///
    /// If it is under another key.
    pub fn decrypt(&self, column: &EncryptedColumn) -> Result<Vec<u64>, CircuitError> {
        let (encoding, mut values) = (Encoding::of(&column.parameters), vec![0; column.len()]);
        for phases in self.phases(column)?.iter().rev() {
            for (value, &phase) in values.iter_mut().zip(phases.iter()) {
                *value = *value << encoding.0 | encoding.decode(phase);
            }
        }
        Ok(values)
    }

    /// The actual noise in each of a column's ciphertexts, as a fraction of the torus.
    ///
    /// Treat the result as the key itself: with the ciphertexts, it gives the key away.
    pub fn expose_secret_noise(&self, column: &EncryptedColumn) -> Result<Vec<f64>, CircuitError> {
        let encoding = Encoding::of(&column.parameters);
        let noise = |&phase: &u64| phase.minus(encoding.encode(encoding.decode(phase))).to_real();
        Ok(self.phases(column)?.iter().flat_map(|phases| phases.iter().map(noise)).collect())
    }

    fn phases(&self, column: &EncryptedColumn) -> Outcome<Vec<Zeroizing<Vec<u64>>>> {
        self.identity.check(column.parameters, column.key)?;
        let mut engine = host()?;
        let decrypt = |digits: &EncryptedDigits| {
            let phases: PlaintextVector64 = engine
                .decrypt_lwe_ciphertext_vector(&self.large, &*digits.ciphertexts.expanded()?)
                .or_engine_error()?;
            Ok(Zeroizing::new(engine.retrieve_plaintext_vector(&phases).or_engine_error()?))
        };
        column.digits.iter().map(decrypt).collect()
    }
}

impl std::fmt::Debug for ClientKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClientKey").field("parameters", &self.parameters()).finish_non_exhaustive()
    }
}
