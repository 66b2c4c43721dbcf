//! What a store holds of one batch: the values that are live after some step, and at last its outputs.
//!
//! Its name is a hash of all that the batch depends on. So any worker finds it, and no other job does.

use crate::*;
use backend_default::rlwe::Unguarded;
use commons::file::Outcome as Written;
use std::fs::File;

/// What the names of one worker's batches start from.
#[derive(Clone)]
pub(crate) struct Names(blake3::Hasher);

impl Names {
    /// Steps are numbered by the code that makes them, so a release resumes only its own jobs.
    pub(crate) fn new(plan: &Plan, key: Fingerprint) -> Outcome<Self> {
        let mut hasher = blake3::Hasher::new_derive_key("pozzolan checkpoint");
        hasher.update(format!("{} {key}\n", env!("CARGO_PKG_VERSION")).as_bytes());
        plan.write_to(&mut hasher)?;
        Ok(Self(hasher))
    }

    pub(crate) fn of(&self, inputs: &EncryptedValues, options: RunOptions) -> Outcome<String> {
        let mut hasher = self.0.clone();
        inputs.write_to(&mut hasher)?;
        options.signature().iter().for_each(|word| _ = hasher.update(&word.to_le_bytes()));
        Ok(format!("batch-{}", &hasher.finalize().to_hex()[..32]))
    }
}

fn host() -> DefaultEngine {
    // It draws nothing.
    DefaultEngine::with_insecure_seed(0)
}

/// Writes how many steps are done and of how many, and then each value that is live.
pub(crate) fn write(
    file: &File,
    steps: [usize; 2],
    mut values: impl Iterator<Item = Written<RlweCiphertext>>,
) -> Written {
    let head: CleartextVector64 = host()
        .create_cleartext_vector_from(&steps.map(|it| it as u64)[..])
        .expect("it is not empty");
    head.write_to(file)?;
    values.try_for_each(|value| Unguarded(value?).write_to(file))
}

/// Those steps, and then the values, for as long as they are asked for.
pub(crate) fn read(
    file: File,
    parameters: &RlweParameters,
) -> Written<(Vec<u64>, impl Iterator<Item = Written<RlweCiphertext>> + use<>)> {
    let loader = Loader::default().size_limit(u64::MAX).parameters(parameters.fingerprint());
    let head: CleartextVector64 = loader.read_from(&file)?;
    let values = std::iter::repeat_with(move || loader.read_from(&file).map(|Unguarded(it)| it));
    Ok((head.as_words().into(), values))
}
