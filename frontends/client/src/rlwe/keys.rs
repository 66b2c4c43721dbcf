//! The keys for vectors, and encrypted vectors in host memory.

use crate::error::circuit::{CircuitError, OrRefusal, Outcome};
use crate::host::host;
use crate::rlwe::element::{Element, filler};
use crate::rlwe::layout::VectorLayout;
use backend_default::prelude::{
    Approximate, DefaultEngine, Exact, RlweCiphertext, RlweEvaluationKey, RlweParameters,
    RlwePlaintext, RlwePublicKey, RlweSecretKey,
};
use commons::rlwe::Context;
use specification::prelude::{
    Fingerprint, PrivateValues, RlweCiphertextDecryptionEngine, RlweCiphertextEncryptionEngine,
    RlweCiphertextPrivateDecryptionEngine, RlweCiphertextShareableDecryptionEngine, RlweEncoding,
    RlweEntity, RlweError, RlwePublicKeyEntity, RlwePublicKeyGenerationEngine, RlweRange,
    RlweSecretKeyGenerationEngine, SharedValues, SharingBudget,
};
use std::fmt;

/// An encrypted vector in host memory, to store, send or decrypt.
#[derive(Clone, Debug, PartialEq)]
pub struct EncryptedVector<T> {
    #[doc(hidden)]
    pub ciphertext: RlweCiphertext,
    #[doc(hidden)]
    pub len: usize,
    /// What the slots past the vector's end hold, if that is public.
    #[doc(hidden)]
    pub padding: Option<T>,
}

impl<T> EncryptedVector<T> {
    /// Returns the number of values.
    #[allow(clippy::len_without_is_empty, reason = "a vector is never empty")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns the vector's ciphertexts, which know their level, range, error bound and fingerprints.
    pub fn ciphertext(&self) -> &RlweCiphertext {
        &self.ciphertext
    }
}

/// The secret that encrypts and decrypts vectors. It is wiped on drop, and `Debug` shows none of it.
///
/// ```
/// use pozzolan::prelude::*;
///
/// // These parameters allow no product, and keep 20 right bits.
/// let client = VectorClientKey::generate(&RlweParameters::ckks(0, 20)?)?;
/// let vector = client.public_key().encrypt(&[0.5, -0.25], -1.0..=1.0)?;
///
/// let values = client.decrypt_private(&vector)?;
/// assert!((values[1] + 0.25_f64).abs() <= values.error_bound());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct VectorClientKey {
    pub(crate) secret: RlweSecretKey,
    pub(crate) public: VectorPublicKey,
}

