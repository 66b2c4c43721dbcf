//! [`DefaultEngine`], and its side of each engine trait, in one file for each family.

mod bootstrap_key;
mod clear;
mod evaluation;
mod glwe;
mod keyswitch_key;
mod linear;
mod lwe;
mod secret_key;
mod storage;

use crate::kernels::encryption::{Encryptor, Rows};
use crate::*;
use commons::fft::{self, FftCache};
use commons::gadget::Gadget;
use commons::memory::{MemoryError, checked_count, copied, zeroed};
use commons::random::{EntropyError, Seeder};
use commons::secret_product::SecretSpectra;
use commons::simd::Isa;
use commons::word::Word;
use specification::backend::*;
use specification::prelude::*;

/// The engine that runs on the CPU, with the best instructions that it finds at run time.
///
/// Operations on vectors and keys spread over the current rayon pool.
pub struct DefaultEngine {
    isa: Isa,
    seeder: Seeder,
    ffts: FftCache,
}

/// A failure of [`DefaultEngine`] itself. It leaves every borrowed argument as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DefaultError {
    /// There is no randomness to be had.
    #[error(transparent)]
    Entropy(#[from] EntropyError),
    /// The result does not fit in memory.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// A bootstrap key has a size that the FFT lacks.
    #[error("the polynomial size is {0}, but bootstrapping needs a power of two of at least 32")]
    UnsupportedPolynomialSize(usize),
}

type Outcome<T = ()> = Result<T, DefaultError>;

impl DefaultEngine {
    /// An engine that takes a fresh 256-bit seed from the operating system for each key and each
    /// encryption. It fails if the system has none to give.
    pub fn new() -> Result<Self, DefaultError> {
        let mut engine = Self::with_seeder(Seeder::system());
        engine.seeder.seed()?;
        Ok(engine)
    }

    /// An engine whose keys and ciphertexts depend only on `seed`, for reproducible tests.
    /// Anyone who guesses the seed has the keys.
    pub fn with_insecure_seed(seed: u64) -> Self {
        Self::with_seeder(Seeder::insecure(seed))
    }

    fn with_seeder(seeder: Seeder) -> Self {
        Self { isa: Isa::detect(), seeder, ffts: FftCache::default() }
    }

    fn encryptor(&mut self, noise: Noise) -> Outcome<Encryptor> {
        Ok(Encryptor { isa: self.isa, seed: self.seeder.seed()?, noise })
    }

    fn spectra<W: Word>(&mut self, key: &GlweSecretKey<W>) -> Outcome<SecretSpectra> {
        let fft = SecretSpectra::fft(&mut self.ffts, key.glwe_dimension().0, key.size)?;
        Ok(SecretSpectra::new(self.isa, fft, key.expose_secret(), key.size))
    }
}

/// An engine that keeps to the portable kernels, so that tests reach them on any CPU.
pub fn portable_engine() -> Result<DefaultEngine, DefaultError> {
    Ok(DefaultEngine { isa: Isa::Portable, ..DefaultEngine::new()? })
}

impl EngineSeal for DefaultEngine {}

impl AbstractEngine for DefaultEngine {
    type EngineError = DefaultError;

    fn fork(&mut self) -> Outcome<Self> {
        Ok(Self { isa: self.isa, seeder: self.seeder.fork()?, ffts: self.ffts.clone() })
    }
}

impl std::fmt::Debug for DefaultEngine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DefaultEngine").finish_non_exhaustive()
    }
}

/// Ciphertexts of `polys` polynomials each, with zero masks and the given bodies.
fn trivial<W: Word>(bodies: &[W], polys: usize, size: usize) -> Outcome<Vec<W>> {
    let mut words = zeroed(&[bodies.len(), polys])?;
    for (row, body) in words.chunks_exact_mut(polys * size).zip(bodies.chunks_exact(size)) {
        row[(polys - 1) * size..].copy_from_slice(body);
    }
    Ok(words)
}

/// A function that copies piece `index` of `words`, in pieces as long as its buffer.
fn reader<W: Word>(words: &[W]) -> impl Fn(usize, &mut [W]) + Sync {
    |index, buffer| buffer.copy_from_slice(&words[index * buffer.len()..][..buffer.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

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
