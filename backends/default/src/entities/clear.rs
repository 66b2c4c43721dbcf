//! Cleartexts and plaintexts.

use commons::word::Word;
use specification::backend::EntitySeal;
use specification::prelude::*;
use zeroize::Zeroizing;

/// A clear word.
#[derive(Clone, Debug, PartialEq)]
pub struct Cleartext<W>(pub(crate) W);

/// Clear words.
#[derive(Clone, Debug, PartialEq)]
pub struct CleartextVector<W>(pub(crate) Vec<W>);

/// A torus element.
#[derive(Clone, Debug, PartialEq)]
pub struct Plaintext<W>(pub(crate) W);

/// Torus elements. They are wiped on drop, since a raw decryption tells about the key.
#[derive(Clone, Debug, PartialEq)]
pub struct PlaintextVector<W: Word>(pub(crate) Zeroizing<Vec<W>>);

macro_rules! kinds {
    ($($name:ident: $kind:ident),*) => {$(
        impl<W: Word> EntitySeal for $name<W> {}
        impl<W: Word> AbstractEntity for $name<W> {
            type Kind = $kind;
        }
    )*};
}

kinds! {
    Cleartext: CleartextKind,
    CleartextVector: CleartextVectorKind,
    Plaintext: PlaintextKind,
    PlaintextVector: PlaintextVectorKind
}

impl<W> CleartextVector<W> {
    /// The words.
    pub fn as_words(&self) -> &[W] {
        &self.0
    }
}

impl<W: Word> CleartextEntity for Cleartext<W> {}

impl<W: Word> CleartextVectorEntity for CleartextVector<W> {
    fn cleartext_count(&self) -> CleartextCount {
        CleartextCount(self.0.len())
    }
}

impl<W: Word> PlaintextEntity for Plaintext<W> {}

impl<W: Word> PlaintextVectorEntity for PlaintextVector<W> {
    fn plaintext_count(&self) -> PlaintextCount {
        PlaintextCount(self.0.len())
    }
}
