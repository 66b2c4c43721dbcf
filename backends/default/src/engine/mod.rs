//! [`DefaultEngine`], and its side of each engine trait, in one file for each family.

mod clear;
mod decryption;
mod encoding;
mod encryption;
mod evaluation;
mod evaluation_keys;
mod external_product;
mod ggsw;
mod linear;
mod loading;
mod packing;
mod public_key;
mod rlwe;
mod scheme_switch;
mod secret_key;
mod serialization;
mod storage;
mod trivial;
mod vertical_packing;

use crate::entities::shape::FourierKind;
use crate::kernels::bootstrap::FourierKey;
use crate::kernels::encryption::Encryptor;
use crate::rlwe::Host;
use crate::{Expand, Fourier, Raw, Secret};
use commons::fft::{self, FftCache};
use commons::file::{FileError, Loader};
use commons::memory::MemoryError;
use commons::random::{EntropyError, Seeder};
use commons::secret_product::SecretSpectra;
use commons::simd::Isa;
use commons::word::Word;
use specification::backend::EngineSeal;
use specification::prelude::{AbstractEngine, Noise};

/// The engine that runs on the CPU, with the best instructions that it finds at run time.
///
/// Operations on vectors and keys spread over the current rayon pool.
pub struct DefaultEngine {
    isa: Isa,
    seeder: Seeder,
    ffts: FftCache,
    loader: Loader,
    rns: Host,
}

/// A failure of [`DefaultEngine`] itself. After such a failure, every borrowed argument is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DefaultError {
    /// There is no randomness to be had.
    #[error(transparent)]
    Entropy(#[from] EntropyError),
    /// The result does not fit in memory.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// A bootstrap key or a GGSW ciphertext has a size that the FFT lacks.
    #[error("the polynomial size is {0}, but the FFT needs a power of two of at least 32")]
    UnsupportedPolynomialSize(usize),
    /// Bytes could not be loaded.
    #[error(transparent)]
    File(#[from] FileError),
    /// A real is outside its encoder's interval, or is not a number.
    #[error("cleartext {index} is outside its encoder's interval")]
    #[non_exhaustive]
    FloatEncoderMessageOutsideInterval {
        /// The real's position in its vector, or 0 for a single real.
        index: usize,
    },
    /// An encoder would have no bits.
    #[error("an encoder needs at least 1 bit of precision")]
    FloatEncoderNullPrecision,
    /// An encoder's interval is reversed, a single point or not finite.
    #[error("an encoder needs a finite interval, with its minimum below its maximum")]
    FloatEncoderMinMaxOrder,
    /// An encoder's radius is not positive.
    #[error("an encoder needs a radius above 0")]
    FloatEncoderNullRadius,
    /// An encoder does not fit in the word.
    #[error("the encoder has {bits} bits of precision and padding, and a word has {limit}")]
    #[non_exhaustive]
    FloatEncoderTooManyBits {
        /// The precision plus the padding.
        bits: usize,
        /// The word's width.
        limit: u32,
    },
}

/// An entity that owns its raw words.
type Owned<K, W> = Raw<K, Vec<W>>;
type Outcome<T = ()> = Result<T, DefaultError>;

impl DefaultEngine {
    /// Returns an engine that takes a fresh 256-bit seed from the operating system for each key and each encryption.
    /// This fails if the system gives no randomness.
    pub fn new() -> Result<Self, DefaultError> {
        let mut engine = Self::with_seeder(Seeder::system());
        engine.seeder.seed()?;
        Ok(engine)
    }

    /// Returns an engine whose keys and ciphertexts depend only on `seed`, for reproducible tests. Anyone who guesses
    /// the seed has the keys.
    pub fn with_insecure_seed(seed: u64) -> Self {
        Self::with_seeder(Seeder::insecure(seed))
    }

    /// Sets the size limit, and any expected parameters, for `deserialize`.
    #[must_use]
    pub fn with_loader(self, loader: Loader) -> Self {
        Self { loader, ..self }
    }

    fn with_seeder(seeder: Seeder) -> Self {
        let isa = Isa::detect();
        let ffts = FftCache::default();
        Self { isa, seeder, ffts, loader: Loader::default(), rns: Host::new(isa) }
    }

    fn encryptor(&mut self, noise: Noise) -> Outcome<Encryptor> {
        Ok(Encryptor { isa: self.isa, seed: self.seeder.seed()?, noise })
    }

    fn spectra<K, W: Word>(&mut self, key: &Secret<K, W>) -> Outcome<SecretSpectra> {
        let fft = SecretSpectra::fft(&mut self.ffts, key.bits.len() / key.size, key.size)?;
        Ok(SecretSpectra::new(self.isa, fft, &key.bits, key.size))
    }

    /// Moves GGSW ciphertexts to the Fourier domain.
    fn fourier<K: FourierKind, W: Word>(
        &mut self,
        input: &impl Expand<W>,
    ) -> Outcome<Fourier<K, W>> {
        let shape = input.shape();
        if !fft::has_size(shape.size) {
            return Err(DefaultError::UnsupportedPolynomialSize(shape.size));
        }
        let mut key =
            FourierKey::zeroed((self.isa, &mut self.ffts), shape.ggsw(), shape.count, K::ROTATES)?;
        key.transform(input.expander());
        Ok(Fourier { key, shape, kind: std::marker::PhantomData })
    }
}

/// An engine that keeps to the portable kernels, so that tests reach them on any CPU.
pub fn portable_engine() -> Result<DefaultEngine, DefaultError> {
    Ok(DefaultEngine { isa: Isa::Portable, rns: Host::new(Isa::Portable), ..DefaultEngine::new()? })
}

impl EngineSeal for DefaultEngine {}

impl AbstractEngine for DefaultEngine {
    type EngineError = DefaultError;

    fn fork(&mut self) -> Outcome<Self> {
        Ok(Self {
            seeder: self.seeder.fork()?,
            ffts: self.ffts.clone(),
            rns: self.rns.clone(),
            ..*self
        })
    }
}

impl std::fmt::Debug for DefaultEngine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DefaultEngine").finish_non_exhaustive()
    }
}

