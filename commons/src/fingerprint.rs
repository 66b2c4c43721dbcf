//! Short public names for keys and parameter sets.

use std::fmt;

/// Names a key or a parameter set: a hash of public data, which tells nothing of a secret.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub(crate) [u8; 16]);

/// The first 16 bytes of the BLAKE3 key derived, in `context`, from `parent` and little-endian words.
pub fn derive(context: &str, parent: Fingerprint, words: &[u64]) -> Fingerprint {
    let words = words.iter().flat_map(|word| word.to_le_bytes());
    let hash = blake3::derive_key(context, &parent.0.into_iter().chain(words).collect::<Vec<_>>());
    Fingerprint(std::array::from_fn(|index| hash[index]))
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
