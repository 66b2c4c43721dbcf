//! The payloads of vectors and their keys, as `docs/files.md` specifies them.

use crate::rlwe::bootstrap::BootstrapShape;
use crate::rlwe::element::Element;
use crate::rlwe::keys::{EncryptedVector, VectorClientKey, VectorEvaluationKey, VectorPublicKey};
use crate::rlwe::layout::VectorLayout;
use backend_default::prelude::{RlweCiphertext, RlwePublicKey};
use commons::file::{Decode, Encode, FileError, Outcome, Reader, Save, Writer};
use commons::rlwe::Context;
use specification::prelude::{RlweCiphertextEntity, RlweError, RlweValue};
use std::path::Path;

commons::serde_as_file!([] VectorPublicKey, [] VectorEvaluationKey, [T: Element] EncryptedVector<T>);

/// A client key that may be written.
pub(crate) struct ExposedVectorKey<'a>(pub(crate) &'a VectorClientKey);

crate::stored! {
    [] VectorClientKey: VectorClientKey, |key| key.secret.fingerprints();
    [] ExposedVectorKey<'_>: VectorClientKey, |key| key.0.fingerprints();
    [] VectorPublicKey: VectorPublicKey, |key| key.0.fingerprints();
    [] VectorEvaluationKey: VectorEvaluationKey, |key| key.keys.fingerprints();
    [T: Element] EncryptedVector<T>: EncryptedVector, |vector| vector.ciphertext.fingerprints();
}

impl VectorClientKey {
    /// Writes the secret key to a file that only its owner can read. There is no other way to write
    /// it, and `Load::load` reads it back.
    ///
    /// # Errors
    ///
    /// Fails if `path` already holds a secret key, or cannot be written.
    pub fn save_secret(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        ExposedVectorKey(self).save(path)
    }
}

impl Encode for VectorPublicKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.0.encode(output)
    }
}

impl Decode for VectorPublicKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        RlwePublicKey::decode(input).map(Self)
    }
}

impl Encode for ExposedVectorKey<'_> {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.0.public.encode(output)?;
        self.0.secret.encode(output)
    }
}

impl Decode for VectorClientKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        Ok(Self { public: Decode::decode(input)?, secret: Decode::decode(input)? })
    }
}

impl Encode for VectorEvaluationKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        output.sizes([self.slots])?;
        self.public.encode(output)?;
        self.keys.encode(output)
    }
}

/// Reads what comes before an evaluation key's parts: the slots that it refreshes, and its public key.
pub fn read_head(input: &mut Reader) -> Outcome<(usize, VectorPublicKey)> {
    let [slots] = input.sizes()?;
    let public = VectorPublicKey::decode(input)?;
    let parameters = public.parameters();
    let can_bootstrap =
        parameters.settings().bootstrapping.is_some() && slots <= parameters.slot_count();
    let fits = slots == 0 || can_bootstrap && slots.is_power_of_two();
    Reader::require(fits, format_args!("it cannot refresh {slots} slots"))?;
    let [_, mask_bytes] = Writer::measure(|output| public.encode(output))?;
    input.reserve(2 * mask_bytes)?;
    if slots > 0
        && let Ok(shape) = BootstrapShape::new(Context::of(&parameters), slots)
    {
        input.reserve(shape.plaintext_bytes())?;
    }
    Ok((slots, public))
}

impl Decode for VectorEvaluationKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let (slots, public) = read_head(input)?;
        Ok(Self { slots, public, keys: Decode::decode(input)? })
    }
}

impl<T: Element> Encode for EncryptedVector<T> {
    fn encode(&self, output: &mut Writer) -> Outcome {
        output.sizes([self.len, self.padding.is_some().into()])?;
        output.items(&self.padding.map_or([0; 2], T::to_words))?;
        self.ciphertext.encode(output)
    }
}

impl<T: Element> Decode for EncryptedVector<T> {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let [len, known] = input.sizes()?;
        let words = input.array()?;
        let ciphertext = RlweCiphertext::decode(input)?;
        let padding = (known == 1).then(|| T::from_words(words));
        if let Err(RlweError::Type { range, type_name, .. }) = T::check_range(ciphertext.range()) {
            let expected = format!("a vector of {type_name}");
            let found = format!("a vector of values in {range}");
            return Err(FileError::Kind { expected, found });
        }
        let parameters = ciphertext.parameters();
        let level = ciphertext.level();
        let context = Context::of(&parameters);
        let is_own = level <= context.top_level() && ciphertext.scale() == context.scale(level);
        Reader::require(is_own, "it is not at a vector's level and scale")?;
        let count = VectorLayout::new(context, len).count();
        let fits = count == ciphertext.count() && ciphertext.component_count() == 2;
        Reader::require(fits, format_args!("its ciphertexts do not fit {len} values"))?;
        let is_canonical = known <= 1 && padding.map_or([0; 2], T::to_words) == words;
        Reader::require(is_canonical, "its padding is malformed")?;
        Ok(Self { ciphertext, len, padding })
    }
}
