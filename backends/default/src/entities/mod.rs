//! Entities in host memory. Each is generic in its word, or in its storage if it has views.

pub(crate) mod aliases;
pub(crate) mod ciphertexts;
pub(crate) mod clear;
pub(crate) mod keys;
pub(crate) mod secret_keys;
pub(crate) mod storage;

/// Makes a type an entity of some kind, whose `Debug` shows the listed accessors and no contents.
macro_rules! entity {
    (
        $name:ident<$param:ident: $bound:ident> is $kind:ident
        $(, modulo $word:ty)?; shows $($accessor:ident),+
    ) => {
        impl<$param: $bound> specification::backend::EntitySeal for $name<$param> {}

        impl<$param: $bound> AbstractEntity for $name<$param> {
            type Kind = $kind;
        }

        $(impl<$param: $bound> specification::backend::Modular for $name<$param> {
            fn word_bits() -> usize {
                <$word as commons::word::Word>::BITS as usize
            }
        })?

        impl<$param: $bound> std::fmt::Debug for $name<$param> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))
                    $(.field(stringify!($accessor), &self.$accessor().0))+
                    .finish_non_exhaustive()
            }
        }
    };
}

/// Declares an entity that is raw words in some [`Storage`](storage::Storage), and a shape.
macro_rules! stored {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* }) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq)]
        pub struct $name<S> {
            pub(crate) words: S,
            $(pub(crate) $field: $type),*
        }

        impl<S: Storage> $name<S> {
            /// The raw words, in the order that the entity's trait gives.
            pub fn as_words(&self) -> &[S::Word] {
                self.words.as_ref()
            }
        }

        impl<S: crate::StorageMut> $name<S> {
            /// The raw words, to overwrite.
            pub fn as_mut_words(&mut self) -> &mut [S::Word] {
                self.words.as_mut()
            }
        }
    };
}

use {entity, stored};
