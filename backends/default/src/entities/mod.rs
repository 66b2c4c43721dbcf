//! Entities in host memory.
//!
//! Whatever is made of ciphertexts has a [`Shape`](shape::Shape), and one of the forms in
//! [`forms`]. Its kind says how the shape turns into rows, and what its accessors return.

pub(crate) mod aliases;
pub(crate) mod clear;
pub(crate) mod encoder;
pub(crate) mod forms;
pub(crate) mod kinds;
pub(crate) mod secret_keys;
pub(crate) mod shape;
pub(crate) mod storage;

/// Makes each type an entity of some kind.
macro_rules! entities {
    ($([$($generics:tt)*] $type:ty: $kind:ty;)*) => {$(
        impl<$($generics)*> specification::backend::EntitySeal for $type {}

        impl<$($generics)*> specification::prelude::AbstractEntity for $type {
            type Kind = $kind;
        }
    )*};
}

pub(crate) use entities;
