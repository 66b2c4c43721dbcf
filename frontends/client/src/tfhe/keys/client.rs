//! The secret key, and what only its holder can do.

use crate::error::circuit::{CircuitError, OrEngineError, Outcome};
use crate::host::host;
use crate::tfhe::encoding::Encoding;
use crate::tfhe::encrypted::{Column, Digits, Encrypted, encode};
use crate::tfhe::keys::evaluation::EvaluationKey;
use crate::tfhe::keys::public::PublicKey;
use crate::tfhe::types::{Bits, Bounded, Native, Plain, Type};
use backend_default::flatten;
use backend_default::prelude::{GlweSecretKey64, LweCiphertextVector64, LweSecretKey64};
use commons::parameters::{TfheParameters, TfheSettings};
use commons::word::Word;
use specification::prelude::{
    GlweSecretKeyGenerationEngine, GlweSeededCiphertextVectorEncryptionEngine,
    LweCiphertextVectorDecryptionEngine, LweSecretKeyGenerationEngine, LweSecretKeyPairingEngine,
    LweSeededBootstrapKeyGenerationEngine, LweSeededCiphertextVectorEncryptionEngine,
    LweSeededKeyswitchKeyGenerationEngine, PlaintextVectorCreationEngine,
    PlaintextVectorRetrievalEngine,
};
use std::fmt;
use zeroize::Zeroizing;

/// The secret that encrypts and decrypts. It is wiped on drop, and `Debug` shows none of it.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let client = ClientKey::generate(TfheParameters::default())?;
/// let column = client.encrypt(&[-3_i16, 500])?;
/// assert_eq!(client.decrypt(&column)?, [-3, 500]);
///
/// let stranger = ClientKey::generate(TfheParameters::default())?;
/// assert!(matches!(stranger.decrypt(&column), Err(CircuitError::KeyMismatch { .. })));
/// # Ok::<(), CircuitError>(())
/// ```
#[derive(Clone)]
pub struct ClientKey {
    public: PublicKey,
    /// The key that a ciphertext is switched to before its bootstrap.
    pub(crate) small: LweSecretKey64,
    pub(crate) glwe: GlweSecretKey64,
    /// `glwe`, flattened: the key that values rest under.
    large: LweSecretKey64,
}

impl ClientKey {
    /// Samples a new key.
    pub fn generate(parameters: TfheParameters) -> Result<Self, CircuitError> {
        let mut engine = host()?;
        let TfheSettings { lwe_dimension, glwe_dimension, polynomial_size, glwe_noise, .. } =
            parameters.settings();
        let small = engine.generate_new_lwe_secret_key(lwe_dimension).or_engine_error()?;
        let glwe = engine
            .generate_new_glwe_secret_key(glwe_dimension, polynomial_size)
            .or_engine_error()?;
        let zeros = vec![0; glwe_dimension.0 * polynomial_size.0];
        let zeros = engine.create_plaintext_vector_from(&zeros).or_engine_error()?;
        let zeros = engine.encrypt_glwe_seeded_ciphertext_vector(&glwe, &zeros, glwe_noise);
        let public = PublicKey::new(parameters, zeros.or_engine_error()?).or_engine_error()?;
        Ok(Self::new(public, small, glwe))
    }

    pub(crate) fn new(public: PublicKey, small: LweSecretKey64, glwe: GlweSecretKey64) -> Self {
        Self { public, small, large: flatten(glwe.clone()), glwe }
    }

    /// Returns the key that lets others encrypt, which has the parameters and the fingerprint.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// Makes the key that a server computes with.
    ///
    /// Under [`TfheParameters::BITS_4_PAIRED`] it is a key for the multi-bit PBS of ePrint 2017/1114, with three
    /// GGSW ciphertexts for each two bits of the secret.
    pub fn evaluation_key(&self) -> Result<EvaluationKey, CircuitError> {
        let mut engine = host()?;
        let Self { public, small, glwe, large } = self;
        let TfheSettings { keyswitch, bootstrap, lwe_noise, glwe_noise, paired, .. } =
            public.parameters().settings();
        let (base_log, levels) = keyswitch;
        let keyswitch = engine
            .generate_new_lwe_seeded_keyswitch_key(large, small, levels, base_log, lwe_noise)
            .or_engine_error()?;
        let (base_log, levels) = bootstrap;
        let bits =
            if paired { &engine.pair_lwe_secret_key(small).or_engine_error()? } else { small };
        let bootstrap = engine
            .generate_new_lwe_seeded_bootstrap_key(bits, glwe, base_log, levels, glwe_noise)
            .or_engine_error()?;
        Ok(EvaluationKey { public: public.clone(), keyswitch, bootstrap })
    }