/// A key that lets anyone encrypt vectors for the key's owner.
#[derive(Clone, Debug, PartialEq)]
pub struct VectorPublicKey(#[doc(hidden)] pub RlwePublicKey);

/// A key that lets its holder compute on encrypted vectors, and never decrypt them.
#[derive(Clone, Debug, PartialEq)]
pub struct VectorEvaluationKey {
    /// The number of slots that the key bootstraps, or 0.
    #[doc(hidden)]
    pub slots: usize,
    #[doc(hidden)]
    pub public: VectorPublicKey,
    #[doc(hidden)]
    pub keys: RlweEvaluationKey,
}

fn encrypt<T: Element, K: RlweEntity>(
    key: &K,
    parameters: RlweParameters,
    values: &[T],
    range: RlweRange,
) -> Outcome<EncryptedVector<T>>
where
    DefaultEngine: RlweCiphertextEncryptionEngine<K, RlwePlaintext, RlweCiphertext>,
{
    if values.is_empty() {
        return Err(RlweError::Empty.into());
    }
    let context = Context::of(&parameters);
    let len = values.len();
    let padding = filler(range);
    let encoding = RlweEncoding::new(range).scale(context.scale(context.top_level()));
    let layout = VectorLayout::new(context, len);
    let plaintext =
        layout.pad(values.iter().copied(), padding).encode(context, layout.repeat(encoding))?;
    T::check_range(range)?;
    let ciphertext = host()?.encrypt_rlwe_ciphertext(key, &plaintext).or_refusal()?;
    Ok(EncryptedVector { ciphertext, len, padding: Some(padding) })
}

impl VectorClientKey {
    /// Samples a new key.
    pub fn generate(parameters: &RlweParameters) -> Result<Self, CircuitError> {
        let mut engine = host()?;
        let secret = engine.generate_new_rlwe_secret_key(parameters).or_refusal()?;
        let public = VectorPublicKey(engine.generate_new_rlwe_public_key(&secret).or_refusal()?);
        Ok(Self { secret, public })
    }

    /// Returns the key that lets others encrypt, which has the parameters and the fingerprint.
    pub fn public_key(&self) -> &VectorPublicKey {
        &self.public
    }

    /// Encrypts values that are declared to lie in `range`, such as `-1.0..=1.0` or `0..=100`.
    ///
    /// The range is public, so take it from what the values could be, never from what they are.
    ///
    /// # Errors
    ///
    /// Fails if there are no values, if one is outside the range, or if the parameters cannot hold it.
    pub fn encrypt<T: Element>(
        &self,
        values: &[T],
        range: impl Into<RlweRange>,
    ) -> Result<EncryptedVector<T>, CircuitError> {
        encrypt(&self.secret, self.secret.parameters(), values, range.into())
    }

    /// Decrypts integers, which are exact.
    pub fn decrypt<T: Element + Exact>(
        &self,
        vector: &EncryptedVector<T>,
    ) -> Result<Vec<T>, CircuitError> {
        let mut values =
            host()?.decrypt_rlwe_ciphertext(&self.secret, &vector.ciphertext).or_refusal()?;
        values.truncate(vector.len);
        Ok(values)
    }

    /// Decrypts reals or complex numbers, for the key's owner alone (IND-CPA).
    pub fn decrypt_private<T: Element + Approximate>(
        &self,
        vector: &EncryptedVector<T>,
    ) -> Result<PrivateValues<T>, CircuitError> {
        let values = host()?.decrypt_private_rlwe_ciphertext(&self.secret, &vector.ciphertext);
        let mut values = values.or_refusal()?;
        values.truncate(vector.len);
        Ok(values)
    }

    /// Decrypts reals or complex numbers so that others may see them (IND-CPA-D). The flood of noise that this adds
    /// costs 26 to 30 bits of their precision.
    pub fn decrypt_shareable<T: Element + Approximate>(
        &self,
        vector: &EncryptedVector<T>,
        budget: &mut SharingBudget,
    ) -> Result<SharedValues<T>, CircuitError> {
        let mut values = host()?
            .decrypt_shareable_rlwe_ciphertext(&self.secret, &vector.ciphertext, budget)
            .or_refusal()?;
        values.truncate(vector.len);
        Ok(values)
    }
}

impl fmt::Debug for VectorClientKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VectorClientKey")
            .field("parameters", &self.public.parameters())
            .finish_non_exhaustive()
    }
}

impl VectorPublicKey {
    /// Returns the key's parameters.
    pub fn parameters(&self) -> RlweParameters {
        self.0.parameters()
    }

    /// Returns the fingerprint that names the secret key.
    pub fn fingerprint(&self) -> Fingerprint {
        self.0.key_fingerprint()
    }

    /// Encrypts values as [`VectorClientKey::encrypt`] does, with more noise and a file of twice the size.
    pub fn encrypt<T: Element>(
        &self,
        values: &[T],
        range: impl Into<RlweRange>,
    ) -> Result<EncryptedVector<T>, CircuitError> {
        encrypt(&self.0, self.parameters(), values, range.into())
    }

    /// Refuses another key's fingerprints.
    #[doc(hidden)]
    pub fn check(&self, parameters: Fingerprint, key: Fingerprint) -> Result<(), RlweError> {
        let expected = self.fingerprint();
        if key != expected {
            return Err(RlweError::KeyMismatch { expected, found: key });
        }
        let expected = self.0.parameters_fingerprint();
        if parameters != expected {
            return Err(RlweError::ParameterMismatch { expected, found: parameters });
        }
        Ok(())
    }
}

impl VectorEvaluationKey {
    /// Returns the public key that this key includes, which has the parameters and the fingerprint.
    pub fn public_key(&self) -> &VectorPublicKey {
        &self.public
    }
}
