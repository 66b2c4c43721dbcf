//! The payload of each entity's file, as `docs/files.md` specifies it.

mod clear;
pub(crate) mod rlwe;
pub(crate) mod rlwe_keys;
mod rlwe_rows;
mod rows;
mod secret_keys;
pub(crate) mod trimmed;

/// Says what each type is stored as, and gives it serde's traits.
macro_rules! stored {
    ($([$($generics:tt)*] $type:ty: $kind:expr, $word:ty;)*) => {$(
        impl<$($generics)*> Stored for $type {
            const KIND: Kind = $kind;
            const WORD: WordType = <$word>::TYPE;
        }

        commons::serde_as_file!([$($generics)*] $type);
    )*};
}
use stored;