fn overwrite<T: Copy>(output: &mut [T], input: &[T]) -> Outcome {
    output.copy_from_slice(input);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::*;
    use specification::prelude::*;

    #[test]
    fn stored_public_entities_hold_no_bytes_of_a_secret_seed() {
        const SEED: &[u8; 32] = b"every secret comes from this one";
        let source = |seed: &mut [u8; 32]| {
            *seed = *SEED;
            Ok(())
        };
        let mut engine = DefaultEngine::with_seeder(Seeder::from_source(source));
        let ring: GlweSecretKey<u64> =
            engine.generate_new_glwe_secret_key(GlweDimension(1), PolynomialSize(32)).unwrap();
        let flat = flatten(ring.clone());
        let noise = Noise::TUniform(3);
        let base_log = DecompositionBaseLog(4);
        let levels = DecompositionLevelCount(2);
        let lwe = engine.encrypt_lwe_seeded_ciphertext(&flat, &Plaintext(0), noise).unwrap();
        let ksk = engine
            .generate_new_lwe_seeded_keyswitch_key(&flat, &flat, levels, base_log, noise)
            .unwrap();
        let bsk = engine
            .generate_new_lwe_seeded_bootstrap_key(&flat, &ring, base_log, levels, noise)
            .unwrap();
        for bytes in [engine.serialize(&lwe), engine.serialize(&ksk), engine.serialize(&bsk)] {
            assert!(!bytes.unwrap().windows(5).any(|run| SEED.windows(5).any(|part| part == run)));
        }
    }

    #[test]
    fn failing_entropy_is_an_error_that_changes_nothing() {
        let mut working = DefaultEngine::new().unwrap();
        let key: LweSecretKey<u64> = working.generate_new_lwe_secret_key(LweDimension(4)).unwrap();
        let mut output =
            working.encrypt_lwe_ciphertext(&key, &Plaintext(1), Variance(0.0)).unwrap();
        let before = output.clone();

        let seeder = Seeder::from_source(|_| Err(EntropyError::Unavailable("unplugged".into())));
        let mut engine = DefaultEngine::with_seeder(seeder);
        let generated: Result<LweSecretKey<u64>, _> =
            engine.generate_new_lwe_secret_key(LweDimension(4));
        assert_eq!(
            generated.unwrap_err().to_string(),
            "generate_new_lwe_secret_key: the system's random source failed: unplugged"
        );
        let encrypted =
            engine.discard_encrypt_lwe_ciphertext(&key, &mut output, &Plaintext(2), Variance(0.0));
        assert!(matches!(encrypted, Err(LweCiphertextDiscardingEncryptionError::Engine(_))));
        assert_eq!(output, before);
    }
}
