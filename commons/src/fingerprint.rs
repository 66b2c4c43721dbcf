//! Short public names for keys and parameter sets.

pub use specification::prelude::Fingerprint;

/// The first 16 bytes of the BLAKE3 key derived, in `context`, from `parent` and little-endian words.
pub fn derive(context: &str, parent: Fingerprint, words: &[u64]) -> Fingerprint {
    let words = words.iter().flat_map(|word| word.to_le_bytes());
    let hash = blake3::derive_key(
        context,
        &parent.to_bytes().into_iter().chain(words).collect::<Vec<_>>(),
    );
    Fingerprint::from_bytes(std::array::from_fn(|index| hash[index]))
}