    /// Encrypts a column of Booleans or integers. A single value is a column of one.
    ///
    /// # Errors
    ///
    /// Fails if there are no values, or if their ciphertexts would pass 16 GiB once expanded.
    pub fn encrypt<T: Native>(&self, values: &[T]) -> Result<Encrypted<T>, CircuitError> {
        self.encrypt_as(T::TYPE, values)
    }

    /// Encrypts values from 0 to `max`.
    ///
    /// `max` is public, so take it from what the values could be, never from what they are.
    ///
    /// # Errors
    ///
    /// Fails if a value is above `max`, or where [`Self::encrypt`] would fail.
    pub fn encrypt_bounded(
        &self,
        values: &[u64],
        max: u64,
    ) -> Result<Encrypted<Bounded>, CircuitError> {
        self.encrypt_as(Type::Bounded { max }, values)
    }

    pub(crate) fn encrypt_as<T>(&self, type_: Type, values: &[impl Bits]) -> Outcome<Encrypted<T>> {
        let mut engine = host()?;
        let parameters = self.public.parameters();
        let plaintexts = encode(&mut engine, &parameters, type_, values, 1)?;
        let law = parameters.settings().glwe_noise;
        let seeded = engine.encrypt_lwe_seeded_ciphertext_vector(&self.large, &plaintexts, law);
        let digits = Digits::Seeded(seeded.or_engine_error()?);
        Ok(self.public.label(type_, values.len(), self.public.fresh_variance().sqrt(), digits))
    }

    /// Decrypts a column.
    ///
    /// # Errors
    ///
    /// Fails if the column is under another key.
    pub fn decrypt<T: Plain>(&self, values: &Encrypted<T>) -> Result<Vec<T::Value>, CircuitError> {
        let column = values.column();
        let phases = self.phases(column)?;
        let encoding = Encoding::of(&column.parameters);
        let bits = column.layout().bits;
        let value = |row| {
            let digits =
                phases[row..].iter().step_by(column.len).map(|&phase| encoding.decode(phase));
            Bits::from_bits(digits.rfold(0, |value: u128, digit| value << bits | digit as u128))
        };
        Ok((0..column.len).map(value).collect())
    }

    /// Returns the actual noise in each of a column's ciphertexts, as a fraction of the torus.
    ///
    /// Treat the result as the key itself: with the ciphertexts, it gives the key away.
    pub fn expose_secret_noise<T: Plain>(
        &self,
        values: &Encrypted<T>,
    ) -> Result<Vec<f64>, CircuitError> {
        let encoding = Encoding::of(&values.column().parameters);
        let noise = |&phase: &u64| phase.minus(encoding.encode(encoding.decode(phase))).to_real();
        Ok(self.phases(values.column())?.iter().map(noise).collect())
    }

    fn phases(&self, column: &Column) -> Outcome<Zeroizing<Vec<u64>>> {
        self.public.check(column.parameters, column.key)?;
        if let Digits::Shrunk(shrunk) = &column.digits {
            let count = column.len * column.layout().count;
            return Ok(shrunk.phases(&column.parameters, &self.small, count));
        }
        self.decrypt_phases(&*column.expand()?)
    }

    /// Returns the phase of each ciphertext, which is its digit with its noise.
    #[doc(hidden)]
    pub fn decrypt_phases(
        &self,
        ciphertexts: &LweCiphertextVector64,
    ) -> Outcome<Zeroizing<Vec<u64>>> {
        let mut engine = host()?;
        let phases =
            engine.decrypt_lwe_ciphertext_vector(&self.large, ciphertexts).or_engine_error()?;
        Ok(Zeroizing::new(engine.retrieve_plaintext_vector(&phases).or_engine_error()?))
    }
}

impl fmt::Debug for ClientKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientKey")
            .field("parameters", &self.public.parameters())
            .finish_non_exhaustive()
    }
}
